/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The task that a recruited worker runs, and the making of a pool's team. */
#ifndef TWQ_CORE_PARALLEL_HELPER_H
#define TWQ_CORE_PARALLEL_HELPER_H

#include <twq/core/parallel/steal.h>

/*
 * A helper for which there is no CPU is of use if others block, and otherwise only gets in their
 * way. So it takes nothing but work that has been on offer for this long, and it does not linger.
 */
#define TWQ_SURPLUS_DELAY_NS TWQ_MSEC

static bool twq_has_stale_work(struct twq_scope *scope)
{
	return twq_load(&scope->is_stale) && twq_has_work_to_take(scope);
}

static bool twq_mark_stale(struct twq_scope *scope)
{
	if (twq_has_work_to_take(scope))
		twq_store(&scope->is_stale, true);
	return false;
}

static void twq_delay_surplus(struct twq_helper *helper)
{
	struct twq_team *team = helper->scope.team;

	if (!twq_any_scope(team, twq_has_stale_work)) {
		twq_any_scope(team, twq_mark_stale);
		twq_sleep(TWQ_SURPLUS_DELAY_NS);
	}
	twq_store(&helper->is_delayed, false);
}

static struct twq_helper *twq_new_helper(struct twq_team *team, unsigned int number, twq_fn help)
{
	struct twq_scope *scope = twq_new_scope(team, sizeof(struct twq_helper), number);
	struct twq_helper *helper;

	if (!scope)
		return NULL;
	helper = container_of(scope, struct twq_helper, scope);
	twq_task_init(&helper->task, help, helper);
	return helper;
}

/* A commit cannot allocate, so each helper makes the one that is to be recruited after it. */
static void twq_add_successor(struct twq_helper *helper)
{
	struct twq_team *team = helper->scope.team;
	struct twq_helper *next = twq_new_helper(team, helper->scope.number + 1, helper->task.fn);

	if (next) {
		twq_list_scope(team, &next->scope);
		/* Pairs with twq_free_helper(). */
		twq_store_release(&helper->successor, next);
	}
}

static long twq_help_parallel_calls(void *arg)
{
	struct twq_helper *helper = arg;
	struct twq_scope *scope = &helper->scope;
	struct twq_team *team = scope->team;
	struct twq_search search = {
		.own = scope,
		.helper = helper,
		.may_steal = true,
		.lingers = !twq_is_surplus(helper),
	};

	/* This comes first, since a request that finds no free helper waits for the flag below. */
	if (!helper->successor)
		twq_add_successor(helper);
	if (twq_is_surplus(helper))
		twq_delay_surplus(helper);
	twq_atomic_add(&team->searching, 1);
	twq_store(&team->wants_helper, false);
	twq_attach_scope(scope, twq_current_frame());
	while (twq_search_for_work(&search)) {
		if (twq_atomic_add(&team->searching, -1) == 1 && !twq_load(&team->wants_helper))
			twq_ask_for_helper(team);
		twq_run_stolen(scope, &search);
		twq_between_tasks();
		twq_atomic_add(&team->searching, 1);
	}
	twq_detach_scope(scope);
	twq_atomic_add(&team->searching, -1);
	/* The commit that ends this task answers that. */
	twq_store(&team->wants_helper, true);
	return 0;
}

/* Teams allocate, and an allocation may have to wait for the very worker that reclaim relies on. */
static bool twq_may_have_team(struct twq_pool *pool)
{
	bool reclaims;

	twq_lock(&pool->in_lock);
	reclaims = pool->config.reclaim;
	twq_unlock(&pool->in_lock);
	return !reclaims;
}

static noinline struct twq_team *twq_make_team(struct twq_pool *pool)
{
	struct twq_team *team = twq_may_have_team(pool) ? twq_alloc(sizeof(*team)) : NULL, *first;
	struct twq_layers *layers = twq_layers_of(pool);

	if (!team)
		return NULL;
	team->pool = pool;
	team->cpus = twq_usable_cpus();
	team->needs_fences = !twq_can_fence_others();
	team->first_helper = twq_new_helper(team, 1, twq_help_parallel_calls);
	if (team->first_helper)
		team->scopes = &team->first_helper->scope;
	twq_lock_pool(pool);
	team->width = twq_team_width(team);
	if (team->first_helper && !layers->team) {
		/* Pairs with twq_team_of(). */
		twq_store_release(&layers->team, team);
	}
	first = layers->team;
	twq_unlock_pool(pool);
	if (first != team)
		twq_team_free(team);
	return first;
}

/* NULL if it may have none, or there is no memory for one. */
static inline struct twq_team *twq_team_of(struct twq_pool *pool)
{
	/* Pairs with twq_make_team(). */
	return twq_load_acquire(&twq_layers_of(pool)->team) ?: twq_make_team(pool);
}

#endif
