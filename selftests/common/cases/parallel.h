/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Parallel calls beside the rest of their pool: its tasks, its settings and its end. */
#include "parallel_rig.h"

static long loop_for_ever(void *rig)
{
	return twq_for(((struct rig *)rig)->pool, ENDLESS, dawdle, rig);
}

static long sleep_until_stopped(void *arg)
{
	atomic_inc(&((struct rig *)arg)->count[3]);
	return twq_sleep(TWQ_FOREVER) == -EINTR && twq_should_stop() ? 0 : -EPROTO;
}

static long sleep_in_loop(void *rig, size_t from __always_unused, size_t to __always_unused)
{
	return sleep_until_stopped(rig);
}

static long sleep_on_other_pool(void *rig)
{
	return twq_for(((struct rig *)rig)->other_pool, 3, sleep_in_loop, rig);
}

/* Has probe 0 call @fn, and asks it to stop once three threads are at work. */
static long result_of_stopping(struct rig *rig, twq_fn fn, void *arg)
{
	atomic_set(&rig->count[3], 0);
	twq_task_init(task(rig, 0), fn, arg);
	CHECK_EQ(submit(rig, 0), 0);
	WAIT_FOR(atomic_read(&rig->count[3]) == 3);
	CHECK_EQ(twq_task_request_stop(task(rig, 0)), 0);
	return await_result(rig, 0);
}

static void a_stop_request_reaches_every_thread_of_a_call(struct rig *rig)
{
	struct branch sleepers = { rig, 3, 4, sleep_until_stopped };

	make_pool(rig, "core=3 max=3");
	CHECK_EQ(twq_pool_create(&rig->config, &rig->other_pool, NULL), 0);
	CHECK_EQ(result_of_stopping(rig, loop_for_ever, rig), -EINTR);
	CHECK_EQ(atomic_read(&rig->count[3]), 0);
	CHECK_EQ(result_of_stopping(rig, fork_branches, &sleepers), 0);
	/* Every iteration has run, so the loop has not failed. */
	CHECK_EQ(result_of_stopping(rig, sleep_on_other_pool, rig), 0);
	CHECK_EQ(result_in_task(rig, use_every_call, rig), 0);

	atomic_set(&rig->count[3], 0);
	twq_task_init(task(rig, 0), loop_for_ever, rig);
	CHECK_EQ(submit(rig, 0), 0);
	WAIT_FOR(atomic_read(&rig->count[3]) == 3);
	CHECK_EQ(twq_shutdown_now(rig->pool, NULL, NULL), 0);
	CHECK_EQ(await_result(rig, 0), -EINTR);
	await_termination(rig);
}

static void calls_finish_on_a_pool_in_any_state(struct rig *rig)
{
	static const char *const policies[] = { "policy=abort", "policy=discard-oldest",
						"policy=block", "policy=new-thread" };

	for (int i = 0; i < (int)ARRAY_SIZE(policies); i++) {
		make_pool(rig, "core=1 max=1 queue=1");
		CHECK_EQ(set(rig, policies[i]), 0);
		hold_worker(rig, 2 * i);
		CHECK_EQ(use_every_call(rig), 0);
		CHECK_EQ(submit(rig, 2 * i + 1), 0);
		CHECK_EQ(use_every_call(rig), 0);
		open_gate(rig, 2 * i);
		CHECK_EQ(await_task(rig, 2 * i + 1), TWQ_TASK_DONE);
		await_sleeping_workers(rig);
		CHECK_EQ(stats(rig)->submitted, 2);
		CHECK_EQ(rig->stats.rejected + rig->stats.discarded, 0);

		CHECK_EQ(result_in_task(rig, use_every_call, rig), 0);
		CHECK_EQ(use_every_call(rig), 0);
		twq_shutdown(rig->pool);
		CHECK_EQ(use_every_call(rig), 0);
		twq_shutdown_now(rig->pool, NULL, NULL);
		await_termination(rig);
		CHECK_EQ(use_every_call(rig), 0);
		CHECK_EQ(stats(rig)->largest, 1);
	}
}

/* A helper on the only worker could wait for the caller, while that waits for a queued task. */
static void a_pool_keeps_the_worker_that_it_cannot_spare(struct rig *rig)
{
	static const char *const pools[] = { "core=1 max=1", "core=2 max=2 queue=8 reclaim=on" };

	for (size_t i = 0; i < ARRAY_SIZE(pools); i++) {
		make_pool(rig, pools[i]);
		CHECK_EQ(use_every_call(rig), 0);
		CHECK_EQ(result_in_task(rig, use_every_call, rig), 0);
		await_sleeping_workers(rig);
		CHECK_EQ(stats(rig)->submitted, 1);
	}
}

