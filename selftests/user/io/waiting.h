/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A request waits where its system call would, for as long, and holds up no other meanwhile. */
#include <sys/eventfd.h>

#include "subjects.h"

#define CROWD 3000

static void check_pending(struct rig *rig, int i)
{
	CHECK_EQ(twq_task_wait(&io[i].task, 30 * TWQ_MSEC), -ETIMEDOUT);
}

/* Has every later request of a socket, pipe or terminal run on a thread of its own. */
static void force_aside(struct rig *rig)
{
	int full[2];

	CHECK_EQ(set(rig, "io-depth=1 policy=new-thread"), 0);
	CHECK_EQ(pipe2(full, O_NONBLOCK), 0);
	while (write(full[1], blocks, BLOCK) > 0)
		;
	twq_io_prep_write(&io[REQUESTS], full[1], "x", 1, TWQ_IO_CURRENT);
	CHECK_EQ(start(rig, REQUESTS) | start_pipe_read(rig, REQUESTS + 1), 0);
}

static void in_flight_and_aside(struct rig *rig, void (*check)(struct rig *rig, enum kind kind),
				enum kind first, enum kind last)
{
	make_io_pool(rig, "");
	for (int aside = 0; aside < 2; aside++) {
		if (aside)
			force_aside(rig);
		for (enum kind kind = first; kind <= last; kind++) {
			snprintf(circumstances, sizeof(circumstances), "%s%s", kind_names[kind],
				 aside ? ", aside" : "");
			check(rig, kind);
		}
	}
}

static void check_unread_write(struct rig *rig, enum kind kind)
{
	struct subject stream = open_subject(rig, kind, 0);
	char *data = rig->scratch ?: scratch(rig, 16 * BULK);

	twq_io_prep_write(&io[0], stream.out, data, 16 * BULK, TWQ_IO_CURRENT);
	twq_io_transfer_all(&io[0]);
	CHECK_EQ(start(rig, 0), 0);
	CHECK_EQ(poll(&(struct pollfd){ stream.drain, POLLIN, 0 }, 1, -1), 1);
	twq_io_prep_write(&io[1], file_holding(rig, ""), "other", 5, 0);
	CHECK_EQ(perform(rig, 1), 5);
	twq_task_request_stop(&io[0].task);
	CHECK_EQ(result_of(rig, 0), -ECANCELED);
	CHECK(twq_io_transferred(&io[0]));
	twq_io_set_timeout(&io[0], 5 * TWQ_MSEC);
	CHECK_EQ(perform(rig, 0), -ETIMEDOUT);
	CHECK_EQ(fcntl(stream.out, F_GETFL) & O_NONBLOCK, 0);
	close_subject(&stream);
}

static void a_write_that_nobody_reads_can_be_cut_short(struct rig *rig)
{
	in_flight_and_aside(rig, check_unread_write, PIPE, LOCAL_STREAM);
}

static void check_whole_write(struct rig *rig, enum kind kind)
{
	struct subject stream = open_subject(rig, kind, 0);
	char *data = rig->scratch ?: bulk(rig);

	twq_io_prep_write(&io[0], stream.out, data, BULK / 2, TWQ_IO_CURRENT);
	CHECK_EQ(start(rig, 0), 0);
	for (long done = 0, count; done < BULK / 2; done += count) {
		count = read(stream.drain, data + BULK + done, BULK / 2 - done);
		CHECK(count > 0);
	}
	CHECK_EQ(result_of(rig, 0), BULK / 2);
	CHECK_EQ(memcmp(data, data + BULK, BULK / 2), 0);

	/* One that loses its reader midway gives a count, and no signal. */
	if (kind <= FIFO) {
		CHECK_EQ(start(rig, 0), 0);
		CHECK_EQ(read(stream.drain, bytes, 1), 1);
		close_peer(&stream);
		CHECK_BETWEEN(result_of(rig, 0), 1, BULK / 2 - 1);
	}
	close_subject(&stream);
}

static void a_write_to_a_blocking_stream_is_whole(struct rig *rig)
{
	in_flight_and_aside(rig, check_whole_write, PIPE, LOCAL_STREAM);
}

static void set_socket_timeouts(struct rig *rig, int fd)
{
	struct timeval limit = { .tv_usec = 20000 };

	CHECK_EQ(setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit)), 0);
	CHECK_EQ(setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof(limit)), 0);
}

