/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * A group observes its members. The pool's out-lock covers its lists, and group->in_use counts the
 * members that are pending or in their callbacks. A group has a reference to its pool.
 *
 * Where they are collected in order, a member that has ended stays in group->members until all
 * before it have ended too.
 *
 * Those who wait for room are woken by the address of group->window, and collectors by that of
 * group->ended. Both are woken only as they are needed, and the oldest first.
 */
#ifndef TWQ_CORE_GROUP_MEMBERS_H
#define TWQ_CORE_GROUP_MEMBERS_H

#include <twq/core/batch/batch.h>
#include <twq/core/inspect/current.h>
#include <twq/core/compose/cause.h>
#include <twq/core/group/local.h>
#include <twq/core/task/cancel.h>
#include <twq/core/wait/task.h>

/* In group->flags: it belongs to an invocation, which passes a stop request on to its members. */
#define TWQ_INVOKED (1U << 7)

static inline bool twq_keeps_order(const struct twq_group *group)
{
	return (group->flags & TWQ_COLLECT_IN_ORDER) == TWQ_COLLECT_IN_ORDER;
}

static inline unsigned int twq_window_places(const struct twq_group *group)
{
	return group->window - min(group->members.length + group->ended.length, group->window);
}

/* Wakes as many of those who wait for room as its window has places, or all once it is cancelled. */
static inline void twq_wake_window(struct twq_group *group, struct twq_deferred *later)
{
	if (group->window)
		twq_wake_oldest(&group->window, group->cancelled ? ~0U : twq_window_places(group),
				&later->wakeups);
}

static noinline void twq_fail_group(struct twq_group *group, const struct twq_task *failed,
				    long cause, struct twq_deferred *later)
{
	twq_store(&group->failure, cause);
	if (!(group->flags & TWQ_FAIL_FAST) || group->cancelled)
		return;
	group->cancelled = true;
	twq_for_each(link, &group->members) {
		struct twq_task *task = twq_task_of_member(link);

		if (task != failed && twq_task_is_pending(task) &&
		    !twq_cancel_later(group->pool, task, later))
			twq_ask_to_stop(group->pool, task, later);
	}
}

static void twq_offer_for_collection(struct twq_group *group, struct twq_link *link,
				     struct twq_deferred *later)
{
	twq_list_remove(&group->members, link);
	twq_list_append(&group->ended, link);
	if (group->ended.length > 1)
		return;
	if (group->fd >= 0)
		twq_fd_set_readable(group->fd, true);
	twq_wake_oldest(&group->ended, 1, &later->wakeups);
}

static void twq_member_ending(struct twq_observer *observer, struct twq_task *task,
			      enum twq_task_status state, long result, struct twq_deferred *later)
{
	struct twq_group *group = container_of(observer, struct twq_group, observer);

	if (unlikely(state != TWQ_TASK_DONE) && state != TWQ_TASK_NEW && !group->failure)
		twq_fail_group(group, task, twq_cause_for(task, state, result), later);
	if (!(group->flags & TWQ_COLLECT) || task->done || state == TWQ_TASK_NEW) {
		twq_list_remove(&group->members, &task->member);
	} else {
		/* While it has an observer, nobody can submit it again. */
		twq_store(&task->observers, observer);
		if (!twq_keeps_order(group) || group->members.first == &task->member)
			twq_offer_for_collection(group, &task->member, later);
	}
	while (twq_keeps_order(group) && group->members.first &&
	       !twq_task_is_pending(twq_task_of_member(group->members.first)))
		twq_offer_for_collection(group, group->members.first, later);
	twq_wake_window(group, later);
}

/* The store is the last touch of the group, which its owner may free at once. */
static void twq_member_ended(struct twq_observer *observer, struct twq_deferred *later)
{
	struct twq_group *group = container_of(observer, struct twq_group, observer);
	unsigned int in_use = group->in_use - 1;
	bool is_collected = group->flags & TWQ_COLLECT;

	/* Pairs with twq_group_is_in_use(). */
	twq_store_release(&group->in_use, in_use);
	if (!in_use)
		twq_wake_waiters(group, &later->wakeups);
	/* The last member may be a collector itself. */
	if (in_use <= 1 && is_collected)
		twq_wake_waiters(&group->ended, &later->wakeups);
}

