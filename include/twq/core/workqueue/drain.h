/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Waiting for a queue: flushing and draining it. */
#ifndef TWQ_CORE_WORKQUEUE_DRAIN_H
#define TWQ_CORE_WORKQUEUE_DRAIN_H

#include <twq/core/workqueue/flush.h>
#include <twq/core/workqueue/stats.h>

/* Returns false, having said so, if the caller is one of the queue's own items. */
static bool twq_may_flush(struct twq_workqueue_struct *wq)
{
	twq_might_sleep();
	twq_shell_wait_for_workqueue(wq);
	if (!twq_is_item_of(wq))
		return true;
	twq_log_misuse(wq, "a work item cannot flush, drain or destroy its own queue");
	return false;
}

/* Flushers that began later may have got here first, and go behind this one. */
static void twq_add_lane_flusher(struct twq_work_lane *lane, struct twq_flusher *flusher)
{
	struct twq_link *link = &flusher->link;

	twq_add_flusher(&lane->flushers, flusher);
	while (link->prev &&
	       (int)(twq_flusher_of_link(link->prev)->generation - flusher->generation) > 0)
		link = link->prev;
	for (struct twq_link *next; link != &flusher->link; link = next) {
		next = link->next;
		twq_list_remove(&lane->flushers, link);
		twq_list_append(&lane->flushers, link);
	}
}

static void twq_flush_lanes(struct twq_workqueue_struct *wq)
{
	struct twq_flusher flusher = { .generation = twq_atomic_add(&wq->generation, 1) };

	twq_for_each_lane(lane, wq) {
		twq_lock(&lane->shard->lock);
		if (twq_lane_has_work_of(lane, flusher.generation))
			twq_add_lane_flusher(lane, &flusher);
		twq_unlock(&lane->shard->lock);
		twq_await_flush(&flusher);
	}
}

void twq_flush_workqueue(struct twq_workqueue_struct *wq)
{
	if (twq_may_flush(wq))
		twq_flush_lanes(wq);
}

/* Returns how many items it has cancelled. */
static unsigned int twq_cancel_delayed_items(struct twq_workqueue_struct *wq)
{
	struct twq_wakeups wakeups = {};
	unsigned int count = 0;

	twq_for_each_lane(lane, wq) {
		twq_lock(&lane->shard->lock);
		for (; lane->delayed.first; count++)
			twq_cancel_item(lane->shard, twq_work_of_link(lane->delayed.first),
					&wakeups);
		twq_commit_shard(lane->shard, &wakeups);
	}
	return count;
}

/* Flushes until the queue is empty, and nothing has been queued since the last flush began. */
static void twq_drain_lanes(struct twq_workqueue_struct *wq, bool destroys)
{
	struct twq_workqueue_counts counts;
	unsigned int cancelled = 0;
	uint64_t before;

	twq_workqueue_stats(wq, &counts);
	do {
		before = counts.queued;
		if (destroys)
			cancelled += twq_cancel_delayed_items(wq);
		twq_flush_lanes(wq);
		twq_workqueue_stats(wq, &counts);
	} while (counts.queued != before || counts.waiting || counts.active);
	if (cancelled)
		twq_log_misuse(wq, "destroyed with delayed work pending, which will not run");
}

void twq_drain_workqueue(struct twq_workqueue_struct *wq)
{
	if (twq_may_flush(wq))
		twq_drain_lanes(wq, false);
}

#endif
