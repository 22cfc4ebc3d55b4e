/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Making, changing and destroying queues, and starting and ending the layer as a whole. */
#ifndef TWQ_CORE_WORKQUEUE_LIFECYCLE_H
#define TWQ_CORE_WORKQUEUE_LIFECYCLE_H

#include <twq/core/workqueue/flush.h>
#include <twq/core/workqueue/pools.h>

/* Items may wait for each other, so an unbound queue is not split into lanes of fewer than this. */
#define TWQ_MIN_LANE_LIMIT 8U
#define TWQ_WQ_ALL_FLAGS (2U * TWQ_WQ_PERCPU - 1)

struct twq_workqueue_plan {
	char name[TWQ_NAME_SIZE];
	unsigned int flags;
	int max_active;
	bool is_ordered;
};

/* In the order of the macros in <twq/workqueue.h>. */
static const struct twq_workqueue_plan twq_system_plans[TWQ_SYSTEM_WORKQUEUES] = {
	{ .name = "events" },
	{ .name = "events_highpri", .flags = TWQ_WQ_HIGHPRI },
	{ .name = "events_long", .flags = TWQ_WQ_CPU_INTENSIVE },
	{ .name = "events_unbound", .flags = TWQ_WQ_UNBOUND, .max_active = TWQ_WQ_MAX_ACTIVE },
	{ .name = "events_freezable", .flags = TWQ_WQ_FREEZABLE },
	{ .name = "events_power_efficient", .flags = TWQ_WQ_POWER_EFFICIENT },
	{ .name = "events_freezable_pwr_efficient",
	  .flags = TWQ_WQ_FREEZABLE | TWQ_WQ_POWER_EFFICIENT },
	{ .name = "events_bh", .flags = TWQ_WQ_BH },
	{ .name = "events_bh_highpri", .flags = TWQ_WQ_BH | TWQ_WQ_HIGHPRI },
};

static inline struct twq_workqueue_struct *twq_workqueue_of_link(struct twq_link *link)
{
	return container_of(link, struct twq_workqueue_struct, link);
}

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

/* Ids wrap round after four billion queues, and an old queue may still have the next one. */
static unsigned int twq_new_workqueue_id(void)
{
	bool is_taken;

	do {
		unsigned int id = ++twq_workqueues.last_id;

		is_taken = false;
		twq_workqueues.ids_have_wrapped |= !id;
		if (!twq_workqueues.ids_have_wrapped)
			break;
		twq_for_each(link, &twq_workqueues.queues)
			is_taken |= twq_workqueue_of_link(link)->id == id;
	} while (is_taken);
	return twq_workqueues.last_id;
}

static void twq_link_workqueue(struct twq_workqueue_struct *wq)
{
	unsigned int group = wq->first_group;

	twq_for_each_lane(lane, wq) {
		lane->wq = wq;
		lane->shard =
			twq_shard_at(group++ % twq_workqueues.groups, twq_kind_for(wq->flags));
		lane->is_frozen = twq_workqueues.is_frozen && (wq->flags & TWQ_WQ_FREEZABLE);
		twq_lock(&lane->shard->lock);
		twq_list_append(twq_lane_bucket(lane->shard, wq->id), &lane->shard_link);
		twq_unlock(&lane->shard->lock);
	}
	twq_list_append(&twq_workqueues.queues, &wq->link);
}

