/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Snapshots as Prometheus text. */
#ifndef TWQ_CORE_FORMAT_PROMETHEUS_H
#define TWQ_CORE_FORMAT_PROMETHEUS_H

#include <twq/core/format/metrics.h>

/* Snapshots of one kind, for Prometheus. */
struct twq_samples {
	const char *prefix;
	const void *snapshots;
	size_t count, size;
	void (*print_labels)(struct twq_text *text, const void *snapshot);
};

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

#endif
