/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Queueing a work item: now, after a delay, or within the queue's bound. */
#ifndef TWQ_CORE_WORKQUEUE_QUEUE_H
#define TWQ_CORE_WORKQUEUE_QUEUE_H

#include <twq/core/workqueue/system.h>

enum twq_queueing {
	TWQ_UNLESS_PENDING,
	TWQ_EVEN_IF_PENDING,
	TWQ_WITHIN_BOUND,
};

static inline unsigned int twq_lane_backlog(const struct twq_work_lane *lane)
{
	return twq_load(&lane->backlog) + twq_load(&lane->arrivals);
}

/* The lane nearest to the caller, unless that has a backlog and the queue may use another. */
static inline struct twq_work_lane *twq_choose_lane(struct twq_workqueue_struct *wq)
{
	struct twq_work_lane *near, *other;
	unsigned int group, turn;

	if (wq->lane_count == 1)
		return wq->lanes;
	group = twq_this_cpu() / TWQ_CPUS_PER_GROUP + twq_workqueues.groups - wq->first_group;
	near = &wq->lanes[group % twq_workqueues.groups % wq->lane_count];
	if (!(wq->flags & TWQ_WQ_UNBOUND) || !twq_load(&near->backlog))
		return near;
	/* A lost update only has two callers look at the same lane. */
	turn = twq_load(&wq->next_lane);
	twq_store(&wq->next_lane, turn + 1);
	other = &wq->lanes[turn % wq->lane_count];
	return twq_lane_backlog(other) < twq_lane_backlog(near) ? other : near;
}

static inline bool twq_take_room(struct twq_workqueue_struct *wq)
{
	unsigned int count;

	do {
		count = twq_load(&wq->bounded);
		if (count >= (twq_load(&wq->bound) ?: ~0U))
			return false;
	} while (twq_atomic_cas(&wq->bounded, count, count + 1) != count);
	return true;
}

/* The start of the first jiffy before which the whole delay has surely passed. */
static inline int64_t twq_time_after_delay(unsigned long delay)
{
	/* A caller that subtracts jiffies from a time that has passed gets a negative delay. */
	int64_t jiffies_ahead = (long)delay < 0 ? 0 : (long)delay;

	if (jiffies_ahead >= TWQ_FOREVER / TWQ_JIFFY_NS)
		return TWQ_FOREVER;
	return twq_time_add(twq_jiffy_time(), (jiffies_ahead + 1) * TWQ_JIFFY_NS);
}

/*
 * With the item's shard @from locked, and that of @lane too. Returns what the public call does:
 * whether the item was queued or, for TWQ_EVEN_IF_PENDING, whether it was pending.
 */
static __always_inline int twq_place_work(struct twq_shard *from, struct twq_work_lane *lane,
					  struct twq_work_struct *work, unsigned long delay,
					  enum twq_queueing how, struct twq_wakeups *wakeups)
{
	bool was_pending = twq_claim_work(work) & TWQ_WORK_PENDING;
	struct twq_workqueue_struct *wq = lane->wq;

	if (was_pending ? how != TWQ_EVEN_IF_PENDING : twq_work_count(work))
		return 0;
	if (how == TWQ_WITHIN_BOUND && !twq_take_room(wq))
		return -EAGAIN;
	if (was_pending)
		twq_withdraw_item(from, work, wakeups);
	/* Only the shard in which it runs can keep it from overlapping itself. */
	if (from != lane->shard && twq_runner_of(from, work))
		lane = twq_find_lane(from, wq) ?: lane;
	lane->queued++;
	work->queue_id = wq->id;
	if (delay)
		twq_delay_item(lane, work, twq_time_after_delay(delay));
	else
		twq_append_item(lane, work, how == TWQ_WITHIN_BOUND ? TWQ_WORK_BOUNDED : 0);
	return how == TWQ_EVEN_IF_PENDING ? was_pending : 1;
}

/* With both shards locked, nobody can see the item between the two. */
static noinline int twq_place_across_shards(struct twq_work_lane *lane,
					    struct twq_work_struct *work, unsigned long delay,
					    enum twq_queueing how)
{
	struct twq_wakeups wakeups = {};
	struct twq_shard *from, *low, *high;
	bool is_there, sends;
	int ret = 0;

