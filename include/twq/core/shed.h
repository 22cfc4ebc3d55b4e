/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Short cuts for a twq_execute() that finds the pool full, and of whose fate nobody
 * has to be told. They give what policy.h would, without going through admission. All but
 * caller-runs have nothing to settle either, which keeps an overload from slowing the workers.
 *
 * Once a submitter has refused or discarded a task, others do so without any lock for
 * as long as in.shedding stands. It holds the value of out.finished at which the
 * pool was full, and whatever else could make room first clears it.
 */
#ifndef TWQ_CORE_SHED_H
#define TWQ_CORE_SHED_H

#include <twq/core/policy.h>

/* The low bits of in.shedding. */
#define TWQ_SHEDS 1U
#define TWQ_SHEDS_QUIETLY 2U
#define TWQ_SHEDDING_SHIFT 2
/* The counts of what was shed are folded into wider ones this often. */
#define TWQ_SHED_FOLD_MASK 0xfffffU

/* What a short cut returns if it does not apply. */
#define TWQ_NO_SHORT_CUT (-EINPROGRESS)

static __always_inline int twq_shed_without_lock(struct twq_pool *pool,
						 struct twq_entry entry __maybe_unused)
{
	/* Acquired, so that out.finished is read after it. */
	unsigned int shedding = twq_load_acquire(&pool->in.shedding);
	bool discards = shedding & TWQ_SHEDS_QUIETLY;

	if (likely(!shedding) ||
	    ((shedding ^ twq_load(&pool->out.finished) << TWQ_SHEDDING_SHIFT) >>
	     TWQ_SHEDDING_SHIFT) ||
	    (discards && twq_in_callback()))
		return TWQ_NO_SHORT_CUT;
	if (discards)
		twq_trace(submit, pool, &entry);
	twq_trace(reject, pool, &entry, discards ? TWQ_DISCARDED : -EAGAIN);
	if (unlikely(!(~twq_atomic_add(&pool->in.shed[discards], 1) & TWQ_SHED_FOLD_MASK))) {
		twq_lock(&pool->in.lock);
		twq_fold_shed(pool);
		twq_unlock(&pool->in.lock);
	}
	return discards ? TWQ_DISCARDED : -EAGAIN;
}

/* From here on, each needs the in-lock and no credit to be left, and drops the lock if it applies. */

static int twq_shed(struct twq_pool *pool, struct twq_entry entry, bool discards)
{
	if (!twq_is_surely_full(pool))
		return TWQ_NO_SHORT_CUT;
	if (discards) {
		twq_count_taken(pool, entry);
		pool->in.discarded++;
		twq_trace(reject, pool, &entry, TWQ_DISCARDED);
	} else {
		twq_count_refused(pool, entry, -EAGAIN);
	}
	/* Pairs with twq_shed_without_lock(). */
	twq_store_release(&pool->in.shedding, pool->in.seen_finished << TWQ_SHEDDING_SHIFT |
						      (discards ? TWQ_SHEDS_QUIETLY : TWQ_SHEDS));
	twq_unlock(&pool->in.lock);
	return discards ? TWQ_DISCARDED : -EAGAIN;
}

/* With every worker busy, the ring's head is the oldest queued task. */
static int twq_shed_oldest(struct twq_pool *pool, struct twq_entry entry)
{
	struct twq_ring *ring = &pool->ring;
	struct twq_entry victim;

	twq_lock(&pool->out.lock);
	if (twq_has_credit(pool) || !twq_is_surely_full(pool) ||
	    pool->out.busy != twq_workers(pool) || ring->head == ring->tail ||
	    !twq_fifo_slot(&ring->fifo, ring->head)->fn || !twq_ring_pop(ring, &victim)) {
		twq_unlock(&pool->out.lock);
		return TWQ_NO_SHORT_CUT;
	}
	twq_trace(reject, pool, &victim, TWQ_DISCARDED);
	pool->in.discarded++;
	twq_count_taken(pool, entry);
	twq_ring_push(ring, entry);
	twq_unlock_unchanged(pool);
	return 0;
}

/* Nobody passes those in line, and workers that come free serve it. */
static int twq_shed_to_line(struct twq_pool *pool, struct twq_entry entry)
{
	struct twq_line *line = &pool->line[TWQ_WORKERS];

	if (twq_pool_state(pool) != TWQ_RUNNING ||
	    line->spilled >= twq_spill_limit(pool->config.policy) ||
	    !twq_share_last_ticket(line, entry))
		return TWQ_NO_SHORT_CUT;
	twq_count_taken(pool, entry);
	twq_unlock(&pool->in.lock);
	return 0;
}

static int twq_shed_to_caller(struct twq_pool *pool, struct twq_entry entry)
{
	if (!twq_is_surely_full(pool) || twq_current_frame())
		return TWQ_NO_SHORT_CUT;
	twq_trace(reject, pool, &entry, TWQ_RAN_IN_CALLER);
	twq_lock_rest(pool);
	twq_run_in_caller(pool, entry, TWQ_UNINTERRUPTIBLE);
	twq_unlock_pool(pool);
	return TWQ_RAN_IN_CALLER;
}

static __always_inline int twq_take_short_cut(struct twq_pool *pool, struct twq_entry entry)
{
	const struct twq_policy *chain = pool->config.policy;
	enum twq_policy_kind kind = chain[0].kind;

	if (kind == TWQ_POLICY_ABORT && chain[1].kind == TWQ_POLICY_END)
		return twq_shed(pool, entry, false);
	if (twq_in_callback())
		return TWQ_NO_SHORT_CUT;
	if (kind == TWQ_POLICY_SPILL)
		return twq_shed_to_line(pool, entry);
	if (kind == TWQ_POLICY_CALLER_RUNS)
		return twq_shed_to_caller(pool, entry);
	if (kind == TWQ_POLICY_DISCARD && !pool->config.hooks.on_drop)
		return twq_shed(pool, entry, true);
	if (kind == TWQ_POLICY_DISCARD_OLDEST && !pool->config.hooks.on_drop)
		return twq_shed_oldest(pool, entry);
	return TWQ_NO_SHORT_CUT;
}

#endif
