/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What a pool may be called. */
#ifndef TWQ_CORE_SETUP_NAME_H
#define TWQ_CORE_SETUP_NAME_H

#include <twq/core/lib/text.h>

static bool twq_is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static bool twq_is_letter(char c)
{
	return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

static int twq_check_name(const char *name, size_t length, struct twq_error *error)
{
	if (length >= TWQ_NAME_SIZE)
		return twq_invalid(error, "name: longer than the limit of %d characters",
				   TWQ_NAME_SIZE - 1);
	for (size_t i = 0; i < length; i++) {
		if (twq_is_letter(name[i]) || twq_is_digit(name[i]))
			continue;
		if (!i || !strchr("._:-@,+!", name[i]))
			return twq_invalid(error, "name: '%.*s' %s", (int)length, name,
					   i ? "may hold only A-Z, a-z, 0-9 and ._:-@,+!" :
					       "must begin with a letter or digit");
	}
	return 0;
}

#endif
