/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* From a task to its pool, which may be on its way out. */
#ifndef TWQ_CORE_OWNER_H
#define TWQ_CORE_OWNER_H

#include <twq/core/settle.h>

/*
 * Locks and references the pool in which @task is pending, if any.
 *
 * The task may end and its pool be destroyed at any moment. But a pool that
 * still owns a task has not terminated, and twq_pool_destroy() passes through
 * the pool's bucket lock between termination and dropping its reference.
 */
static struct twq_pool *twq_lock_owner(struct twq_task *task)
{
	twq_might_sleep();
	twq_prefetch_task(task);
	twq_prefetch_write(&task->due_ns);
	while (twq_task_is_pending(task)) {
		struct twq_pool *pool = twq_load(&task->pool);
		struct twq_bucket *bucket = twq_bucket_of(pool);
		bool pinned;

		if (!pool) {
			/* It is being claimed or released, by a thread that may have been preempted. */
			twq_sleep_briefly();
			continue;
		}
		twq_lock(&bucket->lock);
		pinned = twq_load(&task->pool) == pool;
		if (pinned)
			twq_pool_get(pool);
		twq_unlock(&bucket->lock);
		if (!pinned)
			continue;

		twq_lock_pool(pool);
		if (twq_load(&task->pool) == pool)
			return pool;
		twq_unlock_unchanged(pool);
		twq_pool_put(pool);
	}
	return NULL;
}

static void twq_unlock_owner(struct twq_pool *pool)
{
	twq_unlock_pool(pool);
	twq_pool_put(pool);
}

#endif
