/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Counting, starting and waking workers.
 *
 * No task waits while a worker sleeps. A searcher is an idle worker that is
 * awake, and the rule is: when the in-lock is dropped with a task in the ring
 * and a worker asleep, there is a searcher, or one that has yet to hand over.
 *
 *  - A submitter pushes, then reads the count of searchers, under the in-lock.
 *    If there is none it wakes a sleeper, who counts as one from that moment.
 *  - A worker falls asleep only under the in-lock, having found the ring empty.
 *  - A searcher that takes a task lowers the count. If it was the last, it then
 *    takes the in-lock and does as a submitter does. A submitter that still saw
 *    the old count held the lock before that, so its task is in sight.
 *  - A searcher that gives up lowers the count with the pool locked. If it finds
 *    a task after all, or retires, twq_settle() does as a submitter does.
 *
 * It is the in-lock alone that orders the push against the count. The submitter
 * writes the tail and reads the count; the searcher writes the count and reads the
 * tail. If the searcher looked first and locked only on seeing a task, both could
 * read old values, even on x86. Any other look without the lock is only a hint.
 * selftests/model/staff.pml checks all this.
 */
#ifndef TWQ_CORE_STAFF_H
#define TWQ_CORE_STAFF_H

#include <twq/core/task.h>
#include <twq/core/lib/text.h>

/* Needs the in-lock. Turns a sleeper into a searcher, without waking it. */
static inline void twq_recall(struct twq_pool *pool, struct twq_worker *worker)
{
	twq_assert_held(&pool->in.lock);
	twq_list_remove(&pool->in.sleepers, &worker->sleep_link);
	twq_atomic_add(&pool->searchers, 1);
	/* Pairs with twq_park_while(). */
	twq_store_release(&worker->asleep, 0);
}

/* Needs the in-lock. The most recently idle worker has the warmest cache. */
static struct twq_parker *twq_recall_latest(struct twq_pool *pool)
{
	struct twq_worker *worker =
		container_of(pool->in.sleepers.last, struct twq_worker, sleep_link);

	twq_recall(pool, worker);
	return worker->frame.parker;
}

/* Needs the in-lock. */
static inline bool twq_lacks_searcher(const struct twq_pool *pool)
{
	return pool->in.sleepers.length && !twq_load(&pool->searchers);
}

/* Drops the in-lock, and sees to it that somebody looks at the ring. */
static __always_inline void twq_unlock_and_summon(struct twq_pool *pool)
{
	struct twq_wakeup wakeup;

	if (likely(!twq_lacks_searcher(pool))) {
		twq_unlock(&pool->in.lock);
		return;
	}
	wakeup = twq_unpark(twq_recall_latest(pool));
	twq_unlock(&pool->in.lock);
	twq_wake(wakeup);
}

/* Needs the pool locked. Makes every sleeper think again about retiring. */
static void twq_recall_all(struct twq_pool *pool)
{
	while (pool->in.sleepers.length)
		twq_wakeups_add(&pool->wakeups, twq_recall_latest(pool));
}

/* Needs the pool locked. A worker counts from the decision to start it. */
static void twq_count_worker(struct twq_pool *pool)
{
	twq_set_workers(pool, twq_workers(pool) + 1);
	pool->largest = max(pool->largest, twq_workers(pool));
	/* Those who fell asleep within core have set no keep-alive. */
	if (twq_workers(pool) > pool->config.core)
		twq_recall_all(pool);
}

/* Needs the pool locked. Takes back twq_count_worker() for threads that would not start. */
static void twq_uncount_workers(struct twq_pool *pool, unsigned int count)
{
	twq_set_workers(pool, twq_workers(pool) - count);
}

/* Needs the pool locked. Counts a worker that twq_unlock_pool() will start. */
static void twq_order_worker(struct twq_pool *pool)
{
	twq_count_worker(pool);
	pool->unstarted++;
}

/*
 * A thread that is being started on a task. Neither is counted until it is sure to exist, which
 * the submitter or the thread itself finds out, whichever locks the pool first.
 */
struct twq_start {
	struct twq_entry entry;
	struct twq_worker *worker; /* NULL once it is counted */
};

/* Needs the pool locked. */
static void twq_confirm_start(struct twq_pool *pool, struct twq_worker *worker)
{
	pool->threads_started += worker->role == TWQ_WORKER;
	pool->starting--;
	twq_count_taken(pool, worker->start->entry);
	worker->frame.entry = worker->start->entry;
	worker->start->worker = NULL;
	worker->start = NULL;
}

/* Starts a thread that has been counted, on a task if @start is set. Needs the pool unlocked. */
static int twq_start_thread(struct twq_pool *pool, enum twq_role role, struct twq_start *start)
{
	struct twq_worker *worker = twq_alloc(sizeof(*worker));
	char suffix[12] = "timer";
	struct twq_thread_request request = {
		.main = twq_thread_run,
		.defaults = &pool->thread_defaults,
		.hooks = &pool->config.hooks,
		.pool_name = pool->config.name,
		.suffix = suffix,
		.stack_kib = twq_load(&pool->stack_kib),
		.is_helper = role == TWQ_TIMEKEEPER,
	};

	if (!worker)
		return -ENOMEM;
	worker->role = role;
	worker->frame.pool = pool;
	worker->start = start;
	if (start)
		start->worker = worker;
	if (role != TWQ_TIMEKEEPER) {
		worker->number = twq_atomic_add(&pool->thread_numbers, 1) + 1;
		twq_print(&(struct twq_text){ suffix, sizeof(suffix), 0 }, "%u", worker->number);
	}
	if (twq_thread_start(&worker->thread, &request)) {
		twq_free(worker);
		return -ENOMEM;
	}
	return 0;
}

static void twq_join_worker(struct twq_worker *worker)
{
	if (worker) {
		twq_thread_join(&worker->thread);
		twq_free(worker);
	}
}

#endif
