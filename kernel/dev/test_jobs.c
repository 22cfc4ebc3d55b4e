// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The types of job that exist for load and for tests. */
#include <linux/sched.h>
#include <linux/timekeeping.h>

#include "dev/error.h"
#include "dev/test_jobs.h"

static int twq_check_no_arg(struct twq_job *job, struct twq_error *error)
{
	return job->request.arg ? twq_refuse(error, EINVAL, "this type takes no argument") : 0;
}

static int twq_check_duration(struct twq_job *job, struct twq_error *error)
{
	return job->request.arg > S64_MAX ? twq_refuse(error, EINVAL, "the duration is negative") :
					    0;
}

static int twq_check_errno(struct twq_job *job, struct twq_error *error)
{
	if (job->request.arg < 1 || job->request.arg > MAX_ERRNO)
		return twq_refuse(error, EINVAL, "the errno is not between 1 and %d", MAX_ERRNO);
	return 0;
}

static s64 twq_run_nop(struct twq_job *job)
{
	return 0;
}

static s64 twq_run_sleep(struct twq_job *job)
{
	return twq_sleep(job->request.arg);
}

static s64 twq_run_spin(struct twq_job *job)
{
	u64 start = ktime_get_ns();

	while (ktime_get_ns() - start < job->request.arg) {
		if (twq_should_stop())
			return -EINTR;
		cond_resched();
	}
	return 0;
}

static s64 twq_run_fail(struct twq_job *job)
{
	return -(s64)job->request.arg;
}

static s64 twq_run_hold(struct twq_job *job)
{
	struct twq_device_pool *dpool = job->dpool;
	int release;

	/* The thread that would release it is the one that it would hold. */
	if (job->completion.flags & TWQ_COMPLETION_RAN_IN_CALLER)
		return 0;
	wait_event_idle(dpool->holders, READ_ONCE(job->release) || READ_ONCE(dpool->dying));
	release = READ_ONCE(job->release);
	return release ? 1 - release : -EINTR;
}

const struct twq_job_ops twq_nop_ops = { .name = "nop",
					 .prepare = twq_check_no_arg,
					 .run = twq_run_nop };
const struct twq_job_ops twq_sleep_ops = { .name = "sleep",
					   .prepare = twq_check_duration,
					   .run = twq_run_sleep };
const struct twq_job_ops twq_spin_ops = { .name = "spin",
					  .prepare = twq_check_duration,
					  .run = twq_run_spin };
const struct twq_job_ops twq_fail_ops = { .name = "fail",
					  .prepare = twq_check_errno,
					  .run = twq_run_fail };
const struct twq_job_ops twq_hold_ops = { .name = "hold",
					  .prepare = twq_check_no_arg,
					  .run = twq_run_hold };

int twq_job_release(struct twq_device_pool *dpool, struct twq_job *job, u32 error)
{
	if (job->ops != &twq_hold_ops || error > MAX_ERRNO)
		return -EINVAL;
	if (cmpxchg(&job->release, 0, 1 + error))
		return -EALREADY;
	wake_up_all(&dpool->holders);
	return 0;
}
