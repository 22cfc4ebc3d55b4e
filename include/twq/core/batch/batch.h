/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Submitting many tasks while locking the pool once. */
#ifndef TWQ_CORE_BATCH_BATCH_H
#define TWQ_CORE_BATCH_BATCH_H

#include <twq/core/submit/submit.h>

/* How many tasks a loop deals with before others get a turn at the locks. */
#define TWQ_TASKS_PER_LOCK 1024

/* Queues a task on credit, with @options, whose claimed() the caller knows will not refuse. */
static __always_inline bool twq_enqueue_with(struct twq_pool *pool, struct twq_task *task,
					     const struct twq_options *options)
{
	twq_assert_locked(pool);
	if (!twq_take_on_credit(pool, twq_entry_of(task)))
		return false;
	twq_enqueue(pool, twq_entry_of(task));
	task->traits = options->is_urgent ? TWQ_URGENT : 0;
	if (options->claimed)
		options->claimed(options, task);
	return true;
}

static inline void twq_unwind_hold(struct twq_pool **guard)
{
	struct twq_deferred later;

	if (*guard) {
		twq_begin_again(*guard, &later);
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
	twq_begin_again(pool, later);
	return ret;
}

/* Submits tasks to the run queue in order until one is refused, and counts the others in @taken. */
static int twq_submit_many(struct twq_pool *pool, const struct twq_options *options,
			   struct twq_task *const *tasks, size_t count, size_t *taken)
{
	struct twq_deferred later;
	size_t ignored;
	int ret = 0;

	twq_might_sleep();
	taken = taken ?: &ignored;
	twq_begin(pool, &later);
	for (*taken = 0; *taken < count; ++*taken) {
		struct twq_task *task = tasks[*taken];
		struct twq_options own;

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
		own = *options;
		own.following = count - *taken - 1;
		if (!own.following) {
			ret = twq_commit_and_submit(pool, twq_entry_of(task), &own, &later);
			*taken += ret >= 0;
			return min(ret, 0);
		}
		ret = twq_submit_and_begin(pool, task, &own, &later);
		if (ret < 0)
			break;
	}
	twq_commit(pool, &later);
	return min(ret, 0);
}

int twq_submit_batch(struct twq_pool *pool, struct twq_task *const *tasks, size_t count,
		     size_t *taken)
{
	return twq_submit_many(pool, &twq_no_options, tasks, count, taken);
}

#endif
