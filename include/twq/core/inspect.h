/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Looking at a pool: its counters, and its tasks one by one. */
#ifndef TWQ_CORE_INSPECT_H
#define TWQ_CORE_INSPECT_H

#include <twq/core/line.h>
#include <twq/core/log.h>

void twq_pool_stats(struct twq_pool *pool, struct twq_stats *stats)
{
	memset(stats, 0, sizeof(*stats));
	memcpy(stats->name, pool->config.name, sizeof(stats->name));
	twq_lock_pool(pool);
	twq_fold_shed(pool);
	stats->state = twq_pool_state(pool);
	stats->workers = twq_workers(pool);
	stats->active = pool->out.busy;
	stats->idle = stats->workers - stats->active;
	stats->sleeping = pool->in.sleepers.length;
	stats->largest = pool->largest;
	stats->queued = twq_queued(pool);
	stats->delayed = twq_agenda_count(&pool->time.timers);
	for (int resource = 0; resource < TWQ_RESOURCES; resource++) {
		stats->spilled += twq_line_backlog(&pool->line[resource]);
		stats->blocked += pool->line[resource].blocked;
	}
	stats->io = twq_in_flight(pool);
	stats->one_off = pool->one_offs;
	stats->pending = twq_backlog(pool) + pool->out.busy - pool->out.notifying +
			 pool->elsewhere - pool->starting - !!pool->rerun;
	stats->submitted = pool->in.submitted;
	stats->completed = pool->out.ended[TWQ_TASK_DONE];
	stats->failed = pool->out.ended[TWQ_TASK_FAILED];
	stats->cancelled = pool->out.ended[TWQ_TASK_CANCELLED];
	stats->discarded = pool->out.ended[TWQ_TASK_DISCARDED] + pool->in.discarded;
	stats->expired = pool->out.ended[TWQ_TASK_EXPIRED];
	stats->rejected = pool->in.rejected;
	stats->ran_in_caller = pool->ran_in_caller;
	stats->threads_started = pool->threads_started;
	stats->missed_ticks = pool->missed_ticks;
	stats->time_queued = pool->time_queued;
	stats->time_running = pool->time_running;
	twq_unlock_unchanged(pool);
}

struct twq_listing {
	struct twq_task_info *next;
	size_t room;
};

/* Returns the new element, or NULL if the listing is full. */
static struct twq_task_info *twq_list_entry(struct twq_listing *listing, struct twq_entry entry)
{
	struct twq_entry call = twq_entry_call(entry);

	if (!listing->room)
		return NULL;
	listing->room--;
	*listing->next = (struct twq_task_info){
		.fn = call.fn,
		.arg = call.arg,
		.task = twq_entry_task(entry),
		.time_ns = -1,
	};
	return listing->next++;
}

static void twq_list_line(struct twq_listing *listing, const struct twq_line *line)
{
	twq_for_each(link, &line->urgent) {
		if (!twq_list_entry(listing, twq_entry_of(twq_task_of_link(link))))
			return;
	}
	twq_for_each(link, &line->tickets) {
		struct twq_ticket *ticket = twq_ticket_of_link(link);

		if (!ticket->parker && !twq_list_entry(listing, ticket->entry))
			return;
		for (unsigned int i = ticket->served; i < ticket->sharers; i++)
			twq_list_entry(listing, ticket->sharer[i]);
	}
}

/* The listing must have room. */
static void twq_list_timer(struct twq_listing *listing, struct twq_task *task, int64_t now)
{
	twq_list_entry(listing, twq_entry_of(task))->time_ns = max(task->due_ns, now) - now;
}

size_t twq_pool_waiting(struct twq_pool *pool, struct twq_task_info *tasks, size_t capacity)
{
	struct twq_listing listing = { tasks, capacity };
	struct twq_agenda *timers = &pool->time.timers;
	struct twq_ring *ring = &pool->ring;
	int64_t now = twq_now();

	twq_lock_pool(pool);
	for (unsigned int slot = ring->head; slot != ring->tail && listing.room; slot++) {
		if (!twq_entry_is_blank(*twq_fifo_slot(&ring->fifo, slot)))
			twq_list_entry(&listing, *twq_fifo_slot(&ring->fifo, slot));
	}
	for (int resource = 0; resource < TWQ_RESOURCES; resource++)
		twq_list_line(&listing, &pool->line[resource]);
	for (unsigned int i = 1; i <= timers->heap.count && listing.room; i++)
		twq_list_timer(&listing, twq_task_of_node(twq_heap_at(&timers->heap, i)), now);
	for (struct twq_link *link = timers->shelf.first; link && listing.room; link = link->next)
		twq_list_timer(&listing, twq_task_of_link(link), now);
	twq_unlock_unchanged(pool);
	return capacity - listing.room;
}

size_t twq_pool_running(struct twq_pool *pool, struct twq_task_info *tasks, size_t capacity)
{
	struct twq_listing listing = { tasks, capacity };
	int64_t now = twq_coarse_now();

	twq_lock(&pool->out.lock);
	twq_for_each(link, &pool->frames) {
		struct twq_frame *frame = twq_frame_of_link(link);
		struct twq_task_info *info =
			frame->running ? twq_list_entry(&listing, frame->entry) : NULL;

		if (!info)
			continue;
		if (frame->observed)
			info->time_ns = now - min(frame->coarse_start, now);
		info->worker = frame->worker ? frame->worker->number : 0;
		info->thread_id = frame->thread_id;
	}
	twq_unlock(&pool->out.lock);
	return capacity - listing.room;
}

/* Enough to see a pattern, without flooding the log. */
#define TWQ_REPORTED_TASKS 64

/* The report policy's message. Needs the pool unlocked. */
static void twq_log_overload(struct twq_pool *pool)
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
