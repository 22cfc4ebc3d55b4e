/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef TWQ_KERNEL_DEV_JOB_TYPES_H
#define TWQ_KERNEL_DEV_JOB_TYPES_H

#include "dev/job.h"

const struct twq_job_ops *twq_job_ops_of(u32 type);
int twq_job_type_of(const char *name);
void twq_name_job_type(u32 type, char name[TWQ_NAME_SIZE]);
const char *twq_identify_job(twq_fn fn, void *arg, u64 *id);

#endif
