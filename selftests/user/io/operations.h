/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Each kind of request gives what its system call would. */

#include "rig.h"

static void reads_and_writes_need_no_worker(struct rig *rig)
{
	int fd = file_holding(rig, "");

	make_io_pool(rig, "");
	twq_io_prep_write(&io[0], fd, "hello, world", 12, 100);
	CHECK_EQ(perform(rig, 0), 12);
	twq_io_prep_read(&io[0], fd, bytes, sizeof(bytes), 107);
	CHECK_EQ(perform(rig, 0), 5);
	CHECK_CONTAINS(bytes, "world");
	twq_io_prep_read(&io[0], fd, bytes, sizeof(bytes), 112);
	CHECK_EQ(perform(rig, 0), 0);
	twq_io_prep_read(&io[0], fd, bytes, 3, TWQ_IO_CURRENT);
	CHECK_EQ(perform(rig, 0), 3);
	CHECK_EQ(perform(rig, 0), 3);
	CHECK_EQ(lseek(fd, 0, SEEK_CUR), 6);

	twq_io_prep_read(&io[0], -1, bytes, 1, 0);
	CHECK_EQ(perform(rig, 0), -EBADF);
	twq_io_prep_read(&io[0], channel[1], bytes, 0, 0);
	CHECK(perform(rig, 0) < 0);
	twq_io_prep_read(&io[0], fd, bytes, 1, -2);
	CHECK_EQ(perform(rig, 0), -EINVAL);
	CHECK_EQ(stats(rig)->completed, 5);
	CHECK_EQ(stats(rig)->failed, 3);
	CHECK_EQ(stats(rig)->threads_started, 0);
}

static void vectors_scatter_and_gather(struct rig *rig)
{
	struct iovec out[] = { { "ab", 2 }, { "", 0 }, { "cde", 3 } };
	struct iovec in[] = { { bytes, 1 }, { bytes + 10, 100 } };
	int fd = file_holding(rig, "");

	make_io_pool(rig, "");
	twq_io_prep_writev(&io[0], fd, out, 3, 7);
	CHECK_EQ(perform(rig, 0), 5);
	twq_io_prep_readv(&io[0], fd, in, 2, 7);
	twq_io_transfer_all(&io[0]);
	CHECK_EQ(perform(rig, 0), 5);
	CHECK_EQ(bytes[0], 'a');
	CHECK_CONTAINS(bytes + 10, "bcde");
}

/* Reads what io[0] is prepared to write. */
static void check_bulk_arrives(struct rig *rig, char *data)
{
	twq_io_transfer_all(&io[0]);
	twq_io_transfer_all(&io[1]);
	memset(data + BULK, 0, BULK);
	CHECK_EQ(start(rig, 0), 0);
	CHECK_EQ(perform(rig, 1), BULK);
	CHECK_EQ(result_of(rig, 0), BULK);
	CHECK_EQ(memcmp(data, data + BULK, BULK), 0);
}

static void transfer_all_outlasts_short_transfers(struct rig *rig)
{
	char *data = bulk(rig), *copy = data + BULK;
	struct iovec out[] = {
		{ data, 3 }, { data, 0 }, { data + 3, 99997 }, { data + 100000, BULK - 100000 }
	};
	struct iovec in[] = { { copy, 70001 }, { copy + 70001, BULK - 70001 }, { copy, 0 } };
	int pair[2];

	make_io_pool(rig, "");
	twq_io_prep_write(&io[0], channel[1], data, BULK, TWQ_IO_CURRENT);
	twq_io_prep_readv(&io[1], channel[0], in, 3, TWQ_IO_CURRENT);
	check_bulk_arrives(rig, data);
	twq_io_prep_writev(&io[0], channel[1], out, 4, TWQ_IO_CURRENT);
	twq_io_prep_read(&io[1], channel[0], copy, BULK, TWQ_IO_CURRENT);
	check_bulk_arrives(rig, data);

	CHECK_EQ(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, pair), 0);
	twq_io_prep_send(&io[0], pair[1], data, BULK, 0);
	twq_io_prep_recv(&io[1], pair[0], copy, BULK, 0);
	check_bulk_arrives(rig, data);
	twq_io_prep_writev(&io[0], pair[1], out, 4, TWQ_IO_CURRENT);
	twq_io_prep_readv(&io[1], pair[0], in, 3, TWQ_IO_CURRENT);
	check_bulk_arrives(rig, data);
}

