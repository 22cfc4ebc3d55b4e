/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * A work item's state, which is one word:
 *
 *   31           15 14            5 4      0
 *   |     count    |     shard     | flags |
 *
 * The shard is where the item was last queued, and that shard's lock covers the item. Shards are
 * never freed, so any item can be locked at any time. The count is the queue's generation while
 * the item is pending, and otherwise how many times it has been disabled.
 *
 * There are two exceptions to that lock. An item whose state is 0, and one that is marked as
 * unclaimed, may be taken by a compare-and-swap. Whoever is to change an idle item claims it first.
 */
#ifndef TWQ_CORE_WORKQUEUE_ITEM_H
#define TWQ_CORE_WORKQUEUE_ITEM_H

#include <twq/core/workqueue/types.h>

#define TWQ_WORK_PENDING 1U
#define TWQ_WORK_DELAYED 2U /* it is pending in the shard's heap */
#define TWQ_WORK_BOUNDED 4U /* it counts against its queue's bound */
#define TWQ_WORK_FLUSHED 8U /* a flusher waits for it to start */
#define TWQ_WORK_UNCLAIMED 16U /* it has started, and nothing has been done to it since */
#define TWQ_WORK_SHARD_SHIFT 5
#define TWQ_WORK_COUNT_SHIFT 15
#define TWQ_WORK_COUNT_MASK (~0U >> TWQ_WORK_COUNT_SHIFT)

_Static_assert((TWQ_MAX_CPU_GROUPS * TWQ_WORK_KINDS) << TWQ_WORK_SHARD_SHIFT <
		       1U << TWQ_WORK_COUNT_SHIFT,
	       "a shard's index must fit");

static inline struct twq_work_struct *twq_work_of_link(struct twq_link *link)
{
	return container_of(link, struct twq_work_struct, link);
}

static inline struct twq_workqueue_struct *twq_workqueue_of_link(struct twq_link *link)
{
	return container_of(link, struct twq_workqueue_struct, link);
}

static inline unsigned int twq_work_state(const struct twq_work_struct *work)
{
	return twq_load(&work->state);
}

static inline unsigned int twq_work_count(const struct twq_work_struct *work)
{
	return twq_work_state(work) >> TWQ_WORK_COUNT_SHIFT;
}

/* Whether it is pending, and not for a delay. */
static inline bool twq_work_is_queued(const struct twq_work_struct *work)
{
	return (twq_work_state(work) & (TWQ_WORK_PENDING | TWQ_WORK_DELAYED)) == TWQ_WORK_PENDING;
}

static inline void twq_set_work_state(struct twq_work_struct *work, struct twq_shard *shard,
				      unsigned int flags, unsigned int count)
{
	twq_assert_held(&shard->lock);
	/*
	 * Pairs with twq_work_pending() and twq_shard_of(). It is a full barrier, since a driver may
	 * queue or cancel and then read a flag, while another thread sets that and asks if it is pending.
	 */
	twq_atomic_swap(&work->state, count << TWQ_WORK_COUNT_SHIFT |
					      shard->index << TWQ_WORK_SHARD_SHIFT | flags);
}

bool twq_work_pending(const struct twq_work_struct *work)
{
	/* Pairs with twq_set_work_state(). */
	return twq_load_acquire(&work->state) & TWQ_WORK_PENDING;
}

static inline unsigned int twq_shard_index(unsigned int state)
{
	return (state & ((1U << TWQ_WORK_COUNT_SHIFT) - 1)) >> TWQ_WORK_SHARD_SHIFT;
}

/* NULL if the item has not been queued since it was initialised. */
static inline struct twq_shard *twq_shard_of(const struct twq_work_struct *work)
{
	/* Pairs with twq_set_work_state(), so that the shards are seen to exist. */
	unsigned int index = twq_shard_index(twq_load_acquire(&work->state));

	return index ? &twq_workqueues.shards[index - 1] : NULL;
}

/* Returns the item's shard, which is @shard if it had none. */
static inline struct twq_shard *twq_adopt_work(struct twq_work_struct *work,
					       struct twq_shard *shard)
{
	struct twq_shard *own = twq_shard_of(work);

	if (own)
		return own;
	if (!twq_atomic_cas(&work->state, 0, shard->index << TWQ_WORK_SHARD_SHIFT))
		return shard;
	return twq_shard_of(work);
}

static inline bool twq_work_is_in(const struct twq_work_struct *work, const struct twq_shard *shard)
{
	return twq_shard_index(twq_work_state(work)) == shard->index;
}

/* Keeps twq_join_backlog() from taking the item while its shard is locked. Returns its state. */
static inline unsigned int twq_claim_work(struct twq_work_struct *work)
{
	unsigned int state = twq_work_state(work);

	if (state & TWQ_WORK_UNCLAIMED) {
		twq_atomic_cas(&work->state, state, state & ~TWQ_WORK_UNCLAIMED);
		state = twq_work_state(work);
	}
	return state;
}

/* Locks the item's shard and returns it, or returns NULL if it has none. */
static inline struct twq_shard *twq_lock_work(const struct twq_work_struct *work)
{
	struct twq_shard *shard;

	while ((shard = twq_shard_of(work))) {
		twq_lock(&shard->lock);
		if (likely(twq_work_is_in(work, shard)))
			break;
		twq_unlock(&shard->lock);
	}
	return shard;
}

static inline struct twq_runner **twq_runner_bucket(struct twq_shard *shard,
						    const struct twq_work_struct *work)
{
	twq_assert_held(&shard->lock);
	return &shard->running[twq_hash_address((unsigned long)work, TWQ_SHARD_BUCKET_BITS)];
}

/*
 * The runner that is in the item's function, or NULL. A function may free its item, and the memory
 * may become another one, so the function must match as well as the address.
 */
static inline struct twq_runner *twq_runner_of(struct twq_shard *shard,
					       const struct twq_work_struct *work)
{
	struct twq_runner *runner = *twq_runner_bucket(shard, work);

	while (runner && (runner->run->work != work || runner->run->func != work->func))
		runner = runner->next_in_bucket;
	return runner;
}

unsigned int twq_work_busy(struct twq_work_struct *work)
{
	struct twq_shard *shard = twq_lock_work(work);
	unsigned int busy;

	if (!shard)
		return 0;
	busy = (twq_work_pending(work) ? TWQ_WORK_BUSY_PENDING : 0) |
	       (twq_runner_of(shard, work) ? TWQ_WORK_BUSY_RUNNING : 0);
	twq_unlock(&shard->lock);
	return busy;
}

#endif
