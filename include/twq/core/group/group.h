/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * A group observes its members. The pool's out-lock covers its lists, and group->in_use counts the
 * members that are pending or in their callbacks. A group has a reference to its pool.
 *
 * Where they are collected in order, a member that has ended stays in group->members until all
 * before it have ended too.
 */
#ifndef TWQ_CORE_GROUP_GROUP_H
#define TWQ_CORE_GROUP_GROUP_H

#include <twq/core/compose/cause.h>
#include <twq/core/submit/submit.h>
#include <twq/core/task/cancel.h>

/* In group->flags: it belongs to an invocation, which passes a stop request on to its members. */
#define TWQ_INVOKED (1U << 7)
#define TWQ_MEMBERS_TO_TRY 64

static inline struct twq_task *twq_task_of_member(struct twq_link *link)
{
	return container_of(link, struct twq_task, member);
}

static inline bool twq_keeps_order(const struct twq_group *group)
{
	return (group->flags & TWQ_COLLECT_IN_ORDER) == TWQ_COLLECT_IN_ORDER;
}

/* For those who wait for room in its window. */
static inline void twq_wake_window(struct twq_group *group, struct twq_deferred *later)
{
	if (group->window)
		twq_wake_waiters(group, &later->wakeups);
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
	twq_wake_waiters(group, &later->wakeups);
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

	/* Pairs with twq_group_is_in_use(). */
	twq_store_release(&group->in_use, in_use);
	if (!in_use)
		twq_wake_waiters(group, &later->wakeups);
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

/* Whether the caller is a member of any group in @pool. */
static bool twq_is_member_in(const struct twq_pool *pool)
{
	struct twq_frame *frame = twq_current_frame();

	return twq_active_task(frame) && frame->pool == pool && frame->run->observer &&
	       frame->run->observer->ops == &twq_group_ops;
}

/* Whether the caller is, however indirectly, a member of @group or its callback. */
static bool twq_is_member_of(const struct twq_group *group)
{
	for (struct twq_frame *frame = twq_current_frame(); frame; frame = frame->outer) {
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
	if (group->window && group->members.length + group->ended.length >= group->window)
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

int twq_group_submit(struct twq_group *group, struct twq_task *task)
{
	struct twq_options options = twq_member_options(group, twq_is_member_in(group->pool));
	struct twq_pool *pool = group->pool;
	struct twq_deferred later;

	twq_might_sleep();
	if (!twq_can_run(task))
		return -EINVAL;
	twq_begin(pool, &later);
	if (twq_group_refusal(group) || !twq_enqueue_with(pool, task, &options))
		return twq_commit_and_submit(pool, twq_entry_of(task), &options, &later);
	twq_commit(pool, &later);
	return 0;
}

static bool twq_group_is_in_use(void *group)
{
	/* Pairs with twq_member_ended(). */
	return twq_load_acquire(&((struct twq_group *)group)->in_use);
}

static bool twq_group_has_none_to_collect(void *key)
{
	struct twq_group *group = key;

	twq_assert_held(&group->pool->out_lock);
	return group->in_use && !group->ended.length;
}

static bool twq_group_lock_and_ask(void *key)
{
	struct twq_group *group = key;
	bool has_none;

	twq_lock(&group->pool->out_lock);
	has_none = twq_group_has_none_to_collect(group);
	twq_unlock(&group->pool->out_lock);
	return has_none;
}

static struct twq_task *twq_work_for_member(struct twq_pool *pool, struct twq_link *link)
{
	struct twq_task *task = twq_task_of_member(link);

	if (!twq_task_is_pending(task))
		return NULL;
	task = twq_first_awaited(pool, task);
	return twq_can_run_inline(pool, task) ? task : NULL;
}

/*
 * A task to run inline: the oldest if they are collected, and else the newest and smallest. It
 * looks in from both ends, since the newest members of a graph wait for the oldest.
 */
static struct twq_task *twq_group_find_work(struct twq_group *group, unsigned int tries)
{
	struct twq_link *oldest = group->members.first, *newest = group->members.last;
	bool takes_oldest = group->flags & TWQ_COLLECT;
	struct twq_task *task = NULL;

	for (tries = min(tries, group->members.length); tries && !task; tries--) {
		task = twq_work_for_member(group->pool, takes_oldest ? oldest : newest);
		if (takes_oldest)
			oldest = oldest->next;
		else
			newest = newest->prev;
		takes_oldest = !takes_oldest;
	}
	return task;
}

static enum twq_own_work twq_group_own_work(struct twq_pool *pool, void *key)
{
	struct twq_group *group = key;
	enum twq_own_work work = TWQ_NO_WORK;

	for (struct twq_link *link = group->members.first; link && work != TWQ_WORK_NOW;
	     link = link->next) {
		enum twq_own_work own = twq_task_as_own_work(pool, twq_task_of_member(link));

		work = max(work, own);
	}
	return work;
}

/* Waits while @stall persists. @must_wait asks the same without the pool locked. */
static int twq_group_await(struct twq_group *group, struct twq_stall *stall,
			   bool (*must_wait)(void *key), struct twq_wait *wait)
{
	struct twq_pool *pool = group->pool;
	struct twq_deferred later;
	int ret = 0;

	stall->key = group;
	while (!ret && must_wait(group)) {
		struct twq_task *task = NULL;

		twq_begin(pool, &later);
		if (twq_is_forked(pool)) {
			twq_unlock_pool(pool);
			return -ECHILD;
		}
		stall->own_work = twq_may_run_inline(pool, wait) ? twq_group_own_work : NULL;
		/* One who wants the first result stays free to take it, unless nobody else can help. */
		if (stall->own_work && (must_wait == twq_group_is_in_use || stall->found_work))
			task = twq_group_find_work(group,
						   stall->found_work ? ~0U : TWQ_MEMBERS_TO_TRY);
		stall->found_work = false;
		if (task)
			twq_commit_and_run_inline(pool, task, group->flags & TWQ_INVOKED, &later);
		else
			ret = twq_commit_and_wait(pool, stall, must_wait, wait, &later);
	}
	return ret;
}

static int twq_group_wait_with(struct twq_group *group, struct twq_wait *wait)
{
	struct twq_stall stall = { .persists = twq_group_is_in_use, .may_fail = true };

	twq_might_sleep();
	if (twq_is_member_of(group))
		return -EDEADLK;
	if (!wait->frame && twq_spin_while(twq_group_is_in_use, group, wait->deadline))
		return 0;
	return twq_group_await(group, &stall, twq_group_is_in_use, wait);
}

int twq_group_wait(struct twq_group *group, int64_t timeout_ns)
{
	struct twq_wait wait = twq_wait_for(timeout_ns, TWQ_UNINTERRUPTIBLE);

	return twq_group_wait_with(group, &wait);
}

static struct twq_task *twq_group_collect(struct twq_group *group)
{
	struct twq_task *task = twq_task_of_member(twq_list_pop(&group->ended));

	twq_assert_held(&group->pool->out_lock);
	twq_store(&task->observers, NULL);
	if (!group->ended.length && group->fd >= 0 && !twq_is_forked(group->pool))
		twq_fd_set_readable(group->fd, false);
	return task;
}

static int twq_group_next_with(struct twq_group *group, struct twq_task **task,
			       struct twq_wait *wait)
{
	struct twq_stall stall = { .persists = twq_group_has_none_to_collect, .may_fail = true };
	struct twq_lock *lock = &group->pool->out_lock;
	struct twq_deferred later;
	int ret = 0;

	twq_might_sleep();
	for (;;) {
		bool waits = false;

		twq_deferred_init(&later);
		twq_lock(lock);
		if (group->ended.length) {
			*task = twq_group_collect(group);
			twq_wake_window(group, &later);
			ret = 0;
		} else if (!ret && !group->in_use) {
			ret = -ENOENT;
		} else if (!ret && group->in_use == 1 && twq_is_member_of(group)) {
			ret = -EDEADLK;
		} else {
			waits = !ret;
		}
		twq_unlock(lock);
		twq_wakeups_deliver(&later.wakeups);
		if (!waits)
			return ret;
		ret = twq_group_await(group, &stall, twq_group_lock_and_ask, wait);
	}
}

int twq_group_next(struct twq_group *group, struct twq_task **task, int64_t timeout_ns)
{
	struct twq_wait wait = twq_wait_for(timeout_ns, TWQ_UNINTERRUPTIBLE);

	return group->flags & TWQ_COLLECT ? twq_group_next_with(group, task, &wait) : -EINVAL;
}

void twq_group_set_window(struct twq_group *group, unsigned int window)
{
	struct twq_deferred later;

	twq_might_sleep();
	twq_begin(group->pool, &later);
	twq_wake_window(group, &later);
	group->window = window;
	twq_unlock_pool(group->pool);
	twq_wakeups_deliver(&later.wakeups);
}

long twq_group_result(const struct twq_group *group)
{
	return twq_load(&group->failure);
}

/* The list changes whenever the pool is unlocked, so each member is moved to its end. */
static void twq_abort_members(struct twq_group *group, struct twq_deferred *later)
{
	for (unsigned int left = group->members.length; left && group->members.first; left--) {
		twq_abort_task(group->pool, twq_task_of_member(twq_list_rotate(&group->members)),
			       later);
		if (twq_has_callback(later) || left % TWQ_TASKS_PER_LOCK == 0)
			twq_commit_and_begin(group->pool, later);
	}
}

/* It goes backwards, since the end of the first member takes others off the list. */
static void twq_abort_members_in_place(struct twq_group *group, struct twq_deferred *later)
{
	for (struct twq_link *link = group->members.last; link;) {
		struct twq_task *task = twq_task_of_member(link);

		link = link->prev;
		if (twq_task_is_pending(task))
			twq_abort_task(group->pool, task, later);
		if (twq_has_callback(later)) {
			twq_commit_and_begin(group->pool, later);
			link = group->members.last;
		}
	}
}

void twq_group_cancel(struct twq_group *group)
{
	struct twq_pool *pool = group->pool;
	struct twq_deferred later;

	twq_might_sleep();
	twq_begin(pool, &later);
	group->cancelled = true;
	/* Even with no member to cancel, those that it will refuse are work left undone. */
	twq_store(&group->failure, group->failure ?: -ECANCELED);
	twq_wake_window(group, &later);
	if (!twq_is_forked(pool) && twq_keeps_order(group))
		twq_abort_members_in_place(group, &later);
	else if (!twq_is_forked(pool))
		twq_abort_members(group, &later);
	twq_commit(pool, &later);
}

void twq_group_destroy(struct twq_group *group)
{
	struct twq_stall stall = { .persists = twq_group_is_in_use };
	struct twq_wait wait = { .deadline = TWQ_FOREVER };
	struct twq_pool *pool = group->pool;

	twq_might_sleep();
	if (twq_group_is_in_use(group)) {
		twq_group_cancel(group);
		twq_group_await(group, &stall, twq_group_is_in_use, &wait);
	}
	if (group->flags & TWQ_COLLECT) {
		twq_lock(&pool->out_lock);
		while (group->ended.length)
			twq_group_collect(group);
		twq_unlock(&pool->out_lock);
	}
	if (group->fd >= 0)
		twq_fd_close(group->fd);
	twq_pool_put(pool);
}

#endif
