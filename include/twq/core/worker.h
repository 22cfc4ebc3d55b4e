/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A worker's life, and its path from one task to the next. */
#ifndef TWQ_CORE_WORKER_H
#define TWQ_CORE_WORKER_H

#include <twq/core/idle.h>
#include <twq/core/run.h>

/* Needs the out-lock, and drops it meanwhile. The worker stays busy: @done may take long. */
static void twq_worker_call_done(struct twq_pool *pool, struct twq_frame *frame,
				 struct twq_task *task, long result)
{
	twq_done_fn done = task->done;

	frame->in_callback = true;
	frame->continuing = task->traits & TWQ_EXTERNAL;
	twq_task_release(task, twq_state_after(task, result), result);
	pool->out.notifying++;
	twq_unlock(&pool->out.lock);
	done(task);
	twq_lock(&pool->out.lock);
	pool->out.notifying--;
	frame->in_callback = false;
	frame->continuing = false;
}

/*
 * Needs the out-lock. A task ends in the same step in which its worker comes
 * free, so whoever waited for it finds it counted and its place open. Returns
 * whether the caller owes twq_wake_waiters().
 */
static inline bool twq_worker_finish(struct twq_pool *pool, struct twq_frame *frame, long result)
{
	struct twq_task *task = twq_entry_task(frame->entry);
	enum twq_task_state state = twq_state_after(task, result);

	pool->out.ended[state]++;
	if (task && task->done) {
		twq_worker_call_done(pool, frame, task, result);
		task = NULL;
	}
	pool->out.busy--;
	/* Pairs with twq_has_credit(). */
	twq_store_release(&pool->out.finished, pool->out.finished + 1);
	return task && twq_task_release(task, state, result);
}

/* Runs tasks until there is none to take. Returns whether the pool wants attention. */
static bool twq_worker_run_tasks(struct twq_pool *pool, struct twq_worker *worker)
{
	bool found, attention;

	do {
		const void *key = worker->frame.entry.arg;
		long result = twq_run(&worker->frame);
		bool has_waiters;

		twq_between_tasks();
		twq_lock(&pool->out.lock);
		has_waiters = twq_worker_finish(pool, &worker->frame, result);
		attention = pool->out.attention;
		found = !attention && twq_worker_take(pool, worker);
		twq_unlock(&pool->out.lock);
		if (has_waiters)
			twq_wake_waiters(key);
		worker->streak++;
	} while (found);
	return attention;
}

/*
 * Needs the pool locked, and unlocks it. Each worker joins the one that retired
 * before it, and twq_pool_destroy() joins the last, so no thread is needed for that.
 */
static void twq_worker_retire(struct twq_pool *pool, struct twq_worker *worker)
{
	struct twq_worker *previous = pool->last_retired;

	pool->last_retired = worker;
	twq_set_workers(pool, twq_workers(pool) - 1);
	twq_frame_leave(&worker->frame);
	twq_unlock_pool(pool);
	twq_join_worker(previous);
}

static void twq_thread_main(struct twq_thread *thread)
{
	struct twq_worker *worker = container_of(thread, struct twq_worker, thread);
	struct twq_pool *pool = worker->frame.pool;
	struct twq_entry first = worker->frame.entry;
	bool has_task = !twq_entry_is_blank(first);

	worker->spins = twq_has_other_cpus();
	twq_lock_pool(pool);
	twq_frame_enter(&worker->frame, pool);
	twq_frame_assign(&worker->frame, first);
	twq_unlock_unchanged(pool);

	do {
		bool attention = false;

		if (has_task) {
			attention = twq_worker_run_tasks(pool, worker);
			twq_atomic_add(&pool->searchers, 1);
		}
		/* Callbacks may run here, and must not look at the task that has ended. */
		worker->frame.in_callback = true;
		has_task = twq_worker_find_task(pool, worker, attention);
		worker->frame.in_callback = false;
	} while (has_task);
	twq_worker_retire(pool, worker);
}

#endif
