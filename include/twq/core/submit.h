/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Submitting: the usual path under the in-lock alone, and the ways to the rest. */
#ifndef TWQ_CORE_SUBMIT_H
#define TWQ_CORE_SUBMIT_H

#include <twq/core/defer.h>
#include <twq/core/shed.h>

/* How many tasks of a batch go in before others get a turn at the locks. */
#define TWQ_TASKS_PER_LOCK 1024
#define TWQ_TASKS_PER_WAKE 128

static inline bool twq_can_run(const struct twq_task *task)
{
	return task && task->fn;
}

/* Needs the pool locked, and may unlock it meanwhile. */
static int twq_submit_locked(struct twq_pool *pool, struct twq_request *request)
{
	/* A task that a policy has ended may be gone. */
	struct twq_entry call = twq_entry_call(request->entry);
	int ret = twq_offer(pool, request);

	if (ret == -EAGAIN && request->patience)
		ret = twq_block(pool, request, request->patience);
	else if (ret == -EAGAIN)
		ret = twq_apply_policies(pool, request);
	if (ret > 0)
		twq_trace(reject, pool, &call, ret);
	if (ret < 0) {
		if (ret != -EBUSY)
			twq_count_refused(pool, call, ret);
		twq_unclaim(pool, request);
	}
	return ret;
}

/* Needs the in-lock, and drops it. */
static noinline int twq_submit_slowly(struct twq_pool *pool, struct twq_request *request)
{
	int ret;

	twq_lock_rest(pool);
	ret = twq_submit_locked(pool, request);
	twq_unlock_from(pool, request->atomic);
	return ret;
}

/* Needs the in-lock, and credit. */
static __always_inline void twq_spend_credit(struct twq_pool *pool, struct twq_entry entry)
{
	pool->in.credit--;
	twq_count_taken(pool, entry);
	twq_enqueue(pool, entry);
}

/* Needs the in-lock. True if the entry is in the ring; otherwise nothing has changed. */
static __always_inline bool twq_enqueue_on_credit(struct twq_pool *pool, struct twq_entry entry)
{
	struct twq_task *task = twq_entry_task(entry);

	if (unlikely(!twq_has_credit(pool) ||
		     (task &&
		      (task->deadline_ns || twq_is_external(task) || !twq_task_claim(task, pool)))))
		return false;
	twq_spend_credit(pool, entry);
	return true;
}

/* Returns true with the in-lock dropped, or false with it held, for twq_submit_slowly(). */
static __always_inline bool twq_submit_quickly(struct twq_pool *pool, struct twq_entry entry)
{
	twq_lock(&pool->in.lock);
	if (!twq_enqueue_on_credit(pool, entry))
		return false;
	twq_unlock_and_summon(pool);
	return true;
}

/* Needs the in-lock, and drops it. */
static noinline int twq_execute_without_credit(struct twq_pool *pool, struct twq_entry entry)
{
	int ret = twq_take_short_cut(pool, entry);

	return ret != TWQ_NO_SHORT_CUT ?
		       ret :
		       twq_submit_slowly(pool, &(struct twq_request){ .entry = entry });
}

int twq_execute(struct twq_pool *pool, twq_fn fn, void *arg)
{
	struct twq_entry entry = { fn, arg };
	int ret;

	twq_might_sleep();
	if (unlikely(!fn))
		return -EINVAL;
	ret = twq_shed_without_lock(pool, entry);
	if (ret != TWQ_NO_SHORT_CUT)
		return ret;
	return twq_submit_quickly(pool, entry) ? 0 : twq_execute_without_credit(pool, entry);
}

static __always_inline int twq_submit_as(struct twq_pool *pool, struct twq_task *task,
					 enum twq_signals signals, bool may_not_wait)
{
	twq_might_sleep();
	if (unlikely(!twq_can_run(task)))
		return -EINVAL;
	if (twq_submit_quickly(pool, twq_entry_of(task)))
		return 0;
	return twq_submit_slowly(pool, &(struct twq_request){
					       .entry = twq_entry_of(task),
					       .signals = signals,
					       .may_not_wait = may_not_wait,
				       });
}

