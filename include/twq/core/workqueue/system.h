/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The shared queues, and starting and ending the layer as a whole. */
#ifndef TWQ_CORE_WORKQUEUE_SYSTEM_H
#define TWQ_CORE_WORKQUEUE_SYSTEM_H

#include <twq/core/workqueue/drain.h>
#include <twq/core/workqueue/make.h>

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
	twq_free_ids();
}

#endif
