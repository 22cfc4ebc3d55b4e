/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Constants, states and errors. Part of <twq/twq.h>. */
#ifndef TWQ_API_BASE_H
#define TWQ_API_BASE_H

#ifdef __KERNEL__
#include <linux/types.h>
#else
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#endif

#ifdef __cplusplus
extern "C" {
#endif

/**
 * DOC: Constants
 *
 * %TWQ_USEC, %TWQ_MSEC and %TWQ_SEC are units of time, and %TWQ_FOREVER is a timeout
 * that never runs out. %TWQ_UNBOUNDED is a queue without a bound, in userspace. A submit
 * that the pool accepted returns 0, %TWQ_RAN_IN_CALLER or %TWQ_DISCARDED.
 */
#define TWQ_FOREVER ((int64_t)0x7fffffffffffffff)
#define TWQ_USEC ((int64_t)1000)
#define TWQ_MSEC ((int64_t)1000000)
#define TWQ_SEC ((int64_t)1000000000)

#define TWQ_NAME_SIZE 32
#define TWQ_POLICY_CHAIN 4
#define TWQ_SETTINGS_MAX 65536
#define TWQ_MAX_CPUS 1024
#define TWQ_MAX_IO_DEPTH (1U << 20)
#define TWQ_MAX_IO_RINGS 1024U
#define TWQ_HISTOGRAM_BUCKETS 24

#define TWQ_UNBOUNDED (~0U)
#define TWQ_RAN_IN_CALLER 1
#define TWQ_DISCARDED 2

struct twq_group;
struct twq_pool;
struct twq_pools;
struct twq_task;
struct twq_thread;

/**
 * typedef twq_fn - a task's function
 * @arg: the argument that was submitted with it
 *
 * Return: the task's result; a negative one is a failure.
 */
typedef long (*twq_fn)(void *arg);

/**
 * typedef twq_done_fn - the callback of a task that has ended
 * @task: the task, which the callback may free or submit again
 */
typedef void (*twq_done_fn)(struct twq_task *task);

/**
 * enum twq_state - the states of a pool; it only moves down this list
 * @TWQ_RUNNING: it accepts and runs tasks
 * @TWQ_SHUTDOWN: it refuses new tasks, and runs those that it has
 * @TWQ_STOP: it has cancelled its waiting tasks, and asked running ones to stop
 * @TWQ_TIDYING: it has no task or worker left, and is running its terminated hook
 * @TWQ_TERMINATED: it has finished, and only needs to be destroyed
 */
enum twq_state {
	TWQ_RUNNING,
	TWQ_SHUTDOWN,
	TWQ_STOP,
	TWQ_TIDYING,
	TWQ_TERMINATED,
};

/**
 * enum twq_task_status - the states of a task; from %TWQ_TASK_DONE on, it has ended
 * @TWQ_TASK_NEW: never submitted, or refused
 * @TWQ_TASK_QUEUED: is waiting for a worker, a timer, its inputs or its turn in a lane
 * @TWQ_TASK_RUNNING: has a thread, or its I/O is under way
 * @TWQ_TASK_DONE: returned zero or more
 * @TWQ_TASK_FAILED: returned an error, or no worker could be started for it
 * @TWQ_TASK_CANCELLED: was cancelled, or its pool was stopped
 * @TWQ_TASK_DISCARDED: was dropped by a reject policy
 * @TWQ_TASK_EXPIRED: had not started by its deadline, or is I/O that had not ended by it
 */
enum twq_task_status {
	TWQ_TASK_NEW,
	TWQ_TASK_QUEUED,
	TWQ_TASK_RUNNING,
	TWQ_TASK_DONE,
	TWQ_TASK_FAILED,
	TWQ_TASK_CANCELLED,
	TWQ_TASK_DISCARDED,
	TWQ_TASK_EXPIRED,
};

/**
 * struct twq_error - why settings were refused
 * @line: the line of settings text at fault, from 1; 0 if no one line is
 * @message: one line of printable ASCII that names the cause
 */
struct twq_error {
	unsigned int line;
	char message[188];
};

/**
 * twq_state_name() - a pool state in lower case
 * @state: the state
 *
 * Context: Any context.
 * Return: a static string.
 */
const char *twq_state_name(enum twq_state state);

/**
 * twq_clock() - the monotonic clock that deadlines refer to
 *
 * Context: Any context.
 * Return: nanoseconds.
 */
int64_t twq_clock(void);

/**
 * twq_task_state_name() - a task state in lower case
 * @state: the state
 *
 * Context: Any context.
 * Return: a static string.
 */
const char *twq_task_state_name(enum twq_task_status state);

#ifdef __cplusplus
}
#endif

#endif
