/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A worker without a task: it searches, sleeps or retires. staff.h has the argument. */
#ifndef TWQ_CORE_IDLE_H
#define TWQ_CORE_IDLE_H

#include <twq/core/placement.h>
#include <twq/core/resize.h>
#include <twq/core/run.h>

/* How long a worker that has run dry looks for work before it sleeps. */
#define TWQ_SPIN_NS (5 * TWQ_USEC)
/* After a sleep longer than this, spinning would not have paid: skip the next one. */
#define TWQ_SHORT_SLEEP_NS (200 * TWQ_USEC)
/* So many tasks in a row mean a flood, in which a worker lets a batch build up. */
#define TWQ_FLOOD_STREAK 4
#define TWQ_FLOOD_PAUSE_NS (4 * TWQ_USEC)

/* Needs the out-lock. */
static __always_inline bool twq_worker_take(struct twq_pool *pool, struct twq_worker *worker)
{
	struct twq_entry entry;

	if (!twq_ring_pop(&pool->ring, &entry))
		return false;
	pool->out.busy++;
	twq_frame_assign(pool, &worker->frame, entry,
			 twq_ring_stamp(&pool->ring, pool->ring.head - 1));
	return true;
}

/* Keeps off the ring's cache lines, and gives the CPU to a submitter that wants it. */
static void twq_let_batch_build(void)
{
	int64_t deadline = twq_deadline(TWQ_FLOOD_PAUSE_NS);

	twq_yield();
	while (!twq_has_passed(deadline))
		twq_cpu_relax();
}

static bool twq_ring_looks_empty(const struct twq_ring *ring)
{
	return twq_load(&ring->tail) == twq_load(&ring->head);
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
		attention = pool->out.attention || twq_is_freezing();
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

/* Needs the pool locked. When an idle worker's keep-alive runs out. */
static int64_t twq_retirement_time(const struct twq_pool *pool, const struct twq_worker *worker)
{
	if (twq_workers(pool) <= pool->config.core && !pool->config.core_timeout)
		return TWQ_FOREVER;
	return twq_time_add(worker->idle_since, pool->config.keepalive_ns);
}

/* Needs the pool locked, and unlocks it. Returns as a searcher. */
static void twq_worker_sleep(struct twq_pool *pool, struct twq_worker *worker, int64_t deadline)
{
	struct twq_patience patience = { .deadline = deadline, .signals = TWQ_FREEZABLE };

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

	if (!attention && twq_has_other_cpus() && worker->streak >= TWQ_FLOOD_STREAK)
		twq_let_batch_build();
	worker->streak = 0;
	if (!attention && twq_search(pool, worker, worker->spins ? TWQ_SPIN_NS : 0))
		return true;

	worker->idle_since = 0;
	do {
		twq_freeze_if_wanted();
		twq_lock_pool(pool);
		twq_atomic_add(&pool->searchers, -1);
		twq_worker_catch_up(pool, worker);
		if (twq_is_overstaffed(pool) || twq_pool_state(pool) >= TWQ_STOP)
			return false;
		twq_serve_line(pool, TWQ_WORKERS, true);
		if (twq_worker_take(pool, worker)) {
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
		worker->spins =
			twq_has_other_cpus() && twq_now() - worker->idle_since < TWQ_SHORT_SLEEP_NS;
	return true;
}

#endif
