/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Changing a pool's settings: first all that can fail, then the change itself, then what follows. */
#ifndef TWQ_CORE_SETUP_CHANGE_H
#define TWQ_CORE_SETUP_CHANGE_H

#include <twq/core/pool/configure.h>
#include <twq/core/setup/check.h>
#include <twq/core/setup/trial.h>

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

/* Finds out whether the system would let @pool go from its settings to @config, and gets memory. */
static int twq_try_config(struct twq_pool *pool, const struct twq_config *config,
			  struct twq_storage *storage, struct twq_error *error)
{
	int ret = twq_try_placement(pool, config, error) ?: twq_shell_check(pool, config, error);

	if (ret || !twq_prepare_storage(pool, config, storage))
		return ret;
	twq_explain(error, "queue: out of memory for %u tasks", config->queue);
	return -ENOMEM;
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
	if (config->name[0] && strcmp(config->name, pool->config.name) != 0 &&
	    strcmp(config->name, twq_layers_of(pool)->asked_name) != 0)
		return twq_invalid(error, "name: a pool keeps its name, '%s'", pool->config.name);
	if (config->reclaim != pool->config.reclaim)
		return twq_invalid(error, "reclaim: it is fixed when a pool is created");
	return twq_try_config(pool, config, &change->storage, error);
}

/* Whether a listing is to say how long each task has been running. */
static bool twq_dates_runs(const struct twq_config *config)
{
	return TWQ_ALWAYS_TIME_TASKS || twq_has_policy(config, TWQ_POLICY_REPORT);
}

/* twq_follow_config() follows, once the mutex has been dropped. */
static void twq_make_change(struct twq_pool *pool, struct twq_change *change)
{
	twq_assert_mutex_held(&twq_settings_mutex);
	twq_adopt_config(pool, &change->config, &change->storage, twq_dates_runs(&change->config));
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
