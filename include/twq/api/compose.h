/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Tasks that wait for other tasks, for an event, or to run again. Part of <twq/twq.h>. */
#ifndef TWQ_API_COMPOSE_H
#define TWQ_API_COMPOSE_H

#include <twq/api/group.h>
#include <twq/api/lane.h>

#ifdef __cplusplus
extern "C" {
#endif

/* For struct twq_submit_options, beside the flags of twq_schedule_periodic(). */
#define TWQ_ANY_OUTCOME (1U << 8)
#define TWQ_FIRST_INPUT (1U << 9)

/**
 * struct twq_submit_options - what a task waits for and belongs to; leave unused fields zero
 * @inputs: tasks that must succeed first, as for twq_submit_after()
 * @input_count: the length of @inputs
 * @group: a group in the same pool, of which it is a member from now on
 * @lane: a lane of the same pool, in which it takes its turn after its inputs and its delay
 * @delay_ns: counts from when its inputs are ready
 * @period_ns: makes it periodic, as twq_schedule_periodic() does; not in a lane
 * @timeout_ns: how long to wait for room in @lane and in @group's window. A task that has no
 *	inputs, delay or lane also waits this long for room in the pool; with 0, the pool's
 *	reject policies apply instead.
 * @priority: in a lane that has %TWQ_BY_PRIORITY, a task with a higher one starts first
 * @flags: with %TWQ_ANY_OUTCOME an input need not succeed, and with %TWQ_FIRST_INPUT one input
 *	is enough. A periodic task also takes the flags of twq_schedule_periodic().
 */
struct twq_submit_options {
	struct twq_task *const *inputs;
	size_t input_count;
	struct twq_group *group;
	struct twq_lane *lane;
	int64_t delay_ns;
	int64_t period_ns;
	int64_t timeout_ns;
	int priority;
	unsigned int flags;
	/* private: */
	uint64_t reserved[3];
};

/**
 * twq_submit_with() - submit a task with any of inputs, a delay, a lane and a group
 * @pool: the pool
 * @task: a task that is not pending; an I/O request or a promise can have no lane or period
 * @options: what it waits for; the struct is needed only during the call
 *
 * Reject policies never apply to a task that has inputs, a delay or a lane.
 *
 * Context: May sleep.
 * Return: as twq_submit_after() and twq_group_submit(). For a lane it is -EAGAIN
 * if that is full and there is no timeout, or -ESHUTDOWN if it is being destroyed.
 */
int twq_submit_with(struct twq_pool *pool, struct twq_task *task,
		    const struct twq_submit_options *options);

/**
 * twq_submit_after() - have a task run once other tasks have all succeeded
 * @pool: the pool
 * @task: a task that is not pending. If an input ends without success, it is cancelled.
 * @inputs: tasks of any pools, which have been submitted and may have ended. They are needed
 *	only during the call.
 * @count: the length of @inputs
 *
 * Context: May sleep.
 * Return: as twq_submit(); also -EINVAL if an input was not submitted or is @task, or -ENOMEM.
 */
int twq_submit_after(struct twq_pool *pool, struct twq_task *task, struct twq_task *const *inputs,
		     size_t count);

/**
 * twq_task_cause() - why a task has not succeeded
 * @task: the task
 *
 * Context: Any context.
 * Return: the task's error if it failed, or -ETIMEDOUT if it expired. If an input caused it to
 * be cancelled, that input's cause. If it was cancelled or discarded otherwise, -ECANCELED. It
 * is 0 if the task succeeded or has not ended.
 */
long twq_task_cause(const struct twq_task *task);

/**
 * twq_promise_init() - prepare a task that has no function, and that someone else completes
 * @task: a task that is not pending
 *
 * Submit the promise like any other task. It then waits, without a worker, until it is
 * fulfilled, is cancelled or expires. twq_pool_destroy() cancels it.
 *
 * Context: Any context.
 */
void twq_promise_init(struct twq_task *task);

/**
 * twq_promise_fulfil() - end a promise
 * @task: a promise whose submit has returned; its done callback runs on a worker
 * @result: the promise's result; a negative one makes it fail
 *
 * Context: Any context.
 * Return: 0, -EALREADY if it is not pending or was fulfilled already, -ESHUTDOWN if its pool
 * has been stopped, or -EINVAL if it is not a promise.
 */
int twq_promise_fulfil(struct twq_task *task, long result);

/**
 * twq_run_again() - have the calling task run again instead of ending when it returns
 * @delay_ns: the delay before the next run, counted from now
 *
 * The task stays pending and in its group, and keeps its turn in its lane. What this run
 * returns counts only in the statistics. If the task is cancelled or asked to stop before the
 * next run, or its pool is destroyed, it ends as cancelled.
 *
 * Context: May sleep.
 * Return: 0, -ESHUTDOWN, -ENOMEM, -EBUSY if this run has asked already, or -EINVAL if the
 * caller is not the function of a &struct twq_task, or is periodic.
 */
int twq_run_again(int64_t delay_ns);

/**
 * twq_run_again_after() - twq_run_again(), once another task has ended in whatever way
 * @input: as for twq_submit_after()
 *
 * Context: May sleep.
 * Return: as twq_run_again(); -EINVAL if @input is new or is the caller.
 */
int twq_run_again_after(struct twq_task *input);

#ifdef __cplusplus
}
#endif

#endif
