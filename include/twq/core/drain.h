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

/* After a thread failed to start: if no worker is left, nothing may go on waiting for one. */
static void twq_fail_orphans(struct twq_pool *pool)
{
	struct twq_line *line = &pool->line[TWQ_WORKERS];
	struct twq_entry entry;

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
	struct twq_entry entry;

	while (twq_pool_state(pool) < TWQ_STOP &&
	       twq_take_first(pool, &pool->time.periodic, &entry))
		twq_abandon(pool, entry, TWQ_TASK_CANCELLED, NULL);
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
