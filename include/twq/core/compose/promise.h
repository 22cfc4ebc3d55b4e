/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Promises: a type of task that is held in place of being queued, until it is given its result. */
#ifndef TWQ_CORE_COMPOSE_PROMISE_H
#define TWQ_CORE_COMPOSE_PROMISE_H

#include <twq/core/submit/submit.h>

/* This is only a name for listings. A promise gets its outcome before any worker sees it. */
static long twq_promise(void *task __always_unused)
{
	return -EINVAL;
}

static bool twq_promise_withdraw(struct twq_pool *pool __always_unused,
				 struct twq_task *task __always_unused,
				 struct twq_deferred *later __always_unused)
{
	return true;
}

static bool twq_promise_must_cancel(struct twq_pool *pool,
				    const struct twq_task *task __always_unused)
{
	return twq_is_destroying(pool);
}

static const struct twq_holder_ops twq_promise_ops = {
	.kind = TWQ_HOLD_EVENT,
	.withdraw = twq_promise_withdraw,
	.must_cancel = twq_promise_must_cancel,
};

static struct twq_holder twq_promise_holder = { &twq_promise_ops };

/* It needs no room, so no policy applies. */
static int twq_promise_prepare(struct twq_pool *pool __always_unused, struct twq_request *request,
			       struct twq_deferred *later __always_unused)
{
	request->options.is_urgent = true;
	return 0;
}

static const struct twq_task_type twq_promise_type = {
	.prepare = twq_promise_prepare,
	.holder = &twq_promise_holder,
};

void twq_promise_init(struct twq_task *task)
{
	twq_task_init(task, twq_promise, task);
	task->type = &twq_promise_type;
}

int twq_promise_fulfil(struct twq_task *task, long result)
{
	struct twq_deferred later;
	struct twq_pool *pool;
	int ret = -EALREADY;

	if (task->type != &twq_promise_type)
		return -EINVAL;
	pool = twq_lock_owner(task, &later);
	if (!pool)
		return ret;
	if (task->place == TWQ_HELD && !twq_is_forked(pool))
		ret = twq_is_stopped(pool) ? -ESHUTDOWN : 0;
	if (ret) {
		twq_unlock_pool(pool);
		return ret;
	}
	later.atomic = TWQ_HAS_ATOMIC_CONTEXT;
	/* It may still be waiting for its inputs or its delay. */
	twq_take_out(pool, task, &later);
	twq_resolve(pool, task, result, false, &later);
	twq_commit(pool, &later);
	return 0;
}

#endif
