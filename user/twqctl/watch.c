// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The commands that look at kernel pools. */
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "command.h"

/* Of every pool, by name. */
struct survey {
	struct twq_stats *pools;
	size_t count;
	int64_t time;
};

static struct device device = { .fd = -1 };

static struct survey take_survey(void)
{
	struct survey survey = { .time = twq_clock() };
	struct twq_stats next = {};
	int ret = device.fd < 0 ? device_open(&device) : 0;

	if (ret)
		exit(device_failure(&device, ret));
	while (!(ret = device_ioctl(&device, TWQ_IOC_NEXT_POOL, &next))) {
		survey.pools = reallocarray(survey.pools, survey.count + 1, sizeof(next));
		if (!survey.pools)
			errx(EXIT_FAILURE, "out of memory");
		survey.pools[survey.count++] = next;
	}
	if (ret != -ENOENT)
		exit(device_failure(&device, ret));
	return survey;
}

/* The columns that list and top share; NULL prints their heading. */
static void print_gauges(const struct twq_stats *pool)
{
	if (pool)
		printf("%-16s %-10s %7u %6u %6u %7u", pool->name,
		       pool->stalled ? "stalled" : twq_state_name(pool->state), pool->workers,
		       pool->active, pool->queued + pool->spilled, pool->delayed);
	else
		printf("%-16s %-10s %7s %6s %6s %7s", "NAME", "STATE", "WORKERS", "ACTIVE",
		       "QUEUED", "DELAYED");
}

static unsigned long long turned_away(const struct twq_stats *pool)
{
	return pool->rejected + pool->discarded;
}

int command_list(const struct arguments *arguments __always_unused)
{
	struct survey survey = take_survey();

	print_gauges(NULL);
	printf(" %10s %8s %8s\n", "COMPLETED", "FAILED", "REJECTED");
	for (size_t i = 0; i < survey.count; i++) {
		const struct twq_stats *pool = &survey.pools[i];

		print_gauges(pool);
		printf(" %10llu %8llu %8llu\n", (unsigned long long)pool->completed,
		       (unsigned long long)pool->failed, turned_away(pool));
	}
	free(survey.pools);
	return EXIT_SUCCESS;
}

static void print_stats(const struct twq_stats *pools, size_t count, enum twq_format format)
{
	size_t size = twq_stats_format(pools, count, format, NULL, 0) + 1;
	char *text = malloc(size);

	if (!text)
		errx(EXIT_FAILURE, "out of memory");
	twq_stats_format(pools, count, format, text, size);
	fputs(text, stdout);
	free(text);
}

int command_stats(const struct arguments *arguments)
{
	struct twq_stats one;
	int ret;

	if (!arguments->word_count) {
		struct survey survey = take_survey();

		print_stats(survey.pools, survey.count, arguments->format);
		free(survey.pools);
		return EXIT_SUCCESS;
	}
	ret = device_attach(&device, arguments->words[0]) ?: device_stats(&device, &one);
	if (ret)
		return device_failure(&device, ret);
	print_stats(&one, 1, arguments->format);
	return EXIT_SUCCESS;
}

static void print_mean(const struct twq_histogram *now, const struct twq_histogram *then)
{
	uint64_t count = 0;

	for (int i = 0; i < TWQ_HISTOGRAM_BUCKETS; i++)
		count += now->bucket[i] - then->bucket[i];
	if (count)
		printf(" %8.3f", (double)(now->sum_ns - then->sum_ns) / (double)count / TWQ_MSEC);
	else
		printf(" %8s", "-");
}

static void print_rates(const struct twq_stats *now, const struct survey *earlier, double seconds)
{
	static const struct twq_stats nothing;
	const struct twq_stats *then = &nothing;

	/* A smaller count means that the name has passed to a new pool. */
	for (size_t i = 0; i < earlier->count; i++) {
		if (!strcmp(earlier->pools[i].name, now->name) &&
		    earlier->pools[i].submitted <= now->submitted &&
		    earlier->pools[i].rejected <= now->rejected)
			then = &earlier->pools[i];
	}
	print_gauges(now);
	printf(" %8.0f %8.0f %8.0f", (double)(now->submitted - then->submitted) / seconds,
	       (double)(now->completed + now->failed - then->completed - then->failed) / seconds,
	       (double)(turned_away(now) - turned_away(then)) / seconds);
	print_mean(&now->time_queued, &then->time_queued);
	print_mean(&now->time_running, &then->time_running);
	putchar('\n');
}

int command_top(const struct arguments *arguments)
{
	struct survey earlier = take_survey();

	for (uint64_t shown = 0; (!arguments->count || shown < arguments->count) && !fflush(stdout);
	     shown++) {
		struct survey now;

		twq_sleep(arguments->every_ns ?: TWQ_SEC);
		now = take_survey();
		if (isatty(STDOUT_FILENO))
			fputs("\033[H\033[J", stdout);
		print_gauges(NULL);
		printf(" %8s %8s %8s %8s %8s\n", "IN/S", "RAN/S", "REJECT/S", "WAIT-MS", "RUN-MS");
		for (size_t i = 0; i < now.count; i++)
			print_rates(&now.pools[i], &earlier,
				    (double)(now.time - earlier.time) / TWQ_SEC);
		free(earlier.pools);
		earlier = now;
	}
	free(earlier.pools);
	return EXIT_SUCCESS;
}
