// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The io_uring back end.
 *
 * Only a request's own completion ends it, never its cancel's. A cancel cannot hit
 * a later use of the same memory: the kernel takes entries in order, and that
 * use is queued behind it.
 */
#include <errno.h>
#include <liburing.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "backend.h"
#include "calls.h"

#define MIN_ENTRIES 4U
#define MAX_ENTRIES 256U
#define RETRY_NS (TWQ_IO_RETRY_MS * TWQ_MSEC)

/* Each but the first is a list. */
enum stage {
	IN_KERNEL,
	UNSENT,
	TO_CANCEL, /* in the kernel too */
	CANCEL_SENT, /* likewise; repeated, as it misses one that passes between kernel threads */
	PAUSED, /* to be sent again after a while */
	STAGES,
};

struct uring {
	struct twq_backend backend;
	struct io_uring ring;
	struct twq_list stage[STAGES];
	int64_t retry_time;
	int doorbell;
	bool doorbell_armed;
};

static struct uring *uring_of(struct twq_backend *backend)
{
	return container_of(backend, struct uring, backend);
}

static void move_to(struct uring *uring, struct twq_io *io, enum stage stage)
{
	if (io->stage != IN_KERNEL)
		twq_list_remove(&uring->stage[io->stage], &io->link);
	io->stage = stage;
	if (stage != IN_KERNEL)
		twq_list_append(&uring->stage[stage], &io->link);
}

static void end(struct uring *uring, struct twq_io *io, long result)
{
	move_to(uring, io, IN_KERNEL);
	twq_backend_end(&uring->backend, io, result);
}

static void fill_transfer(const struct twq_io *io, struct io_uring_sqe *sqe)
{
	struct twq_remainder rest = twq_io_remainder(io);
	bool input = twq_io_is_input(io);

	if (io->operation == TWQ_OP_RECV || io->operation == TWQ_OP_SEND) {
		io_uring_prep_rw(input ? IORING_OP_RECV : IORING_OP_SEND, sqe, io->fd,
				 rest.buffer.iov_base, rest.buffer.iov_len, 0);
		sqe->msg_flags = io->flags;
	} else if (rest.vector) {
		io_uring_prep_rw(input ? IORING_OP_READV : IORING_OP_WRITEV, sqe, io->fd,
				 rest.vector, rest.count, rest.offset);
	} else {
		io_uring_prep_rw(input ? IORING_OP_READ : IORING_OP_WRITE, sqe, io->fd,
				 rest.buffer.iov_base, rest.buffer.iov_len, rest.offset);
	}
}

static void fill_step(const struct twq_io *io, struct io_uring_sqe *sqe)
{
	/* Some kernels refuse to wait on a descriptor that has O_NONBLOCK: poll for them. */
	switch (io->waits ? TWQ_OP_POLL : io->operation) {
	case TWQ_OP_ACCEPT:
		io_uring_prep_accept(sqe, io->fd, io->on.peer.address, io->on.peer.size, io->flags);
		break;
	case TWQ_OP_CONNECT:
		io_uring_prep_connect(sqe, io->fd, io->on.peer.address, io->count);
		break;
	case TWQ_OP_POLL:
		io_uring_prep_poll_add(sqe, io->fd, twq_io_events(io));
		break;
	case TWQ_OP_FSYNC:
		io_uring_prep_fsync(sqe, io->fd, io->flags ? IORING_FSYNC_DATASYNC : 0);
		break;
	case TWQ_OP_OPEN:
		io_uring_prep_openat(sqe, io->fd, io->on.file.path, io->flags | TWQ_IO_OPEN_FLAGS,
				     io->count);
		break;
	case TWQ_OP_CLOSE:
		io_uring_prep_close(sqe, io->fd);
		break;
	case TWQ_OP_STATX:
		io_uring_prep_statx(sqe, io->fd, io->on.file.path, io->flags, io->count,
				    io->on.file.status);
		break;
	case TWQ_OP_CUSTOM:
		memset(sqe, 0, sizeof(*sqe));
		io->on.custom.fill(sqe, io->on.custom.arg);
		sqe->flags &= ~(IOSQE_IO_LINK | IOSQE_IO_HARDLINK | IOSQE_IO_DRAIN |
				IOSQE_CQE_SKIP_SUCCESS);
		break;
	default:
		fill_transfer(io, sqe);
	}
}

static void arm_doorbell(struct uring *uring, struct io_uring_sqe *sqe)
{
	io_uring_prep_poll_multishot(sqe, uring->doorbell, POLLIN);
	io_uring_sqe_set_data(sqe, uring);
	uring->doorbell_armed = true;
}

static bool has_entries_to_fill(const struct uring *uring)
{
	return !uring->doorbell_armed || uring->stage[TO_CANCEL].length ||
	       uring->stage[UNSENT].length;
}

/* What does not fit stays in its list, so a full ring loses nothing. */
static void fill_entries(struct uring *uring)
{
	struct io_uring_sqe *sqe;

	while (has_entries_to_fill(uring) && (sqe = io_uring_get_sqe(&uring->ring))) {
		struct twq_io *io;

		if (!uring->doorbell_armed) {
			arm_doorbell(uring, sqe);
		} else if (uring->stage[TO_CANCEL].length) {
			io = twq_io_of_link(uring->stage[TO_CANCEL].first);
			io_uring_prep_cancel(sqe, io, 0);
			io_uring_sqe_set_data(sqe, NULL);
			move_to(uring, io, CANCEL_SENT);
		} else {
			io = twq_io_of_link(uring->stage[UNSENT].first);
			fill_step(io, sqe);
			io_uring_sqe_set_data(sqe, io);
			move_to(uring, io, io->cancelled ? TO_CANCEL : IN_KERNEL);
		}
	}
}

