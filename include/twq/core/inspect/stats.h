/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A pool's counters. */
#ifndef TWQ_CORE_INSPECT_STATS_H
#define TWQ_CORE_INSPECT_STATS_H

#include <twq/core/inspect/age.h>

void twq_pool_stats(struct twq_pool *pool, struct twq_stats *stats)
{
	int64_t now;

	memset(stats, 0, sizeof(*stats));
	memcpy(stats->name, pool->config.name, sizeof(stats->name));
	twq_lock_pool(pool);
	now = twq_coarse_now();
	stats->state = twq_pool_state(pool);
	stats->queued = twq_queued(pool);
	stats->blocked = twq_blocked(pool);
	stats->spilled = twq_overflowed(pool);
	stats->delayed = twq_held(pool, TWQ_HOLD_TIME);
	stats->io = twq_held(pool, TWQ_HOLD_DEVICE);
	stats->held = twq_held(pool, TWQ_HOLD_TURN) + twq_held(pool, TWQ_HOLD_EVENT);
	stats->ran_in_caller = twq_layers_of(pool)->ran_in_caller;
	stats->missed_ticks = twq_layers_of(pool)->missed_ticks;
	stats->completed = twq_ended(pool, TWQ_TASK_DONE);
	stats->failed = twq_ended(pool, TWQ_TASK_FAILED);
	stats->cancelled = twq_ended(pool, TWQ_TASK_CANCELLED);
	stats->discarded = twq_ended(pool, TWQ_TASK_DISCARDED);
	stats->expired = twq_ended(pool, TWQ_TASK_EXPIRED);
	stats->stalled = twq_note_progress(pool, now);
	stats->oldest_running_ns = twq_longest_run(pool, now);
	stats->oldest_queued_ns = twq_time_waited(pool, 0, now);
	twq_read_submit_stats(pool, stats);
	twq_read_task_stats(pool, stats);
	twq_read_worker_stats(pool, stats);
	stats->submitted += twq_layers_of(pool)->local.submitted;
	stats->completed += twq_layers_of(pool)->local.completed;
	twq_unlock_pool(pool);
}

#endif
