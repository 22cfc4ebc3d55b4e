/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef TWQ_KERNEL_DEBUGFS_H
#define TWQ_KERNEL_DEBUGFS_H

#include "publisher.h"

extern const struct twq_publisher twq_debugfs_publisher;

void twq_debugfs_init(void);
void twq_debugfs_exit(void);

#endif
