// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "calls.h"

#define ATOMIC_WRITE ((size_t)PIPE_BUF)
/* Copying so much takes about as long as waking a ring's thread. */
#define SMALL_READ 32768
#define SECTOR 512
#define STOP_CHECK_MS 50

static long checked(long ret)
{
	return ret < 0 ? -errno : ret;
}

static long poll_now(const struct twq_io *io)
{
	struct pollfd target = { .fd = io->fd, .events = (short)twq_io_events(io) };

	if (io->fd >= 0 && poll(&target, 1, 0) <= 0)
		return -EAGAIN;
	return io->fd < 0 || (target.revents & POLLNVAL) ? -EBADF : target.revents;
}

static long transfer(const struct twq_io *io, const struct twq_remainder *rest, int flags)
{
	return checked((twq_io_is_input(io) ? preadv2 : pwritev2)(
		io->fd, rest->vector ?: &rest->buffer, rest->vector ? (int)rest->count : 1,
		rest->offset, flags));
}

static long exchange(const struct twq_io *io, struct twq_remainder *rest)
{
	struct msghdr message = {
		.msg_iov = (struct iovec *)rest->vector ?: &rest->buffer,
		.msg_iovlen = rest->vector ? rest->count : 1,
	};

	if (twq_io_is_input(io))
		return checked(recvmsg(io->fd, &message, io->flags | MSG_DONTWAIT));
	return checked(sendmsg(io->fd, &message, io->flags | MSG_DONTWAIT));
}

/* For descriptors that cannot be told not to wait. One that polls as writable takes a page. */
static long transfer_if_ready(const struct twq_io *io, struct twq_remainder *rest)
{
	/* Keeps two threads from both believing one poll. */
	static unsigned int claimed[1024];
	unsigned int *claim = &claimed[io->fd % ARRAY_SIZE(claimed)];
	long result;

	if (fcntl(io->fd, F_GETFL) & O_NONBLOCK)
		return transfer(io, rest, 0);
	if (!twq_io_is_input(io)) {
		size_t size = 0;
		unsigned int count = 0;

		while (count < rest->count && rest->vector[count].iov_len <= PIPE_BUF - size)
			size += rest->vector[count++].iov_len;
		if (!size && count < rest->count) {
			rest->buffer = rest->vector[count];
			rest->vector = NULL;
		}
		rest->count = count;
		rest->buffer.iov_len = min(rest->buffer.iov_len, ATOMIC_WRITE);
	}
	if (__atomic_exchange_n(claim, 1, __ATOMIC_ACQUIRE)) {
		usleep(100);
		return -EAGAIN;
	}
	result = rest->vector || rest->buffer.iov_len ? poll_now(io) : 0;
	if (result >= 0)
		result = transfer(io, rest, 0);
	__atomic_store_n(claim, 0, __ATOMIC_RELEASE);
	return result;
}

/* Linux 6.1 has RWF_NOWAIT for neither pipes nor sockets. */
static long read_or_write(const struct twq_io *io)
{
	struct twq_remainder rest = twq_io_remainder(io);
	long result = io->stream ? -ESPIPE : transfer(io, &rest, 0);

	if (result != -ESPIPE)
		return result;
	rest.offset = TWQ_IO_CURRENT;
	result = transfer(io, &rest, RWF_NOWAIT);
	if (result == -EOPNOTSUPP)
		result = exchange(io, &rest);
	return result == -ENOTSOCK ? transfer_if_ready(io, &rest) : result;
}

/* RWF_NOWAIT also comes up short at the end of what is cached. */
static bool ends_by(int fd, int64_t offset)
{
	struct stat status;

	return !fstat(fd, &status) && S_ISREG(status.st_mode) && status.st_size <= offset;
}

