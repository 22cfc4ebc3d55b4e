/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* An engine whose requests only take time. It is a header because it works inside the core's locks. */
#ifndef SIM_ENGINE_H
#define SIM_ENGINE_H

#include <twq/core/io/io.h>

/* So few that a backlog takes several turns. */
#define BATCH_SIZE 2

struct device {
	struct twq_io_ring ring;
	struct twq_pool *pool;
	struct sim_thread *thread;
	struct twq_parker doorbell;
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
	return container_of(link, struct device, ring.link);
}

static void device_report(struct device *device, struct twq_deferred *later)
{
	for (unsigned int i = device->count; i--;) {
		struct request request = device->requests[i];

		if (request.has_ended) {
			device->requests[i] = device->requests[--device->count];
			twq_io_end(device->pool, request.task, request.result, later);
			if (twq_has_callback(later))
				twq_commit_and_begin(device->pool, later);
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
	struct twq_io_ring *ring = &device->ring;
	struct twq_pool *pool = device->pool;
	struct twq_deferred later;
	bool may_sleep, quitting;
	struct twq_task *task;

	twq_begin(pool, &later);
	ring->asleep = false;
	device_report(device, &later);
	for (int i = 0; i < BATCH_SIZE && (task = twq_io_collect_cancel(pool, ring)); i++)
		device_cancel(device, task);
	for (int i = 0; i < BATCH_SIZE && (task = twq_io_collect(pool, ring, &later)); i++)
		device->requests[device->count++] =
			(struct request){ task, sim.now + model_io_begins(task->arg) };
	may_sleep = twq_io_may_sleep(pool, ring);
	quitting = ring->quitting;
	twq_commit(pool, &later);
	if (!quitting)
		device_run(device, may_sleep);
	return !quitting;
}

static void device_main(void *device)
{
	struct twq_frame frame;

	twq_frame_push(&frame, ((struct device *)device)->pool, NULL, NULL);
	frame.must_not_wait = true;
	while (device_turn(device))
		;
	twq_frame_pop(&frame);
}

static int engine_start(struct twq_pool *pool, enum twq_io_mode mode, unsigned int count)
{
	while (twq_io_of(pool)->rings.length < count) {
		struct device *device = twq_alloc(sizeof(*device));

		if (!device)
			return -ENOMEM;
		device->pool = pool;
		device->thread = sim_spawn("engine", device_main, device);
		device->doorbell.owner = device->thread;
		twq_lock_pool(pool);
		twq_io_add_ring(pool, &device->ring);
		twq_unlock_pool(pool);
	}
	return 0;
}

static struct twq_io_ring *engine_route(struct twq_pool *pool, const struct twq_task *task)
{
	const struct twq_list *rings = &twq_io_of(pool)->rings;

	expect(rings->length, "a request is routed before the engine has started");
	return twq_io_ring_of_link(sim.steps % 2 ? rings->first : rings->last);
}

static bool engine_may_be_quick(const struct twq_task *task __always_unused)
{
	return true;
}

static long engine_try_now(struct twq_task *task)
{
	sim_might_sleep("trying a request");
	return model_io_tried(task->arg);
}

static bool engine_is_endless(const struct twq_task *task)
{
	return twq_io_class_of(task) == TWQ_IO_FROM_PEER;
}

static void engine_wake(struct twq_io_ring *ring)
{
	twq_wake(twq_unpark(&device_of(&ring->link)->doorbell));
}

static void engine_destroy(struct twq_pool *pool)
{
	struct twq_io_ring *ring;

	while ((ring = twq_io_remove_ring(pool))) {
		struct device *device = device_of(&ring->link);

		engine_wake(ring);
		sim_join(device->thread);
		expect(!device->count, "the engine is destroyed with requests in flight");
		twq_free(device);
	}
	twq_free(twq_io_detach(pool));
}

const struct twq_io_engine twq_io_engine = {
	.start = engine_start,
	.route = engine_route,
	.may_be_quick = engine_may_be_quick,
	.try_now = engine_try_now,
	.is_endless = engine_is_endless,
	.wake = engine_wake,
};

void shell_make_io(struct twq_task *task, enum io_kind kind)
{
	twq_io_set_class(task, kind - LOCAL_IO);
}

bool shell_continue_in_engine(struct twq_pool *pool)
{
	if (twq_with_hold(pool, twq_io_start_rings))
		return false;
	twq_io_of(pool)->calls_back_on_ring = true;
	return true;
}

long shell_io_aside(struct twq_task *task)
{
	return twq_io_must_give_up(twq_current_pool(), task) ? -ECANCELED : 0;
}

#endif
