/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * A follower is an observer that comes to a task which is pending already, and may leave before
 * that ends. The locks of the task's pool cover it. Every observer without an @ended is one.
 */
#ifndef TWQ_CORE_COMPOSE_FOLLOWER_H
#define TWQ_CORE_COMPOSE_FOLLOWER_H

#include <twq/core/task/state.h>

struct twq_follower {
	struct twq_observer observer;
	struct twq_observer **link; /* what points at @observer */
};

/* Tells the observer after @follower what points at it now, if it is a follower too. */
static void twq_relink(struct twq_follower *follower, struct twq_observer **link)
{
	struct twq_observer *next = follower->observer.next;

	if (next && !next->ops->ended)
		container_of(next, struct twq_follower, observer)->link = link;
}

/* @task is pending in @pool. The follower's @ending will be called with that locked. */
static void twq_follow(struct twq_pool *pool, struct twq_task *task, struct twq_follower *follower)
{
	twq_assert_locked(pool);
	follower->link = &task->observers;
	twq_observe(task, &follower->observer);
	twq_relink(follower, &follower->observer.next);
	task->traits |= TWQ_LOCKS_POOL;
}

/* Its @ending has not been called, and now never will be. */
static void twq_unfollow(struct twq_pool *pool, struct twq_follower *follower)
{
	twq_assert_locked(pool);
	twq_store(follower->link, follower->observer.next);
	twq_relink(follower, follower->link);
}

#endif