/* The mutex is not held, since taking a queue from the shell may wait for those who use it. */
static void twq_free_workqueue(struct twq_workqueue_struct *wq)
{
	twq_shell_remove_workqueue(wq);
	twq_mutex_lock(&twq_workqueues.mutex);
	twq_list_remove(&twq_workqueues.queues, &wq->link);
	twq_for_each_lane(lane, wq) {
		twq_lock(&lane->shard->lock);
		twq_list_remove(twq_lane_bucket(lane->shard, wq->id), &lane->shard_link);
		twq_unlock(&lane->shard->lock);
	}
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
	if (!wq)
		return NULL;
	wq->id = twq_new_workqueue_id();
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

static int twq_make_system_workqueues(void)
{
	if (twq_make_shards())
		return -ENOMEM;
	for (unsigned int i = 0; i < TWQ_SYSTEM_WORKQUEUES; i++) {
		struct twq_workqueue_struct **wq = &twq_workqueues.system[i];

		if (!*wq)
			*wq = twq_new_workqueue(&twq_system_plans[i]);
		if (!*wq || (!(*wq)->is_system && twq_shell_add_workqueue(*wq)))
			return -ENOMEM;
		(*wq)->is_system = true;
	}
	return 0;
}

/* A shell whose callers may be atomic calls this first. In any other, the first use does. */
static int twq_workqueues_start(void)
{
	int ret;

	twq_mutex_lock(&twq_workqueues.mutex);
	ret = twq_make_system_workqueues() ?: twq_start_work_pools();
	twq_mutex_unlock(&twq_workqueues.mutex);
	return ret;
}

/* Queueing cannot fail, so the first to queue anything waits for the memory and the one thread. */
static noinline void twq_insist_on_workqueues(void)
{
	for (int64_t delay = TWQ_FIRST_RETRY_NS; twq_workqueues_start();
	     delay = min(2 * delay, TWQ_LAST_RETRY_NS)) {
		if (delay == TWQ_FIRST_RETRY_NS)
			twq_log("workqueue", "no memory or no thread to start with; trying again");
		twq_sleep_through(&(struct twq_wait){ .deadline = twq_deadline(delay) });
	}
}

static inline void twq_need_workqueues(void)
{
	/* Pairs with twq_start_work_pools(). */
	if (!TWQ_HAS_ATOMIC_CONTEXT && unlikely(!twq_load_acquire(&twq_workqueues.is_started)))
		twq_insist_on_workqueues();
}

struct twq_workqueue_struct *twq_system_workqueue(unsigned int index)
{
	twq_need_workqueues();
	return index < TWQ_SYSTEM_WORKQUEUES ? twq_workqueues.system[index] : NULL;
}

static const char *twq_fault_in_plan(const struct twq_workqueue_plan *plan)
{
	if (plan->flags & ~TWQ_WQ_ALL_FLAGS)
		return "not made, since it has an unknown flag";
	if ((plan->flags & TWQ_WQ_BH) &&
	    ((plan->flags & ~(TWQ_WQ_BH | TWQ_WQ_HIGHPRI | TWQ_WQ_PERCPU)) || plan->max_active))
		return "not made, since WQ_BH goes only with WQ_HIGHPRI and a max_active of 0";
	return NULL;
}

static __printf(2,
		0) struct twq_workqueue_struct *twq_make_workqueue(struct twq_workqueue_plan *plan,
								   const char *format, va_list args)
{
	struct twq_workqueue_struct *wq = NULL;
	const char *fault = twq_fault_in_plan(plan);
	int ret = 0;

	twq_might_sleep();
	vsnprintf(plan->name, sizeof(plan->name), format, args);
	for (char *c = plan->name; *c; c++) {
		if (*c < ' ' || *c > '~')
			*c = '?';
	}
	if (fault) {
		twq_log(plan->name, fault);
		return NULL;
	}
	twq_mutex_lock(&twq_workqueues.mutex);
	if (!twq_make_system_workqueues())
		wq = twq_new_workqueue(plan);
	if (wq && (wq->flags & TWQ_WQ_MEM_RECLAIM))
		ret = twq_start_rescuer(wq) ?: twq_start_work_pools();
	twq_mutex_unlock(&twq_workqueues.mutex);
	if (!wq || !(ret ?: twq_shell_add_workqueue(wq)))
		return wq;
	twq_free_workqueue(wq);
	return NULL;
}

struct twq_workqueue_struct *twq_alloc_workqueue(const char *format, unsigned int flags,
						 int max_active, ...)
{
	struct twq_workqueue_plan plan = { .flags = flags, .max_active = max_active };
	struct twq_workqueue_struct *wq;
	va_list args;

	va_start(args, max_active);
	wq = twq_make_workqueue(&plan, format, args);
	va_end(args);
	return wq;
}

struct twq_workqueue_struct *twq_alloc_ordered_workqueue(const char *format, unsigned int flags,
							 ...)
{
	struct twq_workqueue_plan plan = {
		.flags = flags | TWQ_WQ_UNBOUND,
		.max_active = 1,
		.is_ordered = true,
	};
	struct twq_workqueue_struct *wq;
	va_list args;

	va_start(args, flags);
	wq = twq_make_workqueue(&plan, format, args);
	va_end(args);
	return wq;
}

void twq_destroy_workqueue(struct twq_workqueue_struct *wq)
{
	if (wq && wq->is_system) {
		twq_log_misuse(wq, "a shared queue cannot be destroyed");
	} else if (wq && twq_may_flush(wq)) {
		twq_drain_lanes(wq, true);
		twq_free_workqueue(wq);
	}
}

static inline bool twq_has_fixed_limit(const struct twq_workqueue_struct *wq)
{
	return wq->is_ordered || (wq->flags & TWQ_WQ_BH);
}

void twq_workqueue_set_max_active(struct twq_workqueue_struct *wq, int max_active)
{
	if (twq_has_fixed_limit(wq)) {
		twq_log_misuse(wq, "max_active is fixed for an ordered queue, and with WQ_BH");
		return;
	}
	twq_mutex_lock(&twq_workqueues.mutex);
	twq_set_lane_limits(wq, twq_clamp_active(max_active));
	twq_mutex_unlock(&twq_workqueues.mutex);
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

/* Call this before anything else, unless a mutex that is all zeroes is ready for use. */
static inline void twq_workqueues_init(void)
{
	twq_mutex_init(&twq_workqueues.mutex);
}

/* Only the shared queues are left. Their work is finished, and every thread joined. */
static inline void twq_workqueues_exit(void)
{
	for (unsigned int i = 0; i < TWQ_SYSTEM_WORKQUEUES; i++) {
		if (twq_workqueues.system[i])
			twq_drain_lanes(twq_workqueues.system[i], true);
	}
	for (unsigned int i = 0; i < TWQ_SYSTEM_WORKQUEUES; i++) {
		if (twq_workqueues.system[i])
			twq_free_workqueue(twq_workqueues.system[i]);
		twq_workqueues.system[i] = NULL;
	}
	twq_stop_work_pools();
	twq_shell_end_softirqs();
	twq_free(twq_workqueues.shards);
	twq_workqueues.shards = NULL;
	twq_workqueues.end = NULL;
	twq_workqueues.last_id = 0;
}

#endif
