/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef TWQ_KERNEL_DEV_LIST_H
#define TWQ_KERNEL_DEV_LIST_H

#include <twq/twq.h>
#include <uapi/linux/twq.h>

/* Returns false, having written nothing, unless @task is a job that is still pending in @pool. */
bool twq_name_job(struct twq_pool *pool, const struct twq_task_info *task, char *name, size_t size);

/* @tasks is zeroed. Returns how many it has written, or -ENOMEM. */
int twq_list_tasks(struct twq_pool *pool, bool running, struct twq_ioc_task *tasks, u32 capacity);

/* @pool is NULL if the file has none. */
int twq_ioctl_list(struct twq_pool *pool, const void __user *user);

#endif
