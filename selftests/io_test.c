// SPDX-License-Identifier: GPL-2.0 OR MIT
/* I/O tasks. */
#include <fcntl.h>
#include <sys/socket.h>

#include <twq/io.h>

#include "forbid.h"

#define REQUESTS 600

/* Each case has a process to itself. */
static struct twq_io io[REQUESTS];
static char bytes[REQUESTS];
static int channel[2];

static void make_ring_pool(struct rig *rig, const char *settings)
{
	make_pool(rig, settings);
	if (twq_io_status(rig->pool))
		skip_case(rig, "no io_uring here");
	CHECK_EQ(pipe(channel), 0);
}

static long result_of(struct rig *rig, int i)
{
	CHECK_EQ(twq_task_wait(&io[i].task, PATIENCE), 0);
	return twq_task_result(&io[i].task);
}

static long perform(struct rig *rig, int i)
{
	CHECK_EQ(twq_io_submit(rig->pool, &io[i]), 0);
	return result_of(rig, i);
}

static int start_pipe_read(struct rig *rig, int i)
{
	twq_io_read(&io[i], channel[0], &bytes[i], 1, TWQ_IO_CURRENT);
	return twq_io_submit(rig->pool, &io[i]);
}

static void check_reads_and_writes(struct rig *rig)
{
	int fd = fileno(tmpfile());

	twq_io_write(&io[0], fd, "hello, world", 12, 100);
	CHECK_EQ(perform(rig, 0), 12);
	twq_io_read(&io[0], fd, bytes, sizeof(bytes), 107);
	CHECK_EQ(perform(rig, 0), 5);
	CHECK_CONTAINS(bytes, "world");
	twq_io_read(&io[0], fd, bytes, sizeof(bytes), 112);
	CHECK_EQ(perform(rig, 0), 0);
	twq_io_read(&io[0], fd, bytes, 3, TWQ_IO_CURRENT);
	CHECK_EQ(perform(rig, 0), 3);
	CHECK_EQ(lseek(fd, 0, SEEK_CUR), 3);

	twq_io_read(&io[0], -1, bytes, 1, 0);
	CHECK_EQ(perform(rig, 0), -EBADF);
	twq_io_read(&io[0], fd, bytes, 1, -2);
	CHECK_EQ(twq_io_submit(rig->pool, &io[0]), -EINVAL);

	CHECK_EQ(start_pipe_read(rig, 1), 0);
	CHECK_EQ(twq_task_request_stop(&io[1].task), 0);
	CHECK_EQ(result_of(rig, 1), -ECANCELED);
	CHECK_EQ(twq_task_state(&io[1].task), TWQ_TASK_CANCELLED);

	close(channel[0]);
	twq_io_write(&io[0], channel[1], "x", 1, TWQ_IO_CURRENT);
	CHECK_EQ(perform(rig, 0), -EPIPE);
	CHECK_EQ(stats(rig)->completed, 4);
	CHECK_EQ(stats(rig)->failed, 2);
}

static void reads_and_writes_need_no_worker(struct rig *rig)
{
	make_ring_pool(rig, "");
	check_reads_and_writes(rig);
	CHECK_EQ(stats(rig)->threads_started, 0);
}

static void results_are_the_same_without_io_uring(struct rig *rig)
{
	forbid(rig, SYS_io_uring_setup, SECCOMP_RET_ERRNO | EPERM);
	make_pool(rig, "");
	CHECK_EQ(twq_io_status(rig->pool), -EPERM);
	CHECK_EQ(pipe(channel), 0);
	check_reads_and_writes(rig);
}

static long helper_starts_pipe_read(struct rig *rig, int index)
{
	return start_pipe_read(rig, index);
}

static void a_read_outlives_the_thread_that_started_it(struct rig *rig)
{
	make_ring_pool(rig, "");
	start_helper(rig, 0, helper_starts_pipe_read);
	CHECK_EQ(join_helper(rig, 0), 0);
	twq_shutdown(rig->helper_pool);
	CHECK_EQ(twq_await_termination(rig->helper_pool, PATIENCE), 0);
	CHECK_EQ(write(channel[1], "x", 1), 1);
	CHECK_EQ(result_of(rig, 0), 1);
	CHECK_EQ(bytes[0], 'x');
}

static long helper_starts_read_two(struct rig *rig, int index __always_unused)
{
	return start_pipe_read(rig, 2);
}

static void past_the_depth_the_policy_decides(struct rig *rig)
{
	make_ring_pool(rig, "io-depth=2");
	CHECK_EQ(start_pipe_read(rig, 0), 0);
	CHECK_EQ(start_pipe_read(rig, 1), 0);
	CHECK_EQ(twq_io_submit(rig->pool, &io[1]), -EBUSY);
	CHECK_EQ(start_pipe_read(rig, 2), -EAGAIN);
	CHECK_EQ(stats(rig)->io, 2);
	CHECK_EQ(set(rig, "policy=discard-oldest"), 0);
	CHECK_EQ(start_pipe_read(rig, 2), TWQ_DISCARDED);

	CHECK_EQ(set(rig, "policy=block"), 0);
	start_helper(rig, 0, helper_starts_read_two);
	WAIT_FOR(stats(rig)->blocked == 1);
	CHECK_EQ(set(rig, "policy=caller-runs"), 0);
	twq_io_write(&io[3], channel[1], "abc", 3, TWQ_IO_CURRENT);
	CHECK_EQ(twq_io_submit(rig->pool, &io[3]), TWQ_RAN_IN_CALLER);
	CHECK_EQ(join_helper(rig, 0), 0);
	for (int i = 0; i < 3; i++)
		CHECK_EQ(result_of(rig, i), 1);
}

