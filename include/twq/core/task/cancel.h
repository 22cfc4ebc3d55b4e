/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Cancelling a task, and asking one to stop. */
#ifndef TWQ_CORE_TASK_CANCEL_H
#define TWQ_CORE_TASK_CANCEL_H

#include <twq/core/task/wait.h>

static void twq_ask_to_stop(struct twq_pool *pool, struct twq_task *task,
			    struct twq_deferred *later)
{
	struct twq_run *run = task->place == TWQ_ON_THREAD ? task->at.run : NULL;

	twq_assert_locked(pool);
	twq_store(&task->stop, true);
	if (twq_is_rerun(pool, task))
		run = pool->tasks.rerun;
	if (run)
		twq_wakeups_add(&later->wakeups, run->frame->parker);
	else if (task->place == TWQ_HELD && twq_task_state(task) == TWQ_TASK_RUNNING)
		task->holder->ops->withdraw(pool, task, later);
}

/* Has a task end as soon as it can, and never run again. */
static void twq_abort_task(struct twq_pool *pool, struct twq_task *task, struct twq_deferred *later)
{
	task->traits |= TWQ_CANCELLED;
	/* One that has its outcome does not wait for a worker: the caller may be the only one. */
	if (twq_take_out(pool, task, later))
		twq_drop(pool, twq_entry_of(task), TWQ_TASK_CANCELLED, later);
	else
		twq_ask_to_stop(pool, task, later);
}

static int twq_cancel_locked(struct twq_pool *pool, struct twq_task *task,
			     struct twq_deferred *later)
{
	bool is_running = twq_task_state(task) == TWQ_TASK_RUNNING;

	if (twq_is_forked(pool))
		return -EBUSY;
	if (is_running && !task->outcome && (task->type || task->place == TWQ_HELD)) {
		twq_ask_to_stop(pool, task, later);
		return -EINPROGRESS;
	}
	if (twq_withdraw(pool, task, TWQ_TASK_CANCELLED, later))
		return 0;
	task->traits &= ~TWQ_KICKED;
	if (task->place == TWQ_ON_THREAD)
		task->at.run->is_last = true;
	/* One that its submitter is still placing ends as soon as that thread looks. */
	if ((task->traits & TWQ_REPEATS) || !is_running)
		task->traits |= TWQ_CANCELLED;
	return -EBUSY;
}

int twq_task_cancel(struct twq_task *task)
{
	struct twq_deferred later;
	struct twq_pool *pool;
	int ret;

	twq_might_sleep();
	pool = twq_lock_owner(task, &later);
	if (!pool)
		return -EALREADY;
	ret = twq_cancel_locked(pool, task, &later);
	twq_commit(pool, &later);
	return ret;
}

int twq_task_request_stop(struct twq_task *task)
{
	struct twq_deferred later;
	struct twq_pool *pool;

	twq_might_sleep();
	pool = twq_lock_owner(task, &later);
	if (!pool)
		return -EALREADY;
	if (!twq_is_forked(pool))
		twq_ask_to_stop(pool, task, &later);
	twq_commit(pool, &later);
	return 0;
}

/* Returns whether @pool is calling the task's done, and has that wake the task's waiters. */
static bool twq_watch_callbacks(struct twq_pool *pool, void *task)
{
	bool found = false;

	twq_lock(&pool->out_lock);
	twq_for_each(link, &pool->tasks.callbacks) {
		struct twq_callback *callback = container_of(link, struct twq_callback, link);

		if (twq_is_callback_of(callback, task)) {
			callback->watched = true;
			found = true;
		}
	}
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
	if (task->callback_bucket != TWQ_ANY_BUCKET)
		return twq_visit_bucket(task->callback_bucket, twq_watch_callbacks, task);
	for (unsigned int bucket = 0; bucket < TWQ_REGISTRY_BUCKETS && !in_use; bucket++)
		in_use = twq_visit_bucket(bucket, twq_watch_callbacks, task);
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
				   .awaits_callback = true };
	struct twq_frame *frame = twq_current_frame();
	struct twq_wait wait = { .deadline = TWQ_FOREVER };
	struct twq_deferred later;
	struct twq_pool *pool;

	twq_might_sleep();
	if (twq_is_in_use_here(task))
		return -EDEADLK;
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
	if (!pool && frame && twq_task_is_in_use(task)) {
		twq_begin(frame->pool, &later);
		pool = frame->pool;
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
