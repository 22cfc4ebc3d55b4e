/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * A dependency holds one task until its inputs are ready. It has an edge for each input, which
 * observes that input. The locks of the task's pool cover the dependency, and those of an input's
 * pool cover its edge. The end of an input in another pool is reported by an action. A task whose
 * input has failed is cancelled by one too, so a failure runs down a chain in a loop.
 *
 * The edges are attached before the task is claimed. So a task only ever waits for tasks that were
 * claimed before it, and there can be no cycle.
 */
#ifndef TWQ_CORE_COMPOSE_DEPENDENCY_H
#define TWQ_CORE_COMPOSE_DEPENDENCY_H

#include <twq/core/batch/batch.h>
#include <twq/core/compose/cause.h>
#include <twq/core/compose/follower.h>
#include <twq/core/timer/schedule.h>

/* Memory for more edges than this may not be of a kind that can be freed under a lock. */
#define TWQ_FEW_EDGES 32

struct twq_dependency;

struct twq_edge {
	union {
		struct twq_follower follower;
		struct twq_action action; /* once the input has ended */
	};
	struct twq_dependency *dependency;
	struct twq_pool *pool; /* the input's, with a reference if foreign; NULL if it had ended */
	struct twq_task *input; /* NULL unless the edge is attached */
	long cause;
};

struct twq_dependency {
	struct twq_holder holder;
	struct twq_pool *pool;
	struct twq_task *task; /* while it is held */
	struct twq_schedule schedule; /* what follows the inputs */
	struct twq_action wind_up;
	unsigned int count, unended; /* edges */
	unsigned int foreign; /* those in other pools that have not ended */
	unsigned int first_attached; /* none before this one is, in its own pool */
	unsigned int references; /* its own, and one for each foreign edge; atomic */
	unsigned int flags;
	long cause; /* of the first input that has not succeeded */
	bool has_success, has_foreign, is_over;
	bool is_sequel; /* its task has run before, so there can be a cycle after all */
	struct twq_edge edge[];
};

static size_t twq_dependency_size(size_t count)
{
	return sizeof(struct twq_dependency) + count * sizeof(struct twq_edge);
}

static void twq_dependency_put(struct twq_dependency *dependency)
{
	if (dependency->has_foreign && twq_atomic_add(&dependency->references, -1) != 1)
		return;
	twq_pool_put(dependency->pool);
	twq_free_array(dependency, 1, twq_dependency_size(dependency->count));
}

static inline struct twq_edge *twq_edge_of(struct twq_observer *observer)
{
	return container_of(observer, struct twq_edge, follower.observer);
}

/* An input may live long after the task has gone, and must not collect edges meanwhile. */
static void twq_detach_edge(struct twq_edge *edge)
{
	struct twq_dependency *dependency = edge->dependency;
	bool was_attached;

	twq_lock_pool(edge->pool);
	was_attached = edge->input;
	if (was_attached)
		twq_unfollow(edge->pool, &edge->follower);
	twq_unlock_pool(edge->pool);
	if (edge->pool == dependency->pool)
		return;
	twq_pool_put(edge->pool);
	if (was_attached)
		twq_atomic_add(&dependency->references, -1);
}

/* Cancels the task if it is still held, and frees the dependency. */
static void twq_wind_up(struct twq_action *action, struct twq_deferred *outer)
{
	struct twq_dependency *dependency = container_of(action, struct twq_dependency, wind_up);
	struct twq_pool *pool = dependency->pool;
	struct twq_deferred later;
	bool has_edges;

	twq_begin(pool, &later);
	later.outer = outer;
	/* A callback here would hold up other actions, and the callback of the input itself. */
	if (dependency->task && dependency->task->done)
		twq_cancel_later(pool, dependency->task, &later);
	else if (dependency->task)
		twq_withdraw(pool, dependency->task, TWQ_TASK_CANCELLED, &later);
	has_edges = dependency->unended || dependency->has_foreign;
	twq_commit(pool, &later);
	for (unsigned int i = 0; has_edges && i < dependency->count; i++) {
		if (dependency->edge[i].pool)
			twq_detach_edge(&dependency->edge[i]);
	}
	twq_dependency_put(dependency);
}

/* Whatever else its inputs do no longer matters. */
static void twq_end_dependency(struct twq_dependency *dependency, struct twq_deferred *later)
{
	twq_assert_locked(dependency->pool);
	if (!dependency->is_over)
		twq_defer_action(later, &dependency->wind_up);
	dependency->is_over = true;
}

static bool twq_inputs_are_ready(const struct twq_dependency *dependency)
{
	if (dependency->flags & TWQ_FIRST_INPUT)
		return dependency->has_success;
	return !dependency->unended && !dependency->cause;
}

static bool twq_inputs_have_failed(const struct twq_dependency *dependency)
{
	if (dependency->flags & TWQ_FIRST_INPUT)
		return !dependency->unended && !dependency->has_success;
	return dependency->cause;
}

