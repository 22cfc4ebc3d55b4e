/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Making scopes, placing them in the tree of their call, and freeing them. */
#ifndef TWQ_CORE_PARALLEL_SCOPE_H
#define TWQ_CORE_PARALLEL_SCOPE_H

#include <twq/core/parallel/team.h>

/* A store would take the cache line away from the thieves that have read it. */
#define twq_store_if_changed(p, v)                 \
	({                                         \
		__auto_type changed_at = (p);      \
		typeof(*changed_at) to = (v);      \
		if (*changed_at != to)             \
			twq_store(changed_at, to); \
	})

/* @size is that of a struct that begins with the scope. */
static struct twq_scope *twq_new_scope(struct twq_team *team, size_t size, unsigned int number)
{
	struct twq_scope *scope = twq_alloc(size);

	if (scope) {
		scope->team = team;
		scope->number = number;
		scope->in_use = true;
		twq_deque_init(scope);
	}
	return scope;
}

static void twq_list_scope(struct twq_team *team, struct twq_scope *scope)
{
	twq_lock_pool(team->pool);
	scope->next = team->scopes;
	/* Pairs with twq_first_scope(). */
	twq_store_release(&team->scopes, scope);
	twq_unlock_pool(team->pool);
}

static void twq_team_free(struct twq_team *team)
{
	if (!team)
		return;
	for (struct twq_scope *first = team->scopes, *next; first; first = next) {
		next = first->next;
		for (struct twq_scope *scope = first, *inner; scope; scope = inner) {
			inner = scope->inner;
			twq_free(scope->parts);
			twq_free(scope);
		}
	}
	twq_free(team);
}

static inline bool twq_try_claim_scope(struct twq_scope *scope)
{
	return !twq_load(&scope->in_use) && !twq_atomic_swap(&scope->in_use, true);
}

static noinline struct twq_scope *twq_claim_any_scope(struct twq_team *team)
{
	struct twq_scope *scope = twq_first_scope(team);

	while (scope && (scope->number || !twq_try_claim_scope(scope)))
		scope = scope->next;
	if (scope)
		return scope;
	scope = twq_new_scope(team, sizeof(*scope), 0);
	if (scope)
		twq_list_scope(team, scope);
	return scope;
}

/* Returns a scope for an outermost call, or NULL. It tries the one that this stack had last. */
static inline struct twq_scope *twq_claim_scope(struct twq_team *team)
{
	unsigned long stack = (unsigned long)&team >> 10;
	struct twq_scope **hint = &team->hints[twq_hash_address(stack, TWQ_SCOPE_HINT_BITS)];
	/* Pairs with the store below. */
	struct twq_scope *scope = twq_load_acquire(hint);

	if (likely(scope && twq_try_claim_scope(scope)))
		return scope;
	scope = twq_claim_any_scope(team);
	/* Pairs with the load above. */
	twq_store_release(hint, scope);
	return scope;
}

/* Makes @scope, which offers nothing yet, run @parent's fork @origin or else some of its loop. */
static inline void twq_set_parent(struct twq_scope *scope, struct twq_scope *parent,
				  const struct twq_fork *origin)
{
	/* Pairs with twq_descends_from(), which may not have seen @parent made. */
	if (scope->parent != parent)
		twq_store_release(&scope->parent, parent);
	twq_store_if_changed(&scope->origin, origin);
	twq_store_if_changed(&scope->level, parent->level + 1);
	twq_store_if_changed(&scope->caller, parent->caller);
}

/*
 * Whether @scope does part of @ancestor's fork @origin, or if that is NULL of any of its work. This
 * is only a hint unless the caller keeps @scope from ending.
 */
static bool twq_descends_from(const struct twq_scope *scope, const struct twq_scope *ancestor,
			      const struct twq_fork *origin)
{
	for (unsigned int level = twq_load(&scope->level); level && scope; level--) {
		/* Pairs with twq_set_parent(). */
		const struct twq_scope *parent = twq_load_acquire(&scope->parent);

		if (parent == ancestor)
			return !origin || twq_load(&scope->origin) == origin;
		scope = parent;
	}
	return false;
}

/* Has the calling thread's forks go to @scope. */
static inline void twq_attach_scope(struct twq_scope *scope, struct twq_frame *frame)
{
	scope->frame = frame;
	scope->outer = frame->layer;
	frame->layer = scope;
}

static inline void twq_detach_scope(struct twq_scope *scope)
{
	scope->frame->layer = scope->outer;
}

/* Returns the scope that twq_open_nested() will open, or NULL if there is no memory for one. */
static inline struct twq_scope *twq_inner_scope(struct twq_scope *outer)
{
	if (unlikely(!outer->inner))
		outer->inner = twq_new_scope(outer->team, sizeof(*outer), outer->number);
	return outer->inner;
}

static inline void twq_open_nested(struct twq_scope *outer)
{
	twq_attach_scope(outer->inner, outer->frame);
	/* Pairs with twq_nested_scope(). */
	twq_store_release(&outer->nested, outer->inner);
}

static inline void twq_close_nested(struct twq_scope *outer)
{
	twq_store(&outer->nested, NULL);
	twq_detach_scope(outer->inner);
}

#endif
