/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The size of a pool's ring, which for an unbounded queue follows the load. */
#ifndef TWQ_CORE_RESIZE_H
#define TWQ_CORE_RESIZE_H

#include <twq/core/settle.h>

#define TWQ_FIRST_UNBOUNDED_QUEUE 1024U
#define TWQ_MAX_RING_SIZE (1U << 30)
/* A ring up to this size is kept between bursts. */
#define TWQ_KEPT_RING_SIZE (1U << 16)

/* The ring holds the queue, and a task in hand-off to each worker. */
static unsigned int twq_ring_size_of(const struct twq_config *config)
{
	return twq_ring_size_for(config->max + (config->queue == TWQ_UNBOUNDED ?
							TWQ_FIRST_UNBOUNDED_QUEUE :
							config->queue));
}

/* Needs the pool locked. */
static bool twq_ring_is_oversized(const struct twq_pool *pool)
{
	unsigned int size = pool->ring.storage.size;

	return size > TWQ_KEPT_RING_SIZE && !twq_ring_count(&pool->ring) &&
	       size > twq_ring_size_of(&pool->config);
}

/* Needs the pool locked and its mutex. Leaves whichever storage is not in use in @storage. */
static void twq_offer_storage(struct twq_pool *pool, struct twq_storage *storage)
{
	/* Lowering the queue drops nothing, so the ring may have to stay large. */
	if (storage->slots && twq_ring_size_for(twq_ring_count(&pool->ring)) <= storage->size)
		twq_ring_move(&pool->ring, storage);
}

/* Needs the pool locked, and unlocks it meanwhile. Does nothing if another resize comes first. */
static int twq_resize_ring(struct twq_pool *pool, unsigned int size)
{
	unsigned int old_size = pool->ring.storage.size;
	struct twq_storage storage = {};
	int ret = 0;

	if (size > TWQ_MAX_RING_SIZE)
		return -ENOMEM;
	twq_step_out(pool);
	twq_mutex_lock(&pool->mutex);
	if (pool->ring.storage.size == old_size && size >= twq_ring_size_of(&pool->config))
		ret = twq_storage_alloc(&storage, size, pool->config.histograms);
	twq_lock_pool(pool);
	twq_offer_storage(pool, &storage);
	twq_settle(pool, TWQ_START_LATER);
	twq_mutex_unlock(&pool->mutex);
	twq_storage_free(&storage);
	twq_step_back_in(pool);
	return ret;
}

#endif