static void a_worker_that_comes_free_joins_a_call(struct rig *rig)
{
	make_pool(rig, "core=2 max=2");
	hold_worker(rig, 0);
	hold_worker(rig, 1);
	plan_meeting(rig, 2);
	start_helper(rig, 0, loop_to_meet);
	WAIT_FOR(atomic_read(&rig->count[0]));
	open_gate(rig, 0);
	CHECK_EQ(join_helper(rig, 0), 0);

	plan_meeting(rig, 4);
	start_helper(rig, 0, loop_to_meet);
	WAIT_FOR(atomic_read(&rig->count[0]) == 2);
	CHECK_EQ(set(rig, "core=4 max=4"), 0);
	CHECK_EQ(join_helper(rig, 0), 0);
}

static long destroy_own_pool(void *rig)
{
	return twq_pool_destroy(((struct rig *)rig)->pool);
}

static long outlive_pool(void *arg)
{
	struct rig *rig = arg;

	probe_run(&rig->probe[0]);
	return fork_branches(&(struct branch){ rig, 100, 4, count_leaf });
}

static long call_and_outlive_pool(struct rig *rig, int index __always_unused)
{
	return twq_parallel(rig->pool, outlive_pool, rig);
}

static void a_call_outlasts_the_destruction_of_its_pool(struct rig *rig)
{
	make_pool(rig, "core=2 max=2");
	CHECK_EQ(twq_parallel(rig->pool, destroy_own_pool, rig), -EDEADLK);
	rig->probe[0].gated = true;
	start_helper(rig, 0, call_and_outlive_pool);
	WAIT_FOR(runs(rig, 0));
	destroy_pool(rig);
	open_gate(rig, 0);
	CHECK_EQ(join_helper(rig, 0), 0);
	CHECK_EQ(atomic_read(&rig->count[2]), 100);
}

static void a_long_loop_lets_tasks_and_timers_run(struct rig *rig)
{
	static const char *const pools[] = { "core=2 max=2", "core=2 max=2 queue=0 policy=block" };

	for (size_t i = 0; i < ARRAY_SIZE(pools); i++) {
		make_pool(rig, pools[i]);
		twq_task_init(task(rig, 0), loop_for_ever, rig);
		CHECK_EQ(submit(rig, 0), 0);
		for (int round = 0; round < 4; round++) {
			/* Each time, the helper has come back, and no worker is left. */
			WAIT_FOR(atomic_read(&rig->count[3]) == 2);
			CHECK_EQ(round % 2 ? twq_schedule(rig->pool, task(rig, 1), TWQ_MSEC) :
					     submit(rig, 1),
				 0);
			CHECK_EQ(await_task(rig, 1), TWQ_TASK_DONE);
		}
		twq_task_request_stop(task(rig, 0));
		CHECK_EQ(await_result(rig, 0), -EINTR);
	}
}

static long hold_leaf(void *rig)
{
	struct probe *probe = &((struct rig *)rig)->probe[0];

	atomic_inc(&probe->runs);
	wait_for_completion(&probe->gate);
	return 0;
}

static long fork_held_leaves(struct rig *rig, int index __always_unused)
{
	return twq_parallel(rig->pool, fork_branches, &(struct branch){ rig, 16, 4, hold_leaf });
}

static void calls_from_outside_leave_a_worker_for_tasks(struct rig *rig)
{
	make_pool(rig, "core=3 max=3");
	start_helper(rig, 0, fork_held_leaves);
	start_helper(rig, 1, fork_held_leaves);
	WAIT_FOR(runs(rig, 0) == 4);
	for (int round = 0; round < 5; round++) {
		CHECK_EQ(twq_schedule(rig->pool, task(rig, 1), TWQ_MSEC), 0);
		CHECK_EQ(await_task(rig, 1), TWQ_TASK_DONE);
	}
	CHECK_EQ(runs(rig, 0), 4);
	open_gate(rig, 0);
	CHECK(!join_helper(rig, 0) && !join_helper(rig, 1));
	CHECK_EQ(runs(rig, 0), 32);
	await_sleeping_workers(rig);
}

static long meet_and_await_task(void *arg)
{
	struct rig *rig = arg;
	struct twq_task child;

	twq_task_init(&child, count_leaf, rig);
	return meet(rig) ?: twq_submit(rig->pool, &child) ?: twq_task_wait(&child, TWQ_FOREVER);
}

