/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Getting threads to the work that scopes offer.
 *
 * Helpers are recruited one at a time, and only when none is searching:
 *
 *  - A thread that has offered work fences, and then asks for a helper.
 *  - The last searching helper asks for another when it takes work, and when it leaves.
 *
 * Asking sets team->wants_helper, and from then on each commit of the pool looks whether a worker
 * can be had. So a call on a busy pool asks only once, and gets the next worker that comes free. A
 * commit that gives the request up clears the flag, fences, and then looks for work once more.
 *
 * No result depends on any of this: an owner does for itself whatever nobody has taken.
 */
#ifndef TWQ_CORE_PARALLEL_TEAM_H
#define TWQ_CORE_PARALLEL_TEAM_H

#include <twq/core/parallel/deque.h>
#include <twq/core/parallel/recruit.h>

static inline struct twq_scope *twq_first_scope(const struct twq_team *team)
{
	/* Pairs with twq_list_scope(). */
	return twq_load_acquire(&team->scopes);
}

static inline struct twq_scope *twq_nested_scope(const struct twq_scope *scope)
{
	/* Pairs with twq_open_nested(). */
	return twq_load_acquire(&scope->nested);
}

static inline bool twq_offers_work(const struct twq_scope *scope)
{
	return twq_load(&scope->oldest) || (twq_load(&scope->loop.state) & TWQ_LOOP_OPEN);
}

static bool twq_has_work_to_take(struct twq_scope *scope)
{
	return twq_offers_work(scope) || twq_has_private_forks(scope);
}

static bool twq_any_scope(const struct twq_team *team, bool (*test)(struct twq_scope *scope))
{
	for (struct twq_scope *first = twq_first_scope(team); first; first = first->next) {
		for (struct twq_scope *scope = first; scope; scope = twq_nested_scope(scope)) {
			if (test(scope))
				return true;
		}
	}
	return false;
}

/* With the caller, such a helper makes more threads than CPUs. See parallel/helper.h. */
static inline bool twq_is_surplus(const struct twq_helper *helper)
{
	return helper->scope.number >= helper->scope.team->cpus;
}

/*
 * The caller stands for one worker. If it is none itself, that leaves one for other tasks, which its
 * functions may be waiting for. A pool that may grow far is held to the number of CPUs.
 */
static unsigned int twq_team_width(const struct twq_team *team)
{
	const struct twq_config *config = &team->pool->config;
	unsigned int wanted = max(team->cpus, config->core);

	return min(wanted, config->max);
}

static struct twq_helper *twq_free_helper(struct twq_team *team)
{
	struct twq_helper *helper = team->first_helper, *surplus = team->latest_surplus;

	/* Pairs with twq_add_successor(). */
	while (helper && twq_task_is_pending(&helper->task))
		helper = twq_load_acquire(&helper->successor);
	if (!helper || helper->scope.number >= team->width)
		return NULL;
	if (twq_is_surplus(helper) && surplus && twq_load(&surplus->is_delayed) &&
	    twq_task_is_pending(&surplus->task))
		return NULL;
	return helper;
}

static void twq_review_team(struct twq_team *team, struct twq_deferred *later)
{
	struct twq_helper *helper = team->latest_recruit;
	struct twq_pool *pool = team->pool;

	twq_assert_locked(pool);
	if (team->width != twq_team_width(team))
		twq_store(&team->width, twq_team_width(team));
	if (helper && twq_task_state(&helper->task) == TWQ_TASK_QUEUED) {
		/* It is none of the user's tasks, so a stop is not to hand it back. */
		if (twq_is_stopped(pool))
			twq_withdraw(pool, &helper->task, TWQ_TASK_CANCELLED, later);
		return;
	}
	if (helper)
		team->latest_recruit = NULL;
	if (!twq_load(&team->wants_helper))
		return;
	if (!twq_can_recruit(pool, later)) {
		/* After a failed start there may be no further commit, so the next offer asks again. */
		if (later->may_not_start)
			twq_store(&team->wants_helper, false);
		return;
	}
	helper = twq_free_helper(team);
	if (!helper)
		return;
	twq_store(&team->wants_helper, false);
	twq_fence();
	if (twq_load(&team->searching) || !twq_any_scope(team, twq_has_work_to_take))
		return;
	twq_store(&team->wants_helper, true);
	twq_recruit(pool, &helper->task, later);
	/* So its end is a commit, which may recruit it again. */
	helper->task.traits |= TWQ_LOCKS_POOL;
	team->latest_recruit = helper;
	if (twq_is_surplus(helper)) {
		twq_store(&helper->is_delayed, true);
		team->latest_surplus = helper;
	}
}

static void twq_team_update(struct twq_pool *pool, struct twq_deferred *later)
{
	if (twq_layers_of(pool)->team)
		twq_review_team(twq_layers_of(pool)->team, later);
}

static noinline void twq_ask_for_helper(struct twq_team *team)
{
	struct twq_deferred later;

	twq_begin(team->pool, &later);
	/* Starting a kthread takes long, and the caller may be deep in its small stack. */
	later.leaves_starts = TWQ_HAS_ATOMIC_CONTEXT;
	twq_store(&team->wants_helper, true);
	twq_commit(team->pool, &later);
}

/* The caller has fenced since it made @scope's owner's wait needless. */
static inline void twq_wake_owner(struct twq_scope *scope)
{
	if (unlikely(twq_load(&scope->asleep)) && twq_atomic_swap(&scope->asleep, false))
		twq_wake_waiters_now(scope);
}

/* Those that wait for the work that @scope is part of can now help with it. */
static noinline void twq_wake_ancestors(struct twq_scope *scope)
{
	for (; scope->parent; scope = scope->parent) {
		const struct twq_fork *awaited = twq_load(&scope->parent->awaited);

		if (!awaited || awaited == scope->origin)
			twq_wake_owner(scope->parent);
	}
}

/* For the owner of a scope that has just offered work. */
static inline void twq_announce(struct twq_scope *scope)
{
	struct twq_team *team = scope->team;

	if (unlikely(twq_load(&scope->is_stale)))
		twq_store(&scope->is_stale, false);
	twq_fence();
	if (twq_load(&team->sleepers))
		twq_wake_ancestors(scope);
	if (!twq_load(&team->wants_helper) && !twq_load(&team->searching))
		twq_ask_for_helper(team);
}

#endif
