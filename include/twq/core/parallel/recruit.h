/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Giving a task to an idle or new worker, so that it waits behind no other and meets no policy. */
#ifndef TWQ_CORE_PARALLEL_RECRUIT_H
#define TWQ_CORE_PARALLEL_RECRUIT_H

#include <twq/core/submit/submit.h>

static inline bool twq_can_recruit(const struct twq_pool *pool, const struct twq_deferred *later)
{
	int spare = twq_spare_workers(pool);

	return twq_is_running(pool) && !twq_queue_overflows(pool) && !twq_is_paused(pool) &&
	       (spare > 0 ||
		(!spare && twq_workers(pool) < pool->config.max && !later->may_not_start));
}

/* @task is a plain one. Returns false, having done nothing, if there is no such worker. */
static inline bool twq_recruit(struct twq_pool *pool, struct twq_task *task,
			       struct twq_deferred *later)
{
	if (!twq_can_recruit(pool, later) || !twq_task_claim(task, pool))
		return false;
	if (!twq_spare_workers(pool))
		twq_add_worker(pool, later);
	twq_count_taken(pool, twq_entry_of(task));
	twq_enqueue(pool, twq_entry_of(task));
	return true;
}

#endif
