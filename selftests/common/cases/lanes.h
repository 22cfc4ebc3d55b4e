/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Lanes. */
#include "rig.h"

static void make_lane(struct rig *rig, unsigned int limit, unsigned int capacity,
		      unsigned int flags)
{
	CHECK_EQ(twq_lane_init(&rig->lane, rig->pool, limit, capacity, flags), 0);
}

static int submit_in_lane(struct rig *rig, int i)
{
	return submit_with(rig, i, .lane = &rig->lane);
}

static struct twq_lane_counts lane_stats(struct rig *rig)
{
	struct twq_lane_counts now;

	twq_lane_stats(&rig->lane, &now);
	return now;
}

static int destroy_lane(struct rig *rig)
{
	int ret = twq_lane_destroy(&rig->lane);

	if (!ret)
		rig->lane.pool = NULL;
	return ret;
}

static long check_own_turn(void *arg)
{
	struct probe *probe = arg;

	/* Nothing but the lane orders these accesses. */
	return probe->rig->probe[0].seen++ == probe - probe->rig->probe ? 0 : -EILSEQ;
}

static void a_lane_of_one_runs_its_tasks_in_order(struct rig *rig)
{
	make_pool(rig, "core=4 max=4 queue=1 policy=abort");
	make_lane(rig, 1, TWQ_UNBOUNDED, 0);
	for (int i = 0; i < PROBES; i++) {
		twq_task_init(task(rig, i), check_own_turn, &rig->probe[i]);
		CHECK_EQ(submit_in_lane(rig, i), 0);
	}
	for (int i = 0; i < PROBES; i++)
		CHECK_EQ(await_result(rig, i), 0);
	CHECK_EQ(lane_stats(rig).ended, PROBES);
}

static void a_lane_follows_its_limit_and_can_be_paused(struct rig *rig)
{
	make_pool(rig, "core=4 max=4");
	make_lane(rig, 2, 10, 0);
	for (int i = 0; i < 6; i++) {
		rig->probe[i].gated = true;
		CHECK_EQ(submit_in_lane(rig, i), 0);
	}
	WAIT_FOR(atomic_read(&rig->turns) == 2);
	CHECK_EQ(stats(rig)->held, 4);
	CHECK_EQ(twq_lane_set_limit(&rig->lane, 0), -EINVAL);
	CHECK_EQ(twq_lane_set_limit(&rig->lane, 3), 0);
	WAIT_FOR(runs(rig, 2));
	CHECK_EQ(twq_lane_set_limit(&rig->lane, 2), 0);
	finish(rig, 0);
	CHECK_EQ(lane_stats(rig).active, 2);
	twq_lane_pause(&rig->lane, true);
	finish(rig, 1);
	finish(rig, 2);
	CHECK(!lane_stats(rig).active && lane_stats(rig).waiting == 3 && lane_stats(rig).paused);
	twq_lane_pause(&rig->lane, false);
	WAIT_FOR(runs(rig, 3) && runs(rig, 4));
	CHECK_EQ(lane_stats(rig).waiting, 1);
	CHECK_EQ(lane_stats(rig).submitted, 6);
}

static void priorities_are_stable_whatever_was_cancelled(struct rig *rig)
{
	uint64_t seed = 1;

	make_pool(rig, "");
	CHECK_EQ(twq_lane_init(&rig->lane, rig->pool, 1, TWQ_UNBOUNDED, TWQ_BY_PRIORITY), -EINVAL);
	make_lane(rig, 1, PROBES, TWQ_BY_PRIORITY);
	twq_lane_pause(&rig->lane, true);
	for (int i = 0; i < PROBES; i++) {
		rig->probe[i].seen = (int)random_below(&seed, 20) - 10;
		CHECK_EQ(submit_with(rig, i, .lane = &rig->lane, .priority = rig->probe[i].seen),
			 0);
	}
	for (int i = 0; i < PROBES; i += 3)
		CHECK_EQ(twq_task_cancel(task(rig, i)), 0);
	twq_lane_pause(&rig->lane, false);
	CHECK_EQ(twq_wait_idle(rig->pool, PATIENCE), 0);
	for (int priority = 9, turn = 1; priority >= -10; priority--) {
		for (int i = 0; i < PROBES; i++) {
			if (rig->probe[i].seen == priority)
				CHECK_EQ(rig->probe[i].turn, i % 3 ? turn++ : 0);
		}
	}
}

static long helper_waits_for_the_lane(struct rig *rig, int index)
{
	return submit_with(rig, index, .lane = &rig->lane, .timeout_ns = TWQ_FOREVER);
}

