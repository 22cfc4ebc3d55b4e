/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Workers that take turns at very short tasks spend their time passing the out-lock's cache line to
 * and fro, and one alone can be twice as fast. So a worker that sees such a pace backs off, in short
 * sleeps, for as long as the others keep it up. Meanwhile it counts as spinning, so that nobody is
 * woken in its place. Nothing here bears on correctness.
 */
#ifndef TWQ_CORE_WORKER_CONTENTION_H
#define TWQ_CORE_WORKER_CONTENTION_H

#include <twq/core/lib/spin.h>
#include <twq/core/worker/count.h>

/* Tasks that end further apart than this are worth sharing, wherever the CPUs are. */
#define TWQ_CONTENDED_NS 400
/* A worker looks at the pace once in so many tasks, and less often after backing off in vain. */
#define TWQ_PACE_INTERVAL 32
#define TWQ_LONG_PACE_INTERVAL 8192

static noinline bool twq_pace_is_contended(struct twq_pool *pool, struct twq_pace *pace)
{
	unsigned int tasks = pool->workers.finished - pace->finished;
	bool is_shared = tasks > TWQ_PACE_INTERVAL + TWQ_PACE_INTERVAL / 4 && pool->workers.busy;
	int64_t since = pace->time;

	twq_assert_held(&pool->out_lock);
	pace->countdown = TWQ_PACE_INTERVAL;
	pace->finished = pool->workers.finished;
	pace->time = is_shared ? twq_now() : 0;
	pace->task_ns =
		since && pace->time ? (int64_t)twq_divide(pace->time - since, tasks) + 1 : 0;
	if (pace->task_ns > TWQ_CONTENDED_NS)
		pace->task_ns = 0;
	return pace->task_ns;
}

/* For a worker that has just come free. If this is true, it is to call twq_back_off(). */
static inline bool twq_is_contended(struct twq_pool *pool, struct twq_worker *worker)
{
	return unlikely(!worker->pace.countdown--) && twq_pace_is_contended(pool, &worker->pace);
}

/* Returns once the other workers are slower without this one than they were with it. */
static noinline void twq_back_off(struct twq_pool *pool, struct twq_worker *worker)
{
	int64_t task_ns = worker->pace.task_ns + worker->pace.task_ns / 8, start;
	unsigned int sleeps = 0, finished;

	twq_atomic_add(&pool->idle.backing_off, 1);
	do {
		finished = twq_times_come_free(pool);
		start = twq_now();
		twq_park(worker->frame.parker, start + TWQ_SPIN_NS, TWQ_UNINTERRUPTIBLE);
		sleeps++;
	} while ((twq_times_come_free(pool) - finished) * task_ns > twq_now() - start);
	twq_atomic_add(&pool->idle.backing_off, -1);
	worker->pace = (struct twq_pace){ .countdown = sleeps > 1 ? 0 : TWQ_LONG_PACE_INTERVAL };
}

#endif
