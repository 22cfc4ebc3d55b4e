/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Waiting on an address.
 *
 * A task may be freed the moment it ends, and a pool the moment it terminates,
 * so neither can hold the list of its own waiters. They queue in a static table
 * instead, and the waker uses the address as a key without following it.
 */
#ifndef TWQ_CORE_WAIT_H
#define TWQ_CORE_WAIT_H

#include <twq/core/frame.h>

#define TWQ_BUCKET_BITS 6

/* A bucket's lock is taken before the registry's or a pool's, so wake-ups come after those. */
static struct twq_bucket {
	twq_cache_aligned struct twq_lock lock;
	struct twq_list waiters;
} twq_buckets[1 << TWQ_BUCKET_BITS];

struct twq_waiter {
	struct twq_link link;
	const void *key;
	struct twq_parker *parker;
	unsigned int waiting;
};

static struct twq_bucket *twq_bucket_of(const void *key)
{
	/* Multiplying spreads objects that lie at a fixed stride. */
	unsigned int mixed = (unsigned int)((unsigned long)key >> 4) * 0x9e3779b1U;

	return &twq_buckets[mixed >> (32 - TWQ_BUCKET_BITS)];
}

static void twq_wakeups_add(struct twq_wakeups *wakeups, struct twq_parker *parker)
{
	struct twq_wakeup wakeup = twq_unpark(parker);

	if (wakeups->count < ARRAY_SIZE(wakeups->wakeup))
		wakeups->wakeup[wakeups->count++] = wakeup;
	else
		twq_wake(wakeup);
}

static void twq_wakeups_deliver(const struct twq_wakeups *wakeups)
{
	for (unsigned int i = 0; i < wakeups->count; i++)
		twq_wake(wakeups->wakeup[i]);
}

/*
 * Waits until @must_wait(@key) is false. That runs under the bucket's lock, so
 * whoever makes it false and then calls twq_wake_waiters() cannot be missed.
 */
static int twq_wait_on(void *key, bool (*must_wait)(void *key), const struct twq_patience *patience)
{
	struct twq_bucket *bucket = twq_bucket_of(key);
	struct twq_parker spare;
	struct twq_waiter waiter = {
		.key = key,
		.parker = twq_choose_parker(twq_current_frame(), &spare),
	};
	int ret = 0;
	bool unmet;

	twq_might_sleep();
	twq_lock(&bucket->lock);
	while ((unmet = must_wait(key)) && !ret) {
		waiter.waiting = 1;
		twq_list_append(&bucket->waiters, &waiter.link);
		twq_unlock(&bucket->lock);
		ret = twq_park_while(&waiter.waiting, waiter.parker, patience);
		twq_lock(&bucket->lock);
		if (waiter.waiting)
			twq_list_remove(&bucket->waiters, &waiter.link);
	}
	twq_unlock(&bucket->lock);
	return unmet ? ret : 0;
}

static void twq_wake_waiters(const void *key)
{
	struct twq_bucket *bucket = twq_bucket_of(key);
	struct twq_wakeups wakeups = {};

	twq_lock(&bucket->lock);
	twq_for_each(link, &bucket->waiters) {
		struct twq_waiter *waiter = container_of(link, struct twq_waiter, link);

		if (waiter->key != key)
			continue;
		twq_list_remove(&bucket->waiters, link);
		/* Pairs with twq_park_while(). */
		twq_store_release(&waiter->waiting, 0);
		twq_wakeups_add(&wakeups, waiter->parker);
	}
	twq_unlock(&bucket->lock);
	twq_wakeups_deliver(&wakeups);
}

static bool twq_mutex_is_taken(void *mutex)
{
	return twq_atomic_swap(mutex, 1);
}

/* A lock whose holder may sleep, for rare things. */
static void twq_mutex_lock(unsigned int *mutex)
{
	twq_wait_on(mutex, twq_mutex_is_taken, &(struct twq_patience){ .deadline = TWQ_FOREVER });
}

static void twq_mutex_unlock(unsigned int *mutex)
{
	twq_atomic_swap(mutex, 0);
	twq_wake_waiters(mutex);
}

#endif
