/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/**
 * DOC: I/O tasks
 *
 * I/O tasks for userspace pools. They hold no worker while they wait.
 *
 * A call here prepares a request, as twq_task_init() does a task, and submits
 * nothing. Its @task then goes to twq_submit(), twq_submit_batch(),
 * twq_group_submit(), twq_invoke_all(), twq_invoke_any() or twq_schedule(), any
 * number of times. The result is the system call's, with errors negative.
 */
#ifndef TWQ_IO_H
#define TWQ_IO_H

#include <sys/socket.h>
#include <sys/types.h>
#include <sys/uio.h>

#include <twq/twq.h>

#ifdef __cplusplus
extern "C" {
#endif

/* An offset that means the file's own position; pipes and sockets take only it or 0. */
#define TWQ_IO_CURRENT ((int64_t)-1)

/* For twq_io_prep_fsync(). */
#define TWQ_IO_DATASYNC (1U << 0)

/* For twq_io_prep_custom(). */
#define TWQ_IO_ENDLESS (1U << 0)

struct io_uring_sqe;
struct statx;

/* Fills in a cleared entry, as liburing's io_uring_prep_*() functions do. It must not block. */
typedef void (*twq_io_fill_fn)(struct io_uring_sqe *sqe, void *arg);

/**
 * struct twq_io - one I/O request
 * @task: the request's task. If you set its done callback, do so after preparing the request.
 *	The callback runs on a worker, and I/O that it submits is accepted even if the pool is
 *	full or shut down. Do not change the task's fn or arg.
 * @data: for the caller's own use; twq neither reads nor changes it
 *
 * The caller owns the struct. Until the request has ended, keep the struct in place, the
 * descriptor open and its buffers valid.
 */
struct twq_io {
	struct twq_task task;
	/* private: */
	unsigned char operation : 5, kind : 3;
	unsigned char stage, inode_hash;
	bool all, waits, pauses, cancelled, handed_over;
	int fd, flags, fifo;
	unsigned int count;
	int64_t offset;
	union {
		struct iovec buffer;
		const struct iovec *vector;
		struct {
			const char *path;
			struct statx *status;
		} file;
		struct {
			struct sockaddr *address;
			socklen_t *size;
		} peer;
		struct {
			twq_io_fill_fn fill;
			twq_fn fn;
			void *arg;
		} custom;
	} on;
	size_t transferred;
	long result;
	struct twq_link link;
	void *backend;
	union {
		struct twq_link link;
		uint64_t same_size_everywhere[2];
	} timer;
	int64_t expiry;
	/* public: */
	void *data;
};

/**
 * twq_io_prep_read() - prepare a read; its result is a count of bytes, which may be short
 * @io: a request that is not pending
 * @fd: to read from
 * @buffer: receives the data
 * @length: the most bytes to read
 * @offset: where in the file, or %TWQ_IO_CURRENT
 */
void twq_io_prep_read(struct twq_io *io, int fd, void *buffer, size_t length, int64_t offset);

/**
 * twq_io_prep_write() - prepare a write; a broken pipe gives -EPIPE and no signal
 * @io: a request that is not pending
 * @fd: to write to
 * @buffer: the data
 * @length: the most bytes to write
 * @offset: where in the file, or %TWQ_IO_CURRENT
 */
void twq_io_prep_write(struct twq_io *io, int fd, const void *buffer, size_t length,
		       int64_t offset);

/**
 * twq_io_prep_readv() - prepare a read into several buffers
 * @io: a request that is not pending
 * @fd: to read from
 * @vector: the buffers; it is never changed
 * @count: its length, at most 1024
 * @offset: where in the file, or %TWQ_IO_CURRENT
 */
void twq_io_prep_readv(struct twq_io *io, int fd, const struct iovec *vector, unsigned int count,
		       int64_t offset);

/**
 * twq_io_prep_writev() - prepare a write from several buffers
 * @io: a request that is not pending
 * @fd: to write to
 * @vector: the buffers; it is never changed
 * @count: its length, at most 1024
 * @offset: where in the file, or %TWQ_IO_CURRENT
 */
void twq_io_prep_writev(struct twq_io *io, int fd, const struct iovec *vector, unsigned int count,
			int64_t offset);

/**
 * twq_io_prep_recv() - prepare a recv(2)
 * @io: a request that is not pending
 * @fd: a socket
 * @buffer: receives the data
 * @length: the most bytes to receive
 * @flags: as for recv(2); MSG_WAITALL stands for twq_io_transfer_all()
 */
void twq_io_prep_recv(struct twq_io *io, int fd, void *buffer, size_t length, int flags);

/**
 * twq_io_prep_send() - prepare a send(2), which raises no SIGPIPE
 * @io: a request that is not pending
 * @fd: a socket
 * @buffer: the data
 * @length: the most bytes to send
 * @flags: as for send(2); MSG_WAITALL stands for twq_io_transfer_all()
 */
void twq_io_prep_send(struct twq_io *io, int fd, const void *buffer, size_t length, int flags);

/**
 * twq_io_transfer_all() - have a prepared transfer go on until every byte is through
 * @io: a request that was prepared as a read, a write, a receive or a send
 *
 * The result is then short only at the end of the input or of a datagram, or where the
 * descriptor's own timeout or MSG_DONTWAIT forbids waiting for the rest.
 */
void twq_io_transfer_all(struct twq_io *io);

/**
 * twq_io_transferred() - how far a transfer got, also if it then failed or was cut short
 * @io: a request that has ended
 *
 * Return: a count of bytes; 0 if it has not started since it was prepared.
 */
size_t twq_io_transferred(const struct twq_io *io);

/**
 * twq_io_prep_fsync() - prepare an fsync(2)
 * @io: a request that is not pending
 * @fd: the file
 * @flags: %TWQ_IO_DATASYNC for fdatasync(2), or 0
 */
void twq_io_prep_fsync(struct twq_io *io, int fd, unsigned int flags);

/**
 * twq_io_prep_open() - prepare an openat(2); its result is a descriptor, which is close-on-exec
 * @io: a request that is not pending
 * @directory: a descriptor, or AT_FDCWD
 * @path: the file; for a FIFO it waits for the other end, unless @flags has O_NONBLOCK
 * @flags: as for open(2)
 * @mode: of a file that it creates
 */
void twq_io_prep_open(struct twq_io *io, int directory, const char *path, int flags, mode_t mode);

/**
 * twq_io_prep_close() - prepare a close(2)
 * @io: a request that is not pending
 * @fd: a descriptor on which no request is pending
 *
 * If the request ends as neither done nor failed, @fd is still open.
 */
void twq_io_prep_close(struct twq_io *io, int fd);

/**
 * twq_io_prep_statx() - prepare a statx(2)
 * @io: a request that is not pending
 * @directory: a descriptor, or AT_FDCWD
 * @path: the file
 * @flags: as for statx(2)
 * @mask: the fields that are wanted
 * @status: receives them
 */
void twq_io_prep_statx(struct twq_io *io, int directory, const char *path, int flags,
		       unsigned int mask, struct statx *status);

/**
 * twq_io_prep_accept() - prepare an accept4(2); its result is a descriptor, which is close-on-exec
 * @io: a request that is not pending
 * @fd: a listening socket
 * @address: receives the peer's address; may be NULL
 * @size: the size of @address, which is replaced by that of the peer's address; may be NULL
 * @flags: SOCK_NONBLOCK, or 0
 */
void twq_io_prep_accept(struct twq_io *io, int fd, struct sockaddr *address, socklen_t *size,
			int flags);

/**
 * twq_io_prep_connect() - prepare a connect(2)
 * @io: a request that is not pending
 * @fd: a socket. If the request is cancelled or times out, you can only close it.
 * @address: the peer's address
 * @size: the size of @address
 */
void twq_io_prep_connect(struct twq_io *io, int fd, const struct sockaddr *address, socklen_t size);

/**
 * twq_io_prep_poll() - prepare a wait for a descriptor; its result is what poll(2) gives in revents
 * @io: a request that is not pending
 * @fd: the descriptor
 * @events: as for poll(2)
 */
void twq_io_prep_poll(struct twq_io *io, int fd, unsigned int events);

/**
 * twq_io_prep_custom() - prepare any other io_uring operation that has one result
 * @io: a request that is not pending
 * @fill: fills in the io_uring entry, on a ring's thread. The entry's user data and its flags
 *	for linking are ignored.
 * @fn: does the same operation on a helper thread if io_uring is not in use. It cannot be
 *	cancelled, so it must return by itself. If it is NULL, the request then fails with
 *	-EOPNOTSUPP.
 * @arg: the argument of @fill and @fn
 * @flags: %TWQ_IO_ENDLESS if it may wait for a peer for ever, or 0
 */
void twq_io_prep_custom(struct twq_io *io, twq_io_fill_fn fill, twq_fn fn, void *arg,
			unsigned int flags);

/**
 * twq_io_set_timeout() - limit the time that a prepared request may take, in flight too
 * @io: a prepared request. If it has not completed in time, it ends as expired, with
 *	-ETIMEDOUT.
 * @timeout_ns: counts from each submit, or from the end of twq_schedule()'s delay; may be
 *	%TWQ_FOREVER
 */
void twq_io_set_timeout(struct twq_io *io, int64_t timeout_ns);

/**
 * twq_io_status() - start a pool's rings if need be, and say whether they use io_uring
 * @pool: the pool
 *
 * Return: 0 if they do, or -EOPNOTSUPP under io=threads. Otherwise, the error with which the
 * system refused io_uring, a thread or a descriptor.
 */
int twq_io_status(struct twq_pool *pool);

#ifdef __cplusplus
}
#endif

#endif
