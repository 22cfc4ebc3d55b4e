// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The serial parts of the recursive programs. Programs.java has the same. */
#include <sys/param.h>

#include "programs.h"

uint64_t stir(uint64_t value, long steps)
{
	while (steps-- > 0)
		value = (value ^ value >> 29) * 0x9e3779b97f4a7c15 + 1;
	return value;
}

uint64_t visit_tree_node(uint64_t seed)
{
	return stir(seed, 8);
}

void insertion_sort(uint32_t *keys, long count)
{
	for (long i = 1; i < count; i++) {
		uint32_t key = keys[i];
		long hole = i;

		for (; hole && keys[hole - 1] > key; hole--)
			keys[hole] = keys[hole - 1];
		keys[hole] = key;
	}
}

long partition(uint32_t *keys, long count)
{
	uint32_t a = keys[0], b = keys[count / 2], c = keys[count - 1];
	uint32_t pivot = MAX(MIN(a, b), MIN(MAX(a, b), c));

	for (long low = 0, high = count - 1;; low++, high--) {
		uint32_t key;

		while (keys[low] < pivot)
			low++;
		while (keys[high] > pivot)
			high--;
		if (low >= high)
			return low;
		key = keys[low];
		keys[low] = keys[high];
		keys[high] = key;
	}
}

void place_queen(struct board *board)
{
	unsigned int square = board->untried & -board->untried;

	board->columns |= square;
	board->left = (board->left | square) << 1;
	board->right = (board->right | square) >> 1;
	board->untried = board->all & ~(board->columns | board->left | board->right);
	board->row++;
}

static uint64_t solve(unsigned int all, unsigned int columns, unsigned int left, unsigned int right)
{
	uint64_t solutions = columns == all;

	for (unsigned int free = all & ~(columns | left | right); free; free &= free - 1) {
		unsigned int square = free & -free;

		solutions +=
			solve(all, columns | square, (left | square) << 1, (right | square) >> 1);
	}
	return solutions;
}

uint64_t count_solutions(const struct board *board)
{
	return solve(board->all, board->columns, board->left, board->right);
}

/* A node has 0.99 children on average, so most subtrees are tiny and a few are huge and deep. */
long visit_search_node(uint64_t *seed)
{
	*seed = stir(*seed, 50);
	return (*seed >> 32) % 400 < 99 ? 4 : 0;
}
