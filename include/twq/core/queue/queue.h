/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The run queue: the only code that knows whether a runnable task is in the ring or the overflow. */
#ifndef TWQ_CORE_QUEUE_QUEUE_H
#define TWQ_CORE_QUEUE_QUEUE_H

#include <twq/core/submit/count.h>
#include <twq/core/task/state.h>

#define TWQ_TASK_LOOKAHEAD 8

static inline struct twq_capacity *twq_run_queue(struct twq_pool *pool)
{
	return &pool->queue.capacity;
}

/* What @task needs room in. One that has its outcome needs only a worker, for its callback. */
static struct twq_capacity *twq_capacity_for(struct twq_pool *pool, const struct twq_task *task)
{
	return task->type && !task->outcome ? task->type->capacity(pool, task) :
					      twq_run_queue(pool);
}

/* The tasks in the ring, including those that idle workers are about to take. */
static inline unsigned int twq_queue_length(const struct twq_pool *pool)
{
	twq_assert_locked(pool);
	return twq_ring_count(&pool->queue.ring);
}

static inline unsigned int twq_queue_size(const struct twq_pool *pool)
{
	return pool->queue.ring.storage.size / 4 * 3;
}

/* This takes no lock, and so is only a hint. */
static inline bool twq_queue_looks_empty(const struct twq_pool *pool)
{
	return twq_load(&pool->queue.ring.tail) == twq_load(&pool->queue.ring.head);
}

static inline bool twq_queue_overflows(const struct twq_pool *pool)
{
	return !twq_overflow_is_empty(&pool->queue.capacity);
}

/* Tasks that were taken, and lack only a worker. */
static unsigned int twq_runnable(const struct twq_pool *pool)
{
	return twq_queue_length(pool) + pool->queue.capacity.urgent.length +
	       pool->queue.capacity.spilled;
}

/* Grows by at least one whenever a task becomes runnable. */
static unsigned int twq_queue_arrivals(const struct twq_pool *pool)
{
	const struct twq_queue *queue = &pool->queue;

	return queue->ring.origin + queue->ring.tail + queue->capacity.arrivals + queue->spills;
}

/* Tasks in any overflow that were taken. */
static inline unsigned int twq_overflowed(const struct twq_pool *pool)
{
	return pool->queue.overflowed;
}

static inline unsigned int twq_blocked(const struct twq_pool *pool)
{
	return pool->queue.blocked;
}

static struct twq_capacity *twq_capacity_of_link(struct twq_link *link)
{
	return container_of(link, struct twq_capacity, link);
}

static inline struct twq_list *twq_overflowing(struct twq_pool *pool)
{
	return &pool->queue.overflowing;
}

/* The caller has made sure of room. */
static inline void twq_enqueue(struct twq_pool *pool, struct twq_entry entry)
{
	struct twq_task *task = twq_entry_task(entry);

	twq_assert_held(&pool->in_lock);
	if (task)
		task->place = TWQ_IN_RING;
	twq_ring_push(&pool->queue.ring, entry);
}

/* Takes the next entry from the ring. @queued_at is 0 unless the pool has histograms. */
static __always_inline bool twq_dequeue(struct twq_pool *pool, struct twq_entry *entry,
					int64_t *queued_at)
{
	struct twq_ring *ring = &pool->queue.ring;
	struct twq_task *coming = NULL;

	twq_assert_held(&pool->out_lock);
	if (!twq_ring_pop(ring, entry))
		return false;
	*queued_at = twq_ring_stamp(ring, ring->head - 1);
	/* A task was last written by its submitter, on another CPU. */
	if (!entry->fn && ring->seen_tail - ring->head > TWQ_TASK_LOOKAHEAD)
		coming = twq_entry_task(
			*twq_fifo_slot(&ring->fifo, ring->head + TWQ_TASK_LOOKAHEAD));
	if (coming)
		twq_prefetch_task(coming);
	return true;
}

static void twq_overflow_append(struct twq_pool *pool, struct twq_capacity *capacity,
				struct twq_list *list, struct twq_link *link)
{
	twq_assert_locked(pool);
	if (twq_overflow_is_empty(capacity))
		twq_list_append(&pool->queue.overflowing, &capacity->link);
	twq_list_append(list, link);
}

static void twq_overflow_remove(struct twq_pool *pool, struct twq_capacity *capacity,
				struct twq_list *list, struct twq_link *link)
{
	twq_assert_locked(pool);
	twq_list_remove(list, link);
	if (twq_overflow_is_empty(capacity))
		twq_list_remove(&pool->queue.overflowing, &capacity->link);
}

