/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef TWQ_KERNEL_PUBLISHER_H
#define TWQ_KERNEL_PUBLISHER_H

#include <twq/twq.h>

/* Shows pools to operators. The core is given it, because it calls the pools in turn. */
struct twq_publisher {
	void *(*add)(struct twq_pool *pool);
	/* Waits until nobody is looking, so the caller may hold no lock of the pool's. */
	void (*remove)(void *publication);
};

#endif
