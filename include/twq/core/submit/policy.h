/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The reject policies. Each is called with the pool locked and just found full, and returns what
 * the submit is to, or TWQ_STEP. After a step admission is tried again. If the pool is still full,
 * the same policy is called once more, and knows that by @has_stepped.
 */
#ifndef TWQ_CORE_SUBMIT_POLICY_H
#define TWQ_CORE_SUBMIT_POLICY_H

#include <twq/core/lib/spin.h>
#include <twq/core/pool/stats.h>
#include <twq/core/submit/request.h>

#define TWQ_DEFAULT_ONE_OFFS 256
/* A timed sleep overshoots by about half of the first. The second is a limit that users are given. */
#define TWQ_SHORTEST_BACKOFF_SLEEP_NS (100 * TWQ_USEC)
#define TWQ_LONGEST_BACKOFF_NS (400 * TWQ_USEC)

/* Whether a policy's refusal leaves the task to the next one in the chain. */
static bool twq_passes_on(int ret)
{
	return ret == -EAGAIN || ret == -ETIMEDOUT || ret == -EDEADLK;
}

static void twq_next_policy(struct twq_submission *submission, int refusal)
{
	submission->refusal = refusal;
	submission->position++;
	submission->has_stepped = false;
	submission->verdict = 0;
}

/* For the end of a step that may have settled the submit. */
static int twq_answer_after_step(struct twq_request *request, int answer)
{
	if (!twq_passes_on(answer))
		return answer;
	twq_next_policy(twq_submission_of(request), answer);
	return TWQ_AGAIN;
}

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

/* When tasks are short, room appears sooner than a submitter could sleep and be woken. */
static int twq_step_spin(struct twq_pool *pool, struct twq_request *request)
{
	struct twq_place_watch watch = { pool, twq_submission_of(request)->seen_finished };

	twq_spin_for(min(twq_submission_of(request)->backoff_ns, TWQ_SPIN_NS / 5));
	twq_spin_while(twq_no_place_came_free, &watch, request->options.wait->deadline);
	return 0;
}

static const struct twq_step twq_spin_step = { twq_step_spin, NULL };

static bool twq_node_is_blocked(void *node)
{
	return twq_load(&((struct twq_overflow_node *)node)->is_blocked);
}

/* The task gets in as soon as there is room, even while its submitter backs off. */
static int twq_step_sleep(struct twq_pool *pool __always_unused, struct twq_request *request)
{
	struct twq_submission *submission = twq_submission_of(request);
	struct twq_wait backoff = *request->options.wait;

	backoff.deadline = min(backoff.deadline, twq_deadline(submission->backoff_ns));
	if (submission->backoff_ns >= TWQ_SHORTEST_BACKOFF_SLEEP_NS)
		twq_sleep_through(&backoff);
	return twq_wait_on(&submission->node, twq_node_is_blocked, request->options.wait);
}

static int twq_after_sleep(struct twq_pool *pool, struct twq_request *request, int result,
			   struct twq_deferred *later)
{
	struct twq_submission *submission = twq_submission_of(request);

	twq_stall_end(pool, &submission->stall, request->options.wait);
	/* A worker may have come free and not yet locked the pool. That room goes out in turn. */
	twq_serve(pool, request->capacity, later);
	if (submission->node.is_blocked)
		twq_remove_node(pool, &submission->node, result, later);
	return twq_answer_after_step(request, submission->node.answer);
}

static const struct twq_step twq_sleep_step = { twq_step_sleep, twq_after_sleep };

