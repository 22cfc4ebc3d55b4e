/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The reject policies. Each is called with the pool locked and just found full, and returns what
 * the submit is to. One that cannot settle the task passes it on, with -EAGAIN or with the reason why
 * its wait gave up. If it has had the pool unlocked, it first offers the task again.
 */
#ifndef TWQ_CORE_POLICY_POLICY_H
#define TWQ_CORE_POLICY_POLICY_H

#include <twq/core/inspect/report.h>
#include <twq/core/policy/chain.h>
#include <twq/core/submit/block.h>

#define TWQ_DEFAULT_ONE_OFFS 256

static bool twq_passes_on(int ret)
{
	return ret == -EAGAIN || ret == -ETIMEDOUT || ret == -EDEADLK;
}

static noinline int twq_policy_block(struct twq_pool *pool, struct twq_request *request,
				     int64_t timeout, struct twq_deferred *later)
{
	struct twq_wait wait = twq_wait_for(timeout, request->options.signals);
	int refusal, ret;

	if (request->options.may_not_wait)
		return -EAGAIN;
	refusal = twq_wait_for_room(pool, request, &wait, later);
	if (!twq_passes_on(refusal))
		return refusal;
	ret = twq_offer(pool, request, later);
	return twq_found_full(request, ret) ? refusal : ret;
}

static int twq_policy_spill(struct twq_pool *pool, struct twq_request *request, unsigned int limit,
			    struct twq_deferred *later)
{
	struct twq_overflow_node *node;
	int ret;

	if (request->capacity->spilled >= limit)
		return -EAGAIN;
	twq_unlock_request(pool, later);
	node = twq_alloc_array(1, sizeof(*node));
	twq_relock_request(pool, request, later);
	ret = twq_offer(pool, request, later);
	if (!twq_found_full(request, ret) || !node || request->capacity->spilled >= limit) {
		twq_free_array(node, 1, sizeof(*node));
		return ret;
	}
	*node = (struct twq_overflow_node){ .entry = request->entry };
	twq_add_node(pool, request->capacity, node);
	twq_count_taken(pool, request->entry);
	return 0;
}

/* Whether running the task on another thread than a worker could put it ahead of earlier ones. */
static bool twq_must_keep_order(const struct twq_request *request)
{
	const struct twq_task *task = twq_entry_task(request->entry);

	return task && (task->flags & TWQ_IN_ORDER);
}

/* twq_commit_and_submit() does the running. */
static int twq_policy_caller_runs(struct twq_pool *pool, struct twq_request *request,
				  struct twq_deferred *later)
{
	if (request->options.may_not_wait)
		return -EAGAIN;
	if (twq_must_keep_order(request))
		return twq_policy_block(pool, request, TWQ_FOREVER, later);
	/* A callback that submits its task again would otherwise use up any stack. */
	if (twq_is_nested_deeply())
		return twq_policy_spill(pool, request, TWQ_MAX_QUEUE, later);
	twq_count_taken(pool, request->entry);
	twq_count_aside(pool, 1);
	twq_layers_of(pool)->ran_in_caller++;
	return TWQ_RAN_IN_CALLER;
}

static int twq_policy_new_thread(struct twq_pool *pool, struct twq_request *request,
				 unsigned int limit, struct twq_deferred *later)
{
	if (twq_must_keep_order(request))
		return twq_policy_block(pool, request, TWQ_FOREVER, later);
	if (twq_one_offs(pool) >= limit || twq_is_paused(pool))
		return -EAGAIN;
	return twq_hand_over(pool, request, TWQ_ONE_OFF, later) ? twq_offer(pool, request, later) :
								  0;
}

/* Whether dropping an entry calls the user back, which a caller that cannot sleep must not cause. */
static bool twq_drop_calls_back(const struct twq_pool *pool, struct twq_entry entry)
{
	return entry.fn ? !!pool->config.hooks.on_drop : !!twq_entry_task(entry)->done;
}

static int twq_policy_discard(struct twq_pool *pool, struct twq_request *request,
			      struct twq_deferred *later)
{
	if (later->atomic && twq_drop_calls_back(pool, request->entry))
		return -EAGAIN;
	twq_count_taken(pool, request->entry);
	twq_drop(pool, request->entry, TWQ_TASK_DISCARDED, later);
	return TWQ_DISCARDED;
}

static int twq_policy_discard_oldest(struct twq_pool *pool, struct twq_request *request,
				     struct twq_deferred *later)
{
	struct twq_entry *oldest = NULL, victim;
	unsigned int slot;

	/* While others wait for room it would be theirs. What idle workers are about to take stays. */
	if (request->capacity == twq_run_queue(pool) && !twq_queue_overflows(pool))
		oldest = twq_find_oldest(pool, twq_queue_length(pool) - twq_queued(pool), &slot);
	if (!oldest)
		return twq_policy_discard(pool, request, later);
	victim = *oldest;
	if (later->atomic && twq_drop_calls_back(pool, victim))
		return -EAGAIN;
	twq_trace(reject, pool, &victim, TWQ_DISCARDED);
	twq_evict(pool, slot);
	twq_count_taken(pool, request->entry);
	twq_enqueue(pool, request->entry);
	twq_drop(pool, victim, TWQ_TASK_DISCARDED, later);
	return 0;
}

