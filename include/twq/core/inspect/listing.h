/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A pool's tasks, one by one. */
#ifndef TWQ_CORE_INSPECT_LISTING_H
#define TWQ_CORE_INSPECT_LISTING_H

#include <twq/core/inspect/age.h>

struct twq_listing {
	struct twq_task_info *next;
	size_t room;
};

/* Returns false if the listing was full. */
static bool twq_list_entry(void *arg, struct twq_entry entry)
{
	struct twq_entry call = twq_entry_call(entry);
	struct twq_listing *listing = arg;

	if (!listing->room)
		return false;
	listing->room--;
	*listing->next++ = (struct twq_task_info){
		.fn = call.fn,
		.arg = call.arg,
		.task = twq_entry_task(entry),
		.time_ns = -1,
	};
	return true;
}

size_t twq_pool_waiting(struct twq_pool *pool, struct twq_task_info *tasks, size_t capacity)
{
	struct twq_listing listing = { tasks, capacity };
	int64_t now = twq_now(), coarse_now;

	twq_lock_pool(pool);
	coarse_now = twq_coarse_now();
	twq_note_queue(pool, coarse_now);
	twq_visit_queue(pool, twq_list_entry, &listing);
	for (unsigned int i = 0; i < capacity - listing.room; i++)
		tasks[i].waited_ns = twq_time_waited(pool, i, coarse_now);
	/* What a device has is under way, and so does not wait. */
	for (int kind = TWQ_HOLD_DEVICE + 1; kind < TWQ_HOLD_KINDS; kind++) {
		twq_for_each(link, twq_held_list(pool, kind)) {
			struct twq_task *task = twq_task_of_link(link);
			const struct twq_holder_ops *ops = task->holder->ops;

			if (!twq_list_entry(&listing, twq_entry_of(task)))
				break;
			if (ops->due_time)
				listing.next[-1].time_ns = max(ops->due_time(task), now) - now;
		}
	}
	twq_unlock_pool(pool);
	return capacity - listing.room;
}

size_t twq_pool_running(struct twq_pool *pool, struct twq_task_info *tasks, size_t capacity)
{
	struct twq_listing listing = { tasks, capacity };
	int64_t now;

	twq_lock_pool(pool);
	now = twq_coarse_now();
	twq_for_each(link, twq_runs(pool)) {
		struct twq_run *run = container_of(link, struct twq_run, link);
		const struct twq_worker *worker = run->frame->worker;
		struct twq_task_info *info = listing.next;

		if (!run->active || !twq_list_entry(&listing, run->entry))
			continue;
		info->time_ns = twq_time_run(run, now);
		info->worker = worker && worker->is_worker ? worker->number : 0;
		info->thread_id = worker ? worker->thread_id : 0;
	}
	twq_unlock_pool(pool);
	return capacity - listing.room;
}

#endif
