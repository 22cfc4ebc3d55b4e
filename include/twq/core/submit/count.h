/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Counting submits. */
#ifndef TWQ_CORE_SUBMIT_COUNT_H
#define TWQ_CORE_SUBMIT_COUNT_H

#include <twq/core/pool/state.h>

static inline void twq_count_taken(struct twq_pool *pool, struct twq_entry entry __maybe_unused)
{
	twq_assert_held(&pool->in_lock);
	pool->admission.submitted++;
	twq_trace(submit, pool, &entry);
}

static inline void twq_count_refused(struct twq_pool *pool, struct twq_entry entry __maybe_unused,
				     int error __maybe_unused)
{
	twq_assert_held(&pool->in_lock);
	pool->admission.rejected++;
	twq_trace(reject, pool, &entry, error);
}

static void twq_read_submit_stats(const struct twq_pool *pool, struct twq_stats *stats)
{
	twq_assert_held(&pool->in_lock);
	stats->submitted = pool->admission.submitted;
	stats->rejected = pool->admission.rejected;
}

#endif