/* Makes the callback that a policy has deferred. */
static void twq_call_back_for_policy(struct twq_pool *pool, const struct twq_request *request,
				     struct twq_deferred *later)
{
	later->callback.is_policy = true;
	twq_unlock_request(pool, later);
	twq_relock_request(pool, request, later);
}

static void twq_log_overload(struct twq_pool *pool, struct twq_callback *callback __always_unused)
{
	twq_log_activity(pool, "full");
}

static int twq_policy_report(struct twq_pool *pool, struct twq_request *request,
			     struct twq_deferred *later)
{
	if (!twq_rate_limit(&twq_layers_of(pool)->reports))
		return -EAGAIN;
	twq_defer_callback(pool, later, twq_log_overload);
	twq_call_back_for_policy(pool, request, later);
	return twq_offer(pool, request, later);
}

struct twq_question {
	const struct twq_request *request;
	int verdict;
};

static void twq_call_on_reject(struct twq_pool *pool, struct twq_callback *callback)
{
	const struct twq_hooks *hooks = &pool->config.hooks;
	struct twq_question *question = callback->entry.arg;
	const struct twq_request *request = question->request;

	question->verdict = hooks->on_reject(hooks->context, pool, request->call.fn,
					     request->call.arg, twq_entry_task(request->entry));
}

static int twq_policy_custom(struct twq_pool *pool, struct twq_request *request,
			     struct twq_deferred *later)
{
	struct twq_question question = { request, 0 };
	int ret;

	/* The hook may pass the task to another pool. */
	twq_give_back(pool, request, later);
	twq_defer_callback(pool, later, twq_call_on_reject)->entry.arg = &question;
	twq_call_back_for_policy(pool, request, later);
	if (question.verdict <= 0 && !twq_passes_on(question.verdict))
		return question.verdict;
	/* The hook may also have made room, or shut the pool down. */
	ret = twq_offer(pool, request, later);
	if (!twq_found_full(request, ret))
		return ret;
	if (question.verdict == TWQ_DISCARDED)
		return twq_policy_discard(pool, request, later);
	if (question.verdict == TWQ_RAN_IN_CALLER && !pool->config.ordered)
		return twq_policy_caller_runs(pool, request, later);
	return question.verdict < 0 ? question.verdict : -EAGAIN;
}

static int twq_apply_policy(struct twq_pool *pool, struct twq_request *request,
			    const struct twq_policy *policy, struct twq_deferred *later)
{
	if (later->atomic && policy->kind != TWQ_POLICY_DISCARD &&
	    policy->kind != TWQ_POLICY_DISCARD_OLDEST)
		return -EAGAIN;
	switch (policy->kind) {
	case TWQ_POLICY_CALLER_RUNS:
		return twq_policy_caller_runs(pool, request, later);
	case TWQ_POLICY_DISCARD:
		return twq_policy_discard(pool, request, later);
	case TWQ_POLICY_DISCARD_OLDEST:
		return twq_policy_discard_oldest(pool, request, later);
	case TWQ_POLICY_BLOCK:
		return twq_policy_block(pool, request, policy->timeout_ns ?: TWQ_FOREVER, later);
	case TWQ_POLICY_NEW_THREAD:
		return twq_policy_new_thread(pool, request, policy->limit ?: TWQ_DEFAULT_ONE_OFFS,
					     later);
	case TWQ_POLICY_SPILL:
		return twq_policy_spill(pool, request, policy->limit ?: TWQ_MAX_QUEUE, later);
	case TWQ_POLICY_REPORT:
		return twq_policy_report(pool, request, later);
	case TWQ_POLICY_CUSTOM:
		return twq_policy_custom(pool, request, later);
	default:
		return -EAGAIN;
	}
}

/* Whether a policy of @pool has called the caller back. It would do so again, without end. */
static bool twq_is_called_by_policy(const struct twq_pool *pool)
{
	for (struct twq_frame *frame = twq_current_frame(); frame; frame = frame->outer) {
		const struct twq_callback *callback = frame->pool == pool ? frame->callback : NULL;

		if (callback && (callback->is_policy || callback->state == TWQ_TASK_DISCARDED))
			return true;
	}
	return false;
}

/* Decides what becomes of a task that has found the pool full. */
static int twq_apply_policies(struct twq_pool *pool, struct twq_request *request,
			      struct twq_deferred *later)
{
	struct twq_policy chain[TWQ_POLICY_CHAIN];
	struct twq_frame *frame = twq_current_frame();
	int ret = -EAGAIN;

	if (twq_is_called_by_policy(pool))
		return ret;
	request->options.may_not_wait |= frame && frame->must_not_wait;
	/* The settings may change while a policy has the pool unlocked. */
	memcpy(chain, pool->config.policy, sizeof(chain));
	for (unsigned int i = 0; i < twq_chain_length(chain); i++) {
		ret = twq_apply_policy(pool, request, &chain[i], later);
		if (!twq_passes_on(ret) || request->refusal)
			break;
	}
	return ret;
}

#endif
