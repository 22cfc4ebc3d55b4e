/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Questions about a descriptor. None of them waits for a peer or changes anything. */
#ifndef TWQ_USER_DESCRIPTOR_H
#define TWQ_USER_DESCRIPTOR_H

#include <stdbool.h>
#include <stdint.h>

enum twq_fd_kind {
	TWQ_FD_FILE, /* also a block device, a directory, or a descriptor that is not open */
	TWQ_FD_DEVICE, /* a character device other than a terminal */
	TWQ_FD_TERMINAL,
	TWQ_FD_SOCKET,
	TWQ_FD_PIPE, /* also an eventfd and its like */
};

/* Descriptors of one file get the same @inode_hash. */
enum twq_fd_kind twq_fd_kind(int fd, unsigned char *inode_hash);

bool twq_fd_is_blocking(int fd);

/* What poll(2) gives in revents at this moment. */
int twq_fd_poll(int fd, unsigned int events);

/* An integer option of SOL_SOCKET, or a negative error. */
int twq_socket_option(int fd, int name);

/* True of a listener, and of a datagram socket that takes from anyone. */
bool twq_socket_has_no_peer(int fd);

/* How long a blocking read or write would wait at most, in nanoseconds, or TWQ_FOREVER. */
int64_t twq_socket_timeout(int fd, bool input);
int64_t twq_terminal_read_timeout(int fd);

bool twq_path_is_fifo(int directory, const char *path);

/* Whether a blocking open would have returned by now, for a FIFO that is open for reading. */
bool twq_fifo_has_had_writer(int fd);

#endif