static void check_own_timeout(struct rig *rig, enum kind kind)
{
	struct subject stream = open_subject(rig, kind, 0);
	int64_t before = now_ns();
	struct sockaddr_in address;
	struct termios mode;
	int listener;

	twq_io_prep_read(&io[0], stream.in, bytes, 8, TWQ_IO_CURRENT);
	if (kind == TERMINAL) {
		CHECK_EQ(tcgetattr(stream.in, &mode), 0);
		mode.c_cc[VMIN] = 0;
		for (mode.c_cc[VTIME] = 0; mode.c_cc[VTIME] < 2; mode.c_cc[VTIME]++) {
			CHECK_EQ(tcsetattr(stream.in, TCSANOW, &mode), 0);
			CHECK_EQ(perform(rig, 0), 0);
		}
		CHECK(now_ns() - before >= 100 * TWQ_MSEC);
		return;
	}
	set_socket_timeouts(rig, stream.in);
	CHECK_EQ(perform(rig, 0), -EAGAIN);
	CHECK(now_ns() - before >= 20 * TWQ_MSEC);
	CHECK_EQ(write(stream.feed, "abc", 3), 3);
	WAIT_FOR(is_readable(stream.in));
	twq_io_prep_recv(&io[0], stream.in, bytes, 8, MSG_WAITALL);
	CHECK_EQ(perform(rig, 0), 3);
	twq_io_prep_send(&io[0], stream.out, rig->scratch ?: bulk(rig), BULK, 0);
	WAIT_FOR(perform(rig, 0) == -EAGAIN);

	listener = bind_anywhere(rig, &address);
	CHECK_EQ(listen(listener, 1), 0);
	set_socket_timeouts(rig, listener);
	twq_io_prep_accept(&io[0], listener, NULL, NULL, 0);
	CHECK_EQ(perform(rig, 0), -EAGAIN);
}

static void a_descriptors_own_timeout_applies(struct rig *rig)
{
	in_flight_and_aside(rig, check_own_timeout, TERMINAL, LOCAL_STREAM);
}

static void check_long_peek(struct rig *rig, enum kind kind)
{
	struct subject stream = open_subject(rig, kind, 0);

	CHECK_EQ(write(stream.feed, "abc", 3), 3);
	twq_io_prep_recv(&io[0], stream.in, bytes, 6, MSG_PEEK | MSG_WAITALL);
	CHECK_EQ(start(rig, 0), 0);
	check_pending(rig, 0);
	CHECK_EQ(write(stream.feed, "def", 3), 3);
	CHECK_EQ(result_of(rig, 0), 6);
	CHECK_CONTAINS(bytes, "abcdef");
	close_peer(&stream);
	twq_io_prep_recv(&io[0], stream.in, bytes, 9, MSG_PEEK | MSG_WAITALL);
	CHECK_EQ(perform(rig, 0), 6);
}

static void a_peek_at_tcp_can_wait_for_all(struct rig *rig)
{
	in_flight_and_aside(rig, check_long_peek, TCP, TCP);
}

static void check_calls_that_never_wait(struct rig *rig, enum kind kind)
{
	static struct iovec too_many[1025];
	struct subject stream = open_subject(rig, kind, 0);
	long refusal;

	twq_io_prep_accept(&io[0], stream.in, NULL, NULL, 0);
	refusal = accept(stream.in, NULL, NULL) < 0 ? -errno : 0;
	CHECK_EQ(perform(rig, 0), refusal);
	too_many[0] = (struct iovec){ bytes, 1 };
	twq_io_prep_writev(&io[0], stream.out, too_many, ARRAY_SIZE(too_many), TWQ_IO_CURRENT);
	CHECK_EQ(perform(rig, 0), -EINVAL);
	if (kind == TCP || kind == UDP) {
		twq_io_prep_recv(&io[0], stream.in, bytes, 1, MSG_ERRQUEUE);
		CHECK_EQ(perform(rig, 0), -EAGAIN);
	}
}

static void a_call_that_fails_at_once_does_not_wait(struct rig *rig)
{
	in_flight_and_aside(rig, check_calls_that_never_wait, PIPE, UDP);
}

