/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The submit that puts a task's inputs, delay, lane and group together. */
#ifndef TWQ_CORE_COMPOSE_SUBMIT_H
#define TWQ_CORE_COMPOSE_SUBMIT_H

#include <twq/core/compose/dependency.h>
#include <twq/core/group/group.h>
#include <twq/core/lane/lane.h>

#define TWQ_INPUT_FLAGS (TWQ_ANY_OUTCOME | TWQ_FIRST_INPUT)

struct twq_composition {
	struct twq_lane *lane;
	struct twq_group *group;
	int priority;
	struct twq_schedule schedule;
	struct twq_dependency *dependency; /* until it holds the task */
	int wait_error;
};

static bool twq_options_are_valid(const struct twq_pool *pool, const struct twq_task *task,
				  const struct twq_submit_options *options)
{
	unsigned int flags = TWQ_INPUT_FLAGS | (options->period_ns ? TWQ_PERIODIC_FLAGS : 0);

	if (!twq_can_run(task) || (options->flags & ~flags) || options->period_ns < 0 ||
	    (options->reserved[0] | options->reserved[1] | options->reserved[2]))
		return false;
	if ((options->group && options->group->pool != pool) ||
	    (options->lane && options->lane->pool != pool))
		return false;
	/* Each of these three keeps its own state in task->layer. */
	if (!!task->type + !!options->lane + !!options->period_ns > 1)
		return false;
	return (!options->priority || (options->lane && options->lane->heap)) &&
	       (options->input_count || !(options->flags & TWQ_FIRST_INPUT));
}

/* Workers often keep up with whoever builds a graph, and then a task needs no edges. */
static bool twq_have_all_succeeded(const struct twq_task *task,
				   const struct twq_submit_options *options)
{
	for (size_t i = options->input_count; i--;) {
		const struct twq_task *input = options->inputs ? options->inputs[i] : NULL;

		if (!input || input == task || twq_task_state(input) != TWQ_TASK_DONE)
			return false;
	}
	return true;
}

static int twq_join_composition(const struct twq_options *options, struct twq_task *task)
{
	struct twq_composition *composition = options->context;
	struct twq_group *group = composition->group;
	struct twq_lane *lane = composition->lane;
	int ret = group ? twq_group_refusal(group) : 0;

	/* Room in the window would be of no use if the lane is closed. */
	if (lane && (!ret || (ret == -EAGAIN && lane->closed))) {
		ret = twq_lane_refusal(lane);
		lane->rejected += ret == -EAGAIN;
	}
	if (ret)
		return ret == -EAGAIN && composition->wait_error ? composition->wait_error : ret;
	if (group)
		twq_add_member(group, task);
	if (lane) {
		task->flags &= ~TWQ_WAS_PERIODIC;
		twq_join_lane(lane, task, composition->priority);
	}
	return 0;
}

static void twq_hold_composition(struct twq_pool *pool, const struct twq_options *options,
				 struct twq_task *task, struct twq_deferred *later)
{
	struct twq_composition *composition = options->context;

	if (composition->dependency)
		twq_hold_for_inputs(composition->dependency, task, later);
	else
		twq_send_on(pool, task, &composition->schedule, later);
	composition->dependency = NULL;
	/* Its destroy began while this submit was starting a thread. */
	if (composition->lane && composition->lane->closed)
		twq_cancel_later(pool, task, later);
}

static bool twq_lane_is_full(void *lane)
{
	return twq_lane_refusal(lane) == -EAGAIN;
}

/* A task whose lane is being destroyed has no use for room. */
static bool twq_must_wait_for_window(void *key)
{
	struct twq_composition *composition = key;

	return twq_group_refusal(composition->group) == -EAGAIN &&
	       !(composition->lane && composition->lane->closed);
}

static bool twq_window_lock_and_ask(void *key)
{
	struct twq_composition *composition = key;

	return twq_lock_and_ask(composition->group->pool, twq_must_wait_for_window, key);
}

static bool twq_window_needs_worker(struct twq_pool *pool, void *composition)
{
	return twq_group_needs_worker(pool, ((struct twq_composition *)composition)->group);
}

/* A delayed task leaves its place without a worker, when it is given its turn or expires. */
static enum twq_own_work twq_lane_will_have_room(struct twq_pool *pool, void *key)
{
	struct twq_lane *lane = key;

	twq_for_each(link, twq_held_list(pool, TWQ_HOLD_TIME)) {
		struct twq_task *task = twq_task_of_link(link);

		if (twq_is_in_lane(task, lane) && (lane->active < lane->limit || task->deadline_ns))
			return TWQ_WORK_LATER;
	}
	return TWQ_NO_WORK;
}

static int twq_wait_for_lane(struct twq_lane *lane, struct twq_wait *wait,
			     struct twq_deferred *later)
{
	struct twq_stall stall = { .key = lane,
				   .persists = twq_lane_is_full,
				   .own_work = twq_lane_will_have_room,
				   .needs_worker = twq_lane_needs_worker,
				   .may_fail = true };
	int ret = 0;

