/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The fields of a snapshot, and the names of states. */
#ifndef TWQ_CORE_FORMAT_METRICS_H
#define TWQ_CORE_FORMAT_METRICS_H

#include <twq/core/lib/text.h>

/* A field of a snapshot. */
struct twq_metric {
	const char *name, *help;
	size_t offset, size;
	bool is_counter;
	bool is_time; /* in nanoseconds, and for Prometheus in seconds */
};

#define TWQ_METRIC_OF(type, field, counts, text)                                 \
	{                                                                        \
		.name = #field, .help = (text), .offset = offsetof(type, field), \
		.size = sizeof(((type *)0)->field), .is_counter = (counts)       \
	}

/* A pool's gauges come first, and from @submitted on its counters. */
#define TWQ_METRIC(field, help)                                                                   \
	TWQ_METRIC_OF(struct twq_stats, field,                                                    \
		      offsetof(struct twq_stats, field) >= offsetof(struct twq_stats, submitted), \
		      help)

#define TWQ_AGE_METRIC(age, text)                                                             \
	{                                                                                     \
		.name = #age, .help = (text), .offset = offsetof(struct twq_stats, age##_ns), \
		.size = sizeof(uint64_t), .is_time = true                                     \
	}

static const struct twq_metric twq_metrics[] = {
	TWQ_METRIC(workers, "Worker threads"),
	TWQ_METRIC(active, "Workers that have a task"),
	TWQ_METRIC(idle, "Workers that have no task"),
	TWQ_METRIC(sleeping, "Idle workers that are asleep"),
	TWQ_METRIC(largest, "The most workers there have been"),
	TWQ_METRIC(queued, "Tasks in the queue"),
	TWQ_METRIC(delayed, "Timers that are not due"),
	TWQ_METRIC(spilled, "Tasks that wait outside the queue"),
	TWQ_METRIC(held, "Promises, and tasks that wait for inputs or in a lane"),
	TWQ_METRIC(blocked, "Submitters that wait for room"),
	TWQ_METRIC(io, "I/O tasks in flight"),
	TWQ_METRIC(one_off, "Threads of the new-thread policy"),
	TWQ_METRIC(pending, "Tasks that were taken and have not ended"),
	TWQ_AGE_METRIC(oldest_running, "At least how long the oldest running task has run"),
	TWQ_AGE_METRIC(oldest_queued, "At least how long the oldest queued task has waited"),
	TWQ_METRIC_OF(struct twq_stats, stalled, false,
		      "1 if tasks have waited too long and none has finished"),
	TWQ_METRIC(submitted, "Tasks taken"),
	TWQ_METRIC(completed, "Tasks that succeeded"),
	TWQ_METRIC(failed, "Tasks that failed"),
	TWQ_METRIC(cancelled, "Tasks that were cancelled"),
	TWQ_METRIC(discarded, "Tasks that a policy dropped"),
	TWQ_METRIC(expired, "Tasks that missed their deadline"),
	TWQ_METRIC(rejected, "Submits that were refused"),
	TWQ_METRIC(ran_in_caller, "Tasks that their submitter ran"),
	TWQ_METRIC(threads_started, "Workers started"),
	TWQ_METRIC(missed_ticks, "Periodic runs that were left out"),
};

static const struct twq_metric twq_histograms[] = {
	TWQ_METRIC(time_queued, "Time from entering the queue to starting"),
	TWQ_METRIC(time_running, "Time from starting to returning"),
};

const char *twq_state_name(enum twq_state state)
{
	static const char *const names[] = {
		[TWQ_RUNNING] = "running", [TWQ_SHUTDOWN] = "shutdown",	    [TWQ_STOP] = "stop",
		[TWQ_TIDYING] = "tidying", [TWQ_TERMINATED] = "terminated",
	};

	return (unsigned int)state < ARRAY_SIZE(names) ? names[state] : "unknown";
}

const char *twq_task_state_name(enum twq_task_status state)
{
	static const char *const names[] = {
		[TWQ_TASK_NEW] = "new",
		[TWQ_TASK_QUEUED] = "queued",
		[TWQ_TASK_RUNNING] = "running",
		[TWQ_TASK_DONE] = "done",
		[TWQ_TASK_FAILED] = "failed",
		[TWQ_TASK_CANCELLED] = "cancelled",
		[TWQ_TASK_DISCARDED] = "discarded",
		[TWQ_TASK_EXPIRED] = "expired",
	};

	return (unsigned int)state < ARRAY_SIZE(names) ? names[state] : "unknown";
}

static unsigned long long twq_metric_value(const void *snapshot, const struct twq_metric *metric)
{
	const void *field = (const char *)snapshot + metric->offset;

	return metric->size == sizeof(uint64_t) ? *(const uint64_t *)field :
						  *(const unsigned int *)field;
}

static const struct twq_histogram *twq_histogram_of(const struct twq_stats *stats,
						    const struct twq_metric *metric)
{
	return (const void *)((const char *)stats + metric->offset);
}

static unsigned long long twq_histogram_count(const struct twq_histogram *histogram, size_t buckets)
{
	uint64_t count = 0;

	while (buckets--)
		count += histogram->bucket[buckets];
	return count;
}

#endif
