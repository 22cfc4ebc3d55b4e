/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The holder that Documentation/design.rst shows. Random programs use it, so that it stays right. */
#ifndef SIM_LATCH_H
#define SIM_LATCH_H

#include <twq/core/core.h>

struct latch {
	struct twq_holder holder;
	struct twq_pool *pool;
	struct twq_list tasks; /* the pool's locks cover it */
};

/* A cancel, a deadline or a shutdown takes a task away. */
static bool latch_withdraw(struct twq_pool *pool, struct twq_task *task, struct twq_deferred *later)
{
	struct latch *latch = container_of(task->holder, struct latch, holder);

	twq_list_remove(&latch->tasks, &task->layer.link);
	return true;
}

/* Nobody may ever open it, and a destroy must not wait for that. */
static bool latch_must_cancel(struct twq_pool *pool, const struct twq_task *task)
{
	return twq_is_destroying(pool);
}

static const struct twq_holder_ops latch_ops = {
	.kind = TWQ_HOLD_EVENT,
	.withdraw = latch_withdraw,
	.must_cancel = latch_must_cancel,
};

static void latch_init(struct latch *latch, struct twq_pool *pool)
{
	*latch = (struct latch){ .holder.ops = &latch_ops, .pool = pool };
}

/* The pool has taken the task, and calls this in place of admission. */
static void latch_hold(struct twq_pool *pool, const struct twq_options *options,
		       struct twq_task *task, struct twq_deferred *later)
{
	struct latch *latch = options->context;

	twq_hold(pool, task, &latch->holder);
	twq_list_append(&latch->tasks, &task->layer.link);
}

static int latch_submit(struct latch *latch, struct twq_task *task)
{
	struct twq_options options = { .hold = latch_hold, .context = latch };

	return twq_submit_by(latch->pool, task, &options);
}

static void latch_open(struct latch *latch)
{
	struct twq_deferred later;
	struct twq_link *link;

	twq_begin(latch->pool, &later);
	while (!twq_is_stopped(latch->pool) && (link = twq_list_pop(&latch->tasks)))
		twq_release(latch->pool, container_of(link, struct twq_task, layer.link), &later);
	twq_commit(latch->pool, &later);
}

#endif
