/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Waking a connection when a task ends. The thread that ends the task does it, since a task for
 * each connection would cost a busy server a tenth of its rate. This is a header because it works
 * inside the core's locks.
 */
#ifndef TWQ_USER_NET_WAKER_H
#define TWQ_USER_NET_WAKER_H

#include <twq/core/core.h>

#include "net/wake.h"

struct twq_waker {
	struct twq_follower follower;
	struct twq_action wake;
	struct twq_connection *connection; /* with a reference */
	struct twq_pool *pool; /* the task's, with a reference */
	atomic_bool is_following; /* written with that pool locked */
	atomic_int references; /* the connection's, and the task's until the wake is over */
};

static void twq_waker_put(struct twq_waker *waker, int count)
{
	if (atomic_fetch_sub(&waker->references, count) != count)
		return;
	twq_connection_put(waker->connection);
	twq_pool_put(waker->pool);
	free(waker);
}

static void twq_run_waker(struct twq_action *action, struct twq_deferred *outer __always_unused)
{
	struct twq_waker *waker = container_of(action, struct twq_waker, wake);

	twq_connection_wake(waker->connection);
	twq_waker_put(waker, 1);
}

static void twq_waker_task_ending(struct twq_observer *observer,
				  struct twq_task *task __always_unused,
				  enum twq_task_status state __always_unused,
				  long result __always_unused, struct twq_deferred *later)
{
	struct twq_waker *waker = container_of(observer, struct twq_waker, follower.observer);

	waker->is_following = false;
	twq_defer_action(later, &waker->wake);
}

static const struct twq_observer_ops twq_waker_ops = { .ending = twq_waker_task_ending };

void twq_connection_drop_waker(struct twq_connection *connection)
{
	struct twq_waker *waker = connection->waker;
	bool was_following = false;

	if (!waker)
		return;
	connection->waker = NULL;
	if (waker->is_following) {
		twq_lock_pool(waker->pool);
		was_following = waker->is_following;
		if (was_following)
			twq_unfollow(waker->pool, &waker->follower);
		twq_unlock_pool(waker->pool);
	}
	twq_waker_put(waker, 1 + was_following);
}

int twq_connection_wake_after(struct twq_connection *connection, struct twq_task *task)
{
	struct twq_deferred unused;
	struct twq_waker *waker;
	struct twq_pool *pool;

	if (twq_is_closing(connection))
		return -EPIPE;
	if (!task || twq_task_state(task) == TWQ_TASK_NEW)
		return -EINVAL;
	waker = malloc(sizeof(*waker));
	if (!waker)
		return -ENOMEM;
	twq_connection_drop_waker(connection);
	pool = twq_lock_owner(task, &unused);
	if (!pool) {
		free(waker);
		return twq_connection_wake(connection);
	}
	*waker = (struct twq_waker){
		.follower.observer.ops = &twq_waker_ops,
		.wake.run = twq_run_waker,
		.connection = twq_connection_get(connection),
		.pool = pool,
		.is_following = true,
		.references = 2,
	};
	connection->waker = waker;
	twq_pool_get(pool);
	twq_follow(pool, task, &waker->follower);
	twq_unlock_pool(pool);
	return 0;
}

#endif
