/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Wait queues by address.
 *
 * A task may be freed the moment it ends, and a pool the moment it terminates, so neither can hold
 * the list of its own waiters. They queue in a static table instead, and the waker uses the address
 * as a key without following it.
 *
 * A waiter joins the table first and tests its condition afterwards. A waker changes the condition
 * first and looks in the table afterwards. The bucket's lock orders the two, so one sees the other.
 */
#ifndef TWQ_CORE_LIB_WAIT_TABLE_H
#define TWQ_CORE_LIB_WAIT_TABLE_H

#include <twq/core/lib/list.h>
#include <twq/core/port.h>

#define TWQ_WAIT_TABLE_BITS 6

/* No lock is taken under a bucket's. */
static struct twq_wait_bucket {
	twq_cache_aligned struct twq_lock lock;
	struct twq_list waiters;
} twq_wait_table[1 << TWQ_WAIT_TABLE_BITS];

struct twq_waiter {
	struct twq_link link;
	const void *key;
	struct twq_parker *parker;
	unsigned int waiting; /* it is in the table; its thread reads this without the lock */
};

/* Threads that have been unparked, and are to be woken once the locks are dropped. */
struct twq_wakeups {
	unsigned int count;
	struct twq_wakeup wakeup[4];
};

static void twq_wakeups_add(struct twq_wakeups *wakeups, struct twq_parker *parker)
{
	struct twq_wakeup wakeup = twq_unpark(parker);

	if (wakeups->count < ARRAY_SIZE(wakeups->wakeup))
		wakeups->wakeup[wakeups->count++] = wakeup;
	else
		twq_wake(wakeup);
}

static inline void twq_wakeups_deliver(struct twq_wakeups *wakeups)
{
	while (wakeups->count)
		twq_wake(wakeups->wakeup[--wakeups->count]);
}

/* A number of @bits bits. Multiplying spreads objects that lie at a fixed stride. */
static inline unsigned int twq_hash_address(unsigned long address, unsigned int bits)
{
	return (unsigned int)(address >> 4) * 0x9e3779b1U >> (32 - bits);
}

static struct twq_wait_bucket *twq_wait_bucket(const void *key)
{
	return &twq_wait_table[twq_hash_address((unsigned long)key, TWQ_WAIT_TABLE_BITS)];
}

static void twq_waiter_add(struct twq_waiter *waiter)
{
	struct twq_wait_bucket *bucket = twq_wait_bucket(waiter->key);

	twq_lock(&bucket->lock);
	waiter->waiting = 1;
	twq_list_append(&bucket->waiters, &waiter->link);
	twq_unlock(&bucket->lock);
}

/* It locks even after a wake-up, since the waker may not have finished with the parker. */
static void twq_waiter_remove(struct twq_waiter *waiter)
{
	struct twq_wait_bucket *bucket = twq_wait_bucket(waiter->key);

	twq_lock(&bucket->lock);
	if (waiter->waiting)
		twq_list_remove(&bucket->waiters, &waiter->link);
	twq_unlock(&bucket->lock);
}

#define twq_wake_waiters(key, wakeups) twq_wake_oldest(key, ~0U, wakeups)

static noinline void twq_wake_oldest(const void *key, unsigned int most,
				     struct twq_wakeups *wakeups)
{
	struct twq_wait_bucket *bucket = twq_wait_bucket(key);

	twq_lock(&bucket->lock);
	for (struct twq_link *link = bucket->waiters.first; link && most; link = link->next) {
		struct twq_waiter *waiter = container_of(link, struct twq_waiter, link);

		if (waiter->key != key)
			continue;
		most--;
		twq_list_remove(&bucket->waiters, link);
		/* Pairs with twq_park_while(). */
		twq_store_release(&waiter->waiting, 0);
		twq_wakeups_add(wakeups, waiter->parker);
	}
	twq_unlock(&bucket->lock);
}

static void twq_wait_table_init(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(twq_wait_table); i++) {
		twq_lock_init(&twq_wait_table[i].lock);
		twq_wait_table[i].waiters = (struct twq_list){};
	}
}

#endif
