/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The userspace port: pthreads, futexes and a plain array. */
#ifndef TWQ_USER_PORT_H
#define TWQ_USER_PORT_H

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <twq/core/base.h>

#include "compiler.h"
#include "port/sanitizer.h"
#include "port/system.h"
#include "port/thread.h"

#define TWQ_MAX_WORKERS 32768U
#define TWQ_MAX_QUEUE (1U << 24)
#define TWQ_MAX_STACK_KIB (1U << 20)
#define TWQ_QUEUE_MAY_GROW true
#define TWQ_MAX_INLINE_DEPTH 64
#define TWQ_DEFAULT_STALL_NS 0
#define TWQ_ALWAYS_TIME_TASKS false
#define TWQ_HAS_ATOMIC_CONTEXT false
#define TWQ_RELEASE_MAKES_CALL (TWQ_TELLS_SANITIZER && __tsan_release)

#define twq_might_sleep() ((void)0)
#define twq_trace(...) ((void)0)

/* With -fexceptions, pthread_exit() and cancellation run these. */
#define twq_on_unwind(handler) __attribute__((__cleanup__(handler)))

/* malloc() would keep a freed array of this size for itself. */
#define TWQ_MAPPED_ARRAY_SIZE ((size_t)1 << 20)

/* Entries, and about as many as are put while a line comes from a distant core. */
#define TWQ_FIFO_LOOKAHEAD 48

/* Two lines, because x86 fetches them in pairs. */
#define TWQ_CACHE_LINE 128
#define twq_cache_aligned __aligned(TWQ_CACHE_LINE)

#define twq_lock_init(lock) ((lock)->word = 0)
#define twq_mutex_init(lock) pthread_mutex_init(&(lock)->mutex, NULL)
/* The simulator and lockdep check these. */
#define twq_assert(condition) ((void)sizeof(condition))
#define twq_assert_held(lock) ((void)(lock))
#define twq_assert_mutex_held(lock) ((void)(lock))
#define twq_load(p) __atomic_load_n(p, __ATOMIC_RELAXED)
#define twq_store(p, v) __atomic_store_n(p, v, __ATOMIC_RELAXED)
#define twq_load_acquire(p)                                                             \
	({                                                                              \
		__auto_type acquire_from = (p);                                         \
		__auto_type acquired = __atomic_load_n(acquire_from, __ATOMIC_ACQUIRE); \
		twq_note_acquire(acquire_from);                                         \
		acquired;                                                               \
	})
#define twq_store_release(p, v) \
	__atomic_store_n((typeof(p))twq_note_release(p), v, __ATOMIC_RELEASE)

struct twq_lock {
	unsigned int word;
};

struct twq_mutex {
	pthread_mutex_t mutex;
};

struct twq_parker {
	unsigned int word;
};

struct twq_wakeup {
	unsigned int *word;
};

struct twq_context {
	struct twq_context *outer;
};

struct twq_watchdog {
};

struct twq_deferral {
};

struct twq_fifo {
	struct twq_entry *slots;
	unsigned int mask;
};

#include <twq/core/port.h>

#include "port/futex.h"

static inline void twq_fence(void)
{
	__sync_synchronize();
}

/* C lets a later relaxed load pass even a sequentially consistent operation. Only x86 never does. */
static inline void twq_after_atomic(void *word)
{
#if !defined(__x86_64__) && !defined(__i386__)
	twq_fence();
#endif
	twq_note_acquire(word);
}

static inline unsigned int twq_atomic_add(unsigned int *word, int delta)
{
	unsigned int old;

	twq_note_release(word);
	old = __atomic_fetch_add(word, delta, __ATOMIC_SEQ_CST);
	twq_after_atomic(word);
	return old;
}

static inline unsigned int twq_atomic_swap(unsigned int *word, unsigned int value)
{
	twq_note_release(word);
	value = __atomic_exchange_n(word, value, __ATOMIC_SEQ_CST);
	twq_after_atomic(word);
	return value;
}

