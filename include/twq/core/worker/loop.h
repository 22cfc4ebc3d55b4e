/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A worker's path from one task to the next, which takes the out-lock once and nothing else. */
#ifndef TWQ_CORE_WORKER_LOOP_H
#define TWQ_CORE_WORKER_LOOP_H

#include <twq/core/worker/idle.h>

static inline void twq_worker_come_free(struct twq_pool *pool)
{
	twq_assert_held(&pool->out_lock);
	pool->workers.busy--;
	/* Pairs with twq_times_come_free(). */
	twq_store_release(&pool->workers.finished, pool->workers.finished + 1);
}

/* Returns true if the task goes on, in which case its worker has come free. */
static noinline bool twq_worker_run_again(struct twq_pool *pool, struct twq_task *task, long result)
{
	struct twq_deferred later;
	bool goes_on;

	twq_begin(pool, &later);
	goes_on = twq_run_again(pool, task, result);
	if (goes_on)
		twq_worker_come_free(pool);
	twq_commit(pool, &later);
	return goes_on;
}

/*
 * Takes the out-lock and ends a worker's task. Unless there is a callback or an action, for which
 * the worker stays busy, the task ends in the same step in which the worker comes free.
 */
static __always_inline void twq_lock_and_finish(struct twq_pool *pool, struct twq_worker *worker,
						long result, struct twq_deferred *later)
{
	struct twq_task *task = twq_entry_task(worker->run.entry);

	twq_lock(&pool->out_lock);
	twq_end_run(pool, &worker->run);
	while (task && unlikely(twq_may_run_again(task))) {
		bool goes_on;

		twq_unlock(&pool->out_lock);
		goes_on = twq_worker_run_again(pool, task, result);
		twq_lock(&pool->out_lock);
		if (goes_on)
			return;
	}
	twq_complete(pool, task, twq_state_for(result), result, later);
	while (task && (twq_has_callback(later) || later->actions.first)) {
		pool->workers.notifying++;
		twq_unlock(&pool->out_lock);
		twq_run_actions(later);
		if (twq_has_callback(later))
			twq_make_callback(pool, &later->callback);
		twq_lock(&pool->out_lock);
		pool->workers.notifying--;
		if (twq_has_callback(later))
			twq_end_callback(pool, later);
	}
	twq_worker_come_free(pool);
}

/* Runs tasks until there is none to take. Returns whether the pool wants attention. */
static bool twq_run_tasks(struct twq_pool *pool, struct twq_worker *worker)
{
	struct twq_deferred later;
	bool found, attention;

	twq_deferred_init(&later);
	worker->frame.must_not_wait = false;
	do {
		long result;

		twq_thread_check_cpus(&worker->thread);
		result = twq_call(pool, &worker->run);
		twq_between_tasks();
		twq_lock_and_finish(pool, worker, result, &later);
		attention = pool->workers.attention;
		found = !attention && !twq_is_contended(pool, worker) &&
			twq_take_task(pool, worker);
		twq_unlock(&pool->out_lock);
		twq_wakeups_deliver(&later.wakeups);
		worker->streak++;
	} while (found);
	worker->frame.must_not_wait = true;
	return attention;
}

#endif
