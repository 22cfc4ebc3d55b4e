/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Cancelling a task from a context that cannot sleep. */
#ifndef TWQ_CORE_CANCEL_ATOMIC_H
#define TWQ_CORE_CANCEL_ATOMIC_H

#include <twq/core/task/cancel.h>

/* As twq_task_cancel(), but it leaves any callback to a worker. */
static inline int twq_cancel_without_sleeping(struct twq_task *task)
{
	struct twq_deferred later;
	struct twq_pool *pool = twq_lock_owner(task, &later);
	int ret;

	if (!pool)
		return -EALREADY;
	later.atomic = true;
	if (task->done && !task->outcome && twq_task_state(task) == TWQ_TASK_QUEUED)
		ret = twq_cancel_later(pool, task, &later) ? -EINPROGRESS : -EBUSY;
	else
		ret = twq_cancel_locked(pool, task, &later);
	twq_commit(pool, &later);
	return ret;
}

#endif
