/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * A lane holds tasks until it is their turn, and the end of one gives the next its turn. That task
 * then joins the end of the pool's queue, so a lane starves nobody. The pool's locks cover a lane,
 * which has a reference to the pool.
 */
#ifndef TWQ_CORE_LANE_LANE_H
#define TWQ_CORE_LANE_LANE_H

#include <twq/core/batch/batch.h>
#include <twq/core/inspect/current.h>
#include <twq/core/lane/order.h>
#include <twq/core/task/cancel.h>
#include <twq/core/wait/task.h>

/* In task->layer.turn.rank.index, which means something else while the lane holds the task. */
#define TWQ_HAS_TURN (~0U)

/* On the stack of a submitter that waits for room. The lane is not freed before it has left. */
struct twq_lane_watcher {
	struct twq_link link;
	const void *other_key; /* by which it may be waiting for room elsewhere; may be NULL */
};

static inline struct twq_lane *twq_lane_of(const struct twq_task *task)
{
	return container_of(task->layer.turn.holder, struct twq_lane, holder);
}

static inline bool twq_is_in_lane(const struct twq_task *task, const struct twq_lane *lane)
{
	return (task->traits & TWQ_TAKES_TURNS) && twq_lane_of(task) == lane;
}

static inline bool twq_lane_has_turn_free(const struct twq_lane *lane)
{
	return lane->active < lane->limit && !lane->paused && !lane->closed;
}

static inline void twq_lane_count(struct twq_lane *lane, int active, int waiting)
{
	twq_assert_locked(lane->pool);
	lane->active += active;
	twq_store(&lane->waiting, lane->waiting + waiting);
}

static void twq_give_turn(struct twq_lane *lane, struct twq_task *task)
{
	task->layer.turn.rank.index = TWQ_HAS_TURN;
	lane->latest = task;
	twq_lane_count(lane, 1, -1);
}

/* Wakes as many of those who wait for room as it has places, or all once it is being destroyed. */
static inline void twq_wake_lane(struct twq_lane *lane, struct twq_deferred *later)
{
	if (lane->closed)
		twq_wake_waiters(lane, &later->wakeups);
	else if (lane->watchers.length)
		twq_wake_oldest(lane, lane->capacity - lane->waiting, &later->wakeups);
}

static void twq_give_turns(struct twq_lane *lane, struct twq_deferred *later)
{
	struct twq_task *task;

	while (twq_lane_has_turn_free(lane) && !twq_is_stopped(lane->pool) &&
	       (task = twq_lane_first(lane))) {
		twq_lane_remove(lane, task);
		twq_give_turn(lane, task);
		twq_release(lane->pool, task, later);
	}
	twq_wake_lane(lane, later);
}

static bool twq_lane_hold(struct twq_pool *pool, struct twq_task *task, struct twq_deferred *later)
{
	struct twq_lane *lane = twq_lane_of(task);

	if (task->layer.turn.rank.index == TWQ_HAS_TURN)
		return false;
	if (twq_lane_has_turn_free(lane) && !twq_lane_first(lane)) {
		twq_give_turn(lane, task);
		twq_wake_lane(lane, later);
		return false;
	}
	twq_lane_push(lane, task);
	twq_count_outside_wait(pool, lane->paused);
	twq_hold(pool, task, &lane->holder);
	return true;
}

static bool twq_lane_withdraw(struct twq_pool *pool, struct twq_task *task,
			      struct twq_deferred *later __always_unused)
{
	twq_lane_remove(twq_lane_of(task), task);
	twq_count_outside_wait(pool, -twq_lane_of(task)->paused);
	task->layer.turn.rank.index = 0;
	return true;
}

static bool twq_lane_must_cancel(struct twq_pool *pool, const struct twq_task *task)
{
	return twq_is_destroying(pool) && twq_lane_of(task)->paused;
}

static struct twq_task *twq_lane_awaits(struct twq_pool *pool __always_unused,
					const struct twq_task *task)
{
	struct twq_lane *lane = twq_lane_of(task);

	return lane->limit == 1 ? lane->latest : NULL;
}

static void twq_lane_ending(struct twq_pool *pool __always_unused, struct twq_task *task,
			    enum twq_task_status state, struct twq_deferred *later)
{
	struct twq_lane *lane = twq_lane_of(task);
	bool has_turn = task->layer.turn.rank.index == TWQ_HAS_TURN;

