/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Queues by id, since an item has no room for a pointer. The table grows by blocks that double in
 * size and never move. So the id in a pending item, whose queue cannot go, is looked up without a lock.
 */
#ifndef TWQ_CORE_WORKQUEUE_ID_H
#define TWQ_CORE_WORKQUEUE_ID_H

#include <twq/core/workqueue/types.h>

/* Ids begin at the size of the first block, so the highest bit of one says which block it is in. */
#define TWQ_FIRST_ID_BITS 4

union twq_id_slot {
	struct twq_workqueue_struct *wq;
	unsigned int next_free; /* 0 ends the list */
};

/* Changes need the mutex of twq_workqueues. */
static struct {
	union twq_id_slot *block[31 - TWQ_FIRST_ID_BITS];
	unsigned int used; /* how many ids have ever been given out */
	unsigned int first_free;
} twq_ids;

static inline unsigned int twq_block_of_id(unsigned int id)
{
	return 31 - __builtin_clz(id) - TWQ_FIRST_ID_BITS;
}

static inline unsigned int twq_id_block_size(unsigned int block)
{
	return 1U << (TWQ_FIRST_ID_BITS + block);
}

static inline union twq_id_slot *twq_slot_of_id(unsigned int id)
{
	unsigned int block = twq_block_of_id(id);

	return &twq_ids.block[block][id - twq_id_block_size(block)];
}

/* Returns 0 for want of memory. */
static unsigned int twq_unused_id(void)
{
	unsigned int id = twq_id_block_size(0) + twq_ids.used, block = twq_block_of_id(id);

	if (block == ARRAY_SIZE(twq_ids.block))
		return 0;
	if (!twq_ids.block[block])
		twq_ids.block[block] =
			twq_alloc_array(twq_id_block_size(block), sizeof(union twq_id_slot));
	if (!twq_ids.block[block])
		return 0;
	twq_ids.used++;
	return id;
}

/* Returns false for want of memory. */
static bool twq_give_id(struct twq_workqueue_struct *wq)
{
	twq_assert_mutex_held(&twq_workqueues.mutex);
	wq->id = twq_ids.first_free ?: twq_unused_id();
	if (!wq->id)
		return false;
	if (twq_ids.first_free)
		twq_ids.first_free = twq_slot_of_id(wq->id)->next_free;
	twq_slot_of_id(wq->id)->wq = wq;
	return true;
}

static void twq_take_back_id(const struct twq_workqueue_struct *wq)
{
	twq_assert_mutex_held(&twq_workqueues.mutex);
	twq_slot_of_id(wq->id)->next_free = twq_ids.first_free;
	twq_ids.first_free = wq->id;
}

/* No queue is left. */
static inline void twq_free_ids(void)
{
	for (unsigned int i = 0; i < ARRAY_SIZE(twq_ids.block) && twq_ids.block[i]; i++)
		twq_free_array(twq_ids.block[i], twq_id_block_size(i), sizeof(union twq_id_slot));
	memset(&twq_ids, 0, sizeof(twq_ids));
}

#endif
