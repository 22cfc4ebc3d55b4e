/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Tasks that the pool has taken, but that cannot run yet. Whatever keeps such a task is its holder.
 *
 *                      twq_hold()               twq_release()
 *   submit, or a run --------------> held ------------------------> a capacity, never refused
 *                                      |    twq_resolve(): its work is done
 *                                      +--------------------------> its callback on a worker
 *                                      |    twq_withdraw(): cancel, deadline, shutdown
 *                                      +--------------------------> twq_complete()
 *
 * The pool lists and counts held tasks itself, so a holder needs no state for each pool.
 */
#ifndef TWQ_CORE_TASK_HOLDER_H
#define TWQ_CORE_TASK_HOLDER_H

#include <twq/core/queue/queue.h>
#include <twq/core/task/complete.h>

/* @task has been taken, and is in no queue. */
static inline void twq_hold(struct twq_pool *pool, struct twq_task *task, struct twq_holder *holder)
{
	twq_assert_locked(pool);
	task->place = TWQ_HELD;
	task->holder = holder;
	twq_list_append(&pool->tasks.held[holder->ops->kind], &task->at.link);
}

/* The holder has let go of @task, and the caller sees to what comes next. */
static void twq_unhold(struct twq_pool *pool, struct twq_task *task)
{
	twq_assert_locked(pool);
	twq_list_remove(&pool->tasks.held[task->holder->ops->kind], &task->at.link);
	task->place = TWQ_IN_TRANSIT;
}

static inline unsigned int twq_held(const struct twq_pool *pool, enum twq_hold_kind kind)
{
	return pool->tasks.held[kind].length;
}

static inline struct twq_list *twq_held_list(struct twq_pool *pool, enum twq_hold_kind kind)
{
	return &pool->tasks.held[kind];
}

/* Tasks that were taken, and that may need a worker unless they end first. */
static inline unsigned int twq_backlog(const struct twq_pool *pool)
{
	unsigned int count = twq_queue_length(pool) + twq_overflowed(pool);

	for (int kind = 0; kind < TWQ_HOLD_KINDS; kind++)
		count += twq_held(pool, kind);
	return count;
}

/* Notes that the task of @run has a place in the queue for its next run already, or that none has. */
static inline void twq_set_rerun(struct twq_pool *pool, struct twq_run *run)
{
	twq_assert_locked(pool);
	pool->tasks.rerun = run;
}

/* Has that task give up its place. */
static void twq_unqueue_rerun(struct twq_pool *pool, struct twq_deferred *later)
{
	struct twq_run *run = pool->tasks.rerun;

	if (run) {
		struct twq_task *task = twq_entry_task(run->entry);

		twq_unqueue(pool, task, later);
		task->place = TWQ_ON_THREAD;
		task->at.run = run;
		pool->tasks.rerun = NULL;
	}
}

static bool twq_is_rerun(const struct twq_pool *pool, const struct twq_task *task)
{
	return pool->tasks.rerun && twq_entry_task(pool->tasks.rerun->entry) == task;
}

/* Takes a task from wherever it waits. If a holder is at work on it, this only hastens its end. */
static bool twq_take_out(struct twq_pool *pool, struct twq_task *task, struct twq_deferred *later)
{
	if (twq_is_rerun(pool, task))
		twq_unqueue_rerun(pool, later);
	if (task->place != TWQ_HELD)
		return twq_unqueue(pool, task, later);
	if (!task->holder->ops->withdraw(pool, task, later))
		return false;
	twq_unhold(pool, task);
	return true;
}

/* Ends a task unless it has started. Returns whether it did. */
static bool twq_withdraw(struct twq_pool *pool, struct twq_task *task, enum twq_task_status why,
			 struct twq_deferred *later)
{
	if (task->outcome || !twq_take_out(pool, task, later))
		return false;
	twq_drop(pool, twq_entry_of(task), why, later);
	return true;
}

/* A task that is in transit stays as it is, and expires wherever it arrives. */
static void twq_deadline_passed(struct twq_pool *pool, struct twq_timer *timer,
				struct twq_deferred *later)
{
	struct twq_task *task = container_of(timer, struct twq_task, timer);

	task->traits &= ~TWQ_HAS_DEADLINE;
	pool->tasks.deadlines--;
	twq_withdraw(pool, task, TWQ_TASK_EXPIRED, later);
}

static inline void twq_arm_deadline(struct twq_pool *pool, struct twq_task *task)
{
	if (task->deadline_ns && !(task->traits & TWQ_HAS_DEADLINE)) {
		twq_timer_arm(pool, &task->timer, task->deadline_ns, twq_deadline_passed);
		task->traits |= TWQ_HAS_DEADLINE;
		pool->tasks.deadlines++;
	}
}

