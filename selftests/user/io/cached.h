/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Reads that the submitter does itself, from the page cache. */
#include "subjects.h"

static void read_the_next_byte(struct twq_task *task)
{
	int next = atomic_inc_return(&the_rig->count[0]);

	if (!twq_current_worker() || twq_task_result(task) != 1)
		return;
	twq_io_prep_read(&io[0], the_rig->probe[0].seen, &bytes[next], 1, next);
	task->done = read_the_next_byte;
	start(the_rig, 0);
}

static void cached_reads_continue_on_workers_too(struct rig *rig)
{
	static const char *const settings[] = { "", "core=1 max=1 queue=0" };

	for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
		make_io_pool(rig, settings[i]);
		atomic_set(&rig->count[0], 0);
		memset(bytes, 0, sizeof(bytes));
		rig->probe[0].seen = file_holding(rig, "one by one");
		twq_io_prep_read(&io[0], rig->probe[0].seen, bytes, 1, 0);
		io[0].task.done = read_the_next_byte;
		CHECK_EQ(start(rig, 0), 0);
		WAIT_FOR(atomic_read(&rig->count[0]) == 11);
		CHECK_CONTAINS(bytes, "one by one");
		CHECK_EQ(stats(rig)->completed, 11);
	}
}

static void a_cached_read_that_is_not_to_run_leaves_its_buffer(struct rig *rig)
{
	make_io_pool(rig, "");
	make_group(rig, TWQ_COLLECT);
	twq_io_prep_read(&io[0], file_holding(rig, "a"), bytes, 1, 0);
	io[0].task.deadline_ns = 1;
	CHECK_EQ(perform(rig, 0), -ETIMEDOUT);
	CHECK_EQ(twq_group_submit(&rig->group, &io[0].task), 0);
	io[0].task.deadline_ns = 0;
	CHECK_EQ(start(rig, 0), -EBUSY);
	CHECK_EQ(bytes[0], 0);
}

static void fill_wait_for_channel(struct io_uring_sqe *sqe, void *arg __always_unused)
{
	io_uring_prep_poll_add(sqe, channel[0], POLLIN);
}

static long wait_for_channel(void *arg __always_unused)
{
	return poll(&(struct pollfd){ .fd = channel[0], .events = POLLIN }, 1, -1);
}

/* Makes a pool whose rings take no file's request until the channel is written to. */
static void make_full_io_pool(struct rig *rig)
{
	make_io_pool(rig, "io-depth=1");
	twq_io_prep_custom(&io[REQUESTS], fill_wait_for_channel, wait_for_channel, NULL, 0);
	CHECK_EQ(start(rig, REQUESTS), 0);
}

/* Returns a file that holds @data, on a file system that can read without waiting. */
static int cached_file(struct rig *rig, const char *data)
{
	int fd = open_direct(rig);
	char first;

	CHECK_EQ(fcntl(fd, F_SETFL, 0), 0);
	CHECK_EQ(pwrite(fd, data, FILE_SIZE, 0), FILE_SIZE);
	CHECK_EQ(fdatasync(fd), 0);
	if (preadv2(fd, &(struct iovec){ &first, 1 }, 1, 0, RWF_NOWAIT) != 1)
		skip_case(rig, "no file system with RWF_NOWAIT here");
	return fd;
}

static void cached_reads_need_no_ring_however_they_are_submitted(struct rig *rig)
{
	char *data = bulk(rig);
	int fd = cached_file(rig, data), count = FILE_SIZE / 512;

	make_full_io_pool(rig);
	make_group(rig, 0);
	for (int i = 0; i < count; i++)
		twq_io_prep_read(&io[i], fd, blocks + i * 512, 512, i * 512);
	CHECK_EQ(start(rig, 0), 0);
	CHECK_EQ(twq_group_submit(&rig->group, &io[1].task), 0);
	CHECK_EQ(twq_submit_batch(rig->pool, io_tasks + 2, 30, NULL), 0);
	CHECK_EQ(twq_invoke_all(rig->pool, io_tasks + 32, count - 32, PATIENCE), 0);
	for (int i = 0; i < count; i++)
		CHECK_EQ(twq_task_result(&io[i].task), 512);
	CHECK_EQ(memcmp(blocks, data, FILE_SIZE), 0);
	CHECK_EQ(write(channel[1], "x", 1), 1);
}

static void a_cached_read_writes_nothing_past_the_end_of_the_file(struct rig *rig)
{
	char *data = bulk(rig);
	int fd = file_holding(rig, "");

	make_io_pool(rig, "");
	CHECK_EQ(write(fd, data, FILE_SIZE), FILE_SIZE);
	for (int length = BLOCK; length > BLOCK - 3; length--) {
		CHECK_EQ(ftruncate(fd, BLOCK + length), 0);
		memset(blocks, '?', BLOCK + 1);
		twq_io_prep_read(&io[0], fd, blocks, BLOCK, BLOCK);
		CHECK_EQ(perform(rig, 0), length);
		CHECK_EQ(memcmp(blocks, data + BLOCK, length), 0);
		CHECK_EQ(blocks[length], '?');
	}
}

static void a_submit_does_not_wait_for_a_descriptor_that_has_become_direct(struct rig *rig)
{
	int fd = cached_file(rig, bulk(rig));

	make_full_io_pool(rig);
	twq_io_prep_read(&io[0], fd, blocks, BLOCK, BLOCK);
	for (int round = 0; round < 2; round++) {
		CHECK_EQ(fcntl(fd, F_SETFL, 0), 0);
		CHECK_EQ(perform(rig, 0), BLOCK);
		CHECK_EQ(fcntl(fd, F_SETFL, O_DIRECT), 0);
		/* A file system may serve such a read from the cache, which is no wait either. */
		if (pread(fd, blocks + 1, BLOCK, BLOCK) < 0)
			CHECK_EQ(start(rig, 0), -EAGAIN);
	}
	CHECK_EQ(write(channel[1], "x", 1), 1);
}

/* clang-format off */
#define CACHED_CASES(CASE) \
	CASE(cached_reads_continue_on_workers_too) \
	CASE(a_cached_read_that_is_not_to_run_leaves_its_buffer) \
	CASE(cached_reads_need_no_ring_however_they_are_submitted) \
	CASE(a_cached_read_writes_nothing_past_the_end_of_the_file) \
	CASE(a_submit_does_not_wait_for_a_descriptor_that_has_become_direct)
/* clang-format on */
