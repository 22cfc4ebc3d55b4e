/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The end of a task, and the callbacks that the pool makes once it is unlocked. */
#ifndef TWQ_CORE_TASK_COMPLETE_H
#define TWQ_CORE_TASK_COMPLETE_H

#include <twq/core/pool/timer.h>
#include <twq/core/task/frame.h>

/* Has @call made once the pool is unlocked. Returns where its arguments go. */
static inline struct twq_callback *
twq_defer_callback(struct twq_pool *pool, struct twq_deferred *later,
		   void (*call)(struct twq_pool *pool, struct twq_callback *callback))
{
	struct twq_callback *callback = &later->callback;

	twq_assert_held(&pool->out_lock);
	twq_assert(!callback->call && !later->atomic);
	*callback = (struct twq_callback){ .call = call };
	twq_list_append(&pool->tasks.callbacks, &callback->link);
	return callback;
}

/* Whether the caller must commit before it ends another task. */
static inline bool twq_has_callback(const struct twq_deferred *later)
{
	return later->callback.call;
}

static void twq_call_hook(struct twq_pool *pool, struct twq_callback *callback)
{
	void (*const *hook)(void *context) = callback->entry.arg;

	(*hook)(pool->config.hooks.context);
}

/* @hook is one of the pool's, and may be unset. */
static void twq_defer_hook(struct twq_pool *pool, struct twq_deferred *later,
			   void (**hook)(void *context))
{
	if (*hook)
		twq_defer_callback(pool, later, twq_call_hook)->entry.arg = hook;
}

/* The pool is unlocked. twq_end_callback() follows. */
static inline void twq_make_callback(struct twq_pool *pool, struct twq_callback *callback)
{
	struct twq_frame frame;

	twq_frame_push(&frame, pool, NULL, callback);
	callback->call(pool, callback);
	twq_frame_pop(&frame);
}

static inline void twq_end_callback(struct twq_pool *pool, struct twq_deferred *later)
{
	struct twq_callback *callback = &later->callback;

	twq_assert_held(&pool->out_lock);
	twq_list_remove(&pool->tasks.callbacks, &callback->link);
	callback->call = NULL;
	if (callback->watched)
		twq_wake_waiters(callback->task, &later->wakeups);
	if (callback->observer)
		callback->observer->ops->ended(callback->observer, later);
}

static void twq_call_done(struct twq_pool *pool __always_unused, struct twq_callback *callback)
{
	callback->done(callback->task);
}

/*
 * A callback may free its task, and another task may be made at that address. So the first callback
 * after twq_task_init() gives the task a number that tells the two apart. The task also remembers
 * where to look for its callbacks, by something that is still safe to use when the pool is gone.
 */
static void twq_defer_done(struct twq_pool *pool, struct twq_task *task, enum twq_task_status state,
			   struct twq_observer *observer, struct twq_deferred *later)
{
	struct twq_callback *callback = twq_defer_callback(pool, later, twq_call_done);
	unsigned int tag = twq_pool_tag(pool);

	if (!task->incarnation) {
		twq_store(&task->incarnation, (++pool->tasks.incarnations << 8 | tag) + 1);
		task->pool_tag = tag;
	} else if (task->pool_tag != tag) {
		task->pool_tag = TWQ_ANY_TAG;
	}
	callback->state = state;
	callback->task = task;
	callback->done = task->done;
	callback->type = task->type;
	callback->observer = observer;
	callback->incarnation = task->incarnation;
}

static bool twq_is_callback_of(const struct twq_callback *callback, const struct twq_task *task)
{
	return callback && callback->task == task &&
	       callback->incarnation == twq_load(&task->incarnation);
}

/* Returns whether @pool is calling the task's done, and has the return wake the task's waiters. */
static bool twq_watch_callbacks(struct twq_pool *pool, const struct twq_task *task)
{
	bool found = false;

	twq_assert_held(&pool->out_lock);
	twq_for_each(link, &pool->tasks.callbacks) {
		struct twq_callback *callback = container_of(link, struct twq_callback, link);

		if (twq_is_callback_of(callback, task)) {
			callback->watched = true;
			found = true;
		}
	}
	return found;
}

static inline void twq_disarm_deadline(struct twq_pool *pool, struct twq_task *task)
{
	if (unlikely(task->traits & TWQ_HAS_DEADLINE)) {
		twq_timer_disarm(pool, &task->timer);
		task->traits &= ~TWQ_HAS_DEADLINE;
		pool->tasks.deadlines--;
	}
}

