/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The kernel port: kthreads, IRQ-safe spinlocks and a kfifo. */
#ifndef TWQ_KERNEL_PORT_H
#define TWQ_KERNEL_PORT_H

#include <linux/hrtimer.h>
#include <linux/kfifo.h>
#include <linux/log2.h>
#include <linux/math64.h>
#include <linux/mutex.h>
#include <linux/pid_namespace.h>
#include <linux/prefetch.h>
#include <linux/sched/debug.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>
#include <linux/slab.h>
#include <linux/spinlock.h>
#include <linux/string.h>
#include <linux/workqueue.h>

#include <twq/core/base.h>

#include "port/memory.h"
#include "trace.h"

#define TWQ_MAX_WORKERS 4096U
#define TWQ_MAX_QUEUE (1U << 20)
#define TWQ_MAX_STACK_KIB 0U
#define TWQ_QUEUE_MAY_GROW false
#define TWQ_MAX_INLINE_DEPTH 4
#define TWQ_DEFAULT_STALL_NS (30 * TWQ_SEC)
#define TWQ_ALWAYS_TIME_TASKS true
#define TWQ_HAS_ATOMIC_CONTEXT true
#define TWQ_RELEASE_MAKES_CALL false

/* Only the assertion: a reschedule point would be a call on every submit. */
#define twq_might_sleep() __might_sleep(__FILE__, __LINE__)
#define twq_trace(event, pool, ...) trace_twq_##event(pool, __VA_ARGS__)

/* The kernel does not unwind. */
#define twq_on_unwind(...) __maybe_unused

#define twq_cache_aligned ____cacheline_aligned_in_smp

#define twq_lock_init(lock) spin_lock_init(&(lock)->spinlock)
#define twq_mutex_init(lock) mutex_init(&(lock)->mutex)
#define twq_assert(condition) lockdep_assert(condition)
#define twq_assert_held(lock) lockdep_assert_held(&(lock)->spinlock)
#define twq_assert_mutex_held(lock) lockdep_assert_held(&(lock)->mutex)
#define twq_load(p) READ_ONCE(*(p))
#define twq_store(p, v) WRITE_ONCE(*(p), v)
/* Each use in the core says what it pairs with. */
#define twq_load_acquire(p) smp_load_acquire(p)
/* Likewise. */
#define twq_store_release(p, v) smp_store_release(p, v)

struct twq_lock {
	spinlock_t spinlock; /* what it covers is said where it is used */
	unsigned long flags;
};

struct twq_mutex {
	struct mutex mutex; /* likewise */
};

struct twq_parker {
	struct task_struct *task;
	unsigned int unparked;
};

struct twq_wakeup {
	struct task_struct *task;
};

struct twq_thread_defaults {
};

struct twq_thread {
	void (*main)(struct twq_thread *thread);
	struct task_struct *task;
	bool has_nice, has_cpus; /* a setting has replaced the default */
	struct cpumask cpus;
	struct twq_context *innermost; /* if the port started it */
};

struct twq_context {
	struct twq_context *outer;
	struct hlist_node node;
	struct task_struct *task;
};

struct twq_deferral {
	struct delayed_work work;
};

struct twq_watchdog {
	struct delayed_work work;
};

struct twq_fifo {
	DECLARE_KFIFO_PTR(kfifo, struct twq_entry);
	struct twq_entry *slots;
};

#include <twq/core/port.h>

#include "port/checks.h"
#include "port/contexts.h"
#include "port/deferral.h"
#include "port/threads.h"

/*
 * A fair lock would change hands for every task. Staying away for a moment, before
 * joining its queue, lets the holder do many while the lock is in its cache.
 */
static noinline unsigned long twq_lock_contended(struct twq_lock *lock)
{
	unsigned long flags;

	for (int pauses = 4; pauses <= 64; pauses *= 2) {
		for (int i = 0; i < pauses; i++)
			cpu_relax();
		if (spin_trylock_irqsave(&lock->spinlock, flags))
			return flags;
	}
	spin_lock_irqsave(&lock->spinlock, flags);
	return flags;
}

static inline void twq_lock(struct twq_lock *lock) __acquires(&lock->spinlock)
{
	unsigned long flags;

	/* Lockdep learns no order from a trylock. */
	if (IS_ENABLED(CONFIG_LOCKDEP))
		spin_lock_irqsave(&lock->spinlock, flags);
	else if (unlikely(!spin_trylock_irqsave(&lock->spinlock, flags)))
		flags = twq_lock_contended(lock);
	lock->flags = flags;
}

static inline void twq_unlock(struct twq_lock *lock) __releases(&lock->spinlock)
{
	spin_unlock_irqrestore(&lock->spinlock, lock->flags);
}

static inline void twq_mutex_lock(struct twq_mutex *mutex)
{
	mutex_lock(&mutex->mutex);
}

static inline void twq_mutex_unlock(struct twq_mutex *mutex)
{
	mutex_unlock(&mutex->mutex);
}

/* Plain words, because some are in public structs, which hold no kernel types. */
static inline unsigned int twq_atomic_add(unsigned int *word, int delta)
{
	return atomic_fetch_add(delta, (atomic_t *)word);
}

static inline unsigned int twq_atomic_swap(unsigned int *word, unsigned int value)
{
	return xchg(word, value);
}

