/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A worker without a task: it spins, sleeps or retires. worker/count.h has the argument. */
#ifndef TWQ_CORE_WORKER_IDLE_H
#define TWQ_CORE_WORKER_IDLE_H

#include <twq/core/queue/size.h>
#include <twq/core/task/run.h>
#include <twq/core/worker/contention.h>
#include <twq/core/worker/placement.h>

/* So many tasks in a row, without a wait between them, are taken for a flood. */
#define TWQ_FLOOD_STREAK 4

static __always_inline bool twq_take_task(struct twq_pool *pool, struct twq_worker *worker,
					  bool follows)
{
	struct twq_entry entry;
	int64_t queued_at;

	if (!twq_dequeue(pool, &entry, &queued_at))
		return false;
	pool->workers.busy++;
	twq_start_run(pool, &worker->run, entry, queued_at, follows);
	return true;
}

static bool twq_has_nothing_to_take(void *pool)
{
	return twq_queue_looks_empty(pool);
}

/* While it is off its CPU, other submitters take it for a woken worker that is late. */
static bool twq_yield_for_task(void *arg)
{
	struct twq_pool *pool = arg;

	if (!twq_queue_looks_empty(pool))
		return false;
	twq_atomic_add(&pool->idle.waking, 1);
	twq_yield();
	twq_atomic_add(&pool->idle.waking, -1);
	return twq_queue_looks_empty(pool);
}

/* Looks at the ring until @deadline without locking the pool. Finding a task ends the spinning. */
static bool twq_spin_for_task(struct twq_pool *pool, struct twq_worker *worker, int64_t deadline)
{
	bool (*must_wait)(void *pool) =
		worker->yields && deadline ? twq_yield_for_task : twq_has_nothing_to_take;
	bool found = false, attention = false;

	while (!found && !attention && twq_spin_while(must_wait, pool, deadline)) {
		twq_lock(&pool->out_lock);
		attention = pool->workers.attention;
		found = !attention && twq_take_task(pool, worker, false);
		twq_unlock(&pool->out_lock);
	}
	if (found && twq_atomic_add(&pool->idle.spinning, -1) == 1) {
		twq_lock(&pool->in_lock);
		if (twq_queue_looks_empty(pool))
			twq_unlock(&pool->in_lock);
		else
			twq_unlock_and_wake_worker(pool);
	}
	return found;
}

/* When an idle worker's keep-alive runs out. */
static int64_t twq_retirement_time(const struct twq_pool *pool, int64_t idle_since)
{
	if ((twq_workers(pool) <= pool->config.core && !pool->config.core_timeout) ||
	    twq_must_keep_worker(pool) || (twq_is_paused(pool) && twq_runnable(pool)))
		return TWQ_FOREVER;
	return twq_time_add(idle_since, pool->config.keepalive_ns);
}

/* The worker counts as spinning again when this returns. */
static void twq_commit_and_sleep(struct twq_pool *pool, struct twq_worker *worker, int64_t deadline,
				 struct twq_deferred *later)
{
	struct twq_wait wait = { .deadline = deadline };

	worker->asleep = 1;
	twq_list_append(&pool->idle.asleep, &worker->sleep_link);
	twq_commit(pool, later);
	if (twq_park_while(&worker->asleep, worker->frame.parker, &wait)) {
		twq_lock(&pool->in_lock);
		if (worker->asleep)
			twq_end_sleep(pool, worker);
		twq_unlock(&pool->in_lock);
	}
	twq_atomic_add(&pool->idle.waking, -1);
}

/* Spinning pays only if tasks usually come before it would end, so a worker keeps an average. */
static void twq_note_idle_time(struct twq_worker *worker, int64_t duration)
{
	duration = min(duration, 4 * TWQ_SPIN_NS);
	/* The tasks that it found without waiting count too. */
	if (worker->streak > 1)
		duration = (int64_t)twq_divide(duration, worker->streak);
	worker->usual_idle_ns += (duration - worker->usual_idle_ns) >> 3;
	worker->streak = 0;
}

/*
 * Gives a worker its next task. Returns false, with the pool locked, if it is to retire: that
 * decision and the worker's leaving must be one step. @attention has it lock the pool at once.
 */
static bool twq_find_task(struct twq_pool *pool, struct twq_worker *worker, bool attention,
			  struct twq_deferred *later)
{
	/* One spinning worker is enough to take the next task, and to wake another if need be. */
	unsigned int others = twq_atomic_add(&pool->idle.spinning, 1);
	bool spins = others <= twq_load(&pool->idle.backing_off) + twq_load(&pool->idle.waking) &&
		     worker->usual_idle_ns < TWQ_SPIN_NS;
	int64_t idle_since;

	if (unlikely(worker->pace.task_ns))
		twq_back_off(pool, worker);
	idle_since = twq_now();
	/* In a flood, a worker on the submitter's heels would take its cache lines for each task. */
	if (spins && !attention && worker->streak >= TWQ_FLOOD_STREAK)
		twq_spin_for(TWQ_SPIN_NS / 5);
	if (!attention && twq_spin_for_task(pool, worker, spins ? idle_since + TWQ_SPIN_NS : 0)) {
		twq_note_idle_time(worker, twq_now() - idle_since);
		return true;
	}
	worker->woken_at = idle_since;
	for (;;) {
		int64_t deadline;

		twq_check_placement(pool, worker);
		twq_begin(pool, later);
		if (twq_ring_is_oversized(pool)) {
			twq_unlock_pool(pool);
			twq_resize_ring(pool);
			twq_lock_pool(pool);
		}
		twq_atomic_add(&pool->idle.spinning, -1);
		if (twq_has_too_many_workers(pool) || twq_is_stopped(pool))
			return false;
		twq_serve(pool, twq_run_queue(pool), later);
		if (!twq_is_paused(pool) && twq_take_task(pool, worker, false)) {
			twq_commit(pool, later);
			break;
		}
		deadline = twq_retirement_time(pool, idle_since);
		if (twq_is_out_of_work(pool) || twq_has_passed(deadline))
			return false;
		twq_commit_and_sleep(pool, worker, deadline, later);
		if (twq_spin_for_task(pool, worker, 0))
			break;
	}
	twq_note_idle_time(worker, worker->woken_at - idle_since);
	return true;
}

#endif
