// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Options, clocks and rounds, for every native contender. */
#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>

#include "bench.h"

struct options options = { .producers = 1, .workers = 2, .ms = 1000, .rounds = 1, .settings = "" };

static int64_t start_ns, stop_ns;
static char figures[512];

struct production {
	void (*produce)(void *pool, long share);
	void *pool;
	long share;
};

void require(bool condition, const char *what)
{
	if (!condition)
		errx(EXIT_FAILURE, "failed: %s", what);
}

void *allocate(long count, long size)
{
	void *memory = calloc(count, size);

	require(memory, "allocating");
	return memory;
}

int64_t now_ns(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

void sleep_until(int64_t time_ns)
{
	struct timespec time = { time_ns / 1000000000, time_ns % 1000000000 };

	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
}

void start_clock(void)
{
	start_ns = now_ns();
}

void stop_clock(void)
{
	stop_ns = now_ns();
}

uint64_t scramble(uint64_t number)
{
	number *= 0x9e3779b97f4a7c15;
	return (number ^ number >> 32) * 0x9e3779b97f4a7c15 >> 24;
}

void add_figure(const char *name, double value)
{
	size_t used = strlen(figures);

	snprintf(figures + used, sizeof(figures) - used, "%s=%.15g ", name, value);
}

static void *producer_main(void *arg)
{
	struct production *production = arg;

	production->produce(production->pool, production->share);
	if (contender.leave)
		contender.leave(production->pool);
	return NULL;
}

void run_producers(void (*produce)(void *pool, long share), void *pool, long share)
{
	struct production production = { produce, pool, share };
	pthread_t *threads = allocate(options.producers, sizeof(*threads));

	start_clock();
	for (int i = 1; i < options.producers; i++)
		require(!pthread_create(&threads[i], NULL, producer_main, &production), "a thread");
	producer_main(&production);
	for (int i = 1; i < options.producers; i++)
		pthread_join(threads[i], NULL);
	free(threads);
}

/* Returns the nanoseconds that it took. */
static double run_round(const struct load *load, long share)
{
	figures[0] = '\0';
	stop_ns = 0;
	start_clock();
	load->round(share);
	if (!stop_ns)
		stop_clock();
	check_tickets();
	return (double)(stop_ns - start_ns);
}

/* Grows a producer's share until a round takes at least half of @ms. Returns that round's time. */
static double run_round_of(const struct load *load, long *share, double ms)
{
	double ns;

	while ((ns = run_round(load, *share)) < ms * 1e6 / 2)
		*share = (long)((double)*share * MIN(ms * 1e6 / ns, 16));
	return ns;
}

/* Returns a producer's share of a full round. */
static long warm_up(const struct load *load)
{
	long share = options.count / options.producers;
	double ns;

	if (options.count) {
		if (share >= 4)
			run_round(load, share / 4);
		return MAX(share, 1);
	}
	share = 1;
	ns = run_round_of(load, &share, (double)options.ms / 4);
	return (long)((double)share * (double)options.ms * 1e6 / ns) + 1;
}

static void list_loads(const struct load *load)
{
	for (; load && load->name; load++)
		fprintf(stderr, " %s", load->name);
}

static _Noreturn void explain_and_exit(void)
{
	fputs("usage: LOAD [KEY=VALUE...]\n"
	      "  producers=1 workers=2  threads\n"
	      "  ms=1000 or count=N     how long a round lasts, or its tasks in all\n"
	      "  rounds=1               rounds after the warm-up; each prints a line\n"
	      "  size=N                 the load's own measure: task length, gap, batch, queue...\n"
	      "  steps=N                steps of arithmetic in a microsecond; else measured\n"
	      "  file=PATH direct=0     for reads; the file is made if it is missing\n"
	      "  settings=TEXT          for twq's pool, on top of the load's\n"
	      "  cutoff=MS              a parallel program that takes longer dies of SIGALRM\n"
	      "loads:",
	      stderr);
	list_loads(contender.loads);
	if (contender.create)
		list_loads(common_loads);
	fputs("\n", stderr);
	exit(2);
}

static const struct load *find_load(const struct load *load, const char *name)
{
	for (; load && load->name; load++) {
		if (!strcmp(load->name, name))
			return load;
	}
	return NULL;
}

static void set_option(char *word)
{
	static const char *const keys[] = { "producers", "workers", "size",   "count", "ms",
					    "rounds",	 "steps",   "direct", "cutoff" };
	long *numbers[] = { &options.producers, &options.workers, &options.size,
			    &options.count,	&options.ms,	  &options.rounds,
			    &options.steps,	&options.direct,  &options.cutoff };
	const char *key = strsep(&word, "=");

	if (!word)
		explain_and_exit();
	for (size_t i = 0; i < sizeof(keys) / sizeof(*keys); i++) {
		if (!strcmp(key, keys[i])) {
			*numbers[i] = (long)strtod(word, &word);
			if (*word || *numbers[i] < 0)
				explain_and_exit();
			return;
		}
	}
	if (!strcmp(key, "file"))
		options.file = word;
	else if (!strcmp(key, "settings"))
		options.settings = word;
	else
		explain_and_exit();
}

int main(int argc, char **argv)
{
	const struct load *load;
	long share;

	if (argc < 2)
		explain_and_exit();
	load = find_load(contender.loads, argv[1]);
	if (!load && contender.create)
		load = find_load(common_loads, argv[1]);
	if (!load)
		explain_and_exit();
	options.size = load->size;
	options.count = load->count;
	for (int i = 2; i < argc; i++)
		set_option(argv[i]);
	if (!options.producers || !options.workers || !options.ms || (load->size && !options.size))
		explain_and_exit();
	share = warm_up(load);
	for (long round = 0; round < options.rounds; round++) {
		double ns = run_round_of(load, &share, options.count ? 0 : (double)options.ms);
		double count = (double)(share * options.producers);

		printf("%srate=%.0f ns_each=%.2f count=%.0f\n", figures, count * 1e9 / ns,
		       ns / count, count);
		fflush(stdout);
	}
	return 0;
}
