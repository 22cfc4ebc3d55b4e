// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The proof that each lane or strand ran its tasks in order. */
#include <stdlib.h>

#include "bench.h"

/* It is not atomic, since a lane promises that each task sees what those before it wrote. */
struct lane_order {
	_Alignas(128) long ticket;
};

static struct lane_order *next_in_lane;

static void check_order(long ticket)
{
	long *next = &next_in_lane[(ticket - 1) % options.size].ticket;

	require(*next == ticket, "a task ran out of order");
	*next += options.size;
}

void expect_lane_order(long share)
{
	require(options.producers == 1, "this load has one producer");
	if (!next_in_lane)
		next_in_lane = aligned_alloc(128, options.size * sizeof(*next_in_lane));
	require(next_in_lane, "allocating");
	for (long lane = 0; lane < options.size; lane++)
		next_in_lane[lane].ticket = lane + 1;
	task_work = check_order;
	expect_tickets(1, share, 1);
}
