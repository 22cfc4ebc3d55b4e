/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The thread that fires a pool's timers. It starts when it is first needed, sleeps until the next
 * time of interest, and is the last to leave. The port's thread, which is here too, does for a
 * caller that cannot sleep whatever would have to.
 */
#ifndef TWQ_CORE_POOL_TIMER_THREAD_H
#define TWQ_CORE_POOL_TIMER_THREAD_H

#include <twq/core/pool/shutdown.h>

#define TWQ_TIMERS_PER_LOCK 64

static void twq_fire_timers(struct twq_pool *pool, struct twq_deferred *later)
{
	int64_t now = twq_now();

	for (int i = 0; i < TWQ_TIMERS_PER_LOCK && twq_first_timer_time(pool) <= now &&
			!twq_has_callback(later);
	     i++) {
		struct twq_heap_node *due = twq_heap_step(&pool->timers.heap, now);

		if (due) {
			struct twq_timer *timer = container_of(due, struct twq_timer, node);
			typeof(timer->fire) fire = timer->fire;

			twq_timer_disarm(pool, timer);
			fire(pool, timer, later);
		}
	}
}

/* Returns with the pool locked, when nothing else of it is left. */
static void twq_keep_time(struct twq_pool *pool, struct twq_deferred *later)
{
	twq_parker_init(&pool->timers.parker);
	for (;;) {
		enum twq_state requested =
			twq_atomic_swap(&pool->timers.requested_state, TWQ_RUNNING);
		int64_t alarm;

		if (requested != TWQ_RUNNING)
			twq_close(pool, &(struct twq_closing){ .state = requested });
		twq_begin(pool, later);
		/* Starting a kthread can take as long as memory is short, and timers must go on. */
		later->leaves_starts = true;
		pool->timers.alarm = 0;
		twq_fire_timers(pool, later);
		if (twq_is_spent(pool))
			break;
		alarm = twq_first_timer_time(pool);
		pool->timers.alarm = alarm;
		twq_commit(pool, later);
		twq_between_tasks();
		twq_park(&pool->timers.parker, alarm, TWQ_UNINTERRUPTIBLE);
	}
	/* Pairs with twq_has_timer_thread(), so that whoever misses the thread sees the state. */
	twq_store_release(&pool->timers.has_thread, false);
}

/* The pool is unlocked, and the caller has a hold on it. */
static int twq_start_timer_thread(struct twq_pool *pool)
{
	int ret = 0;

	twq_mutex_lock(&pool->mutex);
	if (!twq_has_timer_thread(pool) && !twq_is_stopped(pool)) {
		ret = twq_start_thread(pool, TWQ_TIMER_THREAD, NULL);
		twq_lock_pool(pool);
		twq_store(&pool->timers.has_thread, !ret);
		twq_unlock_pool(pool);
	}
	twq_mutex_unlock(&pool->mutex);
	return ret;
}

/*
 * Has the timer thread close the pool. This is safe in a signal handler: it takes no lock, and the
 * thread that was interrupted may hold any. Returns false if there is no such thread.
 */
static inline bool twq_request_closing(struct twq_pool *pool, enum twq_state state)
{
	if (!twq_has_timer_thread(pool))
		return false;
	if (state == TWQ_STOP)
		twq_atomic_swap(&pool->timers.requested_state, state);
	else
		twq_atomic_cas(&pool->timers.requested_state, TWQ_RUNNING, state);
	twq_wake(twq_unpark(&pool->timers.parker));
	return true;
}

static inline void twq_run_deferred(struct twq_deferral *deferral)
{
	struct twq_pool *pool = container_of(deferral, struct twq_pool, life.deferral);
	struct twq_deferred later;
	bool wants_timer_thread;

	twq_begin(pool, &later);
	pool->life.deferring = false;
	wants_timer_thread = pool->timers.wants_thread;
	twq_list_splice(&later.actions, &pool->life.actions);
	twq_take_over_starts(pool, &later);
	twq_commit(pool, &later);
	if (wants_timer_thread)
		twq_start_timer_thread(pool);
	twq_begin_again(pool, &later);
	/* If that has failed, it is tried again for as long as a task may need a timer. */
	pool->timers.wants_thread &=
		!pool->timers.has_thread && !twq_is_stopped(pool) &&
		(twq_backlog(pool) || twq_busy_workers(pool) || twq_guests(pool));
	if (wants_timer_thread && pool->timers.wants_thread)
		twq_call_port(pool, TWQ_LAST_RETRY_NS / 10);
	twq_commit(pool, &later);
}

#endif
