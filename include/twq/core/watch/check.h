/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Looking at a pool from time to time, but only while tasks wait, so that an idle pool costs nothing.
 * While no check is under way, the pool gives credit only for idle workers. So the first task that
 * has to wait causes a commit, and that arms the check.
 */
#ifndef TWQ_CORE_WATCH_CHECK_H
#define TWQ_CORE_WATCH_CHECK_H

#include <twq/core/layers.h>
#include <twq/core/pool/timer_thread.h>

/* Has @run called once the pool is unlocked. It has a hold, and so uses twq_begin_again(). */
static void twq_defer_check(struct twq_pool *pool, struct twq_check *check,
			    void (*run)(struct twq_action *action, struct twq_deferred *outer),
			    struct twq_deferred *later)
{
	check->pool = pool;
	check->action.run = run;
	twq_add_hold(pool);
	twq_defer_action(later, &check->action);
}

/* If the thread will not start, it is the next submit that tries again, and not this commit. */
static void twq_start_thread_for_check(struct twq_action *action, struct twq_deferred *outer)
{
	struct twq_check *check = container_of(action, struct twq_check, action);
	struct twq_pool *pool = check->pool;
	struct twq_layers *layers = twq_layers_of(pool);
	bool has_failed = twq_start_timer_thread(pool);
	struct twq_deferred later;

	twq_pool_get(pool);
	twq_begin_again(pool, &later);
	later.outer = outer;
	check->is_under_way = false;
	layers->failed_checks += has_failed;
	twq_commit(pool, &later);
	if (has_failed) {
		twq_lock_pool(pool);
		layers->failed_checks--;
		twq_revoke_credit(pool);
		twq_unlock_pool(pool);
	}
	twq_pool_put(pool);
}

/* @fire is to clear check->is_under_way, or to see to that. */
static void twq_arm_check(struct twq_pool *pool, struct twq_check *check, int64_t delay,
			  void (*fire)(struct twq_pool *pool, struct twq_timer *timer,
				       struct twq_deferred *later),
			  struct twq_deferred *later)
{
	if (twq_has_timer_thread(pool))
		twq_timer_arm(pool, &check->timer, twq_deadline(delay), fire);
	else if (!twq_layers_of(pool)->failed_checks)
		twq_defer_check(pool, check, twq_start_thread_for_check, later);
	else
		return;
	check->is_under_way = true;
}

#endif
