/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The simulator's port. Each run has it behave as the kernel's does, or as userspace's. */
#ifndef SIM_PORT_H
#define SIM_PORT_H

#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <twq/core/base.h>

#include "shell.h"

#define TWQ_MAX_WORKERS 4096U
#define TWQ_MAX_QUEUE (1U << 20)
#define TWQ_MAX_STACK_KIB (sim.traits.kernel ? 0U : 1U << 20)
#define TWQ_QUEUE_MAY_GROW (!sim.traits.kernel)
#define TWQ_MAX_INLINE_DEPTH (sim.traits.inline_depth)
#define TWQ_DEFAULT_STALL_NS 0
#define TWQ_ALWAYS_TIME_TASKS (sim.traits.kernel)
#define TWQ_HAS_ATOMIC_CONTEXT (sim.traits.kernel)
#define TWQ_RELEASE_MAKES_CALL (!sim.traits.other_cpus)

#define twq_might_sleep() sim_might_sleep(__func__)
#define twq_trace(event, ...) model_trace_##event(__VA_ARGS__)
#define twq_on_unwind(handler) __attribute__((__cleanup__(handler)))
#define twq_cache_aligned __aligned(64)
#define twq_lock_init(lock) sim_lock_init(lock, #lock)
#define twq_mutex_init(mutex) ((mutex)->holder = NULL)
#define twq_assert(condition) expect(condition, "%s() finds %s false", __func__, #condition)
#define twq_assert_held(lock) twq_assert(sim.observing || (lock)->holder == sim.self)
#define twq_assert_mutex_held(mutex) twq_assert((mutex)->holder == sim.self)

#define sim_at(step) (sim.where = __func__, step)
#define twq_load(p) (sim_at(sim_step("a load")), *(p))
/* A look by the model must not clear a hint that the core should have cleared itself. */
#define twq_store(p, v)                              \
	({                                           \
		__auto_type store_to = (p);          \
		typeof(*store_to) stored = (v);      \
		if (!sim.observing) {                \
			sim_at(sim_step("a store")); \
			*store_to = stored;          \
			sim_stored(store_to);        \
		}                                    \
	})
#define twq_load_acquire(p) twq_load(p)
#define twq_store_release(p, v) twq_store(p, v)

struct twq_mutex {
	struct sim_thread *holder;
};

struct twq_wakeup {
	const struct twq_parker *parker;
};

struct twq_thread_defaults {
};

struct twq_thread {
	void (*main)(struct twq_thread *thread);
	struct sim_thread *attached;
};

struct twq_context {
	struct twq_context *outer;
};

struct twq_watchdog {
	int64_t time;
	unsigned int threads; /* one waits for @time, and others may still be in a call */
	bool is_stopped;
};

struct twq_deferral {
	int64_t time;
};

/* Like a kfifo it counts for itself, and so can tell when the core miscounts. */
struct twq_fifo {
	struct twq_entry *slots;
	unsigned int size, puts, gets;
};

#include <twq/core/port.h>

static inline void twq_lock(struct twq_lock *lock)
{
	sim_lock(lock);
}

static inline void twq_unlock(struct twq_lock *lock)
{
	sim_unlock(lock);
}

static inline void twq_mutex_lock(struct twq_mutex *mutex)
{
	sim_might_sleep("a mutex");
	sim_step("a mutex");
	while (mutex->holder)
		sim_block(mutex, TWQ_FOREVER);
	mutex->holder = sim.self;
}

static inline void twq_mutex_unlock(struct twq_mutex *mutex)
{
	twq_assert_mutex_held(mutex);
	mutex->holder = NULL;
	sim_unblock(mutex);
}

static inline unsigned long twq_atomic_cas_long(unsigned long *word, unsigned long old,
						unsigned long value)
{
	sim_step("a compare-and-swap");
	if (*word != old)
		return *word;
	*word = value;
	sim_stored(word);
	return old;
}

static inline unsigned int sim_replace(unsigned int *word, unsigned int value)
{
	unsigned int old = *word;

	*word = value;
	sim_stored(word);
	return old;
}

static inline unsigned int twq_atomic_add(unsigned int *word, int delta)
{
	sim_step("an add");
	return sim_replace(word, *word + delta);
}

static inline unsigned int twq_atomic_swap(unsigned int *word, unsigned int value)
{
	sim_step("a swap");
	return sim_replace(word, value);
}

