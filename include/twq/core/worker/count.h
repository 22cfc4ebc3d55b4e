/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Counting workers, and waking them.
 *
 * No task waits while a worker sleeps. An idle worker that is awake counts as spinning, and the
 * rule is this: whenever the in-lock is dropped with a task in the ring and a worker asleep, some
 * worker is spinning, or has just stopped and has yet to wake a successor.
 *
 *  - A submitter pushes, and then reads the count of spinning workers, under the in-lock. If there
 *    is none it wakes a sleeper, who counts as spinning from that moment.
 *  - A worker falls asleep only under the in-lock, having found the ring empty.
 *  - A spinning worker that takes a task lowers the count. If it was the last, it then takes the
 *    in-lock and does as a submitter does. A submitter that still saw the old count held the lock
 *    before that, so its task is in sight.
 *  - A worker that gives up spinning lowers the count with the pool locked. If it finds a task after
 *    all, or retires, twq_commit() does as a submitter does.
 *
 * It is the in-lock alone that orders the push against the count. The submitter writes the tail and
 * reads the count, and the worker writes the count and reads the tail. If the worker looked first
 * and locked only on seeing a task, both could read old values, even on x86. Any other look without
 * the lock is only a hint.
 */
#ifndef TWQ_CORE_WORKER_COUNT_H
#define TWQ_CORE_WORKER_COUNT_H

#include <twq/core/lib/spin.h>
#include <twq/core/queue/queue.h>
#include <twq/core/task/frame.h>

static inline unsigned int twq_workers(const struct twq_pool *pool)
{
	return pool->workers.count;
}

static inline unsigned int twq_one_offs(const struct twq_pool *pool)
{
	return pool->workers.one_offs;
}

static inline unsigned int twq_busy_workers(const struct twq_pool *pool)
{
	twq_assert_held(&pool->out_lock);
	return pool->workers.busy;
}

static inline unsigned int twq_sleeping_workers(const struct twq_pool *pool)
{
	return pool->idle.asleep.length;
}

/* How often a worker has come free. This needs no lock. */
static inline unsigned int twq_times_come_free(const struct twq_pool *pool)
{
	/* Orders workers' reads of slots before their reuse; pairs with twq_worker_come_free(). */
	return twq_load_acquire(&pool->workers.finished);
}

static inline bool twq_is_retrying(const struct twq_pool *pool)
{
	return pool->workers.retrying;
}

/* Under the reclaim setting the last worker stays, whatever others are waiting to be started. */
static bool twq_must_keep_worker(const struct twq_pool *pool)
{
	return pool->config.reclaim && pool->workers.live == 1;
}

static bool twq_has_too_many_workers(const struct twq_pool *pool)
{
	return pool->workers.count > pool->config.max && !twq_must_keep_worker(pool);
}

/* Starting a kthread waits for memory, which may be waiting for this pool. */
static inline bool twq_leaves_starts(const struct twq_pool *pool, const struct twq_deferred *later)
{
	return TWQ_HAS_ATOMIC_CONTEXT && !later->is_port &&
	       (later->atomic || later->leaves_starts ||
		(pool->config.reclaim && pool->workers.started));
}

/*
 * Idle workers that no task has spoken for; if negative, minus the number of tasks queued. Workers
 * above max will retire instead, and do not count.
 */
static inline int twq_spare_workers(const struct twq_pool *pool)
{
	int idle = (int)min(pool->workers.count, pool->config.max) - (int)pool->workers.busy;

	return max(idle, 0) - (int)twq_queue_length(pool);
}

/* Tasks in the ring that no idle worker is about to take. */
static unsigned int twq_queued(const struct twq_pool *pool)
{
	return max(-twq_spare_workers(pool), 0);
}

/*
 * Whether the caller is a pool's own thread that runs no tasks, such as a poller, or a worker that
 * such a thread has woken. Unlike any other submitter it is known to give up its CPU soon, so a
 * worker can share one with it.
 */
static bool twq_caller_yields(void)
{
	struct twq_frame *frame = twq_current_frame();

	return frame && (frame->worker ? frame->worker->yields : frame->must_not_wait);
}

