/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Delayed and periodic tasks. A slow machine only makes things later, so only "not early" is checked. */
#include "rig.h"

#define HOUR (3600 * TWQ_SEC)

static int schedule_probe(struct rig *rig, int i, int64_t delay)
{
	return twq_schedule(rig->pool, task(rig, i), delay);
}

static int repeat(struct rig *rig, int i, int64_t period, unsigned int flags)
{
	return twq_schedule_periodic(rig->pool, task(rig, i), 0, period, flags);
}

static void a_pool_without_workers_runs_a_timer_on_time(struct rig *rig)
{
	int64_t start = twq_clock();

	make_pool(rig, "core=0 max=1");
	CHECK_EQ(schedule_probe(rig, 1, TWQ_FOREVER), 0);
	CHECK(stats(rig)->delayed == 1 && !rig->stats.workers);
	CHECK_EQ(schedule_probe(rig, 1, 0), -EBUSY);
	CHECK_EQ(schedule_probe(rig, 0, 20 * TWQ_MSEC), 0);
	CHECK_EQ(await_task(rig, 0), TWQ_TASK_DONE);
	CHECK(twq_clock() - start >= 20 * TWQ_MSEC);
	CHECK_EQ(schedule_probe(rig, 0, -5), 0);
	CHECK_EQ(await_task(rig, 0), TWQ_TASK_DONE);
}

static void note_thread_id(struct twq_task *task)
{
	atomic_set(&container_of(task, struct probe, task)->rig->count[0], own_thread_id());
}

static void waiting_timers_wake_nobody(struct rig *rig)
{
	long before;

	/* An expiry's callback runs on the timer thread. */
	make_pool(rig, "core=0 max=1");
	task(rig, 0)->done = note_thread_id;
	task(rig, 0)->deadline_ns = 1;
	for (int i = PROBES - 1; i >= 0; i--)
		CHECK_EQ(schedule_probe(rig, i, HOUR), 0);
	WAIT_FOR(atomic_read(&rig->count[0]));
	before = context_switches(atomic_read(&rig->count[0]));
	twq_sleep(300 * TWQ_MSEC);
	/* It may have been on its way to sleep, through a contended lock or two. */
	CHECK_BETWEEN(context_switches(atomic_read(&rig->count[0])) - before, 0, 3);
	CHECK_EQ(stats(rig)->threads_started, 0);
}

static void timers_fire_in_due_order_whatever_was_cancelled(struct rig *rig)
{
	const int count = PROBES - 1;
	uint64_t seed = 3;

	make_pool(rig, "core=1 max=1");
	for (int round = -count; round < rounds(20000, 600); round++) {
		int i = round < 0 ? round + count : (int)random_below(&seed, count);

		CHECK_EQ(twq_task_cancel(task(rig, i)), round < 0 ? -EALREADY : 0);
		rig->probe[i].seen = (int)random_below(&seed, 1000);
		CHECK_EQ(schedule_probe(rig, i, (1 + rig->probe[i].seen) * HOUR), 0);
	}
	/* A stop hands them back in the order in which they would have fired. */
	CHECK_EQ(twq_shutdown_now(rig->pool, visit_probe, &rig->count[0]), count);
	for (int i = 0; i < count; i++) {
		for (int j = 0; j < count; j++)
			CHECK(rig->probe[i].seen >= rig->probe[j].seen ||
			      rig->probe[i].turn < rig->probe[j].turn);
	}
}

