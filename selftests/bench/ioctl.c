// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Empty jobs through /dev/twq, in batches and singly. It runs in a guest. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include "compiler.h"
#include "twqctl/device.h"

#define RUNS 7

static struct device device;

static struct way {
	const char *name;
	unsigned int jobs;
	/* Jobs in each submit and each read, and jobs submitted before their completions are read. */
	unsigned int per_call, in_flight;
	double rates[RUNS];
} ways[] = {
	{ "256 jobs a call, 1024 in flight", 102400, 256, 1024, {} },
	{ "1 job a call, 1024 in flight", 20480, 1, 1024, {} },
	{ "1 job a call, 1 in flight", 4096, 1, 1, {} },
};

static double measure(const struct way *way)
{
	static struct twq_completion ended[TWQ_IOC_MAX_BATCH];
	static struct twq_ioc_job jobs[TWQ_IOC_MAX_BATCH];
	int64_t start = twq_clock();

	for (unsigned int done = 0; done < way->jobs; done += way->in_flight) {
		for (unsigned int i = 0; i < way->in_flight; i++)
			jobs[i].id = i;
		for (unsigned int i = 0; i < way->in_flight; i += way->per_call) {
			if (device_submit(&device, jobs + i, way->per_call, NULL))
				errx(EXIT_FAILURE, "%s", device.error);
		}
		for (unsigned int left = way->in_flight; left;) {
			int count = device_collect(&device, ended, way->per_call, 0) ?:
					    device_collect(&device, ended, way->per_call, -1);

			if (count < 0 || (count && ended[count - 1].state != TWQ_JOB_DONE))
				errx(EXIT_FAILURE, "a job did not run");
			left -= count;
		}
	}
	return way->jobs * 1e6 / (double)(twq_clock() - start);
}

static int compare(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

int main(void)
{
	if (device_create(&device, "policy=block"))
		errx(EXIT_FAILURE, "%s", device.error);
	for (int run = 0; run < RUNS; run++) {
		for (size_t i = 0; i < ARRAY_SIZE(ways); i++)
			ways[i].rates[run] = measure(&ways[i]);
	}
	printf("Empty jobs through /dev/twq; medians of %d interleaved runs.\n", RUNS);
	for (struct way *way = ways; way < ways + ARRAY_SIZE(ways); way++) {
		qsort(way->rates, RUNS, sizeof(double), compare);
		printf("  %-32s %6.1f k/s (%.1f to %.1f), batches are %.2fx\n", way->name,
		       way->rates[RUNS / 2], way->rates[0], way->rates[RUNS - 1],
		       ways->rates[RUNS / 2] / way->rates[RUNS / 2]);
	}
	return 0;
}
