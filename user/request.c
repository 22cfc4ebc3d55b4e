// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Preparing I/O requests, and keeping track of their progress. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include <twq/core/entry.h>

#include "request.h"

/* Linux transfers no more in one call. */
#define MAX_STEP ((size_t)0x7ffff000)

_Static_assert(sizeof(void *) != 8 || sizeof(struct twq_io) == 320, "part of the ABI");

static bool has_peer(int fd)
{
	struct stat status;

	return !fstat(fd, &status) && !S_ISREG(status.st_mode) && !S_ISBLK(status.st_mode);
}

static void prepare(struct twq_io *io, enum twq_operation operation, int fd, int flags, bool stream)
{
	twq_task_init(&io->task, twq_io_run_aside, io);
	io->operation = operation;
	io->fd = fd;
	io->flags = flags;
	io->stream = stream;
	io->offset = TWQ_IO_CURRENT;
	io->all = false;
	io->transferred = 0;
	io->task.resource = !stream ? TWQ_ENGINE : twq_io_is_input(io) ? TWQ_PEER : TWQ_PEER_ROOM;
}

/* An offset says that it is a file, which spares most requests a system call. */
static void prepare_transfer(struct twq_io *io, enum twq_operation operation, int fd,
			     int64_t offset)
{
	prepare(io, operation, fd, 0, offset == TWQ_IO_CURRENT && has_peer(fd));
	io->offset = offset;
	if (offset == TWQ_IO_CURRENT && !io->stream)
		io->task.flags |= TWQ_IN_ORDER;
}

void twq_io_prep_read(struct twq_io *io, int fd, void *buffer, size_t length, int64_t offset)
{
	prepare_transfer(io, TWQ_OP_READ, fd, offset);
	io->on.buffer = (struct iovec){ buffer, length };
}

void twq_io_prep_write(struct twq_io *io, int fd, const void *buffer, size_t length, int64_t offset)
{
	prepare_transfer(io, TWQ_OP_WRITE, fd, offset);
	io->on.buffer = (struct iovec){ (void *)buffer, length };
}

void twq_io_prep_readv(struct twq_io *io, int fd, const struct iovec *vector, unsigned int count,
		       int64_t offset)
{
	prepare_transfer(io, TWQ_OP_READV, fd, offset);
	io->on.vector = vector;
	io->count = count;
}

void twq_io_prep_writev(struct twq_io *io, int fd, const struct iovec *vector, unsigned int count,
			int64_t offset)
{
	prepare_transfer(io, TWQ_OP_WRITEV, fd, offset);
	io->on.vector = vector;
	io->count = count;
}

/* Kernels differ over MSG_WAITALL in a ring, so it never reaches one. */
static void prepare_message(struct twq_io *io, enum twq_operation operation, int fd,
			    struct iovec buffer, int flags)
{
	prepare(io, operation, fd, flags & ~MSG_WAITALL, true);
	io->on.buffer = buffer;
	if (flags & MSG_WAITALL)
		twq_io_transfer_all(io);
}

void twq_io_prep_recv(struct twq_io *io, int fd, void *buffer, size_t length, int flags)
{
	prepare_message(io, TWQ_OP_RECV, fd, (struct iovec){ buffer, length }, flags);
}

void twq_io_prep_send(struct twq_io *io, int fd, const void *buffer, size_t length, int flags)
{
	prepare_message(io, TWQ_OP_SEND, fd, (struct iovec){ (void *)buffer, length },
			flags | MSG_NOSIGNAL);
}

void twq_io_transfer_all(struct twq_io *io)
{
	/* A second peek would see the same bytes again. */
	io->all = !(io->flags & MSG_PEEK);
}

size_t twq_io_transferred(const struct twq_io *io)
{
	return io->transferred;
}

void twq_io_prep_fsync(struct twq_io *io, int fd, unsigned int flags)
{
	prepare(io, TWQ_OP_FSYNC, fd, (int)(flags & TWQ_IO_DATASYNC), false);
}

void twq_io_prep_open(struct twq_io *io, int directory, const char *path, int flags, mode_t mode)
{
	prepare(io, TWQ_OP_OPEN, directory, flags | O_CLOEXEC, false);
	io->on.file.path = path;
	io->count = mode;
}

void twq_io_prep_close(struct twq_io *io, int fd)
{
	prepare(io, TWQ_OP_CLOSE, fd, 0, false);
}

void twq_io_prep_statx(struct twq_io *io, int directory, const char *path, int flags,
		       unsigned int mask, struct statx *status)
{
	prepare(io, TWQ_OP_STATX, directory, flags, false);
	io->on.file.path = path;
	io->on.file.status = status;
	io->count = mask;
}

