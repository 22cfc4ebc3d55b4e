/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Giving a pool settings: first all that can fail, then the change itself, then what follows. */
#ifndef TWQ_CORE_POOL_CONFIGURE_H
#define TWQ_CORE_POOL_CONFIGURE_H

#include <twq/core/config/rules.h>
#include <twq/core/queue/size.h>
#include <twq/core/task/run.h>
#include <twq/core/worker/placement.h>

/* One for all pools, so that a set of them can change together. No callback is made under it. */
static struct twq_mutex twq_settings_mutex;

/* This is too large for a kernel stack. */
struct twq_change {
	struct twq_config config;
	struct twq_storage storage; /* for the ring, if that must change */
};

void twq_pool_config(struct twq_pool *pool, struct twq_config *config)
{
	twq_lock(&pool->in_lock);
	*config = pool->config;
	twq_unlock(&pool->in_lock);
}

/* Finds out whether the system would let @pool go from its settings to @config. */
static int twq_try_config(struct twq_pool *pool, const struct twq_config *config,
			  struct twq_error *error)
{
	return twq_try_placement(pool, config, error) ?: twq_shell_check(pool, config, error);
}

/* Checks change->config and gets what it needs. */
static int twq_prepare_change(struct twq_pool *pool, struct twq_change *change,
			      struct twq_error *error)
{
	struct twq_config *config = &change->config;
	int ret;

	twq_assert_mutex_held(&twq_settings_mutex);
	config->hooks = pool->config.hooks;
	ret = twq_check_config(config, error);
	if (ret)
		return ret;
	if (config->name[0] && strcmp(config->name, pool->config.name) != 0)
		return twq_invalid(error, "name: a pool keeps its name, '%s'", pool->config.name);
	ret = twq_try_config(pool, config, error);
	if (ret || !twq_prepare_storage(pool, config, &change->storage))
		return ret;
	twq_explain(error, "queue: out of memory for %u tasks", config->queue);
	return -ENOMEM;
}

/* It leaves the name and the hooks unwritten, since they are read without the locks. */
static void twq_adopt_config(struct twq_pool *pool, const struct twq_config *config)
{
	size_t start = sizeof(config->name), hooks = offsetof(struct twq_config, hooks);
	size_t rest = hooks + sizeof(config->hooks);

	twq_assert_locked(pool);
	twq_configure_threads(pool, config);
	memcpy((char *)&pool->config + start, (const char *)config + start, hooks - start);
	memcpy((char *)&pool->config + rest, (const char *)config + rest, sizeof(*config) - rest);
	twq_configure_runs(pool);
	twq_revoke_credit(pool);
}

/* twq_follow_config() follows, once the mutex has been dropped. */
static void twq_make_change(struct twq_pool *pool, struct twq_change *change)
{
	struct twq_deferred later;

	twq_assert_mutex_held(&twq_settings_mutex);
	twq_begin(pool, &later);
	twq_adopt_config(pool, &change->config);
	twq_offer_storage(pool, &change->storage);
	if (!pool->config.ordered)
		twq_unqueue_rerun(pool, &later);
	twq_unlock_pool(pool);
}

static int twq_add_core_workers(struct twq_pool *pool, struct twq_deferred *later)
{
	int count = 0;

	for (; twq_is_running(pool) && twq_workers(pool) < pool->config.core; count++)
		twq_add_worker(pool, later);
	return count;
}

/* Brings a pool in line with new settings. Returns false if a worker could not be started. */
static bool twq_follow_config(struct twq_pool *pool)
{
	struct twq_deferred later;

	twq_begin(pool, &later);
	twq_wake_all_workers(pool, &later);
	twq_add_needed_workers(pool, &later);
	if (pool->config.prestart)
		twq_add_core_workers(pool, &later);
	for (struct twq_link *link = twq_overflowing(pool)->first, *next; link; link = next) {
		next = link->next;
		twq_serve(pool, twq_capacity_of_link(link), &later);
	}
	twq_commit(pool, &later);
	return !later.start_failed;
}

/* Has @edit change a copy of the pool's settings, and adopts that if both succeed. */
static int twq_change_pool(struct twq_pool *pool,
			   int (*edit)(struct twq_config *config, const void *arg,
				       struct twq_error *error),
			   const void *arg, struct twq_error *error)
{
	struct twq_change *change = twq_alloc(sizeof(*change));
	int ret;

	if (!change)
		return twq_out_of_memory(error);
	twq_mutex_lock(&twq_settings_mutex);
	change->config = pool->config;
	ret = edit(&change->config, arg, error) ?: twq_prepare_change(pool, change, error);
	if (!ret)
		twq_make_change(pool, change);
	twq_mutex_unlock(&twq_settings_mutex);
	/* A worker that cannot be started now is started later. */
	if (!ret)
		twq_follow_config(pool);
	twq_storage_free(&change->storage);
	twq_free(change);
	return ret;
}

static int twq_replace_config(struct twq_config *config, const void *arg,
			      struct twq_error *error __always_unused)
{
	*config = *(const struct twq_config *)arg;
	return 0;
}

int twq_pool_configure(struct twq_pool *pool, const struct twq_config *config,
		       struct twq_error *error)
{
	return twq_change_pool(pool, twq_replace_config, config, error);
}

int twq_pool_prestart(struct twq_pool *pool)
{
	struct twq_deferred later;
	int started;

	twq_might_sleep();
	twq_begin(pool, &later);
	started = twq_is_running(pool) ? twq_add_core_workers(pool, &later) : -ESHUTDOWN;
	twq_commit(pool, &later);
	return later.start_failed ? -ENOMEM : started;
}

#endif
