/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Waiting for a time, or for a task, which a worker does by running it if it can. */
#ifndef TWQ_CORE_WAIT_TASK_H
#define TWQ_CORE_WAIT_TASK_H

#include <twq/core/inspect/current.h>
#include <twq/core/layers.h>
#include <twq/core/lib/spin.h>
#include <twq/core/task/run.h>
#include <twq/core/wait/deadlock.h>

/* A waiter follows a chain from its end for each task that it runs, with the pool locked. */
#define TWQ_LONGEST_AWAITED_CHAIN 1024U

/* Set in a child process, whose tasks may belong to pools that have no threads. */
static bool twq_has_forked;

/* Has a task's waiters woken when it ends. Returns false if it has ended already. */
static bool twq_task_flag_waiter(void *key)
{
	struct twq_task *task = key;
	unsigned long word;

	do {
		/* Pairs with twq_task_release(). */
		word = twq_load_acquire(&task->word);
		if (!(word & TWQ_POOL_MASK))
			return false;
	} while (twq_atomic_cas_long(&task->word, word, word | TWQ_HAS_WAITERS) != word);
	return true;
}

/* For a wait that lasts only as long as tasks take to run, so that a long one is a fault. */
static inline void twq_watch_wait(struct twq_wait *wait)
{
	if (wait->deadline == TWQ_FOREVER && wait->signals == TWQ_UNINTERRUPTIBLE)
		wait->signals = TWQ_WATCHED;
}

/* Whether the end of some task of @pool may rightly be far off. */
static inline bool twq_may_wait_for_events(struct twq_pool *pool)
{
	twq_assert_locked(pool);
	return twq_held(pool, TWQ_HOLD_TIME) || twq_held(pool, TWQ_HOLD_EVENT) ||
	       twq_layers_of(pool)->has_periodic_tasks;
}

static bool twq_is_running_here(const struct twq_task *task)
{
	twq_for_each_calling_frame(frame) {
		if (twq_active_task(frame) == task)
			return true;
	}
	return false;
}

/* Whether the caller is, however indirectly, the task's function or its callback. */
static bool twq_is_in_use_here(const struct twq_task *task)
{
	twq_for_each_calling_frame(frame) {
		if (twq_active_task(frame) == task || twq_is_callback_of(frame->callback, task))
			return true;
	}
	return false;
}

/* Whether a wait by the calling thread may run tasks of @pool. */
static bool twq_may_run_inline(struct twq_pool *pool, const struct twq_wait *wait)
{
	const struct twq_frame *frame = wait->frame;

	twq_assert_locked(pool);
	return twq_active_run(frame) && wait->deadline == TWQ_FOREVER && twq_is_worker_of(pool) &&
	       frame->depth < TWQ_MAX_INLINE_DEPTH && !twq_stack_is_low() &&
	       !pool->config.ordered && !twq_is_stopped(pool) && !twq_frame_must_stop(frame);
}

static struct twq_task *twq_follow_chain(struct twq_pool *pool, struct twq_task *task,
					 unsigned int links)
{
	twq_assert_locked(pool);
	for (links = min(links, TWQ_LONGEST_AWAITED_CHAIN); links; links--) {
		struct twq_task *next = task->place == TWQ_HELD && task->holder->ops->awaits ?
						task->holder->ops->awaits(pool, task) :
						NULL;

		if (!next)
			break;
		task = next;
	}
	return task;
}

/* The task that has to run first if @task is to end, which may be itself. */
static struct twq_task *twq_first_awaited(struct twq_pool *pool, struct twq_task *task)
{
	return twq_follow_chain(pool, task, ~0U);
}

static bool twq_can_run_inline(struct twq_pool *pool, const struct twq_task *task)
{
	return !(task->traits & TWQ_REPEATS) && twq_is_runnable(pool, task);
}

static enum twq_own_work twq_task_as_own_work(struct twq_pool *pool, void *key)
{
	struct twq_task *task = twq_owner_of(key) == pool ? twq_first_awaited(pool, key) : NULL;

	if (!task || (task->traits & TWQ_REPEATS))
		return TWQ_NO_WORK;
	if (task->place == TWQ_HELD && task->holder->ops->kind == TWQ_HOLD_TIME)
		return TWQ_WORK_LATER;
	return twq_is_runnable(pool, task) ? TWQ_WORK_NOW : TWQ_NO_WORK;
}

/* Whether a task cannot end before some worker has come free, or has ended a wait of its own. */
static bool twq_task_needs_worker(struct twq_pool *pool, void *key)
{
	struct twq_task *task = key, *first;

	if (twq_owner_of(task) != pool)
		return false;
	first = twq_first_awaited(pool, task);
	if ((task->traits | first->traits) & TWQ_HAS_DEADLINE)
		return false;
	return first->place == TWQ_ON_THREAD || twq_is_runnable(pool, first);
}

