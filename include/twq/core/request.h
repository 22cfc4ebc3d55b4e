/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * A submit that could not be settled under the in-lock alone. These functions
 * need the pool locked, and may unlock it meanwhile.
 */
#ifndef TWQ_CORE_REQUEST_H
#define TWQ_CORE_REQUEST_H

#include <twq/core/drop.h>

struct twq_request {
	struct twq_entry entry;
	enum twq_resource resource;
	enum twq_signals signals;
	bool start_failed;
};

/* The task bypasses the ring, and counts as running from here on. */
static int twq_start_with(struct twq_pool *pool, struct twq_entry entry)
{
	struct twq_task *task = twq_entry_task(entry);
	int ret;

	twq_count_worker(pool);
	pool->out.busy++;
	pool->in.submitted++;
	if (task)
		twq_task_set_state(task, TWQ_TASK_RUNNING);
	twq_step_out(pool);
	ret = twq_start_worker(pool, entry);
	twq_step_back_in(pool);
	if (!ret)
		return 0;

	if (task)
		twq_task_set_state(task, TWQ_TASK_QUEUED);
	pool->in.submitted--;
	pool->out.busy--;
	twq_uncount_workers(pool, 1);
	twq_fail_orphans(pool);
	return ret;
}

/* Admission up to the policies: 0, -ESHUTDOWN, -ENOMEM, or -EAGAIN if the pool is full. */
static int twq_offer(struct twq_pool *pool, struct twq_request *request)
{
	for (;;) {
		if (twq_pool_state(pool) != TWQ_RUNNING)
			return -ESHUTDOWN;
		/* Any room goes to those who already wait. */
		twq_serve_line(pool, request->resource, !request->start_failed);
		if (!twq_line_is_empty(&pool->line[request->resource]))
			return -EAGAIN;

		if (request->resource == TWQ_ENGINE) {
			if (!twq_engine_has_room(pool))
				return -EAGAIN;
			pool->in.submitted++;
			twq_send_to_engine(pool, twq_entry_task(request->entry));
			return 0;
		}
		switch (twq_admit(pool, !request->start_failed)) {
		case TWQ_ENQUEUE:
			pool->in.submitted++;
			twq_enqueue(pool, request->entry);
			return 0;
		case TWQ_FULL:
			return twq_workers(pool) ? -EAGAIN : -ENOMEM;
		case TWQ_START_WORKER:
			if (!twq_start_with(pool, request->entry))
				return 0;
			request->start_failed = true;
		}
	}
}

#endif
