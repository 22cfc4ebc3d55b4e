/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * What a replay asks of a pool. Its tasks are gates: one that starts on a worker
 * holds it until it is released. Errors are negative errno values.
 */
#ifndef TWQ_REPLAY_SHELL_H
#define TWQ_REPLAY_SHELL_H

#include <linux/twq.h>

#include <twq/twq.h>

struct shell {
	/* Returns NULL, or why it failed. */
	const char *(*create)(const char *settings);
	void (*destroy)(void);
	int (*set)(const char *settings);
	int (*prestart)(void);
	int (*shutdown)(bool now);
	int (*stats)(struct twq_stats *stats);
	/* 0 if the pool took it. */
	int (*submit)(uint64_t id);
	bool (*has_started)(uint64_t id);
	int (*release)(uint64_t id, int error);
	int (*cancel)(uint64_t id);
	int (*request_stop)(uint64_t id);
	/* The next task to have ended; false if none has. */
	bool (*collect)(struct twq_completion *completion);
};

extern const struct shell user_shell, kernel_shell;

#endif
