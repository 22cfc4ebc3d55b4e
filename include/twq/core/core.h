/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The executor. A shell includes its port and then this file, in one
 * translation unit, and so defines everything that <twq/twq.h> declares.
 */
#ifndef TWQ_CORE_CORE_H
#define TWQ_CORE_CORE_H

#include <twq/core/external.h>
#include <twq/core/group/invoke.h>
#include <twq/core/format/stats.h>
#include <twq/core/schedule.h>
#include <twq/core/poolfile/pools.h>
#include <twq/core/thread.h>

/* Programs allocate these, so their sizes are part of the ABI. */
_Static_assert(sizeof(void *) != 8 || sizeof(struct twq_task) == 192, "struct twq_task");
_Static_assert(sizeof(void *) != 8 || sizeof(struct twq_group) == 96, "struct twq_group");
_Static_assert(sizeof(void *) != 8 || sizeof(struct twq_config) == 576, "struct twq_config");
_Static_assert(sizeof(struct twq_stats) == 640, "struct twq_stats");

#endif
