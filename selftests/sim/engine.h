/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* An engine whose requests only take time. It is a header because it works inside the core's locks. */
#ifndef SIM_ENGINE_H
#define SIM_ENGINE_H

#include <twq/core/core.h>

/* So few that a backlog takes several turns. */
#define BATCH_SIZE 2

struct device {
	struct twq_channel channel;
	struct twq_pool *pool;
	struct sim_thread *thread;
	struct twq_parker doorbell;
	bool quitting;
	unsigned int count;
	struct request {
		struct twq_task *task;
		int64_t ends_at;
		long result;
		bool is_cut_short, has_ended;
	} requests[SIM_TASKS];
};

static struct device *device_of(struct twq_link *link)
{
	return container_of(link, struct device, channel.link);
}

/* Needs the pool locked, and may unlock it meanwhile. */
static void device_report(struct device *device)
{
	for (unsigned int i = device->count; i--;) {
		struct request request = device->requests[i];

		if (request.has_ended) {
			device->requests[i] = device->requests[--device->count];
			twq_channel_finish(device->pool, request.task, request.result);
		}
	}
}

static void device_cancel(struct device *device, const struct twq_task *task)
{
	struct request *request = device->requests;

	while (request < device->requests + device->count && request->task != task)
		request++;
	expect(request < device->requests + device->count && !request->is_cut_short,
	       "the engine is to stop a request that it has not got");
	request->is_cut_short = true;
	request->ends_at = min(request->ends_at, sim.now);
}

static void device_run(struct device *device, bool may_sleep)
{
	struct request *end = device->requests + device->count;
	int64_t next = TWQ_FOREVER;

	for (struct request *request = device->requests; request < end; request++)
		next = min(next, request->ends_at);
	if (may_sleep)
		twq_park(&device->doorbell, next, TWQ_UNINTERRUPTIBLE);
	for (struct request *request = device->requests; request < end; request++) {
		request->has_ended = request->ends_at <= sim.now;
		if (request->has_ended)
			request->result = model_io_ends(request->task->arg, request->is_cut_short);
	}
}

static bool device_turn(struct device *device)
{
	struct twq_channel *channel = &device->channel;
	struct twq_pool *pool = device->pool;
	bool may_sleep, quitting;
	struct twq_task *task;

	twq_lock_pool(pool);
	channel->asleep = false;
	device_report(device);
	for (int i = 0; i < BATCH_SIZE && (task = twq_channel_collect_recalled(channel)); i++)
		device_cancel(device, task);
	for (int i = 0; i < BATCH_SIZE && (task = twq_channel_collect(pool, channel)); i++)
		device->requests[device->count++] =
			(struct request){ task, sim.now + model_io_begins(task->arg) };
	may_sleep = twq_channel_doze(pool, channel);
	quitting = device->quitting;
	twq_unlock_pool(pool);
	if (!quitting)
		device_run(device, may_sleep);
	return !quitting;
}

static void device_main(void *device)
{
	struct twq_frame frame = { .must_not_wait = true, .in_callback = true };

	twq_frame_push(&frame, ((struct device *)device)->pool);
	while (device_turn(device))
		;
	twq_context_pop(&frame.context);
}

static int engine_probe(struct twq_pool *pool)
{
	return sim_fault("opening a ring") ? -EPERM : 0;
}

static int engine_start(struct twq_pool *pool)
{
	while (pool->external.channels.length < pool->config.io_rings) {
		struct device *device = twq_alloc(sizeof(*device));

		if (!device)
			return -ENOMEM;
		device->pool = pool;
		device->thread = sim_spawn("engine", device_main, device);
		device->doorbell.owner = device->thread;
		twq_lock_pool(pool);
		twq_list_append(&pool->external.channels, &device->channel.link);
		twq_unlock_unchanged(pool);
	}
	twq_lock_pool(pool);
	pool->external.started = true;
	twq_unlock_unchanged(pool);
	return 0;
}

static struct twq_channel *engine_route(struct twq_pool *pool, const struct twq_task *task)
{
	const struct twq_list *channels = &pool->external.channels;

	expect(channels->length, "a request is routed before the engine has started");
	return &device_of(sim.steps % 2 ? channels->first : channels->last)->channel;
}

static long engine_try_now(struct twq_task *task)
{
	sim_might_sleep("trying a request");
	return model_io_tried(task->arg);
}

static bool engine_is_endless(const struct twq_task *task)
{
	return task->resource == TWQ_PEER;
}

static void engine_wake(struct twq_channel *channel)
{
	twq_wake(twq_unpark(&device_of(&channel->link)->doorbell));
}

static void engine_destroy(struct twq_pool *pool)
{
	while (pool->external.channels.first) {
		struct device *device = device_of(pool->external.channels.first);

		twq_lock_pool(pool);
		device->quitting = true;
		twq_list_remove(&pool->external.channels, &device->channel.link);
		twq_unlock_unchanged(pool);
		engine_wake(&device->channel);
		sim_join(device->thread);
		expect(!device->count, "the engine is destroyed with requests in flight");
		while (twq_load_acquire(&device->channel.ringers))
			twq_sleep_briefly();
		twq_free(device);
	}
}

const struct twq_engine sim_engine = {
	.probe = engine_probe,
	.start = engine_start,
	.route = engine_route,
	.try_now = engine_try_now,
	.is_endless = engine_is_endless,
	.wake = engine_wake,
	.destroy = engine_destroy,
};

void shell_make_io(struct twq_task *task, enum twq_resource resource)
{
	task->resource = resource;
}

void shell_continue_in_engine(struct twq_pool *pool)
{
	pool->external.continues_in_engine = true;
}

long shell_io_aside(struct twq_task *task)
{
	return twq_external_result(
		task, twq_external_must_stop(twq_current_pool(), task) ? -ECANCELED : 0);
}

#endif
