/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The programs that run on the simulated machine. */
#ifndef SIM_PROGRAMS_H
#define SIM_PROGRAMS_H

#include "model.h"

#define SETTINGS_SIZE 256

/* The main thread makes a pool, does @first, races @left against @right, and destroys it. */
struct small_case {
	const char *name, *settings;
	void (*first)(void);
	void (*left)(void);
	void (*right)(void);
	unsigned int bound;
	bool with_faults, kernel;
};

/* small.c; the list ends with a case without a name. */
extern const struct small_case small_cases[];
void run_small_case(const struct small_case *small);

/* random.c */
void run_random_program(uint64_t seed);

/* workqueues.c */
void run_workqueue_program(uint64_t seed);

/* settings.c */
int64_t any_duration(void);
void any_settings(char text[SETTINGS_SIZE]);
void any_change(char text[SETTINGS_SIZE]);

/* errands.c: calls that need no model. */
void inspect(struct pool *pool);
void use_a_set_of_pools(void);
void flood_a_pool(void);
void chain_many_tasks(void);

/* stalls.c */
void stall_a_pool(void);

/* forks.c */
void run_parallel_program(uint64_t seed);
void steal_from_a_join(void);
void steal_from_a_loop(void);
void meet_in_a_join(void);

/* traffic.c; it prints a line of TAP for each count, and returns how many. */
unsigned int count_cache_traffic(void);

/* misuse.c */
void misuse(struct pool *pool);

#endif
