/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The steps of actors that do I/O. */
#include <fcntl.h>
#include <sys/mman.h>

#include <twq/io.h>

#include "actor.h"

#define READS 8
#define LETTERS "abcdefgh"

/* An I/O task has no function to count its runs, so the data must show them. */
static long await_transfer(struct actor *actor, struct twq_io *io)
{
	struct rig *rig = actor->rig;

	if (!await_end(actor, &io->task))
		return 0;
	CHECK_EQ(twq_task_result(&io->task), 1);
	return 1;
}

/* Reads race their timeouts, cancels and the data. Each byte must turn up exactly once. */
static void race_for_bytes(struct actor *actor)
{
	struct twq_io *io = test_alloc(READS * sizeof(*io));
	struct rig *rig = actor->rig;
	char got[2 * READS] = "";
	bool taken[READS];
	int ends[2];

	CHECK_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
	for (int i = 0; i < READS; i++) {
		twq_io_prep_read(&io[i], ends[0], &got[i], 1, TWQ_IO_CURRENT);
		if (one_in(actor, 4))
			twq_io_set_timeout(&io[i], moment(actor));
		/* A read that ran here would wait for this thread's own write. */
		taken[i] = is_taken(actor, twq_try_submit(rig->pool, &io[i].task));
	}
	for (int i = 0; i < READS; i++) {
		if (one_in(actor, 4))
			twq_task_cancel(&io[i].task);
		CHECK_EQ(write(ends[1], &LETTERS[i], 1), 1);
	}
	for (int i = 0; i < READS; i++) {
		long count = taken[i] ? await_transfer(actor, &io[i]) : 0;

		CHECK_EQ(got[i] != 0, count);
	}
	recv(ends[0], &got[READS], READS, MSG_DONTWAIT);
	for (int i = 0; i < READS; i++) {
		int copies = 0;

		for (size_t j = 0; j < sizeof(got); j++)
			copies += got[j] == LETTERS[i];
		CHECK_EQ(copies, 1);
	}
	close(ends[0]);
	close(ends[1]);
	test_free(io);
}

struct continued_write {
	struct twq_io io;
	atomic_int continuations;
};

static void continue_after_write(struct twq_task *task)
{
	container_of(task, struct continued_write, io.task)->continuations++;
}

/* Each write that is done, and no other, must have added a byte to the file. */
static void append_to_a_file(struct actor *actor)
{
	struct continued_write *each = test_alloc(READS * sizeof(*each));
	struct rig *rig = actor->rig;
	int fd = memfd_create("stress", 0);
	bool taken[READS];
	long written = 0;

	CHECK_EQ(fcntl(fd, F_SETFL, O_APPEND), 0);
	for (int i = 0; i < READS; i++) {
		twq_io_prep_write(&each[i].io, fd, "x", 1, 0);
		each[i].io.task.done = continue_after_write;
		taken[i] = is_taken(actor, twq_submit(rig->pool, &each[i].io.task));
	}
	for (int i = 0; i < READS; i++) {
		WAIT_FOR(each[i].continuations == taken[i]);
		written += taken[i] ? await_transfer(actor, &each[i].io) : 0;
	}
	CHECK_EQ(lseek(fd, 0, SEEK_END), written);
	close(fd);
	test_free(each);
}