/* Returns the request's next stage, or IN_KERNEL if it is over. */
static enum stage take_result(struct twq_io *io, long result)
{
	if (result > 0 && (io->waits || io->operation == TWQ_OP_POLL)) {
		/* A ring reports a half-closed peer to every poll, and would again at once. */
		result &= (long)(twq_io_events(io) | POLLERR | POLLHUP);
		if (!result)
			return PAUSED;
		if (io->operation == TWQ_OP_CONNECT)
			result = twq_io_connect_result(io);
		else if (io->operation != TWQ_OP_POLL)
			result = -EINTR;
	}
	if (twq_io_must_retry_later(io, result))
		return PAUSED;
	/* The step has done nothing, and may be taken again. */
	if (result == -EINTR && (io->cancelled || io->operation <= TWQ_OP_ACCEPT)) {
		io->waits = false;
		return UNSENT;
	}
	return twq_io_advance(io, result) ? IN_KERNEL : UNSENT;
}

static void complete_step(struct uring *uring, struct twq_io *io, long result)
{
	enum stage next = take_result(io, result);

	if (next == IN_KERNEL)
		end(uring, io, io->result);
	else if (io->cancelled)
		end(uring, io, -ECANCELED);
	else
		move_to(uring, io, next);
}

static void reap(struct uring *uring)
{
	unsigned int head, count = 0;
	struct io_uring_cqe *cqe;

	io_uring_for_each_cqe(&uring->ring, head, cqe) {
		struct twq_io *io = io_uring_cqe_get_data(cqe);

		count++;
		if ((void *)io == uring)
			uring->doorbell_armed = cqe->flags & IORING_CQE_F_MORE;
		else if (io && (cqe->flags & IORING_CQE_F_MORE))
			io->result = cqe->res; /* a zero-copy send, which still has its buffer */
		else if (io)
			complete_step(uring, io,
				      cqe->flags & IORING_CQE_F_NOTIF ? io->result : cqe->res);
	}
	io_uring_cq_advance(&uring->ring, count);
}

static bool has_retries(const struct uring *uring)
{
	return uring->stage[CANCEL_SENT].length || uring->stage[PAUSED].length;
}

static void move_all(struct uring *uring, enum stage from, enum stage to)
{
	while (uring->stage[from].first)
		move_to(uring, twq_io_of_link(uring->stage[from].first), to);
}

static int enter(struct uring *uring, bool may_sleep)
{
	struct __kernel_timespec limit = { .tv_nsec = RETRY_NS };
	struct io_uring_cqe *cqe;

	if (!may_sleep || has_entries_to_fill(uring) || uring->backend.ended.length)
		return io_uring_submit_and_get_events(&uring->ring);
	if (!has_retries(uring))
		return io_uring_submit_and_wait(&uring->ring, 1);
	return io_uring_submit_and_wait_timeout(&uring->ring, &cqe, 1, &limit, NULL);
}

static void uring_run(struct twq_backend *backend, bool may_sleep)
{
	struct uring *uring = uring_of(backend);
	int ret;

	if (has_retries(uring) && twq_clock() >= uring->retry_time) {
		move_all(uring, CANCEL_SENT, TO_CANCEL);
		move_all(uring, PAUSED, UNSENT);
		uring->retry_time = twq_clock() + RETRY_NS;
	}
	fill_entries(uring);
	ret = enter(uring, may_sleep);
	/* The kernel is short of memory. The entries stay in the ring for the next try. */
	if (ret < 0 && ret != -ETIME && ret != -EINTR && !io_uring_cq_ready(&uring->ring))
		poll(NULL, 0, TWQ_IO_RETRY_MS);
	reap(uring);
}

static void uring_start(struct twq_backend *backend, struct twq_io *io)
{
	io->stage = IN_KERNEL;
	move_to(uring_of(backend), io, UNSENT);
}

/* One that is unsent still gets its one try. */
static void uring_cancel(struct twq_backend *backend, struct twq_io *io)
{
	io->cancelled = true;
	if (io->stage == IN_KERNEL)
		move_to(uring_of(backend), io, TO_CANCEL);
}

static void uring_close(struct twq_backend *backend)
{
	io_uring_queue_exit(&uring_of(backend)->ring);
	free(uring_of(backend));
}

static int set_up(struct uring *uring, unsigned int entries)
{
	int ret = io_uring_queue_init(entries, &uring->ring,
				      IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN);

	/* Those flags came with Linux 6.1. */
	if (ret == -EINVAL)
		ret = io_uring_queue_init(entries, &uring->ring, 0);
	if (ret)
		return ret;
	/* This came with Linux 5.13, as did the poll that the doorbell needs. */
	if (uring->ring.features & IORING_FEAT_RSRC_TAGS) {
		/* A sandbox may allow a ring and forbid its use. */
		arm_doorbell(uring, io_uring_get_sqe(&uring->ring));
		ret = min(io_uring_submit(&uring->ring), 0);
	} else {
		ret = -EOPNOTSUPP;
	}
	if (ret)
		io_uring_queue_exit(&uring->ring);
	return ret;
}

int twq_uring_open(struct twq_backend **backend, int doorbell, unsigned int depth)
{
	struct uring *uring = calloc(1, sizeof(*uring));
	int ret;

	if (!uring)
		return -ENOMEM;
	uring->backend =
		(struct twq_backend){ uring_start, uring_cancel, uring_run, uring_close, {} };
	uring->doorbell = doorbell;
	ret = set_up(uring, min(max(depth, MIN_ENTRIES), MAX_ENTRIES));
	if (ret)
		free(uring);
	else
		*backend = &uring->backend;
	return ret;
}
