/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What a task or a callback can ask about itself. */
#ifndef TWQ_CORE_INSPECT_CURRENT_H
#define TWQ_CORE_INSPECT_CURRENT_H

#include <twq/core/task/frame.h>

/*
 * The frames that cannot return before the calling thread's has, the innermost first. For a helper
 * they go on with those of the thread that made the parallel call, and do not change meanwhile.
 */
/* NOLINTBEGIN(bugprone-macro-parentheses): @frame is being declared. */
#define twq_for_each_calling_frame(frame)                                \
	for (const struct twq_frame *frame = twq_current_frame(); frame; \
	     frame = frame->principal ?: frame->outer)
/* NOLINTEND(bugprone-macro-parentheses) */

struct twq_pool *twq_current_pool(void)
{
	struct twq_frame *frame = twq_current_frame();

	return frame ? frame->pool : NULL;
}

struct twq_task *twq_current_task(void)
{
	struct twq_frame *frame = twq_current_frame();

	/* A helper's task is none of the user's. */
	return frame && frame->principal ? NULL : twq_active_task(frame);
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
