/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What a task or a callback can ask about itself. */
#ifndef TWQ_CORE_INSPECT_CURRENT_H
#define TWQ_CORE_INSPECT_CURRENT_H

#include <twq/core/task/frame.h>

struct twq_pool *twq_current_pool(void)
{
	struct twq_frame *frame = twq_current_frame();

	return frame ? frame->pool : NULL;
}

struct twq_task *twq_current_task(void)
{
	return twq_active_task(twq_current_frame());
}

unsigned int twq_current_worker(void)
{
	struct twq_frame *frame = twq_current_frame();

	return frame && frame->worker && frame->worker->is_worker ? frame->worker->number : 0;
}

void **twq_worker_data(void)
{
	return twq_current_worker() ? &twq_current_frame()->worker->data : NULL;
}

#endif
