/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * A timer is a heap node with a function, which the pool's timer thread calls with the pool locked.
 * Arming one neither sleeps nor allocates. Its function may defer an action on any other pool, so
 * several pools can do with the timers of one.
 */
#ifndef TWQ_CORE_POOL_TIMER_H
#define TWQ_CORE_POOL_TIMER_H

#include <twq/core/pool/state.h>

/* The pool must be committed afterwards, so that the thread hears of an earlier time. */
static void twq_timer_arm(struct twq_pool *pool, struct twq_timer *timer, int64_t time,
			  void (*fire)(struct twq_pool *pool, struct twq_timer *timer,
				       struct twq_deferred *later))
{
	twq_assert_locked(pool);
	timer->fire = fire;
	twq_heap_insert(&pool->timers.heap, &timer->node, time);
}

/* @timer must be armed. Once it has been, its @fire says whether it still is. */
static void twq_timer_disarm(struct twq_pool *pool, struct twq_timer *timer)
{
	twq_assert_held(&pool->out_lock);
	twq_heap_remove(&pool->timers.heap, &timer->node);
	timer->fire = NULL;
}

/* The earliest timer, at the cost of any sorting that it takes to be sure of that. */
static inline struct twq_timer *twq_first_timer(struct twq_pool *pool)
{
	struct twq_heap *heap = &pool->timers.heap;

	while (!twq_heap_first(heap) && heap->unsorted.length)
		twq_heap_sort_one(heap);
	return heap->root ? container_of(heap->root, struct twq_timer, node) : NULL;
}

static inline int64_t twq_first_timer_time(const struct twq_pool *pool)
{
	return twq_heap_first_time(&pool->timers.heap);
}

static inline bool twq_has_timer_thread(const struct twq_pool *pool)
{
	/* Pairs with twq_keep_time(). */
	return twq_load_acquire(&pool->timers.has_thread);
}

/* Whether an armed timer will fire. */
static bool twq_timers_work(const struct twq_pool *pool)
{
	return pool->timers.has_thread || pool->timers.wants_thread;
}

/* For a caller that cannot sleep, and so cannot start the timer thread itself. */
static void twq_want_timer_thread(struct twq_pool *pool)
{
	twq_assert_locked(pool);
	pool->timers.wants_thread = true;
	twq_call_port(pool, 0);
}

#endif
