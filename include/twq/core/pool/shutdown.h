/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Shutting a pool down or pausing it. */
#ifndef TWQ_CORE_POOL_SHUTDOWN_H
#define TWQ_CORE_POOL_SHUTDOWN_H

#include <twq/core/task/run.h>

/* One call that shuts a pool down, stops it or begins to destroy it. */
struct twq_closing {
	enum twq_state state;
	bool destroys;
	twq_visitor visitor; /* is shown the tasks that a stop cancels, in place of on_drop */
	void *context;
	struct twq_entry entry; /* that it is being shown */
	unsigned int unreviewed[TWQ_HOLD_KINDS];
	size_t cancelled;
};

static void twq_call_visitor(struct twq_pool *pool __always_unused, struct twq_callback *callback)
{
	struct twq_closing *closing = callback->entry.arg;
	struct twq_entry call = twq_entry_call(closing->entry);

	closing->visitor(closing->context, call.fn, call.arg, twq_entry_task(closing->entry));
}

/*
 * Looks at one more of the tasks that were held when the closing began. It goes to the end of its
 * list, since the list may change before the next. Returns false if none is left.
 */
static bool twq_review_held(struct twq_pool *pool, struct twq_closing *closing,
			    struct twq_deferred *later)
{
	for (int kind = 0; kind < TWQ_HOLD_KINDS; kind++) {
		struct twq_list *held = twq_held_list(pool, kind);
		struct twq_task *task;

		if (!closing->unreviewed[kind] || !held->first)
			continue;
		closing->unreviewed[kind]--;
		task = twq_task_of_link(twq_list_rotate(held));
		if (!twq_is_stopped(pool) && !task->holder->ops->must_cancel(pool, task))
			return true;
		if (twq_is_stopped(pool) && task->holder->ops->earliest)
			task = task->holder->ops->earliest(pool) ?: task;
		/* It is about to end in any case. */
		twq_disarm_deadline(pool, task);
		if (twq_take_out(pool, task, later))
			closing->entry = twq_entry_of(task);
		return true;
	}
	return false;
}

/* Takes out the next entry to cancel, which may be blank. Returns false if that is all. */
static bool twq_take_next_to_cancel(struct twq_pool *pool, struct twq_closing *closing,
				    struct twq_deferred *later)
{
	closing->entry = (struct twq_entry){};
	/* Whoever has stopped the pool gets all that is left, so that it gets them in order. */
	if (closing->state < TWQ_STOP)
		return !twq_is_stopped(pool) && twq_review_held(pool, closing, later);
	return twq_drain_one(pool, &closing->entry, true, later) ||
	       twq_review_held(pool, closing, later);
}

static void twq_turn_work_away(struct twq_pool *pool, struct twq_closing *closing,
			       struct twq_deferred *later)
{
	bool was_running = twq_is_running(pool);

	twq_advance_state(pool, closing->state);
	if (closing->destroys)
		twq_store(&pool->life.destroying, true);
	for (struct twq_link *link = twq_overflowing(pool)->first, *next; link; link = next) {
		next = link->next;
		twq_refuse_blocked(pool, twq_capacity_of_link(link), -ESHUTDOWN, later);
	}
	if (closing->state == TWQ_STOP) {
		twq_unqueue_rerun(pool, later);
		twq_for_each(link, twq_runs(pool))
			twq_wakeups_add(&later->wakeups,
					container_of(link, struct twq_run, link)->frame->parker);
	} else if (was_running) {
		pool->layers->shutting_down(pool, later);
	}
	for (int kind = 0; kind < TWQ_HOLD_KINDS; kind++)
		closing->unreviewed[kind] = twq_held(pool, kind);
	if (was_running)
		twq_defer_hook(pool, later, &pool->config.hooks.on_shutdown);
}

/* Returns how many tasks it has cancelled. */
static size_t twq_close(struct twq_pool *pool, struct twq_closing *closing)
{
	struct twq_deferred later;

	twq_might_sleep();
	twq_begin(pool, &later);
	if (twq_pool_state(pool) >= closing->state && !closing->destroys) {
		twq_unlock_pool(pool);
		return 0;
	}
	twq_turn_work_away(pool, closing, &later);
	for (;;) {
		struct twq_task *task;
		bool is_lost;

		if (twq_has_callback(&later) || twq_backlog(pool))
			twq_commit_and_begin(pool, &later);
		if (!twq_take_next_to_cancel(pool, closing, &later))
			break;
		if (twq_entry_is_blank(closing->entry))
			continue;
		task = twq_entry_task(closing->entry);
		is_lost = !task || !task->outcome;
		closing->cancelled += is_lost;
		if (!is_lost || !closing->visitor) {
			twq_drop(pool, closing->entry, TWQ_TASK_CANCELLED, &later);
			continue;
		}
		/* It stays pending until it has been shown. */
		twq_count_aside(pool, 1);
		twq_defer_callback(pool, &later, twq_call_visitor)->entry.arg = closing;
		twq_commit_and_begin(pool, &later);
		twq_count_aside(pool, -1);
		twq_complete(pool, task, TWQ_TASK_CANCELLED, -ECANCELED, &later);
	}
	twq_commit(pool, &later);
	return closing->cancelled;
}

void twq_shutdown(struct twq_pool *pool)
{
	twq_close(pool, &(struct twq_closing){ .state = TWQ_SHUTDOWN });
}

size_t twq_shutdown_now(struct twq_pool *pool, twq_visitor visitor, void *context)
{
	struct twq_closing closing = { .state = TWQ_STOP, .visitor = visitor, .context = context };

	return twq_close(pool, &closing);
}

/* For a shell that can be suspended. Returns whether the pool has no task to finish first. */
static inline bool twq_pool_freeze(struct twq_pool *pool, enum twq_freezing freezing)
{
	struct twq_deferred later;
	bool is_still;

	twq_begin(pool, &later);
	pool->life.freezing = freezing;
	/* Those who fell asleep beside tasks have set no keep-alive. */
	if (!freezing)
		twq_wake_all_workers(pool, &later);
	is_still = !pool->config.freezable || !(twq_busy_workers(pool) + twq_one_offs(pool));
	twq_commit(pool, &later);
	return is_still;
}

static bool twq_is_alive(void *pool)
{
	return twq_pool_state(pool) != TWQ_TERMINATED;
}

/* Such a waiter has the address of the out-lock as its key. */
static void twq_count_idle_waiter(struct twq_pool *pool, int change)
{
	struct twq_deferred later;

	twq_begin(pool, &later);
	pool->life.idle_waiters += change;
	twq_commit(pool, &later);
}

#endif
