/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Graphs of tasks, for the contenders that have dependencies. Graphs.java has the same ones. */
#ifndef TWQ_BENCH_GRAPH_H
#define TWQ_BENCH_GRAPH_H

#ifdef __cplusplus
extern "C" {
#endif

#define GRAPH_SIZE 10000

enum graph_shape {
	GRAPH_WAVEFRONT,
	GRAPH_CHAIN,
	GRAPH_FAN_IN
};

/* Node N has ticket N + 1. Its inputs come before it, and every node leads to the last one. */
struct graph {
	long nodes;
	/* Those of node N are from inputs[first[N]] up to, but without, inputs[first[N + 1]]. */
	long *first, *inputs;
};

/*
 * Starts the clock, and runs @share tasks in graphs of options.size. @run builds its own form
 * of a graph, runs it and frees it. Each task checks that its inputs have run.
 */
void run_graphs(void (*run)(void *pool, const struct graph *graph), void *pool,
		enum graph_shape shape, long share);

#ifdef __cplusplus
}
#endif

#endif
