/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What carries out one channel's I/O requests. Only the channel's thread calls it. */
#ifndef TWQ_USER_BACKEND_H
#define TWQ_USER_BACKEND_H

#include <twq/core/list.h>

#include "request.h"

struct twq_backend {
	/* Takes a request, which in time arrives in @ended. */
	void (*start)(struct twq_backend *backend, struct twq_io *io);
	/* Hastens that, for one that has not yet. */
	void (*cancel)(struct twq_backend *backend, struct twq_io *io);
	/* Makes progress. If @may_sleep, it may wait for some, or for a write to the doorbell. */
	void (*run)(struct twq_backend *backend, bool may_sleep);
	/* Frees it, once it has no request. */
	void (*close)(struct twq_backend *backend);
	struct twq_list ended; /* each with its result; the caller empties it */
};

static inline void twq_backend_end(struct twq_backend *backend, struct twq_io *io, long result)
{
	io->result = result;
	twq_list_append(&backend->ended, &io->link);
}

/* @doorbell is an eventfd, which is never read. */
int twq_uring_open(struct twq_backend **backend, int doorbell, unsigned int depth);
int twq_epoll_open(struct twq_backend **backend, int doorbell);

#endif
