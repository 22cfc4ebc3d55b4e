// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Groups, with each answer checked. They are on the heap, so that a late touch shows. */
#include "model.h"

void group_init(struct group *group, struct pool *pool, unsigned int flags, unsigned int window)
{
	*group = (struct group){ .twq = sim_alloc(sizeof(*group->twq), 0xa5),
				 .pool = pool,
				 .collects = flags & TWQ_COLLECT,
				 .in_order = (flags & TWQ_COLLECT_IN_ORDER) == TWQ_COLLECT_IN_ORDER,
				 .fails_fast = flags & TWQ_FAIL_FAST,
				 .window = window };
	sim_note("a group has flags %u and window %u", flags, window);
	twq_group_init(group->twq, pool->twq, flags);
	if (window)
		twq_group_set_window(group->twq, window);
}

/* Only for a group that was made with a window. */
void group_set_window(struct group *group, unsigned int window)
{
	struct activity call = { .name = "twq_group_set_window" };

	group->window = max(group->window, window ?: SIM_TASKS);
	calling(&call, (twq_group_set_window(group->twq, window), 0));
}

/* @group may be NULL. It fails fast just before the member that failed is seen to end. */
bool group_may_be_cancelled(const struct group *group)
{
	return group && (group->cancelling || (group->fails_fast && group->twq->failure));
}

/* After its first life, the count may be left over from a group that is gone. */
static bool is_uncollected(const struct job *job)
{
	return job->uncollected && job->lives == 1;
}

/* The members that surely count against the window. */
static unsigned int in_window(const struct group *group)
{
	unsigned int count = 0;

	for_each_job(job) {
		if (job->life.group == group && job->life.placed)
			count += job->state == TWQ_TASK_QUEUED || job->running ||
				 (is_uncollected(job) && !group->collectors && !group->cancelling);
	}
	return count;
}

void group_check_window(const struct group *group)
{
	expect(!group->window || sim.locks_held || in_window(group) <= group->window,
	       "%u members are in a window of %u", in_window(group), group->window);
}

void group_member_ends(struct group *group, long cause)
{
	group->failure = group->failure ?: cause;
	/* A cancel that is under way goes on at its own pace. */
	if (cause && group->fails_fast && !group->cancelling) {
		group->cancelling = true;
		group->cancelled = true;
	}
}

/* A failure may show just before its member is seen to end. */
void group_check_result(struct group *group)
{
	struct activity call = { .name = "twq_group_result" };
	long known = group->failure, ret = calling(&call, twq_group_result(group->twq));

	group->failure_shown = group->failure_shown ?: ret;
	expect((ret || !known) && (!ret || ret == group->failure_shown) &&
		       (!group->failure || !group->failure_shown ||
			group->failure == group->failure_shown ||
			(group->is_cancelled_first && group->failure_shown == -ECANCELED)),
	       "twq_group_result gives %ld, where the first failure was %ld", ret, group->failure);
}

/* A member that was taken before @call began, and has not ended. */
static struct job *older_member(const struct group *group, const struct activity *call)
{
	for_each_job(job) {
		if (job->life.group == group && job->life.placed &&
		    job->life.placed < call->began &&
		    (job_is_pending(job) || (job->callbacks_to_finish && job->lives == 1)))
			return job;
	}
	return NULL;
}

void group_wait(struct group *group, int64_t timeout)
{
	struct activity call = { .name = "twq_group_wait", .sleeps = true };
	int ret = calling(&call, twq_group_wait(group->twq, timeout));

	check_wait(&call, ret, timeout);
	expect(ret || !older_member(group, &call),
	       "twq_group_wait returns before job %u is through", older_member(group, &call)->id);
}

static void check_order(const struct group *group, const struct job *collected)
{
	for_each_job(job) {
		expect(job == collected || job->life.group != group || job->on_done ||
			       !job->life.placed || job->life.placed > collected->life.offered ||
			       !(job_is_pending(job) || is_uncollected(job)),
		       "job %u is collected before job %u", collected->id, job->id);
	}
}

int group_next(struct group *group, int64_t timeout)
{
	struct activity call = { .name = "twq_group_next", .sleeps = true };
	struct twq_task *task = NULL;
	uint64_t collection = ++group->collections;
	bool is_alone = !group->collectors++;
	struct job *job;
	int ret = calling(&call, twq_group_next(group->twq, &task, timeout));

	group->collectors--;
	if (!group->collects)
		expect(ret == -EINVAL, "a group that only counts returns a member");
	else if (ret == -ENOENT)
		expect(!older_member(group, &call), "twq_group_next overlooks job %u",
		       older_member(group, &call)->id);
	else
		check_wait(&call, ret, timeout);
	if (ret)
		return ret;
	job = task->arg;
	expect(job->uncollected--, "job %u is collected once too often", job->id);
	if (group->in_order && is_alone && collection == group->collections && job->offers == 1)
		check_order(group, job);
	return 0;
}

void group_cancel(struct group *group)
{
	struct activity call = { .name = "twq_group_cancel" };

	group->cancelling = true;
	group->is_cancelled_first |= !group->failure;
	calling(&call, (twq_group_cancel(group->twq), 0));
	group->failure = group->failure ?: -ECANCELED;
	group->cancelled = true;
}

void group_destroy(struct group *group)
{
	struct activity call = { .name = "twq_group_destroy" };

	group_check_result(group);
	group->cancelling = true;
	calling(&call, (twq_group_destroy(group->twq), 0));
	expect(!older_member(group, &call), "job %u outlives its group",
	       older_member(group, &call)->id);
	sim_free(group->twq);
	group->twq = NULL;
}
