/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Those who wait for room, and who gets it when it appears. It needs the pool locked. */
#ifndef TWQ_CORE_LINE_H
#define TWQ_CORE_LINE_H

#include <twq/core/admit.h>
#include <twq/core/channel.h>

/*
 * A place in line: on the stack of a sleeping submitter, or on the heap for a spilled task.
 * The in-lock covers it, but its submitter reads @waiting without.
 */
struct twq_ticket {
	struct twq_link link;
	struct twq_line *line;
	struct twq_entry entry;
	struct twq_parker *parker; /* NULL if spilled */
	unsigned int waiting;
	int answer;
	bool naps; /* its submitter will wake by itself; see block.h */
	/* Spilled twq_execute() calls that stand behind @entry, and take its place in turn. */
	unsigned short served, sharers, room;
	struct twq_entry *sharer; /* in the same allocation */
};

static size_t twq_ticket_size(unsigned int room)
{
	return sizeof(struct twq_ticket) + room * sizeof(struct twq_entry);
}

/*
 * Places @entry for a thread other than its submitter; false if there is no room.
 * If @list is not NULL, the entry's task is the first in it.
 */
static bool twq_place_from_line(struct twq_pool *pool, enum twq_resource resource, bool may_start,
				struct twq_list *list, struct twq_entry entry)
{
	enum twq_verdict verdict;

	if (resource != TWQ_WORKERS) {
		/* Silent peers may never make room, and what was taken must not wait on that. */
		if (!twq_engine_has_room(pool, resource) && !(list && resource >= TWQ_PEER))
			return false;
		if (list)
			twq_list_pop(list);
		twq_send_to_engine(pool, twq_entry_task(entry));
		return true;
	}
	verdict = twq_admit(pool, may_start && twq_can_await_new_worker(pool));
	if (verdict == TWQ_FULL)
		return false;
	if (verdict == TWQ_START_WORKER)
		twq_order_worker(pool);
	if (list)
		twq_list_pop(list);
	twq_enqueue(pool, entry);
	return true;
}

/* Takes a task that cannot be refused. It gets room before any submitter does. */
static void twq_line_up(struct twq_pool *pool, enum twq_resource resource, struct twq_task *task)
{
	task->traits |= TWQ_URGENT;
	task->place = resource == TWQ_WORKERS ? TWQ_IN_WORKER_LINE : TWQ_IN_ENGINE_LINE;
	twq_list_append(&pool->line[resource].urgent, &task->at.link);
}

static struct twq_ticket *twq_ticket_of_link(struct twq_link *link)
{
	return container_of(link, struct twq_ticket, link);
}

static void twq_issue_ticket(struct twq_ticket *ticket)
{
	struct twq_task *task = twq_entry_task(ticket->entry);

	if (task) {
		task->place = TWQ_IN_TICKET;
		task->at.holder = ticket;
	}
	ticket->waiting = 1;
	ticket->line->spilled += !ticket->parker;
	ticket->line->blocked += !!ticket->parker;
	twq_list_append(&ticket->line->tickets, &ticket->link);
}

/* Needs only the in-lock. Spills a twq_execute() call, if the last ticket has room for it. */
static inline bool twq_share_last_ticket(struct twq_line *line, struct twq_entry entry)
{
	struct twq_ticket *last =
		line->tickets.last ? twq_ticket_of_link(line->tickets.last) : NULL;

	if (!last || last->sharers == last->room)
		return false;
	last->sharer[last->sharers++] = entry;
	line->spilled++;
	return true;
}

/* Takes a ticket's entry out of line. An @answer of 0 means that the task is taken. */
static void twq_answer_ticket(struct twq_pool *pool, struct twq_ticket *ticket, int answer)
{
	ticket->line->spilled -= !ticket->parker;
	if (ticket->served < ticket->sharers) {
		ticket->entry = ticket->sharer[ticket->served++];
		return;
	}
	twq_list_remove(&ticket->line->tickets, &ticket->link);
	if (!ticket->parker) {
		twq_free_array(ticket, 1, twq_ticket_size(ticket->room));
		return;
	}
	ticket->line->blocked--;
	if (!answer)
		twq_count_taken(pool, ticket->entry);
	ticket->answer = answer;
	/* Pairs with twq_park_while(). */
	twq_store_release(&ticket->waiting, 0);
	if (!ticket->naps)
		twq_wakeups_add(&pool->wakeups, ticket->parker);
}

static void twq_withdraw_ticket(struct twq_pool *pool, struct twq_ticket *ticket, int answer)
{
	struct twq_task *task = twq_entry_task(ticket->entry);

	if (task)
		task->place = TWQ_IN_TRANSIT;
	twq_answer_ticket(pool, ticket, answer);
}

/* Sends sleeping submitters away. Spilled tasks were taken, and stay. */
static void twq_refuse_line(struct twq_pool *pool, struct twq_line *line, int error)
{
	for (struct twq_link *link = line->tickets.last; line->blocked;) {
		struct twq_ticket *ticket = twq_ticket_of_link(link);

		link = link->prev;
		if (ticket->parker)
			twq_withdraw_ticket(pool, ticket, error);
	}
}

static noinline void twq_admit_from_line(struct twq_pool *pool, enum twq_resource resource,
					 bool may_start)
{
	struct twq_line *line = &pool->line[resource];

	while (line->urgent.length) {
		struct twq_entry entry = twq_entry_of(twq_task_of_link(line->urgent.first));

		if (!twq_place_from_line(pool, resource, may_start, &line->urgent, entry))
			return;
	}
	while (line->tickets.length) {
		struct twq_ticket *ticket = twq_ticket_of_link(line->tickets.first);

		if (!twq_place_from_line(pool, resource, may_start, NULL, ticket->entry))
			return;
		twq_answer_ticket(pool, ticket, 0);
	}
}

static inline void twq_serve_line(struct twq_pool *pool, enum twq_resource resource, bool may_start)
{
	if (!twq_line_is_empty(&pool->line[resource]) && twq_pool_state(pool) < TWQ_STOP)
		twq_admit_from_line(pool, resource, may_start);
}

#endif
