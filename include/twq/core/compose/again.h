/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A task that asks, from its own function, to run again after a delay or after another task. */
#ifndef TWQ_CORE_COMPOSE_AGAIN_H
#define TWQ_CORE_COMPOSE_AGAIN_H

#include <twq/core/compose/dependency.h>
#include <twq/core/inspect/current.h>

/* Why the caller, whose innermost frame this is, may not ask; or 0. */
static int twq_sequel_refusal(const struct twq_frame *frame)
{
	struct twq_task *task = twq_current_task();

	twq_might_sleep();
	if (!task || task->type || frame->run->repeats)
		return -EINVAL;
	if (frame->run->sequel.hold)
		return -EBUSY;
	return twq_is_destroying(frame->pool) || twq_is_stopped(frame->pool) ? -ESHUTDOWN : 0;
}

static int twq_set_sequel(struct twq_run *run, struct twq_sequel sequel)
{
	run->sequel = sequel;
	run->locks_pool = true;
	return 0;
}

static void twq_hold_for_delay(struct twq_pool *pool, struct twq_task *task,
			       const struct twq_sequel *sequel, struct twq_deferred *later)
{
	if (task && sequel->time)
		twq_hold_until(pool, task, sequel->time, later);
	else if (task)
		twq_dispatch(pool, task, later);
}

int twq_run_again(int64_t delay_ns)
{
	struct twq_sequel sequel = { .hold = twq_hold_for_delay,
				     .time = delay_ns > 0 ? twq_deadline(delay_ns) : 0 };
	struct twq_frame *frame = twq_current_frame();
	int ret = twq_sequel_refusal(frame);

	/* The caller's own run keeps the pool from terminating. */
	if (!ret && sequel.time && !twq_has_timer_thread(frame->pool))
		ret = twq_start_timer_thread(frame->pool);
	return ret ?: twq_set_sequel(frame->run, sequel);
}

static void twq_hold_for_input(struct twq_pool *pool __always_unused, struct twq_task *task,
			       const struct twq_sequel *sequel, struct twq_deferred *later)
{
	if (task)
		twq_hold_for_inputs(sequel->context, task, later);
	else
		twq_end_dependency(sequel->context, later);
}

int twq_run_again_after(struct twq_task *input)
{
	struct twq_submit_options options = { .inputs = &input,
					      .input_count = 1,
					      .flags = TWQ_ANY_OUTCOME };
	struct twq_frame *frame = twq_current_frame();
	struct twq_dependency *dependency;
	struct twq_deferred later;
	int ret = twq_sequel_refusal(frame);

	if (!ret)
		ret = twq_make_dependency(frame->pool, twq_active_task(frame), &options,
					  &dependency);
	if (ret)
		return ret;
	dependency->is_sequel = true;
	twq_begin(frame->pool, &later);
	twq_attach_edges(dependency, &input, &later);
	twq_unlock_pool(frame->pool);
	return twq_set_sequel(frame->run, (struct twq_sequel){ .hold = twq_hold_for_input,
							       .context = dependency });
}

#endif
