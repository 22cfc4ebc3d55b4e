/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The part of the kernel port that lets the kernel's checks on locking see tasks. */
#ifndef TWQ_KERNEL_CHECKS_H
#define TWQ_KERNEL_CHECKS_H

#include <linux/debug_locks.h>
#include <linux/rcupdate.h>

#include "lockdep.h"

/* A user's function must leave this as it found it. */
static inline int twq_locks_held(void)
{
	return twq_lockdep_depth() + preempt_count() + rcu_preempt_depth();
}

static __cold void twq_report_leak(const char *name, const void *fn)
{
	pr_err("BUG: twq: %s: %ps returned with a lock held, or in atomic context\n", name, fn);
	debug_show_held_locks(current);
	dump_stack();
}

static inline long twq_invoke(struct twq_pool *pool, twq_fn fn, void *arg)
{
	struct twq_held_classes held = twq_lockdep_begin_task(pool, fn);
	int locks = twq_locks_held();
	long result = fn(arg);

	if (unlikely(twq_locks_held() != locks))
		twq_report_leak(twq_pool_name(pool), fn);
	twq_lockdep_end_task(held);
	return result;
}

static inline void twq_might_wait_for(struct twq_pool *pool, twq_fn fn)
{
	twq_lockdep_wait(pool, fn);
}

#endif
