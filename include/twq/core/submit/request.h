/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * A submit that could not be settled under the in-lock alone, up to the point where it finds the
 * pool full. Each function here is called with the pool locked. One that needs it unlocked names a
 * step, and twq_commit_and_submit() does that between two rounds.
 */
#ifndef TWQ_CORE_SUBMIT_REQUEST_H
#define TWQ_CORE_SUBMIT_REQUEST_H

#include <twq/core/pool/timer_thread.h>
#include <twq/core/queue/size.h>

/* A request, with what it has to remember from one round to the next. */
struct twq_submission {
	struct twq_request request;
	struct twq_entry
		call; /* the entry's function and argument; a task that is taken may be gone */
	unsigned int position; /* in @chain, of the policy that has the task */
	bool has_chain;
	bool has_stepped; /* that policy has had a step */
	int verdict; /* of the on_reject hook, if that is the policy */
	int refusal; /* by the policy before it */
	struct twq_overflow_node *spare_node; /* for a spill; it is freed if that does not happen */

	struct twq_policy chain[TWQ_POLICY_CHAIN]; /* a copy, since the settings may change */
	union {
		struct twq_handover handover;
		struct twq_storage_plan plan;
		unsigned int seen_finished;
	};
	struct twq_overflow_node node; /* this and the rest are for a wait for room */
	int64_t backoff_ns;
	struct twq_wait wait;
	struct twq_stall stall;
};

static inline struct twq_submission *twq_submission_of(struct twq_request *request)
{
	return container_of(request, struct twq_submission, request);
}

static inline int twq_step(struct twq_request *request, const struct twq_step *step)
{
	request->step = step;
	return TWQ_STEP;
}

/* Makes the task new again, as a refusal does. */
static void twq_give_back(struct twq_pool *pool, struct twq_request *request,
			  struct twq_deferred *later)
{
	if (request->has_claim)
		twq_complete(pool, request->entry.arg, TWQ_TASK_NEW, -ECANCELED, later);
	request->has_claim = false;
}

static int twq_step_start_timer(struct twq_pool *pool, struct twq_request *request __always_unused)
{
	return twq_start_timer_thread(pool);
}

static const struct twq_step twq_timer_step = { twq_step_start_timer, NULL };

static int twq_step_grow_ring(struct twq_pool *pool, struct twq_request *request)
{
	return twq_grow_ring(pool, twq_submission_of(request)->plan);
}

static const struct twq_step twq_ring_step = { twq_step_grow_ring, NULL };

static int twq_step_start_thread(struct twq_pool *pool, struct twq_request *request)
{
	struct twq_handover *handover = &twq_submission_of(request)->handover;

	return twq_start_thread(pool, handover->role, handover);
}

static int twq_after_thread_start(struct twq_pool *pool, struct twq_request *request, int result,
				  struct twq_deferred *later)
{
	struct twq_handover *handover = &twq_submission_of(request)->handover;

	twq_end_handover(pool, handover, !result, later);
	request->start_failed |= result && handover->role == TWQ_WORKER;
	return result ? TWQ_AGAIN : 0;
}

static const struct twq_step twq_thread_step = { twq_step_start_thread, twq_after_thread_start };

/* Starts a thread on the request's entry, which so passes the queue. */
static int twq_hand_over(struct twq_pool *pool, struct twq_request *request, enum twq_role role,
			 struct twq_deferred *later)
{
	struct twq_handover *handover = &twq_submission_of(request)->handover;

	*handover = (struct twq_handover){ .entry = request->entry, .role = role };
	twq_begin_handover(pool, handover, later);
	return twq_step(request, &twq_thread_step);
}

/* Any room goes to those who are waiting for it already. */
static int twq_seek_room(struct twq_pool *pool, struct twq_request *request,
			 struct twq_deferred *later)
{
	struct twq_capacity *capacity = request->capacity;
	bool needs_worker = capacity == twq_run_queue(pool);

