// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The io_uring back end.
 *
 * A ring does not always do what the system call does. Such a request is handed over to an
 * epoll back end that runs on the same thread: at its start (suits_ring()), when many wait for
 * its descriptor (is_crowded()), after a step that did not get through (complete_step()), or once
 * it has waited a while (review()).
 *
 * Only a request's own completion ends it, never its cancel's. A cancel cannot hit
 * a later use of the same memory: the kernel takes entries in order, and that
 * use is queued behind it.
 */
#include <errno.h>
#include <liburing.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "io/backend.h"

#define MIN_ENTRIES 4U
#define MAX_ENTRIES 256U
#define TICK_NS (10 * TWQ_MSEC)

/*
 * A cancel searches one chain of a hash table, to which Linux gives a bucket for every 32
 * completion entries, up to 256 buckets. Its cost stays flat only if the chains stay short,
 * so a ring holds at most two requests for each entry.
 */
#define MIN_COMPLETIONS 512U
#define MAX_COMPLETIONS 8192U
#define REQUESTS_PER_COMPLETION 2

/*
 * Requests that wait for one descriptor often wake in vain, and a ring then gives each a thread.
 * So it gets only a few for one descriptor, and epoll queues the others.
 */
#define MAX_WAITERS 16
#define WAITER_BUCKETS 4096

/* The ring's thread would be copying for so long that it held up other requests. */
#define LARGE_TRANSFER ((size_t)1 << 20)

/* The most calls into the kernel in one run. */
#define MAX_SUBMITS 8

/* Each but the first is a list. All but UNSENT are in the kernel. */
enum stage {
	IN_KERNEL,
	UNSENT,
	TO_REVIEW, /* at the next tick */
	TO_CANCEL,
	CANCEL_SENT, /* repeated at each tick, as it misses one that passes between kernel threads */
	STAGES,
};

/* The ring's own entries. Their user data is the address of their flag in @armed. */
enum source {
	DOORBELL,
	EPOLL,
	TICK,
	SOURCES,
};

