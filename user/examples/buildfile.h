/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The file that build.c runs. Nothing here uses twq. */
#ifndef BUILDFILE_H
#define BUILDFILE_H

#include <stdbool.h>
#include <stddef.h>

#define MAX_NUMBER 1000000

struct rule {
	char *name;
	char *script; /* NULL if it has no commands */
	size_t *inputs; /* the indexes of the rules that it needs */
	size_t input_count;
	unsigned int retries;
	bool heavy;
};

/* Each rule comes after its inputs. If the file has an error, this names it and exits with 2. */
struct rule *buildfile_read(const char *path, size_t *count);

/* Takes a decimal number from 0 to MAX_NUMBER, and nothing else. */
bool parse_number(const char *text, unsigned int *number);

#endif