static int twq_policy_block(struct twq_pool *pool, struct twq_submission *submission,
			    int64_t timeout)
{
	struct twq_request *request = &submission->request;
	bool is_run_queue = request->capacity == twq_run_queue(pool);
	struct twq_options *options = &request->options;
	int ret;

	if (options->may_not_wait)
		return -EAGAIN;
	if (!options->wait || (options->wait == &submission->wait && !submission->has_stepped)) {
		submission->wait = twq_wait_for(timeout, options->signals);
		options->wait = &submission->wait;
	}
	ret = twq_wait_check(options->wait);
	if (ret)
		return ret;
	submission->backoff_ns = is_run_queue ? twq_backoff_time(pool) : 0;
	if (!submission->has_stepped && is_run_queue && !twq_queue_overflows(pool) &&
	    submission->backoff_ns < TWQ_SHORTEST_BACKOFF_SLEEP_NS) {
		submission->seen_finished = twq_times_come_free(pool);
		return twq_step(request, &twq_spin_step);
	}
	submission->node = (struct twq_overflow_node){
		.capacity = request->capacity,
		.entry = request->entry,
		.is_blocked = true,
	};
	submission->stall = (struct twq_stall){
		.key = &submission->node,
		.persists = twq_node_is_blocked,
		.may_fail = true,
	};
	twq_add_node(pool, &submission->node);
	twq_stall_begin(pool, &submission->stall, options->wait);
	return twq_step(request, &twq_sleep_step);
}

static int twq_step_allocate_node(struct twq_pool *pool __always_unused,
				  struct twq_request *request)
{
	struct twq_submission *submission = twq_submission_of(request);

	submission->spare_node = twq_alloc_array(1, sizeof(*submission->spare_node));
	return 0;
}

static const struct twq_step twq_node_step = { twq_step_allocate_node, NULL };

