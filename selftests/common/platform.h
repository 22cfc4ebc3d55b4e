/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the shared cases need from their surroundings, in userspace. KUnit's module has the same. */
#ifndef TWQ_SELFTESTS_PLATFORM_H
#define TWQ_SELFTESTS_PLATFORM_H

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include <twq/twq.h>

#include "compiler.h"

#define IN_KERNEL 0

/* The kernel's names, since cases are written once for both. */
typedef atomic_int atomic_t;
#define atomic_read(counter) atomic_load(counter)
#define atomic_set(counter, value) atomic_store(counter, value)
#define atomic_inc(counter) ((void)atomic_fetch_add(counter, 1))
#define atomic_inc_return(counter) (atomic_fetch_add(counter, 1) + 1)
#define atomic_dec(counter) ((void)atomic_fetch_sub(counter, 1))

struct completion {
	sem_t open;
};

static inline void init_completion(struct completion *completion)
{
	sem_init(&completion->open, 0, 0);
}

static inline void complete_all(struct completion *completion)
{
	sem_post(&completion->open);
}

static inline void wait_for_completion(struct completion *completion)
{
	while (sem_wait(&completion->open))
		;
	sem_post(&completion->open);
}

static inline int64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

/* The clock that a pool reads ages from. It can lag far behind while a virtual CPU is paused. */
static inline int64_t coarse_now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static inline void pause_us(unsigned int microseconds)
{
	usleep(microseconds);
}

static inline void stay_runnable(void)
{
	sched_yield();
}

static inline void *test_alloc(size_t size)
{
	return calloc(1, size);
}

static inline void test_free(void *memory)
{
	free(memory);
}

static inline const void *thread_identity(void)
{
	return (const void *)pthread_self();
}

static inline void describe_thread(char *name, size_t size, int *nice, unsigned long *cpus)
{
	cpu_set_t set;

	pthread_getname_np(pthread_self(), name, size);
	*nice = getpriority(PRIO_PROCESS, gettid());
	sched_getaffinity(0, sizeof(set), &set);
	memcpy(cpus, &set, sizeof(*cpus));
}

static inline void read_thread_status(int thread_id, char *text, size_t size)
{
	FILE *file;

	snprintf(text, size, "/proc/self/task/%d/status", thread_id);
	file = fopen(text, "r");
	text[fread(text, 1, size - 1, file)] = '\0';
	fclose(file);
}

static inline long context_switches(int thread_id)
{
	char text[4096];

	read_thread_status(thread_id, text, sizeof(text));
	return strtol(strchr(strstr(text, "voluntary_ctxt_switches"), ':') + 1, NULL, 10);
}

static inline bool thread_sleeps(int thread_id)
{
	char text[4096];

	read_thread_status(thread_id, text, sizeof(text));
	return strstr(text, "State:\tS");
}

static inline int own_thread_id(void)
{
	return gettid();
}

static inline void *run_twq_thread(void *thread)
{
	twq_thread_run(thread);
	return NULL;
}

static inline int start_own_thread(const char *name __always_unused, struct twq_thread *thread)
{
	pthread_t id;

	return -pthread_create(&id, NULL, run_twq_thread, thread);
}

/* Tests link with --wrap=pthread_create, which sends the library's calls through here. */
static __thread bool next_start_fails;
static void (*_Atomic before_failed_start)(void);
static bool (*start_must_fail)(void); /* if set, it is asked on every thread */

int __real_pthread_create(pthread_t *id, const pthread_attr_t *attributes, void *(*main)(void *),
			  void *arg);

int __wrap_pthread_create(pthread_t *id, const pthread_attr_t *attributes, void *(*main)(void *),
			  void *arg)
{
	if (!next_start_fails && !(start_must_fail && start_must_fail()))
		return __real_pthread_create(id, attributes, main, arg);
	next_start_fails = false;
	if (before_failed_start)
		before_failed_start();
	errno = EAGAIN;
	return errno;
}

static inline void fail_next_thread_start(bool fail)
{
	next_start_fails = fail;
}

static inline void log_nothing(void *context __always_unused, const char *pool __always_unused,
			       const char *line __always_unused)
{
}

#endif
