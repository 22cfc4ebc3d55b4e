/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Shutting a pool down, and waiting for it to go idle or to end. */
#ifndef TWQ_CORE_SHUTDOWN_H
#define TWQ_CORE_SHUTDOWN_H

#include <twq/core/drain.h>

/*
 * Needs the pool locked, and unlocks it meanwhile. Returns how many tasks a stop
 * cancelled: only the first caller gets them, so that it gets all of them in order.
 */
static size_t twq_close(struct twq_pool *pool, enum twq_state state, const struct twq_heir *heir)
{
	const struct twq_hooks *hooks = &pool->config.hooks;
	enum twq_state old = twq_pool_state(pool);

	if (old >= state)
		return 0;
	twq_advance_state(pool, state);
	for (int resource = 0; resource < TWQ_RESOURCES; resource++)
		twq_refuse_line(pool, &pool->line[resource], -ESHUTDOWN);
	if (state == TWQ_STOP) {
		twq_unqueue_rerun(pool);
		twq_for_each(link, &pool->frames)
			twq_wakeups_add(&pool->wakeups, twq_frame_of_link(link)->parker);
		twq_review_channels(pool);
	}
	if (old == TWQ_RUNNING && hooks->on_shutdown && !twq_load(&pool->is_discarded)) {
		struct twq_frame frame = {};

		twq_callback_enter(&frame, pool);
		hooks->on_shutdown(hooks->context);
		twq_callback_leave(&frame);
	}
	if (state == TWQ_STOP)
		return twq_cancel_backlog(pool, heir);
	twq_cancel_periodic(pool);
	return 0;
}

/* For a shell that can be suspended. Returns whether the pool has nothing to finish first. */
static inline bool twq_pool_freeze(struct twq_pool *pool, enum twq_freezing freezing)
{
	bool is_still;

	twq_lock_pool(pool);
	pool->freezing = freezing;
	/* Those who fell asleep beside tasks have set no keep-alive. */
	if (!freezing)
		twq_recall_all(pool);
	is_still = !pool->config.freezable || !(pool->out.busy + pool->one_offs);
	twq_unlock_pool(pool);
	return is_still;
}

void twq_shutdown(struct twq_pool *pool)
{
	twq_lock_pool(pool);
	twq_close(pool, TWQ_SHUTDOWN, NULL);
	twq_unlock_pool(pool);
}

size_t twq_shutdown_now(struct twq_pool *pool, twq_visitor visitor, void *context)
{
	size_t cancelled;

	twq_lock_pool(pool);
	cancelled = twq_close(pool, TWQ_STOP, &(struct twq_heir){ visitor, context });
	twq_unlock_pool(pool);
	return cancelled;
}

static bool twq_is_alive(void *pool)
{
	return twq_pool_state(pool) != TWQ_TERMINATED;
}

static int twq_await_termination_as(struct twq_pool *pool, int64_t timeout,
				    enum twq_signals signals)
{
	struct twq_patience patience = twq_patience(timeout, signals);
	int ret;

	if (twq_frame_in(pool))
		return -EDEADLK;
	/* Another thread's twq_pool_destroy() may be what ends the wait. */
	twq_pool_get(pool);
	ret = twq_wait_on(pool, twq_is_alive, &patience);
	twq_pool_put(pool);
	return ret;
}

int twq_await_termination(struct twq_pool *pool, int64_t timeout_ns)
{
	return twq_await_termination_as(pool, timeout_ns, TWQ_UNINTERRUPTIBLE);
}

static bool twq_has_work(void *idle_waiters)
{
	struct twq_pool *pool = container_of(idle_waiters, struct twq_pool, idle_waiters);
	bool idle;

	twq_lock_pool(pool);
	idle = twq_is_idle(pool) || pool->forked;
	twq_unlock_unchanged(pool);
	return !idle;
}

static void twq_count_idle_waiter(struct twq_pool *pool, int change)
{
	twq_lock_pool(pool);
	pool->idle_waiters += change;
	twq_unlock_pool(pool);
}

/* The last worker to run dry locks the pool in order to sleep, and that wakes the waiters. */
static int twq_await_idle(struct twq_pool *pool, const struct twq_patience *patience)
{
	int ret;

	twq_pool_get(pool);
	twq_count_idle_waiter(pool, 1);
	ret = twq_wait_on(&pool->idle_waiters, twq_has_work, patience);
	twq_count_idle_waiter(pool, -1);
	twq_pool_put(pool);
	return ret;
}

static int twq_wait_idle_as(struct twq_pool *pool, int64_t timeout, enum twq_signals signals)
{
	struct twq_patience patience = twq_patience(timeout, signals);

	return twq_frame_in(pool) ? -EDEADLK : twq_await_idle(pool, &patience);
}

int twq_wait_idle(struct twq_pool *pool, int64_t timeout_ns)
{
	return twq_wait_idle_as(pool, timeout_ns, TWQ_UNINTERRUPTIBLE);
}

#endif
