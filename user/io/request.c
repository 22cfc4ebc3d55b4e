// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Preparing I/O requests, and keeping track of their progress. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <twq/core/io/task.h>

#include "io/request.h"

/* Linux transfers no more in one call. */
#define MAX_STEP ((size_t)0x7ffff000)

_Static_assert(sizeof(void *) != 8 || sizeof(struct twq_io) == 320, "part of the ABI");

static void prepare(struct twq_io *io, enum twq_operation operation, int fd, int flags,
		    enum twq_fd_kind kind)
{
	twq_io_init_task(io);
	io->operation = operation;
	io->fd = fd;
	io->flags = flags;
	io->kind = kind;
	io->offset = TWQ_IO_CURRENT;
	io->all = false;
	io->transferred = 0;
	io->fifo = -1;
	if (kind == TWQ_FD_FILE)
		twq_io_set_class(&io->task, TWQ_IO_LOCAL);
	else
		twq_io_set_class(&io->task,
				 twq_io_is_input(io) ? TWQ_IO_FROM_PEER : TWQ_IO_TO_PEER);
}

/* An offset says that it is a file, which spares most requests a system call. */
static void prepare_transfer(struct twq_io *io, enum twq_operation operation, int fd,
			     int64_t offset)
{
	io->inode_hash = 0;
	prepare(io, operation, fd, 0,
		offset == TWQ_IO_CURRENT ? twq_fd_kind(fd, &io->inode_hash) : TWQ_FD_FILE);
	io->offset = offset;
	if (twq_io_uses_position(io))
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
	prepare(io, operation, fd, flags & ~MSG_WAITALL, TWQ_FD_SOCKET);
	io->on.buffer = buffer;
	if (flags & MSG_WAITALL)
		twq_io_transfer_all(io);
}

void twq_io_prep_recv(struct twq_io *io, int fd, void *buffer, size_t length, int flags)
{
	/* recv(2) never waits for these, but a ring would. */
	if (flags & (MSG_ERRQUEUE | MSG_OOB))
		flags |= MSG_DONTWAIT;
	prepare_message(io, TWQ_OP_RECV, fd, (struct iovec){ buffer, length }, flags);
}

void twq_io_prep_send(struct twq_io *io, int fd, const void *buffer, size_t length, int flags)
{
	prepare_message(io, TWQ_OP_SEND, fd, (struct iovec){ (void *)buffer, length },
			flags | MSG_NOSIGNAL);
}

void twq_io_transfer_all(struct twq_io *io)
{
	io->all = true;
}

size_t twq_io_transferred(const struct twq_io *io)
{
	return io->transferred;
}

void twq_io_prep_fsync(struct twq_io *io, int fd, unsigned int flags)
{
	prepare(io, TWQ_OP_FSYNC, fd, (int)(flags & TWQ_IO_DATASYNC), TWQ_FD_FILE);
}

void twq_io_prep_open(struct twq_io *io, int directory, const char *path, int flags, mode_t mode)
{
	prepare(io, TWQ_OP_OPEN, directory, flags | O_CLOEXEC, TWQ_FD_FILE);
	io->on.file.path = path;
	io->count = mode;
}

void twq_io_prep_close(struct twq_io *io, int fd)
{
	prepare(io, TWQ_OP_CLOSE, fd, 0, TWQ_FD_FILE);
}

void twq_io_prep_statx(struct twq_io *io, int directory, const char *path, int flags,
		       unsigned int mask, struct statx *status)
{
	prepare(io, TWQ_OP_STATX, directory, flags, TWQ_FD_FILE);
	io->on.file.path = path;
	io->on.file.status = status;
	io->count = mask;
}

void twq_io_prep_accept(struct twq_io *io, int fd, struct sockaddr *address, socklen_t *size,
			int flags)
{
	prepare(io, TWQ_OP_ACCEPT, fd, flags | SOCK_CLOEXEC, TWQ_FD_SOCKET);
	io->on.peer.address = address;
	io->on.peer.size = size;
}

void twq_io_prep_connect(struct twq_io *io, int fd, const struct sockaddr *address, socklen_t size)
{
	prepare(io, TWQ_OP_CONNECT, fd, 0, TWQ_FD_SOCKET);
	io->on.peer.address = (struct sockaddr *)address;
	io->count = size;
}

void twq_io_prep_poll(struct twq_io *io, int fd, unsigned int events)
{
	prepare(io, TWQ_OP_POLL, fd, (unsigned short)events, TWQ_FD_SOCKET);
	twq_io_set_class(&io->task, TWQ_IO_FROM_PEER);
}

void twq_io_prep_custom(struct twq_io *io, twq_io_fill_fn fill, twq_fn fn, void *arg,
			unsigned int flags)
{
	prepare(io, TWQ_OP_CUSTOM, -1, 0, TWQ_FD_FILE);
	io->on.custom.fill = fill;
	io->on.custom.fn = fn;
	io->on.custom.arg = arg;
	if (flags & TWQ_IO_ENDLESS)
		twq_io_set_class(&io->task, TWQ_IO_FROM_PEER);
	/* A submit refuses a task that has no function. */
	if (!fill)
		io->task.fn = NULL;
}

