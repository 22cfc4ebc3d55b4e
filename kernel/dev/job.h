/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A job is a task that a client submits. It is pending from its submission until it ends. */
#ifndef TWQ_KERNEL_DEV_JOB_H
#define TWQ_KERNEL_DEV_JOB_H

#include "dev/client.h"

struct twq_job;

/* What a type of job does. */
struct twq_job_ops {
	const char *name;
	/* Checks the argument in the submitting process, and takes what the job needs. */
	int (*prepare)(struct twq_job *job, struct twq_error *error);
	s64 (*run)(struct twq_job *job);
	/* If set, gives back what a successful @prepare took, whether or not the job ran. */
	void (*finish)(struct twq_job *job);
};

/* L: the device pool's lock. The rest belongs to whoever has the job: submitter, runner, reader. */
struct twq_job {
	struct twq_task task;
	struct twq_device_pool *dpool;
	struct twq_client *client; /* NULL if the job is detached */
	const struct twq_job_ops *ops;
	struct twq_ioc_job request;
	void *data;
	refcount_t references;
	int release; /* for a hold: 0, or 1 + the errno that it is to fail with */
	bool started; /* read by TWQ_IOC_QUERY at any time */
	struct hlist_node by_id, by_address; /* L: while it is pending */
	struct list_head in_order; /* L: in one of its client's lists, if it has a client */
	struct twq_completion completion;
};

extern struct kmem_cache *twq_job_cache;

int twq_job_cache_init(void);
void twq_job_cache_exit(void);

void twq_job_init(struct twq_job *job, struct twq_client *client, const struct twq_job_ops *ops,
		  const struct twq_ioc_job *request);
void twq_job_finish(struct twq_job *job);
void twq_job_put(struct twq_job *job);

int twq_jobs_add(struct twq_device_pool *dpool, struct twq_task **tasks, unsigned int count,
		 struct twq_error *error);
void twq_jobs_remove(struct twq_device_pool *dpool, struct twq_task **tasks, unsigned int count);
void twq_jobs_uncharge(struct twq_device_pool *dpool, struct twq_client *client, unsigned int count)
	__releases(&dpool->lock);

struct twq_job *twq_job_of_call(twq_fn fn, void *arg);
struct twq_job *twq_job_find(struct twq_device_pool *dpool, u64 id);
bool twq_job_request_of(struct twq_device_pool *dpool, const struct twq_task_info *task,
			struct twq_ioc_job *request);

#endif