	twq_lane_count(lane, has_turn ? -1 : 0, has_turn ? 0 : -1);
	lane->ended += state != TWQ_TASK_NEW;
	if (lane->latest == task)
		lane->latest = NULL;
	twq_give_turns(lane, later);
}

static const struct twq_holder_ops twq_lane_ops = {
	.kind = TWQ_HOLD_TURN,
	.withdraw = twq_lane_withdraw,
	.must_cancel = twq_lane_must_cancel,
	.awaits = twq_lane_awaits,
	.hold = twq_lane_hold,
	.ending = twq_lane_ending,
};

/* Why a lane would not take a task now, or 0. It needs no lock, as a hint. */
static inline int twq_lane_refusal(const struct twq_lane *lane)
{
	if (twq_load(&lane->closed))
		return -ESHUTDOWN;
	return twq_load(&lane->waiting) >= lane->capacity ? -EAGAIN : 0;
}

/* The task has its place from now on, though it may have inputs or a delay to wait for first. */
static void twq_join_lane(struct twq_lane *lane, struct twq_task *task, int priority)
{
	task->traits |= TWQ_TAKES_TURNS | TWQ_LOCKS_POOL;
	task->layer.turn.holder = &lane->holder;
	task->layer.turn.rank.priority = priority;
	task->layer.turn.rank.index = 0;
	twq_lane_count(lane, 0, 1);
}

int twq_lane_init(struct twq_lane *lane, struct twq_pool *pool, unsigned int limit,
		  unsigned int capacity, unsigned int flags)
{
	struct twq_lane_slot *heap = NULL;

	twq_might_sleep();
	if (!limit || !capacity || (flags & ~TWQ_BY_PRIORITY) ||
	    (capacity > TWQ_MAX_QUEUE && (capacity != TWQ_UNBOUNDED || flags)))
		return -EINVAL;
	if (flags) {
		heap = twq_alloc_array(capacity, sizeof(*heap));
		if (!heap)
			return -ENOMEM;
	}
	*lane = (struct twq_lane){
		.holder.ops = &twq_lane_ops,
		.pool = pool,
		.heap = heap,
		.capacity = capacity,
		.limit = limit,
	};
	twq_pool_get(pool);
	twq_lock_pool(pool);
	lane->number = ++twq_layers_of(pool)->lane_numbers;
	twq_list_append(&twq_layers_of(pool)->lanes, &lane->link);
	twq_unlock_pool(pool);
	return 0;
}

int twq_lane_set_limit(struct twq_lane *lane, unsigned int limit)
{
	struct twq_deferred later;

	twq_might_sleep();
	if (!limit)
		return -EINVAL;
	twq_begin(lane->pool, &later);
	lane->limit = limit;
	twq_give_turns(lane, &later);
	twq_commit(lane->pool, &later);
	return 0;
}

/* Only the tasks that it keeps back may hide a deadlock, and not the pause itself. */
static void twq_set_paused(struct twq_lane *lane, bool paused)
{
	int kept = (int)(lane->ready.length + lane->heap_size);

	twq_count_outside_wait(lane->pool, (paused - lane->paused) * kept);
	lane->paused = paused;
}

void twq_lane_pause(struct twq_lane *lane, bool paused)
{
	struct twq_deferred later;

	twq_might_sleep();
	twq_begin(lane->pool, &later);
	/* A destroy has let its tasks stay because they were going to run. */
	if (!paused || !twq_is_destroying(lane->pool))
		twq_set_paused(lane, paused);
	twq_give_turns(lane, &later);
	twq_commit(lane->pool, &later);
}

static struct twq_lane_counts twq_counts_of(const struct twq_lane *lane)
{
	twq_assert_locked(lane->pool);
	return (struct twq_lane_counts){
		.limit = lane->limit,
		.active = lane->active,
		.waiting = lane->waiting,
		.paused = lane->paused,
		.submitted = lane->ended + lane->active + lane->waiting,
		.ended = lane->ended,
		.rejected = lane->rejected,
		.number = lane->number,
		.capacity = lane->capacity,
	};
}

void twq_lane_stats(struct twq_lane *lane, struct twq_lane_counts *stats)
{
	twq_lock_pool(lane->pool);
	*stats = twq_counts_of(lane);
	twq_unlock_pool(lane->pool);
}

size_t twq_pool_lanes(struct twq_pool *pool, struct twq_lane_counts *lanes, size_t capacity)
{
	size_t count = 0;

	twq_lock_pool(pool);
	for (struct twq_link *link = twq_layers_of(pool)->lanes.first; link && count < capacity;
	     link = link->next)
		lanes[count++] = twq_counts_of(container_of(link, struct twq_lane, link));
	twq_unlock_pool(pool);
	return count;
}

