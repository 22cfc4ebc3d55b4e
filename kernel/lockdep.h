/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Pools and task functions as lock classes. Without lockdep all of this is empty. */
#ifndef TWQ_KERNEL_LOCKDEP_H
#define TWQ_KERNEL_LOCKDEP_H

#include <linux/sched.h>

#include <twq/twq.h>

#ifdef CONFIG_LOCKDEP

struct twq_held_classes {
	struct lockdep_map *pool, *function;
};

int twq_lockdep_init(void);
void twq_lockdep_exit(void);
void twq_lockdep_add_pool(const struct twq_pool *pool, const char *name);
void twq_lockdep_remove_pool(const struct twq_pool *pool);
struct twq_held_classes twq_lockdep_begin_task(const struct twq_pool *pool, twq_fn fn);
void twq_lockdep_end_task(struct twq_held_classes held);
void twq_lockdep_wait(const struct twq_pool *pool, twq_fn fn);

#define twq_lockdep_depth() (current->lockdep_depth)

#else

struct twq_held_classes {
};

#define twq_lockdep_init() 0
#define twq_lockdep_exit() ((void)0)
#define twq_lockdep_add_pool(...) ((void)0)
#define twq_lockdep_remove_pool(...) ((void)0)
#define twq_lockdep_begin_task(...) ((struct twq_held_classes){})
#define twq_lockdep_end_task(held) ((void)(held))
#define twq_lockdep_wait(...) ((void)0)
#define twq_lockdep_depth() 0

#endif

#endif
