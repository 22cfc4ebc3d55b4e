/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Snapshots as text, JSON and Prometheus text. A pool's name needs no escaping in any of them. */
#ifndef TWQ_CORE_FORMAT_STATS_H
#define TWQ_CORE_FORMAT_STATS_H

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

/* Snapshots of one kind, for Prometheus. */
struct twq_samples {
	const char *prefix;
	const void *snapshots;
	size_t count, size;
	void (*print_labels)(struct twq_text *text, const void *snapshot);
};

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

static void twq_print_fields(struct twq_text *text, const struct twq_metric *metrics, size_t count,
			     const void *snapshot, bool json)
{
	for (size_t i = 0; i < count; i++)
		twq_print(text, json ? ",\"%s%s\":%llu" : "\n%s%s=%llu", metrics[i].name,
			  metrics[i].is_time ? "_ns" : "", twq_metric_value(snapshot, &metrics[i]));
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

/* Text and JSON differ only in punctuation. Histograms that are empty are left out. */
static void twq_render_flat(struct twq_text *text, const struct twq_stats *stats, bool json)
{
	twq_print(text, json ? "{\"name\":\"%s\",\"state\":\"%s\"" : "name=%s\nstate=%s",
		  stats->name, twq_state_name(stats->state));
	twq_print_fields(text, twq_metrics, ARRAY_SIZE(twq_metrics), stats, json);
	for (size_t i = 0; i < ARRAY_SIZE(twq_histograms); i++) {
		const struct twq_histogram *histogram = twq_histogram_of(stats, &twq_histograms[i]);
		const char *name = twq_histograms[i].name;

		if (!twq_histogram_count(histogram, TWQ_HISTOGRAM_BUCKETS))
			continue;
		twq_print(text,
			  json ? ",\"%s_sum_ns\":%llu,\"%s\":[" : "\n%s_sum_ns=%llu\n%s=", name,
			  (unsigned long long)histogram->sum_ns, name);
		for (size_t j = 0; j < TWQ_HISTOGRAM_BUCKETS; j++)
			twq_print(text, "%s%llu", j ? "," : "",
				  (unsigned long long)histogram->bucket[j]);
		twq_print(text, "%s", json ? "]" : "");
	}
	twq_print(text, "%s\n", json ? "}" : "");
}

static void twq_print_seconds(struct twq_text *text, uint64_t ns)
{
	unsigned long long seconds = twq_divide(ns, TWQ_SEC);

	twq_print(text, "%llu.%09llu", seconds, ns - seconds * TWQ_SEC);
}

static void twq_print_family(struct twq_text *text, const char *prefix,
			     const struct twq_metric *metric, const char *suffix, const char *type)
{
	twq_print(text, "# HELP %s_%s%s %s.\n", prefix, metric->name, suffix, metric->help);
	twq_print(text, "# TYPE %s_%s%s %s\n", prefix, metric->name, suffix, type);
}

/* All samples of one metric must stand together. */
static void twq_print_samples(struct twq_text *text, const struct twq_metric *metric,
			      const struct twq_samples *samples)
{
	const char *suffix = metric->is_counter ? "_total" : metric->is_time ? "_seconds" : "";

	twq_print_family(text, samples->prefix, metric, suffix,
			 metric->is_counter ? "counter" : "gauge");
	for (size_t i = 0; i < samples->count; i++) {
		const void *snapshot = (const char *)samples->snapshots + i * samples->size;

		twq_print(text, "%s_%s%s{", samples->prefix, metric->name, suffix);
		samples->print_labels(text, snapshot);
		twq_print(text, "} ");
		if (metric->is_time)
			twq_print_seconds(text, twq_metric_value(snapshot, metric));
		else
			twq_print(text, "%llu", twq_metric_value(snapshot, metric));
		twq_print(text, "\n");
	}
}

static void twq_render_buckets(struct twq_text *text, const struct twq_stats *stats,
			       const struct twq_metric *metric)
{
	const struct twq_histogram *histogram = twq_histogram_of(stats, metric);
	unsigned long long count = twq_histogram_count(histogram, TWQ_HISTOGRAM_BUCKETS);

	if (!count)
		return;
	for (size_t i = 0; i < TWQ_HISTOGRAM_BUCKETS; i++) {
		twq_print(text, "twq_%s_seconds_bucket{pool=\"%s\",le=\"", metric->name,
			  stats->name);
		if (i < TWQ_HISTOGRAM_BUCKETS - 1)
			twq_print_seconds(text, TWQ_USEC << i);
		else
			twq_print(text, "+Inf");
		twq_print(text, "\"} %llu\n", twq_histogram_count(histogram, i + 1));
	}
	twq_print(text, "twq_%s_seconds_sum{pool=\"%s\"} ", metric->name, stats->name);
	twq_print_seconds(text, histogram->sum_ns);
	twq_print(text, "\ntwq_%s_seconds_count{pool=\"%s\"} %llu\n", metric->name, stats->name,
		  count);
}

static void twq_print_pool_labels(struct twq_text *text, const void *snapshot)
{
	twq_print(text, "pool=\"%s\"", ((const struct twq_stats *)snapshot)->name);
}

static void twq_render_prometheus(struct twq_text *text, const struct twq_stats *stats,
				  size_t count)
{
	static const struct twq_metric state =
		TWQ_METRIC(state, "0 running, 1 shutdown, 2 stop, 3 tidying, 4 terminated");
	struct twq_samples samples = { "twq", stats, count, sizeof(*stats), twq_print_pool_labels };

	twq_print_samples(text, &state, &samples);
	for (size_t i = 0; i < ARRAY_SIZE(twq_metrics); i++)
		twq_print_samples(text, &twq_metrics[i], &samples);
	for (size_t i = 0; i < ARRAY_SIZE(twq_histograms); i++) {
		twq_print_family(text, samples.prefix, &twq_histograms[i], "_seconds", "histogram");
		for (size_t j = 0; j < count; j++)
			twq_render_buckets(text, &stats[j], &twq_histograms[i]);
	}
}

size_t twq_stats_format(const struct twq_stats *stats, size_t count, enum twq_format format,
			char *buffer, size_t size)
{
	struct twq_text text = { buffer, size, 0 };

	if (size)
		*buffer = '\0';
	if (format == TWQ_FORMAT_PROMETHEUS) {
		twq_render_prometheus(&text, stats, count);
		return text.length;
	}
	for (size_t i = 0; i < count; i++)
		twq_render_flat(&text, &stats[i], format == TWQ_FORMAT_JSON);
	return text.length;
}

#endif
