/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A client is an open file of /dev/twq. */
#ifndef TWQ_KERNEL_DEV_CLIENT_H
#define TWQ_KERNEL_DEV_CLIENT_H

#include <linux/mutex.h>

#include "dev/pool.h"

/* L: under the device pool's lock. */
struct twq_client {
	struct mutex mutex; /* serialises binding to a pool, and readers */
	struct twq_pool *pool; /* set once; pinned */
	struct twq_device_pool *dpool; /* set before that; NULL for a driver's pool */
	bool owns_pool; /* it goes when this is closed */
	struct list_head pending, ended; /* L */
	unsigned int jobs; /* L: in those lists; once closed, the last one frees the client */
	bool closed; /* L */
	wait_queue_head_t readers;
};

struct twq_client *twq_client_create(void);

/* Frees a client that has no jobs, and drops its reference to its device pool, if it has one. */
void twq_client_free(struct twq_client *client);

#endif
