/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Groups. The pool's out-lock covers a group's lists, and group->in_use counts the
 * members that are pending or in their callbacks. A group references its pool.
 */
#ifndef TWQ_CORE_GROUP_GROUP_H
#define TWQ_CORE_GROUP_GROUP_H

#include <twq/core/cancel.h>
#include <twq/core/submit.h>

#define TWQ_FEW_MEMBERS 100
#define TWQ_GROUP_SPINS 12

void twq_group_init(struct twq_group *group, struct twq_pool *pool, unsigned int flags)
{
	*group = (struct twq_group){ .pool = pool, .flags = flags, .fd = -1 };
	twq_pool_get(pool);
}

/* Whether the caller is a member of any group in @pool. */
static bool twq_is_member_in(const struct twq_pool *pool)
{
	const struct twq_task *task = twq_current_task();

	return task && twq_load(&task->group) && twq_current_pool() == pool;
}

int twq_group_submit(struct twq_group *group, struct twq_task *task)
{
	struct twq_request request = {
		.entry = twq_entry_of(task),
		.group = group,
		.continues = twq_is_member_in(group->pool),
	};
	struct twq_pool *pool = group->pool;
	int ret;

	twq_might_sleep();
	if (!twq_can_run(task))
		return -EINVAL;
	twq_lock_pool(pool);
	if (!group->cancelled && !pool->stalls.length && twq_enqueue_like(pool, &request, task)) {
		twq_unlock(&pool->out.lock);
		twq_unlock_and_summon(pool);
		return 0;
	}
	ret = twq_submit_locked(pool, &request);
	twq_unlock_pool(pool);
	return ret;
}

static bool twq_group_is_in_use(void *group)
{
	/* Pairs with twq_group_put(). */
	return twq_load_acquire(&((struct twq_group *)group)->in_use);
}

/* Needs the out-lock. */
static bool twq_group_withholds(void *key)
{
	struct twq_group *group = key;

	return group->in_use && !group->ended.length;
}

static bool twq_group_lock_and_ask(void *key)
{
	struct twq_group *group = key;
	bool withholds;

	twq_lock(&group->pool->out.lock);
	withholds = twq_group_withholds(group);
	twq_unlock(&group->pool->out.lock);
	return withholds;
}

/* Needs the pool locked. A member to run inline: the oldest to collect, else the newest and smallest. */
static struct twq_task *twq_group_find_work(struct twq_group *group)
{
	bool oldest = group->flags & TWQ_COLLECT;

	for (struct twq_link *link = oldest ? group->members.first : group->members.last; link;
	     link = oldest ? link->next : link->prev) {
		if (twq_lacks_only_a_worker(twq_task_of_member(link)))
			return twq_task_of_member(link);
	}
	return NULL;
}

static bool twq_group_has_work(void *group)
{
	return twq_group_find_work(group);
}

/* Needs the pool locked, and unlocks it meanwhile. @must_wait is @stall's question, asked unlocked. */
static int twq_group_await(struct twq_group *group, struct twq_stall *stall,
			   bool (*must_wait)(void *key), struct twq_patience *patience)
{
	struct twq_pool *pool = group->pool;
	int ret = 0;

	stall->key = group;
	while (!ret && stall->persists(group)) {
		bool may_help = twq_may_help(pool, patience);
		/* One who wants the first result must stay free to take it, unless nobody else can help. */
		bool helps =
			may_help && (stall->persists == twq_group_is_in_use || stall->is_to_retry);
		struct twq_task *task = helps ? twq_group_find_work(group) : NULL;

		stall->is_to_retry = false;
		stall->has_work = may_help ? twq_group_has_work : NULL;
		if (pool->forked)
			ret = -ECHILD;
		else if (task)
			twq_run_inline(pool, task);
		else
			ret = twq_stalled_wait(pool, stall, must_wait, patience);
	}
	return ret;
}

static bool twq_is_member_of(const struct twq_group *group)
{
	for (struct twq_frame *frame = twq_current_frame(); frame; frame = frame->outer) {
		struct twq_task *task = frame->running ? twq_entry_task(frame->entry) : NULL;

		if (frame->ending_group == group || (task && twq_load(&task->group) == group))
			return true;
	}
	return false;
}

