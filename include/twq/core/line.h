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
	unsigned int arrival; /* the line's count of urgent tasks when it was issued */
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

/* Takes a task that cannot be refused. twq_urgent_is_next() says when it gets room. */
static void twq_line_up(struct twq_pool *pool, enum twq_resource resource, struct twq_task *task)
{
	task->traits |= TWQ_URGENT;
	task->arrival = pool->line[resource].arrivals++;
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
	ticket->arrival = ticket->line->arrivals;
	ticket->line->spilled += !ticket->parker;
	ticket->line->blocked += !!ticket->parker;
	twq_list_append(&ticket->line->tickets, &ticket->link);
}

/* Needs only the in-lock. Spills a twq_execute() call, if the last ticket has room for it. */
static inline bool twq_share_last_ticket(struct twq_line *line, struct twq_entry entry)
{
	struct twq_ticket *last =
		line->tickets.last ? twq_ticket_of_link(line->tickets.last) : NULL;

	if (!last || last->sharers == last->room || last->arrival != line->arrivals)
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

/*
 * Urgent tasks go first, but only those that were in line when one first passed the head ticket.
 * Then that ticket has its turn, so tasks that keep coming back starve nobody. In an ordered pool
 * nobody passes at all.
 */
static bool twq_urgent_is_next(const struct twq_pool *pool, const struct twq_line *line)
{
	unsigned int end = line->round_end;

	if (!line->urgent.length || !line->tickets.length)
		return line->urgent.length;
	if (line != &pool->line[TWQ_WORKERS] && line != &pool->line[TWQ_ENGINE])
		return true;
	if (pool->config.ordered)
		end = twq_ticket_of_link(line->tickets.first)->arrival;
	else if (!line->in_round)
		return true;
	return (int)(twq_task_of_link(line->urgent.first)->arrival - end) < 0;
}

static noinline void twq_admit_from_line(struct twq_pool *pool, enum twq_resource resource,
					 bool may_start)
{
	struct twq_line *line = &pool->line[resource];

	while (!twq_line_is_empty(line)) {
		bool is_urgent = twq_urgent_is_next(pool, line);
		struct twq_ticket *ticket =
			is_urgent ? NULL : twq_ticket_of_link(line->tickets.first);
		struct twq_entry entry =
			is_urgent ? twq_entry_of(twq_task_of_link(line->urgent.first)) :
				    ticket->entry;

		if (!twq_place_from_line(pool, resource, may_start,
					 is_urgent ? &line->urgent : NULL, entry))
			return;
		if (!is_urgent)
			twq_answer_ticket(pool, ticket, 0);
		if (!line->in_round)
			line->round_end = line->arrivals;
		line->in_round = is_urgent && line->tickets.length;
	}
}

static inline void twq_serve_line(struct twq_pool *pool, enum twq_resource resource, bool may_start)
{
	if (!twq_line_is_empty(&pool->line[resource]) && twq_pool_state(pool) < TWQ_STOP)
		twq_admit_from_line(pool, resource, may_start);
}

#endif