static void a_full_lane_refuses_or_is_waited_for(struct rig *rig)
{
	make_pool(rig, "policy=caller-runs");
	make_lane(rig, 1, 2, 0);
	rig->probe[0].gated = true;
	CHECK_EQ(submit_in_lane(rig, 0), 0);
	CHECK_EQ(submit_in_lane(rig, 1), 0);
	CHECK_EQ(submit_with(rig, 2, .lane = &rig->lane, .delay_ns = HOUR), 0);
	CHECK_EQ(submit_in_lane(rig, 3), -EAGAIN);
	CHECK_EQ(submit_with(rig, 3, .lane = &rig->lane, .timeout_ns = TWQ_MSEC), -ETIMEDOUT);
	CHECK_EQ(twq_task_state(task(rig, 3)), TWQ_TASK_NEW);
	CHECK_EQ(lane_stats(rig).rejected, 2);
	start_helper(rig, 3, helper_waits_for_the_lane);
	open_gate(rig, 0);
	CHECK_EQ(join_helper(rig, 3), 0);
	await_task(rig, 3);
	CHECK_EQ(rig->probe[3].turn, 3);
}

static void a_lane_takes_turns_with_other_work(struct rig *rig)
{
	make_pool(rig, "core=1 max=1");
	make_lane(rig, 1, 100, 0);
	hold_worker(rig, 100);
	for (int i = 0; i < 50; i++)
		CHECK_EQ(submit_in_lane(rig, i), 0);
	CHECK_EQ(submit(rig, 50), 0);
	open_gate(rig, 100);
	await_task(rig, 49);
	CHECK_EQ(rig->probe[50].turn, 3);
}

static void a_task_keeps_its_turn_while_it_waits_to_run_again(struct rig *rig)
{
	make_pool(rig, "core=2 max=2");
	make_lane(rig, 1, 10, 0);
	promise(rig, 0);
	twq_task_init(task(rig, 1), take_the_result_of_the_first, &rig->probe[1]);
	CHECK_EQ(submit_in_lane(rig, 1), 0);
	CHECK_EQ(submit_in_lane(rig, 2), 0);
	WAIT_FOR(stats(rig)->held == 3);
	fulfil(rig, 0, 0);
	await_task(rig, 2);
	CHECK_EQ(rig->probe[2].turn, 3);
}

static long wait_for_the_next_in_lane(void *arg)
{
	struct rig *rig = ((struct probe *)arg)->rig;
	int ret = submit_in_lane(rig, 1) ?: submit_in_lane(rig, 2);

	return ret ?: twq_task_wait(task(rig, 2), TWQ_FOREVER);
}

static void a_worker_may_wait_for_a_lane_unless_it_has_the_turn(struct rig *rig)
{
	make_pool(rig, "core=1 max=1");
	make_lane(rig, 1, 10, 0);
	CHECK_EQ(submit_as(rig, 0, wait_for_the_next_in_lane), 0);
	CHECK_EQ(await_result(rig, 0), 0);
	CHECK_EQ(rig->probe[2].turn, 2);
	CHECK_EQ(set(rig, "max=2 core=2"), 0);
	CHECK_EQ(twq_pool_prestart(rig->pool), 1);
	CHECK_EQ(submit_in_lane(rig, 0), 0);
	CHECK_EQ(await_result(rig, 0), -EDEADLK);
}

static long wait_for_room_behind_a_delay(void *arg)
{
	struct rig *rig = ((struct probe *)arg)->rig;

	return submit_with(rig, 1, .lane = &rig->lane, .delay_ns = 20 * TWQ_MSEC) ?:
		       helper_waits_for_the_lane(rig, 2);
}

static void the_only_worker_may_wait_for_the_place_of_a_delayed_task(struct rig *rig)
{
	make_pool(rig, "core=1 max=1");
	make_lane(rig, 1, 1, 0);
	CHECK_EQ(submit_as(rig, 0, wait_for_room_behind_a_delay), 0);
	CHECK_EQ(await_result(rig, 0), 0);
	CHECK_EQ(await_task(rig, 2), TWQ_TASK_DONE);
}

static void the_only_worker_may_wait_behind_a_delay_in_a_paused_lane(struct rig *rig)
{
	make_pool(rig, "core=1 max=1");
	make_lane(rig, 1, 1, 0);
	twq_lane_pause(&rig->lane, true);
	CHECK_EQ(submit_as(rig, 0, wait_for_room_behind_a_delay), 0);
	WAIT_FOR(lane_stats(rig).waiting);
	CHECK_EQ(twq_task_wait(task(rig, 0), 30 * TWQ_MSEC), -ETIMEDOUT);
	twq_lane_pause(&rig->lane, false);
	CHECK_EQ(await_result(rig, 0), 0);
	CHECK_EQ(await_task(rig, 2), TWQ_TASK_DONE);
}

