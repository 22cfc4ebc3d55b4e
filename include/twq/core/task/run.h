/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A run of a task, on a worker or elsewhere: its start, the call of its function and its end. */
#ifndef TWQ_CORE_TASK_RUN_H
#define TWQ_CORE_TASK_RUN_H

#include <twq/core/pool/commit.h>

static void twq_histogram_add(struct twq_histogram *histogram, int64_t duration)
{
	unsigned int i = 0;

	while (i < TWQ_HISTOGRAM_BUCKETS - 1 && duration > TWQ_USEC << i)
		i++;
	histogram->bucket[i]++;
	histogram->sum_ns += duration;
}

static inline void twq_end_run(struct twq_pool *pool, struct twq_run *run)
{
	twq_assert_held(&pool->out_lock);
	run->active = false;
	if (unlikely(run->hooked && run->timed)) {
		twq_histogram_add(&pool->tasks.time_queued, run->started_at - run->queued_at);
		twq_histogram_add(&pool->tasks.time_running, run->returned_at - run->started_at);
	}
}

/* Whether the end of a task's run needs more than the out-lock. */
static inline bool twq_end_locks_pool(const struct twq_task *task)
{
	return task->traits & (TWQ_REPEATS | TWQ_KICKED | TWQ_LOCKS_POOL);
}

/* Ends a run, with the pool locked. Its task ends too, unless it is to run again. */
static void twq_finish_run(struct twq_pool *pool, struct twq_run *run, long result,
			   struct twq_deferred *later)
{
	struct twq_task *task = twq_entry_task(run->entry);

	twq_assert_locked(pool);
	twq_end_run(pool, run);
	if (!task || !((task->traits & (TWQ_REPEATS | TWQ_KICKED)) || run->sequel.hold) ||
	    !pool->layers->run_again(pool, run, result, later))
		twq_complete(pool, task, twq_state_for(result), result, later);
}

/* A task that is not to run after all gets its outcome here. */
static inline void twq_start_task(struct twq_pool *pool, struct twq_task *task, struct twq_run *run)
{
	enum twq_task_status why;

	task->place = TWQ_ON_THREAD;
	task->at.run = run;
	run->repeats = task->traits & TWQ_REPEATS;
	run->locks_pool = twq_end_locks_pool(task);
	run->is_last = false;
	run->observer = twq_first_observer(task);
	run->sequel.hold = NULL;
	twq_task_set_state(task, TWQ_TASK_RUNNING);
	if (likely(!task->traits && !task->deadline_ns) || task->outcome)
		return;
	twq_disarm_deadline(pool, task);
	why = twq_reason_not_to_run(pool, task);
	if (why)
		twq_set_outcome(task, why, twq_result_for(why));
	else if (run->repeats && task->holder->ops->starting)
		task->holder->ops->starting(pool, task);
}

/* @queued_at is 0 if it is not known. A run that @follows another at once is seldom dated. */
static __always_inline void twq_start_run(struct twq_pool *pool, struct twq_run *run,
					  struct twq_entry entry, int64_t queued_at, bool follows)
{
	struct twq_task *task = twq_entry_task(entry);

	twq_assert_held(&pool->out_lock);
	run->entry = entry;
	run->active = true;
	run->dated = pool->tasks.dated || !follows;
	run->hooked = pool->tasks.hooked;
	if (task)
		twq_start_task(pool, task, run);
	if (likely(!run->dated))
		return;
	run->coarse_start = twq_coarse_now();
	run->timed = pool->tasks.timed && !(task && task->outcome);
	if (run->timed) {
		run->started_at = twq_now();
		run->queued_at = queued_at ?: run->started_at;
	}
}

/* Says what is to be measured and called around the runs that start from now on. */
static void twq_configure_runs(struct twq_pool *pool, bool dated)
{
	const struct twq_config *config = &pool->config;

	twq_assert_locked(pool);
	pool->tasks.timed = config->histograms;
	pool->tasks.hooked =
		config->histograms || config->hooks.before_task || config->hooks.after_task;
	pool->tasks.dated = dated || pool->tasks.hooked;
}