/* Enough timers that distant ones are left unsorted; see core/lib/heap.h. */
static void distant_timers_among_many_keep_their_order(struct rig *rig)
{
	make_pool(rig, "core=1 max=1");
	/* What is two seconds after the first timer waits unsorted. */
	CHECK_EQ(twq_schedule(rig->pool, task(rig, 0), 100 * TWQ_MSEC), 0);
	for (int i = 20; i < PROBES; i++)
		CHECK_EQ(twq_schedule(rig->pool, task(rig, i), HOUR), 0);
	for (int i = 1; i < 20; i++) {
		CHECK_EQ(twq_schedule(rig->pool, task(rig, i), HOUR), 0);
		CHECK_EQ(twq_task_reschedule(task(rig, i), 2101 * TWQ_MSEC), 0);
	}
	CHECK_EQ(twq_task_cancel(task(rig, PROBES - 1)), 0);
	CHECK(twq_task_delay(task(rig, PROBES - 2)) > 3000 * TWQ_SEC);
	for (int i = 0; i < 20; i++) {
		CHECK_EQ(await_task(rig, i), TWQ_TASK_DONE);
		CHECK_EQ(rig->probe[i].turn, i + 1);
	}
	CHECK_EQ(stats(rig)->delayed, PROBES - 21);
	CHECK_EQ(twq_shutdown_now(rig->pool, NULL, NULL), PROBES - 21);
}

static void a_due_task_waits_for_room_and_gets_it_first(struct rig *rig)
{
	make_pool(rig, "core=1 max=1 queue=1 policy=block");
	hold_worker(rig, 10);
	CHECK_EQ(submit(rig, 11), 0);
	block_submitter(rig, 2);
	CHECK_EQ(schedule_probe(rig, 0, 0), 0);
	CHECK_EQ(schedule_probe(rig, 1, 0), 0);
	WAIT_FOR(stats(rig)->spilled == 2);
	open_gate(rig, 10);
	CHECK_EQ(join_helper(rig, 2), 0);
	await_task(rig, 2);
	for (int i = 0; i < 3; i++)
		CHECK_EQ(rig->probe[i].turn, 3 + i);
}

static void a_due_task_is_not_evicted(struct rig *rig)
{
	make_pool(rig, "core=1 max=1 queue=2 policy=discard-oldest");
	hold_worker(rig, 10);
	CHECK_EQ(schedule_probe(rig, 0, 0), 0);
	WAIT_FOR(stats(rig)->queued == 1);
	submit_range(rig, 1, 2);
	CHECK_EQ(twq_task_state(task(rig, 0)), TWQ_TASK_QUEUED);
	CHECK_EQ(twq_task_state(task(rig, 1)), TWQ_TASK_DISCARDED);
}

