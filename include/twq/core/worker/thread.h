/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* How a pool's threads begin and end. */
#ifndef TWQ_CORE_WORKER_THREAD_H
#define TWQ_CORE_WORKER_THREAD_H

#include <twq/core/pool/timer_thread.h>
#include <twq/core/worker/loop.h>

static void twq_join_thread(struct twq_worker *worker)
{
	if (worker) {
		twq_thread_join(&worker->thread);
		twq_free(worker);
	}
}

/* For twq_pool_destroy(), once the pool has terminated. */
static void twq_join_last_thread(struct twq_pool *pool)
{
	twq_join_thread(pool->workers.last_retired);
}

/*
 * Commits for the last time. Each thread joins the one that left before it, and a destroy joins the
 * last, so no thread is needed for that.
 */
static void twq_commit_and_leave(struct twq_pool *pool, struct twq_worker *worker,
				 struct twq_deferred *later)
{
	struct twq_worker *previous;

	/* It joins before it can be joined: a chain of joins could grow faster than it unwinds. */
	while ((previous = pool->workers.last_retired)) {
		pool->workers.last_retired = NULL;
		twq_commit_and_hold(pool, later);
		twq_join_thread(previous);
		twq_begin_again(pool, later);
	}
	pool->workers.last_retired = worker;
	twq_commit(pool, later);
}

static void twq_retire(struct twq_pool *pool, struct twq_worker *worker, bool is_replaced,
		       struct twq_deferred *later)
{
	twq_assert_locked(pool);
	pool->workers.count--;
	pool->workers.live--;
	worker->is_counted = false;
	if (is_replaced && !twq_is_out_of_work(pool) && twq_workers(pool) < pool->config.max)
		twq_add_worker(pool, later);
	twq_remove_run(pool, &worker->run);
	twq_trace(worker_exit, pool, worker->number);
	twq_defer_hook(pool, later, &pool->config.hooks.worker_exit);
}

/* This and the next take the pool locked, and return with it locked. */
static void twq_worker_main(struct twq_pool *pool, struct twq_worker *worker,
			    struct twq_deferred *later)
{
	bool attention = false;

	worker->is_counted = true;
	pool->workers.live++;
	twq_add_run(pool, &worker->frame);
	pool->workers.retry_delay = 0;
	twq_trace(worker_start, pool, worker->number);
	twq_defer_hook(pool, later, &pool->config.hooks.worker_start);
	if (twq_has_callback(later))
		twq_commit_and_begin(pool, later);
	if (!twq_entry_is_blank(worker->run.entry))
		twq_start_run(pool, &worker->run, worker->run.entry, 0, false);
	twq_commit(pool, later);
	if (worker->run.active)
		attention = twq_run_tasks(pool, worker);
	while (twq_find_task(pool, worker, attention, later))
		attention = twq_run_tasks(pool, worker);
	twq_retire(pool, worker, false, later);
}

static void twq_one_off_main(struct twq_pool *pool, struct twq_worker *worker,
			     struct twq_deferred *later)
{
	struct twq_run run = { .entry = worker->run.entry };

	worker->frame.must_not_wait = false;
	twq_commit_and_run(pool, &run, 0, later);
	twq_begin(pool, later);
	pool->workers.one_offs--;
}

/* A task has ended this thread. */
static inline void twq_unwind_thread(struct twq_worker **guard)
{
	struct twq_worker *worker = *guard;
	struct twq_deferred later;
	struct twq_pool *pool;

	if (!worker)
		return;
	pool = worker->pool;
	if (worker->is_worker) {
		twq_deferred_init(&later);
		twq_finish_task(pool, worker, twq_result_of_exit(pool, &worker->run), false,
				&later);
	}
	worker->frame.must_not_wait = true;
	twq_begin(pool, &later);
	if (worker->is_worker)
		twq_retire(pool, worker, true, &later);
	else
		pool->workers.one_offs--;
	twq_commit_and_leave(pool, worker, &later);
	twq_frame_pop(&worker->frame);
}

static long twq_thread_main(void *thread)
{
	struct twq_worker *worker = container_of(thread, struct twq_worker, thread);
	struct twq_worker *guard twq_on_unwind(twq_unwind_thread) = worker;
	struct twq_pool *pool = worker->pool;
	struct twq_deferred later;

	twq_thread_attach(thread);
	worker->thread_id = twq_thread_id();
	twq_frame_push(&worker->frame, pool, worker->is_worker ? &worker->run : NULL, NULL);
	worker->frame.worker = worker;
	worker->frame.must_not_wait = true;
	if (worker->number) {
		twq_check_placement(pool, worker);
		twq_begin(pool, &later);
		if (worker->handover)
			twq_confirm_handover(pool, worker->handover);
		(worker->is_worker ? twq_worker_main : twq_one_off_main)(pool, worker, &later);
	} else {
		twq_be_punctual();
		twq_keep_time(pool, &later);
	}
	twq_store(&guard, NULL);
	twq_commit_and_leave(pool, worker, &later);
	twq_frame_pop(&worker->frame);
	return 0;
}

void twq_thread_run(struct twq_thread *thread)
{
	twq_call_guarded(twq_thread_main, thread);
}

#endif