struct uring {
	struct twq_backend backend;
	struct io_uring ring;
	struct twq_list stage[STAGES];
	unsigned int room; /* for more requests; custom ones need none */
	unsigned char waiters[WAITER_BUCKETS]; /* in the kernel, on streams; by descriptor */
	struct twq_backend *fallback;
	int doorbell, epoll;
	bool armed[SOURCES];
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

static void leave_ring(struct uring *uring, struct twq_io *io)
{
	move_to(uring, io, IN_KERNEL);
	uring->room += io->operation != TWQ_OP_CUSTOM;
}

static void hand_over(struct uring *uring, struct twq_io *io)
{
	io->handed_over = true;
	uring->fallback->start(uring->fallback, io);
}

/* For a read or a write, with one buffer or several. */
static bool moves_at_least(const struct twq_io *io, size_t bytes)
{
	if (io->operation <= TWQ_OP_WRITE)
		return io->on.buffer.iov_len >= bytes;
	for (unsigned int i = 0; io->on.vector && i < io->count && i < IOV_MAX; i++) {
		if (io->on.vector[i].iov_len >= bytes)
			return true;
		bytes -= io->on.vector[i].iov_len;
	}
	return false;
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
	if (io->kind == TWQ_FD_FILE && moves_at_least(io, LARGE_TRANSFER))
		sqe->flags |= IOSQE_ASYNC;
}

static void fill_step(const struct twq_io *io, struct io_uring_sqe *sqe)
{
	switch (io->operation) {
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

/* Returns SOURCES if there is none to arm. */
static enum source next_to_arm(const struct uring *uring)
{
	if (!uring->armed[DOORBELL])
		return DOORBELL;
	if (!uring->armed[EPOLL])
		return EPOLL;
	if (!uring->armed[TICK] &&
	    (uring->stage[TO_REVIEW].length || uring->stage[CANCEL_SENT].length))
		return TICK;
	return SOURCES;
}

static void arm(struct uring *uring, enum source source, struct io_uring_sqe *sqe)
{
	static struct __kernel_timespec tick = { .tv_nsec = TICK_NS };

	if (source == DOORBELL)
		io_uring_prep_poll_multishot(sqe, uring->doorbell, POLLIN);
	else if (source == EPOLL)
		io_uring_prep_poll_add(sqe, uring->epoll, POLLIN);
	else
		io_uring_prep_timeout(sqe, &tick, 0, 0);
	io_uring_sqe_set_data(sqe, &uring->armed[source]);
	uring->armed[source] = true;
}

static bool has_entries_to_fill(const struct uring *uring)
{
	return uring->stage[UNSENT].length || uring->stage[TO_CANCEL].length ||
	       next_to_arm(uring) != SOURCES;
}

static unsigned char *waiters_for(struct uring *uring, const struct twq_io *io)
{
	return &uring->waiters[(unsigned int)io->fd % WAITER_BUCKETS];
}

static bool is_crowded(struct uring *uring, const struct twq_io *io)
{
	return io->kind != TWQ_FD_FILE && *waiters_for(uring, io) == MAX_WAITERS;
}

static void count_waiter(struct uring *uring, const struct twq_io *io, int change)
{
	if (io->kind != TWQ_FD_FILE)
		*waiters_for(uring, io) += change;
}

static void send_step(struct uring *uring, struct twq_io *io, struct io_uring_sqe *sqe)
{
	fill_step(io, sqe);
	io_uring_sqe_set_data(sqe, io);
	count_waiter(uring, io, 1);
	if (io->cancelled)
		move_to(uring, io, TO_CANCEL);
	else
		move_to(uring, io, io->kind == TWQ_FD_SOCKET ? TO_REVIEW : IN_KERNEL);
}

/* Returns false if the first unsent request is to wait until the entries have been submitted. */
static bool send_next(struct uring *uring, unsigned int most)
{
	struct twq_io *io = twq_io_of_link(uring->stage[UNSENT].first);

	if (io->offset >= 0 && io_uring_sq_ready(&uring->ring) >= most)
		return false;
	if (!is_crowded(uring, io)) {
		send_step(uring, io, io_uring_get_sqe(&uring->ring));
		return true;
	}
	/* Those before it may get through at once, and then it should not pass them. */
	if (io_uring_sq_ready(&uring->ring))
		return false;
	leave_ring(uring, io);
	hand_over(uring, io);
	return true;
}

/* No transfer at an offset goes beyond the first @most entries. What is left stays in its list. */
static void fill_entries(struct uring *uring, unsigned int most)
{
	while (has_entries_to_fill(uring) && io_uring_sq_space_left(&uring->ring)) {
		if (next_to_arm(uring) != SOURCES) {
			arm(uring, next_to_arm(uring), io_uring_get_sqe(&uring->ring));
		} else if (uring->stage[TO_CANCEL].length) {
			struct twq_io *io = twq_io_of_link(uring->stage[TO_CANCEL].first);
			struct io_uring_sqe *sqe = io_uring_get_sqe(&uring->ring);

			io_uring_prep_cancel(sqe, io, 0);
			io_uring_sqe_set_data(sqe, NULL);
			move_to(uring, io, CANCEL_SENT);
		} else if (!send_next(uring, most)) {
			break;
		}
	}
}

/*
 * Whether a step was cut short before it had done anything. Apart from a cancel, that
 * happens when the kernel cannot start a thread for it.
 */
static bool was_cut_short(const struct twq_io *io, long result)
{
	return result == -ECANCELED ||
	       (result == -EINTR && (io->cancelled || io->operation <= TWQ_OP_POLL));
}

static void complete_step(struct uring *uring, struct twq_io *io, long result)
{
	bool cut_short = was_cut_short(io, result), over;

	count_waiter(uring, io, -1);
	/* A ring reports a half-closed peer to every poll, and would again at once. */
	if (io->operation == TWQ_OP_POLL && result > 0)
		result = (result & (long)(twq_io_events(io) | POLLERR | POLLHUP)) ?: -EAGAIN;
	over = !cut_short && twq_io_advance(io, result);
	if (!over && !cut_short && !io->cancelled && !io->waits && !io->pauses) {
		move_to(uring, io, UNSENT);
		return;
	}
	leave_ring(uring, io);
	if (over)
		twq_backend_end(&uring->backend, io, io->result);
	else if (io->cancelled)
		twq_backend_end(&uring->backend, io, -ECANCELED);
	else if (io->operation == TWQ_OP_CUSTOM && !io->on.custom.fn)
		twq_backend_end(&uring->backend, io, -ENOMEM);
	else
		hand_over(uring, io);
}

/*
 * A ring ignores a socket's timeouts. It also keeps the socket open for a while after the
 * process has ended, so a server's successor would find the address in use. Asking costs
 * system calls, which a request is spared unless a tick finds it waiting.
 */
static void review(struct uring *uring, struct twq_io *io)
{
	bool leaves = twq_io_timeout(io) != TWQ_FOREVER ||
		      (io->operation != TWQ_OP_CONNECT && twq_socket_has_no_peer(io->fd));

	move_to(uring, io, leaves ? TO_CANCEL : IN_KERNEL);
}

static void tick(struct uring *uring)
{
	while (uring->stage[CANCEL_SENT].first)
		move_to(uring, twq_io_of_link(uring->stage[CANCEL_SENT].first), TO_CANCEL);
	while (uring->stage[TO_REVIEW].first)
		review(uring, twq_io_of_link(uring->stage[TO_REVIEW].first));
}

/* Returns whether the doorbell has rung. */
static bool reap(struct uring *uring)
{
	bool was_ticking = uring->armed[TICK], has_rung = false;
	unsigned int head, count = 0;
	struct io_uring_cqe *cqe;

	io_uring_for_each_cqe(&uring->ring, head, cqe) {
		struct twq_io *io = io_uring_cqe_get_data(cqe);
		uintptr_t source = (uintptr_t)io - (uintptr_t)uring->armed;

		count++;
		has_rung |= source == DOORBELL;
		if (source < SOURCES)
			uring->armed[source] = cqe->flags & IORING_CQE_F_MORE;
		else if (io && (cqe->flags & IORING_CQE_F_MORE))
			io->result = cqe->res; /* a zero-copy send, which still has its buffer */
		else if (io)
			complete_step(uring, io,
				      cqe->flags & IORING_CQE_F_NOTIF ? io->result : cqe->res);
	}
	io_uring_cq_advance(&uring->ring, count);
	if (was_ticking && !uring->armed[TICK])
		tick(uring);
	return has_rung;
}

static int enter(struct uring *uring, bool may_sleep)
{
	if (!may_sleep || has_entries_to_fill(uring) || uring->backend.ended.length ||
	    twq_epoll_is_busy(uring->fallback))
		return io_uring_submit_and_get_events(&uring->ring);
	return io_uring_submit_and_wait(&uring->ring, 1);
}

/*
 * A disk hears of a call's transfers only when the kernel has prepared them all. So the first call
 * has one, and each further one twice as many. How many are in flight does not tell whether the
 * disk is idle, since it may have done them.
 */
static void uring_run(struct twq_backend *backend, bool may_sleep)
{
	struct uring *uring = uring_of(backend);
	int ret;

	fill_entries(uring, 1);
	for (int i = 1; i < MAX_SUBMITS && uring->stage[UNSENT].length; i++) {
		if (io_uring_submit(&uring->ring) < 0)
			break;
		may_sleep &= !reap(uring);
		fill_entries(uring, 1U << i);
	}
	ret = enter(uring, may_sleep);
	/* The kernel is short of memory. The entries stay in the ring for the next try. */
	if (ret < 0 && ret != -EINTR && !io_uring_cq_ready(&uring->ring))
		poll(NULL, 0, TWQ_IO_RETRY_MS);
	reap(uring);
	if (!uring->armed[EPOLL] || twq_epoll_is_busy(uring->fallback))
		uring->fallback->run(uring->fallback, false);
}

/* A transfer of nothing finds out. In a run of requests on one file, only the first asks. */
static bool takes_offset(const struct uring *uring, const struct twq_io *io)
{
	if (uring->stage[UNSENT].last) {
		const struct twq_io *last = twq_io_of_link(uring->stage[UNSENT].last);

		if (last->fd == io->fd && last->offset >= 0 && io->offset >= 0)
			return true;
	}
	return !(twq_io_is_input(io) ? preadv : pwritev)(io->fd, NULL, 0, io->offset);
}

static bool suits_ring(const struct uring *uring, const struct twq_io *io)
{
	/* An accept would keep its listener open after the process has ended. Epoll does not. */
	if (!uring->room || io->operation == TWQ_OP_ACCEPT)
		return false;
	if (io->operation > TWQ_OP_WRITEV)
		return true;
	/*
	 * A ring does not lock a file's position, nor move it under O_DIRECT. It blocks its own
	 * thread on a terminal, waits to transfer nothing, and ignores an offset for a pipe.
	 */
	if (twq_io_uses_position(io) || io->kind == TWQ_FD_TERMINAL || !moves_at_least(io, 1))
		return false;
	return io->offset == TWQ_IO_CURRENT || takes_offset(uring, io);
}

static void uring_start(struct twq_backend *backend, struct twq_io *io)
{
	struct uring *uring = uring_of(backend);

	if (io->operation != TWQ_OP_CUSTOM && !suits_ring(uring, io)) {
		hand_over(uring, io);
		return;
	}
	uring->room -= io->operation != TWQ_OP_CUSTOM;
	io->handed_over = false;
	io->stage = IN_KERNEL;
	move_to(uring, io, UNSENT);
}

/* One that is unsent still gets its one try. */
static void uring_cancel(struct twq_backend *backend, struct twq_io *io)
{
	struct uring *uring = uring_of(backend);

	if (io->handed_over) {
		uring->fallback->cancel(uring->fallback, io);
		return;
	}
	io->cancelled = true;
	if (io->stage == IN_KERNEL || io->stage == TO_REVIEW)
		move_to(uring, io, TO_CANCEL);
}

static void uring_close(struct twq_backend *backend)
{
	struct uring *uring = uring_of(backend);

	io_uring_queue_exit(&uring->ring);
	if (uring->fallback)
		uring->fallback->close(uring->fallback);
	free(uring);
}

static int init_ring(struct uring *uring, unsigned int depth, unsigned int flags)
{
	struct io_uring_params params = {
		.flags = flags | IORING_SETUP_CQSIZE,
		.cq_entries = min(max(2 * depth, MIN_COMPLETIONS), MAX_COMPLETIONS),
	};
	int ret = io_uring_queue_init_params(min(max(depth, MIN_ENTRIES), MAX_ENTRIES),
					     &uring->ring, &params);

	uring->room = REQUESTS_PER_COMPLETION * params.cq_entries;
	return ret;
}

static int set_up(struct uring *uring, unsigned int depth)
{
	int ret = init_ring(uring, depth, IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN);

	/* Those flags came with Linux 6.1. */
	if (ret == -EINVAL)
		ret = init_ring(uring, depth, 0);
	if (ret)
		return ret;
	/* This came with Linux 5.13, as did the poll that the doorbell needs. */
	if (uring->ring.features & IORING_FEAT_RSRC_TAGS) {
		/* A sandbox may allow a ring and forbid its use. */
		arm(uring, DOORBELL, io_uring_get_sqe(&uring->ring));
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
	ret = set_up(uring, depth);
	if (ret) {
		free(uring);
		return ret;
	}
	uring->epoll = twq_epoll_open_for(&uring->backend, &uring->fallback, doorbell);
	ret = min(uring->epoll, 0);
	if (ret)
		uring_close(&uring->backend);
	else
		*backend = &uring->backend;
	return ret;
}
