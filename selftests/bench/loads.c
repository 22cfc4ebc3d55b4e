// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The loads that every native pool is given. Jdk.java has the same ones, but for open-loop. */
#include <glob.h>
#include <math.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "bench.h"

static void *create(void)
{
	return contender.create((int)options.workers);
}

static void run_on(void *pool, void (*produce)(void *pool, long share), long share)
{
	expect_tickets(1, share, options.producers);
	run_producers(produce, pool, share);
	contender.destroy(pool);
}

static void require_one_producer(void)
{
	require(options.producers == 1, "this load has one producer");
}

void post_all(void *pool, long share)
{
	contender.post(pool, 1, share);
}

void flood(void *pool, long share)
{
	run_on(pool, post_all, share);
}

static void empty_round(long share)
{
	flood(create(), share);
}

/* Each step needs the last one's result, so any compiler's code takes the same time. */
static void compute(long steps)
{
	uint64_t value = steps;

	while (steps-- > 0)
		value = (value ^ value >> 29) * 0x9e3779b97f4a7c15;
	__asm__ volatile("" : : "r"(value));
}

static long mean_steps;

static void set_work(void (*work)(long ticket))
{
	if (!options.steps) {
		for (int i = 0; i < 100; i++) {
			int64_t start = now_ns();
			long steps;

			compute(100000);
			steps = 100000 * 1000L / (now_ns() - start);
			options.steps = MAX(options.steps, steps);
		}
	}
	add_figure("steps", (double)options.steps);
	mean_steps = options.size * options.steps / 1000;
	task_work = work;
}

static void even_task(long ticket)
{
	(void)ticket;
	compute(mean_steps);
}

/* One task in 64 does half of all the work. */
static void uneven_task(long ticket)
{
	compute(ticket % 64 ? mean_steps / 2 : mean_steps * 65 / 2);
}

void work_evenly(void)
{
	set_work(even_task);
}

void work_unevenly(void)
{
	set_work(uneven_task);
}

static void work_round(long share)
{
	work_evenly();
	empty_round(share);
}

static void uneven_round(long share)
{
	work_unevenly();
	empty_round(share);
}

static struct {
	_Alignas(128) atomic_long ticket;
} answer;

static void give_answer(long ticket)
{
	atomic_store_explicit(&answer.ticket, ticket, memory_order_release);
}

static void post_and_spin(void *pool, long share)
{
	for (long ticket = 1; ticket <= share; ticket++) {
		contender.post(pool, ticket, 1);
		while (atomic_load_explicit(&answer.ticket, memory_order_acquire) != ticket)
			;
	}
	stop_clock();
}

static void round_trip_round(long share)
{
	require_one_producer();
	answer.ticket = 0;
	task_work = give_answer;
	run_on(create(), post_and_spin, share);
}

static void submit_and_wait_round(long share)
{
	require(contender.submit_and_wait, "this pool has no such load");
	run_on(create(), contender.submit_and_wait, share);
}

static void (*run_batch)(void *pool, long count);

static void run_batches(void *pool, long share)
{
	for (; share > 0; share -= options.size)
		run_batch(pool, MIN(share, options.size));
}

static void batch_round(void (*batch)(void *pool, long count), long share)
{
	void *pool = create();

	require(batch, "this pool has no such load");
	run_batch = batch;
	expect_tickets(1, options.size, share / options.size * options.producers);
	expect_tickets(1, share % options.size, options.producers);
	run_producers(run_batches, pool, share);
	/* Before the pool is drained, which would hide a batch that returned early. */
	check_tickets();
	contender.destroy(pool);
}

static void invoke_all_round(long share)
{
	batch_round(contender.invoke_all, share);
}

static void spawn_round(long share)
{
	batch_round(contender.spawn, share);
}

/* When each task is due, and once it has run, how late it was. */
static int64_t *times;
static long times_count;

static void note_latency(long ticket)
{
	times[ticket - 1] = now_ns() - times[ticket - 1];
}

void watch_latency(long count)
{
	require_one_producer();
	times = allocate(count, sizeof(*times));
	times_count = count;
	task_work = note_latency;
}

void set_due(long ticket, int64_t time_ns)
{
	times[ticket - 1] = time_ns;
}

