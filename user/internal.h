/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the library's other files may ask of its instance of the core. */
#ifndef TWQ_USER_INTERNAL_H
#define TWQ_USER_INTERNAL_H

#include <twq/twq.h>

#include "compiler.h"

/*
 * For a pool that is not in use yet: starts its rings and its timer thread, and has
 * continuations run on the rings' threads, so they must be brief.
 */
int twq_pool_start_as_poller(struct twq_pool *pool);

/*
 * Submits a plain task without waiting, and sets its deadline. If the pool is full and has the block
 * policy, the task waits in the caller's place, and expires unless it starts within the policy's
 * time; @on_wait is then called first, with the pool locked. No other policy applies.
 */
int twq_submit_from_poller(struct twq_pool *pool, struct twq_task *task, void (*on_wait)(void *arg),
			   void *arg);

/* Destroys a pool, or NULL, that the program never got, and so without telling its hooks. */
void twq_pool_abandon(struct twq_pool *pool);

/* Writes a message into @error, which may be NULL, and returns @ret. */
__printf(3, 4) int twq_fail(struct twq_error *error, int ret, const char *format, ...);

#endif
