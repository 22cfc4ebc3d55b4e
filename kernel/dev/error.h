/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef TWQ_KERNEL_DEV_ERROR_H
#define TWQ_KERNEL_DEV_ERROR_H

#include <linux/kernel.h>

/* Writes the cause into a struct twq_error, and gives the negative errno. */
#define twq_refuse(error, number, ...) \
	(snprintf((error)->message, sizeof((error)->message), __VA_ARGS__), -(number))

#endif
