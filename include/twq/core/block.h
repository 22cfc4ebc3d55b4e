/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Waiting for room. This needs the pool locked, and unlocks it meanwhile. */
#ifndef TWQ_CORE_BLOCK_H
#define TWQ_CORE_BLOCK_H

#include <twq/core/pace.h>
#include <twq/core/request.h>

/* Longer than a worker takes to wake, or the two would only ever find each other asleep. */
#define TWQ_YIELDING_NS (40 * TWQ_USEC)
/* A queue that lasts longer than this is worth sleeping through. */
#define TWQ_LONG_QUEUE_NS (200 * TWQ_USEC)
#define TWQ_NAP_NS (400 * TWQ_USEC)
#define TWQ_RATE_WINDOW_NS (100 * TWQ_USEC)

/* How often a place has come free, since a submitter last found none. */
static int64_t twq_time_per_place(struct twq_pool *pool)
{
	int64_t now = twq_now(), elapsed = now - pool->drain.time;

	if (elapsed >= TWQ_RATE_WINDOW_NS) {
		elapsed = (int64_t)twq_divide(elapsed,
					      (pool->out.finished - pool->drain.finished) ?: 1);
		pool->drain.task_ns = min(elapsed, TWQ_NAP_NS);
		pool->drain.finished = pool->out.finished;
		pool->drain.time = now;
	}
	return pool->drain.task_ns;
}

/* When tasks are short, room appears sooner than a submitter could sleep and be woken. */
static int twq_yield_for_room(struct twq_pool *pool, struct twq_request *request,
			      const struct twq_patience *patience)
{
	int64_t deadline = twq_deadline(TWQ_YIELDING_NS);
	bool goes_on = true;
	int ret = -EAGAIN;

	while (ret == -EAGAIN && goes_on && twq_line_is_empty(&pool->line[TWQ_WORKERS])) {
		unsigned int finished = pool->out.finished;

		twq_step_out(pool);
		do {
			goes_on = twq_yield_if_cheap(pool) && !twq_has_passed(deadline) &&
				  !twq_patience_check(patience);
		} while (goes_on && twq_load(&pool->out.finished) == finished);
		twq_step_back_in(pool);
		ret = twq_offer(pool, request);
	}
	return ret;
}

static bool twq_has_queue_to_work_off(void *nappers)
{
	struct twq_pool *pool = container_of(nappers, struct twq_pool, nappers);

	return !twq_ring_looks_empty(&pool->ring) && twq_pool_state(pool) == TWQ_RUNNING;
}

/*
 * A submitter that was woken for a single place would be back in line at once, and every
 * task would cost a wake-up. So its task gets in as soon as there is room, but for
 * a moment, unless the queue runs empty, the submitter sleeps on.
 */
static void twq_nap_in_line(struct twq_pool *pool, struct twq_ticket *ticket,
			    const struct twq_patience *patience)
{
	struct twq_patience nap = *patience;

	nap.deadline = min(nap.deadline, twq_deadline(TWQ_NAP_NS));
	ticket->naps = true;
	pool->nappers++;
	twq_step_out(pool);
	twq_wait_on(&pool->nappers, twq_has_queue_to_work_off, &nap);
	twq_step_back_in(pool);
	pool->nappers--;
	ticket->naps = false;
}

static bool twq_ticket_waits(void *ticket)
{
	return ((struct twq_ticket *)ticket)->waiting;
}

static void twq_sleep_in_line(struct twq_pool *pool, struct twq_ticket *ticket,
			      struct twq_patience *patience)
{
	struct twq_stall stall = { .persists = twq_ticket_waits, .key = ticket, .may_fail = true };
	int ret;

	twq_stall_begin(pool, &stall, patience);
	twq_step_out(pool);
	ret = twq_park_while(&ticket->waiting, ticket->parker, patience);
	twq_step_back_in(pool);
	twq_stall_end(pool, &stall, patience);
	if (ticket->waiting)
		twq_withdraw_ticket(pool, ticket, ret);
}

static int twq_block(struct twq_pool *pool, struct twq_request *request,
		     struct twq_patience *patience)
{
	int64_t task_ns = request->resource == TWQ_WORKERS ? twq_time_per_place(pool) : TWQ_NAP_NS;
	int ret = twq_patience_check(patience) ?: -EAGAIN;
	struct twq_ticket ticket;
	struct twq_parker spare;

	if (ret == -EAGAIN && task_ns < TWQ_NAP_NS &&
	    task_ns * twq_queued(pool) < TWQ_LONG_QUEUE_NS)
		ret = twq_yield_for_room(pool, request, patience);
	if (ret != -EAGAIN)
		return ret;
	ticket = (struct twq_ticket){
		.line = &pool->line[request->resource],
		.entry = request->entry,
		.parker = twq_choose_parker(twq_current_frame(), &spare),
	};
	twq_issue_ticket(&ticket);
	if (task_ns < TWQ_NAP_NS && twq_queued(pool))
		twq_nap_in_line(pool, &ticket, patience);
	if (ticket.waiting)
		twq_sleep_in_line(pool, &ticket, patience);
	return ticket.answer;
}

#endif
