/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the fuzzers share. */
#ifndef TWQ_FUZZ_VERIFY_H
#define TWQ_FUZZ_VERIFY_H

#undef NDEBUG
#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <twq/twq.h>

static bool are_same(const struct twq_config *a, const struct twq_config *b)
{
	return !memcmp(a, b, sizeof(*a));
}

/* A refusal is one line of printable ASCII, and points into the text. */
static void verify_error(const struct twq_error *error, const char *text)
{
	size_t length = strnlen(error->message, sizeof(error->message));
	unsigned int lines = 1;

	assert(length && length < sizeof(error->message));
	for (size_t i = 0; i < length; i++)
		assert(error->message[i] >= ' ' && error->message[i] <= '~');
	for (; *text; text++)
		lines += *text == '\n' || (*text == '\r' && text[1] != '\n');
	assert(error->line <= lines);
}

#endif