/*
 * Work that the engine finds done at once needs only its continuation. The try only
 * reads, so a shutdown that comes in the middle of it can still refuse the task.
 */
static noinline int twq_submit_external(struct twq_pool *pool, struct twq_task *task)
{
	struct twq_request request = { .entry = twq_entry_of(task), .result = -EAGAIN };

	if (twq_pool_state(pool) == TWQ_RUNNING &&
	    twq_task_is_free(task, twq_load_acquire(&task->word)) &&
	    ((task->flags & TWQ_HAS_TIMEOUT) || !twq_is_overdue(task)))
		request.result = pool->external.engine->try_now(task);
	request.is_done = request.result != -EAGAIN;
	twq_lock(&pool->in.lock);
	if (!request.is_done || !task->done || !twq_has_credit(pool) || twq_is_overdue(task) ||
	    !twq_task_claim(task, pool))
		return twq_submit_slowly(pool, &request);
	twq_decide(task, request.result);
	task->traits = TWQ_URGENT;
	twq_spend_credit(pool, request.entry);
	twq_unlock_and_summon(pool);
	return 0;
}

int twq_submit(struct twq_pool *pool, struct twq_task *task)
{
	if (twq_can_run(task) && unlikely(twq_is_external(task)))
		return twq_submit_external(pool, task);
	return twq_submit_as(pool, task, TWQ_UNINTERRUPTIBLE, false);
}

int twq_try_submit(struct twq_pool *pool, struct twq_task *task)
{
	return twq_submit_as(pool, task, TWQ_UNINTERRUPTIBLE, true);
}

int twq_submit_timed(struct twq_pool *pool, struct twq_task *task, int64_t timeout_ns)
{
	struct twq_patience patience;

	twq_might_sleep();
	if (!twq_can_run(task))
		return -EINVAL;
	if (twq_submit_quickly(pool, twq_entry_of(task)))
		return 0;
	patience = twq_patience(timeout_ns, TWQ_UNINTERRUPTIBLE);
	return twq_submit_slowly(
		pool, &(struct twq_request){ .entry = twq_entry_of(task), .patience = &patience });
}

/* Needs the pool locked. twq_enqueue_on_credit(), for a task that is to be as @model says. */
static __always_inline bool twq_enqueue_like(struct twq_pool *pool, const struct twq_request *model,
					     struct twq_task *task)
{
	if (!twq_enqueue_on_credit(pool, twq_entry_of(task)))
		return false;
	task->traits = model->continues ? TWQ_URGENT : 0;
	twq_join_group(model->group, task);
	return true;
}

/* Needs the pool locked, and may unlock it meanwhile. Keeps the credit up to date. */
static int twq_submit_one_of_many(struct twq_pool *pool, const struct twq_request *model,
				  struct twq_task *task)
{
	struct twq_request request;
	int ret;

	if (!twq_can_run(task))
		return -EINVAL;
	if (twq_enqueue_like(pool, model, task))
		return 0;
	request = *model;
	request.entry = twq_entry_of(task);
	ret = twq_submit_locked(pool, &request);
	twq_grant_credit(pool);
	return ret;
}

/* Submits each task as @model says, and counts them in @taken. Its group cannot be cancelled. */
static int twq_submit_many(struct twq_pool *pool, const struct twq_request *model,
			   struct twq_task *const *tasks, size_t count, size_t *taken)
{
	int ret = 0;

	twq_lock_pool(pool);
	for (*taken = 0; *taken < count; ++*taken) {
		ret = twq_submit_one_of_many(pool, model, tasks[*taken]);
		if (ret < 0)
			break;
		/* Also after the first of many, so that a worker wakes while the rest go in. */
		if (*taken % TWQ_TASKS_PER_LOCK == 0 && count - *taken > TWQ_TASKS_PER_WAKE)
			twq_breathe(pool);
	}
	twq_unlock_pool(pool);
	return min(ret, 0);
}

int twq_submit_batch(struct twq_pool *pool, struct twq_task *const *tasks, size_t count,
		     size_t *taken)
{
	size_t ignored;

	return twq_submit_many(pool, &(struct twq_request){}, tasks, count, taken ?: &ignored);
}

#endif
