/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What twqctl writes to standard error: messages, and a line of progress on a terminal. */
#ifndef TWQCTL_MESSAGE_H
#define TWQCTL_MESSAGE_H

#include <stdbool.h>
#include <stdint.h>

#include "../compiler.h"

#define EXIT_USAGE 2

/* One line, after the program's name. Control characters in it are spelled out. */
__printf(1, 2) void complain(const char *format, ...);

/* Whether progress_show() would be seen and has not been called for a moment. */
bool progress_is_due(void);
__printf(1, 2) void progress_show(const char *format, ...);
void progress_erase(void);

#endif
