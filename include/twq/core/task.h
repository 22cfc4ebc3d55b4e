/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * A task as a future: its states, its end, and waiting for that.
 *
 * task->word is the state plus TWQ_HAS_WAITERS. A submitter claims a task by
 * making it QUEUED, and from then on the pool's locks cover its private fields.
 * Storing a state that is not pending gives it back: that is the last touch.
 */
#ifndef TWQ_CORE_TASK_H
#define TWQ_CORE_TASK_H

#include <twq/core/wait.h>

#define TWQ_HAS_WAITERS 0x100U
#define TWQ_TASK_SPIN_NS (5 * TWQ_USEC)

/* Where a pending task is, and so which member of task->at is in use. */
enum twq_place {
	TWQ_IN_TRANSIT, /* none: some thread is about to move or end it */
	TWQ_IN_RING, /* slot */
	TWQ_IN_FRAME, /* holder: the frame that runs it */
	TWQ_IN_TICKET, /* holder: its blocked submitter's ticket */
	TWQ_IN_WORKER_LINE, /* link */
	TWQ_IN_ENGINE_LINE, /* link */
	TWQ_IN_OUTBOX, /* link */
	TWQ_IN_ENGINE, /* the engine's to use */
};

enum twq_trait {
	TWQ_URGENT = 1 << 0, /* never evicted */
	TWQ_EXTERNAL = 1 << 1, /* see external.h */
};

void twq_task_init(struct twq_task *task, twq_fn fn, void *arg)
{
	*task = (struct twq_task){ .fn = fn, .arg = arg, .result = -ECANCELED };
}

static inline bool twq_word_is_pending(unsigned int word)
{
	word &= ~TWQ_HAS_WAITERS;
	return word == TWQ_TASK_QUEUED || word == TWQ_TASK_RUNNING;
}

enum twq_task_state twq_task_state(const struct twq_task *task)
{
	/* Pairs with twq_task_release(), so that an ended task shows all that it did. */
	return twq_load_acquire(&task->word) & ~TWQ_HAS_WAITERS;
}

long twq_task_result(const struct twq_task *task)
{
	return twq_word_is_pending(twq_task_state(task)) ? -EINPROGRESS : task->result;
}

static inline struct twq_task *twq_task_of_link(struct twq_link *link)
{
	return container_of(link, struct twq_task, at.link);
}

/* Needs the in-lock. False if the task is pending, here or in another pool. */
static inline bool twq_task_claim(struct twq_task *task, struct twq_pool *pool)
{
	unsigned int word = twq_load(&task->word);

	if (twq_word_is_pending(word) || twq_atomic_cas(&task->word, word, TWQ_TASK_QUEUED) != word)
		return false;
	task->place = TWQ_IN_TRANSIT;
	task->outcome = TWQ_TASK_NEW;
	task->traits = 0;
	twq_store(&task->stop, false);
	twq_store(&task->pool, pool);
	return true;
}

/* Moves between QUEUED and RUNNING, while a waiter may be setting its flag. */
static inline void twq_task_set_state(struct twq_task *task, enum twq_task_state state)
{
	twq_atomic_add(&task->word, (int)state - (int)twq_task_state(task));
}

/* Needs the out-lock. */
static inline void twq_frame_assign(struct twq_frame *frame, struct twq_entry entry)
{
	struct twq_task *task = twq_entry_task(entry);

	frame->entry = entry;
	if (task) {
		task->place = TWQ_IN_FRAME;
		task->at.holder = frame;
		twq_task_set_state(task, TWQ_TASK_RUNNING);
	}
}

/* Needs the out-lock. Returns whether the caller owes twq_wake_waiters(). */
static inline bool twq_task_release(struct twq_task *task, enum twq_task_state state, long result)
{
	task->result = result;
	twq_store(&task->pool, NULL);
	return twq_atomic_swap(&task->word, state) & TWQ_HAS_WAITERS;
}

/* How a run ends. @task is NULL for twq_execute(). */
static inline enum twq_task_state twq_state_after(const struct twq_task *task, long result)
{
	if (task && (task->traits & TWQ_EXTERNAL) && result == -ECANCELED)
		return TWQ_TASK_CANCELLED;
	return result < 0 ? TWQ_TASK_FAILED : TWQ_TASK_DONE;
}

static bool twq_task_flag_waiter(void *key)
{
	struct twq_task *task = key;
	unsigned int word;

	do {
		word = twq_load_acquire(&task->word);
		if (!twq_word_is_pending(word))
			return false;
	} while (twq_atomic_cas(&task->word, word, word | TWQ_HAS_WAITERS) != word);
	return true;
}

static bool twq_is_running_here(const struct twq_task *task)
{
	for (struct twq_frame *frame = twq_current_frame(); frame; frame = frame->outer) {
		if (!frame->in_callback && twq_entry_task(frame->entry) == task)
			return true;
	}
	return false;
}

/* A short task ends sooner than a thread could sleep and be woken. */
static void twq_task_spin(const struct twq_task *task, int64_t timeout)
{
	int64_t deadline = twq_deadline(min(timeout, TWQ_TASK_SPIN_NS));

	while (twq_word_is_pending(twq_load(&task->word)) && !twq_has_passed(deadline))
		twq_cpu_relax();
}

static int twq_task_wait_as(struct twq_task *task, int64_t timeout, enum twq_signals signals)
{
	if (task->done)
		return -EINVAL;
	if (twq_word_is_pending(twq_task_state(task))) {
		struct twq_patience patience = twq_patience(timeout, signals);
		int ret = 0;

		if (twq_is_running_here(task))
			return -EDEADLK;
		if (twq_has_other_cpus())
			twq_task_spin(task, timeout);
		if (twq_word_is_pending(twq_task_state(task)))
			ret = twq_wait_on(task, twq_task_flag_waiter, &patience);
		if (ret)
			return ret;
	}
	return twq_task_state(task) == TWQ_TASK_NEW ? -EINVAL : 0;
}

int twq_task_wait(struct twq_task *task, int64_t timeout_ns)
{
	return twq_task_wait_as(task, timeout_ns, TWQ_UNINTERRUPTIBLE);
}

#endif
