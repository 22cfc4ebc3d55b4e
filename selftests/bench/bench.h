/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The frame around each native contender. PROGRAM LOAD [KEY=VALUE...] warms up, times a round,
 * checks which tasks ran and prints its figures. Each task carries a ticket, from 1 upwards.
 */
#ifndef TWQ_BENCH_H
#define TWQ_BENCH_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define READ_SIZE 4096

/* bench.c says what each is, in its usage text. */
struct options {
	long producers, workers, size, count, ms, rounds, steps, direct, cutoff;
	const char *file, *settings;
};

extern struct options options;

struct load {
	const char *name;
	/* Makes a pool, has each producer submit its @share, and ends the pool. */
	void (*round)(long share);
	/* Defaults for the options. Without a count, a round is sized to last options.ms. */
	long size, count;
};

/* What the loads in loads.c need of a pool. It leaves out what it cannot do; rayon.rs has a copy. */
struct contender {
	void *(*create)(int workers);
	/* Fires and forgets @count tasks, with tickets from @first. */
	void (*post)(void *pool, long first, long count);
	/* On each producer's thread, after its last task. */
	void (*leave)(void *pool);
	/* Lets every task run, and ends the threads. */
	void (*destroy)(void *pool);
	/* Each of these runs tickets 1 to @count, and returns when all have run. */
	void (*submit_and_wait)(void *pool, long count);
	void (*invoke_all)(void *pool, long count);
	/* The task with ticket N starts those with 2N and 2N + 1. */
	void (*spawn)(void *pool, long count);
	/* Loads of its own, up to an entry without a name. They take precedence. */
	const struct load *loads;
};

extern const struct contender contender;
extern const struct load common_loads[];

/* tally.c: the proof that each task ran once. */

/* The whole of a task. It adds its ticket up in its thread's own cache line, and calls task_work. */
void run_task(long ticket);
extern void (*task_work)(long ticket);
/* Says that @count tickets from @first are to run, @times over, in this round. */
void expect_tickets(long first, long count, long times);
/* For a pool that cannot be drained: returns when as many tasks have run as are expected. */
void await_tickets(void);
void check_tickets(void);

/* bench.c: clocks, threads and figures. */

void require(bool condition, const char *what);
void *allocate(long count, long size);
int64_t now_ns(void);
void sleep_until(int64_t time_ns);
void start_clock(void);
/* For a load that has its own end: what the round does afterwards is not timed. */
void stop_clock(void);
/* Starts the clock, and returns when @produce has on every producer's thread. */
void run_producers(void (*produce)(void *pool, long share), void *pool, long share);
void add_figure(const char *name, double value);
uint64_t scramble(uint64_t number);

/* loads.c: parts of loads, for those that a contender has of its own. */

void post_all(void *pool, long share);
void flood(void *pool, long share);
void work_evenly(void);
void work_unevenly(void);
/* Makes each of @count tasks note how long after set_due() it ran. */
void watch_latency(long count);
void set_due(long ticket, int64_t time_ns);
void add_latency_figures(void);

/* order.c: the proof that lanes keep their order. */

/* Expects @share tickets, dealt in turn to options.size lanes. Each checks its place in line. */
void expect_lane_order(long share);

/* blocks.c: a file in which each block starts with its own number. */

/* Opens options.file, expects @share reads, and gives a buffer for each of options.size at once. */
int open_blocks(long share);
void *block_buffer(long slot);
int64_t block_offset(long ticket);
/* Checks what a read gave, and runs its ticket. */
void block_arrived(long ticket, const void *buffer, long result);

#ifdef __cplusplus
}
#endif

#endif
