/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Tasks that run more than once without ending: those that repeat, and those that are kicked.
 *
 * A task that is kicked while it runs is normally queued again when that run ends. In an ordered
 * pool that would put it behind tasks that came after the kick. There it takes its place in the
 * queue at once, which is safe because the only worker cannot reach it before the run has ended.
 */
#ifndef TWQ_CORE_TASK_AGAIN_H
#define TWQ_CORE_TASK_AGAIN_H

#include <twq/core/task/holder.h>
#include <twq/core/worker/count.h>

static inline bool twq_may_run_again(const struct twq_task *task)
{
	return task->traits & (TWQ_REPEATS | TWQ_KICKED);
}

/* After a run. Returns true if the task is to run again, and is no longer the caller's to end. */
static bool twq_run_again(struct twq_pool *pool, struct twq_task *task, long result)
{
	bool repeats = task->traits & TWQ_REPEATS;
	bool is_over = task->outcome || (repeats && !task->holder->ops->goes_on(task, result));
	bool is_cancelled = (task->traits & TWQ_CANCELLED) || twq_is_stopped(pool) ||
			    (repeats && (task->stop || !twq_is_running(pool)));

	twq_assert_locked(pool);
	if (!twq_may_run_again(task))
		return false;
	task->traits &= ~TWQ_KICKED;
	/* Marked, so that a kick cannot revive it on its way out. */
	if (repeats && (is_over || is_cancelled))
		task->traits = (task->traits & ~TWQ_REPEATS) | TWQ_CANCELLED;
	if (is_over || (is_cancelled && !repeats))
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
	if (repeats) {
		twq_hold(pool, task, task->holder);
		task->holder->ops->take_back(pool, task);
	} else if (twq_is_rerun(pool, task)) {
		pool->tasks.rerun = NULL;
		twq_arm_deadline(pool, task);
	} else {
		twq_add_urgent(pool, twq_run_queue(pool), task);
		twq_arm_deadline(pool, task);
	}
	return true;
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
