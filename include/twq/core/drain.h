/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Emptying a pool, a task at a time. This needs the pool locked, and unlocks it between tasks. */
#ifndef TWQ_CORE_DRAIN_H
#define TWQ_CORE_DRAIN_H

#include <twq/core/drop.h>

static bool twq_take_task(struct twq_pool *pool, struct twq_task *task, struct twq_entry *entry)
{
	*entry = twq_entry_of(task);
	return twq_unqueue(pool, task);
}

static bool twq_take_first(struct twq_pool *pool, struct twq_list *list, struct twq_entry *entry)
{
	return list->first && twq_take_task(pool, twq_task_of_link(list->first), entry);
}

/* So that twq_take_timer() goes in due order. */
static void twq_sort_shelf(struct twq_pool *pool)
{
	for (unsigned int count = 1; pool->time.timers.shelf.length; count++) {
		twq_unshelve_one(&pool->time.timers);
		if (count % TWQ_TIMERS_PER_LOCK == 0)
			twq_breathe(pool);
	}
}

static bool twq_take_timer(struct twq_pool *pool, struct twq_entry *entry)
{
	struct twq_agenda *timers = &pool->time.timers;

	if (timers->heap.root)
		return twq_take_task(pool, twq_task_of_node(timers->heap.root), entry);
	return twq_take_first(pool, &timers->shelf, entry);
}

/* The line must hold no sleeping submitter. */
static bool twq_take_from_line(struct twq_pool *pool, struct twq_line *line,
			       struct twq_entry *entry)
{
	if (twq_take_first(pool, &line->urgent, entry))
		return true;
	if (!line->tickets.first)
		return false;
	*entry = twq_ticket_of_link(line->tickets.first)->entry;
	twq_withdraw_ticket(pool, twq_ticket_of_link(line->tickets.first), 0);
	return true;
}

static bool twq_take_external(struct twq_pool *pool, struct twq_entry *entry)
{
	twq_for_each(link, &pool->external.channels) {
		if (twq_take_first(pool, &twq_channel_of_link(link)->outbox, entry))
			return true;
	}
	for (int resource = TWQ_ENGINE; resource < TWQ_RESOURCES; resource++) {
		if (twq_take_from_line(pool, &pool->line[resource], entry))
			return true;
	}
	return false;
}

/* Returns whether the entry was lost, rather than ended with a result that it had. */
static bool twq_abandon(struct twq_pool *pool, struct twq_entry entry, enum twq_task_status why,
			const struct twq_heir *heir)
{
	struct twq_task *task = twq_entry_task(entry);
	bool decided = task && task->outcome;

	if (decided)
		twq_end_as_decided(pool, task);
	else
		twq_drop(pool, entry, why, heir);
	twq_breathe(pool);
	return !decided;
}

#define TWQ_FIRST_RETRY_NS TWQ_MSEC
#define TWQ_LAST_RETRY_NS TWQ_SEC

/*
 * After a thread failed to start. Tasks wait while the timekeeper tries again, less and less often.
 * If there is no worker and nobody to try, or a destroy has tried in vain, they fail.
 */
static void twq_fail_orphans(struct twq_pool *pool)
{
	struct twq_line *line = &pool->line[TWQ_WORKERS];
	struct twq_entry entry;

	if (pool->time.has_keeper && twq_runnable(pool) &&
	    !(pool->destroying && pool->retry.delay == TWQ_LAST_RETRY_NS)) {
		if (!twq_workers(pool))
			twq_refuse_line(pool, line, -ENOMEM);
		if (pool->retry.time)
			return;
		pool->retry.delay =
			min(2 * pool->retry.delay ?: TWQ_FIRST_RETRY_NS, TWQ_LAST_RETRY_NS);
		pool->retry.time = twq_deadline(pool->retry.delay);
		return;
	}
	/* The flag keeps callbacks that submit, and fail in turn, from nesting. */
	if (pool->failing)
		return;
	pool->failing = true;
	while (!twq_workers(pool)) {
		twq_refuse_line(pool, line, -ENOMEM);
		if (!twq_ring_pop(&pool->ring, &entry) && !twq_take_from_line(pool, line, &entry))
			break;
		twq_abandon(pool, entry, TWQ_TASK_FAILED, NULL);
	}
	pool->failing = false;
}

static void twq_cancel_periodic(struct twq_pool *pool)
{
	struct twq_list *periodic = &pool->time.periodic;
	struct twq_entry entry;

	/* One that is running ends by itself, so it goes to the back. */
	for (unsigned int left = periodic->length;
	     left && periodic->first && twq_pool_state(pool) < TWQ_STOP; left--) {
		struct twq_task *task = twq_task_of_member(twq_list_pop(periodic));

		twq_list_append(periodic, &task->member);
		if (twq_take_task(pool, task, &entry))
			twq_abandon(pool, entry, TWQ_TASK_CANCELLED, NULL);
	}
}

static size_t twq_cancel_backlog(struct twq_pool *pool, const struct twq_heir *heir)
{
	struct twq_entry entry;
	size_t count = 0;

	twq_sort_shelf(pool);
	while (twq_ring_pop(&pool->ring, &entry) ||
	       twq_take_from_line(pool, &pool->line[TWQ_WORKERS], &entry) ||
	       twq_take_external(pool, &entry) || twq_take_timer(pool, &entry))
		count += twq_abandon(pool, entry, TWQ_TASK_CANCELLED, heir);
	return count;
}

#endif
