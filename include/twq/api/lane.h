/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Lanes. Part of <twq/twq.h>. */
#ifndef TWQ_API_LANE_H
#define TWQ_API_LANE_H

#include <twq/api/task.h>

#ifdef __cplusplus
extern "C" {
#endif

/* For twq_lane_init(). */
#define TWQ_BY_PRIORITY (1U << 0)

struct twq_lane_slot;

/**
 * struct twq_lane_counts - a snapshot of a lane
 * @limit: how many of its tasks may have their turn at once
 * @active: tasks that have their turn; a turn lasts until the task ends
 * @waiting: tasks that wait for their turn, including any that wait for inputs or a delay
 * @paused: whether no new turns are given
 * @submitted: tasks that it has accepted
 * @ended: those of them that have ended
 * @rejected: submits that found it full, and did not get in
 * @number: counts from 1, in the order in which the pool's lanes were made
 * @capacity: how many tasks may wait
 */
struct twq_lane_counts {
	unsigned int limit;
	unsigned int active;
	unsigned int waiting;
	bool paused;
	uint64_t submitted;
	uint64_t ended;
	uint64_t rejected;
	unsigned int number;
	unsigned int capacity;
	/* private: */
	uint64_t reserved[2];
};

/**
 * struct twq_lane - a queue that limits how many of its tasks run at once; the caller owns it
 */
struct twq_lane {
	/* private: */
	struct twq_holder holder;
	struct twq_pool *pool;
	struct twq_link link;
	struct twq_list ready, watchers;
	struct twq_lane_slot *heap;
	struct twq_task *latest;
	unsigned int heap_size, capacity, limit, active, waiting, number;
	bool paused, closed;
	uint64_t ended, rejected, arrivals;
	uint64_t reserved[2];
};

/**
 * twq_lane_init() - make a lane; twq_submit_with() puts tasks in it
 * @lane: the lane, which may outlive @pool; twq_lane_destroy() must follow
 * @pool: where its tasks run
 * @limit: how many run at once, at least 1. With 1, each sees what those before it wrote.
 * @capacity: how many may wait, from 1 to the largest queue of a pool. Without priorities it
 *	may be %TWQ_UNBOUNDED.
 * @flags: 0, or %TWQ_BY_PRIORITY
 *
 * Tasks start in the order of submission, and the lane allocates nothing. With %TWQ_BY_PRIORITY
 * the highest priority starts first, equal ones start in order, and the lane allocates 24 bytes
 * for each task of @capacity.
 *
 * Context: May sleep.
 * Return: 0, -EINVAL or -ENOMEM.
 */
int twq_lane_init(struct twq_lane *lane, struct twq_pool *pool, unsigned int limit,
		  unsigned int capacity, unsigned int flags);

/**
 * twq_lane_set_limit() - change how many of a lane's tasks run at once
 * @lane: the lane
 * @limit: at least 1; tasks that have their turn keep it
 *
 * Context: May sleep.
 * Return: 0 or -EINVAL.
 */
int twq_lane_set_limit(struct twq_lane *lane, unsigned int limit);

/**
 * twq_lane_pause() - stop a lane from starting tasks, or let it go on
 * @lane: the lane; twq_pool_destroy() cancels the tasks that wait in a paused one
 * @paused: true to pause, or false to go on
 *
 * Context: May sleep.
 */
void twq_lane_pause(struct twq_lane *lane, bool paused);

/**
 * twq_lane_stats() - take a snapshot of a lane
 * @lane: the lane
 * @stats: receives the snapshot
 *
 * Context: Any context.
 */
void twq_lane_stats(struct twq_lane *lane, struct twq_lane_counts *stats);

/**
 * twq_pool_lanes() - take a snapshot of each of a pool's lanes, the oldest first
 * @pool: the pool
 * @lanes: receives the first @capacity of them; the pool is locked while they are copied
 * @capacity: the length of @lanes
 *
 * Context: Any context.
 * Return: how many it wrote.
 */
size_t twq_pool_lanes(struct twq_pool *pool, struct twq_lane_counts *lanes, size_t capacity);

/**
 * twq_lane_destroy() - cancel the tasks that wait for their turn, and wait for the others to end
 * @lane: the lane
 *
 * Submits to the lane that are waiting for room return -ESHUTDOWN. This does not wait for done
 * callbacks, so you may call it from one.
 *
 * Context: May sleep.
 * Return: 0, or -EDEADLK if the caller is one of the lane's tasks or no worker is left to run
 * them. After that error the lane accepts no more tasks, and must be destroyed again.
 */
int twq_lane_destroy(struct twq_lane *lane);

#ifdef __cplusplus
}
#endif

#endif