	/* Only its own end could make room. */
	if (lane->limit == 1 && wait->deadline == TWQ_FOREVER && twq_runs_in_lane(lane))
		return -EDEADLK;
	/* One who came back for a single place would find the lane full again with its next task. */
	if (!twq_wait_check(wait)) {
		twq_unlock_pool(lane->pool);
		twq_spin_for(TWQ_SPIN_NS);
		twq_lock_pool(lane->pool);
	}
	if (twq_lane_is_full(lane)) {
		ret = twq_commit_and_wait(lane->pool, &stall, twq_lane_is_full, wait, later);
		twq_begin(lane->pool, later);
	}
	return ret;
}

static int twq_wait_for_window(struct twq_composition *composition, struct twq_wait *wait,
			       struct twq_deferred *later)
{
	struct twq_group *group = composition->group;
	/* Whoever collects may be outside the pool, so that wait is never taken for a deadlock. */
	bool may_fail = !(group->flags & TWQ_COLLECT);
	struct twq_stall stall = { .key = composition,
				   .wake_key = &group->window,
				   .persists = twq_must_wait_for_window,
				   .needs_worker = may_fail ? twq_window_needs_worker : NULL,
				   .may_fail = may_fail };
	int ret = twq_commit_and_wait(group->pool, &stall, twq_window_lock_and_ask, wait, later);

	twq_begin(group->pool, later);
	return ret;
}

/*
 * The pool is locked, and is unlocked meanwhile. A place wakes one waiter. So one who goes on to
 * wait for the other kind of place has somebody else woken for this one.
 */
static int twq_wait_for_places(struct twq_composition *composition, struct twq_wait *wait,
			       struct twq_deferred *later)
{
	struct twq_group *group = composition->group;
	struct twq_lane *lane = composition->lane;
	struct twq_lane_watcher watcher = { .other_key = group ? &group->window : NULL };
	int ret = 0;

	if (lane)
		twq_list_append(&lane->watchers, &watcher.link);
	while (!ret) {
		if (group && twq_must_wait_for_window(composition)) {
			if (lane)
				twq_wake_lane(lane, later);
			ret = twq_wait_for_window(composition, wait, later);
		} else if (lane && twq_lane_is_full(lane)) {
			if (group)
				twq_wake_window(group, later);
			ret = twq_wait_for_lane(lane, wait, later);
		} else {
			break;
		}
	}
	if (lane)
		twq_list_remove(&lane->watchers, &watcher.link);
	if (lane && lane->closed && !lane->watchers.length)
		twq_wake_lane(lane, later);
	return ret;
}

/* For a submit that was refused after all, and may have been woken for a place. Both may be gone. */
static __cold void twq_leave_places(const struct twq_composition *composition)
{
	if (composition->lane)
		twq_wake_waiters_now(composition->lane);
	if (composition->group)
		twq_wake_waiters_now(&composition->group->window);
}

int twq_submit_with(struct twq_pool *pool, struct twq_task *task,
		    const struct twq_submit_options *options)
{
	struct twq_composition composition = {
		.lane = options->lane,
		.group = options->group,
		.priority = options->priority,
		.schedule = { options->delay_ns, options->period_ns,
			      options->flags & TWQ_PERIODIC_FLAGS },
	};
	bool is_part = options->group && twq_is_member_in(pool);
	struct twq_options how = {
		.is_urgent = is_part,
		.continues = is_part,
		.needs_timer = options->delay_ns > 0 || options->period_ns,
		.delay_ns = options->delay_ns,
		.claimed = twq_join_composition,
		.context = &composition,
	};
	struct twq_deferred later;
	struct twq_wait wait;
	int ret;

	twq_might_sleep();
	if (!twq_options_are_valid(pool, task, options))
		return -EINVAL;
	if (!twq_have_all_succeeded(task, options)) {
		ret = twq_make_dependency(pool, task, options, &composition.dependency);
		if (ret)
			return ret;
		composition.dependency->schedule = composition.schedule;
	}
	/* A dependent whose list of inputs is empty meets no policy either. */
	if (options->inputs || options->lane || how.needs_timer)
		how.hold = twq_hold_composition;

	twq_begin(pool, &later);
	if (composition.dependency)
		twq_attach_edges(composition.dependency, options->inputs, &later);
	if (options->timeout_ns) {
		wait = twq_wait_for(options->timeout_ns, TWQ_UNINTERRUPTIBLE);
		how.wait = &wait;
		composition.wait_error = twq_wait_for_places(&composition, &wait, &later);
	}
	ret = twq_commit_and_submit(pool, twq_entry_of(task), &how, &later);
	if (ret < 0 && how.wait && !composition.wait_error)
		twq_leave_places(&composition);

	if (composition.dependency) {
		twq_begin(pool, &later);
		twq_end_dependency(composition.dependency, &later);
		twq_unlock_pool(pool);
		twq_run_actions(&later);
	}
	return ret;
}

int twq_submit_after(struct twq_pool *pool, struct twq_task *task, struct twq_task *const *inputs,
		     size_t count)
{
	struct twq_submit_options options = { .inputs = count ? inputs : &task,
					      .input_count = count };

	return twq_submit_with(pool, task, &options);
}

#endif
