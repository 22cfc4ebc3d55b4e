/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Submitting tasks that are never rejected: timers and kicks. */
#ifndef TWQ_CORE_SCHEDULE_H
#define TWQ_CORE_SCHEDULE_H

#include <twq/core/owner.h>
#include <twq/core/submit.h>

/* A @period of 0 means once. */
static int twq_start_timer(struct twq_pool *pool, struct twq_task *task, int64_t delay,
			   int64_t period, unsigned int flags)
{
	int64_t due = twq_deadline(delay);
	int ret;

	if (!twq_can_run(task) || (period && twq_is_external(task)))
		return -EINVAL;
	twq_lock_pool(pool);
	ret = twq_pool_state(pool) == TWQ_RUNNING ? twq_need_timekeeper(pool) : 0;
	if (!ret && twq_is_external(task))
		ret = twq_need_engine(pool);
	if (twq_pool_state(pool) != TWQ_RUNNING)
		ret = -ESHUTDOWN;
	if (ret) {
		twq_refuse_task(pool, task, ret);
	} else if (!twq_task_claim(task, pool)) {
		ret = -EBUSY;
	} else {
		twq_count_taken(pool, twq_entry_of(task));
		task->traits = period ? TWQ_PERIODIC : 0;
		if (period) {
			task->period_ns = period;
			twq_list_append(&pool->time.periodic, &task->member);
		}
		task->flags =
			(task->flags & ~(TWQ_HAS_CALLED_BACK - 1)) | flags | TWQ_WAS_SCHEDULED;
		task->missed = 0;
		twq_start_timeout(task, max(delay, (int64_t)0));
		twq_timer_set(pool, task, due);
	}
	twq_unlock_pool(pool);
	return ret;
}

int twq_schedule(struct twq_pool *pool, struct twq_task *task, int64_t delay_ns)
{
	return twq_start_timer(pool, task, delay_ns, 0, 0);
}

int twq_schedule_periodic(struct twq_pool *pool, struct twq_task *task, int64_t delay_ns,
			  int64_t period_ns, unsigned int flags)
{
	if (period_ns <= 0 || (flags & ~(TWQ_FIXED_DELAY | TWQ_CATCH_UP | TWQ_KEEP_GOING)))
		return -EINVAL;
	return twq_start_timer(pool, task, delay_ns, period_ns, flags);
}

int twq_task_reschedule(struct twq_task *task, int64_t delay_ns)
{
	int64_t due = twq_deadline(delay_ns);
	struct twq_pool *pool = twq_lock_owner(task);
	bool waits;

	if (!pool)
		return -EALREADY;
	waits = twq_is_timer(task) && !pool->forked;
	if (waits) {
		twq_timer_clear(pool, task);
		twq_timer_set(pool, task, due);
	}
	twq_unlock_owner(pool);
	return waits ? 0 : -EBUSY;
}

int64_t twq_task_delay(struct twq_task *task)
{
	struct twq_pool *pool = twq_lock_owner(task);
	int64_t delay = 0;

	if (!pool)
		return 0;
	if (twq_is_timer(task))
		delay = task->due_ns - twq_now();
	twq_unlock_owner(pool);
	return delay > 0 ? delay : 0;
}

uint64_t twq_task_missed_ticks(struct twq_task *task)
{
	struct twq_pool *pool = twq_lock_owner(task);
	uint64_t missed = task->flags & TWQ_WAS_SCHEDULED ? task->missed : 0;

	if (pool)
		twq_unlock_owner(pool);
	return missed;
}

/* Needs the pool locked. */
static int twq_kick_pending(struct twq_pool *pool, struct twq_task *task)
{
	if ((task->traits & (TWQ_PERIODIC | TWQ_DOOMED)) || twq_is_external(task))
		return -EBUSY;
	switch (task->place) {
	case TWQ_IN_FRAME:
		/* An ordered pool's only worker cannot take it before this run has ended. */
		if (pool->config.ordered && twq_workers(pool) == 1 && !pool->elsewhere &&
		    !(task->traits & TWQ_KICKED) && !task->outcome) {
			pool->rerun = task->at.holder;
			twq_line_up(pool, TWQ_WORKERS, task);
		}
		task->traits |= TWQ_KICKED;
		return 0;
	case TWQ_IN_RING:
	case TWQ_IN_WORKER_LINE:
		task->traits |= TWQ_URGENT;
		return 0;
	case TWQ_IN_TRANSIT:
		if (twq_task_state(task) != TWQ_TASK_RUNNING)
			return -EBUSY;
		/* A thread is being started for it. Should that fail, it may no longer be refused. */
		task->traits |= TWQ_URGENT;
		return 0;
	default:
		/* A timer or a ticket would be too late, or might never get in. */
		twq_unqueue(pool, task);
		twq_disarm_deadline(pool, task);
		twq_make_due(pool, task);
		return 0;
	}
}

int twq_kick(struct twq_pool *pool, struct twq_task *task)
{
	struct twq_request request = { .entry = twq_entry_of(task),
				       .continues = true,
				       .atomic = TWQ_HAS_ATOMIC_CONTEXT };
	int ret;

	if (!twq_can_run(task))
		return -EINVAL;
	twq_lock_pool(pool);
	if (!twq_is_open(pool)) {
		ret = twq_refuse_task(pool, task, -ESHUTDOWN);
	} else if (twq_load(&task->pool) == pool) {
		ret = twq_kick_pending(pool, task);
	} else {
		ret = twq_submit_locked(pool, &request);
	}
	twq_unlock_from(pool, request.atomic);
	return ret;
}

#endif