static long helper_destroys_the_lane(struct rig *rig, int index __always_unused)
{
	return destroy_lane(rig);
}

static void destroying_a_lane_cancels_those_who_wait(struct rig *rig)
{
	make_pool(rig, "core=2 max=2");
	make_lane(rig, 1, 10, 0);
	promise(rig, 10);
	rig->probe[0].gated = true;
	CHECK_EQ(submit_in_lane(rig, 0), 0);
	CHECK_EQ(submit_in_lane(rig, 1), 0);
	CHECK_EQ(submit_with(rig, 2, .lane = &rig->lane, .delay_ns = HOUR), 0);
	CHECK_EQ(submit_with(rig, 3, tasks_from(rig, 10), 1, .lane = &rig->lane), 0);
	start_helper(rig, 0, helper_destroys_the_lane);
	for (int i = 1; i <= 3; i++)
		expect_cancelled(rig, i, -ECANCELED);
	CHECK_EQ(submit_in_lane(rig, 4), -ESHUTDOWN);
	open_gate(rig, 0);
	CHECK_EQ(join_helper(rig, 0), 0);
	CHECK_EQ(twq_task_state(task(rig, 0)), TWQ_TASK_DONE);
}

static void a_destroy_drains_a_lane_unless_it_is_paused(struct rig *rig)
{
	for (int paused = 0; paused < 2; paused++) {
		make_pool(rig, "");
		make_lane(rig, 1, 100, 0);
		twq_lane_pause(&rig->lane, paused);
		for (int i = 0; i < 50; i++)
			CHECK_EQ(submit_in_lane(rig, i), 0);
		destroy_pool(rig);
		for (int i = 0; i < 50; i++)
			CHECK_EQ(await_task(rig, i), paused ? TWQ_TASK_CANCELLED : TWQ_TASK_DONE);
		CHECK_EQ(destroy_lane(rig), 0);
	}
}

static void a_pool_lists_its_lanes_and_idle_ones_cost_no_thread(struct rig *rig)
{
	int count = rounds(100000, 100);
	struct twq_lane *lanes = scratch(rig, count * sizeof(*lanes));
	struct twq_lane_counts listed[3];

	make_pool(rig, "core=1 max=1");
	for (int i = 0; i < count; i++)
		CHECK_EQ(twq_lane_init(&lanes[i], rig->pool, 1 + i, 7, 0), 0);
	CHECK_EQ(stats(rig)->threads_started, 0);
	CHECK_EQ(twq_lane_destroy(&lanes[0]), 0);
	CHECK_EQ(twq_pool_lanes(rig->pool, listed, 2), 2);
	CHECK(listed[0].number == 2 && listed[1].limit == 3 && listed[1].capacity == 7);
	for (int i = 1; i < count; i++)
		CHECK_EQ(twq_lane_destroy(&lanes[i]), 0);
	CHECK_EQ(twq_pool_lanes(rig->pool, listed, 3), 0);
}

static void a_paused_lane_beside_a_long_task_is_no_stall(struct rig *rig)
{
	make_pool(rig, "core=2 max=2 stall=1ms");
	make_lane(rig, 1, 1, 0);
	twq_lane_pause(&rig->lane, true);
	CHECK_EQ(submit_in_lane(rig, 1), 0);
	hold_worker(rig, 0);
	WAIT_FOR(stats(rig)->oldest_running_ns > 30 * TWQ_MSEC);
	CHECK_EQ(rig->stats.stalled, 0);
}

/* clang-format off */
#define LANES_CASES(CASE) \
	CASE(a_lane_of_one_runs_its_tasks_in_order) \
	CASE(a_lane_follows_its_limit_and_can_be_paused) \
	CASE(priorities_are_stable_whatever_was_cancelled) \
	CASE(a_full_lane_refuses_or_is_waited_for) \
	CASE(a_lane_takes_turns_with_other_work) \
	CASE(a_task_keeps_its_turn_while_it_waits_to_run_again) \
	CASE(a_worker_may_wait_for_a_lane_unless_it_has_the_turn) \
	CASE(the_only_worker_may_wait_for_the_place_of_a_delayed_task) \
	CASE(the_only_worker_may_wait_behind_a_delay_in_a_paused_lane) \
	CASE(destroying_a_lane_cancels_those_who_wait) \
	CASE(a_destroy_drains_a_lane_unless_it_is_paused) \
	CASE(a_pool_lists_its_lanes_and_idle_ones_cost_no_thread) \
	CASE(a_paused_lane_beside_a_long_task_is_no_stall)
/* clang-format on */
