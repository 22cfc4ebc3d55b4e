// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Times the programs, and lists them as loads. */
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>

#include "programs.h"

static int64_t began_ns;

static void set_alarm(long ms)
{
	struct itimerval alarm = { .it_value = { ms / 1000, ms % 1000 * 1000 } };

	require(!setitimer(ITIMER_REAL, &alarm, NULL), "setting the cutoff");
}

static void begin(void)
{
	static bool started;

	if (!started)
		start_threads((int)options.workers);
	started = true;
	set_alarm(options.cutoff);
	start_clock();
	began_ns = now_ns();
}

static void end(void)
{
	stop_clock();
	add_figure("ms", (double)(now_ns() - began_ns) / 1e6);
	set_alarm(0);
}

void time_loops(void (*program)(void *arg), void *arg)
{
	begin();
	enter(program, arg);
	end();
}

/* A figure holds 48 bits exactly. */
static void report_checksum(uint64_t checksum)
{
	add_figure("checksum", (double)(checksum & ((1ULL << 48) - 1)));
}

void report_result(const void *result, size_t size)
{
	uint64_t checksum = 0;
	uint32_t word;

	for (size_t i = 0; i < size; i += sizeof(word)) {
		memcpy(&word, (const char *)result + i, sizeof(word));
		checksum = checksum * 1000003 + word;
	}
	report_checksum(checksum);
}

static void time_recursion(uint64_t (*program)(long size), long size)
{
	uint64_t result;

	require(program, "this contender cannot fork");
	begin();
	result = program(size);
	end();
	report_checksum(result);
}

static void forks_round(long forks)
{
	time_recursion(recursions.forks, forks);
}

static void tree_round(long forks)
{
	time_recursion(recursions.tree, forks);
}

static void queens_round(long rows)
{
	require(rows <= 16, "a board has at most 16 rows");
	time_recursion(recursions.queens, rows);
}

static void search_round(long roots)
{
	time_recursion(recursions.search, roots);
}

static void quicksort_round(long count)
{
	uint32_t *keys = allocate(count, sizeof(*keys));

	require(recursions.quicksort, "this contender cannot fork");
	for (long i = 0; i < count; i++)
		keys[i] = scramble(i) & INT32_MAX;
	begin();
	recursions.quicksort(keys, count);
	end();
	for (long i = 1; i < count; i++)
		require(keys[i - 1] <= keys[i], "the keys are out of order");
	report_result(keys, count * sizeof(*keys));
	free(keys);
}

/* The CPU time that the process uses in the @ms after some short loops. */
static void afterwards_round(long ms)
{
	clock_t before;

	stencil_round(100);
	before = clock();
	sleep_until(now_ns() + ms * 1000000);
	add_figure("cpu_ms", (double)(clock() - before) * 1000 / CLOCKS_PER_SEC);
}

static const struct load loads[] = {
	{ "tree", tree_round, 0, 2000000 },
	{ "quicksort", quicksort_round, 0, 3000000 },
	{ "queens", queens_round, 0, 13 },
	{ "search", search_round, 0, 4000 },
	{ "forks", forks_round, 0, 1000000 },
	{ "stencil", stencil_round, 0, 10000 },
	{ "mandelbrot", mandelbrot_round, 0, 1000 },
	{ "matmul", matmul_round, 0, 400 },
	{ "prefix", prefix_round, 0, 2000000 },
	{ "elimination", elimination_round, 0, 600 },
	{ "axpy", axpy_round, 0, 100000 },
	{ "afterwards", afterwards_round, 0, 250 },
	{},
};

const struct contender contender = { .loads = loads };
