/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A pool's locks, its state, and what keeps it alive. */
#ifndef TWQ_CORE_POOL_STATE_H
#define TWQ_CORE_POOL_STATE_H

#include <twq/core/lib/time.h>
#include <twq/core/pool/types.h>

/* The caller has the in-lock. */
static inline void twq_lock_rest_of_pool(struct twq_pool *pool)
{
	twq_lock(&pool->out_lock);
	if (unlikely(pool->has_local_queues))
		pool->layers->close_local_queues(pool);
}

static inline void twq_lock_pool(struct twq_pool *pool)
{
	twq_lock(&pool->in_lock);
	twq_lock_rest_of_pool(pool);
}

/* This only unlocks. Whoever has changed the pool calls twq_commit() instead. */
static inline void twq_unlock_pool(struct twq_pool *pool)
{
	twq_unlock(&pool->out_lock);
	twq_unlock(&pool->in_lock);
}

#define twq_assert_locked(pool)                     \
	do {                                        \
		twq_assert_held(&(pool)->in_lock);  \
		twq_assert_held(&(pool)->out_lock); \
	} while (0)

static inline void twq_deferred_init(struct twq_deferred *later)
{
	/* The rest is large, and is written before it is read. */
	memset(later, 0, offsetof(struct twq_deferred, wakeups));
	later->wakeups.count = 0;
	later->callback.call = NULL;
}

/* Locks the pool in order to change it. twq_commit() follows. */
static inline void twq_begin(struct twq_pool *pool, struct twq_deferred *later)
{
	twq_deferred_init(later);
	twq_lock_pool(pool);
}

static inline void twq_defer_action(struct twq_deferred *later, struct twq_action *action)
{
	twq_list_append(&later->actions, &action->link);
}

enum twq_state twq_pool_state(const struct twq_pool *pool)
{
	/* Pairs with twq_advance_state(), so that "terminated" shows all that tasks did. */
	return twq_load_acquire(&pool->life.state);
}

const char *twq_pool_name(const struct twq_pool *pool)
{
	return pool->config.name;
}

/* No pool has this tag. */
#define TWQ_ANY_TAG 255

static inline unsigned char twq_pool_tag(const struct twq_pool *pool)
{
	return pool->life.tag;
}

/* For a pool that nobody else knows of yet. */
static void twq_pool_enrol(struct twq_pool *pool, unsigned char tag, enum twq_freezing freezing)
{
	pool->life.tag = tag;
	pool->life.freezing = freezing;
}

static void twq_advance_state(struct twq_pool *pool, enum twq_state state)
{
	twq_assert_locked(pool);
	if (state > pool->life.state) {
		/* Pairs with twq_pool_state(). */
		twq_store_release(&pool->life.state, state);
		twq_trace(state, pool, state);
	}
}

static inline bool twq_is_running(const struct twq_pool *pool)
{
	return twq_load(&pool->life.state) == TWQ_RUNNING;
}

static inline bool twq_is_stopped(const struct twq_pool *pool)
{
	return twq_pool_state(pool) >= TWQ_STOP;
}

static inline bool twq_is_destroying(const struct twq_pool *pool)
{
	return twq_load(&pool->life.destroying);
}

static inline bool twq_is_forked(const struct twq_pool *pool)
{
	return pool->life.forked;
}

/* Whether the caller may give the pool new work. */
static bool twq_is_open(struct twq_pool *pool)
{
	twq_assert_locked(pool);
	return twq_is_running(pool) || (!twq_is_stopped(pool) && pool->layers->exempts(pool));
}

/* Keeps the pool from terminating until twq_begin_again(). */
static inline void twq_add_hold(struct twq_pool *pool)
{
	twq_assert_locked(pool);
	pool->life.holds++;
}

static void twq_pool_get(struct twq_pool *pool)
{
	twq_atomic_add(&pool->life.references, 1);
}

/* It never sleeps: a destroy has freed all but the struct. */
static void twq_pool_put(struct twq_pool *pool)
{
	if (twq_atomic_add(&pool->life.references, -1) == 1)
		pool->layers->free(pool);
}

/* Has the port's thread call twq_run_deferred() after @delay, unless it is going to already. */
static void twq_call_port(struct twq_pool *pool, int64_t delay)
{
	twq_assert_locked(pool);
	if (!pool->life.deferring) {
		pool->life.deferring = true;
		twq_add_hold(pool);
		twq_defer(&pool->life.deferral, delay);
	}
}

/*
 * Whether the pool is to start no task, because the system is being suspended. While it freezes, a
 * pool that @is_awaited goes on, since the waiter may be a task that has to return first.
 */
static inline bool twq_freezer_pauses(const struct twq_pool *pool, bool is_awaited)
{
	return unlikely(pool->life.freezing) && pool->config.freezable && !pool->life.destroying &&
	       (pool->life.freezing == TWQ_FROZEN || !(is_awaited || pool->life.idle_waiters));
}

#endif