/* Takes a task that cannot be refused. It gets room when the overflow is next served. */
static void twq_add_urgent(struct twq_pool *pool, struct twq_capacity *capacity,
			   struct twq_task *task)
{
	task->traits |= TWQ_URGENT;
	task->place = TWQ_IN_OVERFLOW;
	task->arrival = capacity->arrivals++;
	pool->queue.overflowed++;
	twq_overflow_append(pool, capacity, &capacity->urgent, &task->at.link);
}

static struct twq_entry twq_remove_urgent(struct twq_pool *pool, struct twq_capacity *capacity,
					  struct twq_task *task)
{
	twq_overflow_remove(pool, capacity, &capacity->urgent, &task->at.link);
	pool->queue.overflowed--;
	task->place = TWQ_IN_TRANSIT;
	return twq_entry_of(task);
}

static void twq_add_node(struct twq_pool *pool, struct twq_capacity *capacity,
			 struct twq_overflow_node *node)
{
	struct twq_task *task = twq_entry_task(node->entry);

	if (task) {
		task->place = TWQ_IN_NODE;
		task->at.node = node;
	}
	node->capacity = capacity;
	node->arrival = capacity->arrivals;
	capacity->spilled += !node->is_blocked;
	pool->queue.spills += !node->is_blocked;
	pool->queue.overflowed += !node->is_blocked;
	pool->queue.blocked += node->is_blocked;
	twq_overflow_append(pool, capacity, &capacity->nodes, &node->link);
}

/* Frees a spilled task's node, or gives a blocked submitter @answer. With 0 its task is taken. */
static struct twq_entry twq_remove_node(struct twq_pool *pool, struct twq_overflow_node *node,
					int answer, struct twq_deferred *later)
{
	struct twq_entry entry = node->entry;

	if (twq_entry_task(entry))
		twq_entry_task(entry)->place = TWQ_IN_TRANSIT;
	twq_overflow_remove(pool, node->capacity, &node->capacity->nodes, &node->link);
	if (!node->is_blocked) {
		node->capacity->spilled--;
		pool->queue.overflowed--;
		twq_free_array(node, 1, sizeof(*node));
		return entry;
	}
	pool->queue.blocked--;
	if (!answer)
		twq_count_taken(pool, entry);
	node->answer = answer;
	twq_store(&node->is_blocked, false);
	twq_wake_waiters(node, &later->wakeups);
	return entry;
}

/* Sends a capacity's blocked submitters away. Spilled tasks were taken, and stay. */
static void twq_refuse_blocked(struct twq_pool *pool, struct twq_capacity *capacity, int error,
			       struct twq_deferred *later)
{
	struct twq_link *link = capacity->nodes.last;

	while (capacity->nodes.length > capacity->spilled) {
		struct twq_overflow_node *node = twq_node_of_link(link);

		link = link->prev;
		if (node->is_blocked)
			twq_remove_node(pool, node, error, later);
	}
}

/* Takes a task out of the ring or an overflow. Returns false if it is in neither. */
static bool twq_unqueue(struct twq_pool *pool, struct twq_task *task, struct twq_deferred *later)
{
	twq_assert_locked(pool);
	if (task->place == TWQ_IN_RING)
		twq_ring_remove(&pool->queue.ring, task->at.slot);
	else if (task->place == TWQ_IN_OVERFLOW)
		twq_remove_urgent(pool, twq_capacity_for(pool, task), task);
	else if (task->place == TWQ_IN_NODE)
		twq_remove_node(pool, task->at.node, 0, later);
	else
		return false;
	task->place = TWQ_IN_TRANSIT;
	return true;
}

/* Whether a task has been taken, and lacks only a worker. */
static bool twq_is_runnable(struct twq_pool *pool, const struct twq_task *task)
{
	twq_assert_locked(pool);
	if (task->place == TWQ_IN_RING)
		return true;
	return (task->place == TWQ_IN_OVERFLOW ||
		(task->place == TWQ_IN_NODE && !task->at.node->is_blocked)) &&
	       twq_capacity_for(pool, task) == twq_run_queue(pool);
}

static int64_t twq_queued_at(const struct twq_pool *pool, const struct twq_task *task)
{
	return task->place == TWQ_IN_RING ? twq_ring_stamp(&pool->queue.ring, task->at.slot) : 0;
}

