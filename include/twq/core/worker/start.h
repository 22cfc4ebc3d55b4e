/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Starting threads, and what follows when one will not start. */
#ifndef TWQ_CORE_WORKER_START_H
#define TWQ_CORE_WORKER_START_H

#include <twq/core/pool/log.h>
#include <twq/core/submit/admission.h>
#include <twq/core/task/holder.h>

#define TWQ_FIRST_RETRY_NS TWQ_MSEC
#define TWQ_LAST_RETRY_NS TWQ_SEC

enum twq_role {
	TWQ_WORKER,
	TWQ_ONE_OFF,
	TWQ_TIMER_THREAD,
};

/*
 * A task that a submitter gives to a thread that it starts, past the queue. Neither is counted until
 * the thread is sure to exist, which whichever of the two locks the pool first finds out.
 */
struct twq_handover {
	struct twq_entry entry;
	enum twq_role role;
	struct twq_worker *worker; /* NULL once it has been counted */
};

/* The pool is unlocked, and the thread has been counted. @handover may be NULL. */
static int twq_start_thread(struct twq_pool *pool, enum twq_role role,
			    struct twq_handover *handover)
{
	struct twq_worker *worker = twq_alloc(pool->layers->worker_size);
	char suffix[12] = "timer";
	struct twq_thread_request request = {
		.main = twq_thread_run,
		.defaults = &pool->threads.defaults,
		.hooks = &pool->config.hooks,
		.pool_name = pool->config.name,
		.suffix = suffix,
		.stack_kib = twq_load(&pool->threads.stack_kib),
		.is_helper = role == TWQ_TIMER_THREAD,
	};

	if (!worker)
		return -ENOMEM;
	worker->pool = pool;
	worker->is_worker = role == TWQ_WORKER;
	worker->handover = handover;
	if (handover)
		handover->worker = worker;
	if (role != TWQ_TIMER_THREAD) {
		worker->number = twq_atomic_add(&pool->workers.numbers, 1) + 1;
		twq_print(&(struct twq_text){ suffix, sizeof(suffix), 0 }, "%u", worker->number);
	}
	if (twq_thread_start(&worker->thread, &request)) {
		twq_free(worker);
		return -ENOMEM;
	}
	return 0;
}

static void twq_log_retry(struct twq_pool *pool, struct twq_callback *callback __always_unused)
{
	twq_say(pool, "a worker could not be started; trying again");
}

static void twq_retry_start(struct twq_pool *pool, struct twq_timer *timer __always_unused,
			    struct twq_deferred *later)
{
	twq_assert_locked(pool);
	pool->workers.retrying = false;
	if (twq_rate_limit(&pool->workers.retry_log))
		twq_defer_callback(pool, later, twq_log_retry);
	twq_add_needed_workers(pool, later);
}

/* Returns false if there is nobody to try again, or a destroy has waited long enough. */
static bool twq_plan_retry(struct twq_pool *pool)
{
	struct twq_workers *workers = &pool->workers;

	if (workers->retrying)
		return true;
	if ((!TWQ_HAS_ATOMIC_CONTEXT && !twq_has_timer_thread(pool)) ||
	    (twq_is_destroying(pool) && workers->retry_delay == TWQ_LAST_RETRY_NS))
		return false;
	workers->retrying = true;
	workers->retry_delay =
		min(2 * workers->retry_delay ?: TWQ_FIRST_RETRY_NS, TWQ_LAST_RETRY_NS);
	/* A shell with atomic contexts has a thread of its own, which needs no starting. */
	if (TWQ_HAS_ATOMIC_CONTEXT)
		twq_call_port(pool, workers->retry_delay);
	else
		twq_timer_arm(pool, &workers->retry_timer, twq_deadline(workers->retry_delay),
			      twq_retry_start);
	return true;
}

