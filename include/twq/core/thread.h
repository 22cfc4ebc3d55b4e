/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * How a pool's threads begin and end. What twq_thread_run() calls needs the pool
 * locked, and may unlock it meanwhile.
 */
#ifndef TWQ_CORE_THREAD_H
#define TWQ_CORE_THREAD_H

#include <twq/core/timekeeper.h>
#include <twq/core/worker.h>

/*
 * Unlocks the pool for good. Each thread joins the one that left before it, and
 * twq_pool_destroy() joins the last, so no thread is needed for that.
 */
static void twq_thread_depart(struct twq_pool *pool, struct twq_worker *worker)
{
	struct twq_worker *previous;

	/* It joins before it can be joined: a chain of joins could grow faster than it unwinds. */
	while ((previous = pool->last_retired)) {
		pool->last_retired = NULL;
		twq_step_out(pool);
		twq_join_worker(previous);
		twq_step_back_in(pool);
	}
	pool->last_retired = worker;
	twq_unlock_pool(pool);
}

static void twq_worker_call_hook(struct twq_pool *pool, void (*hook)(void *context))
{
	if (hook) {
		twq_unlock_pool(pool);
		hook(pool->config.hooks.context);
		twq_lock_pool(pool);
	}
}

static void twq_worker_retire(struct twq_pool *pool, struct twq_worker *worker, bool is_replaced)
{
	twq_set_workers(pool, twq_workers(pool) - 1);
	if (is_replaced && !twq_is_winding_down(pool) && twq_workers(pool) < pool->config.max)
		twq_order_worker(pool);
	pool->misplaced -= worker->placement != pool->placement;
	pool->placed--;
	worker->retired = true;
	twq_trace(worker_exit, pool, worker->number);
	twq_worker_call_hook(pool, pool->config.hooks.worker_exit);
	twq_frame_leave(&worker->frame);
}

/* Needs the pool unlocked. A task has ended this thread. */
static inline void twq_thread_unwind(struct twq_worker **guard)
{
	struct twq_worker *worker = *guard;
	struct twq_pool *pool;

	if (!worker)
		return;
	pool = worker->frame.pool;
	if (worker->role == TWQ_WORKER) {
		long result = twq_run_cut_short(&worker->frame);
		struct twq_news news;

		twq_lock(&pool->out.lock);
		news = twq_worker_finish(pool, &worker->frame, result);
		twq_unlock(&pool->out.lock);
		twq_spread(news);
		worker->frame.in_callback = true;
		worker->frame.must_not_wait = true;
		twq_lock_pool(pool);
		twq_worker_retire(pool, worker, true);
	} else {
		twq_lock_pool(pool);
		pool->one_offs--;
		twq_frame_leave(&worker->frame);
	}
	twq_thread_depart(pool, worker);
}

static void twq_worker_main(struct twq_pool *pool, struct twq_worker *worker,
			    struct twq_entry first)
{
	bool has_task = !twq_entry_is_blank(first);

	worker->frame.worker = worker;
	worker->is_in_demand = true;
	pool->placed++;
	pool->retry.delay = 0;
	twq_trace(worker_start, pool, worker->number);
	twq_place_thread(pool, worker);
	twq_worker_call_hook(pool, pool->config.hooks.worker_start);
	if (has_task)
		twq_frame_assign(pool, &worker->frame, first, 0);
	twq_unlock_pool(pool);
	twq_worker_work(pool, worker, has_task);
	twq_worker_retire(pool, worker, false);
}

static void twq_one_off_main(struct twq_pool *pool, struct twq_worker *worker,
			     struct twq_entry entry)
{
	twq_place_thread(pool, worker);
	twq_run_elsewhere(pool, entry, TWQ_UNINTERRUPTIBLE, 0);
	pool->one_offs--;
	twq_frame_leave(&worker->frame);
}

static long twq_thread_main(void *thread)
{
	struct twq_worker *worker = container_of(thread, struct twq_worker, thread);
	struct twq_worker *guard twq_on_unwind(twq_thread_unwind) = worker;
	struct twq_pool *pool = worker->frame.pool;

	twq_thread_attach(thread);
	worker->frame.thread_id = twq_thread_id();
	worker->frame.in_callback = true;
	worker->frame.must_not_wait = worker->role != TWQ_ONE_OFF;
	if (worker->role == TWQ_TIMEKEEPER)
		twq_be_punctual();
	twq_lock_pool(pool);
	if (worker->start)
		twq_confirm_start(pool, worker);
	if (worker->role == TWQ_TIMEKEEPER) {
		twq_frame_push(&worker->frame, pool);
		twq_keep_time(pool);
		twq_context_pop(&worker->frame.context);
	} else {
		twq_frame_enter(&worker->frame, pool);
		if (worker->role == TWQ_WORKER)
			twq_worker_main(pool, worker, worker->frame.entry);
		else
			twq_one_off_main(pool, worker, worker->frame.entry);
	}
	twq_store(&guard, NULL);
	twq_thread_depart(pool, worker);
	return 0;
}

void twq_thread_run(struct twq_thread *thread)
{
	twq_call_guarded(twq_thread_main, thread);
}

#endif
