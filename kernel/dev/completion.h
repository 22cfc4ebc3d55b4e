/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef TWQ_KERNEL_DEV_COMPLETION_H
#define TWQ_KERNEL_DEV_COMPLETION_H

#include "dev/client.h"

bool twq_client_has_ended(struct twq_client *client);
ssize_t twq_client_read(struct twq_client *client, char __user *buffer, size_t size);

#endif
