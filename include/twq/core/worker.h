/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A worker's path from one task to the next. */
#ifndef TWQ_CORE_WORKER_H
#define TWQ_CORE_WORKER_H

#include <twq/core/idle.h>

/* Needs the out-lock, and drops it meanwhile. The worker stays busy: @done may take long. */
static struct twq_news twq_worker_call_done(struct twq_pool *pool, struct twq_frame *frame,
					    struct twq_task *task, enum twq_task_status state,
					    long result)
{
	twq_done_fn done = task->done;
	struct twq_news news = {};
	struct twq_group *group;

	twq_begin_done(pool, frame, task);
	group = twq_task_end(pool, task, state, result, &news);
	pool->out.notifying++;
	twq_unlock(&pool->out.lock);
	twq_spread(news);
	frame->in_callback = true;
	done(task);
	frame->in_callback = false;
	twq_lock(&pool->out.lock);
	pool->out.notifying--;
	news = twq_finish_done(frame);
	twq_group_put(group, &news);
	return news;
}

static inline void twq_worker_come_free(struct twq_pool *pool)
{
	pool->out.busy--;
	/* Pairs with twq_has_credit(). */
	twq_store_release(&pool->out.finished, pool->out.finished + 1);
}

/* Needs the out-lock, and drops it meanwhile. True if the task goes on and the worker is free. */
static noinline bool twq_worker_recur(struct twq_pool *pool, struct twq_frame *frame,
				      struct twq_task *task, long *result)
{
	bool recurs = false;

	while (!recurs && twq_may_recur(task)) {
		twq_unlock(&pool->out.lock);
		twq_lock_pool(pool);
		recurs = twq_recur(pool, task, result);
		if (recurs)
			twq_worker_come_free(pool);
		frame->in_callback = true;
		frame->must_not_wait = true;
		twq_unlock_pool(pool);
		frame->in_callback = false;
		frame->must_not_wait = false;
		twq_lock(&pool->out.lock);
	}
	return recurs;
}

/*
 * Needs the out-lock, and may drop it meanwhile. A task ends in the same step in
 * which its worker comes free, so its waiter finds it counted and its place open.
 */
static __always_inline struct twq_news twq_worker_finish(struct twq_pool *pool,
							 struct twq_frame *frame, long result)
{
	struct twq_task *task = twq_entry_task(frame->entry);
	struct twq_news news = {};
	enum twq_task_status state;

	twq_frame_retract(pool, frame);
	if (task && unlikely(twq_may_recur(task))) {
		long final = result;

		if (twq_worker_recur(pool, frame, task, &final))
			return news;
		result = final;
	}
	state = twq_state_after(task, result);
	pool->out.ended[state]++;
	if (task && task->done) {
		news = twq_worker_call_done(pool, frame, task, state, result);
		task = NULL;
	}
	twq_worker_come_free(pool);
	if (task)
		twq_group_put(twq_task_end(pool, task, state, result, &news), &news);
	return news;
}

/* Runs tasks until there is none to take. Returns whether the pool wants attention. */
static bool twq_worker_run_tasks(struct twq_pool *pool, struct twq_worker *worker)
{
	bool found, attention;

	do {
		struct twq_news news;
		long result;

		twq_thread_check_cpus(&worker->thread);
		result = twq_run(&worker->frame);
		twq_between_tasks();
		twq_lock(&pool->out.lock);
		news = twq_worker_finish(pool, &worker->frame, result);
		attention = pool->out.attention;
		found = !attention &&
			(likely(worker->pace.countdown--) || !twq_is_crowded(pool, worker)) &&
			twq_worker_take(pool, worker);
		twq_unlock(&pool->out.lock);
		twq_spread(news);
		worker->streak++;
	} while (found);
	return attention;
}

/* Returns with the pool locked, when the worker is to retire. */
static void twq_worker_work(struct twq_pool *pool, struct twq_worker *worker, bool has_task)
{
	do {
		bool attention = false;

		worker->frame.in_callback = false;
		worker->frame.must_not_wait = false;
		if (has_task)
			attention = twq_worker_run_tasks(pool, worker);
		/* Callbacks may run from here on, and must not look at the task that has ended. */
		worker->frame.in_callback = true;
		worker->frame.must_not_wait = true;
		twq_atomic_add(&pool->searchers, 1);
		has_task = twq_worker_find_task(pool, worker, attention);
	} while (has_task);
}

#endif