static const struct twq_observer_ops twq_group_ops = { twq_member_ending, twq_member_ended };

void twq_group_init(struct twq_group *group, struct twq_pool *pool, unsigned int flags)
{
	*group = (struct twq_group){
		.pool = pool,
		.flags = flags & (TWQ_COLLECT_IN_ORDER | TWQ_FAIL_FAST),
		.fd = -1,
		.observer.ops = &twq_group_ops,
	};
	twq_pool_get(pool);
}

/* Whether the caller is a member of any group in @pool, or is helping one with a parallel call. */
static bool twq_is_member_in(const struct twq_pool *pool)
{
	const struct twq_frame *frame = twq_current_frame();

	while (frame && frame->principal)
		frame = frame->principal;
	return twq_active_task(frame) && frame->pool == pool && frame->run->observer &&
	       frame->run->observer->ops == &twq_group_ops;
}

/* Whether the caller is, however indirectly, a member of @group or its callback. */
static bool twq_is_member_of(const struct twq_group *group)
{
	twq_for_each_calling_frame(frame) {
		if ((twq_active_task(frame) && frame->run->observer == &group->observer) ||
		    (frame->callback && frame->callback->observer == &group->observer))
			return true;
	}
	return false;
}

/* Why a group would not take a member now, or 0. */
static inline int twq_group_refusal(const struct twq_group *group)
{
	twq_assert_held(&group->pool->out_lock);
	if (group->cancelled)
		return -ECANCELED;
	if (group->window && !twq_window_places(group))
		return -EAGAIN;
	return 0;
}

static inline void twq_add_member(struct twq_group *group, struct twq_task *task)
{
	twq_observe(task, &group->observer);
	twq_list_append(&group->members, &task->member);
	twq_store(&group->in_use, group->in_use + 1);
	if (group->flags & TWQ_FAIL_FAST)
		task->traits |= TWQ_LOCKS_POOL;
}

static int twq_join_group(const struct twq_options *options, struct twq_task *task)
{
	int ret = twq_group_refusal(options->context);

	if (!ret)
		twq_add_member(options->context, task);
	return ret;
}

/* What a member submits @is_part of work under way, and so is always taken. */
static inline struct twq_options twq_member_options(struct twq_group *group, bool is_part)
{
	return (struct twq_options){
		.is_urgent = is_part,
		.continues = is_part,
		.claimed = twq_join_group,
		.context = group,
	};
}

/* @worker is from twq_local_submitter(). */
static noinline int twq_submit_member(struct twq_group *group, struct twq_task *task,
				      struct twq_worker *worker)
{
	struct twq_options options = twq_member_options(group, twq_is_member_in(group->pool));
	struct twq_pool *pool = group->pool;
	struct twq_deferred later;

	twq_deferred_init(&later);
	twq_lock_beside_local_queues(pool);
	if (worker && !twq_local_queue_of(worker)->is_open && twq_open_local_queue(pool, worker) &&
	    twq_push_local(pool, worker, task)) {
		twq_unlock_pool(pool);
		return 0;
	}
	if (pool->has_local_queues) {
		twq_close_local_queues(pool);
		twq_grant_credit(pool, false);
	}
	twq_note_other_arrivals(pool);
	if (twq_group_refusal(group) || !twq_enqueue_with(pool, task, &options))
		return twq_commit_and_submit(pool, twq_entry_of(task), &options, &later);
	if (options.is_urgent)
		twq_note_own_arrivals(pool);
	twq_commit(pool, &later);
	return 0;
}

int twq_group_submit(struct twq_group *group, struct twq_task *task)
{
	struct twq_worker *worker;

	twq_might_sleep();
	if (!twq_can_run(task))
		return -EINVAL;
	worker = twq_local_submitter(group, task);
	if (worker && worker->has_local_queue && twq_push_local(worker->pool, worker, task))
		return 0;
	return twq_submit_member(group, task, worker);
}

#endif