	twq_serve(pool, capacity, later);
	if (twq_overflow_is_empty(capacity)) {
		if (needs_worker && twq_admit(pool, !later->may_not_start) == TWQ_START_WORKER &&
		    !later->atomic && !twq_is_paused(pool) &&
		    !(pool->config.ordered && twq_queue_length(pool)))
			return twq_hand_over(pool, request, TWQ_WORKER, later);
		if (capacity->ops->has_room(pool, capacity, false, later)) {
			twq_count_taken(pool, request->entry);
			capacity->ops->put(pool, capacity, request->entry, later);
			return 0;
		}
	}
	if (needs_worker && !twq_workers(pool))
		return -ENOMEM;
	if (!needs_worker || !twq_is_unbounded(pool))
		return -EAGAIN;
	twq_submission_of(request)->plan = twq_plan_storage(pool, true);
	return twq_step(request, &twq_ring_step);
}

/* Claims a request's task, and sees to all that it needs before it can be taken. */
static int twq_prepare_task(struct twq_pool *pool, struct twq_request *request,
			    struct twq_task *task)
{
	struct twq_options *options = &request->options;

	if (!request->has_claim) {
		if (!twq_task_claim(task, pool))
			return -EBUSY;
		request->has_claim = true;
		request->refusal = options->claimed ? options->claimed(options, task) : 0;
		if (request->refusal)
			return request->refusal;
	}
	/* It was kicked while its thread failed to start. */
	if (task->traits & TWQ_URGENT) {
		options->is_urgent = true;
		options->continues = true;
	}
	return task->type ? task->type->prepare(pool, request) : 0;
}

static bool twq_is_nested_deeply(void)
{
	struct twq_frame *frame = twq_current_frame();

	return frame &&
	       ((frame->callback && frame->depth >= TWQ_MAX_INLINE_DEPTH) || twq_stack_is_low());
}

/* Takes a task that needs no room now. Returns -EAGAIN if it does. */
static int twq_take_without_room(struct twq_pool *pool, struct twq_request *request,
				 struct twq_task *task, struct twq_deferred *later)
{
	const struct twq_options *options = &request->options;
	enum twq_task_status why = later->atomic ? TWQ_TASK_NEW : twq_reason_not_to_run(pool, task);

	/* Ending it here calls back, and a callback that submits again must not use up the stack. */
	if (why == TWQ_TASK_EXPIRED && (options->needs_timer || twq_is_nested_deeply()))
		why = TWQ_TASK_NEW;
	/* A holder that needs the task's timer for itself sees to the deadline too. */
	if (!why && !options->needs_timer)
		twq_arm_deadline(pool, task);
	if (!why && !options->hold && !options->is_resolved && !options->is_urgent)
		return -EAGAIN;
	twq_count_taken(pool, request->entry);
	if (why)
		twq_drop(pool, request->entry, why, later);
	else if (options->is_resolved)
		twq_resolve(pool, task, options->result, false, later);
	else if (options->hold)
		options->hold(pool, options, task, later);
	else
		twq_dispatch(pool, task, later);
	return 0;
}

/* Returns what the submit is to, TWQ_STEP, or -EAGAIN if the pool is full. */
static int twq_offer(struct twq_pool *pool, struct twq_request *request, struct twq_deferred *later)
{
	struct twq_task *task = twq_entry_task(request->entry);
	int ret = task ? twq_prepare_task(pool, request, task) : 0;

	twq_assert_locked(pool);
	if (ret)
		return ret;
	if (twq_is_stopped(pool) || (!request->options.continues && !twq_is_open(pool)))
		return -ESHUTDOWN;
	/* The shutdown has been through the held tasks. A holder of work under way allows for that. */
	if (request->options.hold && !request->options.continues && !twq_is_running(pool))
		return -ESHUTDOWN;
	if (!task)
		return twq_seek_room(pool, request, later);
	if ((task->deadline_ns || request->options.needs_timer) && !twq_has_timer_thread(pool)) {
		if (!later->atomic)
			return twq_step(request, &twq_timer_step);
		twq_want_timer_thread(pool);
	}
	ret = twq_take_without_room(pool, request, task, later);
	return ret == -EAGAIN ? twq_seek_room(pool, request, later) : ret;
}

#endif
