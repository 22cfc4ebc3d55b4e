/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The reject policies. Each is called with the pool locked and just found full,
 * may unlock it meanwhile, and returns what the submit is to return.
 */
#ifndef TWQ_CORE_POLICY_H
#define TWQ_CORE_POLICY_H

#include <twq/core/block.h>
#include <twq/core/config/rules.h>
#include <twq/core/inspect.h>
#include <twq/core/run.h>

#define TWQ_DEFAULT_ONE_OFFS 256
/* With these a ticket still fits in a page, and so can be freed under any lock. */
#define TWQ_MAX_SHARERS 250U

static inline bool twq_in_callback(void)
{
	struct twq_frame *frame = twq_current_frame();

	return frame && frame->in_callback;
}

/* Whether a policy of @pool has called the caller back. It would do so again, without end. */
static bool twq_is_rejecting(const struct twq_pool *pool)
{
	for (struct twq_frame *frame = twq_current_frame(); frame; frame = frame->outer) {
		if (frame->pool == pool && frame->rejecting)
			return true;
	}
	return false;
}

/* A callback that submits its task again would otherwise use up any stack. */
static bool twq_is_too_deep(void)
{
	struct twq_frame *frame = twq_current_frame();

	return frame &&
	       ((frame->in_callback && frame->depth >= TWQ_MAX_INLINE_DEPTH) || twq_stack_is_low());
}

static void twq_run_in_caller(struct twq_pool *pool, struct twq_entry entry,
			      enum twq_signals signals)
{
	twq_count_taken(pool, entry);
	pool->ran_in_caller++;
	pool->elsewhere++;
	twq_run_elsewhere(pool, entry, signals, 0);
}

static bool twq_may_drop(const struct twq_pool *pool, const struct twq_request *request,
			 struct twq_entry entry)
{
	struct twq_task *task = twq_entry_task(entry);

	return !request->atomic || !(task ? !!task->done : !!pool->config.hooks.on_drop);
}

static int twq_policy_discard(struct twq_pool *pool, struct twq_request *request)
{
	if (!twq_may_drop(pool, request, request->entry))
		return -EAGAIN;
	twq_count_taken(pool, request->entry);
	twq_drop(pool, request->entry, TWQ_TASK_DISCARDED, NULL);
	return TWQ_DISCARDED;
}

/* Finds the oldest queued entry. Those that idle workers are about to take are not queued. */
static bool twq_find_victim(struct twq_pool *pool, unsigned int *slot)
{
	struct twq_ring *ring = &pool->ring;
	unsigned int spoken_for = twq_ring_count(ring) - twq_queued(pool);

	for (*slot = ring->head; *slot != ring->tail; ++*slot) {
		struct twq_entry entry = *twq_fifo_slot(&ring->fifo, *slot);
		struct twq_task *task = twq_entry_task(entry);

		if (twq_entry_is_blank(entry))
			continue;
		if (spoken_for)
			spoken_for--;
		else if (!task || !(task->traits & TWQ_URGENT))
			return true;
	}
	return false;
}

static int twq_policy_discard_oldest(struct twq_pool *pool, struct twq_request *request)
{
	struct twq_entry victim;
	unsigned int slot;

	/* While others wait in line, the room would be theirs. */
	if (request->resource != TWQ_WORKERS || !twq_line_is_empty(&pool->line[TWQ_WORKERS]) ||
	    !twq_find_victim(pool, &slot))
		return twq_policy_discard(pool, request);
	victim = *twq_fifo_slot(&pool->ring.fifo, slot);
	if (!twq_may_drop(pool, request, victim))
		return -EAGAIN;
	twq_trace(reject, pool, &victim, TWQ_DISCARDED);
	twq_ring_remove(&pool->ring, slot);
	twq_count_taken(pool, request->entry);
	twq_enqueue(pool, request->entry);
	twq_drop(pool, victim, TWQ_TASK_DISCARDED, NULL);
	return 0;
}

static int twq_policy_block(struct twq_pool *pool, struct twq_request *request, int64_t timeout)
{
	struct twq_patience patience;

	if (request->may_not_wait)
		return -EAGAIN;
	patience = twq_patience(timeout, request->signals);
	return twq_block(pool, request, &patience);
}

static int twq_policy_new_thread(struct twq_pool *pool, struct twq_request *request,
				 unsigned int limit)
{
	if (pool->one_offs >= limit || twq_is_paused(pool))
		return -EAGAIN;
	pool->one_offs++;
	pool->elsewhere++;
	if (!twq_start_with(pool, TWQ_ONE_OFF, request->entry))
		return 0;
	pool->one_offs--;
	pool->elsewhere--;
	return twq_offer(pool, request);
}

static inline unsigned int twq_spill_limit(const struct twq_policy *policy)
{
	return policy->limit ?: TWQ_MAX_QUEUE;
}

