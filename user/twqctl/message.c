// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <twq/twq.h>

#include "message.h"

#define PROGRESS_INTERVAL_NS (100 * TWQ_MSEC)

static bool progress_shown;

void complain(const char *format, ...)
{
	va_list args;
	char *text;
	int length;

	va_start(args, format);
	length = vasprintf(&text, format, args);
	va_end(args);
	progress_erase();
	fflush(stdout);
	fprintf(stderr, "%s: ", program_invocation_short_name);
	for (int i = 0; i < length; i++) {
		unsigned char c = text[i];

		fprintf(stderr, c < ' ' || c == 0x7f ? "\\x%02x" : "%c", c);
	}
	fputs(length < 0 ? "out of memory\n" : "\n", stderr);
	if (length >= 0)
		free(text);
}

bool progress_is_due(void)
{
	static int64_t next;
	int64_t now = twq_clock();

	if (now < next)
		return false;
	next = isatty(STDERR_FILENO) ? now + PROGRESS_INTERVAL_NS : TWQ_FOREVER;
	return next != TWQ_FOREVER;
}

void progress_show(const char *format, ...)
{
	va_list args;

	fputs("\r\033[K", stderr);
	va_start(args, format);
	vfprintf(stderr, format, args);
	va_end(args);
	fflush(stderr);
	progress_shown = true;
}

void progress_erase(void)
{
	if (progress_shown) {
		fputs("\r\033[K", stderr);
		fflush(stderr);
	}
	progress_shown = false;
}
