/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Pools across fork(). The child has none of their threads. */
#ifndef TWQ_USER_FORK_H
#define TWQ_USER_FORK_H

#include <twq/core/core.h>

#include "port/starter.h"

static void twq_before_fork(void)
{
	twq_lock(&twq_registry.lock);
}

static void twq_after_fork_in_parent(void)
{
	twq_unlock(&twq_registry.lock);
}

static void twq_after_fork_in_child(void)
{
	twq_innermost_context = NULL;
	twq_starters_forked();
	twq_core_forked();
}

static __attribute__((__constructor__)) void twq_watch_forks(void)
{
	pthread_atfork(twq_before_fork, twq_after_fork_in_parent, twq_after_fork_in_child);
}

#endif
