/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A worker without a task: it searches, sleeps or retires. staff.h has the argument. */
#ifndef TWQ_CORE_IDLE_H
#define TWQ_CORE_IDLE_H

#include <twq/core/pace.h>
#include <twq/core/placement.h>
#include <twq/core/resize.h>
#include <twq/core/run.h>

/* How long a worker that has run dry looks for work before it sleeps. */
#define TWQ_SPIN_NS (5 * TWQ_USEC)
/* After a sleep longer than this, searching would not have paid: keep the next search short. */
#define TWQ_SHORT_SLEEP_NS (200 * TWQ_USEC)
#define TWQ_TASK_LOOKAHEAD 8

/* Needs the out-lock. A task was last written by its submitter, on another CPU. */
static inline void twq_prefetch_coming_task(struct twq_ring *ring)
{
	struct twq_task *task = NULL;

	if (ring->seen_tail - ring->head > TWQ_TASK_LOOKAHEAD)
		task = twq_entry_task(*twq_fifo_slot(&ring->fifo, ring->head + TWQ_TASK_LOOKAHEAD));
	if (task)
		twq_prefetch_task(task);
}

/* Needs the out-lock. */
static __always_inline bool twq_worker_take(struct twq_pool *pool, struct twq_worker *worker)
{
	struct twq_entry entry;

	if (!twq_ring_pop(&pool->ring, &entry))
		return false;
	if (!entry.fn)
		twq_prefetch_coming_task(&pool->ring);
	pool->out.busy++;
	twq_frame_assign(pool, &worker->frame, entry,
			 twq_ring_stamp(&pool->ring, pool->ring.head - 1));
	return true;
}

/* A searcher's look at the ring, for up to @spin_ns, without locking the pool. */
static bool twq_search(struct twq_pool *pool, struct twq_worker *worker, int64_t spin_ns)
{
	int64_t deadline = spin_ns ? twq_deadline(spin_ns) : 0;
	bool found = false, attention = false;

	do {
		if (twq_ring_looks_empty(&pool->ring)) {
			twq_cpu_relax();
			continue;
		}
		twq_lock(&pool->out.lock);
		attention = pool->out.attention;
		found = !attention && twq_worker_take(pool, worker);
		twq_unlock(&pool->out.lock);
	} while (!found && !attention && spin_ns && !twq_has_passed(deadline));

	if (found && twq_atomic_add(&pool->searchers, -1) == 1) {
		twq_lock(&pool->in.lock);
		if (twq_ring_looks_empty(&pool->ring))
			twq_unlock(&pool->in.lock);
		else
			twq_unlock_and_summon(pool);
	}
	return found;
}

static bool twq_search_before_sleep(struct twq_pool *pool, struct twq_worker *worker)
{
	if (!twq_keep_pace(pool, worker))
		return false;
	if (twq_search(pool, worker,
		       worker->is_in_demand && twq_has_other_cpus() ? TWQ_SPIN_NS : 0))
		return true;
	/* The submitter may share this CPU, and would otherwise wake the worker for every task. */
	return worker->is_in_demand && twq_yield_if_cheap(pool) && twq_search(pool, worker, 0);
}

/* Needs the pool locked. When an idle worker's keep-alive runs out. */
static int64_t twq_retirement_time(const struct twq_pool *pool, const struct twq_worker *worker)
{
	if ((twq_workers(pool) <= pool->config.core && !pool->config.core_timeout) ||
	    (twq_is_paused(pool) && twq_runnable(pool)))
		return TWQ_FOREVER;
	return twq_time_add(worker->idle_since, pool->config.keepalive_ns);
}

/* Needs the pool locked, and unlocks it. Returns as a searcher. */
static void twq_worker_sleep(struct twq_pool *pool, struct twq_worker *worker, int64_t deadline)
{
	struct twq_patience patience = { .deadline = deadline };

	worker->asleep = 1;
	twq_list_append(&pool->in.sleepers, &worker->sleep_link);
	twq_unlock_pool(pool);
	if (!twq_park_while(&worker->asleep, worker->frame.parker, &patience))
		return;
	twq_lock(&pool->in.lock);
	if (worker->asleep)
		twq_recall(pool, worker);
	twq_unlock(&pool->in.lock);
}

/* Needs the pool locked, and may unlock it meanwhile. Chores that a worker does between tasks. */
static void twq_worker_catch_up(struct twq_pool *pool, struct twq_worker *worker)
{
	if (twq_ring_is_oversized(pool))
		twq_resize_ring(pool, twq_ring_size_of(&pool->config));
	while (worker->placement != pool->placement) {
		pool->misplaced--;
		twq_place_thread(pool, worker);
	}
}

/*
 * Finds a searcher its next task. Returns false, with the pool locked, if it is
 * to retire: the decision and the worker's leaving must be one step.
 */
static bool twq_worker_find_task(struct twq_pool *pool, struct twq_worker *worker, bool attention)
{
	int64_t deadline;

	if (!attention && twq_search_before_sleep(pool, worker))
		return true;

	worker->idle_since = 0;
	do {
		twq_lock_pool(pool);
		twq_atomic_add(&pool->searchers, -1);
		twq_worker_catch_up(pool, worker);
		if (twq_is_overstaffed(pool) || twq_pool_state(pool) >= TWQ_STOP)
			return false;
		twq_serve_line(pool, TWQ_WORKERS, true);
		if (!twq_is_paused(pool) && twq_worker_take(pool, worker)) {
			twq_unlock_pool(pool);
			break;
		}
		worker->idle_since = worker->idle_since ?: twq_now();
		deadline = twq_retirement_time(pool, worker);
		if (twq_is_winding_down(pool) || twq_has_passed(deadline))
			return false;
		twq_worker_sleep(pool, worker, deadline);
	} while (!twq_search(pool, worker, 0));
	if (worker->idle_since)
		worker->is_in_demand = twq_now() - worker->idle_since < TWQ_SHORT_SLEEP_NS;
	return true;
}

#endif
