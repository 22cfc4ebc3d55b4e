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
	char error[TWQ_IOC_ERROR_SIZE]; /* why the last of the next seven calls failed */
	bool explained; /* and that says more than its errno */
};

/* Opens the device and creates its pool; closing device->fd destroys that. */
int device_create(struct device *device, const char *settings);
int device_create_persistent(struct device *device, const char *settings);

/* These open the device too: without a pool, and for one that exists. */
int device_open(struct device *device);
int device_attach(struct device *device, const char *name);

/* Returns the number of a type of job. */
int device_job_type(struct device *device, const char *name);

int device_configure(struct device *device, const char *settings);

/* device->error without its line or job number, for text that the user has not seen. */
const char *device_cause(const struct device *device);

/* @taken may be NULL. */
int device_submit(struct device *device, const struct twq_ioc_job *jobs, unsigned int count,
		  unsigned int *taken);

/* Returns how many it read, which is none if @timeout_ms passed or a signal came. */
int device_collect(struct device *device, struct twq_completion *completions, size_t count,
		   int timeout_ms);

int device_stats(struct device *device, struct twq_stats *stats);
int device_ioctl(struct device *device, unsigned long command, void *argument);

#endif
