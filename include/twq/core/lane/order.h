/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The tasks that are ready for their turn in a lane: a list, or with priorities a binary heap. The
 * heap is an array that holds the keys, so that sifting reads no task.
 */
#ifndef TWQ_CORE_LANE_ORDER_H
#define TWQ_CORE_LANE_ORDER_H

#include <twq/core/lib/list.h>
#include <twq/core/port.h>

struct twq_lane_slot {
	struct twq_task *task;
	uint64_t arrival;
	int priority;
};

static inline bool twq_slot_precedes(const struct twq_lane_slot *a, const struct twq_lane_slot *b)
{
	return a->priority != b->priority ? a->priority > b->priority : a->arrival < b->arrival;
}

static inline void twq_lane_set_slot(struct twq_lane *lane, unsigned int index,
				     const struct twq_lane_slot *slot)
{
	lane->heap[index] = *slot;
	slot->task->layer.turn.rank.index = index;
}

/* Puts @slot where it belongs, given that the heap has a gap at @index. */
static void twq_lane_sift(struct twq_lane *lane, unsigned int index, struct twq_lane_slot slot)
{
	struct twq_lane_slot *heap = lane->heap;

	for (; index && twq_slot_precedes(&slot, &heap[(index - 1) / 2]); index = (index - 1) / 2)
		twq_lane_set_slot(lane, index, &heap[(index - 1) / 2]);
	while (2 * index + 1 < lane->heap_size) {
		unsigned int child = 2 * index + 1;

		child += child + 1 < lane->heap_size &&
			 twq_slot_precedes(&heap[child + 1], &heap[child]);
		if (!twq_slot_precedes(&heap[child], &slot))
			break;
		twq_lane_set_slot(lane, index, &heap[child]);
		index = child;
	}
	twq_lane_set_slot(lane, index, &slot);
}

static void twq_lane_push(struct twq_lane *lane, struct twq_task *task)
{
	struct twq_lane_slot slot = { task, lane->arrivals++, task->layer.turn.rank.priority };

	if (lane->heap)
		twq_lane_sift(lane, lane->heap_size++, slot);
	else
		twq_list_append(&lane->ready, &task->layer.turn.link);
}

static void twq_lane_remove(struct twq_lane *lane, struct twq_task *task)
{
	if (!lane->heap)
		twq_list_remove(&lane->ready, &task->layer.turn.link);
	else if (task->layer.turn.rank.index != --lane->heap_size)
		twq_lane_sift(lane, task->layer.turn.rank.index, lane->heap[lane->heap_size]);
}

/* The task whose turn is next, or NULL. */
static inline struct twq_task *twq_lane_first(const struct twq_lane *lane)
{
	if (lane->ready.first)
		return container_of(lane->ready.first, struct twq_task, layer.turn.link);
	return lane->heap_size ? lane->heap[0].task : NULL;
}

#endif
