/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * A submit that could not be settled under the in-lock alone, up to the point where it finds the
 * pool full. Each function here takes the pool locked and leaves it locked. One that has had it
 * unlocked meanwhile returns TWQ_AGAIN, because all that was decided until then may be out of date.
 */
#ifndef TWQ_CORE_SUBMIT_REQUEST_H
#define TWQ_CORE_SUBMIT_REQUEST_H

#include <twq/core/pool/timer_thread.h>

static void twq_unlock_request(struct twq_pool *pool, struct twq_deferred *later)
{
	later->may_not_start = later->fails_tasks;
	twq_commit_and_hold(pool, later);
}

static void twq_relock_request(struct twq_pool *pool, const struct twq_request *request,
			       struct twq_deferred *later)
{
	twq_begin_again(pool, later);
	later->may_not_start = request->start_failed;
}

/* Calls @fn, which gets the pool something that the request needs. Returns its error or TWQ_AGAIN. */
static int twq_do_unlocked(struct twq_pool *pool, const struct twq_request *request,
			   int (*fn)(struct twq_pool *pool), struct twq_deferred *later)
{
	int ret;

	twq_unlock_request(pool, later);
	ret = fn(pool);
	twq_relock_request(pool, request, later);
	return ret ?: TWQ_AGAIN;
}

/* Starts a thread on the request's entry, which so passes the queue. Returns 0 or TWQ_AGAIN. */
static noinline int twq_hand_over(struct twq_pool *pool, struct twq_request *request,
				  enum twq_role role, struct twq_deferred *later)
{
	struct twq_handover handover = { .entry = request->entry, .role = role };
	int ret;

	twq_begin_handover(pool, &handover, later);
	twq_unlock_request(pool, later);
	ret = twq_start_thread(pool, role, &handover);
	twq_relock_request(pool, request, later);
	twq_end_handover(pool, &handover, !ret, later);
	request->start_failed |= ret && role == TWQ_WORKER;
	return ret ? TWQ_AGAIN : 0;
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
		    !twq_leaves_starts(pool, later) && !twq_is_paused(pool) &&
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
	if (needs_worker && twq_is_unbounded(pool))
		return twq_do_unlocked(pool, request, twq_resize_ring, later);
	return -EAGAIN;
}

/* Claims a request's task, and sees to all that it needs before it can be taken. */
static int twq_prepare_task(struct twq_pool *pool, struct twq_request *request,
			    struct twq_task *task, struct twq_deferred *later)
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
	return task->type ? task->type->prepare(pool, request, later) : 0;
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

static int twq_try_admission(struct twq_pool *pool, struct twq_request *request,
			     struct twq_deferred *later)
{
	const struct twq_options *options = &request->options;
	struct twq_task *task = twq_entry_task(request->entry);
	int ret = task ? twq_prepare_task(pool, request, task, later) : 0;

	twq_assert_locked(pool);
	if (ret)
		return ret;
	if (twq_is_stopped(pool) || (!options->continues && !twq_is_open(pool)))
		return -ESHUTDOWN;
	/* The shutdown has been through the held tasks. A holder of work under way allows for that. */
	if (options->hold && !options->continues && !twq_is_running(pool))
		return -ESHUTDOWN;
	if (!task)
		return twq_seek_room(pool, request, later);
	if ((task->deadline_ns || options->needs_timer) && !twq_has_timer_thread(pool)) {
		if (!later->atomic)
			return twq_do_unlocked(pool, request, twq_start_timer_thread, later);
		twq_want_timer_thread(pool);
	}
	ret = twq_take_without_room(pool, request, task, later);
	return ret == -EAGAIN ? twq_seek_room(pool, request, later) : ret;
}

/* Returns what the submit is to, or -EAGAIN if the pool is full. */
static int twq_offer(struct twq_pool *pool, struct twq_request *request, struct twq_deferred *later)
{
	int ret;

	do {
		ret = twq_try_admission(pool, request, later);
	} while (ret == TWQ_AGAIN);
	return ret;
}

/* Whether twq_offer(), which has returned @ret, leaves the task to the policies. */
static inline bool twq_found_full(const struct twq_request *request, int ret)
{
	return ret == -EAGAIN && !request->refusal;
}

/* Makes the task new again, as a refusal does. */
static void twq_give_back(struct twq_pool *pool, struct twq_request *request,
			  struct twq_deferred *later)
{
	if (request->has_claim)
		twq_complete(pool, request->entry.arg, TWQ_TASK_NEW, -ECANCELED, later);
	request->has_claim = false;
}

#endif
