// SPDX-License-Identifier: GPL-2.0 OR MIT
/* twq, through its shared library. Jdk.java has the same loads. */
#include <err.h>
#include <errno.h>
#include <stdint.h>
#include <stdlib.h>

#include <twq/twq.h>

#include "bench.h"

#define INVOKED 1000
#define TIMERS 1000000
#define SMALL_QUEUE 64

static void expect(bool condition)
{
	if (!condition)
		errx(EXIT_FAILURE, "the pool did something unexpected");
}

static struct twq_pool *make_pool(int workers, const char *settings)
{
	struct twq_config config = twq_config_fixed(workers);
	struct twq_error error;
	struct twq_pool *pool;

	if (twq_config_parse(&config, settings, &error) || twq_pool_create(&config, &pool, &error))
		errx(EXIT_FAILURE, "%s", error.message);
	return pool;
}

static void run_on(struct twq_pool *pool, void (*produce)(void *pool, long share), long share)
{
	run_producers(produce, pool, share);
	twq_pool_destroy(pool);
}

static long empty_task(void *arg)
{
	(void)arg;
	count_task();
	return 0;
}

static void execute_all(void *pool, long share)
{
	for (long i = 0; i < share; i++)
		expect(twq_execute(pool, empty_task, NULL) >= 0);
}

static void empty_round(int workers, long share)
{
	run_on(make_pool(workers, ""), execute_all, share);
}

static void block_round(int workers, long share)
{
	run_on(make_pool(workers, "queue=64"), execute_all, share);
}

static void submit_and_wait(void *pool, long share)
{
	for (long i = 0; i < share; i++) {
		struct twq_task task;

		twq_task_init(&task, empty_task, NULL);
		expect(!twq_submit(pool, &task) && !twq_task_wait(&task, TWQ_FOREVER));
	}
}

static void submit_and_wait_round(int workers, long share)
{
	run_on(make_pool(workers, ""), submit_and_wait, share);
}

static void invoke_all(void *pool, long share)
{
	struct twq_task tasks[INVOKED], *list[INVOKED];

	for (long done = 0; done < share; done += INVOKED) {
		for (int i = 0; i < INVOKED; i++) {
			list[i] = &tasks[i];
			twq_task_init(list[i], empty_task, NULL);
		}
		expect(!twq_invoke_all(pool, list, INVOKED, TWQ_FOREVER));
	}
}

static void invoke_all_round(int workers, long share)
{
	run_on(make_pool(workers, ""), invoke_all, share);
}

static struct twq_task *timers;
static uint64_t seed;

static long next_random(void)
{
	seed = seed * 6364136223846793005ULL + 1442695040888963407ULL;
	return (long)(seed >> 33);
}

static void schedule_far_ahead(struct twq_pool *pool, struct twq_task *timer)
{
	twq_task_init(timer, empty_task, NULL);
	expect(!twq_schedule(pool, timer, (3600000 + next_random() % 3600000) * TWQ_MSEC));
}

static void replace_timers(void *pool, long share)
{
	for (long i = 0; i < share; i++) {
		struct twq_task *timer = &timers[next_random() % TIMERS];

		expect(!twq_task_cancel(timer));
		schedule_far_ahead(pool, timer);
		count_task();
	}
	stop_clock();
}

static void schedule_and_cancel_round(int workers, long share)
{
	struct twq_pool *pool = make_pool(workers, "");

	timers = calloc(TIMERS, sizeof(*timers));
	expect(timers);
	for (int i = 0; i < TIMERS; i++)
		schedule_far_ahead(pool, &timers[i]);
	run_on(pool, replace_timers, share);
	free(timers);
}

static long hold_worker(void *arg)
{
	(void)arg;
	twq_sleep(TWQ_FOREVER);
	return 0;
}

static int expected_verdict;
static bool tasks_run;

static void overload(void *pool, long share)
{
	for (long i = 0; i < share; i++) {
		expect(twq_execute(pool, empty_task, NULL) == expected_verdict);
		if (!tasks_run)
			count_task();
	}
	stop_clock();
	twq_shutdown_now(pool, NULL, NULL);
}

/* Every submit finds the workers held and the queue full. */
static void reject_round(int workers, long share, const char *settings, int verdict, bool runs)
{
	struct twq_pool *pool = make_pool(workers, settings);

	for (int i = 0; i < workers + SMALL_QUEUE; i++)
		expect(!twq_execute(pool, hold_worker, NULL));
	expected_verdict = verdict;
	tasks_run = runs;
	run_on(pool, overload, share);
}

static void abort_round(int workers, long share)
{
	reject_round(workers, share, "queue=64 policy=abort", -EAGAIN, false);
}

static void caller_runs_round(int workers, long share)
{
	reject_round(workers, share, "queue=64 policy=caller-runs", TWQ_RAN_IN_CALLER, true);
}

static void discard_round(int workers, long share)
{
	reject_round(workers, share, "queue=64 policy=discard", TWQ_DISCARDED, false);
}

static void discard_oldest_round(int workers, long share)
{
	reject_round(workers, share, "queue=64 policy=discard-oldest", 0, false);
}

static void spill_round(int workers, long share)
{
	reject_round(workers, share, "queue=64 policy=spill", 0, false);
}

static void new_thread_round(int workers, long share)
{
	reject_round(workers, share, "queue=64 policy=new-thread:32768", 0, true);
}

const struct load loads[] = {
	{ "empty", empty_round },	    { "submit-and-wait", submit_and_wait_round },
	{ "invoke-all", invoke_all_round }, { "schedule-and-cancel", schedule_and_cancel_round },
	{ "abort", abort_round },	    { "caller-runs", caller_runs_round },
	{ "discard", discard_round },	    { "discard-oldest", discard_oldest_round },
	{ "spill", spill_round },	    { "new-thread", new_thread_round },
	{ "block", block_round },	    {},
};
