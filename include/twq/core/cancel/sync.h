/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Cancelling a task, and waiting until it has ended and its callback has returned. */
#ifndef TWQ_CORE_CANCEL_SYNC_H
#define TWQ_CORE_CANCEL_SYNC_H

#include <twq/core/inspect/current.h>
#include <twq/core/setup/registry.h>
#include <twq/core/task/cancel.h>
#include <twq/core/wait/task.h>

static bool twq_is_calling_back(struct twq_pool *pool, void *task)
{
	bool found;

	twq_lock(&pool->out_lock);
	found = twq_watch_callbacks(pool, task);
	twq_unlock(&pool->out_lock);
	return found;
}

/* The task is barred, so nothing of it changes once it has ended. */
static bool twq_task_is_in_use(void *key)
{
	struct twq_task *task = key;
	bool in_use = twq_task_flag_waiter(task);

	if (in_use || !task->incarnation)
		return in_use;
	if (task->pool_tag != TWQ_ANY_TAG)
		return twq_visit_bucket(task->pool_tag, twq_is_calling_back, task);
	for (unsigned int bucket = 0; bucket < TWQ_REGISTRY_BUCKETS && !in_use; bucket++)
		in_use = twq_visit_bucket(bucket, twq_is_calling_back, task);
	return in_use;
}

/* Several threads may bar a task at once. Its bucket of the wait table covers their count. */
static void twq_count_bar(struct twq_task *task, int change)
{
	struct twq_wait_bucket *bucket = twq_wait_bucket(task);

	twq_lock(&bucket->lock);
	task->bars = (twq_load(&task->word) & TWQ_BARRED ? task->bars : 0) + change;
	twq_change_word(task, TWQ_BARRED, task->bars ? TWQ_BARRED : 0);
	twq_unlock(&bucket->lock);
}

int twq_task_cancel_sync(struct twq_task *task)
{
	struct twq_stall stall = { .key = task,
				   .persists = twq_task_is_pending,
				   .needs_worker = twq_task_needs_worker,
				   .awaits_callback = true };
	struct twq_wait wait = { .deadline = TWQ_FOREVER, .signals = TWQ_WATCHED };
	struct twq_deferred later;
	struct twq_pool *pool;

	twq_might_sleep();
	if (twq_is_in_use_here(task))
		return -EDEADLK;
	twq_might_wait_for(NULL, task->fn);
	twq_count_bar(task, 1);
	pool = twq_lock_owner(task, &later);
	if (pool && twq_is_forked(pool)) {
		twq_unlock_pool(pool);
		goto unbar;
	}
	if (pool) {
		twq_abort_task(pool, task, &later);
		twq_commit(pool, &later);
		pool = twq_lock_owner(task, &later);
	}
	/* Its callback may be waiting in turn, for the worker that the caller is. */
	if (!pool && twq_current_pool() && twq_task_is_in_use(task)) {
		pool = twq_current_pool();
		twq_begin(pool, &later);
	}
	if (pool)
		twq_commit_and_wait(pool, &stall, twq_task_is_in_use, &wait, &later);
	else if (twq_task_is_in_use(task))
		twq_wait_on(task, twq_task_is_in_use, &wait);
unbar:
	twq_count_bar(task, -1);
	return 0;
}

#endif
