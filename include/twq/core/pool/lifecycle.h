/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A pool's beginning and end. */
#ifndef TWQ_CORE_POOL_LIFECYCLE_H
#define TWQ_CORE_POOL_LIFECYCLE_H

#include <twq/core/pool/configure.h>
#include <twq/core/submit/admission.h>
#include <twq/core/worker/thread.h>

/* @pool is all zeroes. It has one reference, and needs twq_adopt_config() before it is used. */
static void twq_pool_init(struct twq_pool *pool, const struct twq_layer_ops *layers)
{
	twq_lock_init(&pool->in_lock);
	twq_lock_init(&pool->out_lock);
	twq_mutex_init(&pool->mutex);
	twq_run_queue(pool)->ops = &twq_run_queue_ops;
	pool->life.references = 1;
	pool->layers = layers;
}

/* Shuts the pool down, and cancels what might never come. Returns when its grace is over. */
static int64_t twq_begin_destroy(struct twq_pool *pool)
{
	int64_t deadline;

	twq_lock(&pool->in_lock);
	deadline = twq_deadline(pool->config.grace_ns);
	twq_unlock(&pool->in_lock);
	twq_close(pool, &(struct twq_closing){ .state = TWQ_SHUTDOWN, .destroys = true });
	return deadline;
}

/* Waits until the pool has terminated and has no thread left. It is stopped at @deadline. */
static void twq_join_pool(struct twq_pool *pool, int64_t deadline)
{
	/* Nothing interrupts it: the caller could not tell what is left to free. */
	struct twq_wait wait = { .deadline = deadline, .signals = TWQ_WATCHED };
	struct twq_wait_bucket *bucket = twq_wait_bucket(pool);

	if (twq_wait_on(pool, twq_is_alive, &wait)) {
		twq_shutdown_now(pool, NULL, NULL);
		wait.deadline = TWQ_FOREVER;
		twq_wait_on(pool, twq_is_alive, &wait);
	}
	/* The thread that terminated the pool may still hold its locks. See also twq_lock_owner(). */
	twq_lock_pool(pool);
	twq_lock(&bucket->lock);
	twq_unlock(&bucket->lock);
	twq_unlock_pool(pool);
	twq_join_last_thread(pool);
}

/*
 * For a child process, in which other threads may have been anywhere in the pool. It is made a
 * terminated, empty one. It is never freed, since its tasks still point to it.
 */
static inline void twq_pool_forked(struct twq_pool *pool)
{
	unsigned int references = pool->life.references;
	const struct twq_layer_ops *layers = pool->layers;

	*pool = (struct twq_pool){ .life.state = TWQ_TERMINATED, .config = pool->config };
	twq_pool_init(pool, layers);
	pool->life.references += references;
	pool->life.forked = true;
}

#endif
