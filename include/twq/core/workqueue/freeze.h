/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Freezable queues in a suspend. The items that were within max_active when it began still run, so
 * that a driver's suspend callback can flush them. All others wait until the system resumes.
 */
#ifndef TWQ_CORE_WORKQUEUE_FREEZE_H
#define TWQ_CORE_WORKQUEUE_FREEZE_H

#include <twq/core/workqueue/lane.h>

static bool twq_freeze_lane(struct twq_work_lane *lane, bool is_frozen)
{
	struct twq_wakeups wakeups = {};
	bool is_still;

	twq_lock(&lane->shard->lock);
	twq_gather_items(lane, false);
	if (!lane->is_frozen)
		lane->starts_left = lane->limit - min(lane->active.length, lane->limit);
	/* Also later, since some of those may have been cancelled. */
	lane->starts_left = min(lane->starts_left, lane->waiting.length);
	lane->is_frozen = is_frozen;
	is_still = !lane->starts_left && !lane->active.length;
	twq_update_lane(lane);
	twq_commit_shard(lane->shard, &wakeups);
	return is_still;
}

/* Returns whether no freezable queue has anything left to run. It is asked again until then. */
static inline bool twq_workqueues_freeze(bool is_frozen)
{
	bool is_still = true;

	twq_mutex_lock(&twq_workqueues.mutex);
	twq_workqueues.is_frozen = is_frozen;
	twq_for_each(link, &twq_workqueues.queues) {
		struct twq_workqueue_struct *wq = twq_workqueue_of_link(link);

		if (!(wq->flags & TWQ_WQ_FREEZABLE))
			continue;
		twq_for_each_lane(lane, wq)
			is_still &= twq_freeze_lane(lane, is_frozen);
	}
	twq_mutex_unlock(&twq_workqueues.mutex);
	return is_still;
}

#endif
