/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Kicks. A task that is kicked while it runs is normally queued again when that run ends. In an
 * ordered pool that would put it behind tasks that came after the kick. There it takes its place in
 * the queue at once, which is safe because the only worker cannot reach it before the run has ended.
 */
#ifndef TWQ_CORE_AGAIN_KICK_H
#define TWQ_CORE_AGAIN_KICK_H

#include <twq/core/again/again.h>
#include <twq/core/submit/submit.h>

static void twq_kick_running(struct twq_pool *pool, struct twq_task *task, int64_t due)
{
	*twq_kick_time(task) = task->traits & TWQ_KICKED ? min(due, *twq_kick_time(task)) : due;
	task->traits |= TWQ_KICKED;
	if (!due && pool->config.ordered && twq_workers(pool) == 1 && !twq_tasks_aside(pool) &&
	    !task->outcome && !twq_is_stopped(pool)) {
		twq_set_rerun(pool, task->at.run);
		twq_add_urgent(pool, twq_run_queue(pool), task);
	}
}

/* Kicks a task that is pending in @pool. A @due of 0 means now. */
static int twq_kick_pending(struct twq_pool *pool, struct twq_task *task, int64_t due,
			    struct twq_deferred *later)
{
	twq_assert_locked(pool);
	if ((task->traits & (TWQ_REPEATS | TWQ_CANCELLED)) || task->type)
		return -EBUSY;
	if (task->place == TWQ_ON_THREAD) {
		if (due && !twq_has_timer_thread(pool))
			twq_want_timer_thread(pool);
		twq_kick_running(pool, task, due);
		return 0;
	}
	/* One whose thread is being started is running. Should that fail, it is no longer refused. */
	if (task->place == TWQ_IN_TRANSIT && twq_task_state(task) != TWQ_TASK_RUNNING)
		return -EBUSY;
	if (task->place == TWQ_HELD && task->holder->ops->kind != TWQ_HOLD_TIME)
		return -EBUSY;
	task->traits |= TWQ_URGENT;
	if (due && task->place == TWQ_HELD) {
		twq_move_timer(pool, task, min(due, twq_due_time(task)));
	} else if (task->place != TWQ_IN_TRANSIT && !twq_is_runnable(pool, task)) {
		/* A timer would be too late, and a blocked submitter might give up. */
		twq_take_out(pool, task, later);
		twq_dispatch(pool, task, later);
	}
	return 0;
}

int twq_kick_after(struct twq_pool *pool, struct twq_task *task, int64_t delay_ns)
{
	struct twq_options options = { .is_urgent = true, .atomic = TWQ_HAS_ATOMIC_CONTEXT };
	struct twq_schedule schedule = { .delay = delay_ns };
	struct twq_deferred later;
	int ret = 0;

	if (!twq_can_run(task))
		return -EINVAL;
	if (delay_ns > 0) {
		options.needs_timer = true;
		options.delay_ns = delay_ns;
		options.hold = twq_hold_scheduled;
		options.context = &schedule;
		/* A running task will need the thread too, when it is too late to refuse. */
		if (!options.atomic && !twq_has_timer_thread(pool))
			ret = twq_with_hold(pool, twq_start_timer_thread);
	}
	twq_begin(pool, &later);
	later.atomic = options.atomic;
	/* A task that is pending cannot be made new, but is refused all the same. */
	if (!twq_is_open(pool) && !twq_task_is_free(task, twq_load_acquire(&task->word)))
		ret = -ESHUTDOWN;
	if (ret)
		twq_count_refused(pool, twq_entry_of(task), ret);
	else if (twq_owner_of(task) == pool)
		ret = twq_kick_pending(pool, task, delay_ns > 0 ? twq_deadline(delay_ns) : 0,
				       &later);
	else
		return twq_commit_and_submit(pool, twq_entry_of(task), &options, &later);
	twq_commit(pool, &later);
	return ret;
}

int twq_kick(struct twq_pool *pool, struct twq_task *task)
{
	return twq_kick_after(pool, task, 0);
}

#endif
