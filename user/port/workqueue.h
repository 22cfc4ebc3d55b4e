/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The userspace shell's part in workqueues. <twq/core/port.h> says what each function does. */
#ifndef TWQ_USER_WORKQUEUE_H
#define TWQ_USER_WORKQUEUE_H

#include <twq/core/core.h>

static int twq_shell_add_workqueue(struct twq_workqueue_struct *wq __always_unused)
{
	return 0;
}

static void twq_shell_remove_workqueue(struct twq_workqueue_struct *wq __always_unused)
{
}

static inline void twq_shell_call_work(struct twq_workqueue_struct *wq __always_unused,
				       struct twq_work_struct *work, twq_work_func_t func)
{
	func(work);
}

static inline void twq_shell_wait_for_work(struct twq_work_struct *work __always_unused)
{
}

static inline void twq_shell_wait_for_workqueue(struct twq_workqueue_struct *wq __always_unused)
{
}

/* Whichever thread first queues work may be pinned, or be a real-time one, or take signals. */
static void twq_shell_share_pool(struct twq_pool *pool)
{
	sigset_t own;

	twq_attributes_take_after_process(&pool->threads.defaults.attributes);
	twq_block_signals(&own);
	pthread_sigmask(SIG_SETMASK, &own, &pool->threads.defaults.blocked);
}

static void twq_shell_raise_priority(void)
{
	setpriority(PRIO_PROCESS, 0, PRIO_MIN);
}

static inline bool twq_shell_has_softirqs(void)
{
	return false;
}

static void twq_shell_raise_softirq(unsigned int group __always_unused,
				    bool is_highpri __always_unused)
{
}

static inline void twq_shell_await_softirq(void)
{
}

static void twq_shell_end_softirqs(void)
{
}

static inline void twq_lock_nested(struct twq_lock *lock)
{
	twq_lock(lock);
}

static inline unsigned int twq_this_cpu(void)
{
	return max(sched_getcpu(), 0);
}

static inline int64_t twq_jiffy_time(void)
{
	return twq_now() / TWQ_JIFFY_NS * TWQ_JIFFY_NS;
}

/* It follows the pools' handlers, and so takes its locks before theirs. */
static __attribute__((__constructor__)) void twq_watch_forks_for_workqueues(void)
{
	pthread_atfork(twq_workqueues_before_fork, twq_workqueues_after_fork_in_parent,
		       twq_workqueues_after_fork_in_child);
}

#endif
