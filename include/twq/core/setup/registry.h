/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The live pools. The registry keeps their names unique, and tells whether one still exists. */
#ifndef TWQ_CORE_SETUP_REGISTRY_H
#define TWQ_CORE_SETUP_REGISTRY_H

#include <twq/core/layers.h>
#include <twq/core/lib/text.h>
#include <twq/core/pool/state.h>

#define TWQ_REGISTRY_BUCKETS TWQ_ANY_TAG

static struct {
	struct twq_lock lock;
	struct twq_list pools[TWQ_REGISTRY_BUCKETS]; /* by a hash of the name */
	unsigned int last_number;
	enum twq_freezing freezing; /* for new pools */
} twq_registry;

/* NOLINTNEXTLINE(bugprone-macro-parentheses): @link is being declared. */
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
	return &container_of(link, struct twq_layers, registry_link)->pool;
}

static bool twq_name_is_taken(const char *name)
{
	twq_assert_held(&twq_registry.lock);
	twq_for_each(link, &twq_registry.pools[twq_hash_name(name) % TWQ_REGISTRY_BUCKETS]) {
		if (!strcmp(twq_pool_of_link(link)->config.name, name))
			return true;
	}
	return false;
}

/* Names the pool if need be. Returns false if the name that it was given is taken. */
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
	twq_pool_enrol(pool, twq_hash_name(name) % TWQ_REGISTRY_BUCKETS, twq_registry.freezing);
	if (!taken)
		twq_list_append(&twq_registry.pools[twq_pool_tag(pool)],
				&twq_layers_of(pool)->registry_link);
	twq_unlock(&twq_registry.lock);
	return !taken;
}

static void twq_unregister(struct twq_pool *pool)
{
	twq_lock(&twq_registry.lock);
	twq_list_remove(&twq_registry.pools[twq_pool_tag(pool)],
			&twq_layers_of(pool)->registry_link);
	twq_unlock(&twq_registry.lock);
}

/* Returns whether @visit, which is called under the registry's lock, was true for any pool. */
static bool twq_visit_bucket(unsigned int bucket, bool (*visit)(struct twq_pool *pool, void *arg),
			     void *arg)
{
	bool any = false;

	twq_lock(&twq_registry.lock);
	twq_for_each(link, &twq_registry.pools[bucket])
		any |= visit(twq_pool_of_link(link), arg);
	twq_unlock(&twq_registry.lock);
	return any;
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
