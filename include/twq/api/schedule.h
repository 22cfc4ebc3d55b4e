/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Timers. Part of <twq/twq.h>. */
#ifndef TWQ_API_SCHEDULE_H
#define TWQ_API_SCHEDULE_H

#include <twq/api/task.h>

#ifdef __cplusplus
extern "C" {
#endif

/* For twq_schedule_periodic(). */
#define TWQ_FIXED_DELAY (1U << 0)
#define TWQ_CATCH_UP (1U << 1)
#define TWQ_KEEP_GOING (1U << 2)

/**
 * twq_schedule() - have a task run after a delay; once due, it is never rejected
 * @pool: any pool
 * @task: a task that is not pending
 * @delay_ns: the delay, counted from now
 *
 * Context: May sleep.
 * Return: 0, -ESHUTDOWN, -EBUSY, -EINVAL, or -ENOMEM if the timer thread could not start.
 */
int twq_schedule(struct twq_pool *pool, struct twq_task *task, int64_t delay_ns);

/**
 * twq_schedule_periodic() - have a task run again and again; runs never overlap
 * @pool: any pool
 * @task: a task that is not pending, and not an I/O request. It ends when it fails, is
 *	cancelled or the pool shuts down.
 * @delay_ns: the delay before the first run
 * @period_ns: the time from each start to the next; it must be positive
 * @flags: %TWQ_FIXED_DELAY counts the period from each end, %TWQ_CATCH_UP makes
 *	up for missed ticks, and %TWQ_KEEP_GOING goes on after a failure
 *
 * Context: May sleep.
 * Return: as twq_schedule().
 */
int twq_schedule_periodic(struct twq_pool *pool, struct twq_task *task, int64_t delay_ns,
			  int64_t period_ns, unsigned int flags);

/**
 * twq_kick_after() - have a task run at least once more, after a delay
 * @pool: any pool
 * @task: the task, which may be pending
 * @delay_ns: the delay, counted from now
 *
 * A task that is running runs again when the delay is over. If a run is already to come, no
 * other is added, but a timer that would fire later is moved.
 *
 * Context: Any context.
 * Return: as twq_kick(), or in userspace -ENOMEM if the timer thread could not start.
 */
int twq_kick_after(struct twq_pool *pool, struct twq_task *task, int64_t delay_ns);

/**
 * twq_task_reschedule() - move a timer that is not due yet
 * @task: the task; a periodic one counts its later runs from the new time
 * @delay_ns: the delay, counted from now
 *
 * Context: Any context.
 * Return: 0, -EBUSY if it is due or running or its pool is being destroyed, or
 * -EALREADY if it is not pending.
 */
int twq_task_reschedule(struct twq_task *task, int64_t delay_ns);

/**
 * twq_task_delay() - how long until a timer is due
 * @task: the task
 *
 * Context: May sleep.
 * Return: nanoseconds; 0 if it is no timer, or is due.
 */
int64_t twq_task_delay(struct twq_task *task);

/**
 * twq_task_missed_ticks() - how many runs of a periodic task were left out
 * @task: the task
 *
 * Context: May sleep.
 * Return: the count since it was scheduled.
 */
uint64_t twq_task_missed_ticks(struct twq_task *task);

#ifdef __cplusplus
}
#endif

#endif
