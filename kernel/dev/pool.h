/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The objects behind /dev/twq. A station is a pool that belongs to operators and
 * takes jobs, a client is an open file, and a job is pending from its submission
 * until it ends.
 */
#ifndef TWQ_KERNEL_STATION_H
#define TWQ_KERNEL_STATION_H

#include <linux/completion.h>
#include <linux/hashtable.h>
#include <linux/kref.h>
#include <linux/mutex.h>
#include <linux/seq_file.h>
#include <linux/spinlock.h>
#include <linux/wait.h>

#include <twq/kernel.h>
#include <uapi/linux/twq.h>

#include "shell.h"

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

/* L: the station's lock. The rest belongs to whoever has the job: submitter, runner, reader. */
struct twq_job {
	struct twq_task task;
	struct twq_client *client;
	const struct twq_job_ops *ops;
	struct twq_ioc_job request;
	void *data;
	refcount_t references;
	int release; /* for a hold: 0, or 1 + the errno that it is to fail with */
	bool started; /* read by TWQ_IOC_QUERY at any time */
	struct hlist_node by_id, by_address; /* L: while it is pending */
	struct list_head in_order; /* L: in one of its client's lists */
	struct twq_completion completion;
};

struct twq_client {
	struct mutex mutex; /* serialises binding to a pool, and readers */
	struct twq_pool *pool; /* set once; pinned */
	struct twq_station *station; /* set before that; NULL for a driver's pool */
	bool owns_station; /* it goes when this is closed */
	struct list_head pending, ended; /* L */
	unsigned int jobs; /* L: in those lists; once closed, the last one frees the client */
	bool closed; /* L */
	wait_queue_head_t readers;
};

struct twq_station {
	struct twq_pool *pool; /* pinned */
	struct kref references; /* its clients', and one until it is destroyed */
	struct list_head link; /* under the mutex in station.c */
	spinlock_t lock; /* L */
	DECLARE_HASHTABLE(by_id, 12); /* L */
	DECLARE_HASHTABLE(by_address, 10); /* L */
	struct twq_client nobody; /* has the detached jobs */
	bool dying; /* set once; read without a lock */
	wait_queue_head_t holders;
	struct work_struct destroy_work;
	struct completion destroyed;
};

#define twq_refuse(error, number, ...) \
	(snprintf((error)->message, sizeof((error)->message), __VA_ARGS__), -(number))

/* station.c; a station comes with a reference */
struct twq_station *twq_station_create(const char *settings, bool persistent,
				       struct twq_error *error);
struct twq_station *twq_station_of(struct twq_pool *pool);
void twq_station_put(struct twq_station *station);
void twq_station_destroy(struct twq_station *station, bool now);
void twq_station_abandon(struct twq_station *station);
int twq_stations_declare(const char *declarations);
void twq_stations_exit(void);
bool twq_is_operators(struct twq_pool *pool);
char *twq_copy_settings(const char __user *user, size_t length, struct twq_error *error);
int twq_operator_set(struct twq_pool *pool, const char *settings, struct twq_error *error);

/* client.c */
int twq_clients_init(void);
void twq_clients_exit(void);
void twq_client_init(struct twq_client *client);
int twq_client_submit(struct twq_client *client, const struct twq_ioc_job *requests,
		      unsigned int count, unsigned int *taken, struct twq_error *error);
bool twq_client_has_ended(struct twq_client *client);
ssize_t twq_client_read(struct twq_client *client, char __user *buffer, size_t size);
void twq_client_close(struct twq_client *client);
struct twq_job *twq_station_find_job(struct twq_station *station, u64 id);
void twq_job_put(struct twq_job *job);
bool twq_describe_job(struct seq_file *file, struct twq_station *station,
		      const struct twq_task_info *task);

/* classes.c */
const struct twq_job_ops *twq_job_ops_of(u32 type);
int twq_job_type_of(const char *name);
void twq_name_job_type(u32 type, char name[TWQ_NAME_SIZE]);

/* jobs.c and files.c */
extern const struct twq_job_ops twq_nop_ops, twq_sleep_ops, twq_spin_ops, twq_fail_ops,
	twq_hold_ops, twq_sha256_ops, twq_read_ops;
int twq_job_release(struct twq_station *station, struct twq_job *job, u32 error);

/* ioctl.c */
long twq_ioctl(struct file *file, unsigned int command, unsigned long argument);

#endif
