/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Cancelling a task, asking it to stop, and its deadline. */
#include "rig.h"

static void cancel_frees_the_place_at_once(struct rig *rig)
{
	make_pool(rig, "core=1 max=1 queue=3");
	hold_worker(rig, 10);
	submit_range(rig, 0, 2);
	start_helper(rig, 1, helper_waits);
	CHECK_EQ(twq_task_cancel(task(rig, 1)), 0);
	CHECK_EQ(join_helper(rig, 1), 0);
	CHECK_EQ(await_task(rig, 1), TWQ_TASK_CANCELLED);
	CHECK_EQ(twq_task_result(task(rig, 1)), -ECANCELED);
	CHECK_EQ(submit(rig, 3), 0);
	CHECK_EQ(submit(rig, 4), -EAGAIN);
	CHECK_EQ(twq_task_cancel(task(rig, 10)), -EBUSY);
	finish(rig, 10);
	destroy_pool(rig);
	CHECK(!rig->probe[10].saw_stop);
	CHECK_EQ(runs(rig, 1), 0);
	CHECK_EQ(rig->probe[3].turn, 4);
}

/* The head stays, so the blanks that cancels leave can only go by being swept. */
static void endless_cancelling_keeps_order_and_capacity(struct rig *rig)
{
	const int queue = 95;
	int sequence = 0;
	uint64_t seed = 2;

	make_pool(rig, "core=1 max=1 queue=95");
	hold_worker(rig, queue + 1);
	for (int round = -queue; round < rounds(100000, 2000); round++) {
		int i = round < 0 ? round + queue : 1 + (int)random_below(&seed, queue - 1);

		CHECK_EQ(twq_task_cancel(task(rig, i)), round < 0 ? -EALREADY : 0);
		CHECK_EQ(submit(rig, i), 0);
		rig->probe[i].seen = ++sequence;
	}
	CHECK_EQ(submit(rig, queue), -EAGAIN);
	finish(rig, queue + 1);
	destroy_pool(rig);
	for (int i = 0; i < queue; i++) {
		CHECK_EQ(runs(rig, i), 1);
		for (int j = 0; j < i; j++)
			CHECK_EQ(rig->probe[i].turn > rig->probe[j].turn,
				 rig->probe[i].seen > rig->probe[j].seen);
	}
}

static long sleep_for_ever(void *arg)
{
	atomic_inc(&((struct probe *)arg)->runs);
	return twq_sleep(TWQ_FOREVER);
}

static void a_stop_request_reaches_one_task(struct rig *rig)
{
	make_pool(rig, "core=1 max=1");
	CHECK_EQ(submit_as(rig, 0, sleep_for_ever), 0);
	submit_range(rig, 1, 2);
	WAIT_FOR(runs(rig, 0));
	CHECK_EQ(twq_task_request_stop(task(rig, 2)), 0);
	CHECK_EQ(twq_task_request_stop(task(rig, 0)), 0);
	CHECK_EQ(await_result(rig, 0), -EINTR);
	await_task(rig, 2);
	CHECK(!rig->probe[1].saw_stop);
	CHECK(rig->probe[2].saw_stop);
	CHECK_EQ(submit(rig, 2), 0);
	await_task(rig, 2);
	CHECK(!rig->probe[2].saw_stop);
	CHECK(!twq_should_stop());
}

static void a_stop_request_ends_a_wait(struct rig *rig)
{
	make_pool(rig, "");
	hold_worker(rig, 0);
	start_helper(rig, 0, helper_waits);
	CHECK_EQ(twq_task_request_stop(&rig->helper[0].task), 0);
	CHECK_EQ(join_helper(rig, 0), -EINTR);
}

static void sleep_lasts_its_time(struct rig *rig)
{
	int64_t start = now_ns();

	CHECK_EQ(twq_sleep(5 * TWQ_MSEC), 0);
	CHECK(now_ns() - start >= 5 * TWQ_MSEC);
}

static void a_task_expires_wherever_it_waits(struct rig *rig)
{
	make_pool(rig, "core=1 max=1 queue=1 policy=spill:1,block");
	task(rig, 10)->deadline_ns = twq_clock() + PATIENCE;
	hold_worker(rig, 10);
	task(rig, 0)->deadline_ns = 1;
	for (int i = 1; i <= 4; i++)
		task(rig, i)->deadline_ns = twq_clock() + 30 * TWQ_MSEC;
	CHECK_EQ(twq_schedule(rig->pool, task(rig, 4), HOUR), 0);
	submit_range(rig, 0, 3);
	for (int i = 0; i <= 4; i++) {
		CHECK_EQ(await_task(rig, i), TWQ_TASK_EXPIRED);
		CHECK(twq_clock() >= task(rig, i)->deadline_ns);
	}
	CHECK_EQ(stats(rig)->expired, 5);
	finish(rig, 10);
	CHECK_EQ(twq_task_state(task(rig, 10)), TWQ_TASK_DONE);
	CHECK_EQ(atomic_read(&rig->turns), 1);
}

static long helper_cancels_sync(struct rig *rig, int index)
{
	return twq_task_cancel_sync(task(rig, index));
}

static void hold_in_done(struct twq_task *done)
{
	struct probe *probe = container_of(done, struct probe, task);

	probe[1].gated = true;
	probe_run(&probe[1]);
}

static void hold_then_submit_again(struct twq_task *done)
{
	struct probe *probe = container_of(done, struct probe, task);

	hold_in_done(done);
	probe->seen = twq_submit(probe->rig->pool, done);
}

static void cancel_sync_waits_for_function_and_callback(struct rig *rig)
{
	make_pool(rig, "core=1 max=1");
	twq_task_init(task(rig, 0), sleep_for_ever, &rig->probe[0]);
	task(rig, 0)->done = hold_then_submit_again;
	CHECK_EQ(submit(rig, 0), 0);
	CHECK_EQ(submit(rig, 2), 0);
	CHECK_EQ(twq_task_cancel_sync(task(rig, 2)), 0);
	CHECK_EQ(twq_task_state(task(rig, 2)), TWQ_TASK_CANCELLED);
	WAIT_FOR(runs(rig, 0));
	start_helper(rig, 0, helper_cancels_sync);
	WAIT_FOR(runs(rig, 1));
	CHECK_EQ(twq_task_wait(&rig->helper[0].task, 10 * TWQ_MSEC), -ETIMEDOUT);
	open_gate(rig, 1);
	CHECK_EQ(join_helper(rig, 0), 0);
	CHECK_EQ(rig->probe[0].seen, -EBUSY);
	CHECK_EQ(stats(rig)->pending, 0);
	CHECK_EQ(submit(rig, 2), 0);
}

static long cancel_self_sync(void *arg)
{
	return twq_task_cancel_sync(&((struct probe *)arg)->task);
}

static void cancel_sync_refuses_to_wait_for_its_caller(struct rig *rig)
{
	make_pool(rig, "");
	CHECK_EQ(submit_as(rig, 0, cancel_self_sync), 0);
	CHECK_EQ(await_result(rig, 0), -EDEADLK);
}

/* clang-format off */
#define CANCELLING_CASES(CASE) \
	CASE(cancel_frees_the_place_at_once) \
	CASE(endless_cancelling_keeps_order_and_capacity) \
	CASE(a_stop_request_reaches_one_task) \
	CASE(a_stop_request_ends_a_wait) \
	CASE(sleep_lasts_its_time) \
	CASE(a_task_expires_wherever_it_waits) \
	CASE(cancel_sync_waits_for_function_and_callback) \
	CASE(cancel_sync_refuses_to_wait_for_its_caller)
/* clang-format on */
