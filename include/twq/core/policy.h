/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The reject policies. Each needs the pool locked, may unlock it meanwhile, and
 * returns what the submit is to return.
 */
#ifndef TWQ_CORE_POLICY_H
#define TWQ_CORE_POLICY_H

#include <twq/core/config.h>
#include <twq/core/request.h>
#include <twq/core/run.h>

#define TWQ_YIELDS_BEFORE_SLEEP 16

static int twq_policy_caller_runs(struct twq_pool *pool, struct twq_request *request)
{
	pool->in.submitted++;
	twq_run_in_caller(pool, request->entry, request->signals);
	return TWQ_RAN_IN_CALLER;
}

static int twq_policy_discard(struct twq_pool *pool, struct twq_request *request)
{
	pool->in.submitted++;
	twq_drop(pool, request->entry, TWQ_TASK_DISCARDED, NULL);
	return TWQ_DISCARDED;
}

/* Removes the oldest queued entry. Those that idle workers are about to take are not queued. */
static bool twq_evict(struct twq_pool *pool, struct twq_entry *victim)
{
	struct twq_ring *ring = &pool->ring;
	unsigned int spoken_for = twq_ring_count(ring) - twq_queued(pool);

	for (unsigned int slot = ring->head; slot != ring->tail; slot++) {
		struct twq_task *task;

		*victim = *twq_fifo_slot(&ring->fifo, slot);
		task = twq_entry_task(*victim);
		if (twq_entry_is_blank(*victim))
			continue;
		if (spoken_for) {
			spoken_for--;
		} else if (!task || !(task->traits & TWQ_URGENT)) {
			twq_ring_remove(ring, slot);
			return true;
		}
	}
	return false;
}

static int twq_policy_discard_oldest(struct twq_pool *pool, struct twq_request *request)
{
	struct twq_entry victim;

	if (request->resource != TWQ_WORKERS || !twq_evict(pool, &victim))
		return twq_policy_discard(pool, request);
	pool->in.submitted++;
	twq_enqueue(pool, request->entry);
	twq_drop(pool, victim, TWQ_TASK_DISCARDED, NULL);
	return 0;
}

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

static int twq_wait_in_line(struct twq_pool *pool, struct twq_request *request,
			    const struct twq_patience *patience)
{
	struct twq_task *task = twq_entry_task(request->entry);
	struct twq_parker spare;
	struct twq_ticket ticket = {
		.line = &pool->line[request->resource],
		.entry = request->entry,
		.parker = twq_choose_parker(twq_current_frame(), &spare),
		.is_stuck = request->resource == TWQ_WORKERS && patience->deadline == TWQ_FOREVER &&
			    twq_is_worker_of(pool),
		.waiting = 1,
	};
	int ret;

	/* Only a worker can make room, so one of them must stay out of the line. */
	if (ticket.is_stuck && pool->stuck + 1 == twq_workers(pool))
		return -EDEADLK;
	pool->stuck += ticket.is_stuck;
	if (task) {
		task->place = TWQ_IN_TICKET;
		task->at.holder = &ticket;
	}
	twq_list_append(&ticket.line->blocked, &ticket.link);
	twq_step_out(pool);
	ret = twq_park_while(&ticket.waiting, ticket.parker, patience);
	twq_step_back_in(pool);
	if (ticket.waiting)
		twq_withdraw_ticket(pool, &ticket, ret);
	return ticket.answer;
}

static int twq_policy_block(struct twq_pool *pool, struct twq_request *request, int64_t timeout)
{
	struct twq_patience patience = twq_patience(timeout, request->signals);
	int ret = -EAGAIN;

	if (request->resource == TWQ_WORKERS)
		ret = twq_yield_for_room(pool, request, &patience);
	return ret == -EAGAIN ? twq_wait_in_line(pool, request, &patience) : ret;
}

static int twq_apply_policy(struct twq_pool *pool, struct twq_request *request,
			    const struct twq_policy *policy)
{
	switch (policy->kind) {
	case TWQ_POLICY_CALLER_RUNS:
		return twq_policy_caller_runs(pool, request);
	case TWQ_POLICY_DISCARD:
		return twq_policy_discard(pool, request);
	case TWQ_POLICY_DISCARD_OLDEST:
		return twq_policy_discard_oldest(pool, request);
	case TWQ_POLICY_BLOCK:
		return twq_policy_block(pool, request, policy->timeout_ns ?: TWQ_FOREVER);
	default:
		return -EAGAIN;
	}
}

/* Whether a policy's refusal leaves the task to the next one in the chain. */
static bool twq_passes_on(int ret)
{
	return ret == -EAGAIN || ret == -ETIMEDOUT || ret == -EDEADLK;
}

static int twq_apply_policies(struct twq_pool *pool, struct twq_request *request)
{
	struct twq_policy chain[TWQ_POLICY_CHAIN];
	int ret;

	/* A copy, since the settings may change while a policy has the pool unlocked. */
	memcpy(chain, pool->config.policy, sizeof(chain));
	ret = twq_apply_policy(pool, request, &chain[0]);
	for (unsigned int i = 1; twq_passes_on(ret) && i < twq_chain_length(chain); i++) {
		ret = twq_offer(pool, request);
		if (ret != -EAGAIN)
			break;
		ret = twq_apply_policy(pool, request, &chain[i]);
	}
	return ret;
}

#endif
