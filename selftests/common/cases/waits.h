/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Workers that wait for tasks of their own pool. */
#include "rig.h"

/* Submits the next probe, waits for it, and adds one to its result. */
static long wait_for_a_child(void *arg)
{
	struct probe *probe = arg;
	int ret = twq_submit(probe->rig->pool, &probe[1].task);

	probe->thread = thread_identity();
	ret = ret ?: twq_task_wait(&probe[1].task, TWQ_FOREVER);
	if (ret || twq_task_result(&probe[1].task) < 0)
		return ret ?: twq_task_result(&probe[1].task);
	return twq_task_result(&probe[1].task) + 1;
}

static long run_chain(struct rig *rig, const char *settings, int length)
{
	make_pool(rig, settings);
	for (int i = 0; i <= length; i++)
		twq_task_init(task(rig, i), i < length ? wait_for_a_child : probe_run,
			      &rig->probe[i]);
	CHECK_EQ(submit(rig, 0), 0);
	return await_result(rig, 0);
}

static void a_waiting_worker_runs_grows_or_fails(struct rig *rig)
{
	int depth = IN_KERNEL ? 4 : 64;

	CHECK_EQ(run_chain(rig, "core=1 max=1", depth), depth);
	CHECK(rig->probe[depth].thread == rig->probe[0].thread);
	CHECK_EQ(run_chain(rig, "core=1 max=1", depth + 1), -EDEADLK);
	CHECK_EQ(run_chain(rig, "core=1 max=2", depth + 1), depth + 1);
	CHECK_EQ(stats(rig)->largest, 2);
	CHECK_EQ(run_chain(rig, "core=1 max=1 ordered=on", 1), -EDEADLK);
}

static long wait_for_the_other(void *arg)
{
	struct probe *probe = arg;

	wait_for_completion(&probe->gate);
	return twq_task_wait(task(probe->rig, probe == probe->rig->probe), TWQ_FOREVER);
}

static void one_wait_in_a_cycle_fails(struct rig *rig)
{
	make_pool(rig, "core=2 max=4");
	CHECK_EQ(submit_as(rig, 0, wait_for_the_other), 0);
	CHECK_EQ(submit_as(rig, 1, wait_for_the_other), 0);
	open_gate(rig, 0);
	open_gate(rig, 1);
	CHECK_EQ(await_result(rig, 0) + await_result(rig, 1), -EDEADLK);
}

static long wait_for_a_timer(void *arg)
{
	struct rig *rig = ((struct probe *)arg)->rig;

	task(rig, 1)->deadline_ns = twq_clock() + HOUR;
	return schedule_probe(rig, 1, TWQ_MSEC) ?: twq_task_wait(task(rig, 1), TWQ_FOREVER);
}

static void the_only_worker_runs_the_timer_that_it_waits_for(struct rig *rig)
{
	make_pool(rig, "core=1 max=1");
	CHECK_EQ(submit_as(rig, 0, wait_for_a_timer), 0);
	CHECK_EQ(await_result(rig, 0), 0);
	CHECK_EQ(runs(rig, 1), 1);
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

/* clang-format off */
#define WAITS_CASES(CASE) \
	CASE(a_waiting_worker_runs_grows_or_fails) \
	CASE(one_wait_in_a_cycle_fails) \
	CASE(the_only_worker_runs_the_timer_that_it_waits_for) \
	CASE(a_pool_grows_for_a_callback_that_a_cancel_waits_for)
/* clang-format on */
