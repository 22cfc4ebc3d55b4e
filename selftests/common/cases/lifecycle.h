/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Creating, shutting down, stopping and destroying. */
#include "rig.h"

static void shutdown_runs_the_queue(struct rig *rig)
{
	make_pool(rig, "core=1 max=1");
	hold_worker(rig, 0);
	submit_range(rig, 1, 5);
	twq_shutdown(rig->pool);
	CHECK_EQ(twq_pool_state(rig->pool), TWQ_SHUTDOWN);
	CHECK_EQ(twq_await_termination(rig->pool, TWQ_MSEC), -ETIMEDOUT);
	CHECK_EQ(twq_pool_prestart(rig->pool), -ESHUTDOWN);
	open_gate(rig, 0);
	await_termination(rig);
	CHECK(!rig->probe[0].saw_stop);
	CHECK_EQ(stats(rig)->completed, 6);
	CHECK_EQ(stats(rig)->workers, 0);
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

static void visit_probe(void *context, twq_fn fn, void *arg, struct twq_task *task)
{
	struct probe *probe = arg;

	if (fn == probe_run && (!task || task == &probe->task))
		probe->turn = atomic_inc_return((atomic_t *)context);
}

static void stop_hands_the_queue_back_in_order(struct rig *rig)
{
	rig->config.hooks.on_drop = note_drop;
	make_pool(rig, "core=1 max=1");
	hold_worker(rig, 10);
	for (int i = 0; i < 6; i++)
		CHECK_EQ(i % 2 ? execute(rig, i) : submit(rig, i), 0);
	start_helper(rig, 2, helper_waits);
	CHECK_EQ(twq_shutdown_now(rig->pool, visit_probe, &rig->count[0]), 6);
	CHECK_EQ(join_helper(rig, 2), 0);
	CHECK_EQ(twq_task_state(task(rig, 2)), TWQ_TASK_CANCELLED);
	for (int i = 0; i < 6; i++) {
		CHECK_EQ(rig->probe[i].turn, i + 1);
		CHECK_EQ(runs(rig, i) + atomic_read(&rig->probe[i].drops), 0);
	}
	twq_shutdown(rig->pool);
	CHECK_EQ(twq_pool_state(rig->pool), TWQ_STOP);
	finish(rig, 10);
	CHECK(rig->probe[10].saw_stop);
	await_termination(rig);
}

static void hold_in_terminated(void *context)
{
	struct probe *probe = context;

	probe->seen = twq_pool_state(probe->rig->pool);
	probe->gated = true;
	probe_run(probe);
}

static long helper_awaits_termination(struct rig *rig, int index __always_unused)
{
	return twq_await_termination(rig->pool, TWQ_FOREVER);
}

static void the_terminated_hook_runs_once_before_any_await_returns(struct rig *rig)
{
	rig->config.hooks.terminated = hold_in_terminated;
	rig->config.hooks.context = &rig->probe[1];
	make_pool(rig, "core=2 max=2");
	hold_worker(rig, 0);
	start_helper(rig, 0, helper_awaits_termination);
	twq_shutdown(rig->pool);
	open_gate(rig, 0);
	WAIT_FOR(runs(rig, 1));
	CHECK_EQ(rig->probe[1].seen, TWQ_TIDYING);
	CHECK_EQ(twq_await_termination(rig->pool, 0), -ETIMEDOUT);
	CHECK_EQ(twq_shutdown_now(rig->pool, NULL, NULL), 0);
	open_gate(rig, 1);
	CHECK_EQ(join_helper(rig, 0), 0);
	destroy_pool(rig);
	CHECK_EQ(runs(rig, 1), 1);
}

static void destroy_finishes_whatever_was_submitted(struct rig *rig)
{
	int submitted = 0;

	for (int round = 0; round < rounds(2000, 40); round++) {
		make_pool(rig, "core=2 max=2");
		for (int i = 0; i < round % 4; i++, submitted++)
			CHECK_EQ(twq_execute(rig->pool, count_run, &rig->count[0]), 0);
		destroy_pool(rig);
		CHECK_EQ(atomic_read(&rig->count[0]), submitted);
	}
}

static void destroy_wakes_many_idle_workers(struct rig *rig)
{
	make_pool(rig, "core=256 max=256 keepalive=forever");
	CHECK_EQ(twq_pool_prestart(rig->pool), 256);
	WAIT_FOR(stats(rig)->sleeping == 256);
	destroy_pool(rig);
}

static void destroy_stops_tasks_after_the_grace(struct rig *rig)
{
	make_pool(rig, "core=1 max=1 grace=5ms");
	CHECK_EQ(submit_as(rig, 0, sleep_for_ever), 0);
	CHECK_EQ(submit(rig, 1), 0);
	destroy_pool(rig);
	CHECK_EQ(twq_task_result(task(rig, 0)), -EINTR);
	CHECK_EQ(twq_task_state(task(rig, 1)), TWQ_TASK_CANCELLED);
}

static long end_own_pool(void *arg)
{
	struct probe *probe = arg;

	probe->seen = twq_await_termination(probe->rig->pool, TWQ_FOREVER);
	return twq_pool_destroy(probe->rig->pool);
}

static void a_task_cannot_outwait_its_pool(struct rig *rig)
{
	make_pool(rig, "");
	CHECK_EQ(submit_as(rig, 0, end_own_pool), 0);
	CHECK_EQ(await_result(rig, 0), -EDEADLK);
	CHECK_EQ(rig->probe[0].seen, -EDEADLK);
	CHECK_EQ(twq_pool_state(rig->pool), TWQ_RUNNING);
}

static void names_are_unique_while_pools_live(struct rig *rig)
{
	make_pool(rig, "");
	CHECK(twq_pool_name(rig->pool)[0]);
	CHECK(strcmp(twq_pool_name(rig->pool), twq_pool_name(rig->helper_pool)) != 0);
	make_pool(rig, "name=Web.1:a_b-c");
	CHECK_CONTAINS(twq_pool_name(rig->pool), "Web.1:a_b-c");
	CHECK_EQ(twq_pool_create(&rig->config, &rig->other_pool, &rig->error), -EEXIST);
	CHECK_CONTAINS(rig->error.message, "Web.1:a_b-c");
	CHECK(!rig->other_pool);
	make_pool(rig, "name=Web.1:a_b-c");
}

/* clang-format off */
#define LIFECYCLE_CASES(CASE) \
	CASE(shutdown_runs_the_queue) \
	CASE(every_refusal_makes_a_task_new) \
	CASE(stop_hands_the_queue_back_in_order) \
	CASE(the_terminated_hook_runs_once_before_any_await_returns) \
	CASE(destroy_finishes_whatever_was_submitted) \
	CASE(destroy_wakes_many_idle_workers) \
	CASE(destroy_stops_tasks_after_the_grace) \
	CASE(a_task_cannot_outwait_its_pool) \
	CASE(names_are_unique_while_pools_live)
/* clang-format on */
