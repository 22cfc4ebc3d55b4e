/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef TWQ_KERNEL_DEV_SETTINGS_H
#define TWQ_KERNEL_DEV_SETTINGS_H

#include <twq/kernel.h>

char *twq_copy_settings(const char __user *user, size_t length, struct twq_error *error);
int twq_operator_set(struct twq_pool *pool, const char *settings, struct twq_error *error);

#endif
