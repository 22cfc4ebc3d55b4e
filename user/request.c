// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "compiler.h"
#include "request.h"

/* Linux transfers no more in one call, and an SQE's length is 32 bits. */
#define MAX_TRANSFER ((size_t)0x7ffff000)
#define ATOMIC_WRITE ((size_t)PIPE_BUF)
#define STOP_CHECK_MS 50

static bool has_peer(int fd)
{
	struct stat status;

	return !fstat(fd, &status) && !S_ISREG(status.st_mode) && !S_ISBLK(status.st_mode);
}

bool twq_io_is_endless(const struct twq_task *task)
{
	const struct twq_io *io = task->arg;

	return io->operation == IORING_OP_READ && has_peer(io->fd);
}

void twq_io_fill_sqe(struct twq_io *io, struct io_uring_sqe *sqe)
{
	io_uring_prep_rw(io->operation, sqe, io->fd, io->buffer, io->length, io->offset);
}

static long transfer(const struct twq_io *io, size_t length, int flags)
{
	struct iovec vector = { io->buffer, length };
	long count;

	do {
		count = (io->operation == IORING_OP_READ ? preadv2 : pwritev2)(io->fd, &vector, 1,
									       io->offset, flags);
	} while (count < 0 && errno == EINTR);
	return count < 0 ? -errno : count;
}

/* For descriptors that cannot be told not to wait. One that polls as writable takes a page. */
static long transfer_if_ready(const struct twq_io *io, struct pollfd *peer)
{
	/* Keeps two requests from both believing one poll. */
	static unsigned int claimed[1024];
	unsigned int *claim = &claimed[io->fd % ARRAY_SIZE(claimed)];
	size_t length = peer->events == POLLIN ? io->length : min(io->length, ATOMIC_WRITE);
	long result = -EAGAIN;

	if (__atomic_exchange_n(claim, 1, __ATOMIC_ACQUIRE)) {
		usleep(100);
		return result;
	}
	if (!length || poll(peer, 1, 0) > 0)
		result = transfer(io, length, 0);
	__atomic_store_n(claim, 0, __ATOMIC_RELEASE);
	return result;
}

/* Returns -EAGAIN rather than wait. Linux 6.1 has RWF_NOWAIT for neither pipes nor sockets. */
static long try_transfer(const struct twq_io *io, struct pollfd *peer)
{
	long result = transfer(io, io->length, RWF_NOWAIT);

	if (result != -EOPNOTSUPP)
		return result;
	if (peer->events == POLLIN)
		result = recv(io->fd, io->buffer, io->length, MSG_DONTWAIT);
	else
		result = send(io->fd, io->buffer, io->length, MSG_DONTWAIT);
	if (result >= 0)
		return result;
	return errno == ENOTSOCK ? transfer_if_ready(io, peer) : -errno;
}

static long exchange_with_peer(struct twq_io *io)
{
	struct pollfd peer = { .fd = io->fd,
			       .events = io->operation == IORING_OP_READ ? POLLIN : POLLOUT };
	long result;

	while ((result = try_transfer(io, &peer)) == -EAGAIN) {
		if (twq_io_must_stop(io))
			return -ECANCELED;
		poll(&peer, 1, STOP_CHECK_MS);
	}
	return result;
}

static long run_on_thread(void *arg)
{
	struct twq_io *io = arg;
	sigset_t pipe_only, old;
	long result;

	if (!has_peer(io->fd))
		return transfer(io, io->length, 0);
	/* Under caller-runs this is the program's own thread, where SIGPIPE would be fatal. */
	sigemptyset(&pipe_only);
	sigaddset(&pipe_only, SIGPIPE);
	pthread_sigmask(SIG_BLOCK, &pipe_only, &old);
	result = exchange_with_peer(io);
	if (result == -EPIPE)
		sigtimedwait(&pipe_only, NULL, &(struct timespec){});
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	return result;
}

static void prepare(struct twq_io *io, int operation, int fd, void *buffer, size_t length,
		    int64_t offset)
{
	twq_task_init(&io->task, run_on_thread, io);
	io->operation = operation;
	io->fd = fd;
	io->buffer = buffer;
	io->length = min(length, MAX_TRANSFER);
	io->offset = offset;
}

void twq_io_read(struct twq_io *io, int fd, void *buffer, size_t length, int64_t offset)
{
	prepare(io, IORING_OP_READ, fd, buffer, length, offset);
}

void twq_io_write(struct twq_io *io, int fd, const void *buffer, size_t length, int64_t offset)
{
	prepare(io, IORING_OP_WRITE, fd, (void *)buffer, length, offset);
}
