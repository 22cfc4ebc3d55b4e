/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Workqueues across fork(). The child keeps every queue, and gets threads of its own when it first
 * queues something. Work that was pending runs only in the parent, so in the child it is cancelled.
 */
#ifndef TWQ_CORE_WORKQUEUE_FORK_H
#define TWQ_CORE_WORKQUEUE_FORK_H

#include <twq/core/workqueue/cancel.h>

static inline void twq_workqueues_before_fork(void)
{
	twq_mutex_lock(&twq_workqueues.mutex);
	twq_for_each_shard(shard)
		twq_lock_nested(&shard->lock);
	twq_for_each_shard(shard)
		twq_lock_nested(&shard->in_lock);
}

static inline void twq_workqueues_after_fork_in_parent(void)
{
	for (struct twq_shard *shard = twq_workqueues.end; shard != twq_workqueues.shards;)
		twq_unlock(&(--shard)->in_lock);
	for (struct twq_shard *shard = twq_workqueues.end; shard != twq_workqueues.shards;)
		twq_unlock(&(--shard)->lock);
	twq_mutex_unlock(&twq_workqueues.mutex);
}

static inline void twq_forget_items(struct twq_work_lane *lane, struct twq_list *items)
{
	lane->cancelled += items->length;
	while (items->first)
		twq_set_work_state(twq_work_of_link(twq_list_pop(items)), lane->shard, 0, 0);
}

/* The stacks of the parent's other threads, which have the runners, are still there to be read. */
static inline void twq_forget_runners(struct twq_shard *shard)
{
	for (unsigned int i = 0; i < TWQ_SHARD_BUCKETS; i++) {
		for (struct twq_runner *each = shard->running[i]; each;
		     each = each->next_in_bucket) {
			if (each->next->lane)
				twq_set_work_state(each->next->work, shard, 0, 0);
		}
		shard->running[i] = NULL;
	}
}

static inline void twq_forget_lane(struct twq_work_lane *lane)
{
	twq_gather_items(lane, true);
	twq_forget_items(lane, &lane->waiting);
	twq_forget_items(lane, &lane->delayed);
	lane->cancelled += lane->active.length;
	lane->active = (struct twq_list){};
	lane->flushers = (struct twq_list){};
	lane->needs_rescue = false;
	twq_update_lane(lane);
}

/* The pools are never freed, since their locks may have been held. */
static inline void twq_workqueues_after_fork_in_child(void)
{
	twq_for_each_shard(shard)
		twq_lock_init(&shard->in_lock);
	twq_for_each(link, &twq_workqueues.queues) {
		struct twq_workqueue_struct *wq = twq_workqueue_of_link(link);

		twq_for_each_lane(lane, wq)
			twq_forget_lane(lane);
		wq->rescuer = NULL;
		wq->bounded = 0;
	}
	twq_for_each_shard(shard) {
		twq_forget_runners(shard);
		while (shard->cancellers.first)
			twq_end_cancel(shard, container_of(shard->cancellers.first,
							   struct twq_canceller, link));
		shard->delayed = (struct twq_heap){};
		shard->flushers = (struct twq_list){};
		twq_reset_shard(shard);
	}
	twq_workqueues.timers = NULL;
	twq_workqueues.is_started = false;
	twq_mutex_unlock(&twq_workqueues.mutex);
}

#endif
