// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Copies a file along several lanes at once. Each lane has one buffer, and goes
 * from read to write to read in its continuations, so memory is bounded.
 */
#include <err.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <twq/io.h>

#define LANES 8
#define CHUNK ((size_t)256 * 1024)

static struct lane {
	struct twq_io io; /* first, so that its task's address is the lane's */
	int64_t offset;
	char buffer[CHUNK];
} lanes[LANES];

static struct twq_pool *pool;
static int source, target;
static _Atomic int64_t next_offset;
static atomic_long failure;

static void read_chunk(struct lane *lane);

/* Returns whether the copy is to go on. */
static bool note(long result)
{
	long none = 0;

	if (result < 0)
		atomic_compare_exchange_strong(&failure, &none, result);
	return !failure;
}

static void start(struct lane *lane, twq_done_fn then)
{
	twq_io_transfer_all(&lane->io);
	lane->io.task.done = then;
	note(twq_submit(pool, &lane->io.task));
}

static void after_write(struct twq_task *task)
{
	if (note(twq_task_result(task)))
		read_chunk((struct lane *)task);
}

static void after_read(struct twq_task *task)
{
	struct lane *lane = (struct lane *)task;
	long count = twq_task_result(task);

	if (note(count) && count) {
		twq_io_prep_write(&lane->io, target, lane->buffer, count, lane->offset);
		start(lane, after_write);
	}
}

static void read_chunk(struct lane *lane)
{
	lane->offset = atomic_fetch_add(&next_offset, CHUNK);
	twq_io_prep_read(&lane->io, source, lane->buffer, CHUNK, lane->offset);
	start(lane, after_read);
}

static void open_files(const char *from, const char *to)
{
	struct stat old, new;

	source = open(from, O_RDONLY | O_NONBLOCK);
	if (source < 0 || fstat(source, &old))
		err(1, "%s", from);
	if (!S_ISREG(old.st_mode))
		errx(1, "%s: not a regular file", from);
	target = open(to, O_WRONLY | O_CREAT | O_NONBLOCK, old.st_mode & 0777);
	if (target < 0 || fstat(target, &new))
		err(1, "%s", to);
	if (!S_ISREG(new.st_mode))
		errx(1, "%s: not a regular file", to);
	if (old.st_dev == new.st_dev && old.st_ino == new.st_ino)
		errx(1, "%s and %s are the same file", from, to);
	if (ftruncate(target, 0) || fcntl(source, F_SETFL, 0) || fcntl(target, F_SETFL, 0))
		err(1, "%s", to);
}

int main(int argc, char **argv)
{
	struct twq_config config = twq_config_default();
	struct twq_error error;

	if (argc != 3)
		errx(2, "usage: copy FROM TO");
	if (twq_pool_create(&config, &pool, &error))
		errx(1, "%s", error.message);
	open_files(argv[1], argv[2]);
	for (int i = 0; i < LANES; i++)
		read_chunk(&lanes[i]);
	/* Continuations go on through the shutdown, so this returns when the copy is complete. */
	twq_pool_destroy(pool);
	if (failure)
		errx(1, "cannot copy %s to %s: %s", argv[1], argv[2], strerror((int)-failure));
	if (close(target))
		err(1, "%s", argv[2]);
	return 0;
}