static void an_open_of_a_fifo_waits_for_the_other_end(struct rig *rig)
{
	const char *path = make_fifo(rig);

	make_io_pool(rig, "");
	for (int mode = O_RDONLY; mode <= O_WRONLY; mode++) {
		int other;

		twq_io_prep_open(&io[0], AT_FDCWD, path, mode, 0);
		CHECK_EQ(start(rig, 0), 0);
		check_pending(rig, 0);
		other = open(path, O_WRONLY - mode);
		CHECK_EQ(fcntl(result_of(rig, 0), F_GETFL) & (O_ACCMODE | O_NONBLOCK), mode);
		CHECK_EQ(close(other) | close(result_of(rig, 0)), 0);
	}
	twq_io_prep_open(&io[0], AT_FDCWD, path, O_RDONLY, 0);
	CHECK_EQ(start(rig, 0), 0);
	check_pending(rig, 0);
	destroy_pool(rig);
	CHECK_EQ(result_of(rig, 0), -ECANCELED);
	CHECK_EQ(open(path, O_WRONLY | O_NONBLOCK), -1);
}

static void a_timeout_counts_from_each_submit(struct rig *rig)
{
	make_io_pool(rig, "");
	prepare_pipe_read(0);
	twq_io_set_timeout(&io[0], 10 * TWQ_MSEC);
	for (int round = 0; round < 3; round++) {
		int64_t before = now_ns();

		CHECK_EQ(perform(rig, 0), -ETIMEDOUT);
		CHECK(now_ns() - before >= 10 * TWQ_MSEC);
	}
}

static void fill_nop(struct io_uring_sqe *sqe, void *arg __always_unused)
{
	io_uring_prep_nop(sqe);
}

static void a_slow_helper_holds_up_no_other_request(struct rig *rig)
{
	make_io_pool(rig, "");
	CHECK_EQ(set(rig, "io=threads"), 0);
	rig->probe[0].gated = true;
	twq_io_prep_custom(&io[0], fill_nop, probe_run, &rig->probe[0], 0);
	CHECK_EQ(start(rig, 0), 0);
	WAIT_FOR(runs(rig, 0));
	twq_io_prep_write(&io[1], file_holding(rig, ""), "other", 5, TWQ_IO_CURRENT);
	CHECK_EQ(perform(rig, 1), 5);
}

static void start_the_crowd(struct twq_task *task __always_unused)
{
	for (int i = 0; i < CROWD; i++)
		twq_submit(the_rig->pool, &((struct twq_io *)the_rig->scratch)[i].task);
}

/* A continuation's requests pass the depth, and these are more than the ring holds. */
static void a_crowd_on_one_descriptor_is_served_and_cancelled(struct rig *rig)
{
	struct twq_io *crowd = scratch(rig, CROWD * sizeof(*crowd));
	int fd = eventfd(0, EFD_NONBLOCK);

	make_io_pool(rig, "");
	for (int i = 0; i < CROWD; i++)
		twq_io_prep_poll(&crowd[i], fd, i % 3 ? POLLIN : POLLIN | POLLPRI);
	twq_io_prep_write(&io[0], channel[1], "x", 1, TWQ_IO_CURRENT);
	io[0].task.done = start_the_crowd;
	CHECK_EQ(start(rig, 0), 0);
	WAIT_FOR(twq_task_state(&crowd[CROWD - 1].task) == TWQ_TASK_RUNNING);
	for (int i = 0; i < CROWD; i += 2)
		twq_task_cancel(&crowd[i].task);
	WAIT_FOR(stats(rig)->cancelled == CROWD / 2);
	CHECK_EQ(eventfd_write(fd, 1), 0);
	for (int i = 0; i < CROWD; i++) {
		CHECK_EQ(twq_task_wait(&crowd[i].task, PATIENCE), 0);
		CHECK_EQ(twq_task_result(&crowd[i].task), i % 2 ? POLLIN : -ECANCELED);
	}
}

/* clang-format off */
#define WAITING_CASES(CASE) \
	CASE(a_write_that_nobody_reads_can_be_cut_short) \
	CASE(a_write_to_a_blocking_stream_is_whole) \
	CASE(a_descriptors_own_timeout_applies) \
	CASE(a_peek_at_tcp_can_wait_for_all) \
	CASE(a_call_that_fails_at_once_does_not_wait) \
	CASE(an_open_of_a_fifo_waits_for_the_other_end) \
	CASE(a_timeout_counts_from_each_submit) \
	CASE(a_slow_helper_holds_up_no_other_request) \
	CASE(a_crowd_on_one_descriptor_is_served_and_cancelled)
/* clang-format on */
