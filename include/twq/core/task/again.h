/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The end of a run. Some tasks then run again instead of ending: those that repeat, are kicked or ask to.
 *
 * A task that is kicked while it runs is normally queued again when that run ends. In an ordered
 * pool that would put it behind tasks that came after the kick. There it takes its place in the
 * queue at once, which is safe because the only worker cannot reach it before the run has ended.
 */
#ifndef TWQ_CORE_TASK_AGAIN_H
#define TWQ_CORE_TASK_AGAIN_H

#include <twq/core/task/holder.h>
#include <twq/core/worker/count.h>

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

/* Decides whether a task runs again, and if so makes it wait once more, but puts it nowhere. */
static bool twq_goes_on(struct twq_pool *pool, struct twq_task *task, const struct twq_run *run,
			long result)
{
	bool repeats = task->traits & TWQ_REPEATS, has_asked = run->sequel.hold;
	bool is_over = task->outcome || (repeats && !task->holder->ops->goes_on(task, result));
	bool is_cancelled = (task->traits & TWQ_CANCELLED) || twq_is_stopped(pool) ||
			    (repeats && (task->stop || !twq_is_running(pool))) ||
			    (has_asked && (task->stop || run->is_last || twq_is_destroying(pool)));

	task->traits &= ~TWQ_KICKED;
	/* Marked, so that a kick cannot revive it on its way out. */
	if (repeats && (is_over || is_cancelled))
		task->traits = (task->traits & ~TWQ_REPEATS) | TWQ_CANCELLED;
	if (is_over || (is_cancelled && !repeats && !has_asked))
		return false;

	/* The run that has just returned counts, and so does the next, even if it is cancelled. */
	pool->tasks.ended[twq_state_for(result)]++;
	twq_count_taken(pool, twq_entry_of(task));
	if (is_cancelled) {
		twq_set_outcome(task, TWQ_TASK_CANCELLED, -ECANCELED);
		return false;
	}
	twq_store(&task->stop, false);
	twq_task_set_state(task, TWQ_TASK_QUEUED);
	return true;
}

/* Ends a run, with the pool locked. Its task ends too, unless it is to run again. */
static void twq_finish_run(struct twq_pool *pool, struct twq_run *run, long result,
			   struct twq_deferred *later)
{
	struct twq_task *task = twq_entry_task(run->entry);
	bool is_kicked = task && (task->traits & TWQ_KICKED), has_asked = task && run->sequel.hold;
	bool goes_on = task && (is_kicked || has_asked || (task->traits & TWQ_REPEATS)) &&
		       twq_goes_on(pool, task, run, result);

	twq_assert_locked(pool);
	twq_end_run(pool, run);
	/* A kick has it run at once, as it does a task that waits for a timer. */
	if (has_asked)
		run->sequel.hold(pool, goes_on && !is_kicked ? task : NULL, &run->sequel, later);
	if (!goes_on) {
		if (task && twq_is_rerun(pool, task))
			twq_unqueue_rerun(pool, later);
		twq_complete(pool, task, twq_state_for(result), result, later);
	} else if (is_kicked) {
		if (twq_is_rerun(pool, task))
			pool->tasks.rerun = NULL;
		else
			twq_add_urgent(pool, twq_run_queue(pool), task);
		twq_arm_deadline(pool, task);
	} else if (!has_asked) {
		twq_hold(pool, task, task->holder);
		task->holder->ops->take_back(pool, task);
	}
}

static void twq_kick_running(struct twq_pool *pool, struct twq_task *task)
{
	if (pool->config.ordered && twq_workers(pool) == 1 && !twq_tasks_aside(pool) &&
	    !(task->traits & TWQ_KICKED) && !task->outcome && !twq_is_stopped(pool)) {
		pool->tasks.rerun = task->at.run;
		twq_add_urgent(pool, twq_run_queue(pool), task);
	}
	task->traits |= TWQ_KICKED;
}

/* twq_kick(), for a task that is pending in @pool. */
static int twq_kick_pending(struct twq_pool *pool, struct twq_task *task,
			    struct twq_deferred *later)
{
	twq_assert_locked(pool);
	if ((task->traits & (TWQ_REPEATS | TWQ_CANCELLED)) || task->type)
		return -EBUSY;
	if (task->place == TWQ_ON_THREAD) {
		twq_kick_running(pool, task);
		return 0;
	}
	/* One whose thread is being started is running. Should that fail, it is no longer refused. */
	if (task->place == TWQ_IN_TRANSIT && twq_task_state(task) != TWQ_TASK_RUNNING)
		return -EBUSY;
	if (task->place == TWQ_HELD && task->holder->ops->kind != TWQ_HOLD_TIME)
		return -EBUSY;
	task->traits |= TWQ_URGENT;
	/* A timer would be too late, and a blocked submitter might give up. */
	if (task->place != TWQ_IN_TRANSIT && !twq_is_runnable(pool, task)) {
		twq_take_out(pool, task, later);
		twq_dispatch(pool, task, later);
	}
	return 0;
}

#endif
