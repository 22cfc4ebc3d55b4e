/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What main.c, which has the core's insides, offers the rest of the module. */
#ifndef TWQ_KERNEL_SHELL_H
#define TWQ_KERNEL_SHELL_H

#include <linux/workqueue.h>

#include <twq/twq.h>

/* For what a caller cannot wait for. A destroy may take for ever, so starts are kept apart. */
extern struct workqueue_struct *twq_starts, *twq_destroys;

/* A pinned pool stays in memory when it is destroyed, and answers as a terminated one. */
void twq_pool_pin(struct twq_pool *pool);
void twq_pool_unpin(struct twq_pool *pool);

/* Returns, pinned, the pool called @name or, with @after, the next by name; or NULL. */
struct twq_pool *twq_pool_lookup(const char *name, bool after);

/* Of its hooks, which it has from before it can be looked up. */
void *twq_pool_context(const struct twq_pool *pool);

bool twq_name_is_valid(const char *name);

#endif