/* A failure that no future would show, or not in time. */
static __cold void twq_report_failure(struct twq_pool *pool, struct twq_entry call, long error)
{
	const struct twq_hooks *hooks = &pool->config.hooks;
	struct twq_frame frame;

	twq_frame_push(&frame, pool, NULL, NULL);
	if (hooks->on_error)
		hooks->on_error(hooks->context, call.fn, call.arg, error);
	else
		twq_log_failure(pool, call.fn, error);
	twq_frame_pop(&frame);
}

static noinline long twq_call_hooked(struct twq_pool *pool, struct twq_run *run,
				     struct twq_entry call)
{
	const struct twq_hooks *hooks = &pool->config.hooks;
	long result;

	if (hooks->before_task)
		hooks->before_task(hooks->context, call.fn, call.arg);
	result = twq_invoke(pool, call.fn, call.arg);
	if (hooks->after_task)
		hooks->after_task(hooks->context, call.fn, call.arg, result);
	if (run->timed)
		run->returned_at = twq_now();
	return result;
}

/* Calls the function of a run that has started. The pool is unlocked. */
static __always_inline long twq_call(struct twq_pool *pool, struct twq_run *run)
{
	struct twq_task *task = twq_entry_task(run->entry);
	struct twq_entry call = twq_entry_call(run->entry);
	long result;

	if (task && task->outcome)
		return task->result;
	twq_trace(start, pool, &call);
	result = unlikely(run->hooked) ? twq_call_hooked(pool, run, call) :
					 twq_invoke(pool, call.fn, call.arg);
	twq_trace(end, pool, &call, result);
	if (unlikely(result < 0) && (!task || run->repeats))
		twq_report_failure(pool, call, result);
	return result;
}

/* The result of a task that has ended its thread. */
static long twq_result_of_exit(struct twq_pool *pool, struct twq_run *run)
{
	run->returned_at = twq_now();
	if (!twq_entry_task(run->entry))
		twq_report_failure(pool, run->entry, -EOWNERDEAD);
	return -EOWNERDEAD;
}

/* Makes the run of the calling thread's innermost frame known to the pool. */
static void twq_add_run(struct twq_pool *pool, struct twq_frame *frame)
{
	twq_assert_locked(pool);
	frame->run->frame = frame;
	twq_list_append(&pool->tasks.runs, &frame->run->link);
}

static void twq_remove_run(struct twq_pool *pool, struct twq_run *run)
{
	twq_assert_locked(pool);
	twq_list_remove(&pool->tasks.runs, &run->link);
}

static inline struct twq_list *twq_runs(struct twq_pool *pool)
{
	twq_assert_held(&pool->out_lock);
	return &pool->tasks.runs;
}

static long twq_call_aside(void *run)
{
	return twq_call(((struct twq_run *)run)->frame->pool, run);
}

static void twq_finish_aside(struct twq_run *run, long result)
{
	struct twq_pool *pool = run->frame->pool;
	struct twq_deferred later;

	twq_frame_pop(run->frame);
	twq_begin(pool, &later);
	twq_count_aside(pool, -1);
	twq_remove_run(pool, run);
	twq_finish_run(pool, run, result, &later);
	twq_commit(pool, &later);
}

static inline void twq_unwind_aside(struct twq_run **guard)
{
	if (*guard)
		twq_finish_aside(*guard, twq_result_of_exit((*guard)->frame->pool, *guard));
}

/*
 * Commits, and runs an entry on the calling thread, which is a submitter, a waiter or a one-off
 * thread. The caller has called twq_count_aside(), and zeroed what it has not set of @run.
 */
static void twq_commit_and_run(struct twq_pool *pool, struct twq_run *run, int64_t queued_at,
			       struct twq_deferred *later)
{
	struct twq_frame frame;
	struct twq_run *guard twq_on_unwind(twq_unwind_aside) = run;
	long result;

	twq_frame_push(&frame, pool, run, NULL);
	twq_add_run(pool, &frame);
	twq_start_run(pool, run, run->entry, queued_at, true);
	twq_commit(pool, later);
	result = twq_call_guarded(twq_call_aside, run);
	twq_store(&guard, NULL);
	twq_finish_aside(run, result);
}

#endif
