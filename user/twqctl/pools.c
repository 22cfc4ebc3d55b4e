// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The commands that make, change and end kernel pools. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "command.h"

static struct device device;

static int status_of(int ret)
{
	return ret < 0 ? device_failure(&device, ret) : EXIT_SUCCESS;
}

/* Text that is cut short here is still past the limit, and is refused as such. */
static const char *settings_from(const char *name, char *const *words)
{
	static char text[TWQ_SETTINGS_MAX + 3];
	FILE *stream = fmemopen(text, sizeof(text) - 1, "w");

	if (!stream)
		abort();
	if (name)
		fprintf(stream, "name=%s\n", name);
	/* A value may span arguments, but a ';' comment ends with the argument that it is in. */
	for (; *words; words++)
		fprintf(stream, "%s%c", *words,
			(*words)[strcspn(*words, "#;")] == ';' ? '\n' : ' ');
	fclose(stream);
	return text;
}

int command_create(const struct arguments *arguments)
{
	const char *name = arguments->words[0];

	if (strpbrk(name, " \t\r\n\f\v#;=\"'")) {
		complain("'%s' is not a name; the pool's name comes first", name);
		return EXIT_USAGE;
	}
	return status_of(
		device_create_persistent(&device, settings_from(name, arguments->words + 1)));
}

int command_set(const struct arguments *arguments)
{
	return status_of(
		device_attach(&device, arguments->words[0]) ?:
			device_configure(&device, settings_from(NULL, arguments->words + 1)));
}

static int end_pool(const struct arguments *arguments, unsigned long command)
{
	struct twq_ioc_shutdown how = { .flags = arguments->now ? TWQ_SHUTDOWN_NOW : 0 };

	return status_of(device_attach(&device, arguments->words[0]) ?:
				 device_ioctl(&device, command, &how));
}

int command_shutdown(const struct arguments *arguments)
{
	return end_pool(arguments, TWQ_IOC_SHUTDOWN);
}

int command_destroy(const struct arguments *arguments)
{
	return end_pool(arguments, TWQ_IOC_DESTROY);
}

int command_wait(const struct arguments *arguments)
{
	int64_t now = twq_clock();
	struct twq_ioc_await await = { .deadline = now +
						   min(arguments->timeout_ns, TWQ_FOREVER - now) };
	struct twq_stats stats = {};
	int ret = device_attach(&device, arguments->words[0]) ?: device_stats(&device, &stats);

	if (arguments->idle || stats.state == TWQ_RUNNING)
		await.flags = TWQ_AWAIT_IDLE;
	ret = ret ?: device_ioctl(&device, TWQ_IOC_AWAIT, &await);
	if (ret != -ETIMEDOUT)
		return status_of(ret);
	complain("timed out; the pool still has jobs");
	return EXIT_FAILURE;
}
