/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef TWQ_KERNEL_PUBLISHER_H
#define TWQ_KERNEL_PUBLISHER_H

#include <twq/twq.h>

/* Shows pools to operators. The core is given it, because it calls the pools in turn. */
struct twq_publisher {
	void *(*add)(struct twq_pool *pool);
	/* Waits until nobody is looking, so the caller may hold no lock of the pool's. */
	void (*remove)(void *publication);
	/* For a log; the task may be gone. Returns false unless it is an operator's job. */
	bool (*name_job)(struct twq_pool *pool, const struct twq_task_info *task, char *name,
			 size_t size);
	/* For a trace, in any context; the task is pending. Returns the job's type, or NULL. */
	const char *(*identify_job)(twq_fn fn, void *arg, u64 *id);
};

#endif