static void transfer_all_says_how_far_it_got(struct rig *rig)
{
	struct pollfd input = { .events = POLLIN };

	make_io_pool(rig, "");
	input.fd = channel[0];
	twq_io_prep_read(&io[0], channel[0], bytes, 10, TWQ_IO_CURRENT);
	twq_io_transfer_all(&io[0]);
	CHECK_EQ(write(channel[1], "abc", 3), 3);
	CHECK_EQ(start(rig, 0), 0);
	WAIT_FOR(!poll(&input, 1, 0));
	CHECK_EQ(twq_task_cancel(&io[0].task), -EINPROGRESS);
	CHECK_EQ(result_of(rig, 0), -ECANCELED);
	CHECK_EQ(twq_io_transferred(&io[0]), 3);

	CHECK_EQ(write(channel[1], "de", 2), 2);
	close(channel[1]);
	CHECK_EQ(perform(rig, 0), 2);
	CHECK_CONTAINS(bytes, "dec");
}

static void a_broken_pipe_is_an_error_and_no_signal(struct rig *rig)
{
	int pair[2];

	make_io_pool(rig, "");
	CHECK_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), 0);
	close(channel[0]);
	close(pair[0]);
	twq_io_prep_write(&io[0], channel[1], "x", 1, TWQ_IO_CURRENT);
	CHECK_EQ(perform(rig, 0), -EPIPE);
	twq_io_prep_write(&io[0], pair[1], "x", 1, TWQ_IO_CURRENT);
	CHECK_EQ(perform(rig, 0), -EPIPE);
	twq_io_prep_send(&io[0], pair[1], "x", 1, 0);
	CHECK_EQ(perform(rig, 0), -EPIPE);
}

static void files_open_sync_stat_and_close(struct rig *rig)
{
	char directory[] = P_tmpdir "/twq-XXXXXX";
	struct statx status;
	int parent, fd;

	make_io_pool(rig, "");
	parent = open(mkdtemp(directory), O_PATH);
	twq_io_prep_open(&io[0], parent, "file", O_RDONLY, 0);
	CHECK_EQ(perform(rig, 0), -ENOENT);
	twq_io_prep_open(&io[0], parent, "file", O_WRONLY | O_CREAT, 0400);
	fd = perform(rig, 0);
	CHECK_EQ(fcntl(fd, F_GETFD), FD_CLOEXEC);
	CHECK_EQ(fcntl(fd, F_GETFL) & O_NONBLOCK, 0);
	CHECK_EQ(write(fd, "four", 4), 4);
	for (unsigned int flags = 0; flags <= TWQ_IO_DATASYNC; flags++) {
		twq_io_prep_fsync(&io[0], fd, flags);
		CHECK_EQ(perform(rig, 0), 0);
	}
	twq_io_prep_fsync(&io[0], channel[1], 0);
	CHECK_EQ(perform(rig, 0), -EINVAL);
	twq_io_prep_statx(&io[0], parent, "file", 0, STATX_SIZE | STATX_MODE, &status);
	CHECK_EQ(perform(rig, 0), 0);
	CHECK_EQ(status.stx_size, 4);
	CHECK_EQ(status.stx_mode, S_IFREG | 0400);
	twq_io_prep_close(&io[0], fd);
	CHECK_EQ(perform(rig, 0), 0);
	CHECK_EQ(perform(rig, 0), -EBADF);

	CHECK_EQ(unlinkat(parent, "file", 0), 0);
	CHECK_EQ(mkfifoat(parent, "file", 0600), 0);
	twq_io_prep_open(&io[0], parent, "file", O_WRONLY | O_CREAT | O_NONBLOCK, 0600);
	CHECK_EQ(perform(rig, 0), -ENXIO);
	twq_io_prep_open(&io[0], parent, "file", O_RDONLY | O_NONBLOCK, 0);
	CHECK(perform(rig, 0) >= 0);
	CHECK_EQ(unlinkat(parent, "file", 0), 0);
	CHECK_EQ(rmdir(directory), 0);
}

