/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A thread inside a pool that waits for something of that pool, without a timeout, has stalled. */
#ifndef TWQ_CORE_TASK_STALL_H
#define TWQ_CORE_TASK_STALL_H

#include <twq/core/task/holder.h>
#include <twq/core/task/sleep.h>
#include <twq/core/worker/count.h>

/* Whether a waiter can run for itself a task that it waits for. */
enum twq_own_work {
	TWQ_NO_WORK,
	TWQ_WORK_LATER, /* when a timer fires */
	TWQ_WORK_NOW,
};

/* The pool's locks cover it, but its waiter reads @interrupted without. */
struct twq_stall {
	void *key;
	const void *wake_key; /* optional; for twq_wait.key */
	/* This is asked afresh, since a waiter whose wish is granted takes a while to wake. */
	bool (*persists)(void *key);
	enum twq_own_work (*own_work)(struct twq_pool *pool, void *key); /* optional */
	bool (*needs_worker)(struct twq_pool *pool, void *key); /* optional: no event can end it */
	bool awaits_callback; /* @key is a task, and the stall persists during its callback too */
	bool may_fail;

	struct twq_link link;
	struct twq_parker *parker; /* NULL if the waiter is outside the pool, or will time out */
	unsigned int guests; /* how many of the pool's guests its thread is */
	bool by_worker;
	bool interrupted;
	bool found_work; /* it was interrupted because of @own_work */
};

static unsigned int twq_own_guests(const struct twq_pool *pool)
{
	unsigned int count = 0;

	for (struct twq_frame *frame = twq_current_frame(); frame; frame = frame->outer) {
		bool is_workers_own = frame->worker && frame->run == &frame->worker->run;

		count +=
			frame->pool == pool && (frame->callback || (frame->run && !is_workers_own));
	}
	return count;
}

/* The calling thread is about to wait. @wait will give up if that turns out to be a deadlock. */
static void twq_stall_begin(struct twq_pool *pool, struct twq_stall *stall, struct twq_wait *wait)
{
	twq_assert_locked(pool);
	pool->stalls.waiters++;
	stall->parker = NULL;
	stall->interrupted = false;
	stall->found_work = false;
	if (wait->deadline != TWQ_FOREVER || !twq_frame_in(pool))
		return;
	stall->parker = twq_current_frame()->parker;
	stall->by_worker = twq_is_worker_of(pool);
	stall->guests = twq_own_guests(pool);
	wait->deadlocked = &stall->interrupted;
	twq_list_append(&pool->stalls.list, &stall->link);
	pool->stalls.workers += stall->by_worker;
	pool->stalls.guests += stall->guests;
	pool->stalls.checked = false;
}

static void twq_stall_end(struct twq_pool *pool, struct twq_stall *stall, struct twq_wait *wait)
{
	twq_assert_locked(pool);
	pool->stalls.waiters--;
	wait->deadlocked = NULL;
	if (!stall->parker)
		return;
	twq_list_remove(&pool->stalls.list, &stall->link);
	pool->stalls.workers -= stall->by_worker;
	pool->stalls.guests -= stall->guests;
}

/* Whether workers are to start no task for now, because the system is being suspended. */
static inline bool twq_is_paused(const struct twq_pool *pool)
{
	return twq_freezer_pauses(pool, pool->stalls.waiters);
}

static inline bool twq_has_deadlines(const struct twq_pool *pool)
{
	return pool->tasks.deadlines && twq_timers_work(pool);
}

static inline void twq_break_deadlock(struct twq_pool *pool, struct twq_deferred *later)
{
	twq_assert_locked(pool);
	if (unlikely(pool->stalls.workers) && pool->stalls.workers >= twq_workers(pool))
		pool->layers->resolve_stalls(pool, &pool->stalls, later);
}

#endif