static inline unsigned int twq_atomic_cas(unsigned int *word, unsigned int old, unsigned int value)
{
	sim_step("a compare-and-swap");
	return *word == old ? sim_replace(word, value) : *word;
}

static inline void twq_fence(void)
{
}

bool twq_can_fence_others(void)
{
	return !sim.traits.kernel;
}

bool twq_fence_others(void)
{
	return !sim.traits.kernel && !sim_fault("fencing other threads");
}

static inline void twq_parker_init(struct twq_parker *parker)
{
	*parker = (struct twq_parker){ .owner = sim.self };
}

static inline void twq_park(struct twq_parker *parker, int64_t deadline, enum twq_signals signals)
{
	sim_park(parker, deadline, signals == TWQ_INTERRUPTIBLE);
}

static inline struct twq_wakeup twq_unpark(struct twq_parker *parker)
{
	return (struct twq_wakeup){ sim_unpark(parker) ? parker : NULL };
}

static inline void twq_wake(struct twq_wakeup wakeup)
{
	if (wakeup.parker) {
		sim_step("a wake-up");
		sim_unblock(wakeup.parker);
	}
}

static inline bool twq_signal_pending(void)
{
	return sim.self->signalled;
}

void twq_thread_defaults_init(struct twq_thread_defaults *defaults)
{
}

void twq_thread_defaults_destroy(struct twq_thread_defaults *defaults)
{
}

int twq_thread_start(struct twq_thread *thread, const struct twq_thread_request *request)
{
	const struct twq_hooks *hooks = request->hooks;

	thread->main = request->main;
	if (hooks && hooks->start_thread)
		return hooks->start_thread(hooks->context, request->suffix, thread);
	return shell_start_thread(NULL, request->suffix, thread);
}

void twq_thread_attach(struct twq_thread *thread)
{
	thread->attached = sim.self;
}

void twq_thread_join(struct twq_thread *thread)
{
	sim_join(thread->attached);
}

static inline int twq_thread_id(void)
{
	return sim.self->id;
}

int twq_thread_place(struct twq_thread *thread, const struct twq_placement *placement,
		     const char **failed_key)
{
	*failed_key = "nice";
	return sim_fault("placing a thread") ? -EACCES : 0;
}

static inline void twq_thread_check_cpus(struct twq_thread *thread)
{
}

bool twq_thread_is_runnable(int thread_id)
{
	return !sim_fault("asking about a thread") && (sim.runnable & BIT(thread_id));
}

bool twq_stack_is_low(void)
{
	return (char *)__builtin_frame_address(0) < sim_stack(sim.self->id) + SIM_STACK_SIZE / 4;
}

static inline void twq_watchdog_init(struct twq_watchdog *watchdog)
{
}

static void sim_run_watchdog(void *arg)
{
	struct twq_watchdog *watchdog = arg;

	if (!watchdog->is_stopped)
		sim_block(&watchdog->time, watchdog->time);
	if (!watchdog->is_stopped)
		twq_run_watchdog(watchdog);
	watchdog->threads--;
	sim_unblock(&watchdog->threads);
}

static inline bool twq_watchdog_arm(struct twq_watchdog *watchdog, int64_t delay)
{
	if (sim.traits.kernel) {
		watchdog->time = sim.now + delay;
		watchdog->threads++;
		sim_spawn("watchdog", sim_run_watchdog, watchdog)->detached = true;
	}
	return sim.traits.kernel;
}

static inline void twq_watchdog_stop(struct twq_watchdog *watchdog)
{
	watchdog->is_stopped = true;
	sim_unblock(&watchdog->time);
	while (watchdog->threads)
		sim_block(&watchdog->threads, TWQ_FOREVER);
}

static inline long twq_invoke(struct twq_pool *pool, twq_fn fn, void *arg)
{
	return fn(arg);
}

static inline void twq_might_wait_for(struct twq_pool *pool, twq_fn fn)
{
}

long twq_call_guarded(twq_fn fn, void *arg)
{
	return fn(arg);
}

static void sim_run_deferred(void *deferral)
{
	sim_block(deferral, ((struct twq_deferral *)deferral)->time);
	twq_run_deferred(deferral);
}

static inline void twq_defer(struct twq_deferral *deferral, int64_t delay)
{
	deferral->time = sim.now + delay;
	sim_spawn("deferred", sim_run_deferred, deferral)->detached = true;
}

static inline void twq_context_push(struct twq_context *context)
{
	context->outer = sim.self->context;
	sim.self->context = context;
}

