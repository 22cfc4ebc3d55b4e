/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What each kind of I/O request does, with a ring and without. */
#ifndef TWQ_USER_REQUEST_H
#define TWQ_USER_REQUEST_H

#include <liburing.h>

#include <twq/io.h>

void twq_io_fill_sqe(struct twq_io *io, struct io_uring_sqe *sqe);

/* Whether the request waits for a peer, and so might never end. */
bool twq_io_is_endless(const struct twq_task *task);

/* For a request that runs on a thread: is it to give up? The ring's owner defines this. */
bool twq_io_must_stop(struct twq_io *io);

#endif
