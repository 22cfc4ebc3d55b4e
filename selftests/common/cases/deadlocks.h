/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Which waits are taken for a deadlock while the pool holds tasks that an event may release. */
#include "rig.h"

#define BYSTANDER 20

/* Probe 0 runs these on the one worker of an ordered pool, which runs nothing inline. */
static long wait_for_queued_task(void *arg)
{
	struct rig *rig = ((struct probe *)arg)->rig;

	return submit(rig, 1) ?: twq_task_wait(task(rig, 1), TWQ_FOREVER);
}

static long wait_for_queued_member(void *arg)
{
	struct rig *rig = ((struct probe *)arg)->rig;

	return twq_group_submit(&rig->group, task(rig, 1)) ?:
							     twq_group_wait(&rig->group, TWQ_FOREVER);
}

static long overfill_by(struct rig *rig, struct twq_submit_options options)
{
	int ret = 0;

	options.timeout_ns = TWQ_FOREVER;
	for (int i = 1; i < 10 && !ret; i++)
		ret = twq_submit_with(rig->pool, task(rig, i), &options);
	return ret;
}

static long wait_for_window(void *arg)
{
	struct rig *rig = ((struct probe *)arg)->rig;

	twq_group_set_window(&rig->group, 1);
	return overfill_by(rig, (struct twq_submit_options){ .group = &rig->group });
}

static long wait_for_room_in_lane(void *arg)
{
	struct rig *rig = ((struct probe *)arg)->rig;

	return overfill_by(rig, (struct twq_submit_options){ .lane = &rig->lane });
}

static void expect_deadlock_beside_a_promise(struct rig *rig, twq_fn wait)
{
	make_pool(rig, "core=1 max=1 queue=3 ordered=on policy=block");
	make_group(rig, 0);
	make_lane(rig, 2, 1, 0);
	promise(rig, BYSTANDER);
	CHECK_EQ(submit_as(rig, 0, wait), 0);
	CHECK_EQ(await_result(rig, 0), -EDEADLK);
	CHECK_EQ(twq_task_state(task(rig, BYSTANDER)), TWQ_TASK_QUEUED);
}

static void a_promise_hides_no_deadlock_over_a_task(struct rig *rig)
{
	expect_deadlock_beside_a_promise(rig, wait_for_queued_task);
}

static void a_promise_hides_no_deadlock_over_a_group(struct rig *rig)
{
	expect_deadlock_beside_a_promise(rig, wait_for_queued_member);
}

static void a_promise_hides_no_deadlock_over_a_window(struct rig *rig)
{
	expect_deadlock_beside_a_promise(rig, wait_for_window);
}

static void a_promise_hides_no_deadlock_over_a_lane(struct rig *rig)
{
	expect_deadlock_beside_a_promise(rig, wait_for_room_in_lane);
}

static void a_promise_hides_no_deadlock_over_the_queue(struct rig *rig)
{
	expect_deadlock_beside_a_promise(rig, overfill_own_queue);
}

static void a_far_deadline_hides_no_cycle(struct rig *rig)
{
	make_pool(rig, "core=2 max=2");
	task(rig, BYSTANDER)->deadline_ns = twq_clock() + HOUR;
	CHECK_EQ(submit_as(rig, 0, wait_for_the_other), 0);
	CHECK_EQ(submit_as(rig, 1, wait_for_the_other), 0);
	CHECK_EQ(submit(rig, BYSTANDER), 0);
	open_gate(rig, 0);
	open_gate(rig, 1);
	CHECK_EQ(await_result(rig, 0) + await_result(rig, 1), -EDEADLK);
}

static long wait_for_bystander(void *arg)
{
	return twq_task_wait(task(((struct probe *)arg)->rig, BYSTANDER), TWQ_FOREVER);
}

static long wait_for_probe_0(void *arg)
{
	return twq_task_wait(task(((struct probe *)arg)->rig, 0), TWQ_FOREVER);
}

static long fill_queue_behind_the_others(void *arg)
{
	struct rig *rig = ((struct probe *)arg)->rig;

	return submit(rig, 3) ?: submit(rig, 4);
}

static void waits_that_hang_on_a_promise_are_no_deadlock(struct rig *rig)
{
	make_pool(rig, "core=3 max=3 queue=1 policy=block");
	promise(rig, BYSTANDER);
	CHECK_EQ(submit_as(rig, 0, wait_for_bystander), 0);
	CHECK_EQ(submit_as(rig, 1, wait_for_probe_0), 0);
	CHECK_EQ(submit_as(rig, 2, fill_queue_behind_the_others), 0);
	WAIT_FOR(stats(rig)->blocked);
	fulfil(rig, BYSTANDER, 0);
	for (int i = 0; i <= 4; i++)
		CHECK_EQ(await_result(rig, i), 0);
}

/* clang-format off */
#define DEADLOCKS_CASES(CASE) \
	CASE(a_promise_hides_no_deadlock_over_a_task) \
	CASE(a_promise_hides_no_deadlock_over_a_group) \
	CASE(a_promise_hides_no_deadlock_over_a_window) \
	CASE(a_promise_hides_no_deadlock_over_a_lane) \
	CASE(a_promise_hides_no_deadlock_over_the_queue) \
	CASE(a_far_deadline_hides_no_cycle) \
	CASE(waits_that_hang_on_a_promise_are_no_deadlock)
/* clang-format on */
