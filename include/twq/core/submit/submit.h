/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Submitting: the usual path under the in-lock alone, and the rounds of any other. */
#ifndef TWQ_CORE_SUBMIT_SUBMIT_H
#define TWQ_CORE_SUBMIT_SUBMIT_H

#include <twq/core/submit/policy.h>

/* How many tasks of a batch go in before others get a turn at the locks. */
#define TWQ_TASKS_PER_LOCK 1024

static int twq_decide(struct twq_pool *pool, struct twq_submission *submission,
		      struct twq_deferred *later)
{
	int ret = twq_offer(pool, &submission->request, later);

	if (ret == -EAGAIN && !submission->request.refusal)
		ret = twq_apply_policies(pool, submission, later);
	/* A task that was taken after a failed start is owed another try, by the commit. */
	later->may_not_start = later->fails_tasks;
	return ret;
}

static noinline void twq_run_in_caller(struct twq_pool *pool, const struct twq_request *request,
				       struct twq_deferred *later)
{
	struct twq_run run = { .entry = request->entry, .signals = request->options.signals };

	twq_commit_and_run(pool, &run, 0, later);
}

/*
 * Takes the pool locked, and returns with it unlocked. Each round makes one decision under the
 * locks. If that is a step, it is done with the pool unlocked, and another round follows.
 */
static int twq_commit_and_submit(struct twq_pool *pool, struct twq_entry entry,
				 const struct twq_options *options, struct twq_deferred *later)
{
	struct twq_submission submission;
	struct twq_request *request = &submission.request;
	int ret;

	/* What comes before is set here, and what comes after is written before it is read. */
	memset((char *)&submission + offsetof(struct twq_submission, request.step), 0,
	       offsetof(struct twq_submission, chain) -
		       offsetof(struct twq_submission, request.step));
	request->entry = entry;
	request->options = *options;
	request->capacity = twq_run_queue(pool);
	submission.call = twq_entry_call(entry);
	submission.refusal = -EAGAIN;
	later->atomic = options->atomic;

	ret = twq_decide(pool, &submission, later);
	while (ret == TWQ_STEP) {
		const struct twq_step *step = request->step;

		twq_add_hold(pool);
		twq_commit(pool, later);
		ret = step->unlocked ? step->unlocked(pool, request) : 0;
		twq_begin(pool, later);
		twq_remove_hold(pool);
		later->may_not_start = request->start_failed;
		ret = step->locked ? step->locked(pool, request, ret, later) : ret ?: TWQ_AGAIN;
		if (ret == TWQ_AGAIN)
			ret = twq_decide(pool, &submission, later);
	}

	if (submission.spare_node)
		twq_free_array(submission.spare_node, 1, sizeof(*submission.spare_node));
	if (ret > 0)
		twq_trace(reject, pool, &submission.call, ret);
	if (ret < 0 && ret != -EBUSY)
		twq_count_refused(pool, submission.call, ret);
	if (ret < 0)
		twq_give_back(pool, request, later);
	if (ret == TWQ_RAN_IN_CALLER)
		twq_run_in_caller(pool, request, later);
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
	twq_lock(&pool->out_lock);
	return twq_commit_and_submit(pool, entry, options, &later);
}