/* Takes a task out of the queue, commits, and runs it. */
static noinline void twq_commit_and_run_inline(struct twq_pool *pool, struct twq_task *task,
					       bool inherits_stop, struct twq_deferred *later)
{
	struct twq_run run = { .entry = twq_entry_of(task), .inherits_stop = inherits_stop };
	int64_t queued_at = twq_queued_at(pool, task);

	twq_unqueue(pool, task, later);
	twq_count_aside(pool, 1);
	twq_commit_and_run(pool, &run, queued_at, later);
}

/* Commits, and does twq_wait_on() while watching for deadlock. There is no callback in @later. */
static noinline int twq_commit_and_wait(struct twq_pool *pool, struct twq_stall *stall,
					bool (*must_wait)(void *key), struct twq_wait *wait,
					struct twq_deferred *later)
{
	int ret;

	twq_pool_get(pool);
	twq_stall_begin(pool, stall, wait);
	twq_commit(pool, later);
	wait->key = stall->wake_key;
	ret = twq_wait_on(stall->key, must_wait, wait);
	wait->key = NULL;
	twq_begin(pool, later);
	twq_stall_end(pool, stall, wait);
	twq_commit(pool, later);
	twq_pool_put(pool);
	return ret == -EDEADLK && stall->found_work ? 0 : ret;
}

/* One round of the wait of a thread that might be a worker of the task's pool. */
static int twq_wait_inside_pool(struct twq_task *task, struct twq_wait *wait)
{
	struct twq_stall stall = { .key = task,
				   .persists = twq_task_is_pending,
				   .needs_worker = twq_task_needs_worker,
				   .may_fail = true };
	struct twq_deferred later;
	struct twq_task *first;
	struct twq_pool *pool;

	if (twq_is_in_use_here(task))
		return -EDEADLK;
	pool = twq_lock_owner(task, &later);
	if (!pool)
		return 0;
	if (twq_is_forked(pool)) {
		twq_unlock_pool(pool);
		return -ECHILD;
	}
	first = twq_first_awaited(pool, task);
	if (twq_is_running_here(first) && wait->deadline == TWQ_FOREVER && !task->deadline_ns) {
		twq_unlock_pool(pool);
		return -EDEADLK;
	}
	if (first->place != TWQ_HELD && !(first->traits & TWQ_REPEATS))
		twq_watch_wait(wait);
	stall.own_work = twq_may_run_inline(pool, wait) ? twq_task_as_own_work : NULL;
	if (!stall.own_work || !twq_can_run_inline(pool, first))
		return twq_commit_and_wait(pool, &stall, twq_task_flag_waiter, wait, &later);
	twq_commit_and_run_inline(pool, first, false, &later);
	return 0;
}

static int twq_wait_outside_pools(struct twq_task *task, struct twq_wait *wait)
{
	if (twq_spin_while(twq_task_is_pending, task, wait->deadline))
		return 0;
	/* A pool that the freezer has paused goes on for a waiter that it knows of. */
	if (TWQ_HAS_ATOMIC_CONTEXT)
		return twq_wait_inside_pool(task, wait);
	return twq_wait_on(task, twq_task_flag_waiter, wait);
}

static int twq_task_wait_as(struct twq_task *task, int64_t timeout, enum twq_signals signals)
{
	struct twq_wait wait = {};
	enum twq_task_status state;

	twq_might_sleep();
	if (task->done)
		return -EINVAL;
	if (timeout == TWQ_FOREVER)
		twq_might_wait_for(NULL, task->fn);
	state = twq_task_state(task);
	if (twq_state_is_pending(state))
		wait = twq_wait_for(timeout, signals);
	/* A custom policy makes a task new for a moment, which wakes its waiters. */
	for (; twq_state_is_pending(state); state = twq_task_state(task)) {
		int ret = wait.frame || twq_has_forked ? twq_wait_inside_pool(task, &wait) :
							 twq_wait_outside_pools(task, &wait);

		if (ret)
			return ret;
	}
	return state == TWQ_TASK_NEW ? -EINVAL : 0;
}

int twq_task_wait(struct twq_task *task, int64_t timeout_ns)
{
	return twq_task_wait_as(task, timeout_ns, TWQ_UNINTERRUPTIBLE);
}

int twq_sleep(int64_t duration_ns)
{
	struct twq_wait wait = twq_wait_for(duration_ns, TWQ_UNINTERRUPTIBLE);
	int ret = twq_sleep_through(&wait);

	return ret == -ETIMEDOUT ? 0 : ret;
}

#endif
