/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A pool's counters. */
#ifndef TWQ_CORE_INSPECT_STATS_H
#define TWQ_CORE_INSPECT_STATS_H

#include <twq/core/layers.h>
#include <twq/core/task/holder.h>
#include <twq/core/worker/count.h>

void twq_pool_stats(struct twq_pool *pool, struct twq_stats *stats)
{
	memset(stats, 0, sizeof(*stats));
	memcpy(stats->name, pool->config.name, sizeof(stats->name));
	twq_lock_pool(pool);
	stats->state = twq_pool_state(pool);
	stats->queued = twq_queued(pool);
	stats->blocked = twq_blocked(pool);
	stats->spilled = twq_overflowed(pool);
	stats->delayed = twq_held(pool, TWQ_HOLD_TIME);
	stats->io = twq_held(pool, TWQ_HOLD_DEVICE);
	stats->held = twq_held(pool, TWQ_HOLD_TURN) + twq_held(pool, TWQ_HOLD_EVENT);
	stats->ran_in_caller = twq_layers_of(pool)->ran_in_caller;
	stats->missed_ticks = twq_layers_of(pool)->missed_ticks;
	twq_read_submit_stats(pool, stats);
	twq_read_task_stats(pool, stats);
	twq_read_worker_stats(pool, stats);
	stats->submitted += twq_layers_of(pool)->local.submitted;
	stats->completed += twq_layers_of(pool)->local.completed;
	twq_unlock_pool(pool);
}

#endif