bool twq_io_is_endless(const struct twq_task *task)
{
	const struct twq_io *io = task->arg;
	unsigned char unused;

	if (io->operation == TWQ_OP_OPEN)
		return !(io->flags & O_NONBLOCK) && twq_path_is_fifo(io->fd, io->on.file.path);
	/* A read at offset 0 was taken for a file's, but a stream accepts one too. */
	return twq_io_class_of(task) == TWQ_IO_FROM_PEER ||
	       (twq_io_is_input(io) && !io->offset && twq_fd_kind(io->fd, &unused) != TWQ_FD_FILE);
}

void twq_io_rewind(struct twq_io *io)
{
	io->transferred = 0;
	io->expiry = 0;
	io->waits = false;
	io->pauses = false;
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

/* Called only after a short step, so that a whole one costs no further system call. */
static bool goes_on_when_short(const struct twq_io *io)
{
	if (twq_io_is_input(io))
		/* A second step would join two messages, and cut off the end of the second. */
		return io->all && twq_socket_option(io->fd, SO_TYPE) <= SOCK_STREAM;
	/* A write to a blocking stream returns only when all of it is through. */
	return io->all || (io->kind >= TWQ_FD_TERMINAL && twq_fd_is_blocking(io->fd));
}

/* TCP lets a peek wait for all that it asks for. Local sockets do not. */
static bool peek_can_grow(const struct twq_io *io, long seen)
{
	int queued = 0;

	if ((io->flags & MSG_DONTWAIT) || twq_socket_option(io->fd, SO_DOMAIN) == AF_UNIX)
		return false;
	return !twq_fd_poll(io->fd, POLLRDHUP) ||
	       (!ioctl(io->fd, FIONREAD, &queued) && queued > seen);
}

static bool advance_transfer(struct twq_io *io, long result)
{
	if (result < 0) {
		io->waits = result == -EAGAIN && !(io->flags & MSG_DONTWAIT);
		return !io->waits && result != -EINTR;
	}
	io->transferred += result;
	io->result = (long)io->transferred;
	if (!result || (!io->all && twq_io_is_input(io)) || !has_more_to_transfer(io) ||
	    !goes_on_when_short(io))
		return true;
	if (!twq_io_is_input(io) || !(io->flags & MSG_PEEK)) {
		io->expiry = 0;
		return false;
	}
	/* The socket stays readable, so there is no event to wait for. */
	io->pauses = peek_can_grow(io, result);
	if (io->pauses)
		io->transferred = 0;
	return !io->pauses;
}

/* Nothing announces the end of a lease on a file, or the other end of a FIFO. */
static bool advance_open(struct twq_io *io, long result)
{
	int fd = (int)result;

	if (io->flags & (O_NONBLOCK | O_PATH))
		return true;
	if (result < 0) {
		io->pauses = result == -EAGAIN ||
			     (result == -ENXIO && twq_path_is_fifo(io->fd, io->on.file.path));
		return !io->pauses;
	}
	io->pauses = (io->flags & O_ACCMODE) == O_RDONLY && twq_path_is_fifo(fd, "") &&
		     !twq_fifo_has_had_writer(fd);
	io->fifo = io->pauses ? fd : -1;
	if (!io->pauses)
		fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) & ~O_NONBLOCK);
	return !io->pauses;
}

bool twq_io_advance(struct twq_io *io, long result)
{
	io->result = result;
	io->waits = false;
	io->pauses = false;
	if (io->operation <= TWQ_OP_SEND)
		return advance_transfer(io, result);
	switch (io->operation) {
	case TWQ_OP_OPEN:
		return advance_open(io, result);
	case TWQ_OP_CONNECT:
		io->waits = result == -EINPROGRESS || result == -EALREADY;
		/* Nothing announces room in a local listener's backlog. */
		io->pauses = result == -EAGAIN;
		return !io->waits && !io->pauses;
	case TWQ_OP_ACCEPT:
	case TWQ_OP_POLL:
		io->waits = result == -EAGAIN;
		return !io->waits;
	default:
		return true;
	}
}

int64_t twq_io_timeout(const struct twq_io *io)
{
	int64_t timeout = TWQ_FOREVER;

	if (io->kind == TWQ_FD_SOCKET && io->operation != TWQ_OP_POLL)
		timeout = twq_socket_timeout(io->fd, twq_io_is_input(io));
	else if (io->kind == TWQ_FD_TERMINAL && twq_io_is_input(io))
		timeout = twq_terminal_read_timeout(io->fd);
	return timeout != TWQ_FOREVER && twq_fd_is_blocking(io->fd) ? timeout : TWQ_FOREVER;
}

int64_t twq_io_expiry(struct twq_io *io)
{
	if (!io->expiry) {
		int64_t timeout = twq_io_timeout(io);

		io->expiry = timeout == TWQ_FOREVER ? timeout : twq_clock() + timeout;
	}
	return io->expiry;
}

long twq_io_finish(struct twq_io *io, long result)
{
	if (io->fifo >= 0)
		close(io->fifo);
	io->fifo = -1;
	/* A system call that has moved some bytes reports them, whatever stops it then. */
	if (io->transferred && (!io->all || result == -EAGAIN))
		return (long)io->transferred;
	return result;
}

long twq_io_expiry_result(const struct twq_io *io)
{
	return io->kind == TWQ_FD_TERMINAL ? (long)io->transferred : io->result;
}