static struct rig *continuing_rig;

static void read_until_the_end(struct twq_task *task)
{
	struct rig *rig = continuing_rig;

	rig->probe[0].thread = thread_identity();
	if (twq_task_result(task) == 1) {
		atomic_inc(&rig->count[0]);
		twq_io_submit(rig->pool, &io[0]);
	}
}

static void a_continuation_waits_for_a_worker_and_goes_on_through_shutdown(struct rig *rig)
{
	make_ring_pool(rig, "core=1 max=1 queue=0 io-depth=1");
	continuing_rig = rig;
	hold_worker(rig, 1);
	twq_io_read(&io[0], channel[0], bytes, 1, TWQ_IO_CURRENT);
	io[0].task.done = read_until_the_end;
	CHECK_EQ(twq_io_submit(rig->pool, &io[0]), 0);
	twq_shutdown(rig->pool);
	CHECK_EQ(write(channel[1], "abcde", 5), 5);
	WAIT_FOR(stats(rig)->io == 0);
	CHECK_EQ(twq_task_cancel(&io[0].task), -EBUSY);
	CHECK_EQ(atomic_read(&rig->count[0]), 0);
	finish(rig, 1);
	WAIT_FOR(atomic_read(&rig->count[0]) == 5);
	CHECK_EQ(twq_pool_state(rig->pool), TWQ_SHUTDOWN);
	close(channel[1]);
	await_termination(rig);
	CHECK(rig->probe[0].thread != thread_identity());
	CHECK_EQ(stats(rig)->completed, 7);
}

static void stop_lets_go_of_every_buffer(struct rig *rig)
{
	make_ring_pool(rig, "io-depth=1000");
	for (int i = 0; i < REQUESTS; i++)
		CHECK_EQ(start_pipe_read(rig, i), 0);
	WAIT_FOR(twq_task_state(&io[REQUESTS - 1].task) == TWQ_TASK_RUNNING);
	twq_shutdown_now(rig->pool, NULL, NULL);
	await_termination(rig);
	CHECK_EQ(stats(rig)->cancelled, REQUESTS);
	CHECK_EQ(write(channel[1], "x", 1), 1);
	CHECK_EQ(read(channel[0], rig->text, 1), 1);
	CHECK(!memchr(bytes, 'x', sizeof(bytes)));
}

static void destroy_cancels_only_reads_that_wait_for_a_peer(struct rig *rig)
{
	make_ring_pool(rig, "");
	CHECK_EQ(start_pipe_read(rig, 0), 0);
	twq_io_write(&io[1], fileno(tmpfile()), "kept", 4, 0);
	CHECK_EQ(twq_io_submit(rig->pool, &io[1]), 0);
	destroy_pool(rig);
	CHECK_EQ(result_of(rig, 0), -ECANCELED);
	CHECK_EQ(result_of(rig, 1), 4);
}

static void a_late_stop_request_spares_the_next_use(struct rig *rig)
{
	make_ring_pool(rig, "");
	for (int round = 0; round < 2000; round++) {
		CHECK_EQ(start_pipe_read(rig, 0), 0);
		CHECK_EQ(write(channel[1], "x", 1), 1);
		if (round % 2)
			twq_task_request_stop(&io[0].task);
		if (round % 2 && result_of(rig, 0) == -ECANCELED)
			CHECK_EQ(read(channel[0], bytes, 1), 1);
		else
			CHECK_EQ(result_of(rig, 0), 1);
	}
}

static void without_a_ring_no_read_gets_out_of_reach(struct rig *rig)
{
	forbid(rig, SYS_io_uring_setup, SECCOMP_RET_ERRNO | EACCES);
	CHECK_EQ(pipe(channel), 0);
	for (int round = 0; round < 10; round++) {
		make_pool(rig, "core=4 max=4");
		for (int i = 0; i < 100; i++)
			CHECK_EQ(start_pipe_read(rig, i), 0);
		CHECK_EQ(write(channel[1], "x", 1), 1);
		WAIT_FOR(stats(rig)->completed == 1);
		destroy_pool(rig);
	}
}

static void without_a_ring_a_datagram_stays_whole(struct rig *rig)
{
	forbid(rig, SYS_io_uring_setup, SECCOMP_RET_ERRNO | ENOMEM);
	make_pool(rig, "");
	CHECK_EQ(socketpair(AF_UNIX, SOCK_DGRAM, 0, channel), 0);
	twq_io_write(&io[0], channel[1], rig->text, 8000, TWQ_IO_CURRENT);
	CHECK_EQ(perform(rig, 0), 8000);
}

/* clang-format off */
#define CASES(CASE) \
	CASE(reads_and_writes_need_no_worker) \
	CASE(results_are_the_same_without_io_uring) \
	CASE(a_read_outlives_the_thread_that_started_it) \
	CASE(past_the_depth_the_policy_decides) \
	CASE(a_continuation_waits_for_a_worker_and_goes_on_through_shutdown) \
	CASE(stop_lets_go_of_every_buffer) \
	CASE(destroy_cancels_only_reads_that_wait_for_a_peer) \
	CASE(a_late_stop_request_spares_the_next_use) \
	CASE(without_a_ring_no_read_gets_out_of_reach) \
	CASE(without_a_ring_a_datagram_stays_whole)
/* clang-format on */

RUN_CASES(CASES)
