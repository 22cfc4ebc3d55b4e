// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "device.h"

int device_ioctl(struct device *device, unsigned long command, void *argument)
{
	int ret = ioctl(device->fd, command, argument);

	return ret < 0 ? -errno : ret;
}

/* For commands that explain their failures; some failures come before they can. */
static int explained_ioctl(struct device *device, unsigned long command, void *argument)
{
	int ret;

	device->error[0] = '\0';
	ret = device_ioctl(device, command, argument);
	device->explained = device->error[0];
	if (ret < 0 && !device->explained)
		snprintf(device->error, sizeof(device->error), "%s", strerror(-ret));
	return ret;
}

static int send_settings(struct device *device, unsigned long command, const char *text,
			 unsigned int flags)
{
	struct twq_ioc_settings settings = {
		.text = (uintptr_t)text,
		.length = strlen(text),
		.flags = flags,
		.error = (uintptr_t)device->error,
	};
	int ret = explained_ioctl(device, command, &settings);

	if (!ret)
		memcpy(device->name, settings.name, sizeof(device->name));
	return ret;
}

static const char *advice_on(int error)
{
	if (error == ENOENT || error == ENODEV || error == ENXIO)
		return " (the twq module is not loaded; load twq.ko, or try it with 'make vm')";
	if (error == EACCES || error == EPERM)
		return " (it takes root, or CAP_SYS_ADMIN)";
	return "";
}

int device_open(struct device *device)
{
	int error;

	device->fd = open("/dev/twq", O_RDWR | O_CLOEXEC | O_NONBLOCK);
	if (device->fd >= 0)
		return 0;
	error = errno;
	device->explained = true;
	snprintf(device->error, sizeof(device->error), "/dev/twq: %s%s", strerror(error),
		 advice_on(error));
	return -error;
}

static int create(struct device *device, const char *settings, unsigned int flags)
{
	int ret = device_open(device);

	if (ret)
		return ret;
	ret = send_settings(device, TWQ_IOC_CREATE, settings, flags);
	if (ret) {
		close(device->fd);
		device->fd = -1;
	}
	return ret;
}

int device_create(struct device *device, const char *settings)
{
	return create(device, settings, 0);
}

int device_create_persistent(struct device *device, const char *settings)
{
	return create(device, settings, TWQ_CREATE_PERSISTENT);
}

static int look_up(struct device *device, unsigned long command, const char *name, const char *what,
		   const char *advice)
{
	struct twq_ioc_name argument = {};
	int ret = -ENOENT;

	if (snprintf(argument.name, sizeof(argument.name), "%s", name) < TWQ_IOC_NAME_SIZE)
		ret = explained_ioctl(device, command, &argument);
	if (ret == -ENOENT)
		snprintf(device->error, sizeof(device->error), "no such %s: '%.64s' (%s)", what,
			 name, advice);
	return ret;
}

int device_attach(struct device *device, const char *name)
{
	return device_open(device) ?:
				     look_up(device, TWQ_IOC_ATTACH, name, "pool",
					     "see 'twqctl list' or 'twqctl workqueues', or make it with 'twqctl create'");
}

int device_job_type(struct device *device, const char *name)
{
	return look_up(device, TWQ_IOC_JOB_TYPE, name, "job",
		       "see 'twqctl submit --help', or load the module that has it");
}

int device_configure(struct device *device, const char *settings)
{
	return send_settings(device, TWQ_IOC_CONFIGURE, settings, 0);
}

int device_submit(struct device *device, const struct twq_ioc_job *jobs, unsigned int count,
		  unsigned int *taken)
{
	struct twq_ioc_submit batch = {
		.jobs = (uintptr_t)jobs,
		.error = (uintptr_t)device->error,
		.count = count,
	};
	int ret = explained_ioctl(device, TWQ_IOC_SUBMIT, &batch);

	if (taken)
		*taken = batch.taken;
	return ret;
}

int device_collect(struct device *device, struct twq_completion *completions, size_t count,
		   int timeout_ms)
{
	struct pollfd readable = { .fd = device->fd, .events = POLLIN };
	ssize_t size;

	if (timeout_ms)
		poll(&readable, 1, timeout_ms);
	size = read(device->fd, completions, count * sizeof(*completions));
	if (size < 0)
		return errno == EAGAIN || errno == EINTR ? 0 : -errno;
	return (int)(size / sizeof(*completions));
}

int device_stats(struct device *device, struct twq_stats *stats)
{
	_Static_assert(sizeof(*stats) == sizeof(struct twq_ioc_stats), "the layouts are the same");
	return device_ioctl(device, TWQ_IOC_STATS, stats);
}

const char *device_cause(const struct device *device)
{
	bool numbered = !strncmp(device->error, "line ", 5) || !strncmp(device->error, "job ", 4);

	return numbered ? strchr(device->error, ':') + 2 : device->error;
}
