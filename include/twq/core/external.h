/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Tasks that an engine carries out, so that they hold no worker meanwhile.
 *
 * Admission puts such a task in the outbox. The engine collects it and later
 * reports its result. If the task has a done callback, its continuation, it then
 * lines up for a worker to call that. task->fn does the same work without the
 * engine, for caller-runs and for a pool that has none.
 */
#ifndef TWQ_CORE_EXTERNAL_H
#define TWQ_CORE_EXTERNAL_H

#include <twq/core/submit.h>

static inline void twq_attach_engine(struct twq_pool *pool, struct twq_engine *engine)
{
	twq_lock_pool(pool);
	/* Pairs with the acquire of a submitter that looks without the lock. */
	twq_store_release(&pool->external.engine, engine);
	twq_unlock_unchanged(pool);
}

static inline int twq_submit_external(struct twq_pool *pool, struct twq_task *task,
				      enum twq_resource resource)
{
	struct twq_frame *frame = twq_current_frame();
	struct twq_request request = {
		.entry = twq_entry_of(task),
		.resource = resource,
		.traits = TWQ_EXTERNAL,
		.continues = frame && frame->pool == pool && frame->continuing,
	};

	return twq_submit_request(pool, &request);
}

/* Needs the pool locked. Gives the engine its next task, if there is one. */
static inline struct twq_task *twq_external_collect(struct twq_pool *pool)
{
	struct twq_task *task;

	if (!pool->external.outbox.first || twq_pool_state(pool) >= TWQ_STOP)
		return NULL;
	task = twq_task_of_link(pool->external.outbox.first);
	twq_list_remove(&pool->external.outbox, &task->at.link);
	task->place = TWQ_IN_ENGINE;
	twq_disarm_deadline(pool, task);
	twq_task_set_state(task, TWQ_TASK_RUNNING);
	if (task->stop || pool->destroying)
		pool->external.review = true;
	return task;
}

/* Whether the engine is to cut a task short. @is_endless: it may wait for a peer for ever. */
static inline bool twq_external_must_stop(struct twq_pool *pool, const struct twq_task *task,
					  bool (*is_endless)(const struct twq_task *task))
{
	return twq_load(&task->stop) || twq_pool_state(pool) >= TWQ_STOP ||
	       (twq_load(&pool->destroying) && is_endless(task));
}

/* Needs the pool locked, and may unlock it meanwhile. The engine has let go of the task. */
static inline void twq_external_finish(struct twq_pool *pool, struct twq_task *task, long result)
{
	pool->external.count--;
	task->outcome = twq_state_after(task, result);
	task->result = result;
	if (task->done && twq_pool_state(pool) < TWQ_STOP)
		twq_line_up(pool, TWQ_WORKERS, task);
	else
		twq_end_as_decided(pool, task);
}

#endif