static int compare_times(const void *left, const void *right)
{
	int64_t difference = *(const int64_t *)left - *(const int64_t *)right;

	return (difference > 0) - (difference < 0);
}

static void add_latency_figures_after(long lead_in)
{
	int64_t *counted = times + lead_in;
	long count = times_count - lead_in;

	qsort(counted, count, sizeof(*counted), compare_times);
	require(counted[0] >= 0, "a task ran early");
	add_figure("latency_ns", (double)counted[count / 2]);
	add_figure("latency_p99_ns", (double)counted[count * 99 / 100]);
	free(times);
}

void add_latency_figures(void)
{
	add_latency_figures_after(0);
}

static int64_t read_clock(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static double process_cpu_ns(void)
{
	return (double)read_clock(CLOCK_PROCESS_CPUTIME_ID);
}

/* The first tenth starts the workers, and its CPU time is left out. */
static void post_slowly(void *pool, long share)
{
	long lead_in = share / 10;
	double cpu_ns = 0;

	for (long ticket = 1; ticket <= share; ticket++) {
		if (ticket == lead_in + 1)
			cpu_ns = process_cpu_ns();
		set_due(ticket, now_ns());
		contender.post(pool, ticket, 1);
		sleep_until(now_ns() + options.size);
	}
	add_figure("cpu_ns", (process_cpu_ns() - cpu_ns) / (double)(share - lead_in));
}

static void trickle_round(long share)
{
	watch_latency(share);
	run_on(create(), post_slowly, share);
	add_latency_figures();
}

/* A thread cannot lose its CPU and get it back in less time than this. */
#define SHORTEST_ABSENCE_NS 1000

/* Divides one thread's CPU time into laps. */
struct stopwatch {
	int64_t now_ns;
	/* The wall clock less the thread's CPU clock. It grows while the thread is off its CPU. */
	int64_t absent_ns;
	long switches;
};

static long own_context_switches(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw + usage.ru_nivcsw;
}

/*
 * Returns the CPU time that the caller has used since its last lap. Wall time alone would count a
 * worker that preempts the caller twice. But reading the thread's CPU clock lets the scheduler end
 * its time slice before the next tick, which shortens the very delays that are being measured. So
 * that clock is read only after a context switch. Asking about those is a system call, which costs
 * more than many a post, so that is done only after a lap that was long enough to hide one.
 */
static int64_t lap(struct stopwatch *watch)
{
	struct stopwatch last = *watch;
	int64_t elapsed_ns;

	watch->now_ns = now_ns();
	elapsed_ns = watch->now_ns - last.now_ns;
	if (elapsed_ns < SHORTEST_ABSENCE_NS)
		return elapsed_ns;
	watch->switches = own_context_switches();
	if (watch->switches != last.switches)
		watch->absent_ns = now_ns() - read_clock(CLOCK_THREAD_CPUTIME_ID);
	watch->now_ns = now_ns();
	return MAX(elapsed_ns - (watch->absent_ns - last.absent_ns), 0);
}

static double cpu_ns_of_others(void)
{
	return process_cpu_ns() - (double)read_clock(CLOCK_THREAD_CPUTIME_ID);
}

/* The seed is fixed, so that every pool meets the same bursts and the same lulls. */
static int64_t *draw_moments(long count)
{
	unsigned short seed[3] = { 0x7477, 0x7131, 0x9e37 };
	int64_t *moments = allocate(count, sizeof(*moments));
	double moment = 0;

	for (long i = 0; i < count; i++) {
		moment -= (double)options.size * log(1 - erand48(seed));
		moments[i] = (int64_t)moment;
		/* This takes the page faults now, which would otherwise count as delay. */
		set_due(i + 1, 0);
	}
	return moments;
}

/* The first tenth of the tasks start the workers, so they count towards no figure. */
static long open_loop_lead_in(long share)
{
	return share / 10;
}

/* The moments do not depend on the pool: a producer that is late posts at once, to catch up. */
static void post_at_random(void *pool, long share)
{
	int64_t *moments = draw_moments(share);
	long lead_in = open_loop_lead_in(share);
	struct stopwatch watch = { .switches = -1 };
	int64_t start_ns, posting_ns = 0;
	double others_ns = 0;

	start_clock();
	/* No thread has had -1 switches, so this first lap reads both clocks. */
	lap(&watch);
	start_ns = watch.now_ns;
	for (long i = 0; i < share; i++) {
		if (i == lead_in) {
			others_ns = cpu_ns_of_others();
			posting_ns = 0;
		}
		do {
			lap(&watch);
		} while (watch.now_ns < start_ns + moments[i]);
		set_due(i + 1, watch.now_ns);
		contender.post(pool, i + 1, 1);
		posting_ns += lap(&watch);
	}
	stop_clock();
	/* A pool that has fallen behind still has to pay for its backlog. */
	await_tickets();
	others_ns = cpu_ns_of_others() - others_ns;
	add_figure("cpu_ns", (others_ns + (double)posting_ns) / (double)(share - lead_in));
	add_figure("post_cpu_ns", (double)posting_ns / (double)(share - lead_in));
	free(moments);
}

/* Threads that the caller starts afterwards inherit the limit. */
static void keep_to_two_cpus(void)
{
	cpu_set_t cpus;

	require(!sched_getaffinity(0, sizeof(cpus), &cpus), "listing CPUs");
	for (int cpu = CPU_SETSIZE - 1; CPU_COUNT(&cpus) > 2; cpu--)
		CPU_CLR(cpu, &cpus);
	require(!sched_setaffinity(0, sizeof(cpus), &cpus), "keeping to two CPUs");
}

/* The load is about workers that share a CPU with the producer, which spare CPUs would hide. */
static void open_loop_round(long share)
{
	keep_to_two_cpus();
	watch_latency(share);
	run_on(create(), post_at_random, share);
	add_latency_figures_after(open_loop_lead_in(share));
}

static void create_round(long share)
{
	require_one_producer();
	for (long ticket = 1; ticket <= share; ticket++) {
		void *pool = create();

		expect_tickets(ticket, 1, 1);
		contender.post(pool, ticket, 1);
		if (contender.leave)
			contender.leave(pool);
		contender.destroy(pool);
	}
}

struct activity {
	long cpu_ns, wakeups;
};

/* Of every thread but the caller. */
static struct activity activity_of_others(void)
{
	struct activity all = {};
	glob_t found;

	require(!glob("/proc/self/task/*/schedstat", 0, NULL, &found), "listing threads");
	for (size_t i = 0; i < found.gl_pathc; i++) {
		FILE *file = fopen(found.gl_pathv[i], "r");
		long cpu_ns, wakeups;

		require(file && fscanf(file, "%ld %*d %ld", &cpu_ns, &wakeups) == 2, "schedstat");
		fclose(file);
		if (strtol(found.gl_pathv[i] + sizeof("/proc/self/task"), NULL, 10) == gettid())
			continue;
		all.cpu_ns += cpu_ns;
		all.wakeups += wakeups;
	}
	globfree(&found);
	require(all.wakeups > 0, "the kernel keeps no schedstat");
	return all;
}

static void post_and_rest(void *pool, long share)
{
	double seconds = (double)options.ms / 1e3;
	struct activity before, after;

	post_all(pool, share);
	await_tickets();
	sleep_until(now_ns() + 50000000);
	before = activity_of_others();
	sleep_until(now_ns() + options.ms * 1000000);
	after = activity_of_others();
	add_figure("wakeups_per_s", (double)(after.wakeups - before.wakeups) / seconds);
	add_figure("cpu_ns_per_s", (double)(after.cpu_ns - before.cpu_ns) / seconds);
}

static void idle_round(long share)
{
	require_one_producer();
	run_on(create(), post_and_rest, share);
}

const struct load common_loads[] = {
	{ "empty", empty_round, 0, 0 },
	{ "work", work_round, 1000, 0 },
	{ "uneven", uneven_round, 20000, 0 },
	{ "round-trip", round_trip_round, 0, 0 },
	{ "submit-and-wait", submit_and_wait_round, 0, 0 },
	{ "invoke-all", invoke_all_round, 1000, 0 },
	{ "spawn", spawn_round, 10000, 0 },
	{ "trickle", trickle_round, 1000000, 1000 },
	{ "open-loop", open_loop_round, 3000, 0 },
	{ "create", create_round, 0, 0 },
	{ "idle", idle_round, 0, 3 },
	{},
};
