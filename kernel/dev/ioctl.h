/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef TWQ_KERNEL_DEV_IOCTL_H
#define TWQ_KERNEL_DEV_IOCTL_H

#include <linux/fs.h>

long twq_ioctl(struct file *file, unsigned int command, unsigned long argument);

#endif
