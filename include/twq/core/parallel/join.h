/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Beginning and ending a call, and the two halves of twq_join(). Without memory, all is serial. */
#ifndef TWQ_CORE_PARALLEL_JOIN_H
#define TWQ_CORE_PARALLEL_JOIN_H

#include <twq/core/parallel/helper.h>
#include <twq/core/parallel/wait.h>

/* The scope to which the forks of @frame, which may be NULL, go, if it is one of @pool's. */
static inline struct twq_scope *twq_scope_in(const struct twq_frame *frame,
					     const struct twq_pool *pool)
{
	struct twq_scope *scope = frame ? frame->layer : NULL;

	return scope && scope->team->pool == pool ? scope : NULL;
}

/* Opens the scope of an outermost call, or returns NULL. @frame is the current one, or NULL. */
static struct twq_scope *twq_begin_call(struct twq_pool *pool, struct twq_frame *frame)
{
	struct twq_team *team = twq_team_of(pool);
	struct twq_scope *scope = team ? twq_claim_scope(team) : NULL;

	if (!scope)
		return NULL;
	twq_store_if_changed(&scope->caller, frame);
	/* The call goes on if another thread destroys the pool, which waits only for its own tasks. */
	scope->has_reference = !frame || frame->pool != pool;
	if (scope->has_reference)
		twq_pool_get(pool);
	if (!frame) {
		frame = &scope->own_frame;
		twq_frame_push(frame, pool, NULL, NULL);
	}
	twq_attach_scope(scope, frame);
	return scope;
}

static void twq_end_call(struct twq_scope *scope)
{
	struct twq_pool *referenced = scope->has_reference ? scope->team->pool : NULL;

	twq_detach_scope(scope);
	if (scope->frame == &scope->own_frame)
		twq_frame_pop(scope->frame);
	/* Pairs with twq_try_claim_scope(). */
	twq_store_release(&scope->in_use, false);
	if (referenced)
		twq_pool_put(referenced);
}

long twq_parallel(struct twq_pool *pool, twq_fn fn, void *arg)
{
	struct twq_frame *frame = twq_current_frame();
	struct twq_scope *scope;
	long result;

	twq_might_sleep();
	if (!pool || !fn)
		return -EINVAL;
	scope = twq_scope_in(frame, pool) ? NULL : twq_begin_call(pool, frame);
	result = twq_call_guarded(fn, arg);
	if (scope)
		twq_end_call(scope);
	return result;
}

static noinline struct twq_deque *twq_share_and_announce(struct twq_scope *scope)
{
	if (twq_deque_share(scope))
		twq_announce(scope);
	return &scope->deque;
}

/* A task's join is a call of its own. Its fork is shared at once, so the pop will notice it. */
static noinline struct twq_deque *twq_push_first(struct twq_fork *record, struct twq_frame *frame)
{
	struct twq_scope *scope = twq_active_run(frame) ? twq_begin_call(frame->pool, frame) : NULL;

	if (!scope) {
		record->older = NULL;
		record->unshared = (struct twq_deque){};
		return &record->unshared;
	}
	scope->first_fork = record;
	twq_deque_push(scope, record);
	return twq_share_and_announce(scope);
}

static __always_inline struct twq_deque *twq_push(struct twq_scope *scope, struct twq_fork *record)
{
	return unlikely(twq_deque_push(scope, record)) ? twq_share_and_announce(scope) :
							 &scope->deque;
}

/* This is apart so that the usual push has no registers to save. */
static __cold noinline struct twq_deque *twq_push_with_call(struct twq_scope *scope,
							    struct twq_fork *record)
{
	return twq_push(scope, record);
}

struct twq_deque *twq_fork_push(struct twq_fork *record)
{
	struct twq_frame *frame = twq_current_frame();
	struct twq_scope *scope = likely(frame) ? frame->layer : NULL;

	twq_might_sleep();
	twq_between_tasks();
	if (unlikely(!scope))
		return twq_push_first(record, frame);
	if (unlikely(TWQ_RELEASE_MAKES_CALL))
		return twq_push_with_call(scope, record);
	return twq_push(scope, record);
}

static noinline bool twq_pop_with_lock(struct twq_scope *scope, struct twq_fork *record)
{
	bool has_shared, is_stolen = twq_deque_finish_pop(scope, record, &has_shared);

	if (has_shared)
		twq_announce(scope);
	if (is_stolen)
		twq_wait_for_thieves(scope, record);
	if (scope->first_fork == record) {
		scope->first_fork = NULL;
		twq_end_call(scope);
	}
	return !is_stolen;
}

/* Returns whether the fork is the caller's to run. If not, a thief has run it. */
bool twq_fork_reclaim(struct twq_deque *deque, struct twq_fork *record)
{
	struct twq_scope *scope = container_of(deque, struct twq_scope, deque);

	return !twq_deque_fence_pop(scope, record) || twq_pop_with_lock(scope, record);
}

#endif
