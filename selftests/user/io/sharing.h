/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* An open file that descriptors, rings, pools or processes share. */
#include <sys/wait.h>

#include "subjects.h"
#include "usage.h"

#define RECORDS 400

static int records[RECORDS], stored[RECORDS + 1];

static void make_other_pool(struct rig *rig)
{
	CHECK_EQ(twq_pool_create(&rig->config, &rig->other_pool, NULL), 0);
}

/* Writes each record's number at the file's position, by turns through two descriptors and pools. */
static void write_records(struct rig *rig, struct twq_pool *second)
{
	int fd[2] = { file_holding(rig, "") };

	fd[1] = dup(fd[0]);
	for (int i = 0; i < RECORDS; i++) {
		records[i] = i;
		twq_io_prep_write(&io[i], fd[i % 2], &records[i], sizeof(int), TWQ_IO_CURRENT);
		CHECK_EQ(twq_submit(i % 2 ? second : rig->pool, &io[i].task), 0);
	}
	for (int i = 0; i < RECORDS; i++)
		CHECK_EQ(result_of(rig, i), sizeof(int));
	CHECK_EQ(pread(fd[0], stored, sizeof(stored), 0), sizeof(records));
}

static void writes_at_one_position_keep_their_order(struct rig *rig)
{
	static const char *const settings[] = { "io-rings=3 policy=block",
						"io-depth=4 policy=caller-runs",
						"io-depth=4 policy=new-thread" };

	for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
		make_io_pool(rig, settings[i]);
		write_records(rig, rig->pool);
		CHECK_EQ(memcmp(stored, records, sizeof(records)), 0);
	}
}

static void cancelled_writes_leave_the_others_in_order(struct rig *rig)
{
	int fd = file_holding(rig, ""), count = 0;

	make_io_pool(rig, "io-depth=1000");
	for (int i = 0; i < RECORDS; i++) {
		records[i] = i;
		twq_io_prep_write(&io[i], fd, &records[i], sizeof(int), TWQ_IO_CURRENT);
	}
	CHECK_EQ(twq_submit_batch(rig->pool, io_tasks, RECORDS, NULL), 0);
	WAIT_FOR(twq_task_state(&io[RECORDS - 1].task) != TWQ_TASK_QUEUED);
	for (int i = RECORDS - 2; i > 0; i -= 2)
		twq_task_cancel(&io[i].task);
	CHECK_EQ(result_of(rig, RECORDS - 1), sizeof(int));
	CHECK(pread(fd, stored, sizeof(stored), 0) > 0);
	for (int i = 0; i < RECORDS; i++) {
		if (result_of(rig, i) != -ECANCELED || i % 2)
			CHECK_EQ(stored[count++], i);
	}
	CHECK_EQ(lseek(fd, 0, SEEK_END), count * sizeof(int));
}

/* Input that trickles in makes io_uring give most of them a thread. */
static void many_reads_of_one_pipe_take_few_threads(struct rig *rig)
{
	make_io_pool(rig, "io-depth=1000");
	for (int i = 0; i < REQUESTS; i++)
		CHECK_EQ(start_pipe_read(rig, i), 0);
	await_flight(rig, REQUESTS - 1);
	for (int i = 0; i < REQUESTS; i++) {
		CHECK_EQ(write(channel[1], "x", 1), 1);
		usleep(50);
	}
	for (int i = 0; i < REQUESTS; i++)
		CHECK_EQ(result_of(rig, i), 1);
	CHECK(count_threads() < 30);
}

static void two_pools_lose_no_write_at_one_position(struct rig *rig)
{
	int next[2] = { 0, 1 };

	make_io_pool(rig, "");
	make_other_pool(rig);
	write_records(rig, rig->other_pool);
	for (int i = 0; i < RECORDS; i++) {
		CHECK_EQ(stored[i], next[stored[i] % 2]);
		next[stored[i] % 2] += 2;
	}
}

static long watch_for_nonblock(struct rig *rig, int index __always_unused)
{
	int seen = 0;

	while (!atomic_read(&rig->quit)) {
		seen |= fcntl(rig->probe[0].seen, F_GETFL) & O_NONBLOCK;
		sched_yield();
	}
	return seen;
}

