/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Waiting for a group, collecting its members and cancelling it. */
#ifndef TWQ_CORE_GROUP_GROUP_H
#define TWQ_CORE_GROUP_GROUP_H

#include <twq/core/group/members.h>

/* How many members a waiter looks at, and how far up their chains, unless nobody else can help. */
#define TWQ_MEMBERS_TO_TRY 64
/* No member starts and ends in less. */
#define TWQ_SHORTEST_MEMBER_NS 20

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

/* Whether the caller is the only member left, and so would wait for itself. */
static bool twq_is_last_member(struct twq_group *group)
{
	return twq_load(&group->in_use) == 1 && twq_is_member_of(group);
}

static bool twq_group_lock_and_ask(void *key)
{
	struct twq_group *group = key;

	return twq_lock_and_ask(group->pool, twq_group_has_none_to_collect, group) &&
	       !twq_is_last_member(group);
}

static struct twq_task *twq_work_for_member(struct twq_pool *pool, struct twq_link *link,
					    unsigned int links)
{
	struct twq_task *task = twq_task_of_member(link);

	if (!twq_task_is_pending(task))
		return NULL;
	task = twq_follow_chain(pool, task, links);
	return twq_can_run_inline(pool, task) ? task : NULL;
}

/*
 * A task to run inline: the oldest if they are collected, and else the newest and smallest. It
 * looks in from both ends, since the newest members of a graph wait for the oldest.
 */
static struct twq_task *twq_group_find_work(struct twq_group *group, unsigned int most)
{
	struct twq_link *oldest = group->members.first, *newest = group->members.last;
	bool takes_oldest = group->flags & TWQ_COLLECT;
	struct twq_task *task = NULL;

	for (unsigned int tries = min(most, group->members.length); tries && !task; tries--) {
		task = twq_work_for_member(group->pool, takes_oldest ? oldest : newest, most);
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
	enum twq_own_work best = twq_runnable(pool) ? TWQ_WORK_NOW : TWQ_WORK_LATER;

	for (struct twq_link *link = group->members.first; link && work < best; link = link->next) {
		enum twq_own_work own = twq_task_as_own_work(pool, twq_task_of_member(link));

		work = max(work, own);
	}
	return work;
}

static bool twq_group_needs_worker(struct twq_pool *pool, void *group)
{
	twq_for_each(link, &((struct twq_group *)group)->members) {
		struct twq_task *task = twq_task_of_member(link);

		if (twq_task_is_pending(task) && !twq_task_needs_worker(pool, task))
			return false;
	}
	return true;
}

/* Waits while @stall persists. @must_wait asks the same without the pool locked. */
static int twq_group_await(struct twq_group *group, struct twq_stall *stall,
			   bool (*must_wait)(void *key), struct twq_wait *wait)
{
	struct twq_pool *pool = group->pool;
	struct twq_deferred later;
	int ret = 0;

	stall->key = group;
	stall->needs_worker = twq_group_needs_worker;
	while (!ret && must_wait(group)) {
		struct twq_task *task = NULL;

		twq_begin(pool, &later);
		if (twq_is_forked(pool)) {
			twq_unlock_pool(pool);
			return -ECHILD;
		}
		if (must_wait == twq_group_is_in_use && !twq_may_wait_for_events(pool))
			twq_watch_wait(wait);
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

/* Each look takes a cache line from the workers, so the next comes when they could be done. */
static bool twq_group_look_and_pause(void *group)
{
	int64_t in_use = twq_load(&((struct twq_group *)group)->in_use);

	if (in_use > 1)
		twq_spin_for(min(in_use * TWQ_SHORTEST_MEMBER_NS, TWQ_SPIN_NS / 5));
	return in_use || twq_group_is_in_use(group);
}

/* Spins, and again for as long as the members' pace would see the end within two more spins. */
static bool twq_group_spin(struct twq_group *group, int64_t deadline)
{
	unsigned int before, left = twq_load(&group->in_use);

	if (twq_has_passed(deadline))
		return !twq_group_is_in_use(group);
	do {
		if (twq_spin_while(twq_group_look_and_pause, group, deadline))
			return true;
		before = left;
		left = twq_load(&group->in_use);
	} while (left < before && left <= 2 * (before - left));
	return false;
}

static int twq_group_wait_with(struct twq_group *group, struct twq_wait *wait)
{
	struct twq_stall stall = { .persists = twq_group_is_in_use, .may_fail = true };

	twq_might_sleep();
	if (twq_is_member_of(group))
		return -EDEADLK;
	if (!wait->frame && twq_group_spin(group, wait->deadline))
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
	struct twq_stall stall = { .wake_key = &group->ended,
				   .persists = twq_group_has_none_to_collect,
				   .may_fail = true };
	struct twq_lock *lock = &group->pool->out_lock;
	struct twq_deferred later;
	int ret = 0;

	twq_might_sleep();
	for (bool has_waited = false;; has_waited = true) {
		bool waits = false;

		twq_deferred_init(&later);
		twq_lock(lock);
		if (group->ended.length) {
			*task = twq_group_collect(group);
			/* Only the first of these has woken a collector. */
			if (has_waited && group->ended.length)
				twq_wake_oldest(&group->ended, 1, &later.wakeups);
			twq_wake_window(group, &later);
			ret = 0;
		} else if (!ret && !group->in_use) {
			ret = -ENOENT;
		} else if (!ret && twq_is_last_member(group)) {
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
	group->window = window;
	twq_wake_waiters(&group->window, &later.wakeups);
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

/* They are never collected, so their places in the order do not matter once they are cancelled. */
static void twq_put_callbacks_last(struct twq_list *members)
{
	struct twq_list last = {};

	for (struct twq_link *link = members->first, *next; link; link = next) {
		next = link->next;
		if (twq_task_of_member(link)->done) {
			twq_list_remove(members, link);
			twq_list_append(&last, link);
		}
	}
	twq_list_splice(members, &last);
}

/*
 * It goes backwards, since the end of the first member takes others off the list. After a callback
 * it must begin again, so those come first, before there are ended members to pass.
 */
static void twq_abort_members_in_place(struct twq_group *group, struct twq_deferred *later)
{
	twq_put_callbacks_last(&group->members);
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
	struct twq_wait wait = { .deadline = TWQ_FOREVER, .signals = TWQ_WATCHED };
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
