/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * growth=blocked: more workers start when tasks wait and fewer than core workers can run.
 *
 * Nobody tells a library or a module that one of its threads has blocked. So while tasks wait, and
 * only then, a timer asks the system about the busy workers. A worker may be asleep for a moment on
 * a lock, so a lack counts only if two checks in a row have seen it.
 */
#ifndef TWQ_CORE_GROWTH_BLOCKED_H
#define TWQ_CORE_GROWTH_BLOCKED_H

#include <twq/core/layers.h>
#include <twq/core/pool/timer_thread.h>

#define TWQ_GROWTH_CHECK_NS (500 * TWQ_USEC)
/* The newest workers are asked about, since the older ones had blocked when those started. */
#define TWQ_WORKERS_PER_CHECK 32

static inline struct twq_pool *twq_pool_of_check(struct twq_growth_check *check)
{
	return &container_of(check, struct twq_layers, growth)->pool;
}

static bool twq_may_grow(const struct twq_pool *pool)
{
	return pool->config.growth == TWQ_GROWTH_BLOCKED && twq_workers(pool) < pool->config.max &&
	       !twq_is_stopped(pool) && !twq_is_paused(pool);
}

/* By how many the workers that are not blocked fall short of core. The pool is unlocked. */
static unsigned int twq_count_lacking(struct twq_pool *pool)
{
	int thread_ids[TWQ_WORKERS_PER_CHECK], lacking;
	unsigned int count = 0, active = 0;

	twq_lock(&pool->out_lock);
	for (struct twq_link *link = twq_runs(pool)->last; link; link = link->prev) {
		const struct twq_run *run = container_of(link, struct twq_run, link);
		const struct twq_worker *worker = run->frame->worker;

		if (!worker || run != &worker->run)
			continue;
		active++;
		if (count < ARRAY_SIZE(thread_ids))
			thread_ids[count++] = worker->thread_id;
	}
	/* Those that are still being started will be able to run. */
	lacking = (int)max(pool->config.core, 1U) - (int)(twq_workers(pool) - active);
	twq_unlock(&pool->out_lock);
	for (unsigned int i = 0; i < count && lacking > 0; i++)
		lacking -= twq_thread_is_runnable(thread_ids[i]);
	return max(lacking, 0);
}

static void twq_check_growth(struct twq_action *action, struct twq_deferred *outer)
{
	struct twq_growth_check *check = container_of(action, struct twq_growth_check, action);
	struct twq_pool *pool = twq_pool_of_check(check);
	unsigned int lacking = twq_count_lacking(pool), count = min(lacking, check->lacking);
	struct twq_deferred later;

	twq_begin_again(pool, &later);
	later.outer = outer;
	later.leaves_starts = true;
	for (; count && twq_queued(pool) && twq_may_grow(pool) && !twq_is_retrying(pool); count--)
		twq_add_worker(pool, &later);
	check->lacking = twq_queued(pool) ? lacking : 0;
	check->is_under_way = false;
	twq_commit(pool, &later);
}

static void twq_growth_timer_fired(struct twq_pool *pool, struct twq_timer *timer,
				   struct twq_deferred *later)
{
	struct twq_growth_check *check = container_of(timer, struct twq_growth_check, timer);

	if (!twq_queued(pool)) {
		check->lacking = 0;
		check->is_under_way = false;
		return;
	}
	check->action.run = twq_check_growth;
	twq_add_hold(pool);
	twq_defer_action(later, &check->action);
}

/* If the thread will not start, it is the next submit that tries again, and not this commit. */
static void twq_start_growth_timer(struct twq_action *action, struct twq_deferred *outer)
{
	struct twq_growth_check *check = container_of(action, struct twq_growth_check, action);
	struct twq_pool *pool = twq_pool_of_check(check);
	bool has_failed = twq_start_timer_thread(pool);
	struct twq_deferred later;

	twq_pool_get(pool);
	twq_begin_again(pool, &later);
	later.outer = outer;
	check->is_under_way = has_failed;
	twq_commit(pool, &later);
	if (has_failed) {
		twq_lock_pool(pool);
		check->is_under_way = false;
		twq_revoke_credit(pool);
		twq_unlock_pool(pool);
	}
	twq_pool_put(pool);
}

/* Arms the timer if tasks wait. Returns true if it has to hear of the first that does. */
static inline bool twq_update_growth(struct twq_pool *pool, struct twq_deferred *later)
{
	struct twq_growth_check *check = &twq_layers_of(pool)->growth;

	if (likely(!twq_may_grow(pool)) || check->is_under_way)
		return false;
	if (!twq_queued(pool))
		return true;
	check->is_under_way = true;
	if (twq_has_timer_thread(pool)) {
		twq_timer_arm(pool, &check->timer, twq_deadline(TWQ_GROWTH_CHECK_NS),
			      twq_growth_timer_fired);
	} else {
		check->action.run = twq_start_growth_timer;
		twq_add_hold(pool);
		twq_defer_action(later, &check->action);
	}
	return false;
}

#endif
