/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* I/O tasks for userspace pools: they go through io_uring and hold no worker while they wait. */
#ifndef TWQ_IO_H
#define TWQ_IO_H

#include <twq/twq.h>

#ifdef __cplusplus
extern "C" {
#endif

/* An offset that means the file's own position; pipes and sockets take no other. */
#define TWQ_IO_CURRENT ((int64_t)-1)

/**
 * struct twq_io - one read or write
 * @task: its future, for twq_task_wait() and the rest. The result is the count
 *	of bytes, which may be short, or an error. A done callback, set after the
 *	request is prepared, is its continuation: it runs on a worker, and I/O
 *	that it submits is taken even if the pool is full or shut down.
 *
 * The caller owns it, and keeps the buffer and the descriptor until it has ended.
 * In flight it counts as running: twq_task_request_stop() cuts it short, and it
 * then ends as cancelled unless it had got through.
 */
struct twq_io {
	struct twq_task task;
	/* private: */
	void *buffer;
	size_t length;
	int64_t offset;
	int fd;
	unsigned char operation;
	bool cancel_sent;
	uint64_t reserved[12];
};

/**
 * twq_io_read() - prepare a read; this initialises @io, and submits nothing
 * @io: not pending
 * @fd: to read from
 * @buffer: receives the data
 * @length: the most bytes to read
 * @offset: where in the file, or %TWQ_IO_CURRENT
 */
void twq_io_read(struct twq_io *io, int fd, void *buffer, size_t length, int64_t offset);

/**
 * twq_io_write() - prepare a write; a broken pipe gives -EPIPE and no signal
 * @io: not pending
 * @fd: to write to
 * @buffer: the data
 * @length: the most bytes to write
 * @offset: where in the file, or %TWQ_IO_CURRENT
 */
void twq_io_write(struct twq_io *io, int fd, const void *buffer, size_t length, int64_t offset);

/**
 * twq_io_submit() - start a prepared request
 * @pool: past its io-depth, its reject policy decides
 * @io: the request
 *
 * Return: as twq_submit().
 */
int twq_io_submit(struct twq_pool *pool, struct twq_io *io);

/**
 * twq_io_status() - start a pool's ring if need be, and say whether it has one
 * @pool: the pool
 *
 * Without a ring, requests are ordinary tasks that each hold a worker.
 *
 * Return: 0, or the error with which the kernel refused io_uring.
 */
int twq_io_status(struct twq_pool *pool);

#ifdef __cplusplus
}
#endif

#endif
