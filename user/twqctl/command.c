// SPDX-License-Identifier: GPL-2.0 OR MIT
/* What several commands need. */
#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "command.h"

int64_t duration_from(const char *what, const char *text)
{
	struct twq_config config = twq_config_single();
	char setting[80];

	/* The library's parser, so that durations are spelled as they are in settings. */
	if (strpbrk(text, "\r\n#;=") ||
	    snprintf(setting, sizeof(setting), "grace=%s", text) >= (int)sizeof(setting) ||
	    twq_config_parse(&config, setting, NULL)) {
		complain("%s: '%s' is not a duration such as 250ms or 2s", what, text);
		exit(EXIT_USAGE);
	}
	return config.grace_ns;
}

uint64_t number_from(const char *what, const char *text)
{
	uint64_t number;
	char *end;

	errno = 0;
	number = strtoull(text, &end, 10);
	if (!isdigit((unsigned char)*text) || *end || errno) {
		complain("%s: '%s' is not a whole number", what, text);
		exit(EXIT_USAGE);
	}
	return number;
}

int worker_settings(const struct arguments *arguments, struct twq_config *config)
{
	unsigned int cpus = twq_config_default().max;
	struct twq_error error;

	*config = twq_config_fixed(UINT_MAX);
	if (twq_config_parse(config, arguments->pool ?: "", &error)) {
		if (error.line > 1)
			complain("--pool: line %u: %s", error.line, error.message);
		else
			complain("--pool: %s", error.message);
		return EXIT_USAGE;
	}
	/* Whichever of core and max was not given makes way for the other. */
	if (config->core == UINT_MAX)
		config->core = min(cpus, config->max);
	if (config->max == UINT_MAX)
		config->max = max(cpus, config->core);
	return EXIT_SUCCESS;
}

int device_failure(const struct device *device, int error)
{
	/* Only commands that explain themselves know more than the errno. */
	if (error == -EPERM && !(device->error[0] && device->explained))
		complain(
			"the pool is a driver's: it takes no jobs and cannot be stopped from outside");
	else
		complain("%s", device->error[0] ? device_cause(device) : strerror(-error));
	return error == -EINVAL ? EXIT_USAGE : EXIT_FAILURE;
}
