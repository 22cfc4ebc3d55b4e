/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Giving a pool settings that are known to be valid. */
#ifndef TWQ_CORE_POOL_CONFIGURE_H
#define TWQ_CORE_POOL_CONFIGURE_H

#include <twq/core/queue/size.h>
#include <twq/core/task/run.h>
#include <twq/core/worker/placement.h>

/*
 * This cannot fail, and calls nobody back. @storage is from twq_prepare_storage(). The name and the
 * hooks stay unwritten, since they are read without the locks. twq_follow_config() comes next.
 */
static void twq_adopt_config(struct twq_pool *pool, const struct twq_config *config,
			     struct twq_storage *storage, bool dates_runs)
{
	size_t start = sizeof(config->name), hooks = offsetof(struct twq_config, hooks);
	size_t rest = hooks + sizeof(config->hooks);
	struct twq_deferred later;

	twq_begin(pool, &later);
	twq_configure_threads(pool, config);
	memcpy((char *)&pool->config + start, (const char *)config + start, hooks - start);
	memcpy((char *)&pool->config + rest, (const char *)config + rest, sizeof(*config) - rest);
	twq_configure_runs(pool, dates_runs);
	twq_offer_storage(pool, storage);
	if (!config->ordered)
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

#endif
