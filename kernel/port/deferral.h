/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The part of the kernel port that calls the core later, from a workqueue of Linux's. */
#ifndef TWQ_KERNEL_DEFERRAL_H
#define TWQ_KERNEL_DEFERRAL_H

#include "port/threads.h"

static void twq_deferred_work(struct work_struct *work)
{
	twq_run_deferred(container_of(work, struct twq_deferral, work.work));
}

static inline void twq_defer(struct twq_deferral *deferral, int64_t delay)
{
	INIT_DELAYED_WORK(&deferral->work, twq_deferred_work);
	queue_delayed_work(twq_starts, &deferral->work, delay ? nsecs_to_jiffies(delay) + 1 : 0);
}

static void twq_watchdog_work(struct work_struct *work)
{
	twq_run_watchdog(container_of(work, struct twq_watchdog, work.work));
}

static inline void twq_watchdog_init(struct twq_watchdog *watchdog)
{
	INIT_DELAYED_WORK(&watchdog->work, twq_watchdog_work);
}

static inline bool twq_watchdog_arm(struct twq_watchdog *watchdog, int64_t delay)
{
	queue_delayed_work(twq_starts, &watchdog->work, nsecs_to_jiffies(delay) + 1);
	return true;
}

static inline void twq_watchdog_stop(struct twq_watchdog *watchdog)
{
	cancel_delayed_work_sync(&watchdog->work);
}

#endif
