/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the library needs from the operating system off its hot path. */
#ifndef TWQ_USER_SYSTEM_H
#define TWQ_USER_SYSTEM_H

#include <pthread.h>
#include <signal.h>
#include <stdint.h>

#define TWQ_THREAD_NAME_SIZE 16

/* Writes "@pool-@suffix"; it is the pool's name that gives way to the kernel's limit. */
void twq_name_thread(char name[TWQ_THREAD_NAME_SIZE], const char *pool, const char *suffix);

/* Blocks the asynchronous signals, for a new thread to inherit. */
void twq_block_signals(sigset_t *old);

/* Starts a joinable thread that has them blocked. A @stack_kib of 0 is the default. */
int twq_spawn(pthread_t *id, void *(*main)(void *arg), void *arg, unsigned int stack_kib);
int twq_spawn_and_join(int (*main)(void *arg), void *arg, unsigned int stack_kib);

/* For the calling thread. With no bit set in @mask, it gets the CPUs of the process. */
int twq_bind_to_cpus(const uint64_t *mask);

/* The CPUs that the process may run on. */
unsigned int twq_allowed_cpus(void);

/* The tightest CPU quota above the cgroups listed in @membership, rounded up, or UINT_MAX. */
unsigned int twq_quota_cpus(const char *membership, const char *mount);

#endif
