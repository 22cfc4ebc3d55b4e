/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Cancelling a task, and asking one to stop. */
#ifndef TWQ_CORE_CANCEL_H
#define TWQ_CORE_CANCEL_H

#include <twq/core/drop.h>

/*
 * Locks and references the pool in which @task is pending, if any.
 *
 * The task may end and its pool be destroyed at any moment. But a pool that
 * still owns a task has not terminated, and twq_pool_destroy() passes through
 * the pool's bucket lock between termination and dropping its reference.
 */
static struct twq_pool *twq_lock_owner(struct twq_task *task)
{
	struct twq_pool *pool;

	while ((pool = twq_load(&task->pool))) {
		struct twq_bucket *bucket = twq_bucket_of(pool);
		bool pinned;

		twq_lock(&bucket->lock);
		pinned = twq_load(&task->pool) == pool;
		if (pinned)
			twq_atomic_add(&pool->references, 1);
		twq_unlock(&bucket->lock);
		if (!pinned)
			continue;

		twq_lock_pool(pool);
		if (twq_load(&task->pool) == pool)
			break;
		twq_unlock_unchanged(pool);
		twq_pool_put(pool);
	}
	return pool;
}

static void twq_unlock_owner(struct twq_pool *pool)
{
	twq_unlock_pool(pool);
	twq_pool_put(pool);
}

int twq_task_cancel(struct twq_task *task)
{
	struct twq_pool *pool = twq_lock_owner(task);
	bool cancelled;

	if (!pool)
		return twq_word_is_pending(twq_task_state(task)) ? -EBUSY : -EALREADY;
	cancelled = !task->outcome && twq_unqueue(pool, task);
	if (cancelled)
		twq_drop(pool, twq_entry_of(task), TWQ_TASK_CANCELLED, NULL);
	twq_unlock_owner(pool);
	return cancelled ? 0 : -EBUSY;
}

/* Needs the pool locked. Has the engine look for tasks that are to stop. */
static void twq_request_review(struct twq_pool *pool)
{
	if (pool->external.count) {
		pool->external.review = true;
		pool->external.engine->notify(pool->external.engine);
	}
}

int twq_task_request_stop(struct twq_task *task)
{
	struct twq_pool *pool = twq_lock_owner(task);

	if (!pool)
		return -EALREADY;
	twq_store(&task->stop, true);
	if (task->place == TWQ_IN_FRAME) {
		struct twq_frame *frame = task->at.holder;

		twq_wakeups_add(&pool->wakeups, frame->parker);
	} else if (task->place == TWQ_IN_ENGINE) {
		twq_request_review(pool);
	}
	twq_unlock_owner(pool);
	return 0;
}

#endif
