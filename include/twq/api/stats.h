/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Looking at a pool. Part of <twq/twq.h>. */
#ifndef TWQ_API_STATS_H
#define TWQ_API_STATS_H

#include <twq/api/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * struct twq_histogram - how long something took, for each task that has run
 * @sum_ns: the total
 * @bucket: element i counts the times that are at most 2^i microseconds and too long for
 *	element i - 1. The last element counts all that are longer.
 */
struct twq_histogram {
	uint64_t sum_ns;
	uint64_t bucket[TWQ_HISTOGRAM_BUCKETS];
};

/**
 * struct twq_stats - a pool at one instant
 * @name: the pool's name
 * @state: the pool's state
 * @workers: threads, counting those being started: @active plus @idle
 * @active: workers that have a task
 * @idle: workers that have none
 * @sleeping: idle workers that are asleep, and not spinning
 * @largest: the most workers there have been at once
 * @queued: tasks that wait and that no idle worker is about to take
 * @delayed: scheduled tasks that are not due yet
 * @spilled: tasks that wait outside a full queue: those of the spill policy, and those that
 *	cannot be refused, such as timers that are due
 * @blocked: submitters asleep under the block policy
 * @io: I/O tasks in flight
 * @one_off: threads of the new-thread policy
 * @pending: tasks that were accepted and have not ended, wherever they are
 * @held: promises, and tasks that wait for their inputs or for their turn in a lane
 * @submitted: tasks that were accepted, which is @pending plus the next five counts. Each run
 *	of a periodic task counts as one.
 * @completed: tasks that ended as done
 * @failed: tasks that ended as failed
 * @cancelled: tasks that ended as cancelled
 * @discarded: tasks that ended as discarded
 * @expired: tasks that ended as expired
 * @rejected: submits that were refused, so not counted in @submitted
 * @ran_in_caller: tasks that their submitter ran
 * @threads_started: workers started since the pool was created
 * @missed_ticks: periodic runs that were left out for being late
 * @time_queued: from entering the queue to starting, with histograms=on
 * @time_running: from starting to returning, with histograms=on
 * @oldest_running_ns: some task has been running for at least this long
 * @oldest_queued_ns: some task has been waiting for a worker for at least this long
 * @stalled: 1 if tasks have waited, and none has finished, for the stall setting; else 0
 */
struct twq_stats {
	char name[TWQ_NAME_SIZE];
	enum twq_state state;
	unsigned int workers;
	unsigned int active;
	unsigned int idle;
	unsigned int sleeping;
	unsigned int largest;
	unsigned int queued;
	unsigned int delayed;
	unsigned int spilled;
	unsigned int blocked;
	unsigned int io;
	unsigned int one_off;
	unsigned int pending;
	unsigned int held;
	uint64_t submitted;
	uint64_t completed;
	uint64_t failed;
	uint64_t cancelled;
	uint64_t discarded;
	uint64_t expired;
	uint64_t rejected;
	uint64_t ran_in_caller;
	uint64_t threads_started;
	uint64_t missed_ticks;
	struct twq_histogram time_queued;
	struct twq_histogram time_running;
	uint64_t oldest_running_ns;
	uint64_t oldest_queued_ns;
	uint64_t stalled;
	/* private: */
	uint64_t reserved[6];
};

/**
 * enum twq_format - how statistics are written
 * @TWQ_FORMAT_TEXT: a key=value a line
 * @TWQ_FORMAT_JSON: an object a line
 * @TWQ_FORMAT_PROMETHEUS: exposition text
 */
enum twq_format {
	TWQ_FORMAT_TEXT,
	TWQ_FORMAT_JSON,
	TWQ_FORMAT_PROMETHEUS,
};

/**
 * struct twq_task_info - a task as it was at one instant; its pointers may be stale
 * @fn: its function
 * @arg: its argument
 * @task: NULL for twq_execute()
 * @time_ns: at least how long it has run, or how long until it is due; else -1
 * @worker: the number of the worker that runs it, or 0
 * @thread_id: the system's id of that thread, or 0
 * @waited_ns: at least how long it has been waiting for a worker; else 0
 */
struct twq_task_info {
	twq_fn fn;
	void *arg;
	const struct twq_task *task;
	int64_t time_ns;
	unsigned int worker;
	int thread_id;
	int64_t waited_ns;
	/* private: */
	uint64_t reserved[2];
};

/**
 * twq_pool_stats() - take one consistent snapshot
 * @pool: the pool
 * @stats: receives the snapshot
 *
 * Context: Any context.
 */
void twq_pool_stats(struct twq_pool *pool, struct twq_stats *stats);

/**
 * twq_stats_format() - write snapshots as text
 * @stats: an array of snapshots
 * @count: its length
 * @format: which kind of text
 * @buffer: receives the text, always terminated
 * @size: the size of @buffer
 *
 * Context: Any context.
 * Return: the length of the whole text, as snprintf() does.
 */
size_t twq_stats_format(const struct twq_stats *stats, size_t count, enum twq_format format,
			char *buffer, size_t size);

/**
 * twq_pool_waiting() - list the waiting tasks in order, and then the timers in no order
 * @pool: the pool
 * @tasks: receives the first @capacity of them; the pool is locked while they are copied
 * @capacity: the length of @tasks
 *
 * Context: Any context.
 * Return: how many it wrote.
 */
size_t twq_pool_waiting(struct twq_pool *pool, struct twq_task_info *tasks, size_t capacity);

/**
 * twq_pool_running() - list the tasks that are running
 * @pool: the pool
 * @tasks: receives the first @capacity of them
 * @capacity: the length of @tasks
 *
 * Context: Any context.
 * Return: how many it wrote.
 */
size_t twq_pool_running(struct twq_pool *pool, struct twq_task_info *tasks, size_t capacity);

#ifdef __cplusplus
}
#endif

#endif
