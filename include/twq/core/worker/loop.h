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

/* What a worker does once its task has ended. */
enum twq_worker_next {
	TWQ_NEXT_TASK, /* it has taken one */
	TWQ_NEXT_IDLE,
	TWQ_NEXT_ATTEND, /* it is to lock the pool at once */
};

static __always_inline enum twq_worker_next twq_take_next(struct twq_pool *pool,
							  struct twq_worker *worker, bool goes_on)
{
	if (!goes_on || pool->workers.attention)
		return TWQ_NEXT_ATTEND;
	if (!twq_is_contended(pool, worker) && twq_take_task(pool, worker, true))
		return TWQ_NEXT_TASK;
	return pool->has_local_queues ? TWQ_NEXT_ATTEND : TWQ_NEXT_IDLE;
}

/* The worker takes its next task before the commit, so nobody is woken for one that it released. */
static noinline enum twq_worker_next twq_finish_with_pool_locked(struct twq_pool *pool,
								 struct twq_worker *worker,
								 long result, bool goes_on)
{
	struct twq_deferred later;
	enum twq_worker_next next;

	twq_begin(pool, &later);
	twq_finish_run(pool, &worker->run, result, &later);
	if (twq_has_callback(&later) || later.actions.first) {
		pool->workers.notifying++;
		twq_commit_and_begin(pool, &later);
		pool->workers.notifying--;
	}
	twq_worker_come_free(pool);
	later.may_not_start |= twq_is_retrying(pool);
	twq_serve(pool, twq_run_queue(pool), &later);
	next = twq_take_next(pool, worker, goes_on);
	twq_commit(pool, &later);
	return next;
}

/*
 * Ends a worker's task, and if it @goes_on takes the next. Unless there is a callback or an action,
 * for which the worker stays busy, the task ends in the same step in which the worker comes free.
 */
static __always_inline enum twq_worker_next twq_finish_task(struct twq_pool *pool,
							    struct twq_worker *worker, long result,
							    bool goes_on,
							    struct twq_deferred *later)
{
	struct twq_task *task = twq_entry_task(worker->run.entry);
	enum twq_worker_next next;

	if (task && worker->run.locks_pool)
		return twq_finish_with_pool_locked(pool, worker, result, goes_on);
	twq_lock(&pool->out_lock);
	if (task && unlikely(twq_end_locks_pool(task))) {
		twq_unlock(&pool->out_lock);
		return twq_finish_with_pool_locked(pool, worker, result, goes_on);
	}
	twq_end_run(pool, &worker->run);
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
	next = twq_take_next(pool, worker, goes_on);
	twq_unlock(&pool->out_lock);
	twq_wakeups_deliver(&later->wakeups);
	return next;
}

/* Runs tasks until there is none to take. Returns whether the pool wants attention. */
static bool twq_run_tasks(struct twq_pool *pool, struct twq_worker *worker)
{
	struct twq_deferred later;
	enum twq_worker_next next;

	twq_deferred_init(&later);
	worker->frame.must_not_wait = false;
	do {
		long result;

		twq_check_placement(pool, worker);
		result = twq_call(pool, &worker->run);
		twq_between_tasks();
		if (worker->has_local_queue && pool->layers->run_next_local(pool, worker, result))
			next = TWQ_NEXT_TASK;
		else
			next = twq_finish_task(pool, worker, result, true, &later);
		worker->streak++;
	} while (next == TWQ_NEXT_TASK);
	worker->frame.must_not_wait = true;
	return next == TWQ_NEXT_ATTEND;
}

#endif
