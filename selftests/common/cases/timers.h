/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Delayed tasks. A slow machine only makes them later, so only "not early" is checked. */
#include "rig.h"

static int schedule_probe(struct rig *rig, int i, int64_t delay)
{
	return twq_schedule(rig->pool, task(rig, i), delay);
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

static void distant_timers_among_many_keep_their_order(struct rig *rig)
{
	make_pool(rig, "core=1 max=1");
	/* What is two seconds after the first timer waits unsorted; see core/lib/heap.h. */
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

/* clang-format off */
#define TIMERS_CASES(CASE) \
	CASE(a_pool_without_workers_runs_a_timer_on_time) \
	CASE(waiting_timers_wake_nobody) \
	CASE(timers_fire_in_due_order_whatever_was_cancelled) \
	CASE(distant_timers_among_many_keep_their_order) \
	CASE(a_due_task_waits_for_room_and_gets_it_first) \
	CASE(a_due_task_is_not_evicted) \
	CASE(a_timer_can_be_moved) \
	CASE(cancelled_timers_leave_nothing) \
	CASE(a_timer_cancelled_as_it_fires_can_be_freed) \
	CASE(a_pool_with_a_due_timer_is_not_idle) \
	CASE(a_timer_cannot_be_put_off_during_a_destroy)
/* clang-format on */
