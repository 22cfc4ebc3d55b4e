/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A client's side of /dev/twq. Errors are negative errno values. */
#ifndef TWQCTL_DEVICE_H
#define TWQCTL_DEVICE_H

#include <linux/twq.h>
#include <stddef.h>

#include <twq/twq.h>

struct device {
	int fd;
	char name[TWQ_IOC_NAME_SIZE];
	char error[TWQ_IOC_ERROR_SIZE]; /* why the last create, configure or submit failed */
};

/* Opens the device and creates its pool; closing device->fd destroys that. */
int device_create(struct device *device, const char *settings);
int device_configure(struct device *device, const char *settings);

/* @taken may be NULL. */
int device_submit(struct device *device, const struct twq_ioc_job *jobs, unsigned int count,
		  unsigned int *taken);

/* Returns how many it read, which is none if @timeout_ms passed or a signal came. */
int device_collect(struct device *device, struct twq_completion *completions, size_t count,
		   int timeout_ms);

int device_stats(struct device *device, struct twq_stats *stats);
int device_ioctl(struct device *device, unsigned long command, void *argument);

#endif