/*
 * Cancels a task, for a caller that may not cause a callback: it is a worker that ends it. Returns
 * false if the task has started, or is in transit.
 */
static bool twq_cancel_later(struct twq_pool *pool, struct twq_task *task,
			     struct twq_deferred *later)
{
	task->traits |= TWQ_CANCELLED;
	if (twq_is_runnable(pool, task) && !twq_is_rerun(pool, task))
		return true;
	if (!twq_take_out(pool, task, later))
		return false;
	task->traits &= ~TWQ_REPEATS;
	twq_disarm_deadline(pool, task);
	twq_set_outcome(task, TWQ_TASK_CANCELLED, -ECANCELED);
	twq_add_urgent(pool, twq_run_queue(pool), task);
	return true;
}

/* For a task that has just been held, perhaps after a shutdown has been through the held tasks. */
static inline void twq_review_late(struct twq_pool *pool, struct twq_task *task,
				   struct twq_deferred *later)
{
	if (unlikely(!twq_is_running(pool)) && task->place == TWQ_HELD &&
	    task->holder->ops->must_cancel(pool, task))
		twq_cancel_later(pool, task, later);
}

static bool twq_hold_short_of_queue(struct twq_pool *pool, struct twq_task *task,
				    struct twq_deferred *later)
{
	if (task->traits & TWQ_TAKES_TURNS)
		return task->layer.turn.holder->ops->hold(pool, task, later);
	if (!task->type || task->type->capacity)
		return false;
	twq_hold(pool, task, task->type->holder);
	return true;
}

/* Sends a task that was taken earlier on its way, however full the pool is. */
static void twq_dispatch(struct twq_pool *pool, struct twq_task *task, struct twq_deferred *later)
{
	struct twq_capacity *capacity;

	if (!task->outcome) {
		twq_arm_deadline(pool, task);
		if (twq_hold_short_of_queue(pool, task, later)) {
			twq_review_late(pool, task, later);
			return;
		}
	}
	capacity = twq_capacity_for(pool, task);
	twq_add_urgent(pool, capacity, task);
	/* The commit serves the run queue, and by then the caller may have come free to run it. */
	if (capacity != twq_run_queue(pool))
		twq_serve(pool, capacity, later);
}

/* What a held task was waiting for has come. */
static inline void twq_release(struct twq_pool *pool, struct twq_task *task,
			       struct twq_deferred *later)
{
	twq_unhold(pool, task);
	twq_dispatch(pool, task, later);
}

/*
 * Ends a task that is in transit, and whose work was done without its function. If it has a
 * callback, that goes to a worker, unless the caller is to make it @here or nobody will.
 */
static inline void twq_resolve(struct twq_pool *pool, struct twq_task *task, long result, bool here,
			       struct twq_deferred *later)
{
	twq_disarm_deadline(pool, task);
	twq_set_outcome(task, twq_state_for(result), result);
	if (task->done && !here && !twq_is_stopped(pool) && !(task->traits & TWQ_CANCELLED))
		twq_dispatch(pool, task, later);
	else
		twq_complete(pool, task, task->outcome, result, later);
}

/* Tells deadlock detection that some tasks wait for another thread, whatever their kind says. */
static inline void twq_count_outside_wait(struct twq_pool *pool, int change)
{
	twq_assert_locked(pool);
	pool->tasks.outside_waits += change;
}

static inline unsigned int twq_outside_waits(const struct twq_pool *pool)
{
	return pool->tasks.outside_waits;
}

/* Threads that are at work for the pool, other than workers on their own tasks. */
static inline unsigned int twq_guests(const struct twq_pool *pool)
{
	return pool->tasks.aside + pool->tasks.callbacks.length;
}

static inline unsigned int twq_tasks_aside(const struct twq_pool *pool)
{
	return pool->tasks.aside;
}

/* A task is about to run, or has run, somewhere other than as a worker's own. */
static void twq_count_aside(struct twq_pool *pool, int change)
{
	twq_assert_locked(pool);
	pool->tasks.aside += change;
}

static void twq_read_task_stats(const struct twq_pool *pool, struct twq_stats *stats)
{
	const struct twq_tasks *tasks = &pool->tasks;

	stats->pending += twq_backlog(pool) + tasks->aside - !!tasks->rerun;
	stats->time_queued = tasks->time_queued;
	stats->time_running = tasks->time_running;
}

#endif
