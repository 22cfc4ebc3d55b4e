/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Calling a task's function, on a worker or on its submitter. */
#ifndef TWQ_CORE_RUN_H
#define TWQ_CORE_RUN_H

#include <twq/core/drop.h>
#include <twq/core/text.h>

#define TWQ_LOG_INTERVAL_NS (5 * TWQ_SEC)

static void twq_log_failure(struct twq_pool *pool, long error)
{
	char line[96];
	struct twq_text text = { line, sizeof(line), 0 };
	int64_t now = twq_now();
	unsigned int failures = 0;

	twq_lock(&pool->out.lock);
	pool->unlogged++;
	if (now >= pool->next_log_time) {
		pool->next_log_time = twq_time_add(now, TWQ_LOG_INTERVAL_NS);
		failures = pool->unlogged;
		pool->unlogged = 0;
	}
	twq_unlock(&pool->out.lock);
	if (!failures)
		return;
	twq_print(&text, "a task failed with error %ld", error);
	if (failures > 1)
		twq_print(&text, " (%u failures since the last message)", failures);
	twq_log(pool->config.name, line);
}

/* A failure that has no future to go to. */
static __cold void twq_report_failure(struct twq_frame *frame, long error)
{
	const struct twq_hooks *hooks = &frame->pool->config.hooks;

	if (!hooks->on_error) {
		twq_log_failure(frame->pool, error);
		return;
	}
	frame->in_callback = true;
	hooks->on_error(hooks->context, frame->entry.fn, frame->entry.arg, error);
	frame->in_callback = false;
}

/* Runs what @frame was assigned, outside all locks. */
static inline long twq_run(struct twq_frame *frame)
{
	struct twq_entry entry = frame->entry;
	struct twq_task *task = entry.arg;
	long result;

	if (!entry.fn)
		return task->outcome ? task->result : task->fn(task->arg);
	result = entry.fn(entry.arg);
	if (unlikely(result < 0))
		twq_report_failure(frame, result);
	return result;
}

/* Needs the pool locked, and unlocks it meanwhile. */
static void twq_run_in_caller(struct twq_pool *pool, struct twq_entry entry,
			      enum twq_signals signals)
{
	struct twq_task *task = twq_entry_task(entry);
	struct twq_frame frame = { .signals = signals };
	long result;

	pool->in_caller++;
	pool->ran_in_caller++;
	twq_frame_assign(&frame, entry);
	twq_frame_enter(&frame, pool);
	twq_unlock_pool(pool);
	result = twq_run(&frame);
	twq_lock_pool(pool);
	pool->in_caller--;
	twq_frame_leave(&frame);
	pool->out.ended[twq_state_after(task, result)]++;
	if (task)
		twq_hand_back(pool, task, twq_state_after(task, result), result);
}

#endif
