/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The end of every change to a pool. Code that holds both locks changes what it likes, and then
 * commits. That draws the consequences, unlocks the pool, and does the work that was deferred.
 */
#ifndef TWQ_CORE_POOL_COMMIT_H
#define TWQ_CORE_POOL_COMMIT_H

#include <twq/core/task/stall.h>
#include <twq/core/worker/start.h>

/* No idle worker will get a task again. */
static inline bool twq_is_out_of_work(const struct twq_pool *pool)
{
	return unlikely(!twq_is_running(pool)) && (twq_is_stopped(pool) || !twq_backlog(pool));
}

/* Nothing is left, but for the timer thread, which is the last to go. */
static inline bool twq_is_spent(const struct twq_pool *pool)
{
	return unlikely(!twq_is_running(pool)) && twq_pool_state(pool) < TWQ_TIDYING &&
	       !twq_workers(pool) && !twq_one_offs(pool) && !twq_guests(pool) &&
	       !twq_backlog(pool) && !pool->life.holds;
}

/* The timer thread may have left a timer behind, which will never fire. */
static bool twq_is_idle(const struct twq_pool *pool)
{
	return twq_backlog(pool) == twq_held(pool, TWQ_HOLD_TIME) && !twq_busy_workers(pool) &&
	       !twq_tasks_aside(pool) &&
	       !(pool->timers.has_thread && twq_has_passed(twq_first_timer_time(pool)));
}

/* Brings all that follows from the pool's state up to date. It ends no task and drops no lock. */
static void twq_update_pool(struct twq_pool *pool, struct twq_deferred *later)
{
	bool is_spent, is_watched;

	twq_assert_locked(pool);
	twq_assert(!pool->has_local_queues);
	later->may_not_start |= twq_is_retrying(pool);
	twq_serve(pool, twq_run_queue(pool), later);
	is_watched = pool->layers->update(pool, later);
	twq_break_deadlock(pool, later);
	twq_update_workers(pool, twq_is_paused(pool), twq_is_out_of_work(pool), later);
	twq_grant_credit(pool, is_watched);
	if (unlikely(pool->life.idle_waiters) && twq_is_idle(pool))
		twq_wake_waiters(&pool->out_lock, &later->wakeups);

	/* Terminating calls a hook, so a caller that cannot sleep leaves it to the port. */
	if (unlikely(later->atomic) && twq_is_spent(pool))
		twq_call_port(pool, 0);
	is_spent = twq_is_spent(pool);
	if (pool->timers.alarm && (is_spent || twq_first_timer_time(pool) < pool->timers.alarm)) {
		pool->timers.alarm = 0;
		twq_wakeups_add(&later->wakeups, &pool->timers.parker);
	}
	if (is_spent && !pool->timers.has_thread) {
		twq_advance_state(pool, TWQ_TIDYING);
		later->terminates = true;
	}
}

static noinline void twq_terminate(struct twq_pool *pool)
{
	const struct twq_hooks *hooks = &pool->config.hooks;
	struct twq_wakeups wakeups = {};

	if (hooks->terminated) {
		struct twq_frame frame;

		twq_frame_push(&frame, pool, NULL, NULL);
		hooks->terminated(hooks->context);
		twq_frame_pop(&frame);
	}
	twq_lock_pool(pool);
	twq_advance_state(pool, TWQ_TERMINATED);
	twq_wake_waiters(pool, &wakeups);
	twq_unlock_pool(pool);
	twq_wakeups_deliver(&wakeups);
}

/* Does what needs nothing of the pool, which is unlocked. */
static inline void twq_run_actions(struct twq_deferred *later)
{
	twq_wakeups_deliver(&later->wakeups);
	if (likely(!later->actions.first))
		return;
	if (later->outer)
		twq_list_splice(&later->outer->actions, &later->actions);
	while (later->actions.first) {
		struct twq_action *action =
			container_of(twq_list_pop(&later->actions), struct twq_action, link);

		action->run(action, later);
	}
}

static void twq_leave_to_port(struct twq_pool *pool, struct twq_deferred *later)
{
	if (later->starts)
		twq_leave_starts_to_port(pool, later);
	if (later->atomic && later->actions.first) {
		twq_list_splice(&pool->life.actions, &later->actions);
		twq_call_port(pool, 0);
	}
}

static inline bool twq_has_deferred_calls(const struct twq_deferred *later)
{
	return later->starts || twq_has_callback(later) || later->fails_tasks;
}

/*
 * Updates and unlocks the pool, and does some of the deferred work. Starting workers and calling
 * back both need it locked again afterwards. Returns whether it is, which @relocks makes sure of.
 */
static __always_inline bool twq_commit_once(struct twq_pool *pool, struct twq_deferred *later,
					    bool relocks)
{
	unsigned int started = 0;

	if (unlikely(later->fails_tasks) && !twq_has_callback(later))
		twq_fail_next_task(pool, later);
	/* The hold comes first, so that the update does not find the pool spent. */
	relocks |= later->fails_tasks;
	pool->life.holds += relocks;
	twq_update_pool(pool, later);
	if (unlikely(twq_leaves_starts(pool, later)))
		twq_leave_to_port(pool, later);
	if (!relocks && twq_has_deferred_calls(later)) {
		relocks = true;
		pool->life.holds++;
	}
	twq_unlock_pool(pool);
	twq_run_actions(later);
	if (likely(!relocks))
		return false;

	if (later->starts)
		started = twq_start_workers(pool, later->starts);
	else if (twq_has_callback(later))
		twq_make_callback(pool, &later->callback);
	twq_between_tasks();
	twq_lock_pool(pool);
	pool->life.holds--;
	if (later->starts)
		twq_count_starts(pool, started, later);
	else if (twq_has_callback(later))
		twq_end_callback(pool, later);
	return true;
}

/*
 * Ends a change, and unlocks the pool. The pool may be gone by the time that this returns, unless
 * the caller has a hold or a reference, or is one of its threads.
 */
static void twq_commit(struct twq_pool *pool, struct twq_deferred *later)
{
	while (twq_commit_once(pool, later, false))
		;
	if (unlikely(later->terminates))
		twq_terminate(pool);
}

/* Commits, and keeps the pool from terminating until the caller's twq_begin_again(). */
static void twq_commit_and_hold(struct twq_pool *pool, struct twq_deferred *later)
{
	twq_add_hold(pool);
	twq_commit(pool, later);
}

static inline void twq_begin_again(struct twq_pool *pool, struct twq_deferred *later)
{
	twq_begin(pool, later);
	pool->life.holds--;
}

/* Ends a change and begins the next, for a loop that ends many tasks or must not keep the locks. */
static void twq_commit_and_begin(struct twq_pool *pool, struct twq_deferred *later)
{
	do {
		twq_commit_once(pool, later, true);
	} while (twq_has_deferred_calls(later));
	/* The next change may release a task, for which no retry is planned. */
	later->may_not_start = false;
}

#endif
