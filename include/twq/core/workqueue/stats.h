/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Queues' counters. */
#ifndef TWQ_CORE_WORKQUEUE_STATS_H
#define TWQ_CORE_WORKQUEUE_STATS_H

#include <twq/core/workqueue/lane.h>

void twq_workqueue_stats(struct twq_workqueue_struct *wq, struct twq_workqueue_counts *counts)
{
	*counts = (struct twq_workqueue_counts){
		.flags = wq->flags,
		.ordered = wq->is_ordered,
		.max_active = twq_load(&wq->max_active),
		.bound = twq_load(&wq->bound),
	};
	memcpy(counts->name, wq->name, sizeof(wq->name));
	twq_for_each_lane(lane, wq) {
		twq_lock(&lane->shard->lock);
		twq_gather_items(lane, false);
		counts->delayed += lane->delayed.length;
		counts->waiting += lane->waiting.length;
		counts->active += lane->active.length;
		counts->queued += lane->queued;
		counts->completed += lane->completed;
		counts->cancelled += lane->cancelled;
		counts->rejected += lane->rejected;
		counts->rescued += lane->rescued;
		twq_unlock(&lane->shard->lock);
	}
}

void twq_workqueues_visit(void (*visit)(const struct twq_workqueue_counts *counts, void *arg),
			  void *arg)
{
	struct twq_workqueue_counts counts;

	twq_mutex_lock(&twq_workqueues.mutex);
	twq_for_each(link, &twq_workqueues.queues) {
		twq_workqueue_stats(twq_workqueue_of_link(link), &counts);
		visit(&counts, arg);
	}
	twq_mutex_unlock(&twq_workqueues.mutex);
}

#endif
