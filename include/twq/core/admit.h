/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Admission: whether a task starts a worker, goes into the ring or finds the
 * pool full. It needs the pool locked, except where it says otherwise.
 */
#ifndef TWQ_CORE_ADMIT_H
#define TWQ_CORE_ADMIT_H

#include <twq/core/staff.h>

enum twq_verdict {
	TWQ_START_WORKER,
	TWQ_ENQUEUE,
	TWQ_FULL,
};

static bool twq_is_unbounded(const struct twq_pool *pool)
{
	return pool->config.queue == TWQ_UNBOUNDED;
}

static bool twq_is_understaffed(const struct twq_pool *pool)
{
	return twq_workers(pool) < pool->config.core || !twq_workers(pool);
}

static bool twq_grows_before_queueing(const struct twq_pool *pool)
{
	enum twq_growth growth = pool->config.growth;

	return twq_workers(pool) < pool->config.max &&
	       (growth == TWQ_GROWTH_EAGER ||
		(growth == TWQ_GROWTH_AUTO && twq_is_unbounded(pool)));
}

/* Orders a worker for each queued task that would have started one, had it come now. */
static void twq_order_needed_workers(struct twq_pool *pool)
{
	while (twq_pool_state(pool) < TWQ_STOP && twq_queued(pool) &&
	       (twq_is_understaffed(pool) || twq_grows_before_queueing(pool)))
		twq_order_worker(pool);
}

/* For an unbounded queue, what fits until a submitter enlarges the ring. */
static unsigned int twq_queue_limit(const struct twq_pool *pool)
{
	return min(pool->config.queue, twq_ring_capacity(&pool->ring) - pool->config.max);
}

/* A task that waits in the ring for a new worker stays there if that fails to start. */
static bool twq_can_await_new_worker(const struct twq_pool *pool)
{
	return twq_ring_count(&pool->ring) < twq_ring_capacity(&pool->ring);
}

/* The first rule that applies wins. @may_start is false once a thread has failed to start. */
static enum twq_verdict twq_admit(const struct twq_pool *pool, bool may_start)
{
	if (may_start && twq_is_understaffed(pool))
		return TWQ_START_WORKER;
	if (twq_spare_workers(pool) > 0)
		return TWQ_ENQUEUE;
	if (may_start && twq_grows_before_queueing(pool))
		return TWQ_START_WORKER;
	if (twq_queued(pool) < twq_queue_limit(pool) && twq_workers(pool))
		return TWQ_ENQUEUE;
	if (may_start && twq_workers(pool) < pool->config.max && !twq_is_unbounded(pool))
		return TWQ_START_WORKER;
	return TWQ_FULL;
}

/*
 * Works out how many times in a row twq_admit() would say TWQ_ENQUEUE, so that
 * submitters can count that down under the in-lock alone. Without locking the
 * pool a worker can only take a task, which leaves the number as it is, or come
 * free, which adds one and shows in out.finished.
 */
static inline void twq_grant_credit(struct twq_pool *pool)
{
	enum twq_state state = twq_pool_state(pool);
	bool attention = !twq_line_is_empty(&pool->line[TWQ_WORKERS]) || twq_is_overstaffed(pool) ||
			 pool->misplaced || twq_is_paused(pool) || state >= TWQ_STOP;
	bool open = state == TWQ_RUNNING && !twq_is_understaffed(pool) && !attention;
	int credit = 0;

	if (open)
		credit = twq_spare_workers(pool) +
			 (twq_grows_before_queueing(pool) ? 0 : (int)twq_queue_limit(pool));
	pool->out.attention = attention;
	pool->in.open = open;
	pool->in.credit = credit;
	pool->in.seen_finished = pool->out.finished;
}

/* Needs only the in-lock. */
static inline bool twq_has_credit(struct twq_pool *pool)
{
	unsigned int finished;

	if (likely(pool->in.credit > 0))
		return true;
	if (!pool->in.open)
		return false;
	twq_store(&pool->in.shedding, 0);
	/* Orders workers' reads of slots before their reuse; pairs with twq_worker_finish(). */
	finished = twq_load_acquire(&pool->out.finished);
	pool->in.credit += (int)(finished - pool->in.seen_finished);
	pool->in.seen_finished = finished;
	return pool->in.credit > 0;
}

/* Needs only the in-lock, and no credit to be left. Whether twq_admit() would say TWQ_FULL. */
static inline bool twq_is_surely_full(const struct twq_pool *pool)
{
	return pool->in.open && twq_workers(pool) == pool->config.max && !twq_is_unbounded(pool);
}

/* Needs only the in-lock. */
static inline void twq_enqueue(struct twq_pool *pool, struct twq_entry entry)
{
	struct twq_task *task = twq_entry_task(entry);

	twq_assert_held(&pool->in.lock);
	if (task)
		task->place = TWQ_IN_RING;
	twq_ring_push(&pool->ring, entry);
}

#endif
