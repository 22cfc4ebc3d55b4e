/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Threads that make the system calls which may block, for one epoll back end. */
#ifndef TWQ_USER_HELPERS_H
#define TWQ_USER_HELPERS_H

#include <pthread.h>

#include <twq/core/lib/list.h>

#include "io/request.h"

/* Files that share one wait for each other. */
#define TWQ_FILE_QUEUES 64

/* The transfers at the positions of some files. */
struct twq_file_queue {
	struct twq_io *running;
	struct twq_list waiting;
};

struct twq_helpers {
	struct twq_pool *pool; /* made on first use */
	int doorbell; /* it is written to when a request returns */
	pthread_mutex_t lock; /* for the rest */
	struct twq_list returned;
	bool has_returns; /* also read without the lock */
	struct twq_file_queue queue[TWQ_FILE_QUEUES];
};

/* @helpers is zeroed. */
void twq_helpers_init(struct twq_helpers *helpers, int doorbell);
void twq_helpers_destroy(struct twq_helpers *helpers);

/* Has a request's steps taken. It returns when it is over, or when it waits or pauses. */
void twq_helpers_give(struct twq_helpers *helpers, struct twq_io *io);

/* Takes back a request that was given, if it still waits for its turn at a file. */
bool twq_helpers_withdraw(struct twq_helpers *helpers, struct twq_io *io);

/* For a request that had returned to wait or pause, and is ending without being given again. */
void twq_helpers_forget(struct twq_helpers *helpers, struct twq_io *io);

static inline bool twq_helpers_have_returns(const struct twq_helpers *helpers)
{
	return __atomic_load_n(&helpers->has_returns, __ATOMIC_RELAXED);
}

struct twq_list twq_helpers_collect(struct twq_helpers *helpers);

#endif
