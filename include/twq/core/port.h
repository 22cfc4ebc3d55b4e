/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * What a shell gives the core: mechanism, never a decision.
 *
 * A shell's port includes the system headers for errno values, container_of(),
 * ARRAY_SIZE(), min(), max(), the kernel's compiler annotations, the mem*() and
 * str*() functions and vsnprintf(); defines the types and macros named here; includes this file;
 * and then defines the functions that it declares.
 *
 * Types: struct twq_lock, twq_mutex, twq_parker, twq_wakeup, twq_thread, twq_thread_defaults,
 * twq_context, twq_deferral, twq_watchdog and twq_fifo.
 *
 * Macros:
 *   TWQ_MAX_WORKERS, TWQ_MAX_QUEUE	the shell's limits
 *   TWQ_HAS_ATOMIC_CONTEXT		whether some callers cannot sleep
 *   twq_might_sleep()			asserts that this one can
 *   twq_trace(event, pool, ...)	a tracepoint
 *   TWQ_MAX_STACK_KIB			0 if stacks have one size
 *   TWQ_QUEUE_MAY_GROW		whether a queue may be unbounded
 *   TWQ_MAX_INLINE_DEPTH		how many waits may run tasks inside each other
 *   TWQ_DEFAULT_STALL_NS		the stall setting of the presets
 *   TWQ_ALWAYS_TIME_TASKS		whether twq_coarse_now() is cheap enough for that
 *   TWQ_RELEASE_MAKES_CALL		whether twq_store_release() tells a sanitizer
 *   twq_on_unwind(handler)		on a variable: call handler(&it) if the thread is
 *					ended, and at will when it goes out of scope
 *   twq_cache_aligned			starts a member on a cache line of its own
 *   twq_lock_init(lock), twq_mutex_init(mutex)	macros, so that each use is a lockdep class
 *   twq_assert(condition), twq_assert_held(lock), twq_assert_mutex_held(mutex)
 *   twq_load(p), twq_store(p, v)	untorn, unordered
 *   twq_load_acquire(p), twq_store_release(p, v)
 */
#ifndef TWQ_CORE_PORT_H
#define TWQ_CORE_PORT_H

#include <twq/core/base.h>

/* Whether a signal cuts a wait short. In userspace none ever does. */
enum twq_signals {
	TWQ_UNINTERRUPTIBLE,
	TWQ_INTERRUPTIBLE,
	TWQ_WATCHED, /* uninterruptible, and the system reports it if it lasts */
};

/* Locks are released in the reverse order of taking. Nothing sleeps under one. */
static inline void twq_lock(struct twq_lock *lock);
static inline void twq_unlock(struct twq_lock *lock);

static inline void twq_mutex_lock(struct twq_mutex *mutex);
static inline void twq_mutex_unlock(struct twq_mutex *mutex);

/* Fully ordered; each returns the value that it found. */
static inline unsigned int twq_atomic_add(unsigned int *word, int delta);
static inline unsigned int twq_atomic_swap(unsigned int *word, unsigned int value);
static inline unsigned int twq_atomic_cas(unsigned int *word, unsigned int old, unsigned int value);
static inline unsigned long twq_atomic_cas_long(unsigned long *word, unsigned long old,
						unsigned long value);

/*
 * twq_fence() is a full memory barrier. twq_fence_others() is one here, and at some point of every
 * other thread's progress during the call. It may sleep, and returns false if the system refuses.
 */
static inline void twq_fence(void);
bool twq_fence_others(void);
bool twq_can_fence_others(void);

/*
 * A parker belongs to the thread that initialised it and remembers one unpark.
 * twq_park() may return for no reason. twq_unpark() needs the parker alive, so
 * it runs under a lock; twq_wake() finishes the job later and does not.
 */
static inline void twq_parker_init(struct twq_parker *parker);
static inline void twq_park(struct twq_parker *parker, int64_t deadline, enum twq_signals signals);
static inline struct twq_wakeup twq_unpark(struct twq_parker *parker);
static inline void twq_wake(struct twq_wakeup wakeup);
static inline bool twq_signal_pending(void);

/* Notes what a pool's threads are to take from the calling thread, which creates the pool. */
void twq_thread_defaults_init(struct twq_thread_defaults *defaults);
void twq_thread_defaults_destroy(struct twq_thread_defaults *defaults);

/* A thread attaches itself first, and is joined once its main function is sure to return. */
int twq_thread_start(struct twq_thread *thread, const struct twq_thread_request *request);
void twq_thread_attach(struct twq_thread *thread);
void twq_thread_join(struct twq_thread *thread);
static inline int twq_thread_id(void);
/* Whether a thread is on a CPU or waits for one. It may sleep, and the thread may be gone. */
bool twq_thread_is_runnable(int thread_id);
/* Has the calling thread's timed parks end as soon after their deadline as they can. */
static inline void twq_be_punctual(void);

/* For the calling thread. The second puts its CPUs right if the system has changed them since. */
int twq_thread_place(struct twq_thread *thread, const struct twq_placement *placement,
		     const char **failed_key);
static inline void twq_thread_check_cpus(struct twq_thread *thread);

/* Whether the calling thread has too little stack left to run a task inside another. */
bool twq_stack_is_low(void);
/* Calls @fn so that an exception that leaves it ends the program, whoever might catch it. */
long twq_call_guarded(twq_fn fn, void *arg);

