/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Unlocking a pool. Code that holds both locks changes what it likes and leaves
 * the consequences to this file: admitting those who wait, waking a worker,
 * refreshing what the fast paths rely on, and terminating.
 */
#ifndef TWQ_CORE_SETTLE_H
#define TWQ_CORE_SETTLE_H

#include <twq/core/stall.h>
#include <twq/core/timer.h>

/* Nothing is left, but for the timekeeper, which is the last to go. */
static bool twq_is_spent(const struct twq_pool *pool)
{
	enum twq_state state = twq_pool_state(pool);

	return (state == TWQ_SHUTDOWN || state == TWQ_STOP) && !twq_workers(pool) &&
	       !twq_backlog(pool) && !pool->one_offs && !pool->holds && !pool->frames.length;
}

static void twq_terminate(struct twq_pool *pool)
{
	const struct twq_hooks *hooks = &pool->config.hooks;

	if (hooks->terminated && !twq_load(&pool->is_discarded)) {
		struct twq_frame frame = { .in_callback = true };

		twq_frame_push(&frame, pool);
		hooks->terminated(hooks->context);
		twq_context_pop(&frame.context);
	}
	twq_lock_pool(pool);
	twq_advance_state(pool, TWQ_TERMINATED);
	twq_unlock_unchanged(pool);
	twq_wake_waiters(pool);
}

static inline bool twq_keeper_is_late(const struct twq_pool *pool)
{
	return pool->time.keeper_asleep && twq_keeper_alarm(pool) < pool->time.alarm;
}

/* When the workers that are wanted get started. */
enum twq_starting {
	TWQ_START_NOW, /* by the caller of twq_settle() */
	TWQ_START_LATER, /* by the next twq_unlock_pool(), which that caller sees to */
	TWQ_START_NONE, /* a thread has just failed to start, so none is ordered */
};

/*
 * Unlocks the pool, and returns how many workers the caller must start, under a hold.
 * Unless it has a hold, a frame or a reference, the pool may be gone by then.
 */
static unsigned int twq_settle(struct twq_pool *pool, enum twq_starting when)
{
	bool may_start = when == TWQ_START_NOW || (when == TWQ_START_LATER && !pool->failing);
	const struct twq_engine *engine = pool->external.engine;
	struct twq_news news = pool->news;
	struct twq_channel *channel;
	struct twq_wakeups wakeups;
	unsigned int unstarted = 0;
	bool spent, idle, drained;

	for (int resource = 0; resource < TWQ_RESOURCES; resource++)
		twq_serve_line(pool, resource, may_start && !pool->retry.time);
	if (when == TWQ_START_NOW)
		twq_break_deadlock(pool, true);
	if (twq_is_winding_down(pool))
		twq_recall_all(pool);
	else if (twq_ring_count(&pool->ring) && twq_lacks_searcher(pool) && !twq_is_paused(pool))
		twq_wakeups_add(&pool->wakeups, twq_recall_latest(pool));

	twq_grant_credit(pool);
	spent = twq_is_spent(pool);
	if (twq_keeper_is_late(pool) || (spent && pool->time.keeper_asleep)) {
		pool->time.keeper_asleep = false;
		twq_wakeups_add(&pool->wakeups, &pool->time.parker);
	}
	spent = spent && !pool->time.has_keeper;
	if (spent)
		twq_advance_state(pool, TWQ_TIDYING);
	idle = pool->idle_waiters && twq_is_idle(pool);
	drained = pool->nappers &&
		  (!twq_ring_count(&pool->ring) || twq_pool_state(pool) != TWQ_RUNNING);

	if (when == TWQ_START_NOW) {
		unstarted = pool->unstarted;
		pool->unstarted = 0;
		pool->holds += !!unstarted;
	}
	wakeups = pool->wakeups;
	pool->wakeups.count = 0;
	pool->news = (struct twq_news){};
	channel = pool->external.to_wake;
	pool->external.to_wake = NULL;
	twq_unlock_unchanged(pool);

	twq_wakeups_deliver(&wakeups);
	if (channel)
		twq_ring_bell(engine, channel);
	twq_spread(news);
	if (idle)
		twq_wake_waiters(&pool->idle_waiters);
	if (drained)
		twq_wake_waiters(&pool->nappers);
	if (spent)
		twq_terminate(pool);
	return unstarted;
}

/* Needs the pool locked, and may unlock it meanwhile. See drain.h. */
static void twq_fail_orphans(struct twq_pool *pool);

static noinline int twq_settle_and_start(struct twq_pool *pool)
{
	unsigned int wanted = twq_settle(pool, TWQ_START_NOW), started = 0;

	if (!wanted)
		return 0;
	while (started < wanted && !twq_start_thread(pool, TWQ_WORKER, NULL))
		started++;
	twq_lock_pool(pool);
	pool->holds--;
	pool->threads_started += started;
	if (started < wanted) {
		twq_uncount_workers(pool, wanted - started);
		twq_fail_orphans(pool);
		twq_break_deadlock(pool, false);
	}
	twq_settle(pool, TWQ_START_NONE);
	return started < wanted ? -ENOMEM : 0;
}

/* The usual case, in which twq_settle() would only grant credit and summon a worker. */
static inline bool twq_is_calm(const struct twq_pool *pool)
{
	unsigned int waiting = pool->stalls.length | pool->idle_waiters | pool->nappers |
			       pool->unstarted | pool->wakeups.count | pool->freezing |
			       pool->external.channels.length | twq_pool_state(pool);

	return !waiting && twq_line_is_empty(&pool->line[TWQ_WORKERS]) && !pool->news.task &&
	       !pool->news.group && !twq_keeper_is_late(pool);
}

/* Returns -ENOMEM if a worker that was ordered under the lock could not be started. */
static int twq_unlock_pool(struct twq_pool *pool)
{
	int ret = 0;

	if (unlikely(!twq_is_calm(pool))) {
		ret = twq_settle_and_start(pool);
	} else {
		bool has_tasks = twq_ring_count(&pool->ring);

		twq_grant_credit(pool);
		twq_unlock(&pool->out.lock);
		if (has_tasks)
			twq_unlock_and_summon(pool);
		else
			twq_unlock(&pool->in.lock);
	}
	twq_might_sleep();
	return ret;
}

/* Unlocks the pool for a while; it cannot terminate before twq_step_back_in(). */
static void twq_step_out(struct twq_pool *pool)
{
	pool->holds++;
	twq_unlock_pool(pool);
}

static void twq_step_back_in(struct twq_pool *pool)
{
	twq_lock_pool(pool);
	pool->holds--;
}

/* Lets others have the locks and the CPU, in the middle of a long job. */
static void twq_breathe(struct twq_pool *pool)
{
	pool->holds++;
	twq_settle(pool, TWQ_START_LATER);
	twq_between_tasks();
	twq_step_back_in(pool);
}

#endif
