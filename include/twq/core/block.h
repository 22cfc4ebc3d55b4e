/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Waiting for room. This needs the pool locked, and unlocks it meanwhile. */
#ifndef TWQ_CORE_BLOCK_H
#define TWQ_CORE_BLOCK_H

#include <twq/core/request.h>

#define TWQ_YIELDS_BEFORE_SLEEP 16

/* When tasks are short, room appears sooner than a submitter could sleep and be woken. */
static int twq_yield_for_room(struct twq_pool *pool, struct twq_request *request,
			      const struct twq_patience *patience)
{
	int yields = TWQ_YIELDS_BEFORE_SLEEP, ret = -EAGAIN;

	while (ret == -EAGAIN && yields && twq_line_is_empty(&pool->line[TWQ_WORKERS])) {
		unsigned int finished = pool->out.finished;

		twq_step_out(pool);
		do {
			twq_yield();
			yields = twq_patience_check(patience) ? 0 : yields - 1;
		} while (yields && twq_load(&pool->out.finished) == finished);
		twq_step_back_in(pool);
		ret = twq_offer(pool, request);
	}
	return ret;
}

static bool twq_ticket_waits(void *ticket)
{
	return ((struct twq_ticket *)ticket)->waiting;
}

static int twq_wait_in_line(struct twq_pool *pool, struct twq_request *request,
			    struct twq_patience *patience)
{
	struct twq_parker spare;
	struct twq_ticket ticket = {
		.line = &pool->line[request->resource],
		.entry = request->entry,
		.parker = twq_choose_parker(twq_current_frame(), &spare),
	};
	struct twq_stall stall = { .persists = twq_ticket_waits, .key = &ticket, .may_fail = true };
	int ret;

	twq_issue_ticket(&ticket);
	twq_stall_begin(pool, &stall, patience);
	twq_step_out(pool);
	ret = twq_park_while(&ticket.waiting, ticket.parker, patience);
	twq_step_back_in(pool);
	twq_stall_end(pool, &stall, patience);
	if (ticket.waiting)
		twq_withdraw_ticket(pool, &ticket, ret);
	return ticket.answer;
}

static int twq_block(struct twq_pool *pool, struct twq_request *request,
		     struct twq_patience *patience)
{
	int ret = twq_patience_check(patience) ?: -EAGAIN;

	if (request->resource == TWQ_WORKERS && ret == -EAGAIN)
		ret = twq_yield_for_room(pool, request, patience);
	return ret == -EAGAIN ? twq_wait_in_line(pool, request, patience) : ret;
}

#endif