/* Takes back the count of workers that would not start. Tasks wait for the next try, or fail. */
static void twq_start_failed(struct twq_pool *pool, unsigned int count, struct twq_deferred *later)
{
	twq_assert_locked(pool);
	pool->workers.count -= count;
	later->start_failed = true;
	later->may_not_start = true;
	if (!twq_workers(pool))
		twq_refuse_blocked(pool, twq_run_queue(pool), -ENOMEM, later);
	if (!twq_runnable(pool) || !twq_prefers_new_worker(pool) || twq_plan_retry(pool))
		return;
	/* One thread does this at a time, or callbacks that submit and fail in turn would nest. */
	later->fails_tasks |= !pool->workers.failing;
	pool->workers.failing = true;
}

/* Fails one task that no worker is left to run, or finds that there is none. */
static void twq_fail_next_task(struct twq_pool *pool, struct twq_deferred *later)
{
	struct twq_entry entry;

	if (!twq_workers(pool)) {
		twq_refuse_blocked(pool, twq_run_queue(pool), -ENOMEM, later);
		if (twq_drain_one(pool, &entry, false, later)) {
			twq_drop(pool, entry, TWQ_TASK_FAILED, later);
			return;
		}
	}
	later->fails_tasks = false;
	pool->workers.failing = false;
}

/* The pool is unlocked. Returns how many of @count workers it could start. */
static unsigned int twq_start_workers(struct twq_pool *pool, unsigned int count)
{
	unsigned int started = 0;

	while (started < count && !twq_start_thread(pool, TWQ_WORKER, NULL))
		started++;
	return started;
}

static void twq_count_starts(struct twq_pool *pool, unsigned int started,
			     struct twq_deferred *later)
{
	unsigned int failed = later->starts - started;

	twq_assert_locked(pool);
	pool->workers.started += started;
	later->starts = 0;
	if (failed)
		twq_start_failed(pool, failed, later);
}

static void twq_leave_starts_to_port(struct twq_pool *pool, struct twq_deferred *later)
{
	pool->workers.unstarted += later->starts;
	later->starts = 0;
	twq_call_port(pool, 0);
}

/* For the port's thread. */
static void twq_take_over_starts(struct twq_pool *pool, struct twq_deferred *later)
{
	twq_assert_locked(pool);
	later->is_port = true;
	later->starts += pool->workers.unstarted;
	pool->workers.unstarted = 0;
	if (pool->workers.retrying)
		twq_retry_start(pool, NULL, later);
}

/* The task counts as running from here on. twq_start_thread() and twq_end_handover() follow. */
static void twq_begin_handover(struct twq_pool *pool, struct twq_handover *handover,
			       struct twq_deferred *later)
{
	twq_assert_locked(pool);
	if (handover->role == TWQ_WORKER) {
		twq_count_worker(pool, later);
		pool->workers.busy++;
	} else {
		pool->workers.one_offs++;
		twq_count_aside(pool, 1);
	}
	pool->workers.handovers++;
	if (twq_entry_task(handover->entry))
		twq_task_set_state(twq_entry_task(handover->entry), TWQ_TASK_RUNNING);
}

static void twq_confirm_handover(struct twq_pool *pool, struct twq_handover *handover)
{
	struct twq_worker *worker = handover->worker;

	twq_assert_locked(pool);
	pool->workers.handovers--;
	pool->workers.started += worker->is_worker;
	twq_count_taken(pool, handover->entry);
	worker->run.entry = handover->entry;
	worker->handover = NULL;
	handover->worker = NULL;
}

static void twq_end_handover(struct twq_pool *pool, struct twq_handover *handover, bool started,
			     struct twq_deferred *later)
{
	if (started) {
		if (handover->worker)
			twq_confirm_handover(pool, handover);
		return;
	}
	if (twq_entry_task(handover->entry))
		twq_task_set_state(twq_entry_task(handover->entry), TWQ_TASK_QUEUED);
	pool->workers.handovers--;
	if (handover->role == TWQ_WORKER) {
		pool->workers.busy--;
		twq_start_failed(pool, 1, later);
	} else {
		pool->workers.one_offs--;
		twq_count_aside(pool, -1);
	}
}

#endif
