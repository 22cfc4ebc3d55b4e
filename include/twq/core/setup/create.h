/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Creating a pool with all its layers, and destroying it. */
#ifndef TWQ_CORE_SETUP_CREATE_H
#define TWQ_CORE_SETUP_CREATE_H

#include <twq/core/again/again.h>
#include <twq/core/group/local.h>
#include <twq/core/parallel/scope.h>
#include <twq/core/policy/policy.h>
#include <twq/core/pool/lifecycle.h>
#include <twq/core/setup/change.h>
#include <twq/core/setup/registry.h>
#include <twq/core/wait/task.h>
#include <twq/core/watch/growth.h>
#include <twq/core/watch/stall.h>

static bool twq_is_exempt(struct twq_pool *pool)
{
	struct twq_exemption *exemption = twq_layers_of(pool)->exemption;

	return exemption && exemption->applies(exemption, pool);
}

static bool twq_update_layers(struct twq_pool *pool, struct twq_deferred *later)
{
	bool is_watched;

	twq_team_update(pool, later);
	is_watched = twq_update_growth(pool, later);
	return twq_update_stall_check(pool, later) || is_watched;
}

static void twq_free_layers(struct twq_pool *pool)
{
	twq_team_free(twq_layers_of(pool)->team);
	twq_free(twq_layers_of(pool));
}

static const struct twq_layer_ops twq_layer_ops = {
	.reject = twq_apply_policies,
	.exempts = twq_is_exempt,
	.run_again = twq_send_round_again,
	.shutting_down = twq_recall_periodic_tasks,
	.resolve_stalls = twq_resolve_stalls,
	.update = twq_update_layers,
	.free = twq_free_layers,
	.worker_size = sizeof(struct twq_worker_layers),
	.close_local_queues = twq_close_local_queues,
	.run_next_local = twq_run_next_local,
};

static void twq_free_resources(struct twq_pool *pool)
{
	twq_thread_defaults_destroy(&pool->threads.defaults);
	twq_queue_destroy(pool);
}

/* twq_begin_destroy() has returned @deadline. */
static void twq_finish_destroy(struct twq_pool *pool, int64_t deadline)
{
	twq_might_wait_for(pool, NULL);
	twq_join_pool(pool, deadline);
	if (!twq_is_forked(pool)) {
		twq_watchdog_stop(&twq_layers_of(pool)->watchdog);
		if (twq_layers_of(pool)->origin != TWQ_BY_LAYER) {
			twq_shell_remove(pool);
			twq_unregister(pool);
		}
		twq_free_resources(pool);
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
	if (pool) {
		twq_lock_pool(pool);
		pool->config.hooks.on_shutdown = NULL;
		pool->config.hooks.terminated = NULL;
		twq_unlock_pool(pool);
	}
	twq_pool_destroy(pool);
}

/* Everything up to the point where others can find the pool. */
static int twq_set_up(struct twq_pool *pool, const struct twq_config *config,
		      struct twq_error *error)
{
	struct twq_storage storage = {};
	int ret;

	twq_pool_init(pool, &twq_layer_ops);
	twq_watchdog_init(&twq_layers_of(pool)->watchdog);
	twq_thread_defaults_init(&pool->threads.defaults);
	ret = twq_try_config(pool, config, &storage, error);
	if (ret)
		return ret;
	memcpy(pool->config.name, config->name, sizeof(config->name));
	pool->config.hooks = config->hooks;
	twq_adopt_config(pool, config, &storage, twq_dates_runs(config));
	if (twq_layers_of(pool)->origin == TWQ_BY_LAYER || twq_register(pool))
		return 0;
	twq_explain(error, "name: there is a pool called '%s' already", config->name);
	return -EEXIST;
}

/* Starts the threads that the reclaim setting keeps. Returns false if it cannot. */
static bool twq_reserve_threads(struct twq_pool *pool)
{
	struct twq_deferred later;

	if (twq_with_hold(pool, twq_start_timer_thread))
		return false;
	twq_begin(pool, &later);
	if (!twq_workers(pool))
		twq_add_worker(pool, &later);
	twq_commit(pool, &later);
	return !later.start_failed;
}

static int twq_create_pool(const struct twq_config *config, enum twq_origin origin,
			   struct twq_pool **result, struct twq_error *error)
{
	struct twq_layers *layers;
	struct twq_pool *pool;
	int ret;

	if (!config || !result)
		return twq_invalid(error, "the settings or the place for the pool is NULL");
	ret = twq_check_config(config, error);
	if (ret)
		return ret;
	layers = twq_alloc(sizeof(*layers));
	if (!layers)
		return twq_out_of_memory(error);
	layers->origin = origin;
	memcpy(layers->asked_name, config->name, sizeof(config->name));
	pool = &layers->pool;
	ret = twq_set_up(pool, config, error);
	if (ret) {
		twq_free_resources(pool);
		twq_pool_put(pool);
		return ret;
	}
	if (origin != TWQ_BY_LAYER)
		twq_shell_add(pool);
	if (!twq_follow_config(pool)) {
		twq_pool_discard(pool);
		twq_explain(error, "prestart: cannot start %u workers", config->core);
		return -ENOMEM;
	}
	if (config->reclaim && !twq_reserve_threads(pool)) {
		twq_pool_discard(pool);
		twq_explain(error, "reclaim: cannot start a thread");
		return -ENOMEM;
	}
	*result = pool;
	return 0;
}

int twq_pool_create(const struct twq_config *config, struct twq_pool **result,
		    struct twq_error *error)
{
	return twq_create_pool(config, TWQ_BY_PROGRAM, result, error);
}

/* Call this before anything else, unless locks and mutexes that are all zeroes are ready for use. */
static inline void twq_core_init(void)
{
	twq_lock_init(&twq_registry.lock);
	twq_mutex_init(&twq_settings_mutex);
	twq_wait_table_init();
}

/* For a child process, whose parent held the registry's lock across the fork. */
static inline void twq_core_forked(void)
{
	twq_for_each_registered(link) {
		twq_pool_forked(twq_pool_of_link(link));
		twq_layers_of(twq_pool_of_link(link))->team = NULL;
		twq_layers_of(twq_pool_of_link(link))->lanes = (struct twq_list){};
		twq_has_forked = true;
	}
	memset(twq_registry.pools, 0, sizeof(twq_registry.pools));
	twq_core_init();
}

#endif
