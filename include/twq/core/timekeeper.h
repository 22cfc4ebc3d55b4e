/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The thread that lines due tasks up and expires late ones. It starts when it is
 * first needed, sleeps until the next time of interest, and is the last to leave.
 */
#ifndef TWQ_CORE_TIMEKEEPER_H
#define TWQ_CORE_TIMEKEEPER_H

#include <twq/core/log.h>
#include <twq/core/shutdown.h>

/* Deals with the timer or deadline that is first. If that has not passed, the alarm is the shelf's. */
static void twq_handle_alarm(struct twq_pool *pool, int64_t now)
{
	struct twq_agenda *timers = &pool->time.timers;
	int64_t limit = min(now, twq_agenda_first_time(timers));
	struct twq_task *task;

	if (twq_heap_first_time(&pool->time.deadlines) <= limit) {
		task = twq_task_of_node(pool->time.deadlines.root);
		/* If it is in transit, it expires wherever it arrives. */
		twq_disarm_deadline(pool, task);
		if (!twq_call_back(pool, task))
			twq_withdraw(pool, task, TWQ_TASK_EXPIRED);
		return;
	}
	if (twq_heap_first_time(&timers->heap) > limit) {
		twq_unshelve_one(timers);
		return;
	}
	task = twq_task_of_node(timers->heap.root);
	if (task->timer.time < task->due_ns) {
		twq_withdraw(pool, task, TWQ_TASK_EXPIRED);
	} else {
		twq_timer_clear(pool, task);
		twq_make_due(pool, task);
	}
}

static void twq_retry_start(struct twq_pool *pool)
{
	unsigned int waiting = twq_runnable(pool);

	if (twq_rate_limit(&pool->retry.log)) {
		twq_step_out(pool);
		twq_say(pool, "a worker could not be started; trying again for %u tasks", waiting);
		twq_step_back_in(pool);
	}
	pool->retry.time = 0;
	twq_order_needed_workers(pool);
}

/* Needs the pool locked, and unlocks it while it sleeps. */
static void twq_keep_time(struct twq_pool *pool)
{
	twq_parker_init(&pool->time.parker);
	for (;;) {
		enum twq_state requested =
			twq_atomic_swap(&pool->time.requested_state, TWQ_RUNNING);
		int64_t now = twq_now(), alarm;

		if (requested != TWQ_RUNNING)
			twq_close(pool, requested, NULL);
		for (int i = 0; i < TWQ_TIMERS_PER_LOCK && twq_next_alarm(pool) <= now; i++)
			twq_handle_alarm(pool, now);
		if (pool->retry.time && pool->retry.time <= now)
			twq_retry_start(pool);
		if (twq_is_spent(pool))
			break;
		alarm = twq_keeper_alarm(pool);
		pool->time.alarm = alarm;
		pool->time.keeper_asleep = true;
		twq_unlock_pool(pool);
		twq_between_tasks();
		twq_park(&pool->time.parker, alarm, TWQ_UNINTERRUPTIBLE);
		twq_lock_pool(pool);
		pool->time.keeper_asleep = false;
	}
	twq_store(&pool->time.has_keeper, false);
}

/* Needs the pool locked, and may unlock it meanwhile. */
static int twq_need_timekeeper(struct twq_pool *pool)
{
	int ret = 0;

	if (pool->time.has_keeper || twq_pool_state(pool) >= TWQ_STOP)
		return 0;
	twq_step_out(pool);
	twq_mutex_lock(&pool->mutex);
	if (!pool->time.has_keeper) {
		ret = twq_start_thread(pool, TWQ_TIMEKEEPER, NULL);
		twq_lock_pool(pool);
		twq_store(&pool->time.has_keeper, !ret);
		twq_unlock_unchanged(pool);
	}
	twq_mutex_unlock(&pool->mutex);
	twq_step_back_in(pool);
	return ret;
}

#endif
