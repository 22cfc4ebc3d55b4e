/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A submitter that waits for room. */
#ifndef TWQ_CORE_SUBMIT_BLOCK_H
#define TWQ_CORE_SUBMIT_BLOCK_H

#include <twq/core/submit/request.h>

/* A timed sleep overshoots by about half of the first. The second is a limit that users are given. */
#define TWQ_SHORTEST_BACKOFF_SLEEP_NS (100 * TWQ_USEC)
#define TWQ_LONGEST_BACKOFF_NS (400 * TWQ_USEC)

/*
 * How long a submitter that has found the pool full stays away: until about half of the queue has
 * gone. One that came back for a single place would be blocked again by its next task.
 */
static int64_t twq_backoff_time(struct twq_pool *pool)
{
	struct twq_admission *admission = &pool->admission;
	unsigned int finished = twq_times_come_free(pool);
	int64_t elapsed = twq_now() - admission->sample_time;

	if (elapsed >= TWQ_SHORTEST_BACKOFF_SLEEP_NS) {
		admission->task_ns =
			(int64_t)twq_divide(elapsed, (finished - admission->sample_count) ?: 1);
		admission->sample_count = finished;
		admission->sample_time += elapsed;
	}
	/* Beside such tasks a wake-up for each costs nothing. */
	if (admission->task_ns >= TWQ_LONGEST_BACKOFF_NS)
		return 0;
	return min(admission->task_ns * (twq_queued(pool) / 2), TWQ_LONGEST_BACKOFF_NS);
}

struct twq_place_watch {
	struct twq_pool *pool;
	unsigned int seen;
};

static bool twq_no_place_came_free(void *arg)
{
	struct twq_place_watch *watch = arg;

	return twq_times_come_free(watch->pool) == watch->seen;
}

static bool twq_node_is_blocked(void *node)
{
	return twq_load(&((struct twq_overflow_node *)node)->is_blocked);
}

static bool twq_node_needs_worker(struct twq_pool *pool, void *node)
{
	return ((struct twq_overflow_node *)node)->capacity == twq_run_queue(pool) &&
	       !twq_has_deadlines(pool);
}

/* The task waits in the overflow, and gets in as soon as there is room, even during @backoff. */
static int twq_sleep_for_room(struct twq_pool *pool, struct twq_request *request,
			      struct twq_wait *wait, int64_t backoff, struct twq_deferred *later)
{
	struct twq_overflow_node node = { .entry = request->entry, .is_blocked = true };
	struct twq_stall stall = { .key = &node,
				   .persists = twq_node_is_blocked,
				   .needs_worker = twq_node_needs_worker,
				   .may_fail = true };
	int ret;

	twq_add_node(pool, request->capacity, &node);
	twq_stall_begin(pool, &stall, wait);
	twq_unlock_request(pool, later);
	if (backoff >= TWQ_SHORTEST_BACKOFF_SLEEP_NS) {
		struct twq_wait brief = *wait;

		brief.deadline = min(wait->deadline, twq_deadline(backoff));
		twq_sleep_through(&brief);
	}
	ret = twq_wait_on(&node, twq_node_is_blocked, wait);
	twq_relock_request(pool, request, later);
	twq_stall_end(pool, &stall, wait);
	/* A worker may have come free and not yet locked the pool. That room goes out in turn. */
	twq_serve(pool, request->capacity, later);
	if (node.is_blocked)
		twq_remove_node(pool, &node, ret, later);
	return node.answer;
}

/* The pool has just been found full. Returns what the submit is to. */
static noinline int twq_wait_for_room(struct twq_pool *pool, struct twq_request *request,
				      struct twq_wait *wait, struct twq_deferred *later)
{
	bool is_run_queue = request->capacity == twq_run_queue(pool);
	struct twq_place_watch watch = { pool, twq_times_come_free(pool) };
	int ret = twq_wait_check(wait);
	int64_t backoff;

	if (ret)
		return ret;
	backoff = is_run_queue ? twq_backoff_time(pool) : 0;
	/* When tasks are short, room appears sooner than a submitter could sleep and be woken. */
	if (is_run_queue && !twq_queue_overflows(pool) && backoff < TWQ_SHORTEST_BACKOFF_SLEEP_NS) {
		twq_unlock_request(pool, later);
		twq_spin_for(min(backoff, TWQ_SPIN_NS / 5));
		twq_spin_while(twq_no_place_came_free, &watch, wait->deadline);
		twq_relock_request(pool, request, later);
		ret = twq_offer(pool, request, later);
		if (!twq_found_full(request, ret))
			return ret;
	}
	return twq_sleep_for_room(pool, request, wait, backoff, later);
}

#endif
