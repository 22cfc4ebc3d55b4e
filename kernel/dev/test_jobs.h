/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef TWQ_KERNEL_DEV_TEST_JOBS_H
#define TWQ_KERNEL_DEV_TEST_JOBS_H

#include "dev/job.h"

extern const struct twq_job_ops twq_nop_ops, twq_sleep_ops, twq_spin_ops, twq_fail_ops,
	twq_hold_ops;

int twq_job_release(struct twq_device_pool *dpool, struct twq_job *job, u32 error);

#endif
