/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef TWQ_KERNEL_IOCTL_H
#define TWQ_KERNEL_IOCTL_H

#include <linux/fs.h>

#include "client.h"

long twq_ioctl(struct file *file, unsigned int command, unsigned long argument);

/* Destroys the pool that TWQ_IOC_CREATE gave a client, if any. */
void twq_ioctl_destroy_pool(struct twq_client *client);

#endif
