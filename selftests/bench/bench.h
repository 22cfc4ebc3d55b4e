/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The frame around each native contestant: PROGRAM LOAD PRODUCERS WORKERS COUNT
 * warms up, times one round, checks that every task ran and prints the rate.
 */
#ifndef TWQ_BENCH_H
#define TWQ_BENCH_H

#ifdef __cplusplus
extern "C" {
#endif

struct load {
	const char *name;
	/* Makes a pool, has each producer submit its @share, and ends the pool. */
	void (*round)(int workers, long share);
};

/* Each contestant defines this, up to an entry without a name. */
extern const struct load loads[];

/* The whole of an empty task: it counts itself, in its thread's own cache line. */
void count_task(void);

/* For a load that has its own end: what the round does afterwards is not timed. */
void stop_clock(void);

/* Starts the clock, and returns when @produce has on every producer's thread. */
void run_producers(void (*produce)(void *pool, long share), void *pool, long share);

#ifdef __cplusplus
}
#endif

#endif