void twq_io_prep_accept(struct twq_io *io, int fd, struct sockaddr *address, socklen_t *size,
			int flags)
{
	prepare(io, TWQ_OP_ACCEPT, fd, flags | SOCK_CLOEXEC, true);
	io->on.peer.address = address;
	io->on.peer.size = size;
}

void twq_io_prep_connect(struct twq_io *io, int fd, const struct sockaddr *address, socklen_t size)
{
	prepare(io, TWQ_OP_CONNECT, fd, 0, true);
	io->on.peer.address = (struct sockaddr *)address;
	io->count = size;
}

void twq_io_prep_poll(struct twq_io *io, int fd, unsigned int events)
{
	prepare(io, TWQ_OP_POLL, fd, (unsigned short)events, true);
	io->task.resource = TWQ_PEER;
}

void twq_io_prep_custom(struct twq_io *io, twq_io_fill_fn fill, twq_fn fn, void *arg,
			unsigned int flags)
{
	prepare(io, TWQ_OP_CUSTOM, -1, 0, false);
	io->on.custom.fill = fill;
	io->on.custom.fn = fn;
	io->on.custom.arg = arg;
	if (flags & TWQ_IO_ENDLESS)
		io->task.resource = TWQ_PEER;
	/* A submit refuses a task that has no function. */
	if (!fill)
		io->task.fn = NULL;
}

bool twq_io_is_endless(const struct twq_task *task)
{
	const struct twq_io *io = task->arg;

	/* The kernel ignores an offset that is given for a pipe. */
	return task->resource == TWQ_PEER || (twq_io_is_input(io) && has_peer(io->fd));
}

void twq_io_rewind(struct twq_io *io)
{
	io->transferred = 0;
	io->waits = false;
	io->cancelled = false;
}

struct twq_remainder twq_io_remainder(const struct twq_io *io)
{
	bool vectored = io->operation == TWQ_OP_READV || io->operation == TWQ_OP_WRITEV;
	struct twq_remainder rest = { .offset = io->offset };
	const struct iovec *next = vectored ? io->on.vector : &io->on.buffer;
	unsigned int count = vectored ? io->count : 1;
	size_t skip = io->transferred;

	if (rest.offset >= 0)
		rest.offset += (int64_t)skip;
	for (; io->transferred && count && skip >= next->iov_len; count--)
		skip -= next++->iov_len;
	if (count && vectored && !skip) {
		rest.vector = next;
		rest.count = count;
	} else if (count) {
		/* A buffer that was left half done gets a step to itself. */
		rest.buffer = (struct iovec){ (char *)next->iov_base + skip,
					      min(next->iov_len - skip, MAX_STEP) };
	}
	return rest;
}

unsigned int twq_io_events(const struct twq_io *io)
{
	if (io->operation == TWQ_OP_POLL)
		return io->flags;
	return twq_io_is_input(io) ? POLLIN : POLLOUT;
}

static bool has_more_to_transfer(const struct twq_io *io)
{
	struct twq_remainder rest = twq_io_remainder(io);

	return rest.vector || rest.buffer.iov_len;
}

static bool waits_for_descriptor(const struct twq_io *io)
{
	if (io->operation == TWQ_OP_RECV || io->operation == TWQ_OP_SEND)
		return !(io->flags & MSG_DONTWAIT);
	return io->operation <= TWQ_OP_POLL && io->operation != TWQ_OP_CONNECT;
}

/* Nothing announces room in a local listener's backlog, or the end of a lease on a file. */
bool twq_io_must_retry_later(const struct twq_io *io, long result)
{
	return result == -EAGAIN && (io->operation == TWQ_OP_CONNECT ||
				     (io->operation == TWQ_OP_OPEN && !(io->flags & O_NONBLOCK)));
}

bool twq_io_advance(struct twq_io *io, long result)
{
	io->waits = result == -EAGAIN ? waits_for_descriptor(io) :
					result == -EINPROGRESS && io->operation == TWQ_OP_CONNECT;
	if (io->waits)
		return false;
	if (io->operation <= TWQ_OP_SEND && result >= 0) {
		io->transferred += result;
		if (result && io->all && has_more_to_transfer(io))
			return false;
		result = (long)io->transferred;
	}
	if (io->operation == TWQ_OP_OPEN && result >= 0 && !(io->flags & (O_NONBLOCK | O_PATH)))
		fcntl((int)result, F_SETFL, fcntl((int)result, F_GETFL) & ~O_NONBLOCK);
	io->result = result;
	return true;
}
