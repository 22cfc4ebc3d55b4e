/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The size of a pool's ring, which for an unbounded queue follows the load. */
#ifndef TWQ_CORE_QUEUE_SIZE_H
#define TWQ_CORE_QUEUE_SIZE_H

#include <twq/core/submit/admission.h>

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
	       size > twq_ring_size_of(&pool->config) && !pool->config.reclaim;
}

/* Allocates what new settings need, which may be nothing. The pool is unlocked. */
static int twq_prepare_storage(struct twq_pool *pool, const struct twq_config *config,
			       struct twq_storage *storage)
{
	unsigned int size = twq_ring_size_of(config), present;
	bool is_needed, can_shrink;

	twq_lock_pool(pool);
	present = pool->queue.ring.storage.size;
	is_needed = size > present || config->histograms != pool->config.histograms;
	can_shrink = config->queue != TWQ_UNBOUNDED && size < present &&
		     size >= twq_ring_size_for(twq_ring_count(&pool->queue.ring));
	twq_unlock_pool(pool);
	/* Whatever is queued by then must be sure to fit. */
	if (is_needed)
		return twq_storage_alloc(storage, max(size, present), config->histograms);
	/* The change does not depend on this, and so does not fail with it. */
	if (can_shrink)
		twq_storage_alloc(storage, size, config->histograms);
	return 0;
}

/* Revokes credit, and moves the ring into @storage if that suits. Leaves the unused one there. */
static void twq_offer_storage(struct twq_pool *pool, struct twq_storage *storage)
{
	struct twq_ring *ring = &pool->queue.ring;

	/* Credit counts places in the present ring, and a smaller one would overflow. */
	twq_revoke_credit(pool);
	/* Lowering the queue drops nothing, so the ring may have to stay large. */
	if (storage->size >= twq_ring_size_of(&pool->config) &&
	    storage->size >= twq_ring_size_for(twq_ring_count(ring)) &&
	    !!storage->stamps == pool->config.histograms && twq_pool_state(pool) < TWQ_TIDYING)
		twq_ring_move(ring, storage);
}

/* Doubles the ring if it is full, or shrinks it if it is oversized. The pool is unlocked. */
static int twq_resize_ring(struct twq_pool *pool)
{
	struct twq_ring *ring = &pool->queue.ring;
	struct twq_storage storage;
	unsigned int from, to;
	bool stamped;

	twq_lock_pool(pool);
	from = ring->storage.size;
	to = twq_ring_is_oversized(pool) ? twq_ring_size_of(&pool->config) : from;
	if (twq_ring_count(ring) + pool->config.max >= twq_queue_size(pool))
		to = 2 * from;
	stamped = pool->config.histograms;
	twq_unlock_pool(pool);
	if (to == from)
		return 0;
	if (to > TWQ_MAX_RING_SIZE || twq_storage_alloc(&storage, to, stamped))
		return -ENOMEM;
	twq_lock_pool(pool);
	/* Another thread may have been first. */
	if (ring->storage.size == from)
		twq_offer_storage(pool, &storage);
	twq_unlock_pool(pool);
	twq_storage_free(&storage);
	return 0;
}

/* A pool that is kept in memory after this is empty for good, so nothing looks at the slots. */
static void twq_queue_destroy(struct twq_pool *pool)
{
	struct twq_storage storage = pool->queue.ring.storage;

	twq_storage_free(&storage);
}

#endif
