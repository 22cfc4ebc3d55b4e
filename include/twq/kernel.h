/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * What only the kernel has. The waits in <twq/twq.h> ignore signals; these are
 * for code that waits on behalf of a process.
 */
#ifndef TWQ_KERNEL_H
#define TWQ_KERNEL_H

#include <twq/twq.h>

/**
 * twq_submit_interruptible() - twq_submit(), but a signal ends a wait for room
 * @pool: the pool
 * @task: new or ended
 *
 * If the task runs in the caller, a signal is a request to stop.
 *
 * Return: as twq_submit(), with -EINTR for a signal.
 */
int twq_submit_interruptible(struct twq_pool *pool, struct twq_task *task);

/**
 * twq_task_wait_interruptible() - twq_task_wait(), but a signal ends the wait
 * @task: the task, which is still in use after -EINTR
 * @timeout_ns: the longest wait, or %TWQ_FOREVER
 *
 * Return: as twq_task_wait(), with -EINTR for a signal.
 */
int twq_task_wait_interruptible(struct twq_task *task, int64_t timeout_ns);

/**
 * twq_await_termination_interruptible() - twq_await_termination(), but a signal ends the wait
 * @pool: the pool
 * @timeout_ns: the longest wait, or %TWQ_FOREVER
 *
 * Return: as twq_await_termination(), with -EINTR for a signal.
 */
int twq_await_termination_interruptible(struct twq_pool *pool, int64_t timeout_ns);

#endif
