/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Waiting for a pool to go idle or to end. */
#ifndef TWQ_CORE_WAIT_POOL_H
#define TWQ_CORE_WAIT_POOL_H

#include <twq/core/pool/shutdown.h>
#include <twq/core/wait/task.h>

static int twq_await_termination_as(struct twq_pool *pool, int64_t timeout,
				    enum twq_signals signals)
{
	struct twq_wait wait = twq_wait_for(timeout, signals);
	int ret;

	if (twq_frame_in(pool))
		return -EDEADLK;
	/* Another thread's twq_pool_destroy() may be what ends the wait. */
	twq_pool_get(pool);
	ret = twq_wait_on(pool, twq_is_alive, &wait);
	twq_pool_put(pool);
	return ret;
}

int twq_await_termination(struct twq_pool *pool, int64_t timeout_ns)
{
	return twq_await_termination_as(pool, timeout_ns, TWQ_UNINTERRUPTIBLE);
}

static bool twq_has_work(void *key)
{
	struct twq_pool *pool = container_of(key, struct twq_pool, out_lock);
	bool is_idle;

	twq_lock_pool(pool);
	is_idle = twq_is_idle(pool);
	twq_unlock_pool(pool);
	return !is_idle;
}

/* The last worker to run dry commits in order to sleep, and that wakes the waiters. */
static int twq_await_idle(struct twq_pool *pool, const struct twq_wait *wait)
{
	int ret;

	twq_pool_get(pool);
	twq_count_idle_waiter(pool, 1);
	ret = twq_wait_on(&pool->out_lock, twq_has_work, wait);
	twq_count_idle_waiter(pool, -1);
	twq_pool_put(pool);
	return ret;
}

static int twq_wait_idle_as(struct twq_pool *pool, int64_t timeout, enum twq_signals signals)
{
	struct twq_wait wait = twq_wait_for(timeout, signals);

	if (twq_frame_in(pool))
		return -EDEADLK;
	if (timeout == TWQ_FOREVER && twq_is_alive(pool))
		twq_might_wait_for(pool, NULL);
	twq_watch_wait(&wait);
	return twq_await_idle(pool, &wait);
}

int twq_wait_idle(struct twq_pool *pool, int64_t timeout_ns)
{
	return twq_wait_idle_as(pool, timeout_ns, TWQ_UNINTERRUPTIBLE);
}

#endif