static void two_pools_accept_on_one_blocking_listener(struct rig *rig)
{
	struct sockaddr_in address;
	int listener = bind_anywhere(rig, &address);

	make_io_pool(rig, "");
	make_other_pool(rig);
	CHECK_EQ(listen(listener, 8), 0);
	rig->probe[0].seen = listener;
	start_helper(rig, 0, watch_for_nonblock);
	for (int round = 0; round < 100; round++) {
		int client = socket(AF_INET, SOCK_STREAM, 0), winner;

		for (int i = 0; i < 2; i++) {
			twq_io_prep_accept(&io[i], listener, NULL, NULL, 0);
			CHECK_EQ(twq_submit(i ? rig->other_pool : rig->pool, &io[i].task), 0);
		}
		CHECK_EQ(connect(client, (struct sockaddr *)&address, sizeof(address)), 0);
		WAIT_FOR(twq_task_state(&io[0].task) == TWQ_TASK_DONE ||
			 twq_task_state(&io[1].task) == TWQ_TASK_DONE);
		winner = twq_task_state(&io[1].task) == TWQ_TASK_DONE;
		twq_task_cancel(&io[!winner].task);
		CHECK_EQ(result_of(rig, !winner), -ECANCELED);
		CHECK_EQ(close(result_of(rig, winner)) | close(client), 0);
	}
	atomic_set(&rig->quit, 1);
	CHECK_EQ(join_helper(rig, 0), 0);
}

static void a_connect_that_waits_leaves_its_socket_blocking(struct rig *rig)
{
	struct sockaddr_in address;
	int listener = bind_anywhere(rig, &address);

	make_io_pool(rig, "");
	CHECK_EQ(listen(listener, 0), 0);
	/* The first fills the backlog, so the second gets no answer. */
	for (int i = 0; i < 2; i++) {
		rig->probe[0].seen = socket(AF_INET, SOCK_STREAM, 0);
		twq_io_prep_connect(&io[i], rig->probe[0].seen, (struct sockaddr *)&address,
				    sizeof(address));
	}
	CHECK_EQ(perform(rig, 0), 0);
	CHECK_EQ(poll(&(struct pollfd){ listener, POLLIN, 0 }, 1, -1), 1);
	start_helper(rig, 0, watch_for_nonblock);
	twq_io_set_timeout(&io[1], 30 * TWQ_MSEC);
	CHECK_EQ(perform(rig, 1), -ETIMEDOUT);
	atomic_set(&rig->quit, 1);
	CHECK_EQ(join_helper(rig, 0), 0);
}

static void a_listener_goes_with_its_process(struct rig *rig)
{
	choose_backend(rig);
	for (int round = 0; round < 5; round++) {
		struct sockaddr_in address;
		int listener = bind_anywhere(rig, &address), status;
		pid_t child;

		CHECK_EQ(listen(listener, 1), 0);
		child = fork();
		if (!child) {
			make_pool(rig, "");
			twq_io_prep_accept(&io[0], listener, NULL, NULL, 0);
			CHECK_EQ(start(rig, 0), 0);
			/* Once a later request has ended, the accept has reached the kernel. */
			twq_io_prep_poll(&io[1], file_holding(rig, ""), POLLIN);
			CHECK_EQ(perform(rig, 1), POLLIN);
			raise(SIGKILL);
		}
		close(listener);
		CHECK_EQ(waitpid(child, &status, 0), child);
		CHECK_EQ(status, SIGKILL);
		listener = socket(AF_INET, SOCK_STREAM, 0);
		CHECK_EQ(bind(listener, (struct sockaddr *)&address, sizeof(address)), 0);
	}
}

static bool always(void)
{
	return true;
}

/* The limit does not bind root, so there the case becomes another user. */
static void file_io_goes_on_when_no_thread_can_start(struct rig *rig)
{
	int fd = file_holding(rig, "");

	make_io_pool(rig, "");
	start_must_fail = always;
	CHECK_EQ(setrlimit(RLIMIT_NPROC, &(struct rlimit){ 1, 1 }), 0);
	CHECK(getuid() || !setuid(54321));
	twq_io_prep_write(&io[0], fd, "four", 4, TWQ_IO_CURRENT);
	CHECK_EQ(perform(rig, 0), 4);
	twq_io_prep_fsync(&io[0], fd, 0);
	CHECK_EQ(perform(rig, 0), 0);
	/* A leak checker needs a thread at exit. */
	_exit(EXIT_SUCCESS);
}

/* clang-format off */
#define SHARING_CASES(CASE) \
	CASE(writes_at_one_position_keep_their_order) \
	CASE(cancelled_writes_leave_the_others_in_order) \
	CASE(many_reads_of_one_pipe_take_few_threads) \
	CASE(two_pools_lose_no_write_at_one_position) \
	CASE(two_pools_accept_on_one_blocking_listener) \
	CASE(a_connect_that_waits_leaves_its_socket_blocking) \
	CASE(a_listener_goes_with_its_process) \
	CASE(file_io_goes_on_when_no_thread_can_start)
/* clang-format on */
