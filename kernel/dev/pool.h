/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A device pool is a pool that belongs to operators and takes jobs through /dev/twq. */
#ifndef TWQ_KERNEL_DEV_POOL_H
#define TWQ_KERNEL_DEV_POOL_H

#include <linux/completion.h>
#include <linux/hashtable.h>
#include <linux/kref.h>
#include <linux/spinlock.h>
#include <linux/wait.h>
#include <linux/workqueue.h>

#include <twq/kernel.h>
#include <uapi/linux/twq.h>

/* L: under its lock, which also covers the lists of its clients and jobs. */
struct twq_device_pool {
	struct twq_pool *pool; /* pinned */
	struct kref references; /* its clients', and one until it is destroyed */
	struct list_head link; /* under the mutex in pool.c */
	spinlock_t lock; /* L */
	DECLARE_HASHTABLE(by_id, 12); /* L */
	DECLARE_HASHTABLE(by_address, 11); /* L */
	unsigned int detached_jobs; /* L */
	bool dying; /* set once; read without a lock */
	wait_queue_head_t holders;
	struct work_struct destroy_work;
	struct completion destroyed;
};

int twq_device_pools_init(const char *declarations);
void twq_device_pools_exit(void);

/* These two return it with a reference. */
struct twq_device_pool *twq_device_pool_create(const char *settings, bool persistent,
					       struct twq_error *error);
struct twq_device_pool *twq_device_pool_of(struct twq_pool *pool);

void twq_device_pool_put(struct twq_device_pool *dpool);
void twq_device_pool_destroy(struct twq_device_pool *dpool, bool now);
void twq_device_pool_abandon(struct twq_device_pool *dpool);
bool twq_is_device_pool(struct twq_pool *pool);

#endif
