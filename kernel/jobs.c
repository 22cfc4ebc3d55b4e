// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The types of job, and those of them that exist for load and for tests. */
#include <linux/nospec.h>
#include <linux/sched.h>
#include <linux/timekeeping.h>

#include "client.h"

static int twq_check_no_arg(struct twq_job *job, struct twq_error *error)
{
	return job->arg ? twq_refuse(error, EINVAL, "this type takes no argument") : 0;
}

static int twq_check_duration(struct twq_job *job, struct twq_error *error)
{
	return job->arg > S64_MAX ? twq_refuse(error, EINVAL, "the duration is negative") : 0;
}

static int twq_check_errno(struct twq_job *job, struct twq_error *error)
{
	if (job->arg < 1 || job->arg > MAX_ERRNO)
		return twq_refuse(error, EINVAL, "the errno is not between 1 and %d", MAX_ERRNO);
	return 0;
}

static s64 twq_run_nop(struct twq_job *job)
{
	return 0;
}

static s64 twq_run_sleep(struct twq_job *job)
{
	return twq_sleep(job->arg);
}

static s64 twq_run_spin(struct twq_job *job)
{
	u64 start = ktime_get_ns();

	while (ktime_get_ns() - start < job->arg) {
		if (twq_should_stop())
			return -EINTR;
		cond_resched();
	}
	return 0;
}

static s64 twq_run_fail(struct twq_job *job)
{
	return -(s64)job->arg;
}

static s64 twq_run_hold(struct twq_job *job)
{
	struct twq_client *client = job->client;
	int release;

	/* The thread that would release it is the one that it would hold. */
	if (job->completion.flags & TWQ_COMPLETION_RAN_IN_CALLER)
		return 0;
	wait_event_idle(client->holders, READ_ONCE(job->release) || READ_ONCE(client->closed));
	release = READ_ONCE(job->release);
	return release ? 1 - release : -EINTR;
}

static const struct twq_job_ops twq_nop_ops = { .prepare = twq_check_no_arg, .run = twq_run_nop };
static const struct twq_job_ops twq_sleep_ops = { .prepare = twq_check_duration,
						  .run = twq_run_sleep };
static const struct twq_job_ops twq_spin_ops = { .prepare = twq_check_duration,
						 .run = twq_run_spin };
static const struct twq_job_ops twq_fail_ops = { .prepare = twq_check_errno, .run = twq_run_fail };
static const struct twq_job_ops twq_hold_ops = { .prepare = twq_check_no_arg, .run = twq_run_hold };

int twq_job_release(struct twq_job *job, u32 error)
{
	if (job->ops != &twq_hold_ops || error > MAX_ERRNO)
		return -EINVAL;
	if (cmpxchg(&job->release, 0, 1 + error))
		return -EALREADY;
	wake_up_all(&job->client->holders);
	return 0;
}

const struct twq_job_ops *twq_job_ops_of(u32 type)
{
	static const struct twq_job_ops *const types[] = {
		[TWQ_JOB_NOP] = &twq_nop_ops,	[TWQ_JOB_SLEEP] = &twq_sleep_ops,
		[TWQ_JOB_SPIN] = &twq_spin_ops, [TWQ_JOB_FAIL] = &twq_fail_ops,
		[TWQ_JOB_HOLD] = &twq_hold_ops, [TWQ_JOB_SHA256] = &twq_sha256_ops,
	};

	return type < ARRAY_SIZE(types) ? types[array_index_nospec(type, ARRAY_SIZE(types))] : NULL;
}