/* Makes a sleeper count as spinning, and returns the parker that has yet to be unparked. */
static inline struct twq_parker *twq_end_sleep(struct twq_pool *pool, struct twq_worker *worker)
{
	twq_assert_held(&pool->in_lock);
	twq_list_remove(&pool->idle.asleep, &worker->sleep_link);
	twq_atomic_add(&pool->idle.spinning, 1);
	twq_atomic_add(&pool->idle.waking, 1);
	worker->yields = twq_caller_yields();
	worker->woken_at = twq_now();
	pool->idle.woken_at = worker->woken_at;
	/* Pairs with twq_park_while(). */
	twq_store_release(&worker->asleep, 0);
	return worker->frame.parker;
}

/* The most recently idle worker has the warmest cache, and this lets the others time out. */
static noinline struct twq_parker *twq_end_latest_sleep(struct twq_pool *pool)
{
	return twq_end_sleep(pool,
			     container_of(pool->idle.asleep.last, struct twq_worker, sleep_link));
}

/*
 * Whether a task in the ring calls for a sleeper. A woken worker may have to wait behind a busy
 * thread for a whole time slice, so one that is late does not stand for the others.
 */
static inline bool twq_must_wake_worker(const struct twq_pool *pool)
{
	unsigned int spinning;

	twq_assert_held(&pool->in_lock);
	if (!pool->idle.asleep.length)
		return false;
	spinning = twq_load(&pool->idle.spinning);
	return !spinning || (spinning == twq_load(&pool->idle.waking) && !twq_caller_yields() &&
			     twq_has_passed(pool->idle.woken_at + TWQ_SPIN_NS));
}

/* Drops the in-lock, and sees to it that some worker looks at the ring. */
static __always_inline void twq_unlock_and_wake_worker(struct twq_pool *pool)
{
	struct twq_wakeup wakeup;

	if (likely(!twq_must_wake_worker(pool))) {
		twq_unlock(&pool->in_lock);
		return;
	}
	wakeup = twq_unpark(twq_end_latest_sleep(pool));
	twq_unlock(&pool->in_lock);
	twq_wake(wakeup);
}

/* Makes every sleeper think again about retiring. */
static void twq_wake_all_workers(struct twq_pool *pool, struct twq_deferred *later)
{
	while (pool->idle.asleep.length)
		twq_wakeups_add(&later->wakeups, twq_end_latest_sleep(pool));
}

/* A worker counts from the decision to start it. */
static void twq_count_worker(struct twq_pool *pool, struct twq_deferred *later)
{
	twq_assert_locked(pool);
	pool->workers.count++;
	pool->workers.largest = max(pool->workers.largest, pool->workers.count);
	/* Those who fell asleep within core have set no keep-alive. */
	if (pool->workers.count > pool->config.core)
		twq_wake_all_workers(pool, later);
}

/* Counts a worker that twq_commit() will start. */
static void twq_add_worker(struct twq_pool *pool, struct twq_deferred *later)
{
	twq_count_worker(pool, later);
	later->starts++;
}

/* Whether a worker that comes free must lock the pool, where it could have taken a task without. */
static inline bool twq_workers_need_attention(const struct twq_pool *pool)
{
	return pool->workers.attention;
}

/* @is_paused says that they are to start no task, and @is_over that none will come again. */
static inline void twq_update_workers(struct twq_pool *pool, bool is_paused, bool is_over,
				      struct twq_deferred *later)
{
	twq_assert_locked(pool);
	pool->workers.attention =
		twq_queue_overflows(pool) || twq_has_too_many_workers(pool) || is_paused || is_over;
	if (is_over || twq_has_too_many_workers(pool))
		twq_wake_all_workers(pool, later);
	else if (twq_queue_length(pool) && twq_must_wake_worker(pool) && !is_paused)
		twq_wakeups_add(&later->wakeups, twq_end_latest_sleep(pool));
}

static void twq_read_worker_stats(const struct twq_pool *pool, struct twq_stats *stats)
{
	twq_assert_locked(pool);
	stats->workers = pool->workers.count;
	stats->active = pool->workers.busy;
	stats->idle = stats->workers - stats->active;
	stats->sleeping = pool->idle.asleep.length;
	stats->largest = pool->workers.largest;
	stats->one_off = pool->workers.one_offs;
	stats->threads_started = pool->workers.started;
	stats->pending += pool->workers.busy - pool->workers.notifying - pool->workers.handovers;
}

#endif
