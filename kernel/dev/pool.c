// SPDX-License-Identifier: GPL-2.0 OR MIT
/* How device pools are created, found and destroyed. */
#include <linux/slab.h>
#include <linux/string.h>

#include "dev/error.h"
#include "dev/pool.h"
#include "main.h"
#include "port/memory.h"

/* Never held while a pool is created or destroyed, since that waits for debugfs handlers. */
static DEFINE_MUTEX(twq_device_pools_mutex);
static LIST_HEAD(twq_device_pools);
static atomic_t twq_device_pool_count;

/* A destroy may take for ever, so it shares no workqueue with the starting of threads. */
static struct workqueue_struct *twq_destroys;

static void twq_device_pool_free(struct kref *references)
{
	struct twq_device_pool *dpool =
		container_of(references, struct twq_device_pool, references);

	twq_pool_unpin(dpool->pool);
	kvfree(dpool);
	atomic_dec(&twq_device_pool_count);
}

void twq_device_pool_put(struct twq_device_pool *dpool)
{
	kref_put(&dpool->references, twq_device_pool_free);
}

/* A job may block for ever on a network or FUSE file, so no process waits in here. */
static void twq_device_pool_destroy_work(struct work_struct *work)
{
	struct twq_device_pool *dpool = container_of(work, struct twq_device_pool, destroy_work);

	twq_pool_destroy(dpool->pool);
	mutex_lock(&twq_device_pools_mutex);
	list_del(&dpool->link);
	mutex_unlock(&twq_device_pools_mutex);
	complete_all(&dpool->destroyed);
	twq_device_pool_put(dpool);
}

/* Begins it; dpool->destroyed tells when it is over. It may be called again, to add @now. */
void twq_device_pool_destroy(struct twq_device_pool *dpool, bool now)
{
	bool first;

	if (now)
		twq_shutdown_now(dpool->pool, NULL, NULL);
	else
		twq_shutdown(dpool->pool);
	spin_lock(&dpool->lock);
	first = !dpool->dying;
	WRITE_ONCE(dpool->dying, true);
	spin_unlock(&dpool->lock);
	wake_up_all(&dpool->holders);
	if (first)
		queue_work(twq_destroys, &dpool->destroy_work);
}

/*
 * Jobs nearly always return at once, and then the pool's name and the module
 * are free on return. But a read from a network or FUSE file can block for
 * ever, and must not take the calling process with it.
 */
void twq_device_pool_abandon(struct twq_device_pool *dpool)
{
	twq_device_pool_destroy(dpool, true);
	wait_for_completion_timeout(&dpool->destroyed, HZ);
}

static int twq_device_pool_make_pool(struct twq_device_pool *dpool, const char *settings,
				     bool persistent, struct twq_error *error)
{
	struct twq_config config = twq_config_default();
	int ret = twq_config_parse(&config, settings, error);

	if (ret)
		return ret;
	if (persistent && !config.name[0])
		return twq_refuse(error, EINVAL, "name: a pool that is to stay needs one");
	if (!atomic_add_unless(&twq_device_pool_count, 1, TWQ_IOC_MAX_POOLS))
		return twq_refuse(error, ENOSPC, "over the limit of %d pools", TWQ_IOC_MAX_POOLS);
	config.hooks.context = &twq_device_pools;
	ret = twq_operator_pool_create(&config, &dpool->pool, error);
	if (ret)
		atomic_dec(&twq_device_pool_count);
	return ret;
}

struct twq_device_pool *twq_device_pool_create(const char *settings, bool persistent,
					       struct twq_error *error)
{
	struct twq_device_pool *dpool = kvzalloc(sizeof(*dpool), TWQ_GFP);
	int ret;

	if (!dpool)
		return ERR_PTR(twq_refuse(error, ENOMEM, "out of memory"));
	ret = twq_device_pool_make_pool(dpool, settings, persistent, error);
	if (ret) {
		kvfree(dpool);
		return ERR_PTR(ret);
	}
	twq_pool_pin(dpool->pool);
	kref_init(&dpool->references);
	kref_get(&dpool->references);
	spin_lock_init(&dpool->lock);
	init_waitqueue_head(&dpool->holders);
	INIT_WORK(&dpool->destroy_work, twq_device_pool_destroy_work);
	init_completion(&dpool->destroyed);
	mutex_lock(&twq_device_pools_mutex);
	list_add_tail(&dpool->link, &twq_device_pools);
	mutex_unlock(&twq_device_pools_mutex);
	return dpool;
}

struct twq_device_pool *twq_device_pool_of(struct twq_pool *pool)
{
	struct twq_device_pool *dpool, *found = NULL;

	mutex_lock(&twq_device_pools_mutex);
	list_for_each_entry(dpool, &twq_device_pools, link) {
		if (dpool->pool == pool) {
			kref_get(&dpool->references);
			found = dpool;
		}
	}
	mutex_unlock(&twq_device_pools_mutex);
	return found;
}

/* The pool itself is marked, since it can be reached before it is in the list, and after. */
bool twq_is_device_pool(struct twq_pool *pool)
{
	return twq_pool_context(pool) == &twq_device_pools;
}

/* The module parameter: settings for each pool, with ';' between. */
static int twq_device_pools_declare(const char *declarations)
{
	char *copy = kstrdup(declarations, GFP_KERNEL), *rest = copy;
	int ret = copy ? 0 : -ENOMEM;

	for (int number = 1; rest && !ret; number++) {
		char *settings = strim(strsep(&rest, ";"));
		struct twq_device_pool *dpool;
		struct twq_error error;

		if (!*settings)
			continue;
		dpool = twq_device_pool_create(settings, true, &error);
		ret = PTR_ERR_OR_ZERO(dpool);
		if (ret)
			pr_err("twq: pools: number %d: %s\n", number, error.message);
		else
			twq_device_pool_put(dpool);
	}
	kfree(copy);
	return ret;
}

/* No file is open and no job reads one, so all that is left heeds a stop. */
void twq_device_pools_exit(void)
{
	struct twq_device_pool *dpool;

	mutex_lock(&twq_device_pools_mutex);
	list_for_each_entry(dpool, &twq_device_pools, link)
		twq_device_pool_destroy(dpool, true);
	mutex_unlock(&twq_device_pools_mutex);
	destroy_workqueue(twq_destroys);
}

int twq_device_pools_init(const char *declarations)
{
	int ret;

	twq_destroys = alloc_workqueue("twq_destroys", WQ_UNBOUND, 2 * TWQ_IOC_MAX_POOLS);
	if (!twq_destroys)
		return -ENOMEM;
	ret = twq_device_pools_declare(declarations);
	if (ret)
		twq_device_pools_exit();
	return ret;
}