static inline unsigned int twq_atomic_cas(unsigned int *word, unsigned int old, unsigned int value)
{
	twq_note_release(word);
	__atomic_compare_exchange_n(word, &old, value, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
	twq_after_atomic(word);
	return old;
}

static inline unsigned long twq_atomic_cas_long(unsigned long *word, unsigned long old,
						unsigned long value)
{
	twq_note_release(word);
	__atomic_compare_exchange_n(word, &old, value, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
	twq_after_atomic(word);
	return old;
}

static inline void twq_mutex_lock(struct twq_mutex *mutex)
{
	pthread_mutex_lock(&mutex->mutex);
}

static inline void twq_mutex_unlock(struct twq_mutex *mutex)
{
	pthread_mutex_unlock(&mutex->mutex);
}

static inline bool twq_signal_pending(void)
{
	return false;
}

static inline int twq_thread_id(void)
{
	return gettid();
}

static inline void twq_be_punctual(void)
{
	prctl(PR_SET_TIMERSLACK, 1UL);
}

static inline void twq_thread_check_cpus(struct twq_thread *thread __always_unused)
{
}

static inline void twq_watchdog_init(struct twq_watchdog *watchdog __always_unused)
{
}

static inline bool twq_watchdog_arm(struct twq_watchdog *watchdog __always_unused,
				    int64_t delay __always_unused)
{
	return false;
}

static inline void twq_watchdog_stop(struct twq_watchdog *watchdog __always_unused)
{
}

static inline long twq_invoke(struct twq_pool *pool __always_unused, twq_fn fn, void *arg)
{
	return fn(arg);
}

static inline void twq_might_wait_for(struct twq_pool *pool __always_unused,
				      twq_fn fn __always_unused)
{
}

/* Every caller here can sleep, so nothing is ever deferred. */
static inline void twq_defer(struct twq_deferral *deferral __always_unused,
			     int64_t delay __always_unused)
{
}

/* The model spares each use a call, and one pointer fits the room that dlopen() keeps. */
static __thread
	__attribute__((__tls_model__("initial-exec"))) struct twq_context *twq_innermost_context;

static inline void twq_context_push(struct twq_context *context)
{
	context->outer = twq_innermost_context;
	twq_innermost_context = context;
}

static inline void twq_context_pop(struct twq_context *context)
{
	twq_innermost_context = context->outer;
}

static inline struct twq_context *twq_context_top(void)
{
	return twq_innermost_context;
}

static inline void twq_cpu_relax(void)
{
#if defined(__x86_64__) || defined(__i386__)
	__builtin_ia32_pause();
#elif defined(__aarch64__)
	__asm__ volatile("isb");
#else
	__asm__ volatile("");
#endif
}

static inline void twq_prefetch_write(const void *address)
{
#ifdef __x86_64__
	/* Unless told of a particular CPU, the compiler would fetch it only for reading. */
	__asm__("prefetchw (%0)" : : "r"(address));
#else
	__builtin_prefetch(address, 1);
#endif
}

static inline void twq_between_tasks(void)
{
}

static inline void twq_yield(void)
{
	sched_yield();
}

static inline bool twq_has_other_cpus(void)
{
	static unsigned int cpus;

	if (!twq_load(&cpus))
		twq_store(&cpus, twq_allowed_cpus());
	return twq_load(&cpus) > 1;
}

static inline unsigned int twq_usable_cpus(void)
{
	return min(twq_allowed_cpus(), twq_quota_cpus("/proc/self/cgroup", "/sys/fs/cgroup"));
}

static inline int64_t twq_read_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * TWQ_SEC + now.tv_nsec;
}

static inline int64_t twq_now(void)
{
	return twq_read_clock(CLOCK_MONOTONIC);
}

static inline int64_t twq_coarse_now(void)
{
	return twq_read_clock(CLOCK_MONOTONIC_COARSE);
}

static inline uint64_t twq_divide(uint64_t dividend, uint64_t divisor)
{
	return dividend / divisor;
}

static inline void *twq_alloc(size_t size)
{
	void *memory;

	return posix_memalign(&memory, TWQ_CACHE_LINE, size) ? NULL : memset(memory, 0, size);
}

static inline void twq_free(void *memory)
{
	free(memory);
}

static inline void *twq_alloc_array(size_t count, size_t size)
{
	void *memory;

	if (__builtin_mul_overflow(count, size, &size))
		return NULL;
	if (size < TWQ_MAPPED_ARRAY_SIZE)
		return malloc(size);
	memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	return memory == MAP_FAILED ? NULL : memory;
}

static inline void twq_free_array(void *memory, size_t count, size_t size)
{
	if (memory && count * size >= TWQ_MAPPED_ARRAY_SIZE)
		munmap(memory, count * size);
	else
		free(memory);
}

static inline void twq_log_stack(int thread_id __always_unused)
{
}

static inline void twq_name_function(char *name, size_t size, twq_fn fn)
{
	Dl_info info;

	/* An offset is what addr2line takes for a function that is not exported. */
	if (!dladdr(fn, &info))
		snprintf(name, size, "%p", fn);
	else if (info.dli_sname)
		snprintf(name, size, "%s", info.dli_sname);
	else
		snprintf(name, size, "%.40s+%#tx", basename(info.dli_fname),
			 (char *)fn - (char *)info.dli_fbase);
}

static inline void twq_fd_set_readable(int fd, bool readable)
{
	eventfd_t count;

	if (readable)
		eventfd_write(fd, 1);
	else
		eventfd_read(fd, &count);
}

static inline void twq_fd_close(int fd)
{
	close(fd);
}

static inline void twq_log(const char *pool, const char *line)
{
	fprintf(stderr, "twq: %s: %s\n", pool, line);
}

static inline void twq_fifo_init(struct twq_fifo *fifo, struct twq_entry *slots, unsigned int size)
{
	*fifo = (struct twq_fifo){ slots, size - 1 };
}

static inline struct twq_entry *twq_fifo_slot(struct twq_fifo *fifo, unsigned int index)
{
	return &fifo->slots[index & fifo->mask];
}

static inline void twq_fifo_put(struct twq_fifo *fifo, unsigned int index, struct twq_entry entry)
{
	/* Each lock waits for the stores before it, so the line must be here by then. */
	twq_prefetch_write(twq_fifo_slot(fifo, index + TWQ_FIFO_LOOKAHEAD));
	*twq_fifo_slot(fifo, index) = entry;
}

static inline struct twq_entry twq_fifo_get(struct twq_fifo *fifo, unsigned int index)
{
	return *twq_fifo_slot(fifo, index);
}

#endif