static void sockets_accept_connect_send_and_receive(struct rig *rig)
{
	make_io_pool(rig, "");
	for (int mode = 0; mode <= O_NONBLOCK; mode += O_NONBLOCK) {
		struct sockaddr_in address, peer = {};
		int listener = bind_anywhere(rig, &address), server;
		int client = socket(AF_INET, SOCK_STREAM | mode, 0);
		socklen_t size = sizeof(peer);

		twq_io_prep_connect(&io[1], client, (struct sockaddr *)&address, sizeof(address));
		CHECK_EQ(perform(rig, 1), -ECONNREFUSED);
		CHECK_EQ(listen(listener, 1) | fcntl(listener, F_SETFL, mode), 0);
		twq_io_prep_accept(&io[0], listener, (struct sockaddr *)&peer, &size, mode);
		CHECK_EQ(start(rig, 0), 0);
		await_flight(rig, 0);
		client = socket(AF_INET, SOCK_STREAM | mode, 0);
		twq_io_prep_connect(&io[1], client, (struct sockaddr *)&address, sizeof(address));
		CHECK_EQ(perform(rig, 1), 0);
		server = result_of(rig, 0);
		CHECK_EQ(peer.sin_addr.s_addr, address.sin_addr.s_addr);
		CHECK_EQ(fcntl(server, F_GETFD), FD_CLOEXEC);
		CHECK_EQ(fcntl(server, F_GETFL) & O_NONBLOCK, mode);
		CHECK_EQ(fcntl(client, F_GETFL) & O_NONBLOCK, mode);
		CHECK_EQ(fcntl(listener, F_GETFL) & O_NONBLOCK, mode);

		twq_io_prep_recv(&io[0], server, bytes, 4, MSG_DONTWAIT);
		CHECK_EQ(perform(rig, 0), -EAGAIN);
		twq_io_prep_recv(&io[0], server, bytes, 4, MSG_WAITALL);
		CHECK_EQ(start(rig, 0), 0);
		twq_io_prep_send(&io[1], client, "pi", 2, 0);
		CHECK_EQ(perform(rig, 1) + perform(rig, 1), 4);
		CHECK_EQ(result_of(rig, 0), 4);
		CHECK_CONTAINS(bytes, "pipi");
		close(client);
		CHECK_EQ(perform(rig, 0), 0);
	}
}

static void a_connect_waits_for_room_in_a_local_backlog(struct rig *rig)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int listener = socket(AF_UNIX, SOCK_STREAM, 0);
	socklen_t size = sizeof(address);

	make_io_pool(rig, "");
	CHECK_EQ(bind(listener, (struct sockaddr *)&address, sizeof(sa_family_t)), 0);
	CHECK_EQ(listen(listener, 0) | getsockname(listener, (struct sockaddr *)&address, &size),
		 0);
	for (int i = 0; i < 2; i++)
		twq_io_prep_connect(&io[i], socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0),
				    (struct sockaddr *)&address, size);
	CHECK_EQ(perform(rig, 0), 0);
	CHECK_EQ(start(rig, 1), 0);
	CHECK_EQ(twq_task_wait(&io[1].task, 20 * TWQ_MSEC), -ETIMEDOUT);
	CHECK(accept(listener, NULL, NULL) >= 0);
	CHECK_EQ(result_of(rig, 1), 0);
}

static void a_datagram_stays_whole(struct rig *rig)
{
	make_io_pool(rig, "");
	CHECK_EQ(socketpair(AF_UNIX, SOCK_DGRAM, 0, channel), 0);
	twq_io_prep_write(&io[0], channel[1], rig->text, 8000, TWQ_IO_CURRENT);
	CHECK_EQ(perform(rig, 0), 8000);
}

