/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The kernel shell's part in workqueues. <twq/core/port.h> says what each function does. */
#ifndef TWQ_KERNEL_WORKQUEUE_H
#define TWQ_KERNEL_WORKQUEUE_H

#include <linux/interrupt.h>

#include <twq/core/core.h>

#include "workqueue_sysfs.h"

struct twq_workqueue_shell {
	struct kobject *sysfs;
	/* Each queue is a class, since stacked devices of one driver flush each other's queues. */
	struct lock_class_key key;
	struct lockdep_map lockdep_map;
	char lock_name[TWQ_NAME_SIZE + sizeof("(twq_wq)")];
};

static int twq_shell_add_workqueue(struct twq_workqueue_struct *wq)
{
	struct twq_workqueue_shell *shell = kzalloc(sizeof(*shell), GFP_KERNEL);

	if (!shell)
		return -ENOMEM;
	wq->shell = shell;
	snprintf(shell->lock_name, sizeof(shell->lock_name), "(twq_wq)%s", wq->name);
	lockdep_register_key(&shell->key);
	lockdep_init_map(&shell->lockdep_map, shell->lock_name, &shell->key, 0);
	if (!(wq->flags & TWQ_WQ_SYSFS))
		return 0;
	shell->sysfs = twq_workqueue_sysfs_add(wq);
	return shell->sysfs ? 0 : -ENOMEM;
}

static void twq_shell_remove_workqueue(struct twq_workqueue_struct *wq)
{
	struct twq_workqueue_shell *shell = wq->shell;

	if (!shell)
		return;
	twq_workqueue_sysfs_remove(shell->sysfs);
	lockdep_unregister_key(&shell->key);
	kfree(shell);
}

/*
 * To lockdep, running an item is holding its queue and the item itself, and a flush takes them.
 * The function may free the item, so it is a copy of the item's map that is held.
 */
static inline void twq_shell_call_work(struct twq_workqueue_struct *wq,
				       struct twq_work_struct *work, twq_work_func_t func)
{
	int locks;
#ifdef CONFIG_LOCKDEP
	struct twq_workqueue_shell *shell = wq->shell;
	struct lockdep_map item;

	lockdep_copy_map(&item, &work->lockdep_map);
	lock_map_acquire(&shell->lockdep_map);
	lock_map_acquire(&item);
#endif
	locks = twq_locks_held();
	func(work);
	if (unlikely(twq_locks_held() != locks))
		twq_report_leak(wq->name, func);
#ifdef CONFIG_LOCKDEP
	lock_map_release(&item);
	lock_map_release(&shell->lockdep_map);
#endif
}

static inline void twq_shell_wait_for_work(struct twq_work_struct *work)
{
#ifdef CONFIG_LOCKDEP
	lock_map_acquire(&work->lockdep_map);
	lock_map_release(&work->lockdep_map);
#endif
}

static inline void twq_shell_wait_for_workqueue(struct twq_workqueue_struct *wq)
{
#ifdef CONFIG_LOCKDEP
	struct twq_workqueue_shell *shell = wq->shell;

	lock_map_acquire(&shell->lockdep_map);
	lock_map_release(&shell->lockdep_map);
#endif
}

/* Every kthread descends from kthreadd, whoever asked for it. */
static void twq_shell_share_pool(struct twq_pool *pool)
{
}

static void twq_shell_raise_priority(void)
{
	set_user_nice(current, MIN_NICE);
}

/* Tasklets, because Linux has had workqueues in soft interrupts only since 6.9. */
static struct tasklet_struct twq_tasklets[2 * TWQ_MAX_CPU_GROUPS];

static void twq_run_tasklet(struct tasklet_struct *tasklet)
{
	unsigned int index = tasklet - twq_tasklets;

	twq_run_softirq(index / 2, index % 2);
}

static void twq_softirqs_init(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(twq_tasklets); i++)
		tasklet_setup(&twq_tasklets[i], twq_run_tasklet);
}

static inline bool twq_shell_has_softirqs(void)
{
	return true;
}

static void twq_shell_raise_softirq(unsigned int group, bool is_highpri)
{
	if (is_highpri)
		tasklet_hi_schedule(&twq_tasklets[2 * group + 1]);
	else
		tasklet_schedule(&twq_tasklets[2 * group]);
}

static inline void twq_shell_await_softirq(void)
{
	/* There, the caller may have preempted it. This takes the lock that it holds. */
	if (IS_ENABLED(CONFIG_PREEMPT_RT)) {
		local_bh_disable();
		local_bh_enable();
	}
	cpu_relax();
}

static void twq_shell_end_softirqs(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(twq_tasklets); i++)
		tasklet_kill(&twq_tasklets[i]);
}

static inline void twq_lock_nested(struct twq_lock *lock) __acquires(&lock->spinlock)
{
	unsigned long flags;

	spin_lock_irqsave_nested(&lock->spinlock, flags, SINGLE_DEPTH_NESTING);
	lock->flags = flags;
}

static inline unsigned int twq_this_cpu(void)
{
	return raw_smp_processor_id();
}

static inline int64_t twq_jiffy_time(void)
{
	return get_jiffies_64() * TWQ_JIFFY_NS;
}

#endif
