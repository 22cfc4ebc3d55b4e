/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Tasks that wait for a time, and tasks that run more than once. This needs the pool locked. */
#ifndef TWQ_CORE_TIMER_H
#define TWQ_CORE_TIMER_H

#include <twq/core/line.h>

#define TWQ_TIMERS_PER_LOCK 64

static int64_t twq_next_alarm(const struct twq_pool *pool)
{
	return min(twq_agenda_alarm(&pool->time.timers),
		   twq_heap_first_time(&pool->time.deadlines));
}

/* A task has one heap node, so a deadline that comes first stands in for the due time. */
static void twq_timer_set(struct twq_pool *pool, struct twq_task *task, int64_t due)
{
	int64_t time = min(due, task->deadline_ns ?: due);
	bool periodic = task->traits & TWQ_PERIODIC;

	task->due_ns = due;
	task->place = TWQ_ON_SHELF;
	if (!periodic && twq_agenda_shelve(&pool->time.timers, task, time))
		return;
	task->place = TWQ_IN_TIMER;
	twq_heap_insert(&pool->time.timers.heap, &task->timer, time);
	if (periodic)
		twq_list_append(&pool->time.periodic, &task->at.link);
}

static void twq_timer_clear(struct twq_pool *pool, struct twq_task *task)
{
	if (task->place == TWQ_ON_SHELF)
		twq_list_remove(&pool->time.timers.shelf, &task->at.link);
	else
		twq_heap_remove(&pool->time.timers.heap, &task->timer);
	if (task->traits & TWQ_PERIODIC)
		twq_list_remove(&pool->time.periodic, &task->at.link);
}

static bool twq_is_timer(const struct twq_task *task)
{
	return task->place == TWQ_IN_TIMER || task->place == TWQ_ON_SHELF;
}

static void twq_unshelve_one(struct twq_agenda *agenda)
{
	struct twq_task *task = twq_task_of_link(twq_list_pop(&agenda->shelf));

	task->place = TWQ_IN_TIMER;
	twq_heap_insert(&agenda->heap, &task->timer, task->timer.time);
}

static void twq_make_due(struct twq_pool *pool, struct twq_task *task)
{
	twq_arm_deadline(pool, task);
	twq_line_up(pool, task->resource, task);
}

/* Needs only the out-lock. A late run stands for every tick that has passed, and keeps the phase. */
static void twq_skip_missed_ticks(struct twq_pool *pool, struct twq_task *task)
{
	int64_t late = twq_now() - task->due_ns;
	uint64_t missed;

	if (late < task->period_ns || (task->flags & (TWQ_FIXED_DELAY | TWQ_CATCH_UP)))
		return;
	missed = twq_divide(late, task->period_ns);
	task->due_ns += (int64_t)missed * task->period_ns;
	task->missed += missed;
	pool->missed_ticks += missed;
}

/* Needs only the out-lock. */
static inline bool twq_may_recur(const struct twq_task *task)
{
	return task->traits & (TWQ_PERIODIC | TWQ_KICKED);
}

/* After a run. Returns true if the task is to run again, and is no longer the caller's to end. */
static bool twq_recur(struct twq_pool *pool, struct twq_task *task, long *result)
{
	bool periodic = task->traits & TWQ_PERIODIC;
	bool over = task->outcome || (periodic && *result < 0 && !(task->flags & TWQ_KEEP_GOING));
	bool barred = (task->traits & TWQ_DOOMED) || twq_pool_state(pool) >= TWQ_STOP ||
		      (periodic && (task->stop || twq_pool_state(pool) != TWQ_RUNNING));

	if (!twq_may_recur(task))
		return false;
	task->traits &= ~TWQ_KICKED;
	/* Doomed, so that a kick cannot revive it on its way out. */
	if (periodic && (over || barred))
		task->traits = (task->traits & ~TWQ_PERIODIC) | TWQ_DOOMED;
	if (over || (barred && !periodic))
		return false;

	/* The run that has just returned counts, and so does the next, even if it is cancelled. */
	pool->out.ended[twq_state_after(task, *result)]++;
	twq_count_taken(pool, twq_entry_of(task));
	if (barred) {
		task->outcome = TWQ_TASK_CANCELLED;
		*result = -ECANCELED;
		return false;
	}
	twq_store(&task->stop, false);
	twq_task_set_state(task, TWQ_TASK_QUEUED);
	if (periodic)
		twq_timer_set(pool, task,
			      twq_time_add(task->flags & TWQ_FIXED_DELAY ? twq_now() : task->due_ns,
					   task->period_ns));
	else
		twq_make_due(pool, task);
	return true;
}

#endif