/* Returns true with the in-lock dropped, or false with it held for twq_submit_without_credit(). */
static __always_inline bool twq_submit_on_credit(struct twq_pool *pool, struct twq_entry entry)
{
	twq_lock(&pool->in_lock);
	if (!twq_enqueue_on_credit(pool, entry))
		return false;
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

/* The try changes nothing, so a shutdown that comes in the middle of it can still refuse the task. */
static noinline int twq_try_and_submit(struct twq_pool *pool, struct twq_task *task)
{
	struct twq_options options = { .result = -EAGAIN };

	twq_might_sleep();
	/* Pairs with twq_task_release(). */
	if (twq_is_running(pool) && twq_task_is_free(task, twq_load_acquire(&task->word)))
		options.result = task->type->try_now(task);
	options.is_resolved = options.result != -EAGAIN;
	return twq_submit_by(pool, task, &options);
}

int twq_submit(struct twq_pool *pool, struct twq_task *task)
{
	if (twq_can_run(task) && unlikely(task->type))
		return twq_try_and_submit(pool, task);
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

/* twq_enqueue_on_credit() with @options, whose claimed() the caller knows will not refuse. */
static __always_inline bool twq_enqueue_with(struct twq_pool *pool, struct twq_task *task,
					     const struct twq_options *options)
{
	twq_assert_locked(pool);
	if (!twq_enqueue_on_credit(pool, twq_entry_of(task)))
		return false;
	task->traits = options->is_urgent ? TWQ_URGENT : 0;
	if (options->claimed)
		options->claimed(options, task);
	return true;
}

static inline void twq_unwind_hold(struct twq_pool **guard)
{
	struct twq_deferred later;

	if (*guard) {
		twq_begin(*guard, &later);
		twq_remove_hold(*guard);
		twq_commit(*guard, &later);
	}
}

/* twq_commit_and_submit(), after which the pool is locked again. The task may end this thread. */
static int twq_submit_and_begin(struct twq_pool *pool, struct twq_task *task,
				const struct twq_options *options, struct twq_deferred *later)
{
	struct twq_pool *guard twq_on_unwind(twq_unwind_hold) = pool;
	int ret;

	twq_add_hold(pool);
	ret = twq_commit_and_submit(pool, twq_entry_of(task), options, later);
	twq_store(&guard, NULL);
	twq_begin(pool, later);
	twq_remove_hold(pool);
	return ret;
}

/* Submits tasks to the run queue in order until one is refused, and counts the others in @taken. */
static int twq_submit_many(struct twq_pool *pool, const struct twq_options *options,
			   struct twq_task *const *tasks, size_t count, size_t *taken)
{
	struct twq_deferred later;
	int ret = 0;

	twq_might_sleep();
	twq_begin(pool, &later);
	for (*taken = 0; *taken < count; ++*taken) {
		struct twq_task *task = tasks[*taken];

		if (!twq_can_run(task)) {
			ret = -EINVAL;
			break;
		}
		if (twq_enqueue_with(pool, task, options)) {
			/* Also after the first, so that a worker wakes while the rest go in. */
			if (*taken % TWQ_TASKS_PER_LOCK == 0 &&
			    count - *taken > TWQ_TASKS_PER_LOCK / 8)
				twq_commit_and_begin(pool, &later);
			continue;
		}
		if (*taken + 1 == count) {
			ret = twq_commit_and_submit(pool, twq_entry_of(task), options, &later);
			*taken += ret >= 0;
			return min(ret, 0);
		}
		ret = twq_submit_and_begin(pool, task, options, &later);
		if (ret < 0)
			break;
	}
	twq_commit(pool, &later);
	return min(ret, 0);
}

int twq_submit_batch(struct twq_pool *pool, struct twq_task *const *tasks, size_t count,
		     size_t *taken)
{
	size_t ignored;

	return twq_submit_many(pool, &twq_no_options, tasks, count, taken ?: &ignored);
}

int twq_kick(struct twq_pool *pool, struct twq_task *task)
{
	struct twq_options options = { .is_urgent = true, .atomic = TWQ_HAS_ATOMIC_CONTEXT };
	struct twq_deferred later;
	int ret = -ESHUTDOWN;

	if (!twq_can_run(task))
		return -EINVAL;
	twq_begin(pool, &later);
	later.atomic = options.atomic;
	/* A task that is pending cannot be made new, but is refused all the same. */
	if (!twq_is_open(pool) && !twq_task_is_free(task, twq_load_acquire(&task->word)))
		twq_count_refused(pool, twq_entry_of(task), ret);
	else if (twq_owner_of(task) == pool)
		ret = twq_kick_pending(pool, task, &later);
	else
		return twq_commit_and_submit(pool, twq_entry_of(task), &options, &later);
	twq_commit(pool, &later);
	return ret;
}

/*
 * Gives a plain task to a worker that is idle, or to a new one. If there is neither, it does nothing
 * and returns false, so the task never waits behind others and meets no policy.
 */
static inline bool twq_recruit(struct twq_pool *pool, struct twq_task *task)
{
	struct twq_deferred later;
	bool is_taken;
	int spare;

	twq_begin(pool, &later);
	spare = twq_spare_workers(pool);
	is_taken = twq_is_running(pool) && !twq_queue_overflows(pool) && !twq_is_paused(pool) &&
		   (spare > 0 || (!spare && twq_workers(pool) < pool->config.max)) &&
		   twq_task_claim(task, pool);
	if (is_taken) {
		if (!spare)
			twq_add_worker(pool, &later);
		twq_count_taken(pool, twq_entry_of(task));
		twq_enqueue(pool, twq_entry_of(task));
	}
	twq_commit(pool, &later);
	return is_taken;
}

#endif
