// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Each pool and each task function is a lock class. A task holds both for reading while it runs, and
 * a wait takes one for writing. So lockdep reports a wait under a lock that the task takes, even if
 * the two never meet. A task has no room for a key, so the classes are in a table, by address.
 */
#include <linux/hashtable.h>
#include <linux/lockdep.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "lockdep.h"

#define TWQ_FUNCTION_CLASS "(twq_task)"

struct twq_class {
	struct hlist_node node;
	struct list_head removed;
	unsigned long address;
	struct lock_class_key key;
	struct lockdep_map map;
	char name[64];
};

static DEFINE_HASHTABLE(twq_classes, 8);
static DEFINE_SPINLOCK(twq_classes_lock); /* for changes; readers use RCU */

static struct lockdep_map *twq_find_class(const void *object)
{
	struct lockdep_map *map = NULL;
	struct twq_class *class;

	rcu_read_lock();
	hash_for_each_possible_rcu(twq_classes, class, node, (unsigned long)object) {
		if (class->address == (unsigned long)object)
			map = &class->map;
	}
	rcu_read_unlock();
	return map;
}

/* It never waits for memory, since a pool may be what frees some. The object goes unchecked then. */
static __printf(2, 3) struct lockdep_map *twq_add_class(const void *object, const char *format, ...)
{
	struct twq_class *class;
	struct lockdep_map *map;
	va_list args;

	spin_lock(&twq_classes_lock);
	map = twq_find_class(object);
	class = map ? NULL : kzalloc(sizeof(*class), GFP_NOWAIT | __GFP_NOWARN);
	if (class) {
		class->address = (unsigned long)object;
		va_start(args, format);
		vsnprintf(class->name, sizeof(class->name), format, args);
		va_end(args);
		map = &class->map;
		lockdep_register_key(&class->key);
		lockdep_init_map(map, class->name, &class->key, 0);
		hash_add_rcu(twq_classes, &class->node, class->address);
	}
	spin_unlock(&twq_classes_lock);
	return map;
}

static struct lockdep_map *twq_class_of_function(twq_fn fn)
{
	return twq_find_class(fn) ?: twq_add_class(fn, TWQ_FUNCTION_CLASS "%ps", fn);
}

static void twq_remove_classes(bool (*matches)(unsigned long address, const void *arg),
			       const void *arg)
{
	struct twq_class *class, *next;
	struct hlist_node *spare;
	unsigned int bucket;
	LIST_HEAD(removed);

	spin_lock(&twq_classes_lock);
	hash_for_each_safe(twq_classes, bucket, spare, class, node) {
		if (!matches || matches(class->address, arg)) {
			hash_del_rcu(&class->node);
			list_add(&class->removed, &removed);
		}
	}
	spin_unlock(&twq_classes_lock);
	if (!list_empty(&removed))
		synchronize_rcu_expedited();
	list_for_each_entry_safe(class, next, &removed, removed) {
		lockdep_unregister_key(&class->key);
		kfree(class);
	}
}

void twq_lockdep_add_pool(const struct twq_pool *pool, const char *name)
{
	twq_add_class(pool, "(twq_pool)%s", name);
}

static bool twq_is_at(unsigned long address, const void *object)
{
	return address == (unsigned long)object;
}

void twq_lockdep_remove_pool(const struct twq_pool *pool)
{
	twq_remove_classes(twq_is_at, pool);
}

/* As a trylock, since a task that runs in its submitter does not wait for others of its class. */
static struct lockdep_map *twq_hold_class(struct lockdep_map *map)
{
	if (map)
		lock_acquire_shared_recursive(map, 0, 1, NULL, _RET_IP_);
	return map;
}

struct twq_held_classes twq_lockdep_begin_task(const struct twq_pool *pool, twq_fn fn)
{
	struct twq_held_classes held;

	held.pool = twq_hold_class(twq_find_class(pool));
	held.function = twq_hold_class(twq_class_of_function(fn));
	return held;
}

void twq_lockdep_end_task(struct twq_held_classes held)
{
	if (held.function)
		lock_map_release(held.function);
	if (held.pool)
		lock_map_release(held.pool);
}

/*
 * Recursive programs have tasks wait for others of any class, their own included, and the pool finds
 * real deadlocks among those itself. So a task's wait counts only if it holds a lock besides.
 */
static bool twq_holds_a_lock(void)
{
	int depth = current->lockdep_depth;

	/* After its first report, lockdep no longer keeps track of what is held. */
	return debug_locks && depth &&
	       !str_has_prefix(current->held_locks[depth - 1].instance->name ?: "",
			       TWQ_FUNCTION_CLASS);
}

void twq_lockdep_wait(const struct twq_pool *pool, twq_fn fn)
{
	struct lockdep_map *map;

	if (!twq_holds_a_lock() || (!pool && (!fn || !twq_class_of_function(fn))))
		return;
	/* Another thread may be destroying the pool. */
	rcu_read_lock();
	map = pool ? twq_find_class(pool) : twq_find_class(fn);
	if (map && !lock_is_held(map)) {
		lock_map_acquire(map);
		lock_map_release(map);
	}
	rcu_read_unlock();
}

static bool twq_is_in_module(unsigned long address, const void *module)
{
	return within_module(address, module);
}

/* Another module's functions may come to lie at the same addresses. */
static int twq_module_event(struct notifier_block *block, unsigned long state, void *module)
{
	if (state == MODULE_STATE_GOING)
		twq_remove_classes(twq_is_in_module, module);
	return NOTIFY_OK;
}

static struct notifier_block twq_module_notifier = { .notifier_call = twq_module_event };

int twq_lockdep_init(void)
{
	return register_module_notifier(&twq_module_notifier);
}

void twq_lockdep_exit(void)
{
	unregister_module_notifier(&twq_module_notifier);
	twq_remove_classes(NULL, NULL);
}