/* Takes out the entry of a capacity's overflow whose turn it is. There must be one. */
static struct twq_entry twq_overflow_pop(struct twq_pool *pool, struct twq_capacity *capacity,
					 bool urgent, struct twq_deferred *later)
{
	struct twq_entry entry =
		urgent ? twq_remove_urgent(pool, capacity,
					   twq_task_of_link(capacity->urgent.first)) :
			 twq_remove_node(pool, twq_node_of_link(capacity->nodes.first), 0, later);

	twq_note_turn(capacity, urgent);
	return entry;
}

/* Gives whatever room a capacity has to those in its overflow. */
static noinline void twq_serve_overflow(struct twq_pool *pool, struct twq_capacity *capacity,
					struct twq_deferred *later)
{
	while (!twq_overflow_is_empty(capacity) && !twq_is_stopped(pool)) {
		bool urgent = twq_urgent_is_next(capacity, pool->config.ordered);

		/* A capacity may let urgent tasks go past its limit. */
		if (!urgent && !capacity->ops->has_room(pool, capacity, false, later))
			urgent = true;
		if (urgent && !(capacity->urgent.length &&
				capacity->ops->has_room(pool, capacity, true, later)))
			break;
		capacity->ops->put(pool, capacity, twq_overflow_pop(pool, capacity, urgent, later),
				   later);
	}
}

static inline void twq_serve(struct twq_pool *pool, struct twq_capacity *capacity,
			     struct twq_deferred *later)
{
	if (unlikely(!twq_overflow_is_empty(capacity)))
		twq_serve_overflow(pool, capacity, later);
}

/* Takes out the next entry that waits for a worker, or with @any, for anything. None is blocked. */
static bool twq_drain_one(struct twq_pool *pool, struct twq_entry *entry, bool any,
			  struct twq_deferred *later)
{
	struct twq_capacity *capacity = twq_run_queue(pool);

	twq_assert_locked(pool);
	if (twq_ring_pop(&pool->queue.ring, entry)) {
		if (twq_entry_task(*entry))
			twq_entry_task(*entry)->place = TWQ_IN_TRANSIT;
		return true;
	}
	if (twq_overflow_is_empty(capacity) && any && pool->queue.overflowing.first)
		capacity = twq_capacity_of_link(pool->queue.overflowing.first);
	if (twq_overflow_is_empty(capacity))
		return false;
	*entry = twq_overflow_pop(pool, capacity,
				  twq_urgent_is_next(capacity, pool->config.ordered), later);
	return true;
}

/* Finds the oldest entry in the ring, past the first @skip, that is not urgent. */
static struct twq_entry *twq_find_oldest(struct twq_pool *pool, unsigned int skip,
					 unsigned int *slot)
{
	struct twq_ring *ring = &pool->queue.ring;

	twq_assert_locked(pool);
	for (*slot = ring->head; *slot != ring->tail; ++*slot) {
		struct twq_entry *entry = twq_fifo_slot(&ring->fifo, *slot);
		struct twq_task *task = twq_entry_task(*entry);

		if (twq_entry_is_blank(*entry))
			continue;
		if (skip)
			skip--;
		else if (!task || !(task->traits & TWQ_URGENT))
			return entry;
	}
	return NULL;
}

static void twq_evict(struct twq_pool *pool, unsigned int slot)
{
	twq_assert_locked(pool);
	twq_ring_remove(&pool->queue.ring, slot);
}

/* Shows @visit the tasks that were taken and wait for a worker or for room, until it is false. */
static void twq_visit_queue(struct twq_pool *pool, bool (*visit)(void *arg, struct twq_entry entry),
			    void *arg)
{
	struct twq_ring *ring = &pool->queue.ring;
	bool more = true;

	twq_assert_locked(pool);
	for (unsigned int slot = ring->head; slot != ring->tail && more; slot++) {
		if (!twq_entry_is_blank(*twq_fifo_slot(&ring->fifo, slot)))
			more = visit(arg, *twq_fifo_slot(&ring->fifo, slot));
	}
	twq_for_each(each, &pool->queue.overflowing) {
		struct twq_capacity *capacity = twq_capacity_of_link(each);

		for (struct twq_link *link = capacity->urgent.first; link && more;
		     link = link->next)
			more = visit(arg, twq_entry_of(twq_task_of_link(link)));
		for (struct twq_link *link = capacity->nodes.first; link && more;
		     link = link->next) {
			if (!twq_node_of_link(link)->is_blocked)
				more = visit(arg, twq_node_of_link(link)->entry);
		}
	}
}

#endif
