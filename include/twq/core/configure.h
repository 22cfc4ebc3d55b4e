/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Giving a pool settings: first all that can fail, then the change itself. */
#ifndef TWQ_CORE_CONFIGURE_H
#define TWQ_CORE_CONFIGURE_H

#include <twq/core/drop.h>
#include <twq/core/placement.h>
#include <twq/core/resize.h>
#include <twq/core/config/settings.h>

/* Too large for a kernel stack. */
struct twq_change {
	struct twq_config config;
	struct twq_storage storage; /* for the ring, if that must change */
};

void twq_pool_config(struct twq_pool *pool, struct twq_config *config)
{
	twq_lock(&pool->in.lock);
	*config = pool->config;
	twq_unlock(&pool->in.lock);
}

static int twq_out_of_memory(struct twq_error *error)
{
	twq_explain(error, "out of memory");
	return -ENOMEM;
}

static int twq_try_io(struct twq_pool *pool, const struct twq_config *config,
		      struct twq_error *error)
{
	const struct twq_engine *engine = TWQ_SHELL_ENGINE;
	int ret = 0;

	if (config->io == TWQ_IO_URING && pool->config.io != TWQ_IO_URING)
		ret = engine ? engine->probe(pool) : -EOPNOTSUPP;
	if (ret)
		twq_explain(error, "io: io_uring cannot be used here (error %d)", ret);
	return ret;
}

/* Needs the pool's mutex. Checks change->config and gets what it needs. */
static int twq_prepare_change(struct twq_pool *pool, struct twq_change *change,
			      struct twq_error *error)
{
	const struct twq_storage *current_storage = &pool->ring.storage;
	struct twq_config *config = &change->config;
	unsigned int size;
	int ret;

	config->hooks = pool->config.hooks;
	ret = twq_check_config(config, error);
	if (ret)
		return ret;
	if (config->name[0] && strcmp(config->name, pool->config.name) != 0)
		return twq_invalid(error, "name: a pool keeps its name, '%s'", pool->config.name);
	ret = twq_try_placement(pool, config, error) ?: twq_try_io(pool, config, error);
	if (ret)
		return ret;

	size = twq_ring_size_of(config);
	/* To gain or lose its stamps, the ring must be sure to fit. */
	if (config->histograms != !!current_storage->stamps)
		size = max(size, current_storage->size);
	else if (size == current_storage->size)
		return 0;
	if (!twq_storage_alloc(&change->storage, size, config->histograms))
		return 0;
	twq_explain(error, "queue: out of memory for %u tasks", config->queue);
	return -ENOMEM;
}

/* Needs the pool locked. */
static int twq_order_core_workers(struct twq_pool *pool)
{
	int count = 0;

	for (; twq_pool_state(pool) == TWQ_RUNNING && twq_workers(pool) < pool->config.core;
	     count++)
		twq_order_worker(pool);
	return count;
}

/* Needs the pool locked. Leaves the name and hooks unwritten, as they are read without. */
static void twq_adopt_config(struct twq_pool *pool, const struct twq_config *config)
{
	size_t start = offsetof(struct twq_config, core), end = offsetof(struct twq_config, hooks);
	size_t rest = end + sizeof(config->hooks);
	const struct twq_hooks *hooks = &pool->config.hooks;

	/* Each worker places itself again before its next task. */
	if (twq_placement_differs(config, &pool->config)) {
		pool->placement++;
		pool->misplaced = pool->placed;
	}
	if (config->io != pool->config.io || config->io_rings != pool->config.io_rings)
		pool->external.started = false;
	memcpy((char *)&pool->config + start, (const char *)config + start, end - start);
	memcpy((char *)&pool->config + rest, (const char *)config + rest, sizeof(*config) - rest);
	twq_store(&pool->stack_kib, config->stack_kib);
	twq_store(&pool->room, min(config->queue, TWQ_MAX_QUEUE) + config->max);
	pool->out.timed = config->histograms;
	pool->out.hooked = config->histograms || hooks->before_task || hooks->after_task;
	pool->out.observed = TWQ_ALWAYS_TIME_TASKS || pool->out.hooked ||
			     twq_has_policy(config, TWQ_POLICY_REPORT);
	twq_recall_all(pool);
	if (!config->ordered)
		twq_unqueue_rerun(pool);
	twq_order_needed_workers(pool);
	if (config->prestart)
		twq_order_core_workers(pool);
}

/* Needs the pool locked and its mutex, and drops both. Returns as twq_unlock_pool(). */
static int twq_commit_config(struct twq_pool *pool, const struct twq_config *config)
{
	twq_adopt_config(pool, config);
	twq_settle(pool, TWQ_START_LATER);
	/* Starting workers can run callbacks, and those may change settings. */
	twq_mutex_unlock(&pool->mutex);
	twq_lock_pool(pool);
	return twq_unlock_pool(pool);
}

/* Drops the pool's mutex. A worker that cannot be started now is started by a later task. */
static void twq_commit_change(struct twq_pool *pool, struct twq_change *change)
{
	twq_lock_pool(pool);
	twq_offer_storage(pool, &change->storage);
	twq_commit_config(pool, &change->config);
	twq_storage_free(&change->storage);
}

/* Applies @text over @config, or over the pool's settings if that is NULL. */
static int twq_change_pool(struct twq_pool *pool, const struct twq_config *config, const char *text,
			   struct twq_error *error)
{
	struct twq_change *change = twq_alloc(sizeof(*change));
	int ret;

	if (!change)
		return twq_out_of_memory(error);
	twq_mutex_lock(&pool->mutex);
	change->config = *(config ?: &pool->config);
	ret = twq_config_parse(&change->config, text, error) ?:
		      twq_prepare_change(pool, change, error);
	if (ret)
		twq_mutex_unlock(&pool->mutex);
	else
		twq_commit_change(pool, change);
	twq_free(change);
	return ret;
}

int twq_pool_configure(struct twq_pool *pool, const struct twq_config *config,
		       struct twq_error *error)
{
	return twq_change_pool(pool, config, "", error);
}

int twq_pool_set(struct twq_pool *pool, const char *text, struct twq_error *error)
{
	return twq_change_pool(pool, NULL, text, error);
}

int twq_pool_prestart(struct twq_pool *pool)
{
	int started;

	twq_lock_pool(pool);
	started = twq_pool_state(pool) == TWQ_RUNNING ? twq_order_core_workers(pool) : -ESHUTDOWN;
	return twq_unlock_pool(pool) ?: started;
}

#endif
