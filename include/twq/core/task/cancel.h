/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Cancelling a task, and asking one to stop. */
#ifndef TWQ_CORE_TASK_CANCEL_H
#define TWQ_CORE_TASK_CANCEL_H

#include <twq/core/task/run.h>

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

#endif
