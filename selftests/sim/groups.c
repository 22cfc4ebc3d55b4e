// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Groups, with each answer checked. They are on the heap, so that a late touch shows. */
#include "model.h"

void group_init(struct group *group, struct pool *pool, bool collects)
{
	*group = (struct group){ .twq = sim_alloc(sizeof(*group->twq), 0xa5),
				 .pool = pool,
				 .collects = collects };
	twq_group_init(group->twq, pool->twq, collects ? TWQ_COLLECT : 0);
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

int group_next(struct group *group, int64_t timeout)
{
	struct activity call = { .name = "twq_group_next", .sleeps = true };
	struct twq_task *task = NULL;
	int ret = calling(&call, twq_group_next(group->twq, &task, timeout));

	if (!group->collects)
		expect(ret == -EINVAL, "a group that only counts returns a member");
	else if (ret == -ENOENT)
		expect(!older_member(group, &call), "twq_group_next overlooks job %u",
		       older_member(group, &call)->id);
	else
		check_wait(&call, ret, timeout);
	if (!ret)
		expect(((struct job *)task->arg)->uncollected--,
		       "job %u is collected once too often", ((struct job *)task->arg)->id);
	return ret;
}

void group_cancel(struct group *group)
{
	struct activity call = { .name = "twq_group_cancel" };

	group->cancelling = true;
	calling(&call, (twq_group_cancel(group->twq), 0));
	group->cancelled = true;
}

void group_destroy(struct group *group)
{
	struct activity call = { .name = "twq_group_destroy" };

	group->cancelling = true;
	calling(&call, (twq_group_destroy(group->twq), 0));
	expect(!older_member(group, &call), "job %u outlives its group",
	       older_member(group, &call)->id);
	sim_free(group->twq);
	group->twq = NULL;
}