static void a_poll_gives_the_events_that_came(struct rig *rig)
{
	make_io_pool(rig, "");
	twq_io_prep_poll(&io[0], channel[1], POLLIN | POLLOUT);
	CHECK_EQ(perform(rig, 0), POLLOUT);
	twq_io_prep_poll(&io[0], file_holding(rig, ""), POLLIN);
	CHECK_EQ(perform(rig, 0), POLLIN);
	twq_io_prep_poll(&io[0], -1, POLLIN);
	CHECK_EQ(perform(rig, 0), -EBADF);
	for (int i = 0; i < 3; i++) {
		twq_io_prep_poll(&io[i], channel[0], POLLIN);
		CHECK_EQ(start(rig, i), 0);
		await_flight(rig, i);
	}
	CHECK_EQ(write(channel[1], "x", 1), 1);
	for (int i = 0; i < 3; i++)
		CHECK_EQ(result_of(rig, i), POLLIN);
	CHECK_EQ(read(channel[0], bytes, 1), 1);
	close(channel[1]);
	CHECK_EQ(perform(rig, 0), POLLHUP);

	CHECK_EQ(pipe(channel), 0);
	twq_io_prep_poll(&io[0], channel[0], 0);
	CHECK_EQ(start(rig, 0), 0);
	CHECK_EQ(twq_task_wait(&io[0].task, 20 * TWQ_MSEC), -ETIMEDOUT);
	close(channel[1]);
	CHECK_EQ(result_of(rig, 0), POLLHUP);
}

static void a_half_closed_peer_is_no_room_to_write(struct rig *rig)
{
	make_io_pool(rig, "");
	CHECK_EQ(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, channel), 0);
	while (write(channel[1], rig->text, sizeof(rig->text)) > 0)
		;
	CHECK_EQ(shutdown(channel[0], SHUT_WR), 0);
	twq_io_prep_poll(&io[0], channel[1], POLLOUT);
	CHECK_EQ(start(rig, 0), 0);
	CHECK_EQ(twq_task_wait(&io[0].task, 20 * TWQ_MSEC), -ETIMEDOUT);
	while (read(channel[0], rig->text, sizeof(rig->text)) > 0)
		;
	CHECK_EQ(result_of(rig, 0), POLLOUT);
}

static void a_peek_gives_only_what_is_there(struct rig *rig)
{
	make_io_pool(rig, "");
	CHECK_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, channel), 0);
	CHECK_EQ(write(channel[1], "abc", 3), 3);
	twq_io_prep_recv(&io[0], channel[0], bytes, 6, MSG_PEEK | MSG_WAITALL);
	CHECK_EQ(perform(rig, 0), 3);
}

static void transfers_at_the_file_position_take_turns(struct rig *rig)
{
	char *data = bulk(rig), *copy = data + BULK;
	int fd = file_holding(rig, "");

	make_io_pool(rig, "io-rings=2");
	for (int i = 0; i < 256; i++)
		twq_io_prep_write(&io[i], fd, data + i * 4096, 4096, TWQ_IO_CURRENT);
	CHECK_EQ(twq_invoke_all(rig->pool, io_tasks, 256, PATIENCE), 0);
	CHECK_EQ(fdatasync(fd) | posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED), 0);
	CHECK_EQ(lseek(fd, -BULK, SEEK_CUR), 0);
	for (int i = 0; i < 256; i++)
		twq_io_prep_read(&io[i], fd, copy + i * 4096, 4096, TWQ_IO_CURRENT);
	CHECK_EQ(twq_invoke_all(rig->pool, io_tasks, 256, PATIENCE), 0);
	CHECK_EQ(memcmp(data, copy, BULK), 0);

	CHECK_EQ(twq_submit_batch(rig->pool, io_tasks, 256, NULL), 0);
	WAIT_FOR(twq_task_state(&io[255].task) != TWQ_TASK_QUEUED);
	twq_shutdown_now(rig->pool, NULL, NULL);
	await_termination(rig);
	CHECK_EQ(stats(rig)->completed + stats(rig)->cancelled, 3 * 256);
}

