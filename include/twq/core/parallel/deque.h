/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * A scope's forks: a list of records on its owner's stack.
 *
 *   (first) ... stolen ... | oldest ... shared | ... private ... top
 *                            thieves take these,   the owner pushes and pops these
 *                            under the lock        with plain loads and stores
 *
 * Whenever no shared fork is left, TWQ_SHARE is set. The owner tests it after each push and pop, and
 * then takes the lock and shares all that it has. So the oldest fork is nearly always shared before
 * anybody wants it.
 *
 * An owner that is deep in a long leaf tests nothing, so a thief may share on its behalf. It must
 * not share a fork that is being popped:
 *
 *   owner                              thief
 *   store top                          see TWQ_SHARE set
 *   (only the compiler is restrained)  twq_fence_others()
 *   load attention                     lock, load top
 *
 * The thief's call puts a fence somewhere into the owner's steps. Either the thief sees the pop, or
 * the owner sees TWQ_SHARE and takes the lock. Only the owner clears the flag. The thief checks that
 * it has not been cleared and set again since the fence, by comparing scope->requests.
 *
 * Where that call does not work, the owner sets TWQ_FENCE, and fences each pop for itself.
 * selftests/verify/model/steal.pml checks both ways under weak memory ordering.
 */
#ifndef TWQ_CORE_PARALLEL_DEQUE_H
#define TWQ_CORE_PARALLEL_DEQUE_H

#include <twq/core/parallel/types.h>

static void twq_deque_init(struct twq_scope *scope)
{
	twq_lock_init(&scope->lock);
	scope->deque.attention = TWQ_SHARE | (twq_load(&scope->team->needs_fences) ? TWQ_FENCE : 0);
}

/* Returns whether twq_deque_share() must follow. */
static __always_inline bool twq_deque_push(struct twq_scope *scope, struct twq_fork *record)
{
	record->older = scope->deque.top;
	/* Pairs with twq_share_private(). */
	twq_store_release(&scope->deque.top, record);
	barrier();
	return twq_load(&scope->deque.attention) & TWQ_SHARE;
}

/* Returns whether there was a private fork. */
static bool twq_share_private(struct twq_scope *scope)
{
	/* Pairs with twq_deque_push(), and so shows the records and what their functions need. */
	struct twq_fork *top = twq_load_acquire(&scope->deque.top), *shared = scope->deque.shared;
	struct twq_fork *first = NULL;

	twq_assert_held(&scope->lock);
	/* In the second case the owner is popping a shared fork, and waits for the lock. */
	if (top == shared || (shared && top == shared->older))
		return false;
	for (struct twq_fork *record = top; record != shared; record = record->older) {
		record->newer = first;
		first = record;
	}
	if (scope->oldest)
		shared->newer = first;
	else
		twq_store(&scope->oldest, first);
	twq_store(&scope->deque.shared, top);
	return true;
}

static void twq_request_share(struct twq_scope *scope)
{
	twq_assert_held(&scope->lock);
	if (scope->deque.attention & TWQ_SHARE)
		return;
	twq_store(&scope->deque.attention, scope->deque.attention | TWQ_SHARE);
	/* Pairs with twq_deque_force(). */
	twq_store_release(&scope->requests, scope->requests + 1);
}

/* For the owner. Returns whether it has shared a fork. */
static bool twq_answer_request(struct twq_scope *scope)
{
	bool has_shared = twq_share_private(scope);
	unsigned int fence = twq_load(&scope->team->needs_fences) ? TWQ_FENCE : 0;

	twq_store(&scope->deque.attention,
		  fence | (scope->oldest ? 0 : scope->deque.attention & TWQ_SHARE));
	twq_store(&scope->is_forced, false);
	if (!scope->oldest)
		twq_request_share(scope);
	return has_shared;
}

static bool twq_deque_share(struct twq_scope *scope)
{
	bool has_shared;

	twq_lock(&scope->lock);
	has_shared = twq_answer_request(scope);
	twq_unlock(&scope->lock);
	return has_shared;
}

/* After twq_fork_pop() has returned false. Returns whether twq_deque_finish_pop() must follow. */
static inline bool twq_deque_fence_pop(struct twq_scope *scope, const struct twq_fork *record)
{
	twq_fence();
	return (twq_load(&scope->deque.attention) & TWQ_SHARE) ||
	       twq_load(&scope->deque.shared) == record;
}

/* Returns whether @record has been stolen. @has_shared says whether older ones are now shared. */
static bool twq_deque_finish_pop(struct twq_scope *scope, struct twq_fork *record, bool *has_shared)
{
	bool is_stolen = false;

	twq_lock(&scope->lock);
	if (scope->deque.shared == record) {
		is_stolen = !scope->oldest;
		twq_store(&scope->deque.shared, record->older);
		if (scope->oldest == record)
			twq_store(&scope->oldest, NULL);
	}
	*has_shared = twq_answer_request(scope);
	twq_unlock(&scope->lock);
	return is_stolen;
}

/* There must be a shared fork. */
static struct twq_fork *twq_deque_steal(struct twq_scope *scope)
{
	struct twq_fork *record = scope->oldest;

	twq_assert_held(&scope->lock);
	twq_store(&scope->oldest, record == scope->deque.shared ? NULL : record->newer);
	if (!scope->oldest)
		twq_request_share(scope);
	twq_store(&record->is_done, false);
	return record;
}

/* Whether twq_deque_force() is worth a try. This takes no lock, and so is only a hint. */
static bool twq_has_private_forks(const struct twq_scope *scope)
{
	/* The first test spares a busy owner the loss of its deque's cache line. */
	if (twq_load(&scope->oldest) ||
	    twq_load(&scope->deque.top) == twq_load(&scope->deque.shared) ||
	    twq_load(&scope->is_forced))
		return false;
	return (twq_load(&scope->deque.attention) & TWQ_FENCE) ||
	       !twq_load(&scope->team->needs_fences);
}

/* Shares another thread's private forks. Returns whether it did. */
static bool twq_deque_force(struct twq_scope *scope)
{
	/* Pairs with twq_request_share(), so that the flag is set before the fence. */
	unsigned int requests = twq_load_acquire(&scope->requests);
	bool has_shared = false;

	/* An owner that has set this has passed through the lock since its last pop without a fence. */
	if (twq_load(&scope->deque.attention) & TWQ_FENCE) {
		twq_fence();
	} else if (!twq_fence_others()) {
		twq_store(&scope->team->needs_fences, true);
		return false;
	}
	twq_lock(&scope->lock);
	if ((scope->deque.attention & TWQ_SHARE) && scope->requests == requests) {
		has_shared = twq_share_private(scope);
		twq_store(&scope->is_forced, true);
	}
	twq_unlock(&scope->lock);
	return has_shared;
}

#endif
