/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Submitting: the usual path under the in-lock alone, and the path of any other. */
#ifndef TWQ_CORE_SUBMIT_SUBMIT_H
#define TWQ_CORE_SUBMIT_SUBMIT_H

#include <twq/core/submit/block.h>

static noinline void twq_run_in_caller(struct twq_pool *pool, const struct twq_request *request,
				       struct twq_deferred *later)
{
	struct twq_run run = { .entry = request->entry, .signals = request->options.signals };

	twq_commit_and_run(pool, &run, 0, later);
}

/* Takes the pool locked, and returns with it unlocked. */
static int twq_commit_and_submit(struct twq_pool *pool, struct twq_entry entry,
				 const struct twq_options *options, struct twq_deferred *later)
{
	struct twq_request request = {
		.entry = entry,
		.call = twq_entry_call(entry),
		.options = *options,
		.capacity = twq_run_queue(pool),
	};
	int ret;

	later->atomic = options->atomic;
	ret = twq_offer(pool, &request, later);
	if (twq_found_full(&request, ret))
		ret = options->wait ? twq_wait_for_room(pool, &request, options->wait, later) :
				      pool->layers->reject(pool, &request, later);
	/* A task that was taken after a failed start is owed another try, by the commit. */
	later->may_not_start = later->fails_tasks;

	if (ret > 0)
		twq_trace(reject, pool, &request.call, ret);
	if (ret < 0 && ret != -EBUSY)
		twq_count_refused(pool, request.call, ret);
	if (ret < 0)
		twq_give_back(pool, &request, later);
	if (ret == TWQ_RAN_IN_CALLER)
		twq_run_in_caller(pool, &request, later);
	else
		twq_commit(pool, later);
	return ret;
}

/* Takes the in-lock, which the caller holds, as the first of the pool's. */
static noinline int twq_submit_without_credit(struct twq_pool *pool, struct twq_entry entry,
					      const struct twq_options *options)
{
	struct twq_deferred later;

	twq_deferred_init(&later);
	twq_lock_rest_of_pool(pool);
	return twq_commit_and_submit(pool, entry, options, &later);
}

/* Returns true with the in-lock dropped, or false with it held for twq_submit_without_credit(). */
static __always_inline bool twq_submit_on_credit(struct twq_pool *pool, struct twq_entry entry)
{
	twq_lock(&pool->in_lock);
	if (!twq_take_on_credit(pool, entry))
		return false;
	twq_enqueue(pool, entry);
	twq_unlock_and_wake_worker(pool);
	return true;
}

static const struct twq_options twq_no_options;

int twq_execute(struct twq_pool *pool, twq_fn fn, void *arg)
{
	struct twq_entry entry = { fn, arg };

	twq_might_sleep();
	if (unlikely(!fn))
		return -EINVAL;
	return twq_submit_on_credit(pool, entry) ?
		       0 :
		       twq_submit_without_credit(pool, entry, &twq_no_options);
}

/* For @options that matter only when the pool is full. */
static __always_inline int twq_submit_as(struct twq_pool *pool, struct twq_task *task,
					 const struct twq_options *options)
{
	if (!options->atomic)
		twq_might_sleep();
	if (unlikely(!twq_can_run(task)))
		return -EINVAL;
	if (twq_submit_on_credit(pool, twq_entry_of(task)))
		return 0;
	return twq_submit_without_credit(pool, twq_entry_of(task), options);
}

/* For any @options. */
static inline int twq_submit_by(struct twq_pool *pool, struct twq_task *task,
				const struct twq_options *options)
{
	if (!twq_can_run(task))
		return -EINVAL;
	twq_lock(&pool->in_lock);
	return twq_submit_without_credit(pool, twq_entry_of(task), options);
}

int twq_submit(struct twq_pool *pool, struct twq_task *task)
{
	if (twq_can_run(task) && unlikely(task->type) && task->type->submit)
		return task->type->submit(pool, task);
	return twq_submit_as(pool, task, &twq_no_options);
}

int twq_try_submit(struct twq_pool *pool, struct twq_task *task)
{
	static const struct twq_options options = { .may_not_wait = true };

	return twq_submit_as(pool, task, &options);
}

int twq_submit_timed(struct twq_pool *pool, struct twq_task *task, int64_t timeout_ns)
{
	struct twq_wait wait;

	twq_might_sleep();
	if (!twq_can_run(task))
		return -EINVAL;
	if (twq_submit_on_credit(pool, twq_entry_of(task)))
		return 0;
	wait = twq_wait_for(timeout_ns, TWQ_UNINTERRUPTIBLE);
	return twq_submit_without_credit(pool, twq_entry_of(task),
					 &(struct twq_options){ .wait = &wait });
}

#endif
