/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the library needs from the operating system off its hot path. */
#ifndef TWQ_USER_SYSTEM_H
#define TWQ_USER_SYSTEM_H

#include <pthread.h>

#define TWQ_THREAD_NAME_SIZE 16

/* Writes "@pool-@suffix"; it is the pool's name that gives way to the kernel's limit. */
void twq_name_thread(char name[TWQ_THREAD_NAME_SIZE], const char *pool, const char *suffix);

/* Starts a joinable thread that has asynchronous signals blocked. */
int twq_spawn(pthread_t *id, void *(*main)(void *arg), void *arg);

/* The CPUs that the process may run on. */
unsigned int twq_allowed_cpus(void);

/* The tightest CPU quota above the cgroups listed in @membership, rounded up, or UINT_MAX. */
unsigned int twq_quota_cpus(const char *membership, const char *mount);

#endif
