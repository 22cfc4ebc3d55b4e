/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Deadlock within one pool. When every worker has stalled and nothing else can help, the pool starts
 * another worker. If it cannot, the most recent wait fails.
 */
#ifndef TWQ_CORE_WAIT_DEADLOCK_H
#define TWQ_CORE_WAIT_DEADLOCK_H

#include <twq/core/task/stall.h>
#include <twq/core/worker/count.h>

static void twq_interrupt_stall(struct twq_stall *stall, struct twq_deferred *later)
{
	twq_store(&stall->interrupted, true);
	twq_wakeups_add(&later->wakeups, stall->parker);
}

static bool twq_stall_persists(struct twq_pool *pool, struct twq_stall *stall)
{
	return !stall->interrupted &&
	       (stall->persists(stall->key) ||
		(stall->awaits_callback && twq_watch_callbacks(pool, stall->key)));
}

/*
 * Returns false if some stall is about to end. Otherwise @victim is the latest that may fail, or
 * NULL if one will end in time.
 */
static bool twq_stalls_persist(struct twq_pool *pool, struct twq_stalls *stalls,
			       struct twq_stall **victim, struct twq_deferred *later)
{
	bool will_end = false;

	twq_for_each(link, &stalls->list) {
		struct twq_stall *stall = container_of(link, struct twq_stall, link);
		enum twq_own_work work;

		if (!twq_stall_persists(pool, stall))
			return false;
		work = stall->own_work ? stall->own_work(pool, stall->key) : TWQ_NO_WORK;
		if (work == TWQ_WORK_NOW) {
			stall->found_work = true;
			twq_interrupt_stall(stall, later);
			return false;
		}
		will_end |= work == TWQ_WORK_LATER;
		if (stall->may_fail || will_end)
			*victim = will_end ? NULL : stall;
	}
	return true;
}

/* Whether an event or a deadline may end some stall. One that no stall is waiting for cannot. */
static bool twq_event_may_help(struct twq_pool *pool, struct twq_stalls *stalls)
{
	if (!twq_held(pool, TWQ_HOLD_DEVICE) && !twq_held(pool, TWQ_HOLD_EVENT) &&
	    !twq_outside_waits(pool) && !twq_has_deadlines(pool))
		return false;
	/* Those that wait for each other usually end in the latest, which waits for the event. */
	for (struct twq_link *link = stalls->list.last; link; link = link->prev) {
		struct twq_stall *stall = container_of(link, struct twq_stall, link);

		if (!stall->needs_worker || !stall->needs_worker(pool, stall->key))
			return true;
	}
	return false;
}

static void twq_resolve_stalls(struct twq_pool *pool, struct twq_stalls *stalls,
			       struct twq_deferred *later)
{
	bool may_grow = !later->may_not_start && twq_workers(pool) < pool->config.max &&
			!twq_is_stopped(pool);
	bool grows = may_grow && twq_runnable(pool);
	bool has_hope = (may_grow && twq_backlog(pool)) || twq_guests(pool) > stalls->guests ||
			twq_is_retrying(pool) || twq_event_may_help(pool, stalls);
	struct twq_stall *victim = NULL;

	/* This state can last, so the stalls are gone through again only when there is news. */
	if (has_hope && !grows &&
	    (!twq_runnable(pool) ||
	     (stalls->checked && stalls->checked_arrivals == twq_queue_arrivals(pool))))
		return;
	if (!twq_stalls_persist(pool, stalls, &victim, later))
		return;
	stalls->checked = true;
	stalls->checked_arrivals = twq_queue_arrivals(pool);
	if (grows)
		twq_add_worker(pool, later);
	else if (victim && !has_hope)
		twq_interrupt_stall(victim, later);
}

#endif
