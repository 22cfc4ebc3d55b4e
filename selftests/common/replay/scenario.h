/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Performs steps on a pool and says what happened, knowing nothing of what a trace expects. */
#ifndef TWQ_REPLAY_SCENARIO_H
#define TWQ_REPLAY_SCENARIO_H

#include <stdio.h>

#include "shell.h"

/* Returns NULL, or why it failed. */
const char *scenario_begin(const struct shell *shell, const char *settings);
void scenario_end(void);

/* Writes "OUTCOME | state=... running=..." to @seen; false if there is no such step. */
bool scenario_step(const char *step, FILE *seen);

#endif