/* Cancels the tasks that have a place in a lane, and are with another holder for now. */
static void twq_cancel_those_to_come(struct twq_lane *lane, struct twq_deferred *later)
{
	for (int kind = 0; kind < TWQ_HOLD_KINDS && lane->waiting; kind++) {
		for (struct twq_link *link = twq_held_list(lane->pool, kind)->first; link;) {
			struct twq_task *task = twq_task_of_link(link);

			link = link->next;
			if (twq_is_in_lane(task, lane) &&
			    task->layer.turn.rank.index != TWQ_HAS_TURN)
				twq_cancel_later(lane->pool, task, later);
		}
	}
}

static void twq_close_lane(struct twq_lane *lane, struct twq_deferred *later)
{
	twq_store(&lane->closed, true);
	twq_set_paused(lane, false);
	twq_wake_lane(lane, later);
	twq_for_each(link, &lane->watchers) {
		const void *key = container_of(link, struct twq_lane_watcher, link)->other_key;

		if (key)
			twq_wake_waiters(key, &later->wakeups);
	}
	for (unsigned int count = 1; twq_lane_first(lane); count++) {
		twq_abort_task(lane->pool, twq_lane_first(lane), later);
		if (twq_has_callback(later) || count % TWQ_TASKS_PER_LOCK == 0)
			twq_commit_and_begin(lane->pool, later);
	}
	twq_cancel_those_to_come(lane, later);
}

static bool twq_lane_has_tasks(void *key)
{
	struct twq_lane *lane = key;

	twq_assert_held(&lane->pool->out_lock);
	return lane->active || lane->waiting;
}

static bool twq_lane_is_in_use(void *lane)
{
	return twq_lane_has_tasks(lane) || ((struct twq_lane *)lane)->watchers.length;
}

static bool twq_lane_lock_and_ask(void *lane)
{
	return twq_lock_and_ask(((struct twq_lane *)lane)->pool, twq_lane_is_in_use, lane);
}

static bool twq_runs_in_lane(const struct twq_lane *lane)
{
	twq_assert_locked(lane->pool);
	twq_for_each_calling_frame(frame) {
		if (frame->pool == lane->pool && twq_active_task(frame) &&
		    twq_is_in_lane(twq_active_task(frame), lane))
			return true;
	}
	return false;
}

/* Some of its tasks may be held for other reasons than their turn, and those may end in an event. */
static bool twq_lane_needs_worker(struct twq_pool *pool, void *key)
{
	struct twq_lane *lane = key;

	if (lane->paused || twq_has_deadlines(pool))
		return false;
	for (int kind = TWQ_HOLD_EVENT; kind <= TWQ_HOLD_TURN; kind++) {
		twq_for_each(link, twq_held_list(pool, kind)) {
			struct twq_task *task = twq_task_of_link(link);

			if (twq_is_in_lane(task, lane) && task->holder != &lane->holder &&
			    !twq_task_needs_worker(pool, task))
				return false;
		}
	}
	return true;
}

int twq_lane_destroy(struct twq_lane *lane)
{
	/* The watchers of a closed lane leave by themselves. */
	struct twq_stall stall = { .key = lane,
				   .persists = twq_lane_has_tasks,
				   .needs_worker = twq_lane_needs_worker,
				   .may_fail = true };
	struct twq_wait wait = { .deadline = TWQ_FOREVER, .signals = TWQ_WATCHED };
	struct twq_pool *pool = lane->pool;
	struct twq_deferred later;
	int ret = 0;

	twq_might_sleep();
	twq_begin(pool, &later);
	if (twq_is_forked(pool)) {
		twq_unlock_pool(pool);
		goto release;
	}
	twq_close_lane(lane, &later);
	if (twq_runs_in_lane(lane))
		ret = -EDEADLK;
	if (!ret && twq_lane_is_in_use(lane))
		ret = twq_commit_and_wait(pool, &stall, twq_lane_lock_and_ask, &wait, &later);
	else
		twq_commit(pool, &later);
	if (ret)
		return ret;
	twq_lock_pool(pool);
	twq_list_remove(&twq_layers_of(pool)->lanes, &lane->link);
	twq_unlock_pool(pool);
release:
	twq_free_array(lane->heap, lane->heap ? lane->capacity : 0, sizeof(*lane->heap));
	twq_pool_put(pool);
	return 0;
}

#endif
