/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Starting a task and calling its function, on a worker or elsewhere. */
#ifndef TWQ_CORE_RUN_H
#define TWQ_CORE_RUN_H

#include <twq/core/drain.h>
#include <twq/core/log.h>

/* Needs the out-lock. A task that is not to run after all gets its outcome here. */
static inline void twq_task_start(struct twq_pool *pool, struct twq_task *task,
				  struct twq_frame *frame)
{
	task->place = TWQ_IN_FRAME;
	task->at.holder = frame;
	frame->periodic = task->traits & TWQ_PERIODIC;
	twq_task_set_state(task, TWQ_TASK_RUNNING);
	if (likely(!task->traits && !task->deadline_ns) || task->outcome)
		return;
	twq_disarm_deadline(pool, task);
	task->outcome = twq_reason_not_to_run(pool, task);
	if (task->outcome)
		task->result = twq_result_for(task, task->outcome);
	else if (task->traits & TWQ_PERIODIC)
		twq_skip_missed_ticks(pool, task);
}

/* Needs the out-lock. @queued_at is 0 if the entry did not wait, or that is not known. */
static __always_inline void twq_frame_assign(struct twq_pool *pool, struct twq_frame *frame,
					     struct twq_entry entry, int64_t queued_at)
{
	struct twq_task *task = twq_entry_task(entry);

	frame->entry = entry;
	frame->running = true;
	frame->observed = pool->out.observed;
	frame->hooked = pool->out.hooked;
	if (task)
		twq_task_start(pool, task, frame);
	if (likely(!frame->observed))
		return;
	frame->coarse_start = twq_coarse_now();
	frame->timed = pool->out.timed && !(task && task->outcome);
	if (frame->timed) {
		frame->started_at = twq_now();
		frame->queued_at = queued_at ?: frame->started_at;
	}
}

static void twq_histogram_add(struct twq_histogram *histogram, int64_t duration)
{
	unsigned int i = 0;

	while (i < TWQ_HISTOGRAM_BUCKETS - 1 && duration > TWQ_USEC << i)
		i++;
	histogram->bucket[i]++;
	histogram->sum_ns += duration;
}

/* Needs the out-lock. */
static inline void twq_frame_retract(struct twq_pool *pool, struct twq_frame *frame)
{
	frame->running = false;
	if (unlikely(frame->hooked && frame->timed)) {
		twq_histogram_add(&pool->time_queued, frame->started_at - frame->queued_at);
		twq_histogram_add(&pool->time_running, frame->returned_at - frame->started_at);
	}
}

/* A failure that no future would show, or not in time. */
static __cold void twq_report_failure(struct twq_frame *frame, struct twq_entry call, long error)
{
	const struct twq_hooks *hooks = &frame->pool->config.hooks;

	frame->in_callback = true;
	if (hooks->on_error)
		hooks->on_error(hooks->context, call.fn, call.arg, error);
	else
		twq_log_failure(frame->pool, call.fn, error);
	frame->in_callback = false;
}

static noinline long twq_call_hooked(struct twq_frame *frame, struct twq_entry call)
{
	const struct twq_hooks *hooks = &frame->pool->config.hooks;
	long result;

	if (hooks->before_task)
		hooks->before_task(hooks->context, call.fn, call.arg);
	result = call.fn(call.arg);
	if (hooks->after_task)
		hooks->after_task(hooks->context, call.fn, call.arg, result);
	if (frame->timed)
		frame->returned_at = twq_now();
	return result;
}

/* Runs what @frame was assigned, outside all locks. */
static inline long twq_run(struct twq_frame *frame)
{
	struct twq_task *task = twq_entry_task(frame->entry);
	struct twq_entry call = twq_entry_call(frame->entry);
	long result;

	if (task && task->outcome)
		return task->result;
	twq_trace(start, frame->pool, &call);
	result = unlikely(frame->hooked) ? twq_call_hooked(frame, call) : call.fn(call.arg);
	twq_trace(end, frame->pool, &call, result);
	if (unlikely(result < 0) && (!task || frame->periodic))
		twq_report_failure(frame, call, result);
	return result;
}

static long twq_run_frame(void *frame)
{
	return twq_run(frame);
}

/* The result of a task that ended its thread. */
static long twq_run_cut_short(struct twq_frame *frame)
{
	frame->returned_at = twq_now();
	if (!twq_entry_task(frame->entry))
		twq_report_failure(frame, frame->entry, -EOWNERDEAD);
	return -EOWNERDEAD;
}

/* Needs the pool locked, and may unlock it meanwhile. */
static void twq_finish_elsewhere(struct twq_pool *pool, struct twq_frame *frame, long result)
{
	struct twq_task *task = twq_entry_task(frame->entry);
	enum twq_task_status state;

	pool->elsewhere--;
	twq_frame_retract(pool, frame);
	twq_frame_leave(frame);
	if (task && twq_recur(pool, task, &result))
		return;
	state = twq_state_after(task, result);
	pool->out.ended[state]++;
	if (task)
		twq_hand_back(pool, task, state, result);
}

static inline void twq_unwind_elsewhere(struct twq_frame **guard)
{
	struct twq_frame *frame = *guard;
	long result;

	if (!frame)
		return;
	result = twq_run_cut_short(frame);
	twq_lock_pool(frame->pool);
	twq_finish_elsewhere(frame->pool, frame, result);
	twq_unlock_pool(frame->pool);
}

static bool twq_is_invoked_here(struct twq_entry entry)
{
	struct twq_task *task = twq_entry_task(entry);

	return task && task->group && task->group->invoker == twq_current_frame();
}

/*
 * Runs an entry on the calling thread: a submitter, a waiter or a one-off. Needs
 * the pool locked, and unlocks it meanwhile. The caller has raised pool->elsewhere.
 */
static void twq_run_elsewhere(struct twq_pool *pool, struct twq_entry entry,
			      enum twq_signals signals, int64_t queued_at)
{
	struct twq_frame frame = { .signals = signals, .serves_outer = twq_is_invoked_here(entry) };
	struct twq_frame *guard twq_on_unwind(twq_unwind_elsewhere) = &frame;
	long result;

	twq_frame_assign(pool, &frame, entry, queued_at);
	twq_frame_enter(&frame, pool);
	twq_unlock_pool(pool);
	result = twq_call_guarded(twq_run_frame, &frame);
	twq_store(&guard, NULL);
	twq_lock_pool(pool);
	twq_finish_elsewhere(pool, &frame, result);
}

#endif
