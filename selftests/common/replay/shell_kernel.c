// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Replays against twq.ko, through its ioctls. */
#include <unistd.h>

#include "shell.h"
#include "twqctl/device.h"

static struct device device;

static const char *kernel_create(const char *settings)
{
	return device_create(&device, settings) ? device.error : NULL;
}

static void kernel_destroy(void)
{
	close(device.fd);
}

static int kernel_set(const char *settings)
{
	return device_configure(&device, settings);
}

static int kernel_prestart(void)
{
	return device_ioctl(&device, TWQ_IOC_PRESTART, NULL);
}

static int kernel_shutdown(bool now)
{
	struct twq_ioc_shutdown shutdown = { .flags = now ? TWQ_SHUTDOWN_NOW : 0 };

	return device_ioctl(&device, TWQ_IOC_SHUTDOWN, &shutdown);
}

static int kernel_stats(struct twq_stats *stats)
{
	return device_stats(&device, stats);
}

static int kernel_submit(uint64_t id)
{
	struct twq_ioc_job job = { .id = id, .type = TWQ_JOB_HOLD };

	return device_submit(&device, &job, 1, NULL);
}

static int act_on(unsigned long command, uint64_t id, int value)
{
	struct twq_ioc_target target = { .id = id, .value = value };

	return device_ioctl(&device, command, &target);
}

static bool kernel_has_started(uint64_t id)
{
	return act_on(TWQ_IOC_QUERY, id, 0) == TWQ_JOB_RUNNING;
}

static int kernel_release(uint64_t id, int error)
{
	return act_on(TWQ_IOC_RELEASE, id, error);
}

static int kernel_cancel(uint64_t id)
{
	return act_on(TWQ_IOC_CANCEL, id, 0);
}

static int kernel_request_stop(uint64_t id)
{
	return act_on(TWQ_IOC_REQUEST_STOP, id, 0);
}

static bool kernel_collect(struct twq_completion *completion)
{
	return device_collect(&device, completion, 1, 0) == 1;
}

const struct shell kernel_shell = {
	.create = kernel_create,
	.destroy = kernel_destroy,
	.set = kernel_set,
	.prestart = kernel_prestart,
	.shutdown = kernel_shutdown,
	.stats = kernel_stats,
	.submit = kernel_submit,
	.has_started = kernel_has_started,
	.release = kernel_release,
	.cancel = kernel_cancel,
	.request_stop = kernel_request_stop,
	.collect = kernel_collect,
};
