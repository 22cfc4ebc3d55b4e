/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * A task's states, and how a pool takes it and gives it back.
 *
 * task->word holds the state, TWQ_HAS_WAITERS and a count of bars. A submitter
 * claims a task by making it QUEUED, and from then on the pool's locks cover its
 * private fields. Storing a state that is not pending is the pool's last touch.
 */
#ifndef TWQ_CORE_TASK_H
#define TWQ_CORE_TASK_H

#include <twq/core/wait.h>

#define TWQ_STATE_MASK 0xffU
#define TWQ_HAS_WAITERS 0x100U
/* One for each twq_task_cancel_sync() under way: it keeps the task from being claimed. */
#define TWQ_BAR 0x200U

/* Where a pending task is, and so which member of task->at is in use. */
enum twq_place {
	TWQ_IN_TRANSIT, /* none: some thread is about to move or end it */
	TWQ_IN_RING, /* slot */
	TWQ_IN_FRAME, /* holder: the frame that runs it */
	TWQ_IN_TICKET, /* holder: its ticket */
	TWQ_IN_WORKER_LINE, /* link */
	TWQ_IN_ENGINE_LINE, /* link */
	TWQ_IN_TIMER, /* none */
	TWQ_ON_SHELF, /* link: a timer too; see agenda.h */
	TWQ_IN_OUTBOX, /* link */
	TWQ_IN_ENGINE, /* link */
	TWQ_IN_RECALL, /* link: the engine has yet to hear that it is to stop */
	TWQ_IN_ENGINE_STOPPING, /* none */
};

/* Once a task has been placed, the out-lock covers these. */
enum twq_trait {
	TWQ_URGENT = 1 << 0, /* never evicted */
	TWQ_ARMED = 1 << 1, /* in the heap of deadlines */
	TWQ_PERIODIC = 1 << 2,
	TWQ_KICKED = 1 << 3, /* while it was running */
	TWQ_DOOMED = 1 << 4, /* no further run is to start */
};

void twq_task_init(struct twq_task *task, twq_fn fn, void *arg)
{
	/* The rest is written before it is read, and this is on users' hot paths. */
	task->fn = fn;
	task->arg = arg;
	task->done = NULL;
	task->deadline_ns = 0;
	task->pool = NULL;
	task->result = -ECANCELED;
	task->word = TWQ_TASK_NEW;
	task->group = NULL;
	task->resource = TWQ_WORKERS;
	task->flags = 0;
}

/* All that a task which is no timer uses. */
static inline void twq_prefetch_task(const struct twq_task *task)
{
	twq_prefetch_write(&task->fn);
	twq_prefetch_write(&task->word);
	twq_prefetch_write(&task->member.prev);
}

/* Whether it is an engine's to carry out; see external.h. */
static inline bool twq_is_external(const struct twq_task *task)
{
	return task->resource != TWQ_WORKERS;
}

static inline bool twq_is_overdue(const struct twq_task *task)
{
	return task->deadline_ns && twq_has_passed(task->deadline_ns);
}

/* For a task that has just been claimed, and is to start after @delay. */
static inline void twq_start_timeout(struct twq_task *task, int64_t delay)
{
	if (task->flags & TWQ_HAS_TIMEOUT)
		task->deadline_ns = twq_time_add(twq_deadline(task->timeout_ns), delay);
}

static inline bool twq_word_is_pending(unsigned int word)
{
	word &= TWQ_STATE_MASK;
	return word == TWQ_TASK_QUEUED || word == TWQ_TASK_RUNNING;
}

enum twq_task_status twq_task_state(const struct twq_task *task)
{
	/* Pairs with twq_task_release(), so that an ended task shows all that it did. */
	return twq_load_acquire(&task->word) & TWQ_STATE_MASK;
}

static inline bool twq_task_is_pending(const struct twq_task *task)
{
	return twq_word_is_pending(twq_task_state(task));
}

long twq_task_result(const struct twq_task *task)
{
	return twq_task_is_pending(task) ? -EINPROGRESS : task->result;
}

static inline struct twq_task *twq_task_of_member(struct twq_link *link)
{
	return container_of(link, struct twq_task, member);
}

/* False if, going by @word, the task is pending, barred, or waits to be collected. */
static inline bool twq_task_is_free(const struct twq_task *task, unsigned int word)
{
	return !twq_word_is_pending(word) && word < TWQ_BAR && !twq_load(&task->group);
}

/* Needs the in-lock. False if the task is not free. */
static inline bool twq_task_claim(struct twq_task *task, struct twq_pool *pool)
{
	/* Pairs with twq_task_release(): the last pool has let go of its fields. */
	unsigned int word = twq_load_acquire(&task->word);

	if (!twq_task_is_free(task, word) ||
	    twq_atomic_cas(&task->word, word, TWQ_TASK_QUEUED) != word)
		return false;
	task->place = TWQ_IN_TRANSIT;
	task->outcome = TWQ_TASK_NEW;
	task->traits = 0;
	twq_store(&task->stop, false);
	twq_store(&task->pool, pool);
	return true;
}

