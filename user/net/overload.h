/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* How a poller meets a full pool. It is a header because it works inside the core's locks. */
#ifndef TWQ_USER_OVERLOAD_H
#define TWQ_USER_OVERLOAD_H

#include <twq/core/core.h>

#include "internal.h"

/* The time of the first block in a pool's chain, or 0 if there is none. */
static int64_t twq_block_time(const struct twq_policy *chain)
{
	for (unsigned int i = 0; i < twq_chain_length(chain); i++) {
		if (chain[i].kind == TWQ_POLICY_BLOCK)
			return chain[i].timeout_ns ?: TWQ_FOREVER;
	}
	return 0;
}

int twq_submit_from_poller(struct twq_pool *pool, struct twq_task *task, void (*on_wait)(void *arg),
			   void *arg)
{
	struct twq_wait no_time;
	struct twq_options options = { .wait = &no_time };
	struct twq_deferred later;
	int64_t time;

	task->deadline_ns = 0;
	if (twq_submit_on_credit(pool, twq_entry_of(task)))
		return 0;
	no_time = twq_wait_for(0, TWQ_UNINTERRUPTIBLE);
	twq_deferred_init(&later);
	twq_lock_rest_of_pool(pool);
	time = twq_block_time(pool->config.policy);
	/* If it has to start a worker, the pool may fill meanwhile, so it is urgent in any case. */
	options.is_urgent = time;
	if (time && (twq_queue_overflows(pool) || twq_admit(pool, true) == TWQ_FULL)) {
		task->deadline_ns = time == TWQ_FOREVER ? 0 : twq_deadline(time);
		on_wait(arg);
	}
	return twq_commit_and_submit(pool, twq_entry_of(task), &options, &later);
}

#endif
