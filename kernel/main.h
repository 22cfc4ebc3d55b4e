/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What main.c, which has the core's insides, offers the rest of the module. */
#ifndef TWQ_KERNEL_MAIN_H
#define TWQ_KERNEL_MAIN_H

#include <twq/core/base.h>

#include "publisher.h"

int twq_main_init(const struct twq_publisher *publisher);

/* Every pool must have been destroyed. */
void twq_main_exit(void);

/* twq_pool_create(), for a pool whose name a driver may still ask for. */
int twq_operator_pool_create(const struct twq_config *config, struct twq_pool **pool,
			     struct twq_error *error);

/* A pinned pool stays in memory when it is destroyed, and answers as a terminated one. */
void twq_pool_pin(struct twq_pool *pool);
void twq_pool_unpin(struct twq_pool *pool);

/* Returns, pinned, the pool called @name or, with @after, the next by name; or NULL. */
struct twq_pool *twq_pool_lookup(const char *name, bool after);

/* Of its hooks, which it has from before it can be looked up. */
void *twq_pool_context(const struct twq_pool *pool);

/* Tells every pool how far a suspend has got. Returns whether no freezable one has a task running. */
bool twq_freeze_pools(enum twq_freezing freezing);

bool twq_name_is_valid(const char *name);

#endif
