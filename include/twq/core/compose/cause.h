/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Why a task has not succeeded, as one error that can be passed on. */
#ifndef TWQ_CORE_COMPOSE_CAUSE_H
#define TWQ_CORE_COMPOSE_CAUSE_H

#include <twq/core/task/state.h>

static long twq_cause_for(const struct twq_task *task, enum twq_task_status state, long result)
{
	switch (state) {
	case TWQ_TASK_DONE:
		return 0;
	case TWQ_TASK_FAILED:
		return result;
	case TWQ_TASK_EXPIRED:
		return -ETIMEDOUT;
	case TWQ_TASK_CANCELLED:
		return task->traits & TWQ_HAS_CAUSE ? task->layer.cause : -ECANCELED;
	default:
		return -ECANCELED;
	}
}

long twq_task_cause(const struct twq_task *task)
{
	enum twq_task_status state = twq_task_state(task);

	if (state == TWQ_TASK_NEW || twq_state_is_pending(state))
		return 0;
	return twq_cause_for(task, state, task->result);
}

#endif
