/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* twq, the twin workqueue: one executor for userspace and the Linux kernel. */

/**
 * DOC: Conventions
 *
 * This header includes all of those under twq/api/. It does not include <twq/parallel.h>,
 * <twq/workqueue.h>, <twq/user.h>, <twq/io.h>, <twq/connector.h> or <twq/kernel.h>.
 *
 * Errors are negative errno values. Times are nanoseconds on the monotonic clock. A task is
 * pending from when a pool accepts it until it ends.
 *
 * Every call may be made from any thread. In the kernel, a call that may sleep asserts that
 * it can. "Any context" includes hard interrupts, except on PREEMPT_RT.
 *
 * Structs keep their size from release to release: new fields take the place
 * of reserved ones, and zero means what the older release did.
 */
#ifndef TWQ_TWQ_H
#define TWQ_TWQ_H

#define TWQ_VERSION "0.2.0"

#include <twq/api/compose.h>
#include <twq/api/config.h>
#include <twq/api/group.h>
#include <twq/api/lane.h>
#include <twq/api/pool.h>
#include <twq/api/schedule.h>
#include <twq/api/stats.h>
#include <twq/api/task.h>

#endif
