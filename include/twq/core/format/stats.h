/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Snapshots as text and JSON. A pool's name needs no escaping in any format. */
#ifndef TWQ_CORE_FORMAT_STATS_H
#define TWQ_CORE_FORMAT_STATS_H

#include <twq/core/format/prometheus.h>

static void twq_print_fields(struct twq_text *text, const struct twq_metric *metrics, size_t count,
			     const void *snapshot, bool json)
{
	for (size_t i = 0; i < count; i++)
		twq_print(text, json ? ",\"%s%s\":%llu" : "\n%s%s=%llu", metrics[i].name,
			  metrics[i].is_time ? "_ns" : "", twq_metric_value(snapshot, &metrics[i]));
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
