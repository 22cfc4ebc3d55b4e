/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The calls that make, change and destroy a queue. */
#ifndef TWQ_CORE_WORKQUEUE_LIFECYCLE_H
#define TWQ_CORE_WORKQUEUE_LIFECYCLE_H

#include <twq/core/workqueue/system.h>

#define TWQ_WQ_ALL_FLAGS (2U * TWQ_WQ_PERCPU - 1)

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
	twq_make_printable(plan->name);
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

#endif
