/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The executor. A shell includes its port and then this file, in one
 * translation unit, and so defines everything that <twq/twq.h> declares.
 */
#ifndef TWQ_CORE_CORE_H
#define TWQ_CORE_CORE_H

#include <twq/core/external.h>
#include <twq/core/lifecycle.h>
#include <twq/core/stats.h>
#include <twq/core/submit.h>
#include <twq/core/worker.h>

/* Programs allocate these, so their sizes are part of the ABI. */
_Static_assert(sizeof(void *) != 8 || sizeof(struct twq_task) == 128, "struct twq_task");
_Static_assert(sizeof(void *) != 8 || sizeof(struct twq_config) == 520, "struct twq_config");
_Static_assert(sizeof(struct twq_stats) == 256, "struct twq_stats");

/* Call before anything else, unless an all-zero struct twq_lock is ready for use. */
static inline void twq_core_init(void)
{
	twq_lock_init(&twq_registry.lock);
	for (size_t i = 0; i < ARRAY_SIZE(twq_buckets); i++)
		twq_lock_init(&twq_buckets[i].lock);
}

#endif
