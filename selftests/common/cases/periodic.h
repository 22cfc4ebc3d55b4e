/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Periodic tasks. A slow machine only makes them later, so only "not early" is checked. */
#include "rig.h"

static int repeat(struct rig *rig, int i, int64_t period, unsigned int flags)
{
	return twq_schedule_periodic(rig->pool, task(rig, i), 0, period, flags);
}

static void a_fixed_rate_keeps_its_phase(struct rig *rig)
{
	int64_t start, delay;

	make_pool(rig, "core=2 max=2");
	rig->probe[0].gated = true;
	rig->probe[1].gated = true;
	CHECK_EQ(repeat(rig, 0, HOUR, 0), 0);
	CHECK_EQ(repeat(rig, 1, HOUR, TWQ_FIXED_DELAY), 0);
	WAIT_FOR(runs(rig, 0) && runs(rig, 1));
	twq_sleep(20 * TWQ_MSEC);
	start = twq_clock();
	open_gate(rig, 0);
	open_gate(rig, 1);
	WAIT_FOR(stats(rig)->delayed == 2);
	CHECK_BETWEEN(twq_task_delay(task(rig, 0)), HOUR - PATIENCE, HOUR - 20 * TWQ_MSEC);
	delay = twq_task_delay(task(rig, 1));
	CHECK(twq_clock() + delay >= start + HOUR);
	CHECK_EQ(twq_task_cancel(task(rig, 0)), 0);
	CHECK_EQ(repeat(rig, 0, 0, 0), -EINVAL);
	CHECK_EQ(repeat(rig, 0, HOUR, 1U << 31), -EINVAL);
}

static long fail_the_third_run(void *arg)
{
	return atomic_inc_return(&((struct probe *)arg)->runs) == 3 ? -EIO : 0;
}

/* To the task, a hundred periods behind a gate are a jump of the clock. */
static void missed_ticks_are_counted_and_not_replayed(struct rig *rig)
{
	const int64_t period = TWQ_MSEC;
	int64_t before, after, next;
	uint64_t missed;

	make_pool(rig, "core=1 max=1");
	hold_worker(rig, 10);
	rig->probe[0].gated = true;
	before = twq_clock();
	CHECK_EQ(repeat(rig, 0, period, 0), 0);
	after = twq_clock();
	twq_sleep(100 * period);
	open_gate(rig, 10);
	WAIT_FOR(runs(rig, 0));
	missed = twq_task_missed_ticks(task(rig, 0));
	CHECK(missed >= 100 && before + (int64_t)missed * period <= twq_clock());
	CHECK_EQ(stats(rig)->missed_ticks, missed);
	/* The field is private, but the phase cannot be seen through a busy clock. */
	next = task(rig, 0)->layer.timing.due_ns - (int64_t)missed * period;
	CHECK_BETWEEN(next, before, after);
	CHECK_EQ(twq_task_cancel(task(rig, 0)), -EBUSY);
	finish(rig, 0);
	CHECK_EQ(twq_task_state(task(rig, 0)), TWQ_TASK_CANCELLED);
	CHECK_EQ(runs(rig, 0), 1);
}

static void catching_up_runs_every_tick_without_overlap(struct rig *rig)
{
	int64_t start = twq_clock();

	make_pool(rig, "core=3 max=3");
	rig->probe[0].gated = true;
	CHECK_EQ(repeat(rig, 0, TWQ_MSEC, TWQ_CATCH_UP), 0);
	WAIT_FOR(runs(rig, 0));
	twq_sleep(30 * TWQ_MSEC);
	CHECK_EQ(runs(rig, 0), 1);
	open_gate(rig, 0);
	WAIT_FOR(runs(rig, 0) > 40);
	CHECK_EQ(twq_task_cancel_sync(task(rig, 0)), 0);
	CHECK((runs(rig, 0) - 1) * TWQ_MSEC <= twq_clock() - start);
	CHECK_EQ(twq_task_missed_ticks(task(rig, 0)), 0);
	CHECK_EQ(stats(rig)->completed, runs(rig, 0));
}

