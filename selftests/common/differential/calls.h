/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The table of calls, and a step as text. */
#ifndef TWQ_DIFFERENTIAL_CALLS_H
#define TWQ_DIFFERENTIAL_CALLS_H

#include <stdbool.h>

#include "step.h"

#define LINE_SIZE 160

struct call_info {
	const char *name;
	unsigned int weight, traits;
};

extern const struct call_info calls[CALL_COUNT];

void format_step(const struct step *step, char line[LINE_SIZE]);

/* Fails unless format_step() could have written the line. */
bool parse_step(const char *line, struct step *step);

#endif