/* Sends a task that is in transit to its timer, or on its way. */
static void twq_send_on(struct twq_pool *pool, struct twq_task *task,
			const struct twq_schedule *schedule, struct twq_deferred *later)
{
	if (schedule->delay > 0 || schedule->period)
		twq_start_schedule(pool, task, schedule, later);
	else
		twq_dispatch(pool, task, later);
}

static const struct twq_holder_ops twq_local_dependency_ops, twq_outside_dependency_ops;

/* Deadlock detection must know whether another pool or an action is going to end the wait. */
static void twq_update_hold_kind(struct twq_dependency *dependency, struct twq_deferred *later)
{
	const struct twq_holder_ops *ops = dependency->foreign || dependency->is_over ?
						   &twq_outside_dependency_ops :
						   &twq_local_dependency_ops;

	if (ops == dependency->holder.ops)
		return;
	twq_unhold(dependency->pool, dependency->task);
	dependency->holder.ops = ops;
	twq_hold(dependency->pool, dependency->task, &dependency->holder);
	/* A shutdown that is going through the held tasks would miss it now. */
	twq_review_late(dependency->pool, dependency->task, later);
}

/* The dependency may be gone afterwards. In a stopped pool the task stays, to be handed back. */
static void twq_check_inputs(struct twq_dependency *dependency, struct twq_deferred *later)
{
	struct twq_task *task = dependency->task;
	struct twq_pool *pool = dependency->pool;

	if (!task || dependency->is_over || twq_is_stopped(pool))
		return;
	if (twq_inputs_have_failed(dependency))
		twq_end_dependency(dependency, later);
	if (!twq_inputs_are_ready(dependency)) {
		twq_update_hold_kind(dependency, later);
		return;
	}
	dependency->task = NULL;
	twq_unhold(pool, task);
	twq_send_on(pool, task, &dependency->schedule, later);
	if (dependency->unended || dependency->has_foreign || dependency->count > TWQ_FEW_EDGES)
		twq_end_dependency(dependency, later);
	else
		twq_dependency_put(dependency);
}

static void twq_input_has_ended(struct twq_dependency *dependency, long cause,
				struct twq_deferred *later)
{
	twq_assert_locked(dependency->pool);
	dependency->unended--;
	if (!cause || (dependency->flags & TWQ_ANY_OUTCOME))
		dependency->has_success = true;
	else if (!dependency->cause)
		dependency->cause = cause;
	twq_check_inputs(dependency, later);
}

static void twq_report_input(struct twq_action *action, struct twq_deferred *outer)
{
	struct twq_edge *edge = container_of(action, struct twq_edge, action);
	struct twq_dependency *dependency = edge->dependency;
	struct twq_deferred later;

	twq_begin(dependency->pool, &later);
	later.outer = outer;
	dependency->foreign--;
	twq_input_has_ended(dependency, edge->cause, &later);
	twq_commit(dependency->pool, &later);
	twq_dependency_put(dependency);
}

static void twq_input_ending(struct twq_observer *observer, struct twq_task *input,
			     enum twq_task_status state, long result, struct twq_deferred *later)
{
	struct twq_edge *edge = twq_edge_of(observer);

	edge->input = NULL;
	edge->cause = twq_cause_for(input, state, result);
	if (edge->pool == edge->dependency->pool) {
		twq_input_has_ended(edge->dependency, edge->cause, later);
		return;
	}
	edge->action.run = twq_report_input;
	twq_defer_action(later, &edge->action);
}

static const struct twq_observer_ops twq_edge_ops = { .ending = twq_input_ending };

static inline struct twq_dependency *twq_dependency_of(const struct twq_task *task)
{
	return container_of(task->holder, struct twq_dependency, holder);
}

static bool twq_dependency_withdraw(struct twq_pool *pool __always_unused, struct twq_task *task,
				    struct twq_deferred *later)
{
	struct twq_dependency *dependency = twq_dependency_of(task);

	if (twq_inputs_have_failed(dependency)) {
		task->traits |= TWQ_HAS_CAUSE;
		task->layer.cause = dependency->cause;
	}
	dependency->task = NULL;
	twq_end_dependency(dependency, later);
	return true;
}

static bool twq_dependency_must_cancel(struct twq_pool *pool, const struct twq_task *task)
{
	struct twq_dependency *dependency = twq_dependency_of(task);

	if (dependency->schedule.period)
		return !twq_is_running(pool);
	return twq_is_destroying(pool) && (dependency->foreign || dependency->is_sequel);
}

static struct twq_task *twq_dependency_awaits(struct twq_pool *pool, const struct twq_task *task)
{
	struct twq_dependency *dependency = twq_dependency_of(task);

	if (dependency->is_over ||
	    ((dependency->flags & TWQ_FIRST_INPUT) && dependency->unended > 1))
		return NULL;
	for (; dependency->first_attached < dependency->count; dependency->first_attached++) {
		struct twq_edge *edge = &dependency->edge[dependency->first_attached];

		if (edge->pool == pool && edge->input)
			return edge->input;
	}
	return NULL;
}

