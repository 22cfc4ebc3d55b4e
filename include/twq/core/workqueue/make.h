/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A queue's memory, its lanes and their limits. */
#ifndef TWQ_CORE_WORKQUEUE_MAKE_H
#define TWQ_CORE_WORKQUEUE_MAKE_H

#include <twq/core/workqueue/pools.h>

/* Items may wait for each other, so an unbound queue is not split into lanes of fewer than this. */
#define TWQ_MIN_LANE_LIMIT 8U

struct twq_workqueue_plan {
	char name[TWQ_NAME_SIZE];
	unsigned int flags;
	int max_active;
	bool is_ordered;
};

static enum twq_work_kind twq_kind_for(unsigned int flags)
{
	return (flags & TWQ_WQ_BH ? TWQ_KIND_BH : 0) |
	       (flags & TWQ_WQ_CPU_INTENSIVE ? TWQ_KIND_INTENSIVE : 0) |
	       (flags & TWQ_WQ_HIGHPRI ? TWQ_KIND_HIGHPRI : 0);
}

static unsigned int twq_clamp_active(int max_active)
{
	return min(max(max_active, 1), TWQ_WQ_MAX_ACTIVE);
}

/* An unbound queue's lanes share its limit. Those of any other each have all of it. */
static void twq_set_lane_limits(struct twq_workqueue_struct *wq, unsigned int max_active)
{
	unsigned int shares = wq->flags & TWQ_WQ_UNBOUND ? wq->lane_count : 1;
	struct twq_wakeups wakeups = {};

	twq_store(&wq->max_active, max_active);
	twq_for_each_lane(lane, wq) {
		unsigned int index = (unsigned int)(lane - wq->lanes) % shares;

		twq_lock(&lane->shard->lock);
		lane->limit = max((max_active + index) / shares, 1U);
		twq_update_lane(lane);
		twq_commit_shard(lane->shard, &wakeups);
	}
}

static void twq_link_workqueue(struct twq_workqueue_struct *wq)
{
	unsigned int group = wq->first_group;

	twq_for_each_lane(lane, wq) {
		lane->wq = wq;
		lane->shard =
			twq_shard_at(group++ % twq_workqueues.groups, twq_kind_for(wq->flags));
		lane->is_frozen = twq_workqueues.is_frozen && (wq->flags & TWQ_WQ_FREEZABLE);
	}
	twq_list_append(&twq_workqueues.queues, &wq->link);
}

/* The mutex is not held, since taking a queue from the shell may wait for those who use it. */
static void twq_free_workqueue(struct twq_workqueue_struct *wq)
{
	twq_shell_remove_workqueue(wq);
	twq_mutex_lock(&twq_workqueues.mutex);
	twq_list_remove(&twq_workqueues.queues, &wq->link);
	twq_take_back_id(wq);
	twq_mutex_unlock(&twq_workqueues.mutex);
	twq_pool_destroy(wq->rescuer);
	twq_free(wq);
}

/* It has yet to be given its rescuer, and to be shown to the shell. */
static struct twq_workqueue_struct *twq_new_workqueue(const struct twq_workqueue_plan *plan)
{
	unsigned int max_active = twq_clamp_active(plan->max_active ?: TWQ_WQ_DFL_ACTIVE);
	unsigned int groups = twq_workqueues.groups, lanes = groups;
	struct twq_workqueue_struct *wq;

	twq_assert_mutex_held(&twq_workqueues.mutex);
	if (plan->flags & TWQ_WQ_UNBOUND)
		lanes = min(max(max_active / TWQ_MIN_LANE_LIMIT, 1U), groups);
	wq = twq_alloc(sizeof(*wq) + lanes * sizeof(wq->lanes[0]));
	if (!wq || !twq_give_id(wq)) {
		twq_free(wq);
		return NULL;
	}
	wq->flags = plan->flags;
	wq->is_ordered = plan->is_ordered;
	wq->first_group = lanes < groups ? wq->id % groups : 0;
	wq->lane_count = lanes;
	wq->rescue = twq_rescue;
	memcpy(wq->name, plan->name, sizeof(wq->name));
	twq_link_workqueue(wq);
	/* A soft interrupt runs one item at a time, and a thread that stands in for it does too. */
	twq_set_lane_limits(wq, plan->flags & TWQ_WQ_BH ? 1 : max_active);
	return wq;
}

#endif
