/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Creating a pool, destroying it, and what fork() leaves of it. */
#ifndef TWQ_CORE_POOL_LIFECYCLE_H
#define TWQ_CORE_POOL_LIFECYCLE_H

#include <twq/core/pool/configure.h>
#include <twq/core/task/wait.h>
#include <twq/core/worker/thread.h>

/* Shuts the pool down, and cancels what might never come. Returns when its grace is over. */
static int64_t twq_begin_destroy(struct twq_pool *pool)
{
	int64_t deadline;

	twq_lock(&pool->in_lock);
	deadline = twq_deadline(pool->config.grace_ns);
	twq_unlock(&pool->in_lock);
	twq_close(pool, &(struct twq_closing){ .state = TWQ_SHUTDOWN, .destroys = true });
	return deadline;
}

static void twq_finish_destroy(struct twq_pool *pool, int64_t deadline)
{
	/* Nothing interrupts it: the caller could not tell what is left to free. */
	struct twq_wait wait = { .deadline = deadline };
	struct twq_wait_bucket *bucket = twq_wait_bucket(pool);

	if (twq_wait_on(pool, twq_is_alive, &wait)) {
		twq_shutdown_now(pool, NULL, NULL);
		wait.deadline = TWQ_FOREVER;
		twq_wait_on(pool, twq_is_alive, &wait);
	}
	/* The thread that terminated the pool may still hold its locks. See also twq_lock_owner(). */
	twq_lock_pool(pool);
	twq_lock(&bucket->lock);
	twq_unlock(&bucket->lock);
	twq_unlock_pool(pool);

	twq_join_last_thread(pool);
	if (!twq_is_forked(pool)) {
		twq_shell_remove(pool);
		twq_thread_defaults_destroy(&pool->thread_defaults);
		twq_unregister(pool);
		twq_queue_destroy(pool);
	}
	twq_pool_put(pool);
}

int twq_pool_destroy(struct twq_pool *pool)
{
	if (!pool)
		return 0;
	if (twq_frame_in(pool))
		return -EDEADLK;
	twq_finish_destroy(pool, twq_begin_destroy(pool));
	return 0;
}

/* Destroys a pool, or NULL, that its creator never got, and so without telling its hooks. */
static void twq_pool_discard(struct twq_pool *pool)
{
	if (pool)
		twq_store(&pool->life.is_discarded, true);
	twq_pool_destroy(pool);
}

static void twq_init_locks(struct twq_pool *pool)
{
	twq_lock_init(&pool->in_lock);
	twq_lock_init(&pool->out_lock);
	twq_mutex_init(&pool->mutex);
}

/* Everything up to the point where others can find the pool. */
static int twq_pool_init(struct twq_pool *pool, const struct twq_config *config,
			 struct twq_error *error)
{
	int ret = twq_try_config(pool, config, error);

	if (ret)
		return ret;
	if (twq_queue_init(pool, config, &twq_run_queue_ops)) {
		twq_explain(error, "queue: out of memory for %u tasks", config->queue);
		return -ENOMEM;
	}
	memcpy(pool->config.name, config->name, sizeof(config->name));
	pool->config.hooks = config->hooks;
	twq_lock_pool(pool);
	twq_adopt_config(pool, config);
	twq_unlock_pool(pool);
	if (twq_register(pool))
		return 0;
	twq_queue_destroy(pool);
	twq_explain(error, "name: there is a pool called '%s' already", config->name);
	return -EEXIST;
}

int twq_pool_create(const struct twq_config *config, struct twq_pool **result,
		    struct twq_error *error)
{
	struct twq_pool *pool;
	int ret;

	if (!config || !result)
		return twq_invalid(error, "the settings or the place for the pool is NULL");
	ret = twq_check_config(config, error);
	if (ret)
		return ret;
	pool = twq_alloc(sizeof(*pool));
	if (!pool)
		return twq_out_of_memory(error);
	pool->life.references = 1;
	twq_init_locks(pool);
	twq_thread_defaults_init(&pool->thread_defaults);
	ret = twq_pool_init(pool, config, error);
	if (ret) {
		twq_thread_defaults_destroy(&pool->thread_defaults);
		twq_pool_put(pool);
		return ret;
	}
	twq_shell_add(pool);
	if (!twq_follow_config(pool)) {
		twq_pool_discard(pool);
		twq_explain(error, "prestart: cannot start %u workers", config->core);
		return -ENOMEM;
	}
	*result = pool;
	return 0;
}

/* Call this before anything else, unless locks and mutexes that are all zeroes are ready for use. */
static inline void twq_core_init(void)
{
	twq_lock_init(&twq_registry.lock);
	twq_mutex_init(&twq_settings_mutex);
	twq_wait_table_init();
}

/*
 * For a child process, whose parent held the registry's lock across the fork. Other threads may
 * have been anywhere in a pool, so each is made a terminated, empty one. It is never freed, since
 * its tasks still point to it.
 */
static inline void twq_core_forked(void)
{
	twq_for_each_registered(link) {
		struct twq_pool *pool = twq_pool_of_link(link);

		*pool = (struct twq_pool){
			.life.state = TWQ_TERMINATED,
			.life.forked = true,
			.life.references = pool->life.references + 1,
			.life.registry_link = *link,
			.config = pool->config,
		};
		twq_init_locks(pool);
		twq_has_forked = true;
	}
	memset(twq_registry.pools, 0, sizeof(twq_registry.pools));
	twq_core_init();
}

#endif
