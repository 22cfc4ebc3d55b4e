// SPDX-License-Identifier: GPL-2.0 OR MIT
/* I/O tasks and the connector on io_uring. */
#include "io/all.h"

static int choose_backend(struct rig *rig)
{
	struct io_uring ring;

	if (io_uring_queue_init(1, &ring, 0))
		skip_case(rig, "no io_uring here");
	io_uring_queue_exit(&ring);
	rig->config.io = TWQ_IO_URING;
	return 0;
}

static void the_back_end_can_change_under_requests(struct rig *rig)
{
	static const char *const modes[] = { "io=threads", "io=auto", "io=threads", "io=uring" };

	make_io_pool(rig, "");
	for (int i = 0; i < 4; i++) {
		CHECK_EQ(set(rig, modes[i]), 0);
		CHECK_EQ(start_pipe_read(rig, i), 0);
		CHECK_EQ(twq_io_status(rig->pool), i % 2 ? 0 : -EOPNOTSUPP);
	}
	CHECK_EQ(write(channel[1], "abcd", 4), 4);
	for (int i = 0; i < 4; i++)
		CHECK_EQ(result_of(rig, i), 1);
}

static void fill_long_timeout(struct io_uring_sqe *sqe, void *arg __always_unused)
{
	static struct __kernel_timespec hour = { .tv_sec = 3600 };

	io_uring_prep_timeout(sqe, &hour, 0, 0);
}

static void destroy_cancels_an_endless_custom_request(struct rig *rig)
{
	make_io_pool(rig, "");
	twq_io_prep_custom(&io[0], fill_long_timeout, NULL, NULL, TWQ_IO_ENDLESS);
	CHECK_EQ(start(rig, 0), 0);
	destroy_pool(rig);
	CHECK_EQ(result_of(rig, 0), -ECANCELED);
}

static void fill_zero_copy_send(struct io_uring_sqe *sqe, void *fd)
{
	io_uring_prep_send_zc(sqe, *(int *)fd, "zero", 4, 0, 0);
}

static void a_zero_copy_send_ends_once(struct rig *rig)
{
	int listener = bind_anywhere(rig, &server_address), client;

	make_io_pool(rig, "");
	CHECK_EQ(listen(listener, 1), 0);
	client = dial();
	twq_io_prep_custom(&io[0], fill_zero_copy_send, NULL, &client, 0);
	CHECK_EQ(start(rig, 0), 0);
	CHECK_EQ(read(accept(listener, NULL, NULL), bytes, 10), 4);
	CHECK_EQ(result_of(rig, 0), 4);
	CHECK_EQ(stats(rig)->completed, 1);
}

/* clang-format off */
#define CASES(CASE) \
	IO_CASES(CASE) \
	CASE(the_back_end_can_change_under_requests) \
	CASE(destroy_cancels_an_endless_custom_request) \
	CASE(a_zero_copy_send_ends_once)
/* clang-format on */

RUN_CASES(CASES)
