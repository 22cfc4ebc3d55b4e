/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef TWQ_KERNEL_DEV_SUBMIT_H
#define TWQ_KERNEL_DEV_SUBMIT_H

#include "dev/client.h"

int twq_client_submit(struct twq_client *client, const struct twq_ioc_job *requests,
		      unsigned int count, unsigned int *taken, struct twq_error *error);

#endif
