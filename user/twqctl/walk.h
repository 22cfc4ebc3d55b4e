/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Opens the files under a list of paths, one at a time, in bounded memory. */
#ifndef TWQCTL_WALK_H
#define TWQCTL_WALK_H

#include <stdbool.h>
#include <sys/stat.h>

struct walk {
	char **arguments; /* those still to visit, up to a NULL */
	struct level *level; /* the innermost directory being read */
};

/* It has @fd, or @error, or is @skipped. */
struct found {
	char *path; /* the caller frees it */
	int fd;
	int error;
	const char *skipped; /* what it is, if it lies in a tree and is no regular file */
	bool is_stdin;
	struct stat status;
};

/* Arguments come in their order, and a tree's files in the byte order of their paths. */
bool walk_next(struct walk *walk, struct found *found);
void walk_abandon(struct walk *walk);

#endif
