/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Unlocking a pool where the caller cannot sleep: what would have to is left to another thread. */
#ifndef TWQ_CORE_DEFER_H
#define TWQ_CORE_DEFER_H

#include <twq/core/timekeeper.h>

static inline void twq_run_deferred(struct twq_deferral *deferral)
{
	struct twq_pool *pool = container_of(deferral, struct twq_pool, deferral);

	twq_lock_pool(pool);
	pool->deferring = false;
	/* Without the timekeeper a deadline is still honoured, when the task's turn comes. */
	if (pool->time.wants_keeper && twq_need_timekeeper(pool))
		pool->time.wants_keeper = false;
	/* Workers start under the hold: a start_thread hook must not outlast its pool. */
	twq_unlock_pool(pool);
	twq_lock_pool(pool);
	pool->holds--;
	twq_unlock_pool(pool);
}

/* An @atomic caller has only added to the pool, so it cannot be the one to terminate it. */
static void twq_unlock_from(struct twq_pool *pool, bool atomic)
{
	if (!atomic) {
		twq_unlock_pool(pool);
		return;
	}
	twq_serve_line(pool, TWQ_WORKERS, true);
	/* The deferral cannot tell from the heap, which a task leaves while it runs. */
	if (pool->time.deadlines.count)
		pool->time.wants_keeper = true;
	if (!pool->deferring && (pool->unstarted || pool->stalls.length ||
				 (pool->time.deadlines.count && !pool->time.has_keeper))) {
		pool->deferring = true;
		pool->holds++;
		twq_defer(&pool->deferral);
	}
	twq_settle(pool, TWQ_START_LATER);
}

#endif
