/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Cancelling, disabling and enabling a work item. */
#ifndef TWQ_CORE_WORKQUEUE_CANCEL_H
#define TWQ_CORE_WORKQUEUE_CANCEL_H

#include <twq/core/workqueue/system.h>

/* The rest of the count's range is for the cancels that are waiting. */
#define TWQ_MAX_DISABLES 65535U

static inline bool twq_cancel_if_pending(struct twq_shard *shard, struct twq_work_struct *work,
					 struct twq_wakeups *wakeups)
{
	bool is_pending = twq_claim_work(work) & TWQ_WORK_PENDING;

	if (is_pending)
		twq_cancel_item(shard, work, wakeups);
	return is_pending;
}

bool twq_cancel_work(struct twq_work_struct *work)
{
	struct twq_shard *shard = twq_lock_work(work);
	struct twq_wakeups wakeups;
	bool was_pending;

	if (!shard)
		return false;
	wakeups.count = 0;
	was_pending = twq_cancel_if_pending(shard, work, &wakeups);
	twq_commit_shard(shard, &wakeups);
	return was_pending;
}

bool twq_enable_work(struct twq_work_struct *work)
{
	struct twq_shard *shard = twq_lock_work(work);
	unsigned int depth = 0;

	if (shard) {
		depth = twq_claim_work(work) & TWQ_WORK_PENDING ? 0 : twq_work_count(work);
		if (depth)
			twq_set_work_state(work, shard, 0, depth - 1);
		twq_unlock(&shard->lock);
	}
	if (!depth)
		twq_log_misuse(NULL, "a work item that is not disabled cannot be enabled");
	return depth <= 1;
}

/* On the stack of a twq_cancel_work_sync() that waits. A child process undoes what these did. */
struct twq_canceller {
	struct twq_link link;
	struct twq_work_struct *work;
};

static void twq_end_cancel(struct twq_shard *shard, struct twq_canceller *canceller)
{
	struct twq_work_struct *work = canceller->work;

	twq_list_remove(&shard->cancellers, &canceller->link);
	/* Its function may have initialised it again. */
	if (twq_work_is_in(work, shard) && !(twq_claim_work(work) & TWQ_WORK_PENDING) &&
	    twq_work_count(work))
		twq_set_work_state(work, shard, 0, twq_work_count(work) - 1);
}

bool twq_cancel_work_sync(struct twq_work_struct *work)
{
	struct twq_canceller canceller = { .work = work };
	struct twq_wakeups wakeups = {};
	struct twq_shard *shard;
	bool was_pending;

	twq_may_wait_for(work);
	shard = twq_lock_work(work);
	if (!shard)
		return false;
	was_pending = twq_cancel_if_pending(shard, work, &wakeups);
	if (!twq_runner_of(shard, work)) {
		twq_commit_shard(shard, &wakeups);
		return was_pending;
	}
	/* It is disabled for as long as the wait takes, so that it cannot queue itself again. */
	twq_set_work_state(work, shard, 0, twq_work_count(work) + 1);
	twq_list_append(&shard->cancellers, &canceller.link);
	twq_commit_and_flush(shard, work, true, &wakeups);
	twq_lock(&shard->lock);
	twq_end_cancel(shard, &canceller);
	twq_unlock(&shard->lock);
	return was_pending;
}

static bool twq_disable_item(struct twq_work_struct *work, bool waits)
{
	struct twq_wakeups wakeups = {};
	bool was_pending, has_room;
	struct twq_shard *shard;

	if (waits)
		twq_may_wait_for(work);
	/* The count needs a lock, so an item that was never queued is given the first shard's. */
	twq_need_workqueues();
	do {
		twq_adopt_work(work, twq_workqueues.shards);
		shard = twq_lock_work(work);
	} while (!shard);
	was_pending = twq_cancel_if_pending(shard, work, &wakeups);
	has_room = twq_work_count(work) < TWQ_MAX_DISABLES;
	twq_set_work_state(work, shard, 0, twq_work_count(work) + has_room);
	if (waits)
		twq_commit_and_flush(shard, work, true, &wakeups);
	else
		twq_commit_shard(shard, &wakeups);
	if (!has_room)
		twq_log_misuse(NULL, "a work item can be disabled only 65,535 times over");
	return was_pending;
}

bool twq_disable_work(struct twq_work_struct *work)
{
	return twq_disable_item(work, false);
}

bool twq_disable_work_sync(struct twq_work_struct *work)
{
	return twq_disable_item(work, true);
}

#endif
