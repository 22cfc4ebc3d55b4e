/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Creating a pool, shutting it down and destroying it. */
#ifndef TWQ_CORE_LIFECYCLE_H
#define TWQ_CORE_LIFECYCLE_H

#include <twq/core/cancel.h>
#include <twq/core/configure.h>
#include <twq/core/registry.h>

int twq_pool_create(const struct twq_config *config, struct twq_pool **result,
		    struct twq_error *error)
{
	struct twq_pool *pool;

	if (!config || !result)
		return twq_invalid(error, "the settings or the place for the pool is NULL");
	if (twq_check_config(config, error))
		return -EINVAL;
	pool = twq_alloc(sizeof(*pool));
	if (!pool) {
		twq_explain(error, "out of memory");
		return -ENOMEM;
	}
	if (twq_alloc_ring(&pool->ring.fifo, config, error)) {
		twq_free(pool);
		return -ENOMEM;
	}
	twq_lock_init(&pool->in.lock);
	twq_lock_init(&pool->out.lock);
	pool->ring.size = twq_ring_size_of(config);
	pool->config = *config;
	pool->references = 1;
	if (!twq_register(pool)) {
		twq_explain(error, "name: there is a pool called '%s' already", config->name);
		twq_pool_put(pool);
		return -EEXIST;
	}
	pool->publication = twq_publish(pool);
	*result = pool;
	return 0;
}

/* Needs the pool locked. */
static void twq_close(struct twq_pool *pool, enum twq_state state)
{
	twq_advance_state(pool, state);
	twq_refuse_line(pool, &pool->line[TWQ_WORKERS], -ESHUTDOWN);
	twq_refuse_line(pool, &pool->line[TWQ_ENGINE], -ESHUTDOWN);
}

void twq_shutdown(struct twq_pool *pool)
{
	twq_lock_pool(pool);
	twq_close(pool, TWQ_SHUTDOWN);
	twq_unlock_pool(pool);
}

size_t twq_shutdown_now(struct twq_pool *pool, twq_visitor visitor, void *context)
{
	struct twq_heir heir = { visitor, context };
	size_t cancelled = 0;

	twq_lock_pool(pool);
	/* Only the first caller gets the queue, so that it gets all of it in order. */
	if (twq_pool_state(pool) < TWQ_STOP) {
		twq_close(pool, TWQ_STOP);
		for (struct twq_link *link = pool->frames.first; link; link = link->next)
			twq_wakeups_add(&pool->wakeups,
					container_of(link, struct twq_frame, link)->parker);
		twq_request_review(pool);
		cancelled = twq_cancel_backlog(pool, &heir);
	}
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
	twq_atomic_add(&pool->references, 1);
	ret = twq_wait_on(pool, twq_is_alive, &patience);
	twq_pool_put(pool);
	return ret;
}

int twq_await_termination(struct twq_pool *pool, int64_t timeout_ns)
{
	return twq_await_termination_as(pool, timeout_ns, TWQ_UNINTERRUPTIBLE);
}

int twq_pool_destroy(struct twq_pool *pool)
{
	/* Nothing interrupts it: the caller could not tell what is left to free. */
	struct twq_patience patience = {};

	if (!pool)
		return 0;
	if (twq_frame_in(pool))
		return -EDEADLK;

	twq_lock_pool(pool);
	twq_store(&pool->destroying, true);
	twq_close(pool, TWQ_SHUTDOWN);
	twq_request_review(pool);
	patience.deadline = twq_deadline(pool->config.grace_ns);
	twq_unlock_pool(pool);
	/* The wait ends under the pool's bucket lock, as twq_lock_owner() needs. */
	if (twq_wait_on(pool, twq_is_alive, &patience)) {
		twq_shutdown_now(pool, NULL, NULL);
		patience.deadline = TWQ_FOREVER;
		twq_wait_on(pool, twq_is_alive, &patience);
	}

	/* The thread that terminated the pool may still hold its locks. */
	twq_lock_pool(pool);
	twq_unlock_unchanged(pool);
	twq_join_worker(pool->last_retired);
	if (pool->external.engine)
		pool->external.engine->destroy(pool->external.engine);
	twq_unpublish(pool->publication);
	twq_unregister(pool);
	twq_pool_put(pool);
	return 0;
}

#endif
