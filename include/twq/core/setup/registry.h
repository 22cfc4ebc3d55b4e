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

static struct twq_layers *twq_holder_of_name(const char *name)
{
	twq_assert_held(&twq_registry.lock);
	twq_for_each(link, &twq_registry.pools[twq_hash_name(name) % TWQ_REGISTRY_BUCKETS]) {
		if (!strcmp(twq_pool_of_link(link)->config.name, name))
			return twq_layers_of(twq_pool_of_link(link));
	}
	return NULL;
}

static inline struct twq_layers *twq_holder_of_next_name(const char *name)
{
	struct twq_pool *best = NULL;

	twq_assert_held(&twq_registry.lock);
	twq_for_each_registered(link) {
		struct twq_pool *pool = twq_pool_of_link(link);

		if (strcmp(pool->config.name, name) > 0 &&
		    (!best || strcmp(pool->config.name, best->config.name) < 0))
			best = pool;
	}
	return best ? twq_layers_of(best) : NULL;
}

/* Puts "+NUMBER" after the name that was asked for, which is cut short if need be. */
static void twq_add_suffix(struct twq_layers *layers, unsigned int number)
{
	char suffix[12];
	struct twq_text text = { suffix, sizeof(suffix), 0 };

	twq_print(&text, "+%u", number);
	twq_print(&(struct twq_text){ layers->pool.config.name, TWQ_NAME_SIZE, 0 }, "%.*s%s",
		  TWQ_NAME_SIZE - 1 - (int)text.length, layers->asked_name, suffix);
}

/*
 * Names the pool if need be. Returns false if the name that it was given is taken. A driver must
 * load whatever an operator has done, so its pool gets a suffix if an operator's has its name.
 */
static bool twq_register(struct twq_pool *pool)
{
	struct twq_layers *layers = twq_layers_of(pool), *taken;
	char *name = pool->config.name;
	unsigned int tries = 0;

	twq_lock(&twq_registry.lock);
	do {
		if (!layers->asked_name[0])
			twq_print(&(struct twq_text){ name, TWQ_NAME_SIZE, 0 }, "twq%u",
				  ++twq_registry.last_number);
		else if (tries++)
			twq_add_suffix(layers, tries - 1);
		taken = twq_holder_of_name(name);
	} while (taken && (!layers->asked_name[0] ||
			   (layers->origin == TWQ_BY_PROGRAM &&
			    (taken->origin == TWQ_BY_OPERATOR ||
			     (tries > 1 && strcmp(taken->asked_name, layers->asked_name) != 0)))));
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
	struct twq_layers *found;

	twq_lock(&twq_registry.lock);
	found = after ? twq_holder_of_next_name(name) : twq_holder_of_name(name);
	if (found)
		twq_pool_get(&found->pool);
	twq_unlock(&twq_registry.lock);
	return found ? &found->pool : NULL;
}

#endif
