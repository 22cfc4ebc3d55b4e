/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Waiting for thieves, by helping them or by sleeping.
 *
 * A sleeper sets scope->asleep, fences, and looks once more. A thief that finishes, or that has more
 * work to offer, does that first, fences, and then looks at the flag. So one sees the other.
 */
#ifndef TWQ_CORE_PARALLEL_WAIT_H
#define TWQ_CORE_PARALLEL_WAIT_H

#include <twq/core/parallel/steal.h>
#include <twq/core/wait/task.h>

static bool twq_scope_is_asleep(void *scope)
{
	return twq_load(&((struct twq_scope *)scope)->asleep);
}

/* A stop request wakes only the thread of its task, but a helper may be in twq_sleep() for it. */
static void twq_pass_on_stop(struct twq_pool *pool)
{
	struct twq_wakeups wakeups = {};

	twq_lock_pool(pool);
	twq_for_each(link, twq_runs(pool)) {
		struct twq_run *run = container_of(link, struct twq_run, link);

		if (run->active)
			twq_wakeups_add(&wakeups, run->frame->parker);
	}
	twq_unlock_pool(pool);
	twq_wakeups_deliver(&wakeups);
}

static bool twq_thieves_are_workers(struct twq_pool *pool __always_unused,
				    void *scope __always_unused)
{
	return true;
}

/* If the caller is a worker, so are all who take part, and the pool can tell when all have stalled. */
static int twq_sleep_in_scope(struct twq_scope *scope, struct twq_wait *wait)
{
	struct twq_stall stall = { .key = scope,
				   .persists = twq_scope_is_asleep,
				   .needs_worker = twq_thieves_are_workers };
	const struct twq_frame *caller = scope->caller;
	struct twq_pool *pool = scope->team->pool;
	struct twq_deferred later;

	if (!caller || caller->pool != pool || !caller->worker)
		return twq_wait_on(scope, twq_scope_is_asleep, wait);
	twq_begin(pool, &later);
	return twq_commit_and_wait(pool, &stall, twq_scope_is_asleep, wait, &later);
}

static noinline void twq_sleep_for_thieves(struct twq_search *search)
{
	struct twq_scope *scope = search->own;
	struct twq_wait wait = { .deadline = TWQ_FOREVER, .frame = scope->frame };

	twq_store(&scope->awaited, search->awaited);
	twq_store(&scope->asleep, true);
	twq_atomic_add(&scope->team->sleepers, 1);
	twq_fence();
	if (twq_search_goes_on(search) && twq_sleep_in_scope(scope, &wait)) {
		twq_pass_on_stop(scope->team->pool);
		wait.frame = NULL;
		twq_sleep_in_scope(scope, &wait);
	}
	twq_store(&scope->asleep, false);
	twq_atomic_add(&scope->team->sleepers, -1);
}

/* Returns once the thief of @record has finished, or if that is NULL those in @scope's loop. */
static noinline void twq_wait_for_thieves(struct twq_scope *scope, const struct twq_fork *record)
{
	struct twq_search search = { .own = scope, .awaited = record };

	if (twq_search_is_over(&search))
		return;
	search.may_steal = !twq_stack_is_low() && twq_inner_scope(scope);
	search.lingers = twq_has_other_cpus();
	do {
		if (twq_search_for_work(&search)) {
			twq_open_nested(scope);
			twq_run_stolen(scope->inner, &search);
			twq_close_nested(scope);
		} else if (!twq_search_is_over(&search)) {
			twq_sleep_for_thieves(&search);
		}
	} while (!twq_search_is_over(&search));
}

#endif