static void a_timer_can_be_moved(struct rig *rig)
{
	make_pool(rig, "");
	rig->probe[0].gated = true;
	CHECK_EQ(schedule_probe(rig, 0, HOUR), 0);
	CHECK_EQ(twq_task_reschedule(task(rig, 0), 3 * HOUR), 0);
	CHECK_BETWEEN(twq_task_delay(task(rig, 0)), 2 * HOUR, 3 * HOUR);
	CHECK_EQ(twq_task_reschedule(task(rig, 0), TWQ_MSEC), 0);
	WAIT_FOR(runs(rig, 0));
	CHECK_EQ(twq_task_reschedule(task(rig, 0), 0), -EBUSY);
	finish(rig, 0);
	CHECK_EQ(twq_task_reschedule(task(rig, 0), 0), -EALREADY);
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
	/* The one private field that any case reads: the phase cannot be seen through a busy clock. */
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

static void cancelled_timers_leave_nothing(struct rig *rig)
{
	int count = rounds(1000000, 3000);

	make_pool(rig, "");
	for (int i = 0; i < count; i++) {
		CHECK_EQ(schedule_probe(rig, 0, HOUR), 0);
		CHECK_EQ(twq_task_cancel(task(rig, 0)), 0);
	}
	CHECK(!stats(rig)->delayed && !rig->stats.pending);
	CHECK_EQ(rig->stats.cancelled, count);
}

static void a_timer_cancelled_as_it_fires_can_be_freed(struct rig *rig)
{
	uint64_t seed = 4;
	int ran = 0;

	make_pool(rig, "core=1 max=1");
	for (int round = 0; round < rounds(3000, 150); round++) {
		struct twq_task *timer = scratch(rig, sizeof(*timer));
		int64_t when = twq_clock() + random_below(&seed, rounds(200, 3000)) * TWQ_USEC;

		twq_task_init(timer, count_run, &rig->count[0]);
		CHECK_EQ(twq_schedule(rig->pool, timer, 20 * TWQ_USEC), 0);
		while (twq_clock() < when)
			;
		if (twq_task_cancel(timer)) {
			CHECK_EQ(twq_task_wait(timer, PATIENCE), 0);
			ran++;
		}
		test_free(timer);
		rig->scratch = NULL;
	}
	destroy_pool(rig);
	CHECK_EQ(atomic_read(&rig->count[0]), ran);
}

static void a_pool_with_a_due_timer_is_not_idle(struct rig *rig)
{
	make_pool(rig, "");
	for (int round = 1; round <= 20; round++) {
		CHECK_EQ(schedule_probe(rig, 0, 0), 0);
		CHECK_EQ(twq_wait_idle(rig->pool, PATIENCE), 0);
		CHECK_EQ(runs(rig, 0), round);
	}
}

static long wait_for_a_timer(void *arg)
{
	struct rig *rig = ((struct probe *)arg)->rig;

	task(rig, 1)->deadline_ns = twq_clock() + HOUR;
	return schedule_probe(rig, 1, TWQ_MSEC) ?: twq_task_wait(task(rig, 1), TWQ_FOREVER);
}

static void a_pool_grows_for_the_timer_that_its_worker_waits_for(struct rig *rig)
{
	make_pool(rig, "core=1 max=2");
	CHECK_EQ(submit_as(rig, 0, wait_for_a_timer), 0);
	CHECK_EQ(await_result(rig, 0), 0);
	CHECK_EQ(runs(rig, 1), 1);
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

static void an_ordered_pool_runs_kicks_in_their_order(struct rig *rig)
{
	for (int queue = 0; queue < 2; queue++) {
		int a = 10 * queue;

		make_pool(rig, queue ? "queue=9" : "core=1 max=1 queue=0 ordered=on policy=spill");
		atomic_set(&rig->turns, 0);
		hold_worker(rig, a);
		CHECK_EQ(submit(rig, a + 1), 0);
		CHECK_EQ(twq_kick(rig->pool, task(rig, a)), 0);
		CHECK_EQ(twq_kick(rig->pool, task(rig, a + 2)), 0);
		CHECK_EQ(submit(rig, a + 3), 0);
		CHECK_EQ(twq_kick(rig->pool, task(rig, a)), 0);
		CHECK_EQ(stats(rig)->submitted, 4);
		open_gate(rig, a);
		await_task(rig, a + 3);
		CHECK_EQ(runs(rig, a), 2);
		CHECK_EQ(rig->probe[a + 1].turn, 2);
		CHECK_EQ(rig->probe[a].turn, 3);
		CHECK_EQ(rig->probe[a + 2].turn, 4);
	}
}

static void every_refusal_makes_a_task_new(struct rig *rig)
{
	make_pool(rig, "");
	submit_range(rig, 0, 3);
	twq_shutdown(rig->pool);
	await_termination(rig);
	CHECK_EQ(submit(rig, 0), -ESHUTDOWN);
	CHECK_EQ(twq_kick(rig->pool, task(rig, 1)), -ESHUTDOWN);
	CHECK_EQ(twq_schedule(rig->pool, task(rig, 2), 0), -ESHUTDOWN);
	CHECK_EQ(twq_schedule_periodic(rig->pool, task(rig, 3), 0, 1, 0), -ESHUTDOWN);
	for (int i = 0; i < 4; i++) {
		CHECK_EQ(twq_task_state(task(rig, i)), TWQ_TASK_NEW);
		CHECK_EQ(twq_task_result(task(rig, i)), -ECANCELED);
	}
}

static void the_only_worker_runs_the_timer_that_it_waits_for(struct rig *rig)
{
	make_pool(rig, "core=1 max=1");
	CHECK_EQ(submit_as(rig, 0, wait_for_a_timer), 0);
	CHECK_EQ(await_result(rig, 0), 0);
	CHECK_EQ(runs(rig, 1), 1);
}

/* Far more often than a stack could take, if each call were inside the last. */
static void retry_although_overdue(struct twq_task *task)
{
	struct probe *probe = container_of(task, struct probe, task);

	if (atomic_inc_return(&probe->dones) >= rounds(100000, 300))
		return;
	if (probe->seen)
		twq_schedule(probe->rig->pool, task, HOUR);
	else
		twq_submit(probe->rig->pool, task);
}

static void a_callback_can_retry_an_overdue_task_for_ever(struct rig *rig)
{
	make_pool(rig, "core=1 max=1");
	for (int i = 0; i < 2; i++) {
		rig->probe[i].seen = i;
		task(rig, i)->done = retry_although_overdue;
		task(rig, i)->deadline_ns = twq_clock() - 1;
		CHECK_EQ(submit(rig, i), 0);
		WAIT_FOR(atomic_read(&rig->probe[i].dones) == rounds(100000, 300));
		CHECK_EQ(runs(rig, i), 0);
	}
}

static void hold_the_callback(struct twq_task *task)
{
	struct probe *probe = container_of(task, struct probe, task);

	atomic_inc(&probe->dones);
	wait_for_completion(&probe->gate);
}

static long helper_destroys_the_pool(struct rig *rig, int index __always_unused)
{
	return twq_pool_destroy(rig->other_pool);
}

static void a_timer_cannot_be_put_off_during_a_destroy(struct rig *rig)
{
	int ret;

	make_pool(rig, "");
	task(rig, 0)->done = hold_the_callback;
	task(rig, 0)->deadline_ns = twq_clock() + TWQ_MSEC;
	CHECK_EQ(schedule_probe(rig, 0, HOUR), 0);
	/* The timer thread is now held, so the next timer stays due. */
	WAIT_FOR(atomic_read(&rig->probe[0].dones));
	CHECK_EQ(schedule_probe(rig, 1, 0), 0);
	rig->other_pool = rig->pool;
	rig->pool = NULL;
	start_helper(rig, 0, helper_destroys_the_pool);
	WAIT_FOR(twq_pool_state(rig->other_pool) != TWQ_RUNNING);
	ret = twq_task_reschedule(task(rig, 1), HOUR);
	open_gate(rig, 0);
	twq_task_cancel(task(rig, 1));
	CHECK_EQ(join_helper(rig, 0), 0);
	rig->other_pool = NULL;
	CHECK_EQ(ret, -EBUSY);
}

static void wait_for_another_task(struct twq_task *ended)
{
	struct rig *rig = container_of(ended, struct probe, task)->rig;

	while (!runs(rig, 1))
		pause_us(50);
	rig->probe[0].seen = submit(rig, 2) ?: twq_task_wait(task(rig, 2), TWQ_FOREVER);
}

static long cancel_the_first(void *arg)
{
	struct rig *rig = ((struct probe *)arg)->rig;

	probe_run(arg);
	return twq_task_cancel_sync(task(rig, 0));
}

static void a_pool_grows_for_a_callback_that_a_cancel_waits_for(struct rig *rig)
{
	make_pool(rig, "core=2 max=3 queue=8 growth=queue-first");
	task(rig, 0)->done = wait_for_another_task;
	CHECK_EQ(submit(rig, 0), 0);
	WAIT_FOR(runs(rig, 0));
	CHECK_EQ(submit_as(rig, 1, cancel_the_first), 0);
	CHECK_EQ(await_result(rig, 1), 0);
	CHECK_EQ(rig->probe[0].seen, 0);
	CHECK_EQ(runs(rig, 2), 1);
}

static void a_delayed_kick_arms_once_and_only_brings_a_timer_forward(struct rig *rig)
{
	int64_t start = now_ns();

	make_pool(rig, "core=1 max=1");
	CHECK_EQ(twq_kick_after(rig->pool, task(rig, 0), 3600 * TWQ_SEC), 0);
	CHECK_EQ(twq_kick_after(rig->pool, task(rig, 0), 7200 * TWQ_SEC), 0);
	CHECK_BETWEEN(twq_task_delay(task(rig, 0)), 1800 * TWQ_SEC, 3600 * TWQ_SEC);
	CHECK_EQ(twq_kick_after(rig->pool, task(rig, 0), 5 * TWQ_MSEC), 0);
	CHECK_EQ(await_task(rig, 0), TWQ_TASK_DONE);
	CHECK(now_ns() - start >= 5 * TWQ_MSEC);
	CHECK_EQ(runs(rig, 0), 1);
	CHECK_EQ(stats(rig)->submitted, 1);
}

static void a_delayed_kick_of_a_running_task_adds_a_later_run(struct rig *rig)
{
	for (int ordered = 0; ordered < 2; ordered++) {
		int i = 2 * ordered;

		make_pool(rig, ordered ? "core=1 max=1 ordered=on" : "core=1 max=1");
		hold_worker(rig, i);
		CHECK_EQ(twq_kick_after(rig->pool, task(rig, i), 7200 * TWQ_SEC), 0);
		CHECK_EQ(twq_kick_after(rig->pool, task(rig, i), 3600 * TWQ_SEC), 0);
		open_gate(rig, i);
		WAIT_FOR(stats(rig)->delayed == 1);
		CHECK_BETWEEN(twq_task_delay(task(rig, i)), 1800 * TWQ_SEC, 3600 * TWQ_SEC);
		CHECK_EQ(runs(rig, i), 1);
		CHECK_EQ(twq_task_reschedule(task(rig, i), 0), 0);
		CHECK_EQ(await_task(rig, i), TWQ_TASK_DONE);
		CHECK_EQ(runs(rig, i), 2);

		hold_worker(rig, i + 1);
		CHECK_EQ(twq_kick_after(rig->pool, task(rig, i + 1), 3600 * TWQ_SEC), 0);
		CHECK_EQ(twq_kick(rig->pool, task(rig, i + 1)), 0);
		finish(rig, i + 1);
		CHECK_EQ(runs(rig, i + 1), 2);
	}
}

/* clang-format off */
#define TIMERS_CASES(CASE) \
	CASE(a_pool_without_workers_runs_a_timer_on_time) \
	CASE(waiting_timers_wake_nobody) \
	CASE(timers_fire_in_due_order_whatever_was_cancelled) \
	CASE(a_due_task_waits_for_room_and_gets_it_first) \
	CASE(distant_timers_among_many_keep_their_order) \
	CASE(a_due_task_is_not_evicted) \
	CASE(a_timer_can_be_moved) \
	CASE(a_fixed_rate_keeps_its_phase) \
	CASE(missed_ticks_are_counted_and_not_replayed) \
	CASE(catching_up_runs_every_tick_without_overlap) \
	CASE(a_periodic_failure_is_told) \
	CASE(shutdown_cancels_periodic_tasks_and_runs_delayed_ones) \
	CASE(cancelled_timers_leave_nothing) \
	CASE(a_timer_cancelled_as_it_fires_can_be_freed) \
	CASE(a_pool_with_a_due_timer_is_not_idle) \
	CASE(a_pool_grows_for_the_timer_that_its_worker_waits_for) \
	CASE(late_periodic_tasks_starve_no_submitter) \
	CASE(a_shutdown_cancels_periodic_tasks_that_are_due) \
	CASE(an_ordered_pool_runs_kicks_in_their_order) \
	CASE(every_refusal_makes_a_task_new) \
	CASE(the_only_worker_runs_the_timer_that_it_waits_for) \
	CASE(a_callback_can_retry_an_overdue_task_for_ever) \
	CASE(a_timer_cannot_be_put_off_during_a_destroy) \
	CASE(a_pool_grows_for_a_callback_that_a_cancel_waits_for) \
	CASE(a_delayed_kick_arms_once_and_only_brings_a_timer_forward) \
	CASE(a_delayed_kick_of_a_running_task_adds_a_later_run)
/* clang-format on */
