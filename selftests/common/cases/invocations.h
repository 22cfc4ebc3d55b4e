/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Invoking arrays of tasks. */
#include "rig.h"

static long fibonacci(void *arg)
{
	long n = (long)arg;
	struct twq_task halves[2], *both[] = { halves, halves + 1 };

	if (n < 2)
		return n;
	twq_task_init(both[0], fibonacci, (void *)(n - 1));
	twq_task_init(both[1], fibonacci, (void *)(n - 2));
	return twq_invoke_all(twq_current_pool(), both, 2, TWQ_FOREVER) ?:
		       twq_task_result(both[0]) + twq_task_result(both[1]);
}

static void fork_and_join_never_stalls(struct rig *rig)
{
	static const char *const pools[] = { "core=1 max=1", "core=3 max=3 queue=0",
					     "core=2 max=4 queue=2" };

	for (size_t i = 0; i < ARRAY_SIZE(pools); i++) {
		make_pool(rig, pools[i]);
		twq_task_init(task(rig, 0), fibonacci, (void *)(IN_KERNEL ? 5L : 22L));
		CHECK_EQ(submit(rig, 0), 0);
		CHECK_EQ(await_result(rig, 0), IN_KERNEL ? 5 : 17711);
	}
}

static void invoke_all_waits_for_room_and_for_every_task(struct rig *rig)
{
	make_pool(rig, "core=2 max=2 queue=3");
	rig->probe[7].result = -EIO;
	CHECK_EQ(twq_invoke_all(rig->pool, tasks_from(rig, 0), PROBES, TWQ_FOREVER), 0);
	for (int i = 0; i < PROBES; i++)
		CHECK_EQ(twq_task_state(task(rig, i)), i == 7 ? TWQ_TASK_FAILED : TWQ_TASK_DONE);
	CHECK_EQ(twq_invoke_all(rig->pool, NULL, 0, 0), 0);
	task(rig, 1)->done = probe_done;
	CHECK_EQ(twq_invoke_all(rig->pool, tasks_from(rig, 0), 2, TWQ_FOREVER), -EINVAL);
	CHECK_EQ(runs(rig, 0), 1);
}

static void an_invocation_refuses_a_task_that_it_names_twice(struct rig *rig)
{
	make_pool(rig, "core=1 max=1");
	hold_worker(rig, 0);
	rig->tasks[3] = task(rig, 1);
	CHECK_EQ(twq_invoke_all(rig->pool, tasks_from(rig, 1), 4, TWQ_FOREVER), -EBUSY);
	CHECK_EQ(stats(rig)->pending, 1);
	CHECK_EQ(stats(rig)->cancelled, 2);
}

static void a_timed_out_invocation_leaves_no_task_in_use(struct rig *rig)
{
	make_pool(rig, "core=1 max=1 queue=2");
	CHECK_EQ(twq_invoke_all(rig->pool, tasks_from(rig, 1), 5, TWQ_FOREVER), 0);
	twq_task_init(task(rig, 0), sleep_for_ever, &rig->probe[0]);
	for (int any = 0; any < 2; any++) {
		CHECK_EQ(any ? twq_invoke_any(rig->pool, tasks_from(rig, 0), 6, 20 * TWQ_MSEC) :
			       twq_invoke_all(rig->pool, tasks_from(rig, 0), 6, 20 * TWQ_MSEC),
			 -ETIMEDOUT);
		CHECK_EQ(stats(rig)->pending, 0);
		for (int i = 1; i < 6; i++)
			CHECK_EQ(twq_task_state(task(rig, i)), TWQ_TASK_CANCELLED);
	}
}

static void invoke_any_gives_the_first_success_or_the_last_error(struct rig *rig)
{
	make_pool(rig, "core=3 max=3");
	rig->probe[0].result = -EIO;
	twq_task_init(task(rig, 1), sleep_for_ever, &rig->probe[1]);
	CHECK_EQ(twq_invoke_any(rig->pool, tasks_from(rig, 0), 3, TWQ_FOREVER), 2);
	CHECK_EQ(stats(rig)->pending, 0);

	make_pool(rig, "core=1 max=1");
	rig->probe[3].result = -EIO;
	rig->probe[4].result = -EPIPE;
	CHECK_EQ(twq_invoke_any(rig->pool, tasks_from(rig, 3), 2, TWQ_FOREVER), -EPIPE);
	CHECK_EQ(twq_invoke_any(rig->pool, NULL, 0, 0), -EINVAL);
	twq_shutdown(rig->pool);
	CHECK_EQ(twq_invoke_any(rig->pool, tasks_from(rig, 3), 2, TWQ_FOREVER), -ESHUTDOWN);
}

static long invoke_the_next_two(void *arg)
{
	struct probe *probe = arg;
	struct twq_task *const *tasks = tasks_from(probe->rig, 1);

	if (probe->seen)
		return twq_invoke_any(probe->rig->pool, tasks, 2, TWQ_FOREVER);
	return twq_invoke_all(probe->rig->pool, tasks, 2, TWQ_FOREVER);
}

static void a_worker_that_invokes_can_still_stop_its_tasks(struct rig *rig)
{
	twq_task_init(task(rig, 2), sleep_for_ever, &rig->probe[2]);
	rig->probe[0].seen = 1;
	for (int wide = 0; wide < 2; wide++) {
		make_pool(rig, wide ? "core=4 max=4" : "core=1 max=1");
		CHECK_EQ(submit_as(rig, 0, invoke_the_next_two), 0);
		CHECK_EQ(await_result(rig, 0), 0);
	}

	make_pool(rig, "core=1 max=1");
	atomic_set(&rig->probe[2].runs, 0);
	rig->probe[0].seen = 0;
	CHECK_EQ(submit(rig, 0), 0);
	WAIT_FOR(runs(rig, 2));
	CHECK_EQ(twq_task_cancel_sync(task(rig, 0)), 0);
	CHECK_EQ(twq_task_result(task(rig, 2)), -EINTR);
}

/* clang-format off */
#define INVOCATIONS_CASES(CASE) \
	CASE(fork_and_join_never_stalls) \
	CASE(invoke_all_waits_for_room_and_for_every_task) \
	CASE(an_invocation_refuses_a_task_that_it_names_twice) \
	CASE(a_timed_out_invocation_leaves_no_task_in_use) \
	CASE(invoke_any_gives_the_first_success_or_the_last_error) \
	CASE(a_worker_that_invokes_can_still_stop_its_tasks)
/* clang-format on */
