/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* twqctl's commands, and what main.c hands them. Each returns an exit status. */
#ifndef TWQCTL_COMMAND_H
#define TWQCTL_COMMAND_H

#include <stdlib.h>

#include "device.h"
#include "message.h"

struct arguments {
	char **words; /* those that are no options, up to a NULL */
	int word_count;
	const char *pool; /* settings, or NULL */
	bool kernel, now, wait, idle;
	enum twq_format format;
	uint64_t count; /* 0 if not given */
	int64_t delay_ns, every_ns, timeout_ns, slow_ns;
};

/* Both complain and exit if @text is not what they want. */
int64_t duration_from(const char *what, const char *text);
uint64_t number_from(const char *what, const char *text);

/* The settings of a pool that reads files: a worker to a CPU, and --pool over that. */
int worker_settings(const struct arguments *arguments, struct twq_config *config);

/* Says why a call on @device failed with @error, and returns the status to exit with. */
int device_failure(const struct device *device, int error);

int command_sum(const struct arguments *arguments);
int command_scrub(const struct arguments *arguments);
int command_create(const struct arguments *arguments);
int command_set(const struct arguments *arguments);
int command_shutdown(const struct arguments *arguments);
int command_wait(const struct arguments *arguments);
int command_destroy(const struct arguments *arguments);
int command_submit(const struct arguments *arguments);
int command_cancel(const struct arguments *arguments);
int command_list(const struct arguments *arguments);
int command_stats(const struct arguments *arguments);
int command_config(const struct arguments *arguments);
int command_workers(const struct arguments *arguments);
int command_queue(const struct arguments *arguments);
int command_lanes(const struct arguments *arguments);
int command_workqueues(const struct arguments *arguments);
int command_top(const struct arguments *arguments);

#endif
