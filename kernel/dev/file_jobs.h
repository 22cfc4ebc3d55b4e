/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef TWQ_KERNEL_DEV_FILE_JOBS_H
#define TWQ_KERNEL_DEV_FILE_JOBS_H

#include "dev/job.h"

extern const struct twq_job_ops twq_sha256_ops, twq_read_ops;

#endif
