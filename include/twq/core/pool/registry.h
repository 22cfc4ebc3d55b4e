/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The list of live pools, which keeps their names unique. */
#ifndef TWQ_CORE_POOL_REGISTRY_H
#define TWQ_CORE_POOL_REGISTRY_H

#include <twq/core/pool.h>
#include <twq/core/lib/text.h>

#define TWQ_REGISTRY_BUCKETS 64

/* Its lock is taken before any pool's. */
static struct {
	struct twq_lock lock;
	struct twq_list pools[TWQ_REGISTRY_BUCKETS]; /* by a hash of the name */
	enum twq_freezing freezing; /* for new pools */
	unsigned int last_number;
} twq_registry;

#define twq_for_each_registered(link)                                    \
	for (size_t bucket = 0; bucket < TWQ_REGISTRY_BUCKETS; bucket++) \
		twq_for_each(link, &twq_registry.pools[bucket])

static unsigned int twq_hash_name(const char *name)
{
	unsigned int hash = 0;

	while (*name)
		hash = hash * 31 + *name++;
	return hash;
}

static struct twq_pool *twq_pool_of_link(struct twq_link *link)
{
	return container_of(link, struct twq_pool, registry_link);
}

static bool twq_name_is_taken(const char *name)
{
	twq_for_each(link, &twq_registry.pools[twq_hash_name(name) % TWQ_REGISTRY_BUCKETS]) {
		if (!strcmp(twq_pool_of_link(link)->config.name, name))
			return true;
	}
	return false;
}

/* Names the pool if need be. False if the name that it was given is taken. */
static bool twq_register(struct twq_pool *pool)
{
	char *name = pool->config.name;
	bool given = name[0], taken;

	twq_lock(&twq_registry.lock);
	do {
		struct twq_text text = { name, TWQ_NAME_SIZE, 0 };

		if (!given)
			twq_print(&text, "twq%u", ++twq_registry.last_number);
		taken = twq_name_is_taken(name);
	} while (taken && !given);
	pool->bucket = twq_hash_name(name) % TWQ_REGISTRY_BUCKETS;
	pool->incarnations = twq_hash_name(name) * 0x9e3779b1U;
	pool->freezing = twq_registry.freezing;
	if (!taken)
		twq_list_append(&twq_registry.pools[pool->bucket], &pool->registry_link);
	twq_unlock(&twq_registry.lock);
	return !taken;
}

static void twq_unregister(struct twq_pool *pool)
{
	twq_lock(&twq_registry.lock);
	twq_list_remove(&twq_registry.pools[pool->bucket], &pool->registry_link);
	twq_unlock(&twq_registry.lock);
}

/* Returns, with a reference, the pool whose name is @name or, with @after, the next in order. */
static inline struct twq_pool *twq_registry_get(const char *name, bool after)
{
	struct twq_pool *best = NULL;

	twq_lock(&twq_registry.lock);
	twq_for_each_registered(link) {
		struct twq_pool *pool = twq_pool_of_link(link);
		int order = strcmp(pool->config.name, name);

		if ((after ? order > 0 : !order) &&
		    (!best || strcmp(pool->config.name, best->config.name) < 0))
			best = pool;
	}
	if (best)
		twq_pool_get(best);
	twq_unlock(&twq_registry.lock);
	return best;
}

#endif
