/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Kicks, at once and after a delay. */
#include "rig.h"

static void kicks_merge_and_are_never_refused(struct rig *rig)
{
	make_pool(rig, "core=1 max=1 queue=1 policy=discard-oldest");
	hold_worker(rig, 0);
	CHECK_EQ(submit(rig, 1), 0);
	CHECK_EQ(twq_schedule(rig->pool, task(rig, 3), HOUR), 0);
	for (int kick = 0; kick < 3; kick++) {
		for (int i = 0; i <= 3; i++)
			CHECK_EQ(twq_kick(rig->pool, task(rig, i)), 0);
	}
	CHECK_EQ(twq_kick(rig->helper_pool, task(rig, 1)), -EBUSY);
	CHECK_EQ(submit(rig, 4), TWQ_DISCARDED);
	twq_shutdown(rig->pool);
	CHECK_EQ(twq_kick(rig->pool, task(rig, 4)), -ESHUTDOWN);
	finish(rig, 0);
	await_termination(rig);
	for (int i = 0; i <= 3; i++)
		CHECK_EQ(runs(rig, i), i ? 1 : 2);
	CHECK_EQ(stats(rig)->completed, 5);
}

static long copy_the_event_count(void *arg)
{
	struct rig *rig = ((struct probe *)arg)->rig;

	if (atomic_inc_return(&rig->count[2]) > 1)
		atomic_inc(&rig->count[3]);
	atomic_set(&rig->count[1], atomic_read(&rig->count[0]));
	atomic_dec(&rig->count[2]);
	return 0;
}

static void no_kick_is_lost_and_runs_do_not_overlap(struct rig *rig)
{
	make_pool(rig, "core=3 max=3");
	twq_task_init(task(rig, 0), copy_the_event_count, &rig->probe[0]);
	for (int round = 0; round < rounds(5000, 100); round++) {
		for (int i = 0; i <= round % 5; i++) {
			atomic_inc(&rig->count[0]);
			CHECK_EQ(twq_kick(rig->pool, task(rig, 0)), 0);
		}
		await_task(rig, 0);
		CHECK_EQ(atomic_read(&rig->count[1]), atomic_read(&rig->count[0]));
	}
	CHECK_EQ(atomic_read(&rig->count[3]), 0);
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

static void a_delayed_kick_arms_once_and_only_brings_a_timer_forward(struct rig *rig)
{
	int64_t start = now_ns();

	make_pool(rig, "core=1 max=1");
	CHECK_EQ(twq_kick_after(rig->pool, task(rig, 0), HOUR), 0);
	CHECK_EQ(twq_kick_after(rig->pool, task(rig, 0), 2 * HOUR), 0);
	CHECK_BETWEEN(twq_task_delay(task(rig, 0)), HOUR / 2, HOUR);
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
		CHECK_EQ(twq_kick_after(rig->pool, task(rig, i), 2 * HOUR), 0);
		CHECK_EQ(twq_kick_after(rig->pool, task(rig, i), HOUR), 0);
		open_gate(rig, i);
		WAIT_FOR(stats(rig)->delayed == 1);
		CHECK_BETWEEN(twq_task_delay(task(rig, i)), HOUR / 2, HOUR);
		CHECK_EQ(runs(rig, i), 1);
		CHECK_EQ(twq_task_reschedule(task(rig, i), 0), 0);
		CHECK_EQ(await_task(rig, i), TWQ_TASK_DONE);
		CHECK_EQ(runs(rig, i), 2);

		hold_worker(rig, i + 1);
		CHECK_EQ(twq_kick_after(rig->pool, task(rig, i + 1), HOUR), 0);
		CHECK_EQ(twq_kick(rig->pool, task(rig, i + 1)), 0);
		finish(rig, i + 1);
		CHECK_EQ(runs(rig, i + 1), 2);
	}
}

/* clang-format off */
#define KICKS_CASES(CASE) \
	CASE(kicks_merge_and_are_never_refused) \
	CASE(no_kick_is_lost_and_runs_do_not_overlap) \
	CASE(an_ordered_pool_runs_kicks_in_their_order) \
	CASE(a_delayed_kick_arms_once_and_only_brings_a_timer_forward) \
	CASE(a_delayed_kick_of_a_running_task_adds_a_later_run)
/* clang-format on */
