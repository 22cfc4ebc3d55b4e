/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Tasks that ask to run again. */
#include "rig.h"

/* It has three goes, and waits for probe->result milliseconds between them. */
static long succeed_at_last(void *arg)
{
	struct probe *probe = arg;

	probe_run(probe);
	if (atomic_read(&probe->runs) == 3)
		return 3;
	return twq_run_again(probe->result * TWQ_MSEC) ?: twq_run_again(0) == -EBUSY ? -EAGAIN : 1;
}

static void a_task_that_runs_again_stays_one_future_and_member(struct rig *rig)
{
	make_pool(rig, "");
	make_group(rig, TWQ_FAIL_FAST);
	CHECK_EQ(twq_run_again(0), -EINVAL);
	for (int i = 0; i < 2; i++) {
		twq_task_init(task(rig, i), succeed_at_last, &rig->probe[i]);
		task(rig, i)->done = probe_done;
		rig->probe[i].result = i;
		CHECK_EQ(twq_group_submit(&rig->group, task(rig, i)), 0);
	}
	CHECK_EQ(twq_group_wait(&rig->group, PATIENCE), 0);
	for (int i = 0; i < 2; i++) {
		CHECK_EQ(twq_task_result(task(rig, i)), 3);
		CHECK_EQ(atomic_read(&rig->probe[i].dones), 1);
	}
	CHECK_EQ(twq_group_result(&rig->group), 0);
	CHECK_EQ(stats(rig)->failed, 4);
	twq_group_cancel(&rig->group);
	CHECK_EQ(twq_group_result(&rig->group), -ECANCELED);
}

static void a_cancel_or_a_destroy_ends_the_retries(struct rig *rig)
{
	make_pool(rig, "core=1 max=1");
	for (int i = 0; i < 3; i++) {
		rig->probe[i].result = 3600000;
		rig->probe[i].gated = i == 2;
		CHECK_EQ(submit_as(rig, i, succeed_at_last), 0);
	}
	WAIT_FOR(runs(rig, 2));
	CHECK_EQ(twq_task_cancel(task(rig, 0)), 0);
	CHECK_EQ(twq_task_cancel(task(rig, 2)), -EBUSY);
	open_gate(rig, 2);
	expect_cancelled(rig, 2, -ECANCELED);
	destroy_pool(rig);
	expect_cancelled(rig, 1, -ECANCELED);
	CHECK_EQ(atomic_read(&rig->turns), 3);
}

static long take_the_result_of_the_first(void *arg)
{
	struct probe *probe = arg;

	probe_run(probe);
	if (atomic_read(&probe->runs) == 1)
		return twq_run_again_after(task(probe->rig, 0));
	return twq_task_result(task(probe->rig, 0));
}

static void a_task_can_run_again_after_another(struct rig *rig)
{
	make_pool(rig, "core=1 max=1");
	promise(rig, 0);
	CHECK_EQ(submit_as(rig, 1, take_the_result_of_the_first), 0);
	WAIT_FOR(stats(rig)->held == 2 && !rig->stats.active);
	fulfil(rig, 0, -EIO);
	CHECK_EQ(await_result(rig, 1), -EIO);
	CHECK_EQ(runs(rig, 1), 2);
}

/* clang-format off */
#define AGAIN_CASES(CASE) \
	CASE(a_task_that_runs_again_stays_one_future_and_member) \
	CASE(a_cancel_or_a_destroy_ends_the_retries) \
	CASE(a_task_can_run_again_after_another)
/* clang-format on */