static const struct twq_holder_ops twq_local_dependency_ops = {
	.kind = TWQ_HOLD_TURN,
	.withdraw = twq_dependency_withdraw,
	.must_cancel = twq_dependency_must_cancel,
	.awaits = twq_dependency_awaits,
};

static const struct twq_holder_ops twq_outside_dependency_ops = {
	.kind = TWQ_HOLD_EVENT,
	.withdraw = twq_dependency_withdraw,
	.must_cancel = twq_dependency_must_cancel,
	.awaits = twq_dependency_awaits,
};

/* @input is pending in @pool, which is locked. */
static void twq_attach_edge(struct twq_edge *edge, struct twq_pool *pool, struct twq_task *input)
{
	edge->pool = pool;
	edge->input = input;
	twq_follow(pool, input, &edge->follower);
}

/* Has the dependency's pool unlocked meanwhile. It attaches nothing if @input has ended by then. */
static void twq_attach_foreign_edge(struct twq_edge *edge, struct twq_task *input)
{
	struct twq_dependency *dependency = edge->dependency;
	struct twq_deferred unused;
	struct twq_pool *pool;

	/* A report can come before the pool is locked again, and reads @has_foreign without. */
	dependency->foreign++;
	if (!dependency->has_foreign)
		dependency->has_foreign = true;
	twq_unlock_pool(dependency->pool);
	pool = twq_lock_owner(input, &unused);
	if (pool && pool != dependency->pool) {
		twq_pool_get(pool);
		twq_atomic_add(&dependency->references, 1);
	}
	if (pool) {
		twq_attach_edge(edge, pool, input);
		twq_unlock_pool(pool);
	}
	twq_lock_pool(dependency->pool);
	dependency->foreign -= !pool || pool == dependency->pool;
}

/* Attaches an edge, or notes how its input has ended. The input may be submitted again meanwhile. */
static void twq_follow_input(struct twq_edge *edge, struct twq_task *input,
			     struct twq_deferred *later)
{
	struct twq_dependency *dependency = edge->dependency;

	while (!edge->pool) {
		enum twq_task_status state = twq_task_state(input);

		if (!twq_state_is_pending(state)) {
			twq_input_has_ended(dependency, twq_cause_for(input, state, input->result),
					    later);
			return;
		}
		if (twq_owner_of(input) == dependency->pool)
			twq_attach_edge(edge, dependency->pool, input);
		else
			twq_attach_foreign_edge(edge, input);
	}
}

/* The pool is unlocked. This checks the inputs, and does nothing to them yet. */
static int twq_make_dependency(struct twq_pool *pool, const struct twq_task *task,
			       const struct twq_submit_options *options,
			       struct twq_dependency **made)
{
	size_t count = options->input_count;
	struct twq_dependency *dependency;

	if (!options->inputs || count > TWQ_MAX_QUEUE)
		return -EINVAL;
	for (size_t i = 0; i < count; i++) {
		const struct twq_task *input = options->inputs[i];

		if (!input || input == task || twq_task_state(input) == TWQ_TASK_NEW)
			return -EINVAL;
	}
	dependency = twq_alloc_array(1, twq_dependency_size(count));
	if (!dependency)
		return -ENOMEM;
	*dependency = (struct twq_dependency){
		.pool = pool,
		.wind_up.run = twq_wind_up,
		.count = count,
		.unended = count,
		.references = 1,
		.flags = options->flags,
	};
	twq_pool_get(pool);
	*made = dependency;
	return 0;
}

/* The pool is locked, and is unlocked at times. Nothing has been changed or deferred so far. */
static void twq_attach_edges(struct twq_dependency *dependency, struct twq_task *const *inputs,
			     struct twq_deferred *later)
{
	struct twq_pool *pool = dependency->pool;

	for (unsigned int i = 0; i < dependency->count; i++) {
		struct twq_edge *edge = &dependency->edge[i];

		if (i % TWQ_TASKS_PER_LOCK == TWQ_TASKS_PER_LOCK - 1) {
			twq_unlock_pool(pool);
			twq_between_tasks();
			twq_lock_pool(pool);
		}
		*edge = (struct twq_edge){ .follower.observer.ops = &twq_edge_ops,
					   .dependency = dependency };
		twq_follow_input(edge, inputs[i], later);
	}
}

/* @task is in transit. The dependency is no longer the caller's afterwards. */
static void twq_hold_for_inputs(struct twq_dependency *dependency, struct twq_task *task,
				struct twq_deferred *later)
{
	struct twq_pool *pool = dependency->pool;

	dependency->holder.ops =
		dependency->foreign ? &twq_outside_dependency_ops : &twq_local_dependency_ops;
	dependency->task = task;
	twq_arm_deadline(pool, task);
	twq_hold(pool, task, &dependency->holder);
	twq_check_inputs(dependency, later);
	twq_review_late(pool, task, later);
}

#endif
