/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* How the module asks for memory whose amount its callers choose. */
#ifndef TWQ_KERNEL_PORT_MEMORY_H
#define TWQ_KERNEL_PORT_MEMORY_H

#include <linux/mm.h>

/* What does not fit is refused; it is no reason to call the OOM killer. */
#define TWQ_GFP (GFP_KERNEL_ACCOUNT | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)

/* Whoever allocates next would call it, so twq leaves the system a thirty-second of its memory. */
static inline bool twq_memory_suffices(size_t size)
{
	return size < PAGE_SIZE ||
	       si_mem_available() > (size >> PAGE_SHIFT) + totalram_pages() / 32;
}

#endif
