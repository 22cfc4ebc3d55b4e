/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Ending tasks away from a worker: cancelled, discarded, stopped or orphaned.
 * Each function needs the pool locked, and unlocks it while callbacks run.
 */
#ifndef TWQ_CORE_DROP_H
#define TWQ_CORE_DROP_H

#include <twq/core/settle.h>

/* Who is shown the tasks that a stop hands back. */
struct twq_heir {
	twq_visitor visitor;
	void *context;
};

static void twq_callback_enter(struct twq_frame *frame, struct twq_pool *pool, bool may_start)
{
	*frame = (struct twq_frame){ .in_callback = true };
	twq_frame_enter(frame, pool);
	if (may_start)
		twq_unlock_pool(pool);
	else
		twq_settle(pool, false);
}

static void twq_callback_leave(struct twq_frame *frame)
{
	twq_lock_pool(frame->pool);
	twq_frame_leave(frame);
}

/* Gives a task back to its owner and tells whoever waits. The caller has counted it. */
static void twq_hand_back(struct twq_pool *pool, struct twq_task *task, enum twq_task_state state,
			  long result)
{
	twq_done_fn done = state == TWQ_TASK_NEW ? NULL : task->done;
	bool continuing = task->traits & TWQ_EXTERNAL;
	bool has_waiters = twq_task_release(task, state, result);
	struct twq_frame frame;

	if (!has_waiters && !done)
		return;
	twq_callback_enter(&frame, pool, !pool->failing);
	frame.continuing = continuing;
	if (has_waiters)
		twq_wake_waiters(task);
	if (done)
		done(task);
	twq_callback_leave(&frame);
}

/* Ends an entry that is in no list or ring and will never run. @heir may be NULL. */
static void twq_drop(struct twq_pool *pool, struct twq_entry entry, enum twq_task_state why,
		     const struct twq_heir *heir)
{
	const struct twq_hooks *hooks = &pool->config.hooks;
	struct twq_task *task = twq_entry_task(entry);
	bool has_heir = heir && heir->visitor;
	struct twq_frame frame;

	if (task)
		task->place = TWQ_IN_TRANSIT;
	pool->out.ended[why]++;
	if (has_heir || (!task && hooks->on_drop)) {
		twq_callback_enter(&frame, pool, !pool->failing);
		if (!has_heir)
			hooks->on_drop(hooks->context, entry.fn, entry.arg, why);
		else if (task)
			heir->visitor(heir->context, task->fn, task->arg, task);
		else
			heir->visitor(heir->context, entry.fn, entry.arg, NULL);
		twq_callback_leave(&frame);
	}
	if (task)
		twq_hand_back(pool, task, why, why == TWQ_TASK_FAILED ? -ENOMEM : -ECANCELED);
}

/* Ends a task whose work an engine has already done. */
static void twq_end_as_decided(struct twq_pool *pool, struct twq_task *task)
{
	pool->out.ended[task->outcome]++;
	twq_hand_back(pool, task, task->outcome, task->result);
}

/* Takes a task out of wherever it waits; false if it does not. */
static bool twq_unqueue(struct twq_pool *pool, struct twq_task *task)
{
	switch (task->place) {
	case TWQ_IN_RING:
		twq_ring_remove(&pool->ring, task->at.slot);
		break;
	case TWQ_IN_TICKET:
		twq_withdraw_ticket(pool, task->at.holder, 0);
		break;
	case TWQ_IN_WORKER_LINE:
		twq_list_remove(&pool->line[TWQ_WORKERS].urgent, &task->at.link);
		break;
	case TWQ_IN_ENGINE_LINE:
		twq_list_remove(&pool->line[TWQ_ENGINE].urgent, &task->at.link);
		break;
	case TWQ_IN_OUTBOX:
		twq_list_remove(&pool->external.outbox, &task->at.link);
		pool->external.count--;
		break;
	default:
		return false;
	}
	task->place = TWQ_IN_TRANSIT;
	return true;
}

static bool twq_unqueue_first(struct twq_pool *pool, struct twq_list *list, struct twq_entry *entry)
{
	if (!list->first)
		return false;
	*entry = twq_entry_of(twq_task_of_link(list->first));
	return twq_unqueue(pool, twq_entry_task(*entry));
}

static bool twq_unqueue_next_for_worker(struct twq_pool *pool, struct twq_entry *entry)
{
	return twq_ring_pop(&pool->ring, entry) ||
	       twq_unqueue_first(pool, &pool->line[TWQ_WORKERS].urgent, entry);
}

/*
 * One step of emptying a pool; returns whether the entry was lost. It unlocks
 * the pool in any case, so that a long queue does not keep others out.
 */
static bool twq_abandon(struct twq_pool *pool, struct twq_entry entry, enum twq_task_state why,
			const struct twq_heir *heir)
{
	struct twq_task *task = twq_entry_task(entry);
	bool decided = task && task->outcome;

	if (decided)
		twq_end_as_decided(pool, task);
	else
		twq_drop(pool, entry, why, heir);
	pool->holds++;
	twq_settle(pool, false);
	twq_between_tasks();
	twq_step_back_in(pool);
	return !decided;
}

/* After a thread failed to start: if no worker is left, nothing may go on waiting for one. */
static void twq_fail_orphans(struct twq_pool *pool)
{
	struct twq_entry entry;

	/* The flag keeps callbacks that submit, and fail in turn, from nesting. */
	if (pool->failing)
		return;
	pool->failing = true;
	while (!twq_workers(pool) && twq_unqueue_next_for_worker(pool, &entry))
		twq_abandon(pool, entry, TWQ_TASK_FAILED, NULL);
	if (!twq_workers(pool))
		twq_refuse_line(pool, &pool->line[TWQ_WORKERS], -ENOMEM);
	pool->failing = false;
}

static size_t twq_cancel_backlog(struct twq_pool *pool, const struct twq_heir *heir)
{
	struct twq_entry entry;
	size_t count = 0;

	while (twq_unqueue_next_for_worker(pool, &entry) ||
	       twq_unqueue_first(pool, &pool->external.outbox, &entry) ||
	       twq_unqueue_first(pool, &pool->line[TWQ_ENGINE].urgent, &entry))
		count += twq_abandon(pool, entry, TWQ_TASK_CANCELLED, heir);
	return count;
}

#endif