static void a_read_is_whole_however_much_of_it_is_cached(struct rig *rig)
{
	char *data = bulk(rig), *copy = data + BULK;
	int fd = file_holding(rig, "");

	make_io_pool(rig, "");
	CHECK_EQ(write(fd, data, BULK), BULK);
	CHECK_EQ(fdatasync(fd) | posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED), 0);
	CHECK_EQ(posix_fadvise(fd, 0, 0, POSIX_FADV_RANDOM), 0);
	CHECK_EQ(pread(fd, copy, 4096, 0), 4096);
	twq_io_prep_read(&io[0], fd, copy, 20000, 0);
	for (int round = 0; round < 2; round++) {
		memset(copy, 0, 20000);
		CHECK_EQ(perform(rig, 0), 20000);
		CHECK_EQ(twq_io_transferred(&io[0]), 20000);
		CHECK_EQ(memcmp(data, copy, 20000), 0);
	}
}

/* A ring leaves these to the kernel's threads. */
static void large_transfers_at_an_offset_are_whole(struct rig *rig)
{
	char *data = bulk(rig), *copy = data + BULK;
	struct iovec halves[] = { { copy, BULK / 2 }, { copy + BULK / 2, BULK / 2 } };
	int fd = file_holding(rig, "");

	make_io_pool(rig, "");
	twq_io_prep_write(&io[0], fd, data, BULK, 3);
	CHECK_EQ(perform(rig, 0), BULK);
	twq_io_prep_readv(&io[0], fd, halves, 2, 3);
	CHECK_EQ(perform(rig, 0), BULK);
	CHECK_EQ(memcmp(data, copy, BULK), 0);
	twq_io_prep_read(&io[0], fd, copy, BULK, 8);
	CHECK_EQ(perform(rig, 0), BULK - 5);
	CHECK_EQ(memcmp(data + 5, copy, BULK - 5), 0);
}

static void fill_fallocate(struct io_uring_sqe *sqe, void *fd)
{
	io_uring_prep_fallocate(sqe, *(int *)fd, 0, 0, 5000);
	sqe->flags |= IOSQE_CQE_SKIP_SUCCESS;
}

static long call_fallocate(void *fd)
{
	return fallocate(*(int *)fd, 0, 0, 5000) ? -errno : 0;
}

static void any_other_operation_can_be_prepared(struct rig *rig)
{
	int fd = file_holding(rig, "");

	make_io_pool(rig, "");
	twq_io_prep_custom(&io[0], fill_fallocate, call_fallocate, &fd, 0);
	CHECK_EQ(perform(rig, 0), 0);
	CHECK_EQ(lseek(fd, 0, SEEK_END), 5000);
	twq_io_prep_custom(&io[0], fill_fallocate, NULL, &fd, 0);
	CHECK_EQ(perform(rig, 0), twq_io_status(rig->pool) ? -EOPNOTSUPP : 0);
	twq_io_prep_custom(&io[0], NULL, call_fallocate, &fd, 0);
	CHECK_EQ(start(rig, 0), -EINVAL);
}

/* clang-format off */
#define OPERATIONS_CASES(CASE) \
	CASE(reads_and_writes_need_no_worker) \
	CASE(vectors_scatter_and_gather) \
	CASE(transfer_all_outlasts_short_transfers) \
	CASE(transfer_all_says_how_far_it_got) \
	CASE(a_broken_pipe_is_an_error_and_no_signal) \
	CASE(files_open_sync_stat_and_close) \
	CASE(sockets_accept_connect_send_and_receive) \
	CASE(a_connect_waits_for_room_in_a_local_backlog) \
	CASE(a_datagram_stays_whole) \
	CASE(a_poll_gives_the_events_that_came) \
	CASE(a_half_closed_peer_is_no_room_to_write) \
	CASE(a_peek_gives_only_what_is_there) \
	CASE(transfers_at_the_file_position_take_turns) \
	CASE(large_transfers_at_an_offset_are_whole) \
	CASE(a_read_is_whole_however_much_of_it_is_cached) \
	CASE(any_other_operation_can_be_prepared)
/* clang-format on */