/* Moves between QUEUED and RUNNING, while others may be changing the rest of the word. */
static inline void twq_task_set_state(struct twq_task *task, enum twq_task_status state)
{
	twq_atomic_add(&task->word, (int)state - (int)twq_task_state(task));
}

/* Returns whether the task had waiters. */
static inline bool twq_task_release(struct twq_task *task, enum twq_task_status state, long result)
{
	unsigned int word;

	task->result = result;
	twq_store(&task->pool, NULL);
	do {
		word = twq_load(&task->word);
	} while (twq_atomic_cas(&task->word, word, (word & ~(TWQ_BAR - 1)) | state) != word);
	return word & TWQ_HAS_WAITERS;
}

static void twq_arm_deadline(struct twq_pool *pool, struct twq_task *task)
{
	if (task->deadline_ns) {
		twq_heap_insert(&pool->time.deadlines, &task->timer, task->deadline_ns);
		task->traits |= TWQ_ARMED;
	}
}

/* Needs only the out-lock. */
static inline void twq_disarm_deadline(struct twq_pool *pool, struct twq_task *task)
{
	if (unlikely(task->traits & TWQ_ARMED)) {
		twq_heap_remove(&pool->time.deadlines, &task->timer);
		task->traits &= ~TWQ_ARMED;
	}
}

/* Why a task that is about to be placed or started must end instead; or TWQ_TASK_NEW. */
static enum twq_task_status twq_reason_not_to_run(struct twq_pool *pool,
						  const struct twq_task *task)
{
	if ((task->traits & TWQ_DOOMED) ||
	    ((task->traits & TWQ_PERIODIC) && twq_pool_state(pool) != TWQ_RUNNING))
		return TWQ_TASK_CANCELLED;
	return twq_is_overdue(task) ? TWQ_TASK_EXPIRED : TWQ_TASK_NEW;
}

/* The result of a task that ends without running. */
static long twq_result_for(const struct twq_task *task, enum twq_task_status why)
{
	if (why == TWQ_TASK_FAILED)
		return -ENOMEM;
	return why == TWQ_TASK_EXPIRED && twq_is_external(task) ? -ETIMEDOUT : -ECANCELED;
}

/* An external task's result, given -ECANCELED if it was cut short for whatever reason. */
static inline long twq_external_result(const struct twq_task *task, long result)
{
	return result == -ECANCELED && !twq_load(&task->stop) && twq_is_overdue(task) ? -ETIMEDOUT :
											result;
}

/* How a run ends. @task is NULL for twq_execute(). */
static inline enum twq_task_status twq_state_after(const struct twq_task *task, long result)
{
	if (task && task->outcome)
		return task->outcome;
	if (likely(result >= 0))
		return TWQ_TASK_DONE;
	if (task && twq_is_external(task) && result == -ECANCELED)
		return TWQ_TASK_CANCELLED;
	if (task && twq_is_external(task) && result == -ETIMEDOUT && twq_is_overdue(task))
		return TWQ_TASK_EXPIRED;
	return TWQ_TASK_FAILED;
}

/* An external task's work is over, though it has yet to end. */
static inline void twq_decide(struct twq_task *task, long result)
{
	task->result = twq_external_result(task, result);
	task->outcome = twq_state_after(task, task->result);
}

static inline void twq_spread(struct twq_news news)
{
	if (news.task)
		twq_wake_waiters(news.task);
	if (news.group)
		twq_wake_waiters(news.group);
}

/* Needs the out-lock. A member and its callback are through: the last touch of @group. */
static inline void twq_group_put(struct twq_group *group, struct twq_news *news)
{
	if (!group)
		return;
	if (group->in_use == 1)
		news->group = group;
	/* Pairs with twq_group_is_in_use(). */
	twq_store_release(&group->in_use, group->in_use - 1);
}

/*
 * Needs the out-lock. Gives a task back to its owner, as refused if @state is
 * NEW. Returns its group, if any, for which the caller owes twq_group_put().
 */
static inline struct twq_group *twq_task_end(struct twq_pool *pool, struct twq_task *task,
					     enum twq_task_status state, long result,
					     struct twq_news *news)
{
	struct twq_group *group = task->group;

	twq_disarm_deadline(pool, task);
	if (task->traits & TWQ_PERIODIC)
		twq_list_remove(&pool->time.periodic, &task->member);
	if (group) {
		twq_list_remove(&group->members, &task->member);
		if (!(group->flags & TWQ_COLLECT) || task->done || state == TWQ_TASK_NEW) {
			twq_store(&task->group, NULL);
		} else {
			twq_list_append(&group->ended, &task->member);
			if (group->ended.length == 1 && group->fd >= 0)
				twq_fd_set_readable(group->fd, true);
			if (group->ended.length == 1)
				news->group = group;
		}
	}
	if (twq_task_release(task, state, result))
		news->task = task;
	return group;
}

#endif
