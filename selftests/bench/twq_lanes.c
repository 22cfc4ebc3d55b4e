// SPDX-License-Identifier: GPL-2.0 OR MIT
/* twq's lanes, as strands and as a priority queue. */
#include <errno.h>

#include "twq_pool.h"

/* The strands' tasks are a ring as long as the preset's queue, which is reused a part at a time. */
#define RING_LENGTH 4096
#define RING_PART 1024

/* Priorities.java has the same. */
#define PRIORITIES 100

static void submit_to_lane(struct twq_pool *pool, struct twq_lane *lane, struct twq_task *task,
			   int priority)
{
	struct twq_submit_options how = { .lane = lane,
					  .timeout_ns = TWQ_FOREVER,
					  .priority = priority };

	expect_verdict(twq_submit_with(pool, task, &how), 0);
}

static bool is_in_use(const struct twq_task *task)
{
	return twq_task_result(task) == -EINPROGRESS;
}

/* It starts with the latest, so that it seldom sleeps more than once. */
static void wait_for_tasks(struct twq_task *tasks, long count)
{
	while (count-- > 0) {
		if (is_in_use(&tasks[count]))
			expect_verdict(twq_task_wait(&tasks[count], TWQ_FOREVER), 0);
	}
}

static struct twq_task *make_tasks(long count)
{
	struct twq_task *tasks = allocate(count, sizeof(*tasks));

	for (long i = 0; i < count; i++)
		twq_task_init(&tasks[i], ticket_task, NULL);
	return tasks;
}

static void strands_round(long share)
{
	struct twq_lane *lanes = allocate(options.size, sizeof(*lanes));
	struct twq_task *ring = make_tasks(RING_LENGTH);
	struct twq_pool *pool = make_pool(NULL);

	for (long i = 0; i < options.size; i++)
		expect_verdict(twq_lane_init(&lanes[i], pool, 1, TWQ_UNBOUNDED, 0), 0);
	expect_lane_order(share);
	start_clock();
	for (long i = 0; i < share; i++) {
		struct twq_task *task = &ring[i % RING_LENGTH];

		if (i % RING_PART == 0)
			wait_for_tasks(task, RING_PART);
		twq_task_init(task, ticket_task, (void *)(i + 1));
		submit_to_lane(pool, &lanes[i % options.size], task, 0);
	}
	wait_for_tasks(ring, RING_LENGTH);
	for (long i = 0; i < options.size; i++)
		expect_verdict(twq_lane_destroy(&lanes[i]), 0);
	expect_verdict(twq_pool_destroy(pool), 0);
	stop_clock();
	free(ring);
	free(lanes);
}

static int priority_of(long ticket)
{
	return (int)(scramble(ticket) % PRIORITIES);
}

static long previous_ticket;

static void check_priority(long ticket)
{
	int fall = priority_of(previous_ticket) - priority_of(ticket);

	require(!previous_ticket || fall > 0 || (fall == 0 && previous_ticket < ticket),
		"a task ran out of order");
	previous_ticket = ticket;
}

/*
 * The order in which tasks start on several workers cannot be seen from inside them. So this
 * takes up every turn, fills the lane, and gives back one turn in which all the tasks then run.
 */
static void check_priorities(struct twq_pool *pool, struct twq_lane *lane)
{
	struct twq_task *holders = make_tasks(options.workers), *tasks = make_tasks(options.size);
	struct gate first, others;

	init_gate(&first);
	init_gate(&others);
	for (long i = 0; i < options.workers; i++) {
		struct gate *gate = i ? &others : &first;

		twq_task_init(&holders[i], wait_at_gate, gate);
		submit_to_lane(pool, lane, &holders[i], 0);
		sem_wait(&gate->reached);
	}
	previous_ticket = 0;
	task_work = check_priority;
	expect_tickets(1, options.size, 1);
	for (long ticket = 1; ticket <= options.size; ticket++) {
		twq_task_init(&tasks[ticket - 1], ticket_task, (void *)ticket);
		submit_to_lane(pool, lane, &tasks[ticket - 1], priority_of(ticket));
	}
	sem_post(&first.open);
	wait_for_tasks(tasks, options.size);
	task_work = NULL;
	sem_post(&others.open);
	wait_for_tasks(holders, options.workers);
	free(tasks);
	free(holders);
}

static void priorities_round(long share)
{
	/* Tasks end in any order. With twice as many as can be in flight, a free one is near. */
	long length = 2 * (options.size + options.workers), next = 0;
	struct twq_task *tasks = make_tasks(length);
	struct twq_pool *pool = make_pool(NULL);
	struct twq_lane lane;

	require(options.producers == 1, "this load has one producer");
	expect_verdict(twq_lane_init(&lane, pool, options.workers, options.size, TWQ_BY_PRIORITY),
		       0);
	check_priorities(pool, &lane);
	expect_tickets(1, share, 1);
	start_clock();
	for (long ticket = 1; ticket <= share; ticket++) {
		do {
			next = next + 1 < length ? next + 1 : 0;
		} while (is_in_use(&tasks[next]));
		twq_task_init(&tasks[next], ticket_task, (void *)ticket);
		submit_to_lane(pool, &lane, &tasks[next], priority_of(ticket));
	}
	wait_for_tasks(tasks, length);
	expect_verdict(twq_lane_destroy(&lane), 0);
	expect_verdict(twq_pool_destroy(pool), 0);
	stop_clock();
	free(tasks);
}

static const struct load loads[] = {
	{ "strands", strands_round, 1, 0 },
	{ "priorities", priorities_round, 1024, 0 },
	{},
};

const struct contender contender = { .loads = loads };
