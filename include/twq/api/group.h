/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Groups and invocations. Part of <twq/twq.h>. */
#ifndef TWQ_API_GROUP_H
#define TWQ_API_GROUP_H

#include <twq/api/task.h>

#ifdef __cplusplus
extern "C" {
#endif

/* For twq_group_init(). */
#define TWQ_COLLECT (1U << 0)
#define TWQ_COLLECT_IN_ORDER (TWQ_COLLECT | 1U << 1)
#define TWQ_FAIL_FAST (1U << 2)

/**
 * struct twq_group - a growing set of tasks in one pool; the caller owns it
 */
struct twq_group {
	/* private: */
	struct twq_pool *pool;
	struct twq_list members, ended;
	unsigned int in_use, window;
	int fd;
	unsigned char flags;
	bool cancelled;
	long failure;
	union {
		struct twq_observer observer;
		uint64_t size[2];
	};
};

/**
 * twq_group_init() - make an empty group; twq_group_destroy() must follow
 * @group: the group, which may outlive @pool
 * @pool: where its members run
 * @flags: 0, or any of those below
 *
 * With %TWQ_COLLECT, twq_group_next() returns the members as they end, and a member must not be
 * freed or reused before that. Members that have a done callback are not collected.
 * %TWQ_COLLECT_IN_ORDER returns them in the order of submission instead.
 *
 * With %TWQ_FAIL_FAST, the first member that does not succeed cancels the group.
 *
 * Context: Any context.
 */
void twq_group_init(struct twq_group *group, struct twq_pool *pool, unsigned int flags);

/**
 * twq_group_submit() - submit a task as a member of a group
 * @group: the group
 * @task: a task that is not pending
 *
 * If the caller is itself a member of a group in this pool, the task is accepted even when the
 * pool is full or shut down.
 *
 * Context: May sleep.
 * Return: as twq_submit(); also -EAGAIN if the group's window is full, or -ECANCELED if the
 * group has been cancelled.
 */
int twq_group_submit(struct twq_group *group, struct twq_task *task);

/**
 * twq_group_wait() - wait until every member has ended and its callback has returned
 * @group: the group
 * @timeout_ns: the longest wait, or %TWQ_FOREVER
 *
 * Context: May sleep.
 * Return: 0, or -ETIMEDOUT, -EINTR, -EDEADLK or -ECHILD as twq_task_wait() does.
 */
int twq_group_wait(struct twq_group *group, int64_t timeout_ns);

/**
 * twq_group_next() - wait for the next member to end, and collect it
 * @group: a group that has %TWQ_COLLECT or %TWQ_COLLECT_IN_ORDER
 * @task: receives the member
 * @timeout_ns: the longest wait, or %TWQ_FOREVER
 *
 * Context: May sleep.
 * Return: as twq_group_wait(), or -ENOENT if no member is left.
 */
int twq_group_next(struct twq_group *group, struct twq_task **task, int64_t timeout_ns);

/**
 * twq_group_set_window() - limit the members that have yet to end or to be collected
 * @group: the group
 * @window: how many, or 0 for no limit
 *
 * Context: May sleep.
 */
void twq_group_set_window(struct twq_group *group, unsigned int window);

/**
 * twq_group_result() - the first failure in a group so far
 * @group: the group
 *
 * Context: Any context.
 * Return: twq_task_cause() of the first member that ended without succeeding, or else
 * -ECANCELED after twq_group_cancel(), or else 0.
 */
long twq_group_result(const struct twq_group *group);

/**
 * twq_group_cancel() - cancel waiting members, ask running ones to stop, and refuse new ones
 * @group: the group
 *
 * Context: May sleep.
 */
void twq_group_cancel(struct twq_group *group);

/**
 * twq_group_destroy() - cancel a group, and wait until it and its members can be freed
 * @group: the group; not that of the calling task
 *
 * Context: May sleep.
 */
void twq_group_destroy(struct twq_group *group);

/**
 * twq_invoke_all() - run tasks and wait for them all
 * @pool: the pool. If it is full, the call waits for room, whatever the policy.
 * @tasks: tasks that are not pending and have no done callback. None is in use on return.
 * @count: the length of @tasks
 * @timeout_ns: the limit for the whole call, or %TWQ_FOREVER. When it runs out, the remaining
 *	tasks are cancelled, or asked to stop and waited for.
 *
 * Context: May sleep.
 * Return: 0 if all have ended, in whichever way, or an error of twq_submit() or twq_task_wait().
 */
int twq_invoke_all(struct twq_pool *pool, struct twq_task *const *tasks, size_t count,
		   int64_t timeout_ns);

/**
 * twq_invoke_any() - run tasks until one succeeds, and cancel the rest
 * @pool: as for twq_invoke_all()
 * @tasks: as for twq_invoke_all()
 * @count: the length of @tasks, at least 1
 * @timeout_ns: as for twq_invoke_all()
 *
 * Context: May sleep.
 * Return: the index of the first to succeed, the last one's error if none did,
 * or an error as from twq_invoke_all().
 */
long twq_invoke_any(struct twq_pool *pool, struct twq_task *const *tasks, size_t count,
		    int64_t timeout_ns);

#ifdef __cplusplus
}
#endif

#endif