/* Calls a task's function, where the system's checks on locking can see it. */
static inline long twq_invoke(struct twq_pool *pool, twq_fn fn, void *arg);
/* Tells those checks that the caller might wait for all of @pool, or else for a call of @fn. */
static inline void twq_might_wait_for(struct twq_pool *pool, twq_fn fn);

/* Has twq_run_deferred() called after @delay on a thread that can sleep. The caller cannot. */
static inline void twq_defer(struct twq_deferral *deferral, int64_t delay);
static inline void twq_run_deferred(struct twq_deferral *deferral);

/*
 * Likewise for twq_run_watchdog(), in a shell that can do that without a thread for each pool. In any
 * other, arming returns false. Stopping waits for a call that is under way.
 */
static inline void twq_watchdog_init(struct twq_watchdog *watchdog);
static inline bool twq_watchdog_arm(struct twq_watchdog *watchdog, int64_t delay);
static inline void twq_watchdog_stop(struct twq_watchdog *watchdog);
static inline void twq_run_watchdog(struct twq_watchdog *watchdog);

/* A stack of contexts for each thread, twq's own or not. */
static inline void twq_context_push(struct twq_context *context);
static inline void twq_context_pop(struct twq_context *context);
static inline struct twq_context *twq_context_top(void);

static inline void twq_cpu_relax(void);
/* A hint; @address may be anything. */
static inline void twq_prefetch_write(const void *address);
static inline void twq_between_tasks(void);
static inline void twq_yield(void);
static inline bool twq_has_other_cpus(void);
static inline unsigned int twq_usable_cpus(void);

static inline int64_t twq_now(void);
/* Cheaper, good to some milliseconds, and from an origin of its own. */
static inline int64_t twq_coarse_now(void);
static inline uint64_t twq_divide(uint64_t dividend, uint64_t divisor);

/* Zeroed, and aligned to 32 bytes and for twq_cache_aligned. May sleep. */
static inline void *twq_alloc(size_t size);
static inline void twq_free(void *memory);

/* Likewise, but for arrays that may be large, and not zeroed or aligned. */
static inline void *twq_alloc_array(size_t count, size_t size);
static inline void twq_free_array(void *memory, size_t count, size_t size);

static inline void twq_log(const char *pool, const char *line);
static inline void twq_log_stack(int thread_id);
static inline void twq_name_function(char *name, size_t size, twq_fn fn);

/* A group's descriptor, in a shell that has those. */
static inline void twq_fd_set_readable(int fd, bool readable);
static inline void twq_fd_close(int fd);

/*
 * The shell's part in a pool's life. It may refuse settings that it cannot honour. It is told when
 * the pool has a name, and when it has terminated, and may keep what it likes in pool->shell.
 */
static int twq_shell_check(struct twq_pool *pool, const struct twq_config *config,
			   struct twq_error *error);
static void twq_shell_add(struct twq_pool *pool);
static void twq_shell_remove(struct twq_pool *pool);
/* Returns false unless the task is one of the shell's own, for which it has a better name. */
static bool twq_shell_name_job(struct twq_pool *pool, const struct twq_task_info *task, char *name,
			       size_t size);

/*
 * The shell's part in workqueues. It is told when a queue has been made, which it may refuse, and
 * when it goes, even if it was refused. It may keep what it likes in wq->shell. Its checks on
 * locking see each call of a function, and each call that might wait for one.
 */
struct twq_work_struct;
struct twq_workqueue_struct;

static int twq_shell_add_workqueue(struct twq_workqueue_struct *wq);
static void twq_shell_remove_workqueue(struct twq_workqueue_struct *wq);
static inline void twq_shell_call_work(struct twq_workqueue_struct *wq,
				       struct twq_work_struct *work,
				       void (*func)(struct twq_work_struct *work));
static inline void twq_shell_wait_for_work(struct twq_work_struct *work);
static inline void twq_shell_wait_for_workqueue(struct twq_workqueue_struct *wq);

/* Has a new pool's threads take after the process, and not after the caller. */
static void twq_shell_share_pool(struct twq_pool *pool);
/* Gives the calling thread a nice level of -20, if it may have that. */
static void twq_shell_raise_priority(void);

/* If the shell has soft interrupts, it answers a raise by calling twq_run_softirq() from one. */
static inline bool twq_shell_has_softirqs(void);
static void twq_shell_raise_softirq(unsigned int group, bool is_highpri);
/* One round of a busy wait for a soft interrupt. */
static inline void twq_shell_await_softirq(void);
static void twq_shell_end_softirqs(void);

/* For a lock of the same class as one that the caller holds. */
static inline void twq_lock_nested(struct twq_lock *lock);
/* A hint, since the caller may be moved at any time. */
static inline unsigned int twq_this_cpu(void);
/* When the current jiffy began, in nanoseconds from an origin of its own. */
static inline int64_t twq_jiffy_time(void);

/*
 * A FIFO in an array of a power of two of entries. The core counts puts and gets from
 * zero and passes the count as @index. It never overfills or overdrains, and it
 * orders a put before the get of that entry.
 */
static inline void twq_fifo_init(struct twq_fifo *fifo, struct twq_entry *slots, unsigned int size);
static inline void twq_fifo_put(struct twq_fifo *fifo, unsigned int index, struct twq_entry entry);
static inline struct twq_entry twq_fifo_get(struct twq_fifo *fifo, unsigned int index);
static inline struct twq_entry *twq_fifo_slot(struct twq_fifo *fifo, unsigned int index);

#endif