/* Spins for as long as members end at a rate that will soon leave none. */
static void twq_group_spin(struct twq_group *group, const struct twq_patience *patience)
{
	unsigned int left = twq_load(&group->in_use), before;

	while (left > TWQ_FEW_MEMBERS && twq_has_other_cpus() &&
	       !twq_has_passed(patience->deadline)) {
		before = left;
		twq_pause(group->pool, TWQ_TASK_SPIN_NS);
		left = twq_load(&group->in_use);
		if (left >= before || before - left < left / TWQ_GROUP_SPINS)
			return;
	}
	twq_spin_while(twq_group_is_in_use, group, patience);
}

static int twq_group_wait_with(struct twq_group *group, struct twq_patience *patience)
{
	struct twq_stall stall = { .persists = twq_group_is_in_use, .may_fail = true };
	int ret;

	twq_might_sleep();
	if (twq_is_member_of(group))
		return -EDEADLK;
	if (!patience->frame)
		twq_group_spin(group, patience);
	if (!twq_group_is_in_use(group))
		return 0;
	twq_lock_pool(group->pool);
	ret = twq_group_await(group, &stall, twq_group_is_in_use, patience);
	twq_unlock_pool(group->pool);
	return ret;
}

int twq_group_wait(struct twq_group *group, int64_t timeout_ns)
{
	struct twq_patience patience = twq_patience(timeout_ns, TWQ_UNINTERRUPTIBLE);

	return twq_group_wait_with(group, &patience);
}

/* Needs the out-lock. */
static struct twq_task *twq_group_collect(struct twq_group *group)
{
	struct twq_task *task = twq_task_of_member(twq_list_pop(&group->ended));

	twq_store(&task->group, NULL);
	if (!group->ended.length && group->fd >= 0 && !group->pool->forked)
		twq_fd_set_readable(group->fd, false);
	return task;
}

static int twq_group_next_with(struct twq_group *group, struct twq_task **task,
			       struct twq_patience *patience)
{
	struct twq_stall stall = { .persists = twq_group_withholds, .may_fail = true };
	int ret;

	twq_lock_pool(group->pool);
	if (group->in_use == 1 && twq_is_member_of(group))
		ret = -EDEADLK;
	else
		ret = twq_group_await(group, &stall, twq_group_lock_and_ask, patience);
	if (group->ended.length) {
		*task = twq_group_collect(group);
		ret = 0;
	} else if (!ret) {
		ret = -ENOENT;
	}
	twq_unlock_pool(group->pool);
	return ret;
}

int twq_group_next(struct twq_group *group, struct twq_task **task, int64_t timeout_ns)
{
	struct twq_patience patience = twq_patience(timeout_ns, TWQ_UNINTERRUPTIBLE);

	return group->flags & TWQ_COLLECT ? twq_group_next_with(group, task, &patience) : -EINVAL;
}

/* Needs the pool locked, and unlocks it meanwhile. */
static void twq_group_doom(struct twq_group *group)
{
	unsigned int count = 0;

	group->cancelled = true;
	/* The list changes whenever the pool is unlocked, so each member is moved to its end. */
	for (unsigned int left = group->members.length;
	     left && group->members.first && !group->pool->forked; left--) {
		struct twq_task *task = twq_task_of_member(twq_list_pop(&group->members));

		twq_list_append(&group->members, &task->member);
		twq_doom(group->pool, task);
		if (++count % TWQ_TASKS_PER_LOCK == 0)
			twq_breathe(group->pool);
	}
}

void twq_group_cancel(struct twq_group *group)
{
	twq_lock_pool(group->pool);
	twq_group_doom(group);
	twq_unlock_pool(group->pool);
}

void twq_group_destroy(struct twq_group *group)
{
	struct twq_patience patience = { .deadline = TWQ_FOREVER };
	struct twq_stall stall = { .persists = twq_group_is_in_use };
	struct twq_pool *pool = group->pool;

	twq_might_sleep();
	if (twq_group_is_in_use(group) || (group->flags & TWQ_COLLECT)) {
		twq_lock_pool(pool);
		twq_group_doom(group);
		twq_group_await(group, &stall, twq_group_is_in_use, &patience);
		while (group->ended.length)
			twq_group_collect(group);
		twq_unlock_pool(pool);
	}
	if (group->fd >= 0)
		twq_fd_close(group->fd);
	twq_pool_put(pool);
}

#endif
