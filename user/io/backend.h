/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What carries out one ring's I/O requests. Only the ring's thread calls it. */
#ifndef TWQ_USER_BACKEND_H
#define TWQ_USER_BACKEND_H

#include <twq/core/lib/list.h>

#include "io/request.h"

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
	io->result = twq_io_finish(io, result);
	twq_list_append(&backend->ended, &io->link);
}

/* @doorbell is an eventfd, which is never read. */
int twq_uring_open(struct twq_backend **backend, int doorbell, unsigned int depth);
int twq_epoll_open(struct twq_backend **backend, int doorbell);

/*
 * An epoll back end that works for another, in whose @ended its requests arrive. The owner
 * watches the doorbell. It calls run() when the descriptor that this returns is readable,
 * and for as long as twq_epoll_is_busy().
 */
int twq_epoll_open_for(struct twq_backend *owner, struct twq_backend **backend, int doorbell);
bool twq_epoll_is_busy(struct twq_backend *backend);

#endif
