// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The file that the read loads use, and the check of each block that they get. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "bench.h"

#define BLOCKS 65536

static char *buffers;

static void make_file(void)
{
	uint64_t block[READ_SIZE / sizeof(uint64_t)];
	int fd = open(options.file, O_WRONLY | O_CREAT | O_EXCL, 0644);

	require(fd >= 0, "making the file");
	memset(block, 0xa5, sizeof(block));
	for (block[0] = 0; block[0] < BLOCKS; block[0]++)
		require(write(fd, block, READ_SIZE) == READ_SIZE, "writing the file");
	require(!fsync(fd) && !close(fd), "writing the file");
}

int open_blocks(long share)
{
	static int fd = -1;

	require(options.file && options.producers == 1, "this load has a file and one producer");
	expect_tickets(1, share, 1);
	if (fd >= 0)
		return fd;
	if (access(options.file, F_OK))
		make_file();
	fd = open(options.file, O_RDONLY | (options.direct ? O_DIRECT : 0));
	require(fd >= 0, "opening the file");
	buffers = aligned_alloc(READ_SIZE, options.size * READ_SIZE);
	require(buffers, "allocating");
	return fd;
}

void *block_buffer(long slot)
{
	return buffers + slot * READ_SIZE;
}

int64_t block_offset(long ticket)
{
	return (int64_t)(scramble(ticket) % BLOCKS) * READ_SIZE;
}

void block_arrived(long ticket, const void *buffer, long result)
{
	require(result == READ_SIZE, "a read");
	require(*(const int64_t *)buffer * READ_SIZE == block_offset(ticket), "a block is wrong");
	run_task(ticket);
}
