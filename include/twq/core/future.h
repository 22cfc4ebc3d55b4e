/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Waiting for a task, which a worker does by running it if it can. */
#ifndef TWQ_CORE_FUTURE_H
#define TWQ_CORE_FUTURE_H

#include <twq/core/owner.h>
#include <twq/core/run.h>

#define TWQ_TASK_SPIN_NS (5 * TWQ_USEC)

/* Set in a child process, whose tasks may belong to pools that have no threads. */
static bool twq_has_forked;

static bool twq_task_flag_waiter(void *key)
{
	struct twq_task *task = key;
	unsigned int word;

	do {
		/* Pairs with twq_task_release(). */
		word = twq_load_acquire(&task->word);
		if (!twq_word_is_pending(word))
			return false;
	} while (twq_atomic_cas(&task->word, word, word | TWQ_HAS_WAITERS) != word);
	return true;
}

static bool twq_task_is_awaited(void *task)
{
	return twq_task_is_pending(task);
}

static bool twq_is_calling_back(const struct twq_frame *frame, const struct twq_task *task)
{
	return frame->ending == task && (twq_load(&task->flags) & TWQ_HAS_CALLED_BACK) &&
	       frame->incarnation == task->incarnation;
}

/* Whether the caller is, however indirectly, the task's function or its callback. */
static bool twq_is_in_use_here(const struct twq_task *task)
{
	for (struct twq_frame *frame = twq_current_frame(); frame; frame = frame->outer) {
		if (twq_is_calling_back(frame, task) ||
		    (frame->running && twq_entry_task(frame->entry) == task))
			return true;
	}
	return false;
}

/* A short task ends sooner than a thread could sleep and be woken. */
static void twq_spin_while(bool (*must_wait)(void *key), void *key,
			   const struct twq_patience *patience)
{
	int64_t deadline;

	if (!twq_has_other_cpus())
		return;
	deadline = min(patience->deadline, twq_deadline(TWQ_TASK_SPIN_NS));
	while (must_wait(key) && !twq_has_passed(deadline))
		twq_cpu_relax();
}

/* Whether a wait by the calling thread may run tasks of @pool. Needs the pool locked. */
static bool twq_may_help(struct twq_pool *pool, const struct twq_patience *patience)
{
	const struct twq_frame *frame = patience->frame;

	return frame && patience->deadline == TWQ_FOREVER && twq_is_worker_of(pool) &&
	       !frame->in_callback && frame->depth < TWQ_MAX_INLINE_DEPTH && !twq_stack_is_low() &&
	       !pool->config.ordered && twq_pool_state(pool) < TWQ_STOP &&
	       !twq_frame_must_stop(frame);
}

/* Needs the pool locked. */
static bool twq_lacks_only_a_worker(const struct twq_task *task)
{
	if (task->traits & TWQ_PERIODIC)
		return false;
	if (task->place == TWQ_IN_TICKET)
		return !twq_is_external(task) && !((struct twq_ticket *)task->at.holder)->parker;
	return task->place == TWQ_IN_RING || task->place == TWQ_IN_WORKER_LINE;
}

/* Needs the pool locked, and unlocks it meanwhile. */
static void twq_run_inline(struct twq_pool *pool, struct twq_task *task)
{
	int64_t queued_at =
		task->place == TWQ_IN_RING ? twq_ring_stamp(&pool->ring, task->at.slot) : 0;

	twq_unqueue(pool, task);
	pool->elsewhere++;
	twq_run_elsewhere(pool, twq_entry_of(task), TWQ_UNINTERRUPTIBLE, queued_at);
}

/* twq_wait_on(), watching for deadlock. Needs the pool locked and referenced, and unlocks it meanwhile. */
static int twq_stalled_wait(struct twq_pool *pool, struct twq_stall *stall,
			    bool (*must_wait)(void *key), struct twq_patience *patience)
{
	int ret;

	twq_stall_begin(pool, stall, patience);
	pool->task_waiters++;
	twq_unlock_pool(pool);
	ret = twq_wait_on(stall->key, must_wait, patience);
	twq_lock_pool(pool);
	pool->task_waiters--;
	twq_stall_end(pool, stall, patience);
	return ret == -EDEADLK && stall->is_to_retry ? 0 : ret;
}

/* A task that ran inline has ended the thread. */
static inline void twq_unwind_owner(struct twq_pool **owner)
{
	if (*owner)
		twq_pool_put(*owner);
}

/* The wait of a thread that might be a worker of the task's pool. */
static int twq_task_wait_with_care(struct twq_task *task, struct twq_patience *patience)
{
	struct twq_stall stall = { .persists = twq_task_is_awaited, .key = task, .may_fail = true };
	struct twq_pool *pool twq_on_unwind(twq_unwind_owner) = NULL;
	int ret = 0;

	if (twq_is_in_use_here(task))
		return -EDEADLK;
	while (!ret && (pool = twq_lock_owner(task))) {
		if (pool->forked)
			ret = -ECHILD;
		else if (twq_may_help(pool, patience) && twq_lacks_only_a_worker(task))
			twq_run_inline(pool, task);
		else
			ret = twq_stalled_wait(pool, &stall, twq_task_flag_waiter, patience);
		twq_unlock_owner(pool);
		pool = NULL;
	}
	return ret;
}

static int twq_task_wait_plainly(struct twq_task *task, const struct twq_patience *patience)
{
	twq_spin_while(twq_task_is_awaited, task, patience);
	return twq_task_is_pending(task) ? twq_wait_on(task, twq_task_flag_waiter, patience) : 0;
}

static int twq_task_wait_as(struct twq_task *task, int64_t timeout, enum twq_signals signals)
{
	enum twq_task_status state;
	struct twq_patience patience = {};

	twq_might_sleep();
	if (task->done)
		return -EINVAL;
	state = twq_task_state(task);
	if (twq_word_is_pending(state))
		patience = twq_patience(timeout, signals);
	/* A custom policy makes a task new for a moment, which wakes its waiters. */
	for (; twq_word_is_pending(state); state = twq_task_state(task)) {
		int ret = patience.frame || twq_has_forked ?
				  twq_task_wait_with_care(task, &patience) :
				  twq_task_wait_plainly(task, &patience);

		if (ret)
			return ret;
	}
	return state == TWQ_TASK_NEW ? -EINVAL : 0;
}

int twq_task_wait(struct twq_task *task, int64_t timeout_ns)
{
	return twq_task_wait_as(task, timeout_ns, TWQ_UNINTERRUPTIBLE);
}

#endif
