/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Ending tasks away from a worker: cancelled, discarded, expired, stopped or
 * orphaned. Each function needs the pool locked, and unlocks it while callbacks run.
 */
#ifndef TWQ_CORE_DROP_H
#define TWQ_CORE_DROP_H

#include <twq/core/settle.h>

/* Who is shown the tasks that a stop hands back. */
struct twq_heir {
	twq_visitor visitor;
	void *context;
};

static void twq_callback_enter(struct twq_frame *frame, struct twq_pool *pool)
{
	frame->in_callback = true;
	twq_frame_enter(frame, pool);
	if (pool->failing)
		twq_settle(pool, TWQ_START_LATER);
	else
		twq_unlock_pool(pool);
}

static void twq_callback_leave(struct twq_frame *frame)
{
	twq_lock_pool(frame->pool);
	twq_frame_leave(frame);
}

/* The pool keeps one piece of news until it is unlocked; a second has to unlock it. */
static void twq_spread_locked(struct twq_pool *pool, struct twq_news news)
{
	if (!news.task && !news.group)
		return;
	if (!pool->news.task && !pool->news.group) {
		pool->news = news;
		return;
	}
	pool->holds++;
	twq_settle(pool, TWQ_START_LATER);
	twq_spread(news);
	twq_step_back_in(pool);
}

/*
 * Needs only the out-lock. A callback may free its task, and another may be made at that address.
 * So the first callback after twq_task_init() gives the task a number that tells the two apart.
 */
static inline void twq_begin_done(struct twq_pool *pool, struct twq_frame *frame,
				  struct twq_task *task)
{
	if (!(task->flags & TWQ_HAS_CALLED_BACK)) {
		task->flags |= TWQ_HAS_CALLED_BACK;
		task->incarnation = pool->incarnations++;
		task->callback_buckets = 0;
	}
	task->callback_buckets |= 1ULL << pool->bucket;
	twq_list_append(&pool->callbacks, &frame->callback_link);
	frame->ending = task;
	frame->incarnation = task->incarnation;
	frame->ending_group = task->group;
	frame->continuing = twq_is_external(task);
	frame->was_cancelled = task->outcome == TWQ_TASK_CANCELLED;
}

/* Needs only the out-lock. Returns the news that the end of the callback is. */
static inline struct twq_news twq_finish_done(struct twq_frame *frame)
{
	struct twq_news news = { .task = frame->watched ? frame->ending : NULL };

	twq_list_remove(&frame->pool->callbacks, &frame->callback_link);
	frame->ending = NULL;
	frame->ending_group = NULL;
	frame->watched = false;
	frame->continuing = false;
	return news;
}

/* Gives a task back to its owner and tells whoever waits. The caller has counted it. */
static void twq_hand_back(struct twq_pool *pool, struct twq_task *task, enum twq_task_status state,
			  long result)
{
	twq_done_fn done = state == TWQ_TASK_NEW ? NULL : task->done;
	struct twq_news news = {};
	struct twq_group *group;

	if (done) {
		struct twq_frame frame = { .rejecting = state == TWQ_TASK_DISCARDED };

		twq_begin_done(pool, &frame, task);
		group = twq_task_end(pool, task, state, result, &news);
		twq_callback_enter(&frame, pool);
		twq_spread(news);
		done(task);
		twq_callback_leave(&frame);
		news = twq_finish_done(&frame);
	} else {
		group = twq_task_end(pool, task, state, result, &news);
	}
	twq_group_put(group, &news);
	twq_spread_locked(pool, news);
}

/* Ends an entry that is in no list or ring and will never run. @heir may be NULL. */
static void twq_drop(struct twq_pool *pool, struct twq_entry entry, enum twq_task_status why,
		     const struct twq_heir *heir)
{
	const struct twq_hooks *hooks = &pool->config.hooks;
	struct twq_task *task = twq_entry_task(entry);
	bool has_heir = heir && heir->visitor;

	if (task)
		task->place = TWQ_IN_TRANSIT;
	pool->out.ended[why]++;
	if (has_heir || (!task && hooks->on_drop)) {
		struct twq_entry call = twq_entry_call(entry);
		struct twq_frame frame = { .rejecting = why == TWQ_TASK_DISCARDED };

		twq_callback_enter(&frame, pool);
		if (has_heir)
			heir->visitor(heir->context, call.fn, call.arg, task);
		else
			hooks->on_drop(hooks->context, call.fn, call.arg, why);
		twq_callback_leave(&frame);
	}
	if (task)
		twq_hand_back(pool, task, why, twq_result_for(task, why));
}

/* Ends a task whose work an engine has already done. */
static void twq_end_as_decided(struct twq_pool *pool, struct twq_task *task)
{
	pool->out.ended[task->outcome]++;
	twq_hand_back(pool, task, task->outcome, task->result);
}

/* Takes the result of an external task, and sees to its continuation. */
static void twq_continue(struct twq_pool *pool, struct twq_task *task, long result)
{
	twq_disarm_deadline(pool, task);
	twq_decide(task, result);
	if (task->done && twq_pool_state(pool) < TWQ_STOP && !(task->traits & TWQ_DOOMED) &&
	    !pool->external.continues_in_engine)
		twq_line_up(pool, TWQ_WORKERS, task);
	else
		twq_end_as_decided(pool, task);
}

/* Ends a task unless it has started; returns whether it did. */
static bool twq_withdraw(struct twq_pool *pool, struct twq_task *task, enum twq_task_status why)
{
	if (twq_is_rerun(pool, task))
		twq_unqueue_rerun(pool);
	if (task->outcome || !twq_unqueue(pool, task))
		return false;
	twq_drop(pool, twq_entry_of(task), why, NULL);
	return true;
}

#endif
