/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Finding work in other threads' scopes, and doing it.
 *
 * A helper takes any, unless it is a surplus one. A thread that waits for thieves takes only what
 * descends from the work that it waits for. So its stack gets no deeper than in a serial run, nothing
 * unrelated delays it, and it runs nothing under its locks that a serial run would not.
 */
#ifndef TWQ_CORE_PARALLEL_STEAL_H
#define TWQ_CORE_PARALLEL_STEAL_H

#include <twq/core/parallel/loop.h>

struct twq_search {
	struct twq_scope *own; /* the helper's scope, or the one that waits */
	struct twq_helper *helper; /* NULL for a waiter */
	const struct twq_fork *awaited; /* by a waiter; NULL stands for its loop */
	bool may_steal, lingers;

	/* What it has found: a fork, or else a loop. */
	struct twq_scope *victim;
	struct twq_fork *stolen;
};

static inline bool twq_search_is_over(const struct twq_search *search)
{
	if (search->helper)
		return false;
	/* These pair with the thieves' last steps, and so show all that they did. */
	return search->awaited ? twq_load_acquire(&search->awaited->is_done) :
				 !twq_load_acquire(&search->own->loop.state);
}

static inline bool twq_may_steal_from(const struct twq_search *search,
				      const struct twq_scope *scope)
{
	if (search->helper)
		return !twq_is_surplus(search->helper) || twq_load(&scope->is_stale);
	return twq_descends_from(scope, search->own, search->awaited);
}

/* Outer scopes have the larger pieces, so they come first. Each helper starts at another thread. */
static __always_inline struct twq_scope *twq_find_victim(const struct twq_search *search,
							 bool (*has)(const struct twq_scope *scope))
{
	struct twq_scope *list = twq_first_scope(search->own->team);
	struct twq_scope *start = search->helper ? search->own : list, *first = start;

	if (!search->may_steal)
		return NULL;
	do {
		for (struct twq_scope *scope = first; scope; scope = twq_nested_scope(scope)) {
			if (twq_may_steal_from(search, scope) && has(scope))
				return scope;
		}
		first = first->next ?: list;
	} while (first != start);
	return NULL;
}

static bool twq_search_goes_on(void *arg)
{
	struct twq_search *search = arg;

	search->victim = NULL;
	if (twq_search_is_over(search))
		return false;
	search->victim = twq_find_victim(search, twq_offers_work);
	return !search->victim;
}

/* The victim may have moved on to other work, so whom it descends from is checked again. */
static bool twq_try_steal(struct twq_search *search)
{
	struct twq_scope *victim = search->victim;

	search->stolen = NULL;
	if (twq_load(&victim->loop.state) & TWQ_LOOP_OPEN) {
		if (!twq_enter_loop(victim, search->own->number))
			return false;
		if (twq_may_steal_from(search, victim))
			return true;
		twq_leave_loop(victim);
		return false;
	}
	twq_lock(&victim->lock);
	if (victim->oldest && twq_may_steal_from(search, victim))
		search->stolen = twq_deque_steal(victim);
	twq_unlock(&victim->lock);
	return search->stolen;
}

/* Returns true with work to do, or false if the wait is over or nothing has come for a while. */
static bool twq_search_for_work(struct twq_search *search)
{
	int64_t give_up_at = 0;

	for (;;) {
		int64_t now = twq_now();
		struct twq_scope *silent;

		if (!give_up_at)
			give_up_at = search->lingers ? now + TWQ_SPIN_NS : now;
		if (search->helper && twq_helper_must_leave(search->helper, now))
			return false;
		if (twq_spin_while(twq_search_goes_on, search, now + TWQ_PATIENCE_NS)) {
			if (!search->victim)
				return false;
			if (twq_try_steal(search))
				return true;
			continue;
		}
		silent = twq_find_victim(search, twq_has_private_forks);
		if (silent && twq_deque_force(silent))
			continue;
		if (now >= give_up_at)
			return false;
		twq_yield();
	}
}

/* Stands for a thread that was in no frame when it made its call. */
static const struct twq_frame twq_frameless_caller;

/* Does in @scope what a search has found. */
static void twq_run_stolen(struct twq_scope *scope, const struct twq_search *search)
{
	struct twq_scope *victim = search->victim;
	struct twq_fork *record = search->stolen;

	twq_set_parent(scope, victim, record);
	if (search->helper)
		scope->frame->principal = scope->caller ?: &twq_frameless_caller;
	if (record)
		record->result = record->fn(record->arg);
	else if (twq_run_loop(&victim->loop, scope->number, scope->caller, search->helper))
		twq_close_loop(&victim->loop);
	if (search->helper)
		scope->frame->principal = NULL;
	if (!record) {
		twq_leave_loop(victim);
		return;
	}
	/* Pairs with twq_search_is_over(). The record may be gone after this. */
	twq_store_release(&record->is_done, true);
	twq_fence();
	twq_wake_owner(victim);
}

#endif
