/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What main.c, which has the core's insides, offers the rest of the module. */
#ifndef TWQ_KERNEL_SHELL_H
#define TWQ_KERNEL_SHELL_H

#include <linux/mm.h>
#include <linux/workqueue.h>

#include <twq/core/entry.h>

/* What does not fit is refused; it is no reason to call the OOM killer. */
#define TWQ_GFP (GFP_KERNEL_ACCOUNT | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)

/* Whoever allocates next would call it, so twq leaves the system a thirty-second of its memory. */
static inline bool twq_memory_suffices(size_t size)
{
	return size < PAGE_SIZE ||
	       si_mem_available() > (size >> PAGE_SHIFT) + totalram_pages() / 32;
}

/* For what a caller cannot wait for. A destroy may take for ever, so starts are kept apart. */
extern struct workqueue_struct *twq_starts, *twq_destroys;

/* A pinned pool stays in memory when it is destroyed, and answers as a terminated one. */
void twq_pool_pin(struct twq_pool *pool);
void twq_pool_unpin(struct twq_pool *pool);

/* Returns, pinned, the pool called @name or, with @after, the next by name; or NULL. */
struct twq_pool *twq_pool_lookup(const char *name, bool after);

/* Of its hooks, which it has from before it can be looked up. */
void *twq_pool_context(const struct twq_pool *pool);

/* Tells every pool how far a suspend has got. Returns whether no freezable one has a task running. */
bool twq_freeze_pools(enum twq_freezing freezing);

/* freezer.c */
int twq_freezer_init(void);
void twq_freezer_exit(void);

bool twq_name_is_valid(const char *name);

#endif