static inline unsigned int twq_atomic_cas(unsigned int *word, unsigned int old, unsigned int value)
{
	return cmpxchg(word, old, value);
}

static inline unsigned long twq_atomic_cas_long(unsigned long *word, unsigned long old,
						unsigned long value)
{
	return cmpxchg(word, old, value);
}

static inline void twq_fence(void)
{
	/* Each use in the core says what it orders. */
	smp_mb();
}

/* A module could only interrupt every CPU, isolated ones too. */
bool twq_can_fence_others(void)
{
	return false;
}

bool twq_fence_others(void)
{
	return false;
}

static inline void twq_parker_init(struct twq_parker *parker)
{
	*parker = (struct twq_parker){ .task = current };
}

static inline void twq_park(struct twq_parker *parker, int64_t deadline, enum twq_signals signals)
{
	/* An idle sleep adds nothing to the load average and raises no hung-task report. */
	static const unsigned int states[] = {
		[TWQ_UNINTERRUPTIBLE] = TASK_IDLE,
		[TWQ_INTERRUPTIBLE] = TASK_INTERRUPTIBLE,
		[TWQ_WATCHED] = TASK_UNINTERRUPTIBLE,
	};
	ktime_t expires = ns_to_ktime(deadline);

	set_current_state(states[signals]);
	if (!READ_ONCE(parker->unparked))
		schedule_hrtimeout_range(deadline == TWQ_FOREVER ? NULL : &expires,
					 current->timer_slack_ns, HRTIMER_MODE_ABS);
	__set_current_state(TASK_RUNNING);
	xchg(&parker->unparked, 0);
}

static inline struct twq_wakeup twq_unpark(struct twq_parker *parker)
{
	struct twq_wakeup wakeup = { get_task_struct(parker->task) };

	xchg(&parker->unparked, 1);
	return wakeup;
}

static inline void twq_wake(struct twq_wakeup wakeup)
{
	wake_up_process(wakeup.task);
	put_task_struct(wakeup.task);
}

static inline bool twq_signal_pending(void)
{
	return signal_pending(current);
}

static inline void twq_cpu_relax(void)
{
	cpu_relax();
}

static inline void twq_prefetch_write(const void *address)
{
	prefetchw(address);
}

static inline void twq_be_punctual(void)
{
	current->timer_slack_ns = 1;
}

static inline void twq_between_tasks(void)
{
	if (need_resched())
		cond_resched();
}

static inline unsigned int twq_usable_cpus(void)
{
	return num_online_cpus();
}

static inline void twq_yield(void)
{
	cond_resched();
}

static inline bool twq_has_other_cpus(void)
{
	return num_online_cpus() > 1;
}

static inline int64_t twq_now(void)
{
	return ktime_get_ns();
}

static inline int64_t twq_coarse_now(void)
{
	return get_jiffies_64() * TICK_NSEC;
}

static inline uint64_t twq_divide(uint64_t dividend, uint64_t divisor)
{
	return div64_u64(dividend, divisor);
}

static inline void *twq_alloc(size_t size)
{
	/* kmalloc() aligns a power of two to its size. */
	return kzalloc(roundup_pow_of_two(size), TWQ_GFP);
}

static inline void twq_free(void *memory)
{
	kfree(memory);
}

/* kfifo_alloc() would need contiguous pages. */
static inline void *twq_alloc_array(size_t count, size_t size)
{
	return twq_memory_suffices(array_size(count, size)) ? kvmalloc_array(count, size, TWQ_GFP) :
							      NULL;
}

static inline void twq_free_array(void *memory, size_t count, size_t size)
{
	kvfree(memory);
}

static inline void twq_log_stack(int thread_id)
{
	struct task_struct *task;

	rcu_read_lock();
	task = twq_find_thread(thread_id);
	if (task)
		sched_show_task(task);
	rcu_read_unlock();
}

static inline void twq_name_function(char *name, size_t size, twq_fn fn)
{
	snprintf(name, size, "%ps", fn);
}

/* No group has a descriptor here. */
static inline void twq_fd_set_readable(int fd, bool readable)
{
}

static inline void twq_fd_close(int fd)
{
}

static inline void twq_log(const char *pool, const char *line)
{
	pr_warn("twq: %s: %s\n", pool, line);
}

static inline void twq_fifo_init(struct twq_fifo *fifo, struct twq_entry *slots, unsigned int size)
{
	fifo->slots = slots;
	WARN_ON_ONCE(kfifo_init(&fifo->kfifo, slots, size * sizeof(*slots)));
}

/* The kfifo's own indices keep step with the core's. */
static inline void twq_fifo_put(struct twq_fifo *fifo, unsigned int index, struct twq_entry entry)
{
	WARN_ON_ONCE(!kfifo_put(&fifo->kfifo, entry));
}

static inline struct twq_entry twq_fifo_get(struct twq_fifo *fifo, unsigned int index)
{
	struct twq_entry entry = {};

	WARN_ON_ONCE(!kfifo_get(&fifo->kfifo, &entry));
	return entry;
}

/* Editing an entry in place is the one thing for which kfifo has no call. */
static inline struct twq_entry *twq_fifo_slot(struct twq_fifo *fifo, unsigned int index)
{
	return &fifo->slots[index & (kfifo_size(&fifo->kfifo) - 1)];
}

#endif
