/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the library needs from the operating system off its hot path. */
#ifndef TWQ_USER_SYSTEM_H
#define TWQ_USER_SYSTEM_H

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

/* Blocks the asynchronous signals, for a new thread to inherit. */
void twq_block_signals(sigset_t *old);

/* As in <twq/core/port.h>. */
bool twq_fence_others(void);
bool twq_can_fence_others(void);

/* The CPUs that the process may run on. */
unsigned int twq_allowed_cpus(void);

/* The tightest CPU quota above the cgroups listed in @membership, rounded up, or UINT_MAX. */
unsigned int twq_quota_cpus(const char *membership, const char *mount);

#endif
