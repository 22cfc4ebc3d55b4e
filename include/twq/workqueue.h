/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Linux's workqueue interface, on twq's shared workers. The kernel has the same. */

/**
 * DOC: Workqueues
 *
 * Each name here is Linux's with the prefix ``twq_`` or ``TWQ_``, and takes the same arguments.
 * In userspace, define %TWQ_LINUX_NAMES before including this file to have them without it too.
 *
 * Delays are in jiffies. In userspace a jiffy is a millisecond.
 *
 * The shared queues need no set-up. They are twq_system_wq (also called twq_system_percpu_wq),
 * twq_system_highpri_wq, twq_system_long_wq, twq_system_unbound_wq (also called
 * twq_system_dfl_wq), twq_system_freezable_wq, twq_system_power_efficient_wq,
 * twq_system_freezable_power_efficient_wq, twq_system_bh_wq and twq_system_bh_highpri_wq.
 */
#ifndef TWQ_WORKQUEUE_H
#define TWQ_WORKQUEUE_H

#ifdef __KERNEL__
#include <linux/container_of.h>
#include <linux/jiffies.h>
#include <linux/lockdep.h>

#include <twq/kernel.h>
#endif

#include <twq/twq.h>

#ifdef __cplusplus
extern "C" {
#endif

struct twq_work_struct;
struct twq_workqueue_struct;

/**
 * typedef twq_work_func_t - a work item's function
 * @work: the item, which is no longer pending; the function may queue, initialise or free it
 */
typedef void (*twq_work_func_t)(struct twq_work_struct *work);

/**
 * struct twq_work_struct - a work item, usually a member of the caller's own struct
 * @func: what it runs
 */
struct twq_work_struct {
	twq_work_func_t func;
	/* private: */
	unsigned int state, queue_id;
	struct twq_link link;
#if defined(__KERNEL__) && defined(CONFIG_LOCKDEP)
	struct lockdep_map lockdep_map;
#endif
};

/**
 * struct twq_delayed_work - a work item that can be queued after a delay
 * @work: the item, which its function is given
 */
struct twq_delayed_work {
	struct twq_work_struct work;
	/* private: */
	struct twq_heap_node node;
};

/**
 * enum twq_wq_flags - what kind of queue to make
 * @TWQ_WQ_BH: in the kernel its items run in a soft interrupt, and must not sleep; it goes with no
 *	flag but %TWQ_WQ_HIGHPRI
 * @TWQ_WQ_UNBOUND: its work spreads to other groups of CPUs, and max_active counts them all
 * @TWQ_WQ_FREEZABLE: in the kernel it starts no new work while the system is suspended
 * @TWQ_WQ_MEM_RECLAIM: it owns a thread, and so makes progress when no other can be started
 * @TWQ_WQ_HIGHPRI: it has workers apart from ordinary queues, at nice -20 where that is allowed
 * @TWQ_WQ_CPU_INTENSIVE: it has workers apart from ordinary queues, and so keeps none waiting
 * @TWQ_WQ_SYSFS: in the kernel it is shown in /sys/module/twq/workqueues
 * @TWQ_WQ_POWER_EFFICIENT: changes nothing, since the scheduler places every worker
 * @TWQ_WQ_PERCPU: the default, which is the opposite of %TWQ_WQ_UNBOUND
 */
enum twq_wq_flags {
	TWQ_WQ_BH = 1 << 0,
	TWQ_WQ_UNBOUND = 1 << 1,
	TWQ_WQ_FREEZABLE = 1 << 2,
	TWQ_WQ_MEM_RECLAIM = 1 << 3,
	TWQ_WQ_HIGHPRI = 1 << 4,
	TWQ_WQ_CPU_INTENSIVE = 1 << 5,
	TWQ_WQ_SYSFS = 1 << 6,
	TWQ_WQ_POWER_EFFICIENT = 1 << 7,
	TWQ_WQ_PERCPU = 1 << 8,
};

#define TWQ_WQ_MAX_ACTIVE 512
#define TWQ_WQ_UNBOUND_MAX_ACTIVE TWQ_WQ_MAX_ACTIVE
#define TWQ_WQ_DFL_ACTIVE 256

#define TWQ_WORK_BUSY_PENDING 1U
#define TWQ_WORK_BUSY_RUNNING 2U

#ifdef __KERNEL__
#define TWQ_HZ HZ
#define twq_container_of(pointer, type, member) container_of(pointer, type, member)
#else
#define TWQ_HZ 1000
#define twq_container_of(pointer, type, member) \
	((type *)(void *)((char *)(pointer)-offsetof(type, member)))
#endif

/* clang-format off */
#if defined(__KERNEL__) && defined(CONFIG_LOCKDEP)
#define TWQ_STATIC_WORK_CLASS(name) STATIC_LOCKDEP_MAP_INIT("(twq_work)" #name, &(name))
#define twq_init_work_class(item, name) \
	({ \
		static struct lock_class_key twq_key; \
		lockdep_init_map(&(item)->lockdep_map, name, &twq_key, 0); \
	})
#else
#define TWQ_STATIC_WORK_CLASS(...)
#define twq_init_work_class(item, ...) ((void)(item))
#endif

#define TWQ___WORK_INITIALIZER(name, fn) { (fn), 0, 0, { NULL, NULL }, TWQ_STATIC_WORK_CLASS(name) }
#define TWQ___DELAYED_WORK_INITIALIZER(name, fn, ...) \
	{ TWQ___WORK_INITIALIZER((name).work, fn), { NULL, { { NULL, NULL } }, 0, 0 } }
/* clang-format on */

static inline struct twq_work_struct *twq_reset_work(struct twq_work_struct *work,
						     twq_work_func_t fn)
{
	work->func = fn;
	work->state = 0;
	return work;
}

/**
 * TWQ_INIT_WORK() - make a work item ready for use
 * @item: points to one that is not pending
 * @fn: its function
 *
 * TWQ_INIT_DELAYED_WORK() is the same for a &struct twq_delayed_work. Both have a form that ends in
 * _ONSTACK. TWQ_INIT_DEFERRABLE_WORK() makes an ordinary delayed item.
 *
 * Context: Any context.
 */
#define TWQ_INIT_WORK(item, fn)                                              \
	do {                                                                 \
		struct twq_work_struct *twq_item = twq_reset_work(item, fn); \
		twq_init_work_class(twq_item, "(twq_work)" #item);           \
	} while (0)

#define TWQ_INIT_DELAYED_WORK(item, fn) TWQ_INIT_WORK(&(item)->work, fn)
#define TWQ_INIT_DEFERRABLE_WORK(item, fn) TWQ_INIT_DELAYED_WORK(item, fn)
#define TWQ_INIT_WORK_ONSTACK(item, fn) TWQ_INIT_WORK(item, fn)
#define TWQ_INIT_DELAYED_WORK_ONSTACK(item, fn) TWQ_INIT_DELAYED_WORK(item, fn)
#define TWQ_INIT_DEFERRABLE_WORK_ONSTACK(item, fn) TWQ_INIT_DELAYED_WORK(item, fn)
#define twq_destroy_work_on_stack(item) ((void)(item))
#define twq_destroy_delayed_work_on_stack(item) ((void)(item))

/**
 * TWQ_DECLARE_WORK() - define a work item that is ready for use
 * @name: of the variable
 * @fn: its function
 *
 * TWQ_DECLARE_DELAYED_WORK() and TWQ_DECLARE_DEFERRABLE_WORK() define a &struct twq_delayed_work.
 */
#define TWQ_DECLARE_WORK(name, fn) struct twq_work_struct name = TWQ___WORK_INITIALIZER(name, fn)
#define TWQ_DECLARE_DELAYED_WORK(name, fn) \
	struct twq_delayed_work name = TWQ___DELAYED_WORK_INITIALIZER(name, fn, 0)
#define TWQ_DECLARE_DEFERRABLE_WORK(name, fn) TWQ_DECLARE_DELAYED_WORK(name, fn)

/**
 * twq_from_work - the struct of which a work item is a member
 * @variable: a pointer of the type that is wanted
 * @item: points to the item
 * @member: its name in that struct
 */
#define twq_from_work(variable, item, member) \
	twq_container_of(item, __typeof__(*(variable)), member)

/**
 * twq_to_delayed_work - the delayed item of which a function was given the work member
 * @work: that member
 *
 * Context: Any context.
 * Return: the delayed item.
 */
static inline struct twq_delayed_work *twq_to_delayed_work(struct twq_work_struct *work)
{
	return twq_container_of(work, struct twq_delayed_work, work);
}

/**
 * twq_alloc_workqueue() - make a queue
 * @format: its name, as for printf(); it need not be unique, and is cut to 31 bytes
 * @flags: any of &enum twq_wq_flags
 * @max_active: how many of its items may run at once in each group of CPUs, or with
 *	%TWQ_WQ_UNBOUND in all; 0 means %TWQ_WQ_DFL_ACTIVE, and the most is %TWQ_WQ_MAX_ACTIVE
 * @...: for @format
 *
 * twq_create_workqueue(), twq_create_singlethread_workqueue() and
 * twq_create_freezable_workqueue() take only a name, and imply %TWQ_WQ_MEM_RECLAIM.
 *
 * Context: May sleep.
 * Return: the queue, or NULL for want of memory or of a thread, or for bad @flags, which is logged.
 */
__attribute__((__format__(__printf__, 1, 4))) struct twq_workqueue_struct *
twq_alloc_workqueue(const char *format, unsigned int flags, int max_active, ...);

/**
 * twq_alloc_ordered_workqueue() - make a queue that runs one item at a time, in the order queued
 * @format: its name, as for twq_alloc_workqueue()
 * @flags: any of &enum twq_wq_flags
 * @...: for @format
 *
 * Context: May sleep.
 * Return: as twq_alloc_workqueue().
 */
__attribute__((__format__(__printf__, 1, 3))) struct twq_workqueue_struct *
twq_alloc_ordered_workqueue(const char *format, unsigned int flags, ...);

#define twq_create_workqueue(name) twq_alloc_workqueue("%s", TWQ_WQ_MEM_RECLAIM, 1, name)
#define twq_create_singlethread_workqueue(name) \
	twq_alloc_ordered_workqueue("%s", TWQ_WQ_MEM_RECLAIM, name)
#define twq_create_freezable_workqueue(name) \
	twq_alloc_ordered_workqueue("%s", TWQ_WQ_MEM_RECLAIM | TWQ_WQ_FREEZABLE, name)

/**
 * twq_destroy_workqueue() - drain a queue, and free it
 * @wq: the queue, or NULL
 *
 * Delayed items should be cancelled first. Any whose time has not come is cancelled here, and
 * that is logged.
 *
 * Context: May sleep.
 */
void twq_destroy_workqueue(struct twq_workqueue_struct *wq);

/**
 * twq_workqueue_set_max_active() - change how many of a queue's items may run at once
 * @wq: a queue that is neither ordered nor %TWQ_WQ_BH
 * @max_active: as for twq_alloc_workqueue(), but at least 1
 *
 * Context: May sleep.
 */
void twq_workqueue_set_max_active(struct twq_workqueue_struct *wq, int max_active);

/**
 * twq_system_workqueue() - what twq_system_wq and the names of the other shared queues stand for
 * @index: which of them
 *
 * Context: Any context.
 * Return: the queue, or NULL if there is no such index.
 */
struct twq_workqueue_struct *twq_system_workqueue(unsigned int index);

#define twq_system_wq twq_system_workqueue(0)
#define twq_system_highpri_wq twq_system_workqueue(1)
#define twq_system_long_wq twq_system_workqueue(2)
#define twq_system_unbound_wq twq_system_workqueue(3)
#define twq_system_freezable_wq twq_system_workqueue(4)
#define twq_system_power_efficient_wq twq_system_workqueue(5)
#define twq_system_freezable_power_efficient_wq twq_system_workqueue(6)
#define twq_system_bh_wq twq_system_workqueue(7)
#define twq_system_bh_highpri_wq twq_system_workqueue(8)
#define twq_system_percpu_wq twq_system_wq
#define twq_system_dfl_wq twq_system_unbound_wq

/**
 * twq_queue_work() - have a work item run, unless it is pending already
 * @wq: the queue
 * @work: the item
 *
 * Either way, a run starts after this call and sees what the caller wrote before it, unless the
 * item is cancelled or disabled. If the item is running for this queue, that run ends first.
 * twq_schedule_work() is this call on twq_system_wq.
 *
 * Context: Any context.
 * Return: false if it was pending or is disabled.
 */
bool twq_queue_work(struct twq_workqueue_struct *wq, struct twq_work_struct *work);

/**
 * twq_queue_delayed_work() - have a work item queued after a delay, unless it is pending already
 * @wq: the queue
 * @dwork: the item, which is pending from now on
 * @delay: at least so many jiffies; with 0 it is queued at once
 *
 * twq_schedule_delayed_work() is this call on twq_system_wq.
 *
 * Context: Any context.
 * Return: false if it was pending or is disabled.
 */
bool twq_queue_delayed_work(struct twq_workqueue_struct *wq, struct twq_delayed_work *dwork,
			    unsigned long delay);

/**
 * twq_mod_delayed_work() - twq_queue_delayed_work(), but a pending item gets the new delay
 * @wq: the queue
 * @dwork: the item; if it is disabled, nothing happens
 * @delay: in jiffies
 *
 * Context: Any context.
 * Return: true if it was pending.
 */
bool twq_mod_delayed_work(struct twq_workqueue_struct *wq, struct twq_delayed_work *dwork,
			  unsigned long delay);

static inline bool twq_schedule_work(struct twq_work_struct *work)
{
	return twq_queue_work(twq_system_wq, work);
}

static inline bool twq_schedule_delayed_work(struct twq_delayed_work *dwork, unsigned long delay)
{
	return twq_queue_delayed_work(twq_system_wq, dwork, delay);
}

/**
 * twq_work_pending() - whether a work item is queued or delayed, and has yet to start
 * @work: the item; twq_delayed_work_pending() takes a delayed one
 *
 * Context: Any context.
 * Return: true if so.
 */
bool twq_work_pending(const struct twq_work_struct *work);

#define twq_delayed_work_pending(dwork) twq_work_pending(&(dwork)->work)

/**
 * twq_work_busy() - whether a work item is pending or running
 * @work: the item
 *
 * Context: Any context.
 * Return: %TWQ_WORK_BUSY_PENDING, %TWQ_WORK_BUSY_RUNNING, both or 0.
 */
unsigned int twq_work_busy(struct twq_work_struct *work);

/**
 * twq_current_work() - the work item whose function the caller is in
 *
 * Context: Any context.
 * Return: the item, or NULL; it is NULL in any interrupt.
 */
struct twq_work_struct *twq_current_work(void);

/**
 * twq_current_is_workqueue_rescuer() - whether the caller is a %TWQ_WQ_MEM_RECLAIM queue's thread
 *
 * Context: Any context.
 * Return: true if so.
 */
bool twq_current_is_workqueue_rescuer(void);

/**
 * twq_flush_work() - wait until a work item has finished the run for which it was last queued
 * @work: the item, whose function may free it meanwhile
 *
 * It does not wait for an item that is still delayed, or that is queued after this call.
 *
 * Context: May sleep.
 * Return: false if there was nothing to wait for.
 */
bool twq_flush_work(struct twq_work_struct *work);

/**
 * twq_flush_delayed_work() - cut a work item's delay short, and then do as twq_flush_work()
 * @dwork: the item
 *
 * Context: May sleep.
 * Return: false if there was nothing to wait for.
 */
bool twq_flush_delayed_work(struct twq_delayed_work *dwork);

/**
 * twq_flush_workqueue() - wait until all that has been queued so far has run
 * @wq: the queue
 *
 * It waits neither for later items nor for those that are still delayed.
 *
 * Context: May sleep.
 */
void twq_flush_workqueue(struct twq_workqueue_struct *wq);

#define twq_flush_scheduled_work() twq_flush_workqueue(twq_system_wq)

/**
 * twq_drain_workqueue() - flush a queue until its items have stopped queueing more
 * @wq: the queue
 *
 * Context: May sleep.
 */
void twq_drain_workqueue(struct twq_workqueue_struct *wq);

/**
 * twq_cancel_work() - cancel a work item that is pending
 * @work: the item, which may still be running afterwards
 *
 * twq_cancel_delayed_work() takes a delayed item. The other calls that cancel, disable and enable
 * have such a form too.
 *
 * Context: Any context.
 * Return: true if it was pending.
 */
bool twq_cancel_work(struct twq_work_struct *work);

/**
 * twq_cancel_work_sync() - twq_cancel_work(), and wait until its function has returned
 * @work: the item, which cannot be queued meanwhile, even by itself
 *
 * Context: May sleep, unless it was last queued with %TWQ_WQ_BH; never a hard interrupt.
 * Return: true if it was pending.
 */
bool twq_cancel_work_sync(struct twq_work_struct *work);

/**
 * twq_disable_work() - twq_cancel_work(), and refuse to queue it until twq_enable_work()
 * @work: the item. Calls nest up to 65,535 deep, and each needs its own twq_enable_work().
 *
 * Context: Any context.
 * Return: true if it was pending.
 */
bool twq_disable_work(struct twq_work_struct *work);

/**
 * twq_disable_work_sync() - twq_disable_work(), and wait until its function has returned
 * @work: the item
 *
 * Context: As twq_cancel_work_sync().
 * Return: true if it was pending.
 */
bool twq_disable_work_sync(struct twq_work_struct *work);

/**
 * twq_enable_work() - undo one twq_disable_work()
 * @work: the item
 *
 * twq_enable_and_queue_work() takes a queue first, and also queues the item if the result is true.
 *
 * Context: Any context.
 * Return: true if it can now be queued.
 */
bool twq_enable_work(struct twq_work_struct *work);

#define twq_cancel_delayed_work(dwork) twq_cancel_work(&(dwork)->work)
#define twq_cancel_delayed_work_sync(dwork) twq_cancel_work_sync(&(dwork)->work)
#define twq_disable_delayed_work(dwork) twq_disable_work(&(dwork)->work)
#define twq_disable_delayed_work_sync(dwork) twq_disable_work_sync(&(dwork)->work)
#define twq_enable_delayed_work(dwork) twq_enable_work(&(dwork)->work)

static inline bool twq_enable_and_queue_work(struct twq_workqueue_struct *wq,
					     struct twq_work_struct *work)
{
	if (!twq_enable_work(work))
		return false;
	twq_queue_work(wq, work);
	return true;
}

/**
 * twq_workqueue_set_bound() - limit how many items twq_queue_work_bounded() lets wait in a queue
 * @wq: the queue
 * @bound: the limit, or 0 for none, which is how a queue starts
 *
 * Linux's calls cannot fail, so the items that they queue are neither refused nor counted.
 *
 * Context: Any context.
 */
void twq_workqueue_set_bound(struct twq_workqueue_struct *wq, unsigned int bound);

/**
 * twq_queue_work_bounded() - twq_queue_work() with back-pressure
 * @wq: the queue
 * @work: the item, which takes up room until it starts or is cancelled
 * @timeout_ns: the longest wait for room; 0, or %TWQ_FOREVER
 *
 * Context: May sleep, unless @timeout_ns is 0.
 * Return: 1 if it was queued; 0 if it was pending or is disabled; -EAGAIN if no room came;
 * or -EDEADLK if the queue is full, the timeout is %TWQ_FOREVER and the caller is an item of @wq.
 */
int twq_queue_work_bounded(struct twq_workqueue_struct *wq, struct twq_work_struct *work,
			   int64_t timeout_ns);

/**
 * struct twq_workqueue_counts - a queue's settings and counters
 * @name: with a question mark for each byte that is not printable ASCII
 * @flags: any of &enum twq_wq_flags
 * @ordered: whether it was made by twq_alloc_ordered_workqueue()
 * @max_active: the limit that is in force
 * @bound: as set by twq_workqueue_set_bound()
 * @delayed: items whose time has not come
 * @waiting: items that are queued
 * @active: items that have a worker
 * @queued: how often an item has been queued. It is the sum of @delayed, @waiting, @active,
 *	@completed and @cancelled.
 * @completed: functions that have returned
 * @cancelled: pending items that were cancelled, or given a new delay
 * @rejected: times that twq_queue_work_bounded() found no room
 * @rescued: items that the queue's own thread has taken
 */
struct twq_workqueue_counts {
	char name[TWQ_NAME_SIZE];
	unsigned int flags;
	bool ordered;
	unsigned int max_active;
	unsigned int bound;
	uint64_t delayed;
	uint64_t waiting;
	uint64_t active;
	uint64_t queued;
	uint64_t completed;
	uint64_t cancelled;
	uint64_t rejected;
	uint64_t rescued;
	/* private: */
	uint64_t reserved[6];
};

/**
 * twq_workqueue_stats() - read a queue's counters
 * @wq: the queue
 * @counts: receives them
 *
 * Context: Any context.
 */
void twq_workqueue_stats(struct twq_workqueue_struct *wq, struct twq_workqueue_counts *counts);

/**
 * twq_workqueues_visit() - read the counters of every queue, the oldest first
 * @visit: is called for each queue. It must not make or destroy a queue, or be the first to use
 *	a shared one.
 * @arg: the second argument of @visit
 *
 * Context: May sleep.
 */
void twq_workqueues_visit(void (*visit)(const struct twq_workqueue_counts *counts, void *arg),
			  void *arg);

#ifdef __KERNEL__
/**
 * twq_devm_work_autocancel - TWQ_INIT_WORK(), and twq_cancel_work_sync() when a device goes
 * @dev: the device; only the kernel has this call
 * @item: points to the item; twq_devm_delayed_work_autocancel() takes a delayed one
 * @fn: its function
 *
 * Context: May sleep.
 * Return: 0 or -ENOMEM.
 */
#define twq_devm_work_autocancel(dev, item, fn)               \
	({                                                    \
		struct twq_work_struct *twq_managed = (item); \
		TWQ_INIT_WORK(twq_managed, fn);               \
		twq_devm_cancel_work(dev, twq_managed);       \
	})

#define twq_devm_delayed_work_autocancel(dev, item, fn) \
	twq_devm_work_autocancel(dev, &(item)->work, fn)

#define twq_jiffies jiffies
#define twq_msecs_to_jiffies(ms) msecs_to_jiffies(ms)
#define twq_usecs_to_jiffies(us) usecs_to_jiffies(us)
#define twq_jiffies_to_msecs(count) jiffies_to_msecs(count)
#else
#define twq_jiffies ((unsigned long)(twq_clock() / TWQ_MSEC))
#define twq_usecs_to_jiffies(us) ((unsigned long)(((uint64_t)(us) + 999) / 1000))
#define twq_jiffies_to_msecs(count) ((unsigned int)(count))

/* As in Linux, a negative time is a very long one. */
static inline unsigned long twq_msecs_to_jiffies(unsigned int ms)
{
	return (int)ms < 0 ? ~0UL / 4 : ms;
}
#endif

#ifdef __cplusplus
}
#endif

#endif

#if defined(TWQ_LINUX_NAMES) && !defined(__KERNEL__)
#include <twq/api/linux_names.h>
#endif
