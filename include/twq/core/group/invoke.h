/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Running an array of tasks to its end, or to its first success. */
#ifndef TWQ_CORE_GROUP_INVOKE_H
#define TWQ_CORE_GROUP_INVOKE_H

#include <twq/core/group/group.h>

struct twq_invocation {
	/* Workers write to it for each task, so it shares no cache line with the caller's stack. */
	twq_cache_aligned struct twq_group group;
	twq_cache_aligned struct twq_wait wait;
	struct twq_options options;
	struct twq_task *const *tasks;
	size_t count, taken;
};

static int twq_invocation_begin(struct twq_invocation *call, struct twq_pool *pool,
				unsigned int flags, int64_t timeout)
{
	for (size_t i = 0; i < call->count; i++) {
		if (!twq_can_run(call->tasks[i]) || call->tasks[i]->done)
			return -EINVAL;
		if (twq_task_is_pending(call->tasks[i]))
			return -EBUSY;
	}
	twq_group_init(&call->group, pool, flags);
	call->wait = twq_wait_for(timeout, TWQ_UNINTERRUPTIBLE);
	call->group.flags |= TWQ_INVOKED;
	/* A worker that waited for room might be the one to make it. */
	call->options = twq_member_options(
		&call->group,
		twq_is_member_in(pool) || (twq_is_worker_of(pool) && twq_is_running(pool)));
	call->options.wait = &call->wait;
	call->options.is_one_of_many = true;
	return 0;
}

/*
 * Submits the first tasks that need only a place. A worker that is awake would wait for the out-lock
 * all that time, so they become members under the in-lock alone, and are queued afterwards.
 */
static void twq_invocation_submit_on_credit(struct twq_invocation *call)
{
	struct twq_group *group = &call->group;
	struct twq_pool *pool = group->pool;
	struct twq_list members = {};
	size_t count = 0;

	twq_might_sleep();
	twq_lock(&pool->in_lock);
	/* If all are asleep, it matters more to wake one early. */
	if (twq_sleeping_workers(pool) < twq_workers(pool))
		count = min(call->count, (size_t)TWQ_TASKS_PER_LOCK);
	while (call->taken < count &&
	       twq_take_on_credit(pool, twq_entry_of(call->tasks[call->taken]))) {
		struct twq_task *task = call->tasks[call->taken++];

		task->traits = call->options.is_urgent ? TWQ_URGENT : 0;
		twq_observe(task, &group->observer);
		twq_list_append(&members, &task->member);
	}
	if (!call->taken) {
		twq_unlock(&pool->in_lock);
		return;
	}
	/* Nobody else knows of the group until one of them is queued. */
	group->members = members;
	twq_store(&group->in_use, members.length);
	for (size_t i = 0; i < call->taken; i++)
		twq_enqueue(pool, twq_entry_of(call->tasks[i]));
	twq_unlock_and_wake_worker(pool);
}

static int twq_invocation_submit(struct twq_invocation *call, size_t count)
{
	size_t taken;
	int ret = twq_submit_many(call->group.pool, &call->options, call->tasks + call->taken,
				  count, &taken);

	call->taken += taken;
	return ret;
}

/* Tasks that never got in end as cancelled too, so that none shows the result of an earlier use. */
static void twq_invocation_end(struct twq_invocation *call)
{
	struct twq_pool *pool = call->group.pool;

	for (size_t i = call->taken; i < call->count; i++) {
		struct twq_task *task = call->tasks[i];
		struct twq_deferred later;

		twq_begin(pool, &later);
		if (twq_task_claim(task, pool))
			twq_task_release(task, TWQ_TASK_CANCELLED, -ECANCELED, &later);
		twq_commit(pool, &later);
	}
	twq_group_destroy(&call->group);
	call->group.pool = NULL;
}

/* A task that ran inline has ended the thread, and the group is about to go with the stack. */
static inline void twq_invocation_unwind(struct twq_invocation *call)
{
	if (call->group.pool)
		twq_invocation_end(call);
}

int twq_invoke_all(struct twq_pool *pool, struct twq_task *const *tasks, size_t count,
		   int64_t timeout_ns)
{
	struct twq_invocation call twq_on_unwind(twq_invocation_unwind) = { .tasks = tasks,
									    .count = count };
	int ret = twq_invocation_begin(&call, pool, 0, timeout_ns);

	if (ret)
		return ret;
	twq_invocation_submit_on_credit(&call);
	if (call.taken < count)
		ret = twq_invocation_submit(&call, count - call.taken);
	ret = ret ?: twq_group_wait_with(&call.group, &call.wait);
	twq_invocation_end(&call);
	return ret;
}

/* Returns the index of the first success, or the last failure. */
static long twq_invocation_race(struct twq_invocation *call)
{
	struct twq_wait none = { .deadline = 0 };
	long failure = -ECANCELED;

	for (;;) {
		bool more = call->taken < call->count;
		struct twq_task *task = NULL;
		int ret = twq_group_next_with(&call->group, &task, more ? &none : &call->wait);
		long index = 0;

		if (ret && more)
			ret = twq_invocation_submit(call, 1);
		if (ret)
			return ret == -ENOENT ? failure : ret;
		if (task && twq_task_state(task) == TWQ_TASK_DONE) {
			while (call->tasks[index] != task)
				index++;
			return index;
		}
		if (task)
			failure = task->result;
	}
}

long twq_invoke_any(struct twq_pool *pool, struct twq_task *const *tasks, size_t count,
		    int64_t timeout_ns)
{
	struct twq_invocation call twq_on_unwind(twq_invocation_unwind) = { .tasks = tasks,
									    .count = count };
	long ret = count ? twq_invocation_begin(&call, pool, TWQ_COLLECT, timeout_ns) : -EINVAL;

	if (ret)
		return ret;
	ret = twq_invocation_race(&call);
	twq_invocation_end(&call);
	return ret;
}

#endif
