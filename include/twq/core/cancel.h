/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Cancelling a task, and asking one to stop. */
#ifndef TWQ_CORE_CANCEL_H
#define TWQ_CORE_CANCEL_H

#include <twq/core/future.h>
#include <twq/core/pool/registry.h>
#include <twq/core/shutdown.h>

/* Needs the pool locked. */
static void twq_request_stop(struct twq_pool *pool, struct twq_task *task)
{
	twq_store(&task->stop, true);
	if (task->place == TWQ_IN_FRAME || twq_is_rerun(pool, task)) {
		struct twq_frame *frame = twq_is_rerun(pool, task) ? pool->rerun : task->at.holder;

		twq_wakeups_add(&pool->wakeups, frame->parker);
	} else {
		twq_call_back(pool, task);
	}
}

/* Needs the pool locked, and may unlock it meanwhile. Has the task end as soon as it can. */
static void twq_doom(struct twq_pool *pool, struct twq_task *task)
{
	task->traits |= TWQ_DOOMED;
	/* A continuation does not wait for a worker: the caller may be the only one. */
	if (task->outcome && twq_unqueue(pool, task))
		twq_end_as_decided(pool, task);
	else if (!twq_withdraw(pool, task, TWQ_TASK_CANCELLED))
		twq_request_stop(pool, task);
}

int twq_task_cancel(struct twq_task *task)
{
	struct twq_pool *pool = twq_lock_owner(task);
	int ret = 0;

	if (!pool)
		return -EALREADY;
	if (pool->forked) {
		ret = -EBUSY;
	} else if (twq_is_external(task) && twq_task_state(task) == TWQ_TASK_RUNNING &&
		   !task->outcome) {
		twq_request_stop(pool, task);
		ret = -EINPROGRESS;
	} else if (!twq_withdraw(pool, task, TWQ_TASK_CANCELLED)) {
		task->traits &= ~TWQ_KICKED;
		/* One that its submitter is still placing ends as soon as that thread looks. */
		if ((task->traits & TWQ_PERIODIC) || twq_task_state(task) == TWQ_TASK_QUEUED)
			task->traits |= TWQ_DOOMED;
		ret = -EBUSY;
	}
	twq_unlock_owner(pool);
	return ret;
}

int twq_task_request_stop(struct twq_task *task)
{
	struct twq_pool *pool = twq_lock_owner(task);

	if (!pool)
		return -EALREADY;
	if (!pool->forked)
		twq_request_stop(pool, task);
	twq_unlock_owner(pool);
	return 0;
}

static bool twq_watch_callbacks(struct twq_pool *pool, const struct twq_task *task)
{
	bool in_use = false;

	twq_lock(&pool->out.lock);
	twq_for_each(link, &pool->callbacks) {
		struct twq_frame *frame = container_of(link, struct twq_frame, callback_link);

		if (twq_is_calling_back(frame, task)) {
			frame->watched = true;
			in_use = true;
		}
	}
	twq_unlock(&pool->out.lock);
	return in_use;
}

/* A task that has ended may outlive its pools, so it remembers only their buckets in the registry. */
static bool twq_task_is_in_use(void *key)
{
	struct twq_task *task = key;
	bool in_use = twq_task_flag_waiter(task);

	if (in_use || !(task->flags & TWQ_HAS_CALLED_BACK))
		return in_use;
	for (uint64_t left = task->callback_buckets; left; left &= left - 1) {
		twq_lock(&twq_registry.lock);
		twq_for_each(link, &twq_registry.pools[__builtin_ctzll(left)])
			in_use |= twq_watch_callbacks(twq_pool_of_link(link), task);
		twq_unlock(&twq_registry.lock);
	}
	return in_use;
}

int twq_task_cancel_sync(struct twq_task *task)
{
	struct twq_patience patience = { .deadline = TWQ_FOREVER };
	struct twq_stall stall = { .persists = twq_task_is_awaited, .key = task };
	struct twq_pool *pool;

	if (twq_is_in_use_here(task))
		return -EDEADLK;
	twq_atomic_add(&task->word, TWQ_BAR);
	pool = twq_lock_owner(task);
	if (pool) {
		if (!pool->forked) {
			twq_doom(pool, task);
			twq_stalled_wait(pool, &stall, twq_task_is_in_use, &patience);
		}
		twq_unlock_owner(pool);
	} else {
		twq_wait_on(task, twq_task_is_in_use, &patience);
	}
	twq_atomic_add(&task->word, -(int)TWQ_BAR);
	return 0;
}

#endif
