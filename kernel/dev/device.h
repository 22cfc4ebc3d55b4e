/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef TWQ_KERNEL_DEV_DEVICE_H
#define TWQ_KERNEL_DEV_DEVICE_H

int twq_device_init(void);
void twq_device_exit(void);

#endif
