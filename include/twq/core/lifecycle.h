/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Creating a pool, destroying it, and what fork() leaves of it. */
#ifndef TWQ_CORE_LIFECYCLE_H
#define TWQ_CORE_LIFECYCLE_H

#include <twq/core/configure.h>
#include <twq/core/future.h>
#include <twq/core/pool/registry.h>
#include <twq/core/shutdown.h>

/* Shuts down, and cancels what might never come. Returns when the grace is over. */
static int64_t twq_begin_destroy(struct twq_pool *pool)
{
	struct twq_entry timer;
	int64_t deadline;

	twq_lock_pool(pool);
	deadline = twq_deadline(pool->config.grace_ns);
	twq_store(&pool->destroying, true);
	twq_close(pool, TWQ_SHUTDOWN, NULL);
	twq_review_channels(pool);
	twq_sort_shelf(pool);
	while (twq_pool_state(pool) < TWQ_STOP && twq_take_timer(pool, &timer)) {
		if (twq_has_passed(twq_entry_task(timer)->due_ns))
			twq_make_due(pool, twq_entry_task(timer));
		else
			twq_abandon(pool, timer, TWQ_TASK_CANCELLED, NULL);
	}
	twq_unlock_pool(pool);
	return deadline;
}

int twq_pool_destroy(struct twq_pool *pool)
{
	/* Nothing interrupts it: the caller could not tell what is left to free. */
	struct twq_patience patience = {};

	if (!pool)
		return 0;
	if (twq_frame_in(pool))
		return -EDEADLK;

	patience.deadline = twq_begin_destroy(pool);
	/* The wait ends under the pool's bucket lock, as twq_lock_owner() needs. */
	if (twq_wait_on(pool, twq_is_alive, &patience)) {
		twq_shutdown_now(pool, NULL, NULL);
		patience.deadline = TWQ_FOREVER;
		twq_wait_on(pool, twq_is_alive, &patience);
	}

	/* The thread that terminated the pool may still hold its locks. */
	twq_lock_pool(pool);
	twq_unlock_unchanged(pool);
	twq_join_worker(pool->last_retired);
	if (pool->external.channels.length)
		pool->external.engine->destroy(pool);
	twq_unpublish(pool->publication);
	twq_thread_defaults_destroy(&pool->thread_defaults);
	if (!pool->forked)
		twq_unregister(pool);
	twq_pool_put(pool);
	return 0;
}

/* Destroys a pool, or NULL, that its creator never got, and so without telling its hooks. */
static void twq_pool_discard(struct twq_pool *pool)
{
	if (pool)
		twq_store(&pool->is_discarded, true);
	twq_pool_destroy(pool);
}

static void twq_init_locks(struct twq_pool *pool)
{
	twq_lock_init(&pool->in.lock);
	twq_lock_init(&pool->out.lock);
}

int twq_pool_create(const struct twq_config *config, struct twq_pool **result,
		    struct twq_error *error)
{
	struct twq_storage storage;
	struct twq_pool *pool;
	int ret;

	if (!config || !result)
		return twq_invalid(error, "the settings or the place for the pool is NULL");
	ret = twq_check_config(config, error);
	if (ret)
		return ret;
	pool = twq_alloc(sizeof(*pool));
	if (!pool || twq_storage_alloc(&storage, twq_ring_size_of(config), config->histograms)) {
		twq_free(pool);
		return twq_out_of_memory(error);
	}
	twq_init_locks(pool);
	twq_ring_move(&pool->ring, &storage);
	twq_thread_defaults_init(&pool->thread_defaults);
	pool->external.engine = TWQ_SHELL_ENGINE;
	pool->references = 1;
	ret = twq_try_placement(pool, config, error) ?: twq_try_io(pool, config, error);
	pool->config = *config;
	pool->placement = config->nice || twq_names_cpus(config->cpus);
	/* Operators can reach it once it has a name, but must not change it half made. */
	pool->mutex = 1;
	if (!ret && !twq_register(pool)) {
		twq_explain(error, "name: there is a pool called '%s' already", config->name);
		ret = -EEXIST;
	}
	if (ret) {
		twq_thread_defaults_destroy(&pool->thread_defaults);
		twq_pool_put(pool);
		return ret;
	}
	pool->publication = twq_publish(pool);

	twq_lock_pool(pool);
	if (twq_commit_config(pool, config)) {
		twq_pool_discard(pool);
		twq_explain(error, "prestart: cannot start %u workers", config->core);
		return -ENOMEM;
	}
	*result = pool;
	return 0;
}

/* Call before anything else, unless an all-zero struct twq_lock is ready for use. */
static inline void twq_core_init(void)
{
	twq_lock_init(&twq_registry.lock);
	for (size_t i = 0; i < ARRAY_SIZE(twq_buckets); i++)
		twq_lock_init(&twq_buckets[i].lock);
}

/*
 * For a child process, whose parent held the registry's lock across the fork.
 * Other threads may have been anywhere in a pool, so each is made a terminated,
 * empty one. It is never freed, since its tasks still point to it.
 */
static inline void twq_core_forked(void)
{
	twq_for_each_registered(link) {
		struct twq_pool *pool = twq_pool_of_link(link);

		*pool = (struct twq_pool){
			.control = TWQ_TERMINATED << TWQ_STATE_SHIFT,
			.config = pool->config,
			.references = pool->references + 1,
			.registry_link = *link,
			.forked = true,
		};
		twq_init_locks(pool);
		twq_has_forked = true;
	}
	memset(twq_buckets, 0, sizeof(twq_buckets));
	memset(twq_registry.pools, 0, sizeof(twq_registry.pools));
	twq_core_init();
}

#endif
