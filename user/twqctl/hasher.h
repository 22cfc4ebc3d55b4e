/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What "twqctl sum" asks of a pool, in either shell. All calls come from one thread. */
#ifndef TWQCTL_HASHER_H
#define TWQCTL_HASHER_H

#include <linux/twq.h>

#include <twq/twq.h>

#include "walk.h"

#define MAX_FILES_AT_ONCE 256

struct file_sum {
	struct found found; /* a failure to hash goes to found.error */
	const char *cause; /* if set, says more than that errno does */
	bool dropped; /* the pool let it go unhashed: it must be started again */
	bool finished;
	unsigned char digest[TWQ_IOC_DIGEST_SIZE];
	struct file_sum *next_to_start;
};

struct hasher {
	/* Returns an exit status, having complained if it is not 0. */
	int (*open)(const struct twq_config *config);
	/* 0 if the file will come out of collect(); else as twq_submit(). */
	int (*start)(struct file_sum *file);
	/* Fills @files, which has room for all, and returns their number or an error. */
	int (*collect)(struct file_sum **files, int timeout_ms);
	uint64_t (*bytes_hashed)(void);
	/* Stops whatever is left. */
	void (*close)(void);
};

extern const struct hasher user_hasher, kernel_hasher;

#endif
