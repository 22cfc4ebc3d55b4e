/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Admission: whether a task goes into the ring, starts a worker or finds the pool full. */
#ifndef TWQ_CORE_SUBMIT_ADMISSION_H
#define TWQ_CORE_SUBMIT_ADMISSION_H

#include <twq/core/worker/count.h>

enum twq_verdict {
	TWQ_ENQUEUE,
	TWQ_START_WORKER,
	TWQ_FULL,
};

static inline bool twq_is_unbounded(const struct twq_pool *pool)
{
	return pool->config.queue == TWQ_UNBOUNDED;
}

static inline bool twq_is_below_core(const struct twq_pool *pool)
{
	return twq_workers(pool) < pool->config.core || !twq_workers(pool);
}

static inline bool twq_grows_before_queueing(const struct twq_pool *pool)
{
	enum twq_growth growth = pool->config.growth;

	return twq_workers(pool) < pool->config.max &&
	       (growth == TWQ_GROWTH_EAGER ||
		(growth == TWQ_GROWTH_AUTO && twq_is_unbounded(pool)));
}

/*
 * The rules of admission: how many tasks in a row may go into the ring before one has to start a
 * worker or finds the pool full. It is zero or less if none may. @may_start is false when a thread
 * cannot be started, and then the rules that would start one are passed over.
 */
static inline int twq_free_places(const struct twq_pool *pool, bool may_start)
{
	/* An unbounded queue has what fits until a submitter enlarges the ring. */
	int queue = (int)min(pool->config.queue, twq_queue_size(pool) - pool->config.max);

	if (may_start ? twq_is_below_core(pool) : !twq_workers(pool))
		return 0;
	if (may_start && twq_grows_before_queueing(pool))
		return twq_spare_workers(pool);
	return twq_spare_workers(pool) + queue;
}

/* Whether a task starts a worker even if the queue has room. */
static bool twq_prefers_new_worker(const struct twq_pool *pool)
{
	return twq_is_below_core(pool) || twq_grows_before_queueing(pool);
}

static enum twq_verdict twq_admit(const struct twq_pool *pool, bool may_start)
{
	if (twq_free_places(pool, may_start) > 0)
		return TWQ_ENQUEUE;
	if (may_start && (twq_prefers_new_worker(pool) ||
			  (twq_workers(pool) < pool->config.max && !twq_is_unbounded(pool))))
		return TWQ_START_WORKER;
	return TWQ_FULL;
}

/* For a task that waits in the ring while its worker starts, and stays there if that fails. */
static enum twq_verdict twq_admit_to_ring(const struct twq_pool *pool,
					  const struct twq_deferred *later)
{
	return twq_admit(pool,
			 !later->may_not_start && twq_queue_length(pool) < twq_queue_size(pool));
}

static bool twq_run_queue_has_room(struct twq_pool *pool,
				   struct twq_capacity *capacity __always_unused,
				   bool is_urgent __always_unused, const struct twq_deferred *later)
{
	return twq_admit_to_ring(pool, later) != TWQ_FULL;
}

static void twq_run_queue_put(struct twq_pool *pool, struct twq_capacity *capacity __always_unused,
			      struct twq_entry entry, struct twq_deferred *later)
{
	if (twq_admit_to_ring(pool, later) == TWQ_START_WORKER)
		twq_add_worker(pool, later);
	twq_enqueue(pool, entry);
}

static const struct twq_capacity_ops twq_run_queue_ops = {
	.has_room = twq_run_queue_has_room,
	.put = twq_run_queue_put,
};

/* Adds a worker for each queued task that would have started one, had it come now. */
static void twq_add_needed_workers(struct twq_pool *pool, struct twq_deferred *later)
{
	while (!twq_is_stopped(pool) && twq_queued(pool) && twq_prefers_new_worker(pool))
		twq_add_worker(pool, later);
}

/*
 * Credit is the number of free places, which submitters count down under the in-lock alone. Without
 * locking the pool a worker can only take a task, which leaves that number as it is, or come free,
 * which adds one to it. With @idle_only, places in the queue are left out.
 */
static inline void twq_grant_credit(struct twq_pool *pool, bool idle_only)
{
	struct twq_admission *admission = &pool->admission;

	twq_assert_locked(pool);
	admission->has_credit = twq_is_running(pool) && !twq_is_below_core(pool) &&
				!twq_workers_need_attention(pool);
	admission->credit = admission->has_credit ? twq_free_places(pool, true) : 0;
	if (idle_only)
		admission->credit = min(admission->credit, twq_spare_workers(pool));
	admission->seen_finished = twq_times_come_free(pool);
}

/* Until the next commit, every submit locks the pool. */
static void twq_revoke_credit(struct twq_pool *pool)
{
	twq_assert_locked(pool);
	pool->admission.has_credit = false;
	pool->admission.credit = 0;
}

static inline bool twq_has_credit(struct twq_pool *pool)
{
	struct twq_admission *admission = &pool->admission;
	unsigned int finished;

	twq_assert_held(&pool->in_lock);
	if (likely(admission->credit > 0))
		return true;
	if (!admission->has_credit)
		return false;
	finished = twq_times_come_free(pool);
	admission->credit += (int)(finished - admission->seen_finished);
	admission->seen_finished = finished;
	return admission->credit > 0;
}

/* Takes an entry, for twq_enqueue() to follow; or else changes nothing. */
static __always_inline bool twq_spend_credit(struct twq_pool *pool, struct twq_entry entry)
{
	struct twq_task *task = twq_entry_task(entry);

	if (unlikely(!twq_has_credit(pool) || (task && !twq_task_claim(task, pool))))
		return false;
	pool->admission.credit--;
	twq_count_taken(pool, entry);
	return true;
}

/* Likewise, for an entry that may turn out to need more than a place. */
static __always_inline bool twq_take_on_credit(struct twq_pool *pool, struct twq_entry entry)
{
	struct twq_task *task = twq_entry_task(entry);

	return likely(!task || !(task->deadline_ns || task->type)) && twq_spend_credit(pool, entry);
}

#endif
