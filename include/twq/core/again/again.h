/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Some tasks run again instead of ending: those that are periodic, are kicked or ask to. */
#ifndef TWQ_CORE_AGAIN_AGAIN_H
#define TWQ_CORE_AGAIN_AGAIN_H

#include <twq/core/timer/schedule.h>

/* Decides whether a task runs again, and if so makes it wait once more, but puts it nowhere. */
static bool twq_goes_on(struct twq_pool *pool, struct twq_task *task, const struct twq_run *run,
			long result)
{
	bool repeats = task->traits & TWQ_REPEATS, has_asked = run->sequel.hold;
	bool is_over = task->outcome || (repeats && !twq_periodic_goes_on(task, result));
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
	twq_count_end(pool, twq_state_for(result));
	twq_count_taken(pool, twq_entry_of(task));
	if (is_cancelled) {
		twq_set_outcome(task, TWQ_TASK_CANCELLED, -ECANCELED);
		return false;
	}
	twq_store(&task->stop, false);
	twq_task_set_state(task, TWQ_TASK_QUEUED);
	return true;
}

/* While a task that has been kicked runs, its timer is free to say when the next run is due. */
static inline int64_t *twq_kick_time(struct twq_task *task)
{
	return &task->timer.node.time;
}

/* Returns false if the task of a run that has ended is to end too. */
static bool twq_send_round_again(struct twq_pool *pool, struct twq_run *run, long result,
				 struct twq_deferred *later)
{
	struct twq_task *task = twq_entry_task(run->entry);
	bool is_kicked = task->traits & TWQ_KICKED, has_place = twq_is_rerun(pool, task);
	bool goes_on = twq_goes_on(pool, task, run, result);
	struct twq_sequel *sequel = &run->sequel;
	int64_t due = is_kicked ? *twq_kick_time(task) : 0;

	/* A kick takes the place of what the task has asked for, unless that is an earlier time. */
	if (due && sequel->hold && !sequel->context)
		due = min(due, sequel->time);
	if (sequel->hold)
		sequel->hold(pool, goes_on && !is_kicked ? task : NULL, sequel, later);
	if (has_place && goes_on)
		twq_set_rerun(pool, NULL);
	else if (has_place)
		twq_unqueue_rerun(pool, later);
	if (!goes_on)
		return false;
	if (due) {
		twq_hold_until(pool, task, due, later);
	} else if (is_kicked) {
		if (!has_place)
			twq_add_urgent(pool, twq_run_queue(pool), task);
		twq_arm_deadline(pool, task);
	} else if (!sequel->hold) {
		twq_schedule_next_tick(pool, task);
	}
	return true;
}

#endif
