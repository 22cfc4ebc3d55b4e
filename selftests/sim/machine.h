/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The simulated machine: coroutines for threads, a clock and checked memory. */
#ifndef SIM_MACHINE_H
#define SIM_MACHINE_H

#include <errno.h>
#include <setjmp.h>
#include <stdio.h>
#include <string.h>

#include <twq/twq.h>

#include "compiler.h"

/* Sets of threads and of tasks are 64-bit masks. */
#define SIM_THREADS 64
#define SIM_TASKS 64
#define SIM_COARSE_TICK_NS (1 << 22)
#define SIM_STACK_SIZE ((size_t)256 << 10)
#define BIT(n) ((uint64_t)1 << (n))
#define for_each_bit(n, mask)                                                                  \
	for (uint64_t n##_left = (mask), n; n##_left && (n = __builtin_ctzll(n##_left), true); \
	     n##_left &= n##_left - 1)

struct twq_lock {
	struct sim_thread *holder;
	unsigned int rank;
	bool wanted;
};

struct twq_parker {
	struct sim_thread *owner;
	bool unparked, asleep;
};

struct sim_thread {
	unsigned int id;
	const char *role;
	void (*main)(void *arg);
	void *arg;
	bool detached, over;
	const void *key; /* what it is blocked on */
	int64_t deadline;
	struct twq_lock *locks[6];
	unsigned int lock_count;
	bool atomic, signalled;
	bool has_offered_cpu; /* since a program last cleared this */
	struct twq_context *context;
	struct activity *activity; /* this and @runs are the model's */
	unsigned int runs;
};

/* What differs between the shells, and between machines. */
struct sim_traits {
	bool kernel, other_cpus;
	unsigned int cpus; /* if not 0, what the core is told */
	unsigned int inline_depth;
	int64_t tick; /* what a reading of the clock takes */
	bool has_caches; /* threads run side by side; see caches.c */
	bool watchful; /* the model looks after every unlock, besides at every switch */
};

struct sim_machine {
	struct sim_traits traits;
	struct sim_thread *self;
	uint64_t runnable, parked;
	int64_t now, next_deadline;
	uint64_t steps, switches;
	unsigned int locks_held, faults;
	bool observing; /* the model is calling the core: no locks, switches or time */
	const char *where; /* the function of the core that is taking a step */
};

extern struct sim_machine sim;

/* main.c */
enum sim_detail {
	SIM_QUIET,
	SIM_CALLS,
	SIM_STEPS,
};

extern enum sim_detail sim_detail;
__printf(1, 2) void sim_print(const char *format, ...);
__printf(1, 2) __cold _Noreturn void sim_fail(const char *format, ...);

#define sim_note(...) (unlikely(sim_detail) ? sim_print(__VA_ARGS__) : (void)0)
#define expect(condition, ...) (likely(condition) ? (void)0 : sim_fail(__VA_ARGS__))

/* threads.c */
void sim_threads_init(void);
void sim_run(const struct sim_traits *traits, void (*main)(void *arg), void *arg);
struct sim_thread *sim_spawn(const char *role, void (*main)(void *arg), void *arg);
struct sim_thread *sim_thread(unsigned int id);
void sim_wait_for_rest(void);
void sim_join(struct sim_thread *thread);
_Noreturn void sim_unwind(void);
void sim_step(const char *what);
void sim_spend(int64_t duration);
void sim_block(const void *key, int64_t deadline);
void sim_unblock(const void *key);
void sim_rouse(unsigned int id);
void sim_might_sleep(const char *what);

/* sync.c */
void sim_lock_init(struct twq_lock *lock, const char *name);
void sim_lock(struct twq_lock *lock);
void sim_unlock(struct twq_lock *lock);
void sim_park(struct twq_parker *parker, int64_t deadline, bool interruptible);
bool sim_unpark(struct twq_parker *parker);
void sim_signal(struct sim_thread *thread);

/* memory.c */
void sim_memory_init(void);
void sim_memory_reset(void);
char *sim_stack(unsigned int thread);
void sim_stack_in_use(unsigned int thread, const void *lowest);
struct twq_task *sim_task(unsigned int index);
void *sim_alloc(size_t size, int fill);
void sim_free(void *memory);
void sim_touch(const void *address);
void sim_touch_to_write(const void *address);
void sim_stored(const void *address);

/* Whoever makes the choices that a real machine leaves to chance. */
struct sim_chooser {
	/* Returns a thread to preempt the current one, or that one. It may rouse threads. */
	unsigned int (*preempt)(void);
	/* One of the runnable threads, when the current one cannot go on. */
	unsigned int (*successor)(void);
	bool (*fails)(void);
};

extern const struct sim_chooser *sim_chooser;
/* Steps that pass before the chooser is next asked to preempt. */
extern unsigned int sim_fuse;
bool sim_fault(const char *what);

/* chance.c: everything follows from the seed. */
void chance_begin(uint64_t seed, bool with_faults);
unsigned int below(unsigned int bound);
unsigned int any_bit(uint64_t mask);

#define one_in(n) (!below(n))
#define any_of(array) ((array)[below(ARRAY_SIZE(array))])

/* explore.c: every schedule with at most so many preemptions, early timeouts and faults. */
void explore_begin(unsigned int bound, bool with_faults, const char *path);
bool explore_next(void);
void explore_print_path(FILE *file);

/* caches.c: each thread has a CPU and a cache of its own. */
#define SIM_PAUSE_NS 30

void caches_begin(void);
void caches_access(const void *address, bool writes);
void caches_work(int64_t duration);
void caches_back_off(const struct twq_lock *lock);
uint64_t caches_moves(void);

/* What the machine tells the model, and asks it. */
void model_look(void);
void model_at_rest(void);
void model_at_standstill(void); /* nobody waits for a time either; it may start a thread */
void model_explain_deadlock(const struct sim_thread *thread);
void model_task_touched(unsigned int index);
void model_task_stored(unsigned int index);

#endif
