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

static int64_t twq_keeper_alarm(const struct twq_pool *pool)
{
	return min(twq_next_alarm(pool), pool->retry.time ?: TWQ_FOREVER);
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
}

static void twq_timer_clear(struct twq_pool *pool, struct twq_task *task)
{
	if (task->place == TWQ_ON_SHELF)
		twq_list_remove(&pool->time.timers.shelf, &task->at.link);
	else
		twq_heap_remove(&pool->time.timers.heap, &task->timer);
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

/* Takes a task out of wherever it waits; false if it does not. */
static bool twq_unqueue(struct twq_pool *pool, struct twq_task *task)
{
	switch (task->place) {
	case TWQ_IN_RING:
		twq_ring_remove(&pool->ring, task->at.slot);
		break;
	case TWQ_IN_TICKET:
		twq_withdraw_ticket(pool, task->at.holder, 0);
		break;
	case TWQ_IN_WORKER_LINE:
		twq_list_remove(&pool->line[TWQ_WORKERS].urgent, &task->at.link);
		break;
	case TWQ_IN_ENGINE_LINE:
		twq_list_remove(&pool->line[task->resource].urgent, &task->at.link);
		break;
	case TWQ_IN_TIMER:
	case TWQ_ON_SHELF:
		twq_timer_clear(pool, task);
		break;
	case TWQ_IN_OUTBOX:
		twq_list_remove(&task->channel->outbox, &task->at.link);
		pool->external.in_flight[task->resource]--;
		break;
	default:
		return false;
	}
	task->place = TWQ_IN_TRANSIT;
	return true;
}

/* Has a task that was kicked while it ran give up its place in the queue. */
static void twq_unqueue_rerun(struct twq_pool *pool)
{
	if (pool->rerun) {
		struct twq_task *task = twq_entry_task(pool->rerun->entry);

		twq_unqueue(pool, task);
		task->place = TWQ_IN_FRAME;
		task->at.holder = pool->rerun;
		pool->rerun = NULL;
	}
}

static bool twq_is_rerun(const struct twq_pool *pool, const struct twq_task *task)
{
	return pool->rerun && twq_entry_task(pool->rerun->entry) == task;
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

static void twq_keep_place(struct twq_pool *pool, struct twq_task *task)
{
	twq_arm_deadline(pool, task);
	pool->rerun = NULL;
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
	if (periodic && (over || barred)) {
		task->traits = (task->traits & ~TWQ_PERIODIC) | TWQ_DOOMED;
		twq_list_remove(&pool->time.periodic, &task->member);
	}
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
	else if (!twq_is_rerun(pool, task))
		twq_make_due(pool, task);
	else
		twq_keep_place(pool, task);
	return true;
}

#endif
