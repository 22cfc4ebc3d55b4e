// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <err.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "bench.h"

#define MAX_THREADS 8192

static struct {
	_Alignas(128) long count;
} counters[MAX_THREADS];
static atomic_int counters_used;

static int producers;
static double start_time, stop_time;

struct production {
	void (*produce)(void *pool, long share);
	void *pool;
	long share;
};

void count_task(void)
{
	static __thread long *count;

	if (!count)
		count = &counters[counters_used++ % MAX_THREADS].count;
	++*count;
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

void stop_clock(void)
{
	stop_time = now();
}

static void *producer_main(void *arg)
{
	struct production *production = arg;

	production->produce(production->pool, production->share);
	return NULL;
}

void run_producers(void (*produce)(void *pool, long share), void *pool, long share)
{
	struct production production = { produce, pool, share };
	pthread_t threads[MAX_THREADS];

	start_time = now();
	for (int i = 1; i < producers; i++) {
		if (pthread_create(&threads[i], NULL, producer_main, &production))
			errx(EXIT_FAILURE, "cannot start a producer");
	}
	produce(pool, share);
	for (int i = 1; i < producers; i++)
		pthread_join(threads[i], NULL);
}

static double measure(const struct load *load, int workers, long share)
{
	double seconds;
	long ran = 0;

	memset(counters, 0, sizeof(counters));
	load->round(workers, share);
	seconds = (stop_time > start_time ? stop_time : now()) - start_time;
	for (int i = 0; i < MAX_THREADS; i++)
		ran += counters[i].count;
	if (ran != share * producers)
		errx(EXIT_FAILURE, "%ld of %ld tasks ran", ran, share * producers);
	return (double)ran / seconds;
}

int main(int argc, char **argv)
{
	const struct load *load = loads;
	int workers;
	long share;

	if (argc != 5)
		errx(2, "usage: LOAD PRODUCERS WORKERS COUNT");
	while (load->name && strcmp(load->name, argv[1]) != 0)
		load++;
	producers = (int)strtol(argv[2], NULL, 10);
	workers = (int)strtol(argv[3], NULL, 10);
	if (!load->name || producers < 1 || producers > MAX_THREADS || workers < 1)
		errx(2, "unknown load, or a bad number of threads");
	share = strtol(argv[4], NULL, 10) / producers;
	measure(load, workers, share / 4);
	printf("%.0f\n", measure(load, workers, share));
	return 0;
}
