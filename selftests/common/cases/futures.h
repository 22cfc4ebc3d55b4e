/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Results, and waiting for them. */
#include "rig.h"

static void a_future_holds_the_result_beyond_its_pool(struct rig *rig)
{
	make_pool(rig, "");
	rig->probe[0].result = 42;
	rig->probe[1].result = -EIO;
	submit_range(rig, 0, 1);
	await_task(rig, 0);
	await_task(rig, 1);
	CHECK_EQ(stats(rig)->completed, 1);
	CHECK_EQ(stats(rig)->failed, 1);
	destroy_pool(rig);
	CHECK_EQ(await_task(rig, 0), TWQ_TASK_DONE);
	CHECK_EQ(await_result(rig, 0), 42);
	CHECK_EQ(await_task(rig, 1), TWQ_TASK_FAILED);
	CHECK_EQ(await_result(rig, 1), -EIO);
	CHECK_EQ(twq_task_cancel(task(rig, 0)), -EALREADY);
	CHECK_EQ(twq_task_request_stop(task(rig, 0)), -EALREADY);
}

static void a_wait_times_out(struct rig *rig)
{
	int64_t start;

	make_pool(rig, "");
	hold_worker(rig, 0);
	CHECK_EQ(twq_task_wait(task(rig, 0), 0), -ETIMEDOUT);
	CHECK_EQ(twq_task_wait(task(rig, 0), -1), -ETIMEDOUT);
	start = now_ns();
	CHECK_EQ(twq_task_wait(task(rig, 0), 10 * TWQ_MSEC), -ETIMEDOUT);
	CHECK(now_ns() - start >= 10 * TWQ_MSEC);
	CHECK_EQ(twq_task_result(task(rig, 0)), -EINPROGRESS);
	open_gate(rig, 0);
	CHECK_EQ(twq_task_wait(task(rig, 0), TWQ_FOREVER - 1), 0);
}

static long wait_for_probe_zero(struct rig *rig, int index __always_unused)
{
	atomic_inc(&rig->count[0]);
	return helper_waits(rig, 0);
}

static void every_waiter_wakes(struct rig *rig)
{
	make_pool(rig, "");
	hold_worker(rig, 0);
	for (int i = 0; i < HELPERS; i++)
		start_helper(rig, i, wait_for_probe_zero);
	WAIT_FOR(atomic_read(&rig->count[0]) == HELPERS);
	open_gate(rig, 0);
	for (int i = 0; i < HELPERS; i++)
		CHECK_EQ(join_helper(rig, i), 0);
}

static long wait_for_self(void *arg)
{
	return twq_task_wait(&((struct probe *)arg)->task, TWQ_FOREVER);
}

static void misuse_is_an_error(struct rig *rig)
{
	make_pool(rig, "core=1 max=1");
	CHECK_EQ(twq_execute(rig->pool, NULL, NULL), -EINVAL);
	CHECK_EQ(submit_as(rig, 0, NULL), -EINVAL);
	CHECK_EQ(twq_task_wait(task(rig, 1), TWQ_FOREVER), -EINVAL);
	CHECK_EQ(submit_as(rig, 2, wait_for_self), 0);
	CHECK_EQ(await_result(rig, 2), -EDEADLK);

	hold_worker(rig, 3);
	task(rig, 4)->done = probe_done;
	CHECK_EQ(submit(rig, 4), 0);
	CHECK_EQ(submit(rig, 3), -EBUSY);
	CHECK_EQ(submit(rig, 4), -EBUSY);
	CHECK_EQ(twq_submit(rig->helper_pool, task(rig, 4)), -EBUSY);
	CHECK_EQ(twq_task_wait(task(rig, 4), TWQ_FOREVER), -EINVAL);
}

static long helper_waits_for_idle(struct rig *rig, int index __always_unused)
{
	return twq_wait_idle(rig->pool, TWQ_FOREVER);
}

static long wait_for_own_idle(void *arg __always_unused)
{
	return twq_wait_idle(twq_current_pool(), TWQ_FOREVER);
}

static void idle_means_nothing_runs_or_waits(struct rig *rig)
{
	make_pool(rig, "core=1 max=1");
	CHECK_EQ(twq_wait_idle(rig->pool, 0), 0);
	CHECK_EQ(twq_schedule(rig->pool, task(rig, 9), HOUR), 0);
	hold_worker(rig, 0);
	CHECK_EQ(submit_as(rig, 1, wait_for_own_idle), 0);
	CHECK_EQ(twq_wait_idle(rig->pool, TWQ_MSEC), -ETIMEDOUT);
	start_helper(rig, 0, helper_waits_for_idle);
	open_gate(rig, 0);
	CHECK_EQ(join_helper(rig, 0), 0);
	CHECK_EQ(twq_task_result(task(rig, 1)), -EDEADLK);
}

/* clang-format off */
#define FUTURES_CASES(CASE) \
	CASE(a_future_holds_the_result_beyond_its_pool) \
	CASE(a_wait_times_out) \
	CASE(every_waiter_wakes) \
	CASE(misuse_is_an_error) \
	CASE(idle_means_nothing_runs_or_waits)
/* clang-format on */