static void a_periodic_failure_is_told(struct rig *rig)
{
	rig->config.hooks.on_error = note_error;
	rig->config.hooks.context = &rig->count[0];
	make_pool(rig, "core=1 max=1");
	for (int i = 0; i < 2; i++) {
		twq_task_init(task(rig, i), fail_the_third_run, &rig->probe[i]);
		CHECK_EQ(repeat(rig, i, TWQ_MSEC, i ? TWQ_KEEP_GOING : 0), 0);
	}
	CHECK_EQ(await_result(rig, 0), -EIO);
	WAIT_FOR(runs(rig, 1) > 5);
	CHECK_EQ(runs(rig, 0), 3);
	CHECK_EQ(atomic_read(&rig->count[0]), 2);
	CHECK_EQ(stats(rig)->failed, 2);
}

static void shutdown_cancels_periodic_tasks_and_runs_delayed_ones(struct rig *rig)
{
	make_pool(rig, "core=0 max=1");
	rig->probe[0].gated = true;
	CHECK_EQ(repeat(rig, 0, TWQ_MSEC, 0), 0);
	WAIT_FOR(runs(rig, 0));
	CHECK_EQ(repeat(rig, 1, TWQ_MSEC, 0), 0);
	WAIT_FOR(stats(rig)->queued == 1);
	CHECK_EQ(twq_schedule_periodic(rig->pool, task(rig, 2), HOUR, HOUR, 0), 0);
	CHECK_EQ(schedule_probe(rig, 3, HOUR), 0);
	CHECK_EQ(schedule_probe(rig, 4, HOUR), 0);
	twq_shutdown(rig->pool);
	CHECK_EQ(schedule_probe(rig, 5, 0), -ESHUTDOWN);
	open_gate(rig, 0);
	for (int i = 0; i < 3; i++) {
		CHECK_EQ(await_task(rig, i), TWQ_TASK_CANCELLED);
		CHECK_EQ(runs(rig, i), !i);
	}
	CHECK_EQ(twq_task_reschedule(task(rig, 3), 0), 0);
	CHECK_EQ(await_task(rig, 3), TWQ_TASK_DONE);
	CHECK_EQ(stats(rig)->state, TWQ_SHUTDOWN);
	destroy_pool(rig);
	CHECK_EQ(await_task(rig, 4), TWQ_TASK_CANCELLED);
}

/* It is always late, since it takes longer than its period. */
static long overrun(void *probe)
{
	pause_us(50);
	return probe_run(probe);
}

static void late_periodic_tasks_starve_no_submitter(struct rig *rig)
{
	for (int queue = 0; queue < 2; queue++) {
		make_pool(rig, queue ? "queue=1" : "core=1 max=1 queue=0");
		for (int i = 0; i < 4; i++) {
			twq_task_init(task(rig, i), overrun, &rig->probe[i]);
			CHECK_EQ(twq_schedule_periodic(rig->pool, task(rig, i), 0, 1, 0), 0);
		}
		WAIT_FOR(stats(rig)->spilled);
		CHECK_EQ(twq_submit_timed(rig->pool, task(rig, 4), PATIENCE), 0);
		CHECK_EQ(await_task(rig, 4), TWQ_TASK_DONE);
		destroy_pool(rig);
	}
}

static void a_shutdown_cancels_periodic_tasks_that_are_due(struct rig *rig)
{
	make_pool(rig, "core=1 max=1 queue=1");
	hold_worker(rig, 10);
	for (int i = 0; i < 2; i++)
		CHECK_EQ(twq_schedule_periodic(rig->pool, task(rig, i), 0, TWQ_SEC, 0), 0);
	WAIT_FOR(stats(rig)->spilled == 1);
	twq_shutdown(rig->pool);
	for (int i = 0; i < 2; i++)
		CHECK_EQ(twq_task_state(task(rig, i)), TWQ_TASK_CANCELLED);
}

/* clang-format off */
#define PERIODIC_CASES(CASE) \
	CASE(a_fixed_rate_keeps_its_phase) \
	CASE(missed_ticks_are_counted_and_not_replayed) \
	CASE(catching_up_runs_every_tick_without_overlap) \
	CASE(a_periodic_failure_is_told) \
	CASE(shutdown_cancels_periodic_tasks_and_runs_delayed_ones) \
	CASE(late_periodic_tasks_starve_no_submitter) \
	CASE(a_shutdown_cancels_periodic_tasks_that_are_due)
/* clang-format on */
