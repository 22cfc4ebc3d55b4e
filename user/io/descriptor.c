// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

#include <twq/twq.h>

#include "io/descriptor.h"

enum twq_fd_kind twq_fd_kind(int fd, unsigned char *inode_hash)
{
	struct stat status;

	if (fstat(fd, &status))
		return TWQ_FD_FILE;
	/* Fibonacci hashing, as inode numbers often differ by a power of two. */
	*inode_hash = ((uint64_t)status.st_ino + status.st_dev) * 0x9e3779b97f4a7c15ULL >> 56;
	switch (status.st_mode & S_IFMT) {
	case S_IFREG:
	case S_IFBLK:
	case S_IFDIR:
		return TWQ_FD_FILE;
	case S_IFCHR:
		return isatty(fd) ? TWQ_FD_TERMINAL : TWQ_FD_DEVICE;
	case S_IFSOCK:
		return TWQ_FD_SOCKET;
	default:
		return TWQ_FD_PIPE;
	}
}

bool twq_fd_is_blocking(int fd)
{
	return !(fcntl(fd, F_GETFL) & O_NONBLOCK);
}

int twq_fd_poll(int fd, unsigned int events)
{
	struct pollfd target = { .fd = fd, .events = (short)events };

	if (fd < 0)
		return POLLNVAL;
	return poll(&target, 1, 0) > 0 ? target.revents : 0;
}

int twq_socket_option(int fd, int name)
{
	socklen_t size = sizeof(int);
	int value = 0;

	return getsockopt(fd, SOL_SOCKET, name, &value, &size) ? -errno : value;
}

bool twq_socket_has_no_peer(int fd)
{
	struct sockaddr peer;
	socklen_t size = sizeof(peer);

	return getpeername(fd, &peer, &size) && errno == ENOTCONN;
}

int64_t twq_socket_timeout(int fd, bool input)
{
	struct timeval limit = {};
	socklen_t size = sizeof(limit);

	getsockopt(fd, SOL_SOCKET, input ? SO_RCVTIMEO : SO_SNDTIMEO, &limit, &size);
	if ((!limit.tv_sec && !limit.tv_usec) || limit.tv_sec >= INT32_MAX)
		return TWQ_FOREVER;
	return limit.tv_sec * TWQ_SEC + limit.tv_usec * (TWQ_MSEC / 1000);
}

int64_t twq_terminal_read_timeout(int fd)
{
	struct termios mode;
	int number;

	/* The master of a pseudoterminal reports its slave's mode, which does not bind it. */
	if (tcgetattr(fd, &mode) || (mode.c_lflag & ICANON) || mode.c_cc[VMIN] ||
	    !ioctl(fd, TIOCGPTN, &number))
		return TWQ_FOREVER;
	return mode.c_cc[VTIME] * (TWQ_SEC / 10);
}

bool twq_path_is_fifo(int directory, const char *path)
{
	struct stat status;

	return !fstatat(directory, path, &status, *path ? 0 : AT_EMPTY_PATH) &&
	       S_ISFIFO(status.st_mode);
}

/* No event announces a silent writer, but tee(2) tells it from none and consumes nothing. */
bool twq_fifo_has_had_writer(int fd)
{
	int scratch[2];
	bool found;

	if (twq_fd_poll(fd, POLLIN))
		return true;
	if (pipe2(scratch, O_CLOEXEC))
		return false;
	found = tee(fd, scratch[1], 1, SPLICE_F_NONBLOCK) != 0;
	close(scratch[0]);
	close(scratch[1]);
	return found;
}