static long await_the_caller(void *arg)
{
	struct rig *rig = arg;

	atomic_inc(&rig->count[3]);
	return twq_task_wait(task(rig, 100), TWQ_FOREVER);
}

static long fork_a_wait_for_itself(void *rig)
{
	return twq_join(wait_for_thief, rig, await_the_caller, rig);
}

static long await_the_caller_once_it_runs(void *rig)
{
	return wait_for_thief(rig) ?: await_the_caller(rig);
}

static long await_first_probe(void *arg)
{
	struct rig *rig = arg;

	atomic_inc(&rig->count[3]);
	return twq_task_wait(task(rig, 0), TWQ_FOREVER);
}

static long fork_a_deadlock(void *rig)
{
	return twq_join(wait_for_thief, rig, await_first_probe, rig);
}

static void forks_may_wait_for_tasks_and_learn_of_deadlock(struct rig *rig)
{
	struct branch tree = { rig, 2, 4, meet_and_await_task };
	long result;

	make_pool(rig, "core=2 max=2");
	plan_meeting(rig, 2);
	CHECK_EQ(result_in_task(rig, fork_branches, &tree), 0);
	CHECK_EQ(atomic_read(&rig->count[2]), 2);

	/* This one needs no look at the pool, which has workers to spare. */
	make_pool(rig, "core=4 max=4 prestart=on");
	CHECK_EQ(result_in_task(rig, fork_a_wait_for_itself, rig), -EDEADLK);

	make_pool(rig, "core=3 max=3");
	atomic_set(&rig->count[3], 0);
	twq_task_init(task(rig, 0), await_the_caller_once_it_runs, rig);
	CHECK_EQ(submit(rig, 0), 0);
	result = result_in_task(rig, fork_a_deadlock, rig);
	CHECK_EQ(result + await_result(rig, 0), -EDEADLK);
}

static long ask_about_own_task(void *arg)
{
	struct rig *rig = arg;

	rig->probe[0].seen = twq_run_again(HOUR);
	rig->probe[1].seen = !!twq_current_task();
	return count_run(&rig->count[3]);
}

static long have_thief_ask(void *rig)
{
	return twq_join(wait_for_thief, rig, ask_about_own_task, rig);
}

static void a_helper_does_not_pass_for_a_task_of_the_users(struct rig *rig)
{
	make_pool(rig, "core=2 max=2");
	for (int in_task = 0; in_task < 2; in_task++) {
		atomic_set(&rig->count[3], 0);
		CHECK_EQ(in_task ? result_in_task(rig, have_thief_ask, rig) :
				   twq_parallel(rig->pool, have_thief_ask, rig),
			 0);
		CHECK_EQ(rig->probe[0].seen, -EINVAL);
		CHECK(!rig->probe[1].seen);
	}
}

static long submit_member(void *arg)
{
	struct rig *rig = arg;
	int ret = twq_group_submit(&rig->group, task(rig, 1));

	atomic_inc(&rig->count[3]);
	return ret;
}

static long have_thief_submit(void *rig)
{
	return twq_join(wait_for_thief, rig, submit_member, rig);
}

static void what_a_helper_submits_for_a_member_is_always_taken(struct rig *rig)
{
	make_pool(rig, "core=2 max=2 queue=0 policy=abort");
	make_group(rig, 0);
	twq_task_init(task(rig, 0), have_thief_submit, rig);
	CHECK_EQ(twq_group_submit(&rig->group, task(rig, 0)), 0);
	CHECK_EQ(twq_group_wait(&rig->group, PATIENCE), 0);
	CHECK_EQ(twq_group_result(&rig->group), 0);
	CHECK_EQ(runs(rig, 1), 1);
}

/* clang-format off */
#define PARALLEL_CASES(CASE) \
	CASE(a_stop_request_reaches_every_thread_of_a_call) \
	CASE(calls_finish_on_a_pool_in_any_state) \
	CASE(a_pool_keeps_the_worker_that_it_cannot_spare) \
	CASE(a_worker_that_comes_free_joins_a_call) \
	CASE(a_call_outlasts_the_destruction_of_its_pool) \
	CASE(a_long_loop_lets_tasks_and_timers_run) \
	CASE(calls_from_outside_leave_a_worker_for_tasks) \
	CASE(forks_may_wait_for_tasks_and_learn_of_deadlock) \
	CASE(a_helper_does_not_pass_for_a_task_of_the_users) \
	CASE(what_a_helper_submits_for_a_member_is_always_taken)
/* clang-format on */
