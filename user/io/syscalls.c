// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/syscalls.h"
#include "io/interrupt.h"

#define STOP_CHECK_MS 50

static long checked(long ret)
{
	return ret < 0 ? -errno : ret;
}

static long poll_now(const struct twq_io *io)
{
	int events = twq_fd_poll(io->fd, twq_io_events(io));

	return events & POLLNVAL ? -EBADF : events ?: -EAGAIN;
}

static long transfer(const struct twq_io *io, const struct twq_remainder *rest, int flags)
{
	const struct iovec *buffer = &rest->buffer;
	bool input = twq_io_is_input(io);

	/* The vectored calls differ from the others when there is nothing to transfer. */
	if (io->operation > TWQ_OP_WRITE || flags)
		return checked((input ? preadv2 : pwritev2)(io->fd, rest->vector ?: buffer,
							    rest->vector ? (int)rest->count : 1,
							    rest->offset, flags));
	if (rest->offset == TWQ_IO_CURRENT)
		return checked(input ? read(io->fd, buffer->iov_base, buffer->iov_len) :
				       write(io->fd, buffer->iov_base, buffer->iov_len));
	return checked(input ? pread(io->fd, buffer->iov_base, buffer->iov_len, rest->offset) :
			       pwrite(io->fd, buffer->iov_base, buffer->iov_len, rest->offset));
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

/* The system call itself, for those that have no flag for not waiting. */
static long plain_call(const struct twq_io *io, const struct twq_remainder *rest)
{
	if (io->operation == TWQ_OP_ACCEPT)
		return checked(accept4(io->fd, io->on.peer.address, io->on.peer.size, io->flags));
	if (io->operation == TWQ_OP_CONNECT)
		return checked(connect(io->fd, io->on.peer.address, io->count));
	return transfer(io, rest, 0);
}

/* A connect has no event before it, and an accept on what is no listener fails at once. */
static bool would_surely_wait(const struct twq_io *io)
{
	return io->operation != TWQ_OP_CONNECT && poll_now(io) == -EAGAIN &&
	       (io->operation != TWQ_OP_ACCEPT || twq_socket_option(io->fd, SO_ACCEPTCONN) > 0);
}

/*
 * A poll does not promise that the call will not block: another process may get there
 * first, and a terminal may have room for only a part of a write.
 */
static long call_without_waiting(const struct twq_io *io, const struct twq_remainder *rest)
{
	struct twq_interrupt interrupt;
	long result;

	if (!twq_fd_is_blocking(io->fd) || (rest && !rest->vector && !rest->buffer.iov_len))
		return plain_call(io, rest);
	if (would_surely_wait(io))
		return -EAGAIN;
	if (twq_interrupt_begin(&interrupt))
		return -ENOMEM;
	result = plain_call(io, rest);
	twq_interrupt_end(&interrupt);
	if (result != -EINTR)
		return result;
	/* An interrupted connect goes on by itself, unless it is a local one. */
	if (io->operation == TWQ_OP_CONNECT && twq_socket_option(io->fd, SO_DOMAIN) != AF_UNIX)
		return -EINPROGRESS;
	return -EAGAIN;
}

static long transfer_on_stream(const struct twq_io *io, struct twq_remainder *rest)
{
	long result;

	/* Unlike writev(2), write(2) sends an empty datagram. */
	if (io->kind == TWQ_FD_SOCKET && io->operation == TWQ_OP_WRITE && !rest->buffer.iov_len)
		return exchange(io, rest);
	/* A device may be slow whatever a poll says, and a signal could undo its work. */
	if (io->kind == TWQ_FD_DEVICE && !would_surely_wait(io))
		return transfer(io, rest, 0);
	result = transfer(io, rest, RWF_NOWAIT);
	/* Terminals and FIFOs lack RWF_NOWAIT, and in Linux 6.1 so do pipes and sockets. */
	if (result == -EOPNOTSUPP)
		result = exchange(io, rest);
	return result == -ENOTSOCK ? call_without_waiting(io, rest) : result;
}

static long read_or_write(const struct twq_io *io)
{
	struct twq_remainder rest = twq_io_remainder(io);

	if (io->kind == TWQ_FD_FILE) {
		long result = transfer(io, &rest, 0);

		/* Users of io_uring are used to giving 0 for a stream. */
		if (result != -ESPIPE || io->offset)
			return result;
	}
	rest.offset = TWQ_IO_CURRENT;
	return transfer_on_stream(io, &rest);
}

static long connect_result(const struct twq_io *io)
{
	int error;

	if (poll_now(io) == -EAGAIN)
		return -EINPROGRESS;
	error = twq_socket_option(io->fd, SO_ERROR);
	return error < 0 ? error : -error;
}

bool twq_io_step_may_block(const struct twq_io *io)
{
	if (io->operation == TWQ_OP_CONNECT)
		return !io->waits && twq_fd_is_blocking(io->fd);
	return io->kind == TWQ_FD_FILE || io->kind == TWQ_FD_DEVICE;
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
		return io->waits ? connect_result(io) : call_without_waiting(io, NULL);
	case TWQ_OP_ACCEPT:
		return call_without_waiting(io, NULL);
	case TWQ_OP_POLL:
		return poll_now(io);
	case TWQ_OP_FSYNC:
		return checked(io->flags ? fdatasync(io->fd) : fsync(io->fd));
	case TWQ_OP_OPEN:
		if (io->fifo >= 0)
			return io->fifo;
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

	while (!twq_io_advance(io, twq_io_step(io))) {
		if (must_stop(io))
			return -ECANCELED;
		if (!io->waits && !io->pauses)
			continue;
		if (twq_clock() >= twq_io_expiry(io))
			return twq_io_expiry_result(io);
		poll(&target, io->waits,
		     io->waits && io->expiry == TWQ_FOREVER ? STOP_CHECK_MS : TWQ_IO_RETRY_MS);
	}
	return io->result;
}

long twq_io_run(struct twq_io *io, bool (*must_stop)(const struct twq_io *io))
{
	sigset_t pipe_only, old;
	long result;

	if (io->operation != TWQ_OP_WRITE && io->operation != TWQ_OP_WRITEV)
		return twq_io_finish(io, run_steps(io, must_stop));
	/* This thread takes signals as the program's own do, so SIGPIPE would be fatal. */
	sigemptyset(&pipe_only);
	sigaddset(&pipe_only, SIGPIPE);
	pthread_sigmask(SIG_BLOCK, &pipe_only, &old);
	result = run_steps(io, must_stop);
	/* A write that loses its reader midway raises the signal too, and returns a count. */
	if (result == -EPIPE || !sigismember(&old, SIGPIPE))
		sigtimedwait(&pipe_only, NULL, &(struct timespec){});
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	return twq_io_finish(io, result);
}
