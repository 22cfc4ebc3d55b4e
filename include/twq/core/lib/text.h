/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Writing text into a caller's buffer, and error messages. */
#ifndef TWQ_CORE_LIB_TEXT_H
#define TWQ_CORE_LIB_TEXT_H

#include <twq/core/port.h>

/* @length keeps counting past @size, so that a caller learns how much it needs. */
struct twq_text {
	char *buffer;
	size_t size;
	size_t length;
};

static __printf(2, 3) void twq_print(struct twq_text *text, const char *format, ...)
{
	size_t room = text->length < text->size ? text->size - text->length : 0;
	va_list args;

	va_start(args, format);
	text->length += vsnprintf(room ? text->buffer + text->length : NULL, room, format, args);
	va_end(args);
}

/* Messages quote users' text and end up in logs, so only printable ASCII gets through. */
static void twq_make_printable(char *text)
{
	for (; *text; text++) {
		if (*text < ' ' || *text > '~')
			*text = '?';
	}
}

static __printf(2, 3) void twq_explain(struct twq_error *error, const char *format, ...)
{
	va_list args;

	if (!error)
		return;
	error->line = 0;
	va_start(args, format);
	vsnprintf(error->message, sizeof(error->message), format, args);
	va_end(args);
	twq_make_printable(error->message);
}

#define twq_invalid(error, ...) (twq_explain(error, __VA_ARGS__), -EINVAL)

static inline int twq_out_of_memory(struct twq_error *error)
{
	twq_explain(error, "out of memory");
	return -ENOMEM;
}

#endif