	do {
		from = twq_adopt_work(work, lane->shard);
		low = min(from, lane->shard);
		high = max(from, lane->shard);
		twq_lock(&low->lock);
		if (high != low)
			twq_lock_nested(&high->lock);
		is_there = twq_work_is_in(work, from);
		if (is_there)
			ret = twq_place_work(from, lane, work, delay, how, &wakeups);
		sends = high != low && twq_update_shard(high);
		if (high != low)
			twq_unlock(&high->lock);
		twq_commit_shard(low, &wakeups);
		if (sends)
			twq_send_runner(high);
	} while (!is_there);
	return ret;
}

static __always_inline int twq_queue_as(struct twq_workqueue_struct *wq,
					struct twq_work_struct *work, unsigned long delay,
					enum twq_queueing how)
{
	struct twq_wakeups wakeups;
	struct twq_work_lane *lane;
	struct twq_shard *shard;
	int ret;

	if (unlikely(!wq || !work->func)) {
		twq_log_misuse(wq, "a work item without a queue or a function is not queued");
		return 0;
	}
	twq_need_workqueues();
	lane = twq_choose_lane(wq);
	if (!delay && how == TWQ_UNLESS_PENDING && twq_join_backlog(lane, work))
		return 1;
	shard = lane->shard;
	if (twq_adopt_work(work, shard) != shard)
		return twq_place_across_shards(lane, work, delay, how);
	twq_lock(&shard->lock);
	if (unlikely(!twq_work_is_in(work, shard))) {
		twq_unlock(&shard->lock);
		return twq_place_across_shards(lane, work, delay, how);
	}
	wakeups.count = 0;
	ret = twq_place_work(shard, lane, work, delay, how, &wakeups);
	twq_commit_shard(shard, &wakeups);
	return ret;
}

bool twq_queue_work(struct twq_workqueue_struct *wq, struct twq_work_struct *work)
{
	return twq_queue_as(wq, work, 0, TWQ_UNLESS_PENDING);
}

bool twq_queue_delayed_work(struct twq_workqueue_struct *wq, struct twq_delayed_work *dwork,
			    unsigned long delay)
{
	return twq_queue_as(wq, &dwork->work, delay, TWQ_UNLESS_PENDING);
}

bool twq_mod_delayed_work(struct twq_workqueue_struct *wq, struct twq_delayed_work *dwork,
			  unsigned long delay)
{
	return twq_queue_as(wq, &dwork->work, delay, TWQ_EVEN_IF_PENDING);
}

static bool twq_workqueue_is_full(void *bounded)
{
	struct twq_workqueue_struct *wq = container_of(bounded, typeof(*wq), bounded);

	return twq_load(&wq->bounded) >= (twq_load(&wq->bound) ?: ~0U);
}

int twq_queue_work_bounded(struct twq_workqueue_struct *wq, struct twq_work_struct *work,
			   int64_t timeout_ns)
{
	/* Room comes only when an item starts, and all that may be active could be waiting here. */
	bool may_deadlock = timeout_ns == TWQ_FOREVER && twq_is_item_of(wq);
	struct twq_wait wait = { .deadline = timeout_ns > 0 && !may_deadlock ?
						     twq_deadline(timeout_ns) :
						     0 };
	struct twq_work_lane *lane;
	bool has_waited = false;
	int ret;

	if (timeout_ns > 0)
		twq_might_sleep();
	do {
		ret = twq_queue_as(wq, work, 0, TWQ_WITHIN_BOUND);
		/* A place wakes one waiter, so one that has no use for it must tell the others. */
		if (!ret && has_waited)
			twq_wake_waiters_now(&wq->bounded);
		if (ret != -EAGAIN)
			return ret;
		has_waited = true;
	} while (timeout_ns > 0 && !twq_wait_on(&wq->bounded, twq_workqueue_is_full, &wait));
	lane = twq_choose_lane(wq);
	twq_lock(&lane->shard->lock);
	lane->rejected++;
	twq_unlock(&lane->shard->lock);
	return may_deadlock ? -EDEADLK : ret;
}

void twq_workqueue_set_bound(struct twq_workqueue_struct *wq, unsigned int bound)
{
	twq_atomic_swap(&wq->bound, bound);
	twq_wake_waiters_now(&wq->bounded);
}

#endif
