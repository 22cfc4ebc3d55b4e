/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * A pool's timers, by the time in task->timer.time.
 *
 * Most distant timers are timeouts that will be cancelled, and in a large heap each
 * costs a chain of cache misses. So once the heap is large they wait on an unsorted
 * shelf. When a quarter of any one's delay has passed, the shelf is sorted into
 * the heap, which leaves three times as long for that as it took to fill.
 */
#ifndef TWQ_CORE_AGENDA_H
#define TWQ_CORE_AGENDA_H

#include <twq/core/lib/heap.h>
#include <twq/core/lib/list.h>

#ifndef TWQ_LARGE_HEAP
#define TWQ_LARGE_HEAP 256
#endif
#define TWQ_DISTANT_NS TWQ_SEC

struct twq_agenda {
	struct twq_heap heap;
	struct twq_list shelf; /* through task->at.link */
	int64_t earliest; /* no shelved timer is earlier */
	int64_t sort_time;
};

static inline struct twq_task *twq_task_of_link(struct twq_link *link)
{
	return container_of(link, struct twq_task, at.link);
}

static inline struct twq_task *twq_task_of_node(struct twq_heap_node *node)
{
	return container_of(node, struct twq_task, timer);
}

static inline unsigned int twq_agenda_count(const struct twq_agenda *agenda)
{
	return agenda->heap.count + agenda->shelf.length;
}

/* No timer is earlier. */
static inline int64_t twq_agenda_first_time(const struct twq_agenda *agenda)
{
	return min(twq_heap_first_time(&agenda->heap),
		   agenda->shelf.length ? agenda->earliest : TWQ_FOREVER);
}

/* When a timer is due, or the shelf is to be sorted. */
static inline int64_t twq_agenda_alarm(const struct twq_agenda *agenda)
{
	return min(twq_heap_first_time(&agenda->heap),
		   agenda->shelf.length ? agenda->sort_time : TWQ_FOREVER);
}

/* False, having done nothing, if the task belongs in the heap. */
static bool twq_agenda_shelve(struct twq_agenda *agenda, struct twq_task *task, int64_t time)
{
	int64_t now, sort_time;

	if (agenda->heap.count < TWQ_LARGE_HEAP)
		return false;
	now = twq_now();
	if (time < now + TWQ_DISTANT_NS || (agenda->shelf.length && agenda->sort_time <= now))
		return false;
	sort_time = now + ((time - now) >> 2);
	agenda->earliest = agenda->shelf.length ? min(agenda->earliest, time) : time;
	agenda->sort_time = agenda->shelf.length ? min(agenda->sort_time, sort_time) : sort_time;
	task->timer.time = time;
	twq_list_append(&agenda->shelf, &task->at.link);
	return true;
}

#endif
