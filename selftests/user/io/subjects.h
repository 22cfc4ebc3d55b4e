/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Every kind of descriptor, each with a peer through which a case feeds and drains it. */
#ifndef TWQ_IO_SUBJECTS_H
#define TWQ_IO_SUBJECTS_H

#include <netinet/tcp.h>
#include <pty.h>

#include "rig.h"

#define BLOCK 4096
#define FILE_SIZE (16 * BLOCK)

/* Streams come after files, and sockets that keep messages apart come last. */
enum kind {
	PLAIN_FILE,
	APPEND_FILE,
	DIRECT_FILE,
	PIPE,
	FIFO,
	TERMINAL,
	TCP,
	LOCAL_STREAM,
	LOCAL_PACKETS,
	LOCAL_DATAGRAMS,
	UDP,
	KINDS,
};

static const char *const kind_names[KINDS] = {
	"file",		"O_APPEND",	 "O_DIRECT",	    "pipe", "FIFO", "terminal", "TCP",
	"local stream", "local packets", "local datagrams", "UDP",
};

/* What is written to @feed arrives at @in, and what is written to @out arrives at @drain. */
struct subject {
	enum kind kind;
	int in, out, feed, drain;
};

static char blocks[FILE_SIZE] __aligned(BLOCK);

/* A guest has no file system on a disk, so it names a disk that may be overwritten. */
static inline int open_direct(struct rig *rig)
{
	const char *disk = getenv("TWQ_SCRATCH_DISK");
	int fd;

	if (disk) {
		WAIT_FOR((fd = open(disk, O_RDWR | O_DIRECT)) >= 0);
		return fd;
	}
	fd = open("/var/tmp", O_TMPFILE | O_RDWR | O_DIRECT, 0600);
	if (fd < 0)
		fd = open(".", O_TMPFILE | O_RDWR | O_DIRECT, 0600);
	if (fd < 0)
		skip_case(rig, "no file system with O_DIRECT here");
	return fd;
}

static inline int open_file(struct rig *rig, enum kind kind)
{
	int fd = kind == DIRECT_FILE ? open_direct(rig) : file_holding(rig, "");

	for (int i = 0; i < FILE_SIZE; i++)
		blocks[i] = (char)(i % 251);
	CHECK_EQ(pwrite(fd, blocks, FILE_SIZE, 0), FILE_SIZE);
	if (kind == APPEND_FILE)
		CHECK_EQ(fcntl(fd, F_SETFL, O_APPEND), 0);
	return fd;
}

/* Returns a path to a FIFO that is already unlinked. It is good until the next call. */
static inline const char *make_fifo(struct rig *rig)
{
	static char path[40];
	int fd;

	snprintf(path, sizeof(path), P_tmpdir "/twq-fifo-%d", getpid());
	CHECK_EQ(mkfifo(path, 0600), 0);
	fd = open(path, O_PATH);
	CHECK_EQ(unlink(path), 0);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return path;
}

/* @ends[0] reads what @ends[1] writes; but for pipes and FIFOs, also the other way round. */
static inline void open_pair(struct rig *rig, enum kind kind, int ends[2])
{
	static const int local_types[] = { SOCK_STREAM, SOCK_SEQPACKET, SOCK_DGRAM };
	struct sockaddr_in address[2];
	struct termios raw = {};
	const char *path;
	int listener;

	switch (kind) {
	case PIPE:
		CHECK_EQ(pipe(ends), 0);
		break;
	case FIFO:
		path = make_fifo(rig);
		ends[0] = open(path, O_RDONLY | O_NONBLOCK);
		ends[1] = open(path, O_WRONLY);
		CHECK_EQ(fcntl(ends[0], F_SETFL, 0), 0);
		break;
	case TERMINAL:
		cfmakeraw(&raw);
		CHECK_EQ(openpty(&ends[1], &ends[0], NULL, &raw, NULL), 0);
		break;
	case TCP:
		listener = bind_anywhere(rig, address);
		ends[0] = socket(AF_INET, SOCK_STREAM, 0);
		CHECK_EQ(listen(listener, 1), 0);
		CHECK_EQ(connect(ends[0], (struct sockaddr *)address, sizeof(*address)), 0);
		ends[1] = accept(listener, NULL, NULL);
		close(listener);
		for (int i = 0; i < 2; i++)
			setsockopt(ends[i], IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
		break;
	case UDP:
		for (int i = 0; i < 2; i++)
			ends[i] = bind_as(rig, SOCK_DGRAM, &address[i]);
		for (int i = 0; i < 2; i++)
			CHECK_EQ(
				connect(ends[i], (struct sockaddr *)&address[!i], sizeof(*address)),
				0);
		break;
	default:
		CHECK_EQ(socketpair(AF_UNIX, local_types[kind - LOCAL_STREAM], 0, ends), 0);
	}
}

static inline struct subject open_subject(struct rig *rig, enum kind kind, int flags)
{
	struct subject subject = { .kind = kind, .feed = -1, .drain = -1 };
	int ends[2];

	if (kind < PIPE) {
		subject.in = open_file(rig, kind);
	} else {
		open_pair(rig, kind, ends);
		subject.in = ends[0];
		subject.feed = ends[1];
	}
	if (kind == PIPE || kind == FIFO) {
		open_pair(rig, kind, ends);
		subject.drain = ends[0];
		subject.out = ends[1];
	} else {
		subject.out = dup(subject.in);
		subject.drain = dup(subject.feed);
	}
	CHECK_EQ(fcntl(subject.in, F_SETFL, fcntl(subject.in, F_GETFL) | flags), 0);
	CHECK_EQ(fcntl(subject.out, F_SETFL, fcntl(subject.out, F_GETFL) | flags), 0);
	return subject;
}

/* Even over loopback, a busy kernel may deliver a packet after its send has returned. */
static inline bool is_readable(int fd)
{
	return poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, 0) > 0;
}

static inline void close_peer(struct subject *subject)
{
	close(subject->feed);
	close(subject->drain);
	subject->feed = -1;
	subject->drain = -1;
}

static inline void close_subject(struct subject *subject)
{
	close(subject->in);
	close(subject->out);
	close_peer(subject);
}

#endif
