/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Deadlock within one pool. A thread inside it that waits, untimed, for something
 * that only this pool can bring about records a stall. When every worker has stalled
 * and no other thread can help, the pool grows or else one wait fails.
 */
#ifndef TWQ_CORE_STALL_H
#define TWQ_CORE_STALL_H

#include <twq/core/line.h>

/* The pool's locks cover it, but its waiter reads @deadlocked without. */
struct twq_stall {
	struct twq_link link;
	struct twq_parker *parker; /* NULL if the waiter is outside the pool, or will time out */
	/* Asked afresh, since a waiter whose wish is granted takes a while to wake. */
	bool (*persists)(void *key);
	/* If set, whether the waiter has come to be able to help itself. */
	bool (*has_work)(void *key);
	void *key;
	bool by_worker;
	bool may_fail;
	bool deadlocked;
	bool is_to_retry; /* @deadlocked was set because of @has_work */
};

/* Needs the pool locked. Has @patience run out if this turns out to be a deadlock. */
static void twq_stall_begin(struct twq_pool *pool, struct twq_stall *stall,
			    struct twq_patience *patience)
{
	if (patience->deadline != TWQ_FOREVER || !twq_frame_in(pool))
		return;
	stall->by_worker = twq_is_worker_of(pool);
	stall->deadlocked = false;
	stall->is_to_retry = false;
	stall->parker = twq_current_frame()->parker;
	patience->deadlocked = &stall->deadlocked;
	twq_list_append(&pool->stalls, &stall->link);
}

/* Needs the pool locked. */
static void twq_stall_end(struct twq_pool *pool, struct twq_stall *stall,
			  struct twq_patience *patience)
{
	if (stall->parker)
		twq_list_remove(&pool->stalls, &stall->link);
	patience->deadlocked = NULL;
}

static struct twq_stall *twq_stall_of_link(struct twq_link *link)
{
	return container_of(link, struct twq_stall, link);
}

static bool twq_all_workers_stall(struct twq_pool *pool)
{
	unsigned int count = 0;

	if (pool->stalls.length < twq_workers(pool))
		return false;
	twq_for_each(link, &pool->stalls)
		count += twq_stall_of_link(link)->by_worker;
	return count && count >= twq_workers(pool);
}

static bool twq_frame_stalls(const struct twq_frame *frame)
{
	twq_for_each(link, &frame->pool->stalls) {
		if (twq_stall_of_link(link)->parker == frame->parker)
			return true;
	}
	return false;
}

static bool twq_has_outside_help(struct twq_pool *pool)
{
	unsigned int stalled_one_offs = 0;

	twq_for_each(link, &pool->frames) {
		struct twq_frame *frame = twq_frame_of_link(link);

		if (frame->worker)
			continue;
		if (!twq_frame_stalls(frame))
			return true;
		stalled_one_offs += frame->thread_id && !frame->outer;
	}
	return pool->one_offs > stalled_one_offs || twq_external_backlog(pool) ||
	       ((pool->time.has_keeper || pool->time.wants_keeper) &&
		twq_heap_first_time(&pool->time.deadlines) != TWQ_FOREVER);
}

static void twq_stall_interrupt(struct twq_pool *pool, struct twq_stall *stall)
{
	twq_store(&stall->deadlocked, true);
	twq_wakeups_add(&pool->wakeups, stall->parker);
}

/* Needs the pool locked. @may_start is false if a thread has just failed to start. */
static void twq_break_deadlock(struct twq_pool *pool, bool may_start)
{
	struct twq_stall *victim = NULL;

	if (likely(!pool->stalls.length))
		return;
	/* Workers that wait for I/O or timers are no deadlock, and are not to be looked at each time. */
	if (!twq_runnable(pool) &&
	    (twq_external_backlog(pool) ||
	     (may_start && twq_backlog(pool) && twq_workers(pool) < pool->config.max &&
	      twq_pool_state(pool) < TWQ_STOP)))
		return;
	if (!twq_all_workers_stall(pool))
		return;
	twq_for_each(link, &pool->stalls) {
		struct twq_stall *stall = twq_stall_of_link(link);

		if (stall->deadlocked || !stall->persists(stall->key))
			return;
		if (stall->has_work && stall->has_work(stall->key)) {
			stall->is_to_retry = true;
			twq_stall_interrupt(pool, stall);
			return;
		}
		if (stall->may_fail)
			victim = stall;
	}
	if (may_start && twq_workers(pool) < pool->config.max && twq_pool_state(pool) < TWQ_STOP) {
		if (twq_runnable(pool))
			twq_order_worker(pool);
		if (twq_backlog(pool))
			return;
	}
	if (victim && !twq_has_outside_help(pool))
		twq_stall_interrupt(pool, victim);
}

#endif
