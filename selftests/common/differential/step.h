/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * A step of a workqueue program: who makes which call, and the state that follows. It passes
 * between twq-differential and an interpreter, which is in the same process or in a module.
 */
#ifndef TWQ_DIFFERENTIAL_STEP_H
#define TWQ_DIFFERENTIAL_STEP_H

#include <linux/ioctl.h>

#define THREADS 3
#define ITEMS 6
#define FIRST_DELAYED 3 /* the items before it are plain */
#define QUEUES 3
#define SYSTEM_QUEUE 0

/* The actors are the threads, an interrupt handler, and the function of each running item. */
#define INTERRUPT THREADS
#define FIRST_ITEM (INTERRUPT + 1)
#define ACTORS (FIRST_ITEM + ITEMS)

/* Delays, in milliseconds. A short one passes within its step, and a long one never does. */
#define SHORT_DELAY 1
#define LONG_DELAY 3600000

/* What a call takes, and who may make it. */
enum {
	PLAIN = 1 << 0,
	DELAYED = 1 << 1,
	ITEM = PLAIN | DELAYED,
	QUEUE = 1 << 2,
	DELAY = 1 << 3,
	LIMIT = 1 << 4,
	CREATES = 1 << 5,
	SLEEPS = 1 << 6, /* only a thread */
	RETURNS = 1 << 7, /* only an item, whose function then returns */
	WITHDRAWS = 1 << 8, /* it takes a pending item off its queue */
};

/* Each call, how often it is tried, and its traits. */
#define CALLS(X)                                                      \
	X(begin_program, 0, 0)                                        \
	X(end_program, 0, 0)                                          \
	X(look, 0, 0)                                                 \
	X(finish, 60, RETURNS)                                        \
	X(free_and_finish, 10, RETURNS)                               \
	X(queue_work, 40, ITEM | QUEUE)                               \
	X(queue_delayed_work, 25, DELAYED | QUEUE | DELAY)            \
	X(mod_delayed_work, 25, DELAYED | QUEUE | DELAY | WITHDRAWS)  \
	X(cancel_work, 4, PLAIN | WITHDRAWS)                          \
	X(cancel_delayed_work, 5, DELAYED | WITHDRAWS)                \
	X(disable_work, 1, PLAIN | WITHDRAWS)                         \
	X(disable_delayed_work, 1, DELAYED | WITHDRAWS)               \
	X(enable_work, 12, PLAIN)                                     \
	X(enable_delayed_work, 12, DELAYED)                           \
	X(work_busy, 2, ITEM)                                         \
	X(current_work, 1, ITEM)                                      \
	X(flush_work, 8, ITEM | SLEEPS)                               \
	X(flush_delayed_work, 10, DELAYED | SLEEPS)                   \
	X(cancel_work_sync, 8, PLAIN | SLEEPS | WITHDRAWS)            \
	X(cancel_delayed_work_sync, 8, DELAYED | SLEEPS | WITHDRAWS)  \
	X(disable_work_sync, 2, PLAIN | SLEEPS | WITHDRAWS)           \
	X(disable_delayed_work_sync, 2, DELAYED | SLEEPS | WITHDRAWS) \
	X(flush_workqueue, 12, QUEUE | SLEEPS)                        \
	X(drain_workqueue, 4, QUEUE | SLEEPS)                         \
	X(destroy_workqueue, 4, QUEUE | SLEEPS)                       \
	X(workqueue_set_max_active, 4, QUEUE | LIMIT | SLEEPS)        \
	X(alloc_percpu, 60, QUEUE | LIMIT | CREATES | SLEEPS)         \
	X(alloc_unbound, 60, QUEUE | LIMIT | CREATES | SLEEPS)        \
	X(alloc_highpri, 20, QUEUE | LIMIT | CREATES | SLEEPS)        \
	X(alloc_ordered_workqueue, 50, QUEUE | CREATES | SLEEPS)      \
	X(create_singlethread_workqueue, 30, QUEUE | CREATES | SLEEPS)

#define CALL_NUMBER(name, weight, traits) CALL_##name,
enum call {
	CALLS(CALL_NUMBER) CALL_COUNT
};

#define NO_RESULT '-'
#define BLOCKED '?'

/* Each member is a string, with a character for each actor or item. */
struct state {
	char results[ACTORS + 1]; /* of the actor's latest call: a digit, NO_RESULT or BLOCKED */
	char pending[ITEMS + 1]; /* what work_pending() says */
	char running[ITEMS + 1]; /* how many threads are in its function */
	char starts[ITEMS + 1]; /* the last digit of how often it has started */
};

struct step {
	unsigned int actor, call, item, queue, number;
	struct state state;
};

#define TAKE_STEP _IOWR('q', 1, struct step)

/* Returns once every thread is asleep, with the state filled in; or -EINVAL. */
int take_step(struct step *step);

#endif
