/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Tasks that an engine carries out, so that they hold no worker meanwhile.
 *
 * An engine has channels, each with a thread. Admission puts a task in the outbox
 * of one. Its thread collects the task, may be told to cut it short, and reports
 * its result. If the task has a done callback, its continuation, it then lines up
 * for a worker to call that. task->fn does the same work without the engine, for
 * the policies that run a task aside.
 *
 * This is what a channel's thread calls. All of it needs the pool locked.
 */
#ifndef TWQ_CORE_EXTERNAL_H
#define TWQ_CORE_EXTERNAL_H

#include <twq/core/drop.h>

/* The next task to start, if there is one. */
static inline struct twq_task *twq_channel_collect(struct twq_pool *pool,
						   struct twq_channel *channel)
{
	struct twq_task *task;

	if (!channel->outbox.first || twq_pool_state(pool) >= TWQ_STOP)
		return NULL;
	task = twq_task_of_link(twq_list_pop(&channel->outbox));
	twq_list_append(&channel->flying, &task->at.link);
	task->place = TWQ_IN_ENGINE;
	twq_task_set_state(task, TWQ_TASK_RUNNING);
	if (twq_external_must_stop(pool, task))
		twq_call_back(pool, task);
	return task;
}

/* The next task to cut short, if there is one. It must still be finished. */
static inline struct twq_task *twq_channel_collect_recalled(struct twq_channel *channel)
{
	struct twq_task *task;

	if (!channel->recalled.first)
		return NULL;
	task = twq_task_of_link(twq_list_pop(&channel->recalled));
	task->place = TWQ_IN_ENGINE_STOPPING;
	return task;
}

/* Whether the thread may sleep until the engine's wake(). It clears @channel->asleep afterwards. */
static inline bool twq_channel_doze(struct twq_pool *pool, struct twq_channel *channel)
{
	channel->asleep = !channel->recalled.length &&
			  (!channel->outbox.length || twq_pool_state(pool) >= TWQ_STOP);
	return channel->asleep;
}

/*
 * The engine has let go of a task; @result is -ECANCELED if it was cut short. May
 * unlock the pool meanwhile.
 */
static inline void twq_channel_finish(struct twq_pool *pool, struct twq_task *task, long result)
{
	if (task->place == TWQ_IN_ENGINE)
		twq_list_remove(&task->channel->flying, &task->at.link);
	else if (task->place == TWQ_IN_RECALL)
		twq_list_remove(&task->channel->recalled, &task->at.link);
	task->place = TWQ_IN_TRANSIT;
	pool->external.in_flight[task->resource]--;
	twq_continue(pool, task, result);
}

#endif
