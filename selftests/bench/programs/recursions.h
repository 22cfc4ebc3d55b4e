/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The recursive programs, for C and C++. The file that includes this has defined:
 *
 *   RECURSION(name, type, arg)  begins a function from a @type to a uint64_t
 *   BOTH(name, a, b)            calls it on both, perhaps at once, and gives the sum
 *   ONE(name, a)                calls it from another such function
 *   ROOT(name, a)               calls it from outside
 */
#ifndef TWQ_BENCH_RECURSIONS_H
#define TWQ_BENCH_RECURSIONS_H

#include "programs.h"

struct subtree {
	long count;
	uint64_t seed;
};

struct slice {
	uint32_t *keys;
	long count;
};

RECURSION(empty_forks, long, forks)
{
	long lower = (forks - 1) / 2, upper = forks / 2;

	return forks ? BOTH(empty_forks, lower, upper) : 1;
}

static uint64_t run_forks(long forks)
{
	return ROOT(empty_forks, forks);
}

/* A quarter of the forks go to one side, and three quarters to the other. */
RECURSION(lopsided_tree, struct subtree, tree)
{
	if (!tree.count)
		return tree.seed;

	uint64_t seed = visit_tree_node(tree.seed);
	struct subtree small = { (tree.count - 1) / 4, seed };
	struct subtree large = { tree.count - 1 - small.count, seed + 1 };

	return BOTH(lopsided_tree, small, large);
}

static uint64_t run_tree(long forks)
{
	struct subtree tree = { forks, 1 };

	return ROOT(lopsided_tree, tree);
}

RECURSION(quicksort, struct slice, all)
{
	if (all.count <= SORT_CUTOFF) {
		insertion_sort(all.keys, all.count);
		return all.count;
	}

	struct slice lower = { all.keys, partition(all.keys, all.count) };
	struct slice upper = { all.keys + lower.count, all.count - lower.count };

	return BOTH(quicksort, lower, upper);
}

static uint64_t run_quicksort(uint32_t *keys, long count)
{
	struct slice all = { keys, count };

	return ROOT(quicksort, all);
}

RECURSION(queens, struct board, board)
{
	struct board first = board, others = board;

	if (!board.untried || board.row == QUEENS_FORKED_ROWS)
		return count_solutions(&board);
	place_queen(&first);
	others.untried &= others.untried - 1;
	return others.untried ? BOTH(queens, first, others) : ONE(queens, first);
}

static uint64_t run_queens(long rows)
{
	uint16_t all = (1U << rows) - 1;
	struct board board = { 0, 0, 0, all, all, 0 };

	return ROOT(queens, board);
}

/* Counts the nodes under some siblings, whose seeds are consecutive. */
RECURSION(tree_search, struct subtree, siblings)
{
	uint64_t seed = siblings.seed;
	long visited = siblings.count == 1;
	long count = visited ? visit_search_node(&seed) : siblings.count;
	struct subtree lower = { count / 2, seed };
	struct subtree upper = { count - lower.count, seed + lower.count };

	return visited + (count ? BOTH(tree_search, lower, upper) : 0);
}

static uint64_t run_search(long roots)
{
	struct subtree siblings = { roots, 1 };

	return ROOT(tree_search, siblings);
}

const struct recursions recursions = { run_forks, run_tree, run_quicksort, run_queens, run_search };

#endif
