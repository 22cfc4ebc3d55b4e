/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* An open /dev/twq: its pool, and its jobs from submission until they are read. */
#ifndef TWQ_KERNEL_CLIENT_H
#define TWQ_KERNEL_CLIENT_H

#include <linux/hashtable.h>
#include <linux/mutex.h>
#include <linux/refcount.h>
#include <linux/spinlock.h>
#include <linux/wait.h>
#include <linux/workqueue.h>

#include <twq/kernel.h>
#include <uapi/linux/twq.h>

struct twq_job;

/* What a type of job does. Only @run is required. */
struct twq_job_ops {
	/* Checks job->arg in the submitting process, and takes what the job needs. */
	int (*prepare)(struct twq_job *job, struct twq_error *error);
	s64 (*run)(struct twq_job *job);
	/* Gives back what a successful @prepare took, whether or not the job ran. */
	void (*finish)(struct twq_job *job);
};

/* L: the client's lock. The rest belongs to whoever has the job: submitter, runner, reader. */
struct twq_job {
	struct twq_task task;
	struct twq_client *client;
	const struct twq_job_ops *ops;
	u64 arg;
	void *data;
	refcount_t references;
	struct hlist_node by_id; /* L: while it is pending */
	struct list_head in_order; /* L: in client->ended */
	bool started; /* read by TWQ_IOC_QUERY at any time */
	int release; /* for a hold: 0, or 1 + the errno that it is to fail with */
	struct twq_completion completion;
};

struct twq_client {
	struct twq_pool *pool; /* set once, under @mutex */
	struct mutex mutex; /* serialises creation, and readers */
	spinlock_t lock; /* L */
	DECLARE_HASHTABLE(pending, 10); /* L */
	struct list_head ended; /* L */
	unsigned int jobs; /* L: pending, and ended but unread */
	bool closed;
	wait_queue_head_t readers;
	wait_queue_head_t holders;
	struct work_struct destroy_work;
};

#define twq_refuse(error, number, ...) \
	(snprintf((error)->message, sizeof((error)->message), __VA_ARGS__), -(number))

/* client.c */
int twq_client_submit(struct twq_client *client, const struct twq_ioc_job *requests,
		      unsigned int count, unsigned int *taken, struct twq_error *error);
struct twq_job *twq_client_find(struct twq_client *client, u64 id);
void twq_job_put(struct twq_job *job);
bool twq_client_has_ended(struct twq_client *client);
ssize_t twq_client_read(struct twq_client *client, char __user *buffer, size_t size);
void twq_client_forget_ended(struct twq_client *client);

/* jobs.c */
const struct twq_job_ops *twq_job_ops_of(u32 type);
int twq_job_release(struct twq_job *job, u32 error);

/* sha256.c */
extern const struct twq_job_ops twq_sha256_ops;

#endif
