/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Destroying a set of pools, whose tasks may still hand work to each other. */
#ifndef TWQ_CORE_POOLFILE_DESTROY_H
#define TWQ_CORE_POOLFILE_DESTROY_H

#include <twq/core/inspect/current.h>
#include <twq/core/poolfile/set.h>
#include <twq/core/setup/create.h>
#include <twq/core/wait/pool.h>

/*
 * While a set is being destroyed, its pools take what their siblings submit. Each hand-over leaves
 * its target one hop fewer than its source has, so pools that feed each other for ever are cut off.
 */
static bool twq_is_from_sibling(struct twq_exemption *exemption, struct twq_pool *pool)
{
	struct twq_section *section = container_of(exemption, struct twq_section, exemption);
	struct twq_pool *source = twq_current_pool();

	twq_for_each(link, &section->pools->sections) {
		struct twq_section *sibling = twq_section_of_link(link);
		unsigned int hops;

		if (sibling->pool != source || source == pool)
			continue;
		hops = twq_load(&sibling->hops);
		if (hops)
			twq_store(&section->hops, min(section->hops, hops - 1));
		return hops;
	}
	return false;
}

/* Returns how many tasks @pool has ever taken, and adds those that are pending to @pending. */
static uint64_t twq_count_tasks(struct twq_pool *pool, unsigned int *pending)
{
	struct twq_stats stats;

	twq_pool_stats(pool, &stats);
	*pending += stats.pending;
	return stats.submitted;
}

static void twq_exempt_siblings(struct twq_pools *pools)
{
	unsigned int pending = 0;

	twq_for_each(link, &pools->sections)
		twq_count_tasks(twq_section_of_link(link)->pool, &pending);
	twq_for_each(link, &pools->sections) {
		struct twq_section *section = twq_section_of_link(link);

		section->exemption.applies = twq_is_from_sibling;
		section->pools = pools;
		/* Enough for a chain through every pool, and for each task to get an answer. */
		twq_store(&section->hops, TWQ_MAX_SECTIONS + 2 * pending);
		twq_lock_pool(section->pool);
		/* It must not terminate while work may yet come. */
		twq_add_hold(section->pool);
		twq_layers_of(section->pool)->exemption = &section->exemption;
		twq_unlock_pool(section->pool);
	}
}

/* Waits until each pool has been idle in turn. Returns how many tasks they have ever taken. */
static uint64_t twq_await_siblings(struct twq_pools *pools)
{
	unsigned int pending = 0;
	uint64_t submitted = 0;

	twq_for_each(link, &pools->sections) {
		struct twq_pool *pool = twq_section_of_link(link)->pool;
		struct twq_wait wait;

		do {
			wait = (struct twq_wait){ .deadline = TWQ_FOREVER };
			twq_for_each(other, &pools->sections) {
				struct twq_section *section = twq_section_of_link(other);

				if (twq_has_passed(section->grace_end)) {
					twq_shutdown_now(section->pool, NULL, NULL);
					section->grace_end = TWQ_FOREVER;
				}
				wait.deadline = min(wait.deadline, section->grace_end);
			}
		} while (twq_await_idle(pool, &wait));
		submitted += twq_count_tasks(pool, &pending);
	}
	return submitted;
}

int twq_pools_destroy(struct twq_pools *pools)
{
	uint64_t submitted = 0, before;

	if (!pools)
		return 0;
	twq_for_each(link, &pools->sections) {
		if (twq_frame_in(twq_section_of_link(link)->pool))
			return -EDEADLK;
	}
	twq_exempt_siblings(pools);
	twq_for_each(link, &pools->sections)
		twq_section_of_link(link)->grace_end =
			twq_begin_destroy(twq_section_of_link(link)->pool);
	do {
		before = submitted;
		submitted = twq_await_siblings(pools);
	} while (submitted != before);
	/* A pool's last hooks may still look up the others, so none is freed before all have ended. */
	twq_for_each(link, &pools->sections) {
		struct twq_section *section = twq_section_of_link(link);
		struct twq_deferred later;

		twq_pool_get(section->pool);
		twq_begin_again(section->pool, &later);
		twq_layers_of(section->pool)->exemption = NULL;
		twq_commit(section->pool, &later);
		twq_finish_destroy(section->pool, section->grace_end);
	}
	while (pools->sections.first) {
		struct twq_section *section = twq_section_of_link(twq_list_pop(&pools->sections));

		twq_pool_put(section->pool);
		twq_free(section);
	}
	twq_free(pools);
	return 0;
}

#endif
