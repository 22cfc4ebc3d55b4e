/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the layers keep for each pool. The letters are its locks; see struct twq_pool. */
#ifndef TWQ_CORE_LAYERS_H
#define TWQ_CORE_LAYERS_H

#include <twq/core/pool/types.h>

/* Lets some submits into a pool that is shut down. */
struct twq_exemption {
	/* With the pool locked. Whether the calling thread's is one. */
	bool (*applies)(struct twq_exemption *exemption, struct twq_pool *pool);
};

/* Every pool is allocated as one of these. */
struct twq_layers {
	struct twq_pool pool; /* it comes first, and so is aligned as twq_alloc() aligns */
	struct twq_link registry_link; /* R */
	struct twq_exemption *exemption; /* B */
	uint64_t ran_in_caller; /* B */
	struct twq_rate_limit reports; /* B */
	uint64_t missed_ticks; /* O */
	bool is_private; /* C: a layer's own, with no tasks; neither registry nor shell has it */
	struct twq_team *team; /* B, and set once; read without */
	bool has_periodic_tasks; /* B: or has had */
};

static inline struct twq_layers *twq_layers_of(struct twq_pool *pool)
{
	return container_of(pool, struct twq_layers, pool);
}

#endif