long twq_io_try_cache(struct twq_task *task)
{
	struct twq_io *io = task->arg;
	size_t length = io->on.buffer.iov_len;
	long count;

	if (io->operation != TWQ_OP_READ || io->offset < 0 || !length || length > SMALL_READ)
		return -EAGAIN;
	/* Under O_DIRECT, which takes only whole sectors, even RWF_NOWAIT waits for the disk. */
	if (!((io->offset | length) % SECTOR) && (fcntl(io->fd, F_GETFL) & O_DIRECT))
		return -EAGAIN;
	count = preadv2(io->fd, &io->on.buffer, 1, io->offset, RWF_NOWAIT);
	if (count < 0 || ((size_t)count < length && !ends_by(io->fd, io->offset + count)))
		return -EAGAIN;
	io->transferred = count;
	return count;
}

/* Neither call has a flag of its own for not waiting. */
static long accept_or_connect(const struct twq_io *io)
{
	int flags = fcntl(io->fd, F_GETFL);
	long result;

	if (flags < 0)
		return -errno;
	if (!(flags & O_NONBLOCK))
		fcntl(io->fd, F_SETFL, flags | O_NONBLOCK);
	if (io->operation == TWQ_OP_ACCEPT)
		result = checked(accept4(io->fd, io->on.peer.address, io->on.peer.size, io->flags));
	else
		result = checked(connect(io->fd, io->on.peer.address, io->count));
	if (!(flags & O_NONBLOCK))
		fcntl(io->fd, F_SETFL, flags);
	return result;
}

long twq_io_connect_result(const struct twq_io *io)
{
	socklen_t size = sizeof(int);
	int error = 0;

	return checked(getsockopt(io->fd, SOL_SOCKET, SO_ERROR, &error, &size)) ?: -error;
}

long twq_io_step(const struct twq_io *io)
{
	struct twq_remainder rest;

	switch (io->operation) {
	case TWQ_OP_RECV:
	case TWQ_OP_SEND:
		rest = twq_io_remainder(io);
		return exchange(io, &rest);
	case TWQ_OP_CONNECT:
		if (io->waits)
			return poll_now(io) == -EAGAIN ? -EINPROGRESS : twq_io_connect_result(io);
		fallthrough;
	case TWQ_OP_ACCEPT:
		return accept_or_connect(io);
	case TWQ_OP_POLL:
		return poll_now(io);
	case TWQ_OP_FSYNC:
		return checked(io->flags ? fdatasync(io->fd) : fsync(io->fd));
	case TWQ_OP_OPEN:
		return checked(
			openat(io->fd, io->on.file.path, io->flags | TWQ_IO_OPEN_FLAGS, io->count));
	case TWQ_OP_CLOSE:
		return checked(close(io->fd));
	case TWQ_OP_STATX:
		return checked(
			statx(io->fd, io->on.file.path, io->flags, io->count, io->on.file.status));
	case TWQ_OP_CUSTOM:
		return io->on.custom.fn ? io->on.custom.fn(io->on.custom.arg) : -EOPNOTSUPP;
	default:
		return read_or_write(io);
	}
}

static long run_steps(struct twq_io *io, bool (*must_stop)(const struct twq_io *io))
{
	struct pollfd target = { .fd = io->fd, .events = (short)twq_io_events(io) };

	for (;;) {
		long result = twq_io_step(io);

		if (twq_io_must_retry_later(io, result))
			poll(NULL, 0, TWQ_IO_RETRY_MS);
		else if (twq_io_advance(io, result))
			return io->result;
		if (must_stop(io))
			return -ECANCELED;
		if (io->waits)
			poll(&target, 1, STOP_CHECK_MS);
	}
}

long twq_io_run(struct twq_io *io, bool (*must_stop)(const struct twq_io *io))
{
	sigset_t pipe_only, old;
	long result;

	if (io->operation != TWQ_OP_WRITE && io->operation != TWQ_OP_WRITEV)
		return run_steps(io, must_stop);
	/* Under caller-runs this is the program's own thread, where SIGPIPE would be fatal. */
	sigemptyset(&pipe_only);
	sigaddset(&pipe_only, SIGPIPE);
	pthread_sigmask(SIG_BLOCK, &pipe_only, &old);
	result = run_steps(io, must_stop);
	if (result == -EPIPE)
		sigtimedwait(&pipe_only, NULL, &(struct timespec){});
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	return result;
}
