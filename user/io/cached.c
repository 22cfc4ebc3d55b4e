// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * RWF_NOWAIT makes a read fail if its data is not cached, but under O_DIRECT it waits for the disk
 * all the same. Asking for a descriptor's flags costs a third as much as a read of one page, so
 * the answer is remembered. It may be out of date, since a descriptor's number is used again. A
 * read that relies on it therefore has a form that O_DIRECT refuses: its last byte goes to a buffer
 * of its own.
 */
#include <sys/stat.h>

#include "io/cached.h"
#include "io/request.h"

/* Copying so much takes about as long as waking a ring's thread. */
#define SMALL_READ 32768
#define SECTOR 512
/* In case some file system takes any buffer under O_DIRECT, one page in so many asks anyway. */
#define ASKING_INTERVAL 64

/* By descriptor; those that share an entry only ask more often. */
static bool was_buffered[1024];

bool twq_io_is_small_read(const struct twq_task *task)
{
	const struct twq_io *io = task->arg;

	return io->operation == TWQ_OP_READ && io->offset >= 0 && io->on.buffer.iov_len &&
	       io->on.buffer.iov_len <= SMALL_READ;
}

/* The buffer ends at an even address, so its last byte is on the page of the one before. */
static long read_unless_direct(const struct twq_io *io)
{
	size_t length = io->on.buffer.iov_len;
	char *buffer = io->on.buffer.iov_base, last = 0;
	struct iovec parts[] = { { buffer, length - 1 }, { &last, 1 } };
	long count = preadv2(io->fd, parts, ARRAY_SIZE(parts), io->offset, RWF_NOWAIT);

	if (count == (long)length)
		buffer[length - 1] = last;
	return count;
}

static bool suits_direct_io(const struct twq_io *io)
{
	return !((io->offset | io->on.buffer.iov_len) % SECTOR) &&
	       !((uintptr_t)io->on.buffer.iov_base % 2);
}

static long read_if_cached(const struct twq_io *io)
{
	bool *entry = &was_buffered[(unsigned int)io->fd % ARRAY_SIZE(was_buffered)];
	bool was = __atomic_load_n(entry, __ATOMIC_RELAXED), is;

	if (suits_direct_io(io)) {
		if (was && io->offset / 4096 % ASKING_INTERVAL) {
			long count = read_unless_direct(io);

			if (count >= 0 || errno != EINVAL)
				return count;
		}
		is = !(fcntl(io->fd, F_GETFL) & O_DIRECT);
		if (is != was)
			__atomic_store_n(entry, is, __ATOMIC_RELAXED);
		if (!is)
			return -1;
	}
	return preadv2(io->fd, &io->on.buffer, 1, io->offset, RWF_NOWAIT);
}

/* RWF_NOWAIT also comes up short at the end of what is cached. */
static bool ends_by(int fd, int64_t offset)
{
	struct stat status;

	return !fstat(fd, &status) && S_ISREG(status.st_mode) && status.st_size <= offset;
}

long twq_io_try_cache(struct twq_task *task)
{
	struct twq_io *io = task->arg;
	long count = read_if_cached(io);

	if (count < 0 ||
	    ((size_t)count < io->on.buffer.iov_len && !ends_by(io->fd, io->offset + count)))
		return -EAGAIN;
	io->transferred = count;
	return count;
}
