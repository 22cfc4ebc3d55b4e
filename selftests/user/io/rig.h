/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the I/O cases share. Each program that includes them chooses a back end. */
#ifndef TWQ_IO_RIG_H
#define TWQ_IO_RIG_H

#include <arpa/inet.h>
#include <fcntl.h>
#include <liburing.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <twq/io.h>

#include "harness.h"

#define REQUESTS 1000
#define BULK (1 << 20)

/* The program's: sets rig->config.io, and returns what twq_io_status() is to say. */
static int choose_backend(struct rig *rig);

/* Each case has a process to itself. */
static struct twq_io io[REQUESTS + 8];
static struct twq_task *io_tasks[REQUESTS];
static char bytes[REQUESTS + 8];
static int channel[2];
static struct rig *the_rig;

static inline void make_io_pool(struct rig *rig, const char *settings)
{
	int status = choose_backend(rig);

	make_pool(rig, settings);
	CHECK_EQ(twq_io_status(rig->pool), status);
	CHECK_EQ(pipe(channel), 0);
	for (int i = 0; i < REQUESTS; i++)
		io_tasks[i] = &io[i].task;
	the_rig = rig;
}

static inline int start(struct rig *rig, int i)
{
	return twq_submit(rig->pool, &io[i].task);
}

static inline long result_of(struct rig *rig, int i)
{
	CHECK_EQ(twq_task_wait(&io[i].task, PATIENCE), 0);
	return twq_task_result(&io[i].task);
}

static inline long perform(struct rig *rig, int i)
{
	CHECK_EQ(start(rig, i), 0);
	return result_of(rig, i);
}

static inline void prepare_pipe_read(int i)
{
	twq_io_prep_read(&io[i], channel[0], &bytes[i], 1, TWQ_IO_CURRENT);
}

static inline int start_pipe_read(struct rig *rig, int i)
{
	prepare_pipe_read(i);
	return start(rig, i);
}

static inline void await_flight(struct rig *rig, int i)
{
	WAIT_FOR(twq_task_state(&io[i].task) == TWQ_TASK_RUNNING);
}

static inline int file_holding(struct rig *rig, const char *text)
{
	int fd = open(P_tmpdir, O_TMPFILE | O_RDWR, 0600);

	CHECK_EQ(pwrite(fd, text, strlen(text), 0), strlen(text));
	return fd;
}

/* Two halves of BULK bytes: seeded noise, and then zeroes. */
static inline char *bulk(struct rig *rig)
{
	char *memory = scratch(rig, 2 * BULK);
	uint64_t seed = 1;

	for (int i = 0; i < BULK; i++)
		memory[i] = (char)random_below(&seed, 256);
	return memory;
}

static inline struct sockaddr_in loopback(unsigned int port)
{
	return (struct sockaddr_in){ .sin_family = AF_INET,
				     .sin_port = htons(port),
				     .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
}

/* Returns a socket that is bound to a free port, which is then in @address. */
static inline int bind_as(struct rig *rig, int type, struct sockaddr_in *address)
{
	int fd = socket(AF_INET, type, 0);
	socklen_t size = sizeof(*address);

	*address = loopback(0);
	CHECK_EQ(bind(fd, (struct sockaddr *)address, size), 0);
	CHECK_EQ(getsockname(fd, (struct sockaddr *)address, &size), 0);
	return fd;
}

static inline int bind_anywhere(struct rig *rig, struct sockaddr_in *address)
{
	return bind_as(rig, SOCK_STREAM, address);
}

#endif