static int twq_policy_spill(struct twq_pool *pool, struct twq_request *request, unsigned int limit)
{
	struct twq_line *line = &pool->line[request->resource];
	struct twq_entry entry = request->entry;
	struct twq_ticket *ticket;
	unsigned int room = 0;
	int ret;

	if (line->spilled >= limit)
		return -EAGAIN;
	if (entry.fn && twq_share_last_ticket(line, entry)) {
		twq_count_taken(pool, entry);
		return 0;
	}
	/* A run of calls gets ever larger tickets, and a lone one a small one. */
	if (entry.fn && line->tickets.last)
		room = min(2U * twq_ticket_of_link(line->tickets.last)->sharers + 1,
			   TWQ_MAX_SHARERS);
	twq_step_out(pool);
	ticket = twq_alloc_array(1, twq_ticket_size(room));
	twq_step_back_in(pool);
	ret = twq_offer(pool, request);
	if (ret != -EAGAIN || !ticket || line->spilled >= limit) {
		twq_free_array(ticket, 1, twq_ticket_size(room));
		return ret;
	}
	*ticket = (struct twq_ticket){
		.line = line,
		.entry = entry,
		.room = room,
		.sharer = (struct twq_entry *)(ticket + 1),
	};
	twq_issue_ticket(ticket);
	twq_count_taken(pool, entry);
	return 0;
}

static int twq_policy_caller_runs(struct twq_pool *pool, struct twq_request *request)
{
	if (request->may_not_wait)
		return -EAGAIN;
	if (twq_is_too_deep())
		return twq_policy_spill(pool, request, TWQ_MAX_QUEUE);
	twq_run_in_caller(pool, request->entry, request->signals);
	return TWQ_RAN_IN_CALLER;
}

static int twq_policy_report(struct twq_pool *pool, struct twq_request *request)
{
	struct twq_frame frame = { .rejecting = true };

	if (!twq_rate_limit(&pool->reports))
		return -EAGAIN;
	twq_callback_enter(&frame, pool);
	twq_log_overload(pool);
	twq_callback_leave(&frame);
	return twq_offer(pool, request);
}

static bool twq_must_keep_order(const struct twq_request *request)
{
	const struct twq_task *task = twq_entry_task(request->entry);

	return task && (task->flags & TWQ_IN_ORDER);
}

static int twq_policy_custom(struct twq_pool *pool, struct twq_request *request)
{
	const struct twq_hooks *hooks = &pool->config.hooks;
	struct twq_entry call = twq_entry_call(request->entry);
	struct twq_frame frame = { .rejecting = true };
	int verdict, ret;

	/* The hook may pass the task to another pool. */
	twq_unclaim(pool, request);
	twq_callback_enter(&frame, pool);
	verdict = hooks->on_reject(hooks->context, pool, call.fn, call.arg,
				   twq_entry_task(request->entry));
	twq_callback_leave(&frame);
	if (verdict <= 0 && verdict != -EAGAIN)
		return verdict;

	/* It may also have made room, or shut the pool down. */
	ret = twq_offer(pool, request);
	if (ret == -EAGAIN && verdict == TWQ_DISCARDED)
		return twq_policy_discard(pool, request);
	if (ret == -EAGAIN && verdict == TWQ_RAN_IN_CALLER && twq_must_keep_order(request))
		return twq_policy_block(pool, request, TWQ_FOREVER);
	if (ret == -EAGAIN && verdict == TWQ_RAN_IN_CALLER && !pool->config.ordered)
		return twq_policy_caller_runs(pool, request);
	return ret;
}

static int twq_apply_policy(struct twq_pool *pool, struct twq_request *request,
			    const struct twq_policy *policy)
{
	if (request->atomic && policy->kind != TWQ_POLICY_DISCARD &&
	    policy->kind != TWQ_POLICY_DISCARD_OLDEST)
		return -EAGAIN;
	if (twq_must_keep_order(request) &&
	    (policy->kind == TWQ_POLICY_CALLER_RUNS || policy->kind == TWQ_POLICY_NEW_THREAD))
		return twq_policy_block(pool, request, TWQ_FOREVER);
	switch (policy->kind) {
	case TWQ_POLICY_CALLER_RUNS:
		return twq_policy_caller_runs(pool, request);
	case TWQ_POLICY_DISCARD:
		return twq_policy_discard(pool, request);
	case TWQ_POLICY_DISCARD_OLDEST:
		return twq_policy_discard_oldest(pool, request);
	case TWQ_POLICY_BLOCK:
		return twq_policy_block(pool, request, policy->timeout_ns ?: TWQ_FOREVER);
	case TWQ_POLICY_NEW_THREAD:
		return twq_policy_new_thread(pool, request, policy->limit ?: TWQ_DEFAULT_ONE_OFFS);
	case TWQ_POLICY_SPILL:
		return twq_policy_spill(pool, request, twq_spill_limit(policy));
	case TWQ_POLICY_REPORT:
		return twq_policy_report(pool, request);
	case TWQ_POLICY_CUSTOM:
		return twq_policy_custom(pool, request);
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
	struct twq_frame *frame = twq_current_frame();
	int ret;

	if (twq_is_rejecting(pool))
		return -EAGAIN;
	request->may_not_wait |= frame && frame->must_not_wait;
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
