/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Looking at a pool: its counters, and its tasks one by one. */
#ifndef TWQ_CORE_POOL_STATS_H
#define TWQ_CORE_POOL_STATS_H

#include <twq/core/task/run.h>

/* Enough to see a pattern, without flooding the log. */
#define TWQ_REPORTED_TASKS 64

void twq_pool_stats(struct twq_pool *pool, struct twq_stats *stats)
{
	memset(stats, 0, sizeof(*stats));
	memcpy(stats->name, pool->config.name, sizeof(stats->name));
	twq_lock_pool(pool);
	stats->state = twq_pool_state(pool);
	stats->queued = twq_queued(pool);
	stats->blocked = twq_blocked(pool);
	twq_read_submit_stats(pool, stats);
	twq_read_task_stats(pool, stats);
	twq_read_worker_stats(pool, stats);
	twq_unlock_pool(pool);
}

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
	int64_t now = twq_now();

	twq_lock_pool(pool);
	twq_visit_queue(pool, twq_list_entry, &listing);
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
	int64_t now = twq_coarse_now();

	twq_lock(&pool->out_lock);
	twq_for_each(link, twq_runs(pool)) {
		const struct twq_run *run = container_of(link, struct twq_run, link);
		const struct twq_worker *worker = run->frame->worker;
		struct twq_task_info *info = listing.next;

		if (!run->active || !twq_list_entry(&listing, run->entry))
			continue;
		if (run->dated)
			info->time_ns = now - min(run->coarse_start, now);
		info->worker = worker && worker->is_worker ? worker->number : 0;
		info->thread_id = worker ? worker->thread_id : 0;
	}
	twq_unlock(&pool->out_lock);
	return capacity - listing.room;
}

/* The report policy's message. */
static void twq_log_overload(struct twq_pool *pool, struct twq_callback *callback __always_unused)
{
	struct {
		struct twq_stats stats;
		struct twq_task_info tasks[TWQ_REPORTED_TASKS];
	} *report = twq_alloc(sizeof(*report));
	size_t count;

	if (!report)
		return;
	twq_pool_stats(pool, &report->stats);
	count = twq_pool_running(pool, report->tasks, ARRAY_SIZE(report->tasks));
	twq_say(pool,
		"full: workers=%u active=%u largest=%u queued=%u spilled=%u blocked=%u completed=%llu rejected=%llu",
		report->stats.workers, report->stats.active, report->stats.largest,
		report->stats.queued, report->stats.spilled, report->stats.blocked,
		(unsigned long long)report->stats.completed,
		(unsigned long long)report->stats.rejected);
	for (struct twq_task_info *task = report->tasks; count--; task++) {
		char name[64];

		twq_name_function(name, sizeof(name), task->fn);
		if (task->time_ns < 0)
			twq_say(pool, "worker %u is running %s", task->worker, name);
		else
			twq_say(pool, "worker %u has been running %s for %llu ms", task->worker,
				name, (unsigned long long)twq_divide(task->time_ns, TWQ_MSEC));
		if (task->thread_id)
			twq_log_stack(task->thread_id);
	}
	twq_free(report);
}

#endif