static inline void twq_context_pop(struct twq_context *context)
{
	expect(sim.self->context == context, "frames are left out of order");
	sim.self->context = context->outer;
}

static inline struct twq_context *twq_context_top(void)
{
	return sim.self->context;
}

/* Long enough that a spin takes a turn or two. */
static inline void twq_cpu_relax(void)
{
	if (sim.traits.has_caches)
		caches_work(SIM_PAUSE_NS);
	else
		sim_spend(12 * TWQ_USEC);
}

static inline void twq_prefetch_write(const void *address)
{
}

static inline void twq_be_punctual(void)
{
}

static inline void twq_between_tasks(void)
{
	sim_might_sleep("a yield");
	sim.self->has_offered_cpu = true;
}

static inline void twq_yield(void)
{
	twq_cpu_relax();
}

static inline bool twq_has_other_cpus(void)
{
	return sim.traits.other_cpus;
}

static inline unsigned int twq_usable_cpus(void)
{
	return sim.traits.cpus ?: 1U + sim.traits.other_cpus;
}

static inline int64_t twq_now(void)
{
	if (!sim.observing)
		sim_spend(sim.traits.tick);
	return sim.now;
}

static inline int64_t twq_coarse_now(void)
{
	return (sim.now & -SIM_COARSE_TICK_NS) + 1000 * TWQ_SEC;
}

static inline uint64_t twq_divide(uint64_t dividend, uint64_t divisor)
{
	return dividend / divisor;
}

static inline void *twq_alloc(size_t size)
{
	return sim_fault("an allocation") ? NULL : sim_alloc(size, 0);
}

static inline void twq_free(void *memory)
{
	sim_free(memory);
}

static inline void *twq_alloc_array(size_t count, size_t size)
{
	return sim_fault("an allocation") ? NULL : sim_alloc(count * size, 0xa5);
}

static inline void twq_free_array(void *memory, size_t count, size_t size)
{
	sim_free(memory);
}

static inline void twq_log(const char *pool, const char *line)
{
	sim_might_sleep("logging");
	sim_note("logs: %s", line);
}

static inline void twq_log_stack(int thread_id)
{
}

static inline void twq_name_function(char *name, size_t size, twq_fn fn)
{
	snprintf(name, size, "job");
}

static inline void twq_fd_set_readable(int fd, bool readable)
{
	eventfd_t count;

	if (readable)
		eventfd_write(fd, 1);
	else
		expect(!eventfd_read(fd, &count) && count == 1,
		       "a group's descriptor is out of step");
}

static inline void twq_fd_close(int fd)
{
	close(fd);
}

static inline void twq_fifo_init(struct twq_fifo *fifo, struct twq_entry *slots, unsigned int size)
{
	*fifo = (struct twq_fifo){ .slots = slots, .size = size };
}

static inline struct twq_entry *twq_fifo_slot(struct twq_fifo *fifo, unsigned int index)
{
	return &fifo->slots[index & (fifo->size - 1)];
}

static inline void twq_fifo_put(struct twq_fifo *fifo, unsigned int index, struct twq_entry entry)
{
	expect(index == fifo->puts++ && index - fifo->gets < fifo->size, "the ring overflows");
	*twq_fifo_slot(fifo, index) = entry;
}

static inline struct twq_entry twq_fifo_get(struct twq_fifo *fifo, unsigned int index)
{
	expect(index == fifo->gets++ && index != fifo->puts, "the ring underflows");
	return *twq_fifo_slot(fifo, index);
}

/* So that a trace can say which function of the core takes each step. */
#define twq_lock(...) sim_at(twq_lock(__VA_ARGS__))
#define twq_unlock(...) sim_at(twq_unlock(__VA_ARGS__))
#define twq_atomic_add(...) sim_at(twq_atomic_add(__VA_ARGS__))
#define twq_atomic_swap(...) sim_at(twq_atomic_swap(__VA_ARGS__))
#define twq_atomic_cas(...) sim_at(twq_atomic_cas(__VA_ARGS__))
#define twq_atomic_cas_long(...) sim_at(twq_atomic_cas_long(__VA_ARGS__))
#define twq_park(...) sim_at(twq_park(__VA_ARGS__))
#define twq_unpark(...) sim_at(twq_unpark(__VA_ARGS__))
#define twq_wake(...) sim_at(twq_wake(__VA_ARGS__))

#endif
