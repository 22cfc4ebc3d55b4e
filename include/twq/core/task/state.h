/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * A task's states, and how a pool takes it and gives it back.
 *
 * task->word holds the state, two flags and, while the task is pending, the address of its pool.
 * One compare-and-swap claims the task, and from then on that pool's locks cover its private
 * fields. Storing a state that is not pending is the pool's last touch.
 */
#ifndef TWQ_CORE_TASK_STATE_H
#define TWQ_CORE_TASK_STATE_H

#include <twq/core/pool/state.h>

#define TWQ_STATE_MASK 7UL
#define TWQ_HAS_WAITERS 8UL
/* A twq_task_cancel_sync() is under way, and keeps the task from being claimed. */
#define TWQ_BARRED 16UL
/* twq_alloc() aligns a pool to more than this. */
#define TWQ_POOL_MASK (~31UL)

void twq_task_init(struct twq_task *task, twq_fn fn, void *arg)
{
	/* The rest is written before it is read, and this is on users' hot paths. */
	task->fn = fn;
	task->arg = arg;
	task->done = NULL;
	task->deadline_ns = 0;
	task->word = TWQ_TASK_NEW;
	task->result = -ECANCELED;
	task->observers = NULL;
	task->type = NULL;
	task->flags = 0;
	task->incarnation = 0;
}

/* Fetches all that a task uses unless it has a timer. */
static inline void twq_prefetch_task(const struct twq_task *task)
{
	twq_prefetch_write(&task->fn);
	twq_prefetch_write(&task->place);
	twq_prefetch_write(&task->member.prev);
}

static inline bool twq_can_run(const struct twq_task *task)
{
	return task && task->fn;
}

static inline bool twq_is_overdue(const struct twq_task *task)
{
	return task->deadline_ns && twq_has_passed(task->deadline_ns);
}

/* NULL if the task is not pending. The pool may be gone by the time that the caller looks. */
static inline struct twq_pool *twq_owner_of(const struct twq_task *task)
{
	/* Pairs with twq_task_release(), so that an ended task shows all that it did. */
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	return (struct twq_pool *)(twq_load_acquire(&task->word) & TWQ_POOL_MASK);
}

enum twq_task_status twq_task_state(const struct twq_task *task)
{
	/* Likewise. */
	return twq_load_acquire(&task->word) & TWQ_STATE_MASK;
}

static inline bool twq_state_is_pending(enum twq_task_status state)
{
	return state == TWQ_TASK_QUEUED || state == TWQ_TASK_RUNNING;
}

long twq_task_result(const struct twq_task *task)
{
	return twq_owner_of(task) ? -EINPROGRESS : task->result;
}

/* False if, going by @word, the task is pending or barred, or if an observer has kept it. */
static inline bool twq_task_is_free(const struct twq_task *task, unsigned long word)
{
	return !(word & (TWQ_POOL_MASK | TWQ_BARRED)) && !twq_load(&task->observers);
}

/* Makes a task @pool's, under a lock that locking the pool waits for. False if it is not free. */
static inline bool twq_task_claim(struct twq_task *task, struct twq_pool *pool)
{
	/* Pairs with twq_task_release(): the last pool has let go of its fields. */
	unsigned long word = twq_load_acquire(&task->word);

	if (!twq_task_is_free(task, word) ||
	    twq_atomic_cas_long(&task->word, word, (unsigned long)pool | TWQ_TASK_QUEUED) != word)
		return false;
	task->place = TWQ_IN_TRANSIT;
	task->outcome = TWQ_TASK_NEW;
	task->traits = 0;
	twq_store(&task->stop, false);
	return true;
}

/* Others may be changing the rest of the word. Returns what it was. */
static inline unsigned long twq_change_word(struct twq_task *task, unsigned long clear,
					    unsigned long set)
{
	unsigned long word;

	do {
		word = twq_load(&task->word);
	} while (twq_atomic_cas_long(&task->word, word, (word & ~clear) | set) != word);
	return word;
}

/* Moves between QUEUED and RUNNING. */
static inline void twq_task_set_state(struct twq_task *task, enum twq_task_status state)
{
	twq_change_word(task, TWQ_STATE_MASK, state);
}

/* Gives a task back to its owner, and wakes those who wait for it. */
static inline void twq_task_release(struct twq_task *task, enum twq_task_status state, long result,
				    struct twq_deferred *later)
{
	task->result = result;
	if (twq_change_word(task, ~TWQ_BARRED, state) & TWQ_HAS_WAITERS)
		twq_wake_waiters(task, &later->wakeups);
}

static bool twq_task_is_pending(void *task)
{
	return twq_owner_of(task);
}

/*
 * Locks the pool in which @task is pending, as twq_begin() does, or returns NULL. It never sleeps.
 *
 * The task may end and its pool be destroyed at any moment. But a pool that still owns a task has
 * not terminated, and twq_pool_destroy() passes through the pool's bucket of the wait table between
 * termination and dropping its reference.
 */
static struct twq_pool *twq_lock_owner(struct twq_task *task, struct twq_deferred *later)
{
	struct twq_pool *pool;

	twq_prefetch_task(task);
	twq_prefetch_write(&task->timer.fire);
	while ((pool = twq_owner_of(task))) {
		struct twq_wait_bucket *bucket = twq_wait_bucket(pool);
		bool is_owner;

		twq_lock(&bucket->lock);
		is_owner = twq_owner_of(task) == pool;
		if (is_owner)
			twq_pool_get(pool);
		twq_unlock(&bucket->lock);
		if (!is_owner)
			continue;

		twq_begin(pool, later);
		is_owner = twq_owner_of(task) == pool;
		if (!is_owner)
			twq_unlock_pool(pool);
		twq_pool_put(pool);
		if (is_owner)
			break;
	}
	return pool;
}

/* @task is pending in a pool that the caller has locked. */
static inline void twq_observe(struct twq_task *task, struct twq_observer *observer)
{
	observer->next = task->observers;
	twq_store(&task->observers, observer);
}

/* The observer that came first, if it stays until after the task's callback; or NULL. */
static inline struct twq_observer *twq_first_observer(const struct twq_task *task)
{
	struct twq_observer *observer = task->observers;

	while (observer && observer->next)
		observer = observer->next;
	return observer && observer->ops->ended ? observer : NULL;
}

#endif