static inline void twq_count_end(struct twq_pool *pool, enum twq_task_status state)
{
	twq_assert_held(&pool->out_lock);
	pool->tasks.ended[state]++;
}

static inline uint64_t twq_ended(const struct twq_pool *pool, enum twq_task_status state)
{
	return pool->tasks.ended[state];
}

static inline enum twq_task_status twq_state_for(long result)
{
	return likely(result >= 0) ? TWQ_TASK_DONE : TWQ_TASK_FAILED;
}

/* The result of a task that ends without running. */
static long twq_result_for(enum twq_task_status why)
{
	return why == TWQ_TASK_FAILED ? -ENOMEM : -ECANCELED;
}

/* Settles how a task will end, before it does. Its function is not called after this. */
static void twq_set_outcome(struct twq_task *task, enum twq_task_status state, long result)
{
	if (task->type && task->type->interpret)
		task->type->interpret(task, &state, &result);
	task->outcome = state;
	task->result = result;
}

static noinline void twq_complete_with_care(struct twq_pool *pool, struct twq_task *task,
					    enum twq_task_status state, long result,
					    struct twq_deferred *later)
{
	struct twq_observer *next = task->observers, *first = NULL;
	bool calls_back = task->done && state != TWQ_TASK_NEW;

	twq_store(&task->observers, NULL);
	while (next) {
		struct twq_observer *observer = next;

		next = observer->next;
		first = observer->ops->ended ? observer : NULL;
		observer->ops->ending(observer, task, state, result, later);
	}
	if (task->traits & TWQ_TAKES_TURNS)
		task->layer.turn.holder->ops->ending(pool, task, state, later);
	if (calls_back)
		twq_defer_done(pool, task, state, first, later);
	twq_task_release(task, state, result, later);
	if (!calls_back && first)
		first->ops->ended(first, later);
}

/*
 * Every task ends here, whether it ran or not: it is counted, goes back to its owner, and is told
 * to its waiters, its callback and its observers. @task is in no queue, and is NULL for a
 * twq_execute() call. If it has an outcome, that stands. A @state of TWQ_TASK_NEW is a refusal.
 */
static __always_inline void twq_complete(struct twq_pool *pool, struct twq_task *task,
					 enum twq_task_status state, long result,
					 struct twq_deferred *later)
{
	if (task && unlikely(task->outcome || task->type) && state != TWQ_TASK_NEW) {
		if (!task->outcome)
			twq_set_outcome(task, state, result);
		state = task->outcome;
		result = task->result;
	}
	twq_count_end(pool, state);
	if (!task)
		return;
	if (state == TWQ_TASK_CANCELLED)
		twq_trace(cancel, pool, &(struct twq_entry){ .arg = task });
	twq_disarm_deadline(pool, task);
	if (task->done || task->observers || (task->traits & TWQ_TAKES_TURNS))
		twq_complete_with_care(pool, task, state, result, later);
	else
		twq_task_release(task, state, result, later);
}

static void twq_call_on_drop(struct twq_pool *pool, struct twq_callback *callback)
{
	const struct twq_hooks *hooks = &pool->config.hooks;

	hooks->on_drop(hooks->context, callback->entry.fn, callback->entry.arg, callback->state);
}

/* Ends an entry that is in no queue, and will never run. */
static noinline void twq_drop(struct twq_pool *pool, struct twq_entry entry,
			      enum twq_task_status why, struct twq_deferred *later)
{
	if (entry.fn && pool->config.hooks.on_drop) {
		struct twq_callback *callback = twq_defer_callback(pool, later, twq_call_on_drop);

		callback->entry = entry;
		callback->state = why;
	}
	twq_complete(pool, twq_entry_task(entry), why, twq_result_for(why), later);
}

/* Why a task that is about to be placed or started must end instead; or TWQ_TASK_NEW. */
static enum twq_task_status twq_reason_not_to_run(const struct twq_pool *pool,
						  const struct twq_task *task)
{
	if ((task->traits & TWQ_CANCELLED) ||
	    ((task->traits & TWQ_REPEATS) && !twq_is_running(pool)))
		return TWQ_TASK_CANCELLED;
	return twq_is_overdue(task) ? TWQ_TASK_EXPIRED : TWQ_TASK_NEW;
}

#endif
