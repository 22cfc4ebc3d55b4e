/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Whole programs, as loads for the frame in bench.h. A round's count is the size of the problem, and
 * its figures are the time and a checksum of the result, which run.py compares with serial.c's.
 *
 * All the work is in loops.c and leaves.c, which are compiled once. So every native contender runs
 * the same machine code, and only the scheduling differs.
 */
#ifndef TWQ_BENCH_PROGRAMS_H
#define TWQ_BENCH_PROGRAMS_H

#include <stddef.h>

#include "../bench.h"

#ifdef __cplusplus
extern "C" {
#endif

/* What each contender defines. rayon.rs has a copy. */

struct loop {
	long (*body)(void *arg, size_t from, size_t to);
	void *arg;
	size_t count;
	/* For the peers, whose users choose these. A grain is the iterations worth a task. */
	size_t grain;
	bool is_even;
};

/* After this, @threads threads share the work. A caller that takes part is one of them. */
void start_threads(int threads);
/* Calls @program on the thread from which this contender starts loops fastest. */
void enter(void (*program)(void *arg), void *arg);
void run_loop(const struct loop *loop);

/* From recursions.h. They are NULL in a contender that cannot fork. */
struct recursions {
	uint64_t (*forks)(long forks);
	uint64_t (*tree)(long forks);
	uint64_t (*quicksort)(uint32_t *keys, long count);
	uint64_t (*queens)(long rows);
	uint64_t (*search)(long roots);
};

extern const struct recursions recursions;

/* leaves.c: what the recursions do between forks. */

#define SORT_CUTOFF 64
#define QUEENS_FORKED_ROWS 5

/* The squares of the next row that queens attack, and those still to be tried, a bit each. */
struct board {
	uint16_t columns, left, right, untried;
	uint16_t all, row;
};

uint64_t stir(uint64_t value, long steps);
uint64_t visit_tree_node(uint64_t seed);
void insertion_sort(uint32_t *keys, long count);
/* Returns how many keys are in the lower part. Neither part is empty. */
long partition(uint32_t *keys, long count);
/* Puts a queen on the first untried square, and moves on to the next row. */
void place_queen(struct board *board);
uint64_t count_solutions(const struct board *board);
/* Replaces @seed with that of the node's first child, and returns how many children it has. */
long visit_search_node(uint64_t *seed);

/* loops.c: the programs that are made of loops. Each sets up its input, and reports. */

void stencil_round(long steps);
void mandelbrot_round(long rows);
void matmul_round(long order);
void prefix_round(long count);
void elimination_round(long order);
void axpy_round(long count);

/* rounds.c */

/* Runs @program under the clock. The threads are started once, by the warm-up. */
void time_loops(void (*program)(void *arg), void *arg);
/* Reports the checksum of @size bytes, a multiple of four. */
void report_result(const void *result, size_t size);

#ifdef __cplusplus
}
#endif

#endif
