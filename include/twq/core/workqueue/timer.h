/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * What the timer thread does for a shard: it queues the delayed items that are due, and it is the
 * watchdog. In the kernel it neither sleeps nor allocates, so both go on when memory has run out.
 */
#ifndef TWQ_CORE_WORKQUEUE_TIMER_H
#define TWQ_CORE_WORKQUEUE_TIMER_H

#include <twq/core/pool/timer_thread.h>
#include <twq/core/workqueue/lane.h>

/* A pool does not grow while its workers compute. After so many looks, the watchdog makes it. */
#define TWQ_STALLS_PER_WORKER 10

static void twq_queue_due_items(struct twq_shard *shard, int64_t now)
{
	struct twq_heap *heap = &shard->delayed;

	for (int i = 0; i < TWQ_TIMERS_PER_LOCK && twq_heap_first_time(heap) <= now; i++) {
		struct twq_heap_node *due = twq_heap_step(heap, now);

		if (due)
			twq_end_delay(shard,
				      &container_of(due, struct twq_delayed_work, node)->work);
	}
}

/* Has the rescuers step in if no worker has taken an item. Returns whether to add a worker. */
static bool twq_check_progress(struct twq_shard *shard)
{
	shard->watch_time = TWQ_FOREVER;
	if (shard->lost_runner) {
		shard->lost_runner = false;
		shard->has_runner = false;
	}
	if (!shard->ready.first || shard->starts != shard->watched_starts) {
		shard->stalls = 0;
		return false;
	}
	twq_for_each(link, &shard->ready) {
		struct twq_work_lane *lane = twq_lane_of_ready_link(link);

		lane->needs_rescue = lane->wq->flags & TWQ_WQ_MEM_RECLAIM;
		if (lane->needs_rescue)
			twq_call_rescuer(lane->wq);
	}
	return ++shard->stalls % TWQ_STALLS_PER_WORKER == 0;
}

static void twq_add_shared_worker(struct twq_pool *pool)
{
	struct twq_deferred later;

	twq_begin(pool, &later);
	later.atomic = TWQ_HAS_ATOMIC_CONTEXT;
	if (twq_queued(pool) && twq_workers(pool) < pool->config.max)
		twq_add_worker(pool, &later);
	twq_commit(pool, &later);
}

static void twq_shard_expiry(struct twq_action *action, struct twq_deferred *outer __always_unused)
{
	struct twq_shard *shard = container_of(action, struct twq_shard, expiry);
	struct twq_wakeups wakeups = {};
	int64_t now = twq_jiffy_time();
	bool grows;

	twq_lock(&shard->lock);
	grows = shard->watch_time <= now && twq_check_progress(shard);
	twq_queue_due_items(shard, now);
	shard->alarm = TWQ_FOREVER;
	twq_set_shard_alarm(shard, min(twq_heap_first_time(&shard->delayed), shard->watch_time));
	twq_commit_shard(shard, &wakeups);
	if (grows)
		twq_add_shared_worker(shard->pool);
}

#endif
