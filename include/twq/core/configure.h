/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Changing a live pool's settings, and starting its workers ahead of need. */
#ifndef TWQ_CORE_CONFIGURE_H
#define TWQ_CORE_CONFIGURE_H

#include <twq/core/settings.h>
#include <twq/core/settle.h>

/* The ring holds the queue, and a task in hand-off to each worker. */
static unsigned int twq_ring_size_of(const struct twq_config *config)
{
	return twq_ring_size_for(config->queue + config->max);
}

static int twq_alloc_ring(struct twq_fifo *fifo, const struct twq_config *config,
			  struct twq_error *error)
{
	if (!twq_fifo_alloc(fifo, twq_ring_size_of(config)))
		return 0;
	twq_explain(error, "queue: out of memory for %u tasks", config->queue);
	return -ENOMEM;
}

/* What a change of settings is based on. */
struct twq_baseline {
	unsigned int version;
	unsigned int ring_size;
};

static struct twq_baseline twq_read_config(struct twq_pool *pool, struct twq_config *config)
{
	struct twq_baseline baseline;

	twq_lock(&pool->in.lock);
	*config = pool->config;
	baseline = (struct twq_baseline){ pool->config_version, pool->ring.size };
	twq_unlock(&pool->in.lock);
	return baseline;
}

void twq_pool_config(struct twq_pool *pool, struct twq_config *config)
{
	twq_read_config(pool, config);
}

/* Needs the pool locked. Leaves the name and hooks unwritten, as they are read without. */
static void twq_adopt_config(struct twq_pool *pool, const struct twq_config *config)
{
	size_t start = offsetof(struct twq_config, core), end = offsetof(struct twq_config, hooks);

	memcpy((char *)&pool->config + start, (const char *)config + start, end - start);
	pool->config_version++;
	twq_recall_all(pool);
	while (twq_pool_state(pool) < TWQ_STOP && twq_queued(pool) && twq_is_understaffed(pool))
		twq_order_worker(pool);
}

/* Returns -EAGAIN if another change has come since @baseline. */
static int twq_commit_config(struct twq_pool *pool, const struct twq_config *config,
			     struct twq_baseline baseline, struct twq_error *error)
{
	struct twq_fifo fifo;
	unsigned int size;
	int ret = twq_check_config(config, error);

	if (ret)
		return ret;
	if (config->name[0] && strcmp(config->name, pool->config.name) != 0)
		return twq_invalid(error, "name: a pool keeps its name, '%s'", pool->config.name);
	size = twq_ring_size_of(config);
	if (size != baseline.ring_size && twq_alloc_ring(&fifo, config, error))
		return -ENOMEM;

	twq_lock_pool(pool);
	if (pool->config_version == baseline.version) {
		/* Lowering the queue drops nothing, so the ring may have to stay large. */
		if (size != baseline.ring_size &&
		    twq_ring_size_for(twq_ring_count(&pool->ring)) <= size)
			twq_ring_move(&pool->ring, &fifo, size);
		twq_adopt_config(pool, config);
	} else {
		ret = -EAGAIN;
	}
	twq_unlock_pool(pool);
	if (size != baseline.ring_size)
		twq_fifo_free(&fifo);
	return ret;
}

int twq_pool_configure(struct twq_pool *pool, const struct twq_config *config,
		       struct twq_error *error)
{
	struct twq_config old;
	int ret;

	do {
		ret = twq_commit_config(pool, config, twq_read_config(pool, &old), error);
	} while (ret == -EAGAIN);
	return ret;
}

int twq_pool_set(struct twq_pool *pool, const char *text, struct twq_error *error)
{
	struct twq_config config;
	int ret;

	do {
		struct twq_baseline baseline = twq_read_config(pool, &config);

		ret = twq_config_parse(&config, text, error);
		if (!ret)
			ret = twq_commit_config(pool, &config, baseline, error);
	} while (ret == -EAGAIN);
	return ret;
}

int twq_pool_prestart(struct twq_pool *pool)
{
	int started = 0;

	twq_lock_pool(pool);
	if (twq_pool_state(pool) != TWQ_RUNNING) {
		twq_unlock_unchanged(pool);
		return -ESHUTDOWN;
	}
	for (; twq_workers(pool) < pool->config.core; started++)
		twq_order_worker(pool);
	return twq_unlock_pool(pool) ?: started;
}

#endif