static int twq_policy_spill(struct twq_pool *pool, struct twq_submission *submission,
			    unsigned int limit)
{
	struct twq_request *request = &submission->request;
	struct twq_overflow_node *node = submission->spare_node;

	if (request->capacity->spilled >= limit || (!node && submission->has_stepped))
		return -EAGAIN;
	if (!node)
		return twq_step(request, &twq_node_step);
	submission->spare_node = NULL;
	*node = (struct twq_overflow_node){ .capacity = request->capacity,
					    .entry = request->entry };
	twq_add_node(pool, node);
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
static int twq_policy_caller_runs(struct twq_pool *pool, struct twq_submission *submission)
{
	struct twq_request *request = &submission->request;

	if (request->options.may_not_wait)
		return -EAGAIN;
	if (twq_must_keep_order(request))
		return twq_policy_block(pool, submission, TWQ_FOREVER);
	/* A callback that submits its task again would otherwise use up any stack. */
	if (twq_is_nested_deeply())
		return twq_policy_spill(pool, submission, TWQ_MAX_QUEUE);
	twq_count_taken(pool, request->entry);
	twq_count_aside(pool, 1);
	pool->admission.ran_in_caller++;
	return TWQ_RAN_IN_CALLER;
}

static int twq_policy_new_thread(struct twq_pool *pool, struct twq_submission *submission,
				 unsigned int limit, struct twq_deferred *later)
{
	if (twq_must_keep_order(&submission->request))
		return twq_policy_block(pool, submission, TWQ_FOREVER);
	if (submission->has_stepped || twq_one_offs(pool) >= limit || twq_is_paused(pool))
		return -EAGAIN;
	return twq_hand_over(pool, &submission->request, TWQ_ONE_OFF, later);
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

/* For a policy whose step is a callback, which the commit makes. */
static const struct twq_step twq_callback_step = { NULL, NULL };

static int twq_policy_report(struct twq_pool *pool, struct twq_submission *submission,
			     struct twq_deferred *later)
{
	if (submission->has_stepped || !twq_rate_limit(&pool->admission.reports))
		return -EAGAIN;
	twq_defer_callback(pool, later, twq_log_overload)->is_policy = true;
	return twq_step(&submission->request, &twq_callback_step);
}

static void twq_call_on_reject(struct twq_pool *pool, struct twq_callback *callback)
{
	struct twq_submission *submission = callback->entry.arg;
	const struct twq_hooks *hooks = &pool->config.hooks;

	submission->verdict =
		hooks->on_reject(hooks->context, pool, submission->call.fn, submission->call.arg,
				 twq_entry_task(submission->request.entry));
}

/* The hook may also have made room, or shut the pool down. */
static int twq_after_on_reject(struct twq_pool *pool __always_unused, struct twq_request *request,
			       int result __always_unused,
			       struct twq_deferred *later __always_unused)
{
	int verdict = twq_submission_of(request)->verdict;

	return verdict > 0 || verdict == -EAGAIN ? TWQ_AGAIN :
						   twq_answer_after_step(request, verdict);
}

static const struct twq_step twq_reject_step = { NULL, twq_after_on_reject };

static int twq_policy_custom(struct twq_pool *pool, struct twq_submission *submission,
			     struct twq_deferred *later)
{
	struct twq_request *request = &submission->request;
	struct twq_callback *callback;

	if (submission->verdict == TWQ_DISCARDED)
		return twq_policy_discard(pool, request, later);
	if (submission->verdict == TWQ_RAN_IN_CALLER && !pool->config.ordered) {
		/* The hook was this policy's step, and not one of caller-runs. */
		submission->has_stepped &= request->step != &twq_reject_step;
		return twq_policy_caller_runs(pool, submission);
	}
	if (submission->has_stepped)
		return -EAGAIN;
	/* The hook may pass the task to another pool. */
	twq_give_back(pool, request, later);
	callback = twq_defer_callback(pool, later, twq_call_on_reject);
	callback->entry.arg = submission;
	callback->is_policy = true;
	return twq_step(request, &twq_reject_step);
}

static int twq_apply_policy(struct twq_pool *pool, struct twq_submission *submission,
			    const struct twq_policy *policy, struct twq_deferred *later)
{
	if (later->atomic && policy->kind != TWQ_POLICY_DISCARD &&
	    policy->kind != TWQ_POLICY_DISCARD_OLDEST)
		return -EAGAIN;
	switch (policy->kind) {
	case TWQ_POLICY_CALLER_RUNS:
		return twq_policy_caller_runs(pool, submission);
	case TWQ_POLICY_DISCARD:
		return twq_policy_discard(pool, &submission->request, later);
	case TWQ_POLICY_DISCARD_OLDEST:
		return twq_policy_discard_oldest(pool, &submission->request, later);
	case TWQ_POLICY_BLOCK:
		return twq_policy_block(pool, submission, policy->timeout_ns ?: TWQ_FOREVER);
	case TWQ_POLICY_NEW_THREAD:
		return twq_policy_new_thread(pool, submission,
					     policy->limit ?: TWQ_DEFAULT_ONE_OFFS, later);
	case TWQ_POLICY_SPILL:
		return twq_policy_spill(pool, submission, policy->limit ?: TWQ_MAX_QUEUE);
	case TWQ_POLICY_REPORT:
		return twq_policy_report(pool, submission, later);
	case TWQ_POLICY_CUSTOM:
		return twq_policy_custom(pool, submission, later);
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

static void twq_choose_chain(struct twq_pool *pool, struct twq_submission *submission)
{
	struct twq_options *options = &submission->request.options;
	struct twq_frame *frame = twq_current_frame();

	memset(submission->chain, 0, sizeof(submission->chain));
	if (options->wait) {
		submission->chain[0].kind = TWQ_POLICY_BLOCK;
	} else if (!twq_is_called_by_policy(pool)) {
		memcpy(submission->chain, pool->config.policy, sizeof(submission->chain));
		options->may_not_wait |= frame && frame->must_not_wait;
	}
	submission->has_chain = true;
}

static int twq_apply_policies(struct twq_pool *pool, struct twq_submission *submission,
			      struct twq_deferred *later)
{
	if (!submission->has_chain)
		twq_choose_chain(pool, submission);
	while (submission->position < twq_chain_length(submission->chain)) {
		int ret = twq_apply_policy(pool, submission,
					   &submission->chain[submission->position], later);

		if (!twq_passes_on(ret)) {
			submission->has_stepped = true;
			return ret;
		}
		twq_next_policy(submission, ret);
	}
	return submission->refusal;
}

#endif
