/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The size of a pool's ring, which for an unbounded queue follows the load. */
#ifndef TWQ_CORE_QUEUE_SIZE_H
#define TWQ_CORE_QUEUE_SIZE_H

#include <twq/core/pool/state.h>

#define TWQ_FIRST_UNBOUNDED_QUEUE 1024U
#define TWQ_MAX_RING_SIZE (1U << 30)
/* A ring up to this size is kept between bursts. */
#define TWQ_KEPT_RING_SIZE (1U << 16)

/* The ring holds the queue, and a task on its way to each worker. */
static unsigned int twq_ring_size_of(const struct twq_config *config)
{
	unsigned int queue = config->queue;

	return twq_ring_size_for(config->max +
				 (queue == TWQ_UNBOUNDED ? TWQ_FIRST_UNBOUNDED_QUEUE : queue));
}

/* Whether a burst has left the ring much larger than the settings ask for. */
static bool twq_ring_is_oversized(const struct twq_pool *pool)
{
	unsigned int size = pool->queue.ring.storage.size;

	twq_assert_locked(pool);
	return size > TWQ_KEPT_RING_SIZE && !twq_ring_count(&pool->queue.ring) &&
	       size > twq_ring_size_of(&pool->config);
}

/* Says which storage the ring should move to: twice its size, or else what the settings ask for. */
static struct twq_storage_plan twq_plan_storage(const struct twq_pool *pool, bool grows)
{
	twq_assert_locked(pool);
	return (struct twq_storage_plan){
		.size = grows ? 2 * pool->queue.ring.storage.size : twq_ring_size_of(&pool->config),
		.stamped = pool->config.histograms,
	};
}

/* Allocates what a change of settings needs, which may be nothing. The pool is unlocked. */
static int twq_prepare_storage(struct twq_pool *pool, const struct twq_config *config,
			       struct twq_storage *storage)
{
	struct twq_storage_plan plan = { twq_ring_size_of(config), config->histograms };
	bool differs, can_shrink;

	twq_lock_pool(pool);
	differs = plan.size != twq_ring_size_of(&pool->config) ||
		  plan.stamped != pool->config.histograms;
	/* To gain or lose its stamps, the ring must be sure to fit. */
	if (plan.stamped != pool->config.histograms)
		plan.size = max(plan.size, pool->queue.ring.storage.size);
	/* An earlier change may have found the ring too full to shrink. */
	can_shrink = config->queue != TWQ_UNBOUNDED && plan.size < pool->queue.ring.storage.size &&
		     plan.size >= twq_ring_size_for(twq_ring_count(&pool->queue.ring));
	twq_unlock_pool(pool);
	if (differs)
		return twq_storage_alloc(storage, plan);
	/* The change does not depend on this, and so does not fail with it. */
	if (can_shrink)
		twq_storage_alloc(storage, plan);
	return 0;
}

/* Moves the ring into @storage if that still suits. Leaves there whichever is not in use. */
static void twq_offer_storage(struct twq_pool *pool, struct twq_storage *storage)
{
	struct twq_ring *ring = &pool->queue.ring;

	twq_assert_locked(pool);
	/* Lowering the queue drops nothing, so the ring may have to stay large. */
	if (storage->size >= twq_ring_size_of(&pool->config) &&
	    storage->size >= twq_ring_size_for(twq_ring_count(ring)) &&
	    !!storage->stamps == pool->config.histograms && twq_pool_state(pool) < TWQ_TIDYING)
		twq_ring_move(ring, storage);
}

/* The pool is unlocked, and the caller has a hold on it. */
static int twq_grow_ring(struct twq_pool *pool, struct twq_storage_plan plan)
{
	struct twq_storage storage;

	if (plan.size > TWQ_MAX_RING_SIZE || twq_storage_alloc(&storage, plan))
		return -ENOMEM;
	twq_lock_pool(pool);
	/* Another submitter may have been first. */
	if (plan.size > pool->queue.ring.storage.size)
		twq_offer_storage(pool, &storage);
	twq_unlock_pool(pool);
	twq_storage_free(&storage);
	return 0;
}

static int twq_queue_init(struct twq_pool *pool, const struct twq_config *config,
			  const struct twq_capacity_ops *ops)
{
	struct twq_storage_plan plan = { twq_ring_size_of(config), config->histograms };
	struct twq_storage storage;

	if (twq_storage_alloc(&storage, plan))
		return -ENOMEM;
	twq_ring_move(&pool->queue.ring, &storage);
	pool->queue.capacity.ops = ops;
	return 0;
}

/* A pool that is kept in memory after this is empty for good, so nothing looks at the slots. */
static void twq_queue_destroy(struct twq_pool *pool)
{
	struct twq_storage storage = pool->queue.ring.storage;

	twq_storage_free(&storage);
}

#endif
