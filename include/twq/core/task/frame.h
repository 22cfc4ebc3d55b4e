/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the calling thread is doing, and for which pool. */
#ifndef TWQ_CORE_TASK_FRAME_H
#define TWQ_CORE_TASK_FRAME_H

#include <twq/core/task/state.h>

static inline struct twq_frame *twq_current_frame(void)
{
	struct twq_context *context = twq_context_top();

	return context ? container_of(context, struct twq_frame, context) : NULL;
}

/* The calling thread's innermost frame in @pool, if it has one. */
static struct twq_frame *twq_frame_in(const struct twq_pool *pool)
{
	struct twq_frame *frame = twq_current_frame();

	while (frame && frame->pool != pool)
		frame = frame->outer;
	return frame;
}

static bool twq_is_worker_of(const struct twq_pool *pool)
{
	struct twq_frame *frame = twq_frame_in(pool);

	return frame && frame->worker && frame->worker->is_counted;
}

/* The run that @frame, which may be NULL, is in the middle of. */
static inline struct twq_run *twq_active_run(const struct twq_frame *frame)
{
	return frame && frame->run && frame->run->active ? frame->run : NULL;
}

static inline struct twq_task *twq_active_task(const struct twq_frame *frame)
{
	return twq_active_run(frame) ? twq_entry_task(frame->run->entry) : NULL;
}

/* A stop request unparks the thread of a run, so a wait inside a frame must park there. */
static inline struct twq_parker *twq_choose_parker(struct twq_frame *frame,
						   struct twq_parker *spare)
{
	if (frame)
		return frame->parker;
	twq_parker_init(spare);
	return spare;
}

/* @run and @callback may both be NULL. */
static inline void twq_frame_push(struct twq_frame *frame, struct twq_pool *pool,
				  struct twq_run *run, struct twq_callback *callback)
{
	struct twq_frame *outer = twq_current_frame(), *kin = twq_frame_in(pool);

	frame->pool = pool;
	frame->outer = outer;
	frame->run = run;
	frame->callback = callback;
	frame->worker = kin ? kin->worker : NULL;
	frame->parker = twq_choose_parker(outer, &frame->own_parker);
	frame->principal = NULL;
	frame->layer = NULL;
	frame->depth = outer ? outer->depth + 1 : 0;
	frame->must_not_wait = outer && outer->must_not_wait;
	twq_context_push(&frame->context);
}

static inline void twq_frame_pop(struct twq_frame *frame)
{
	twq_context_pop(&frame->context);
}

static bool twq_frame_must_stop(const struct twq_frame *frame)
{
	for (const struct twq_run *run; (run = twq_active_run(frame));) {
		const struct twq_task *task = twq_entry_task(run->entry);

		if (twq_is_stopped(frame->pool) || (task && twq_load(&task->stop)) ||
		    (run->signals == TWQ_INTERRUPTIBLE && twq_signal_pending()))
			return true;
		frame = run->inherits_stop ? frame->outer : frame->principal;
	}
	return false;
}

bool twq_should_stop(void)
{
	return twq_frame_must_stop(twq_current_frame());
}

#endif
