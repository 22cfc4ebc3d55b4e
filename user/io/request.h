/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* An I/O request as both back ends see it: a series of steps, each of them one operation. */
#ifndef TWQ_USER_REQUEST_H
#define TWQ_USER_REQUEST_H

#include <errno.h>
#include <fcntl.h>

#include <twq/io.h>

#include "compiler.h"
#include "io/descriptor.h"

/* Up to TWQ_OP_SEND they transfer bytes. */
enum twq_operation {
	TWQ_OP_READ,
	TWQ_OP_WRITE,
	TWQ_OP_READV,
	TWQ_OP_WRITEV,
	TWQ_OP_RECV,
	TWQ_OP_SEND,
	TWQ_OP_ACCEPT,
	TWQ_OP_CONNECT,
	TWQ_OP_POLL,
	TWQ_OP_FSYNC,
	TWQ_OP_OPEN,
	TWQ_OP_CLOSE,
	TWQ_OP_STATX,
	TWQ_OP_CUSTOM,
};

/* Added to every open, so that a FIFO cannot hold it; twq_io_advance() takes it off again. */
#define TWQ_IO_OPEN_FLAGS O_NONBLOCK

/* What a transfer's next step moves: @vector if that is set, or else @buffer. */
struct twq_remainder {
	const struct iovec *vector;
	unsigned int count;
	struct iovec buffer;
	int64_t offset;
};

static inline struct twq_io *twq_io_of_link(struct twq_link *link)
{
	return container_of(link, struct twq_io, link);
}

static inline bool twq_io_is_input(const struct twq_io *io)
{
	return io->operation == TWQ_OP_READ || io->operation == TWQ_OP_READV ||
	       io->operation == TWQ_OP_RECV || io->operation == TWQ_OP_ACCEPT;
}

/* Whether it is a transfer at a file's own position. */
static inline bool twq_io_uses_position(const struct twq_io *io)
{
	return io->operation <= TWQ_OP_WRITEV && io->kind == TWQ_FD_FILE &&
	       io->offset == TWQ_IO_CURRENT;
}

/* Before the first step. */
void twq_io_rewind(struct twq_io *io);

struct twq_remainder twq_io_remainder(const struct twq_io *io);

#define TWQ_IO_RETRY_MS 5

/*
 * Takes in a step's result. Returns true if the request is over, with io->result set.
 * Otherwise the next step waits for twq_io_events() if io->waits is set, or for
 * TWQ_IO_RETRY_MS if io->pauses is.
 */
bool twq_io_advance(struct twq_io *io, long result);
unsigned int twq_io_events(const struct twq_io *io);

/* The descriptor's own limit on the wait, such as SO_RCVTIMEO, or TWQ_FOREVER. */
int64_t twq_io_timeout(const struct twq_io *io);

/*
 * For a request that waits or pauses: when that limit runs out, and its result if it does.
 * The limit counts from the first call since the last progress. Until then io->expiry is 0.
 */
int64_t twq_io_expiry(struct twq_io *io);
long twq_io_expiry_result(const struct twq_io *io);

/* After the last step, however the request ended. Returns the result that its owner gets. */
long twq_io_finish(struct twq_io *io, long result);

/* Whether the request waits for a peer, and so might never end. */
bool twq_io_is_endless(const struct twq_task *task);

/* twq_task_init() for a request. In task.h. */
void twq_io_init_task(struct twq_io *io);

#endif
