/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * A capacity is something that has room for only so many tasks. The run queue is one, and a holder
 * may have its own. Tasks that find it full wait in its overflow, which has two lists:
 *
 *   urgent   tasks that cannot be refused, through task->at.link
 *   nodes    tasks that were spilled, and those whose submitters are blocked
 */
#ifndef TWQ_CORE_QUEUE_OVERFLOW_H
#define TWQ_CORE_QUEUE_OVERFLOW_H

#include <twq/core/lib/list.h>
#include <twq/core/port.h>

struct twq_capacity;
struct twq_deferred;

/* Both are called with the pool locked. */
struct twq_capacity_ops {
	bool (*has_room)(struct twq_pool *pool, struct twq_capacity *capacity, bool is_urgent,
			 const struct twq_deferred *later);
	void (*put)(struct twq_pool *pool, struct twq_capacity *capacity, struct twq_entry entry,
		    struct twq_deferred *later);
};

/* The pool's locks cover it. */
struct twq_capacity {
	const struct twq_capacity_ops *ops;
	struct twq_list urgent, nodes;
	struct twq_link link; /* in the pool's list, while either of those has a task */
	unsigned int spilled; /* how many of @nodes are */
	unsigned int arrivals; /* counts urgent tasks, and so numbers them */
	unsigned int round_end; /* if @in_round, those below this number may pass the first node */
	bool in_round;
};

/* On the heap for a spilled task, or on the stack of a blocked submitter. */
struct twq_overflow_node {
	struct twq_link link;
	struct twq_capacity *capacity;
	struct twq_entry entry;
	unsigned int arrival; /* the capacity's count of urgent tasks when it came */
	bool is_blocked; /* its submitter reads this without the locks */
	int answer; /* for that submitter; 0 if the task was taken */
};

static inline struct twq_task *twq_task_of_link(struct twq_link *link)
{
	return container_of(link, struct twq_task, at.link);
}

static inline struct twq_overflow_node *twq_node_of_link(struct twq_link *link)
{
	return container_of(link, struct twq_overflow_node, link);
}

static inline bool twq_overflow_is_empty(const struct twq_capacity *capacity)
{
	return !(capacity->urgent.length | capacity->nodes.length);
}

/*
 * Urgent tasks go first, but in rounds: only those that were waiting when one first passed the
 * oldest node. Then that node has its turn, so tasks that keep coming back starve nobody. In an
 * ordered pool nobody passes at all.
 */
static bool twq_urgent_is_next(const struct twq_capacity *capacity, bool ordered)
{
	unsigned int end = capacity->round_end;

	if (!capacity->urgent.length || !capacity->nodes.length)
		return capacity->urgent.length;
	if (ordered)
		end = twq_node_of_link(capacity->nodes.first)->arrival;
	else if (!capacity->in_round)
		return true;
	return (int)(twq_task_of_link(capacity->urgent.first)->arrival - end) < 0;
}

static void twq_note_turn(struct twq_capacity *capacity, bool was_urgent)
{
	if (!capacity->in_round)
		capacity->round_end = capacity->arrivals;
	capacity->in_round = was_urgent && capacity->nodes.length;
}

#endif
