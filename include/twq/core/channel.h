/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A pool's side of its engine's channels; see external.h. This needs the pool locked. */
#ifndef TWQ_CORE_CHANNEL_H
#define TWQ_CORE_CHANNEL_H

#include <twq/core/task.h>

static struct twq_channel *twq_channel_of_link(struct twq_link *link)
{
	return container_of(link, struct twq_channel, link);
}

/* Needs no lock. Delivers a twq_alert_channel(). */
static void twq_ring_bell(const struct twq_engine *engine, struct twq_channel *channel)
{
	engine->wake(channel);
	twq_atomic_add(&channel->ringers, -1);
}

/* The latest channel to be alerted is woken after the unlock, lest it wake into a held lock. */
static void twq_alert_channel(struct twq_pool *pool, struct twq_channel *channel)
{
	if (!channel->asleep)
		return;
	channel->asleep = false;
	twq_atomic_add(&channel->ringers, 1);
	if (pool->external.to_wake)
		twq_ring_bell(pool->external.engine, pool->external.to_wake);
	pool->external.to_wake = channel;
}

static bool twq_engine_has_room(const struct twq_pool *pool, enum twq_resource resource)
{
	return pool->external.in_flight[resource] < pool->config.io_depth;
}

static void twq_send_to_engine(struct twq_pool *pool, struct twq_task *task)
{
	task->place = TWQ_IN_OUTBOX;
	task->channel = pool->external.engine->route(pool, task);
	twq_list_append(&task->channel->outbox, &task->at.link);
	pool->external.in_flight[task->resource]++;
	twq_alert_channel(pool, task->channel);
}

/* Has the engine cut a task short; false if the engine has not got it. */
static bool twq_call_back(struct twq_pool *pool, struct twq_task *task)
{
	if (task->place != TWQ_IN_ENGINE)
		return task->place == TWQ_IN_RECALL || task->place == TWQ_IN_ENGINE_STOPPING;
	task->place = TWQ_IN_RECALL;
	twq_list_remove(&task->channel->flying, &task->at.link);
	twq_list_append(&task->channel->recalled, &task->at.link);
	twq_alert_channel(pool, task->channel);
	return true;
}

/* Needs no lock. Whether a task that is under way is to give up. */
static bool twq_external_must_stop(struct twq_pool *pool, const struct twq_task *task)
{
	return twq_load(&task->stop) || twq_pool_state(pool) >= TWQ_STOP || twq_is_overdue(task) ||
	       (twq_load(&pool->destroying) && pool->external.engine->is_endless(task));
}

/* After the pool has been stopped, or its destruction has begun. */
static void twq_review_channels(struct twq_pool *pool)
{
	twq_for_each(entry, &pool->external.channels) {
		for (struct twq_link *link = twq_channel_of_link(entry)->flying.first; link;) {
			struct twq_task *task = twq_task_of_link(link);

			link = link->next;
			if (twq_external_must_stop(pool, task))
				twq_call_back(pool, task);
		}
	}
}

#endif
