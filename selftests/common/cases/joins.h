/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Joins. */
#include "parallel_rig.h"

static long join_probes(void *arg)
{
	struct rig *rig = arg;

	return twq_join(probe_run, &rig->probe[0], probe_run, &rig->probe[1]);
}

static void a_join_runs_both_and_returns_the_first_failure(struct rig *rig)
{
	static const long results[][3] = {
		{ 0, 0, 0 },
		{ 5, 7, 0 },
		{ -EIO, 7, -EIO },
		{ 5, -EIO, -EIO },
		{ -EIO, -E2BIG, -EIO },
	};

	make_pool(rig, "core=2 max=2");
	for (int i = 0; i < (int)ARRAY_SIZE(results); i++) {
		rig->probe[0].result = results[i][0];
		rig->probe[1].result = results[i][1];
		CHECK_EQ(twq_parallel(rig->pool, join_probes, rig), results[i][2]);
		CHECK_EQ(result_in_task(rig, join_probes, rig), results[i][2]);
		CHECK_EQ(join_probes(rig), results[i][2]);
		CHECK(runs(rig, 0) == 3 * (i + 1) && runs(rig, 1) == 3 * (i + 1));
		/* The last was outside any call. */
		CHECK(rig->probe[1].thread == thread_identity());
		CHECK_EQ(rig->probe[1].turn, rig->probe[0].turn + 1);
	}
	CHECK_EQ(twq_parallel(rig->pool, probe_run, &rig->probe[0]), -EIO);
	rig->probe[0].result = 42;
	CHECK_EQ(twq_parallel(rig->pool, probe_run, &rig->probe[0]), 42);
	CHECK(rig->probe[0].thread == thread_identity());
	CHECK(!twq_current_pool());
}

static long join_a_meeting(void *branch, size_t from __always_unused, size_t to __always_unused)
{
	return fork_branches(branch);
}

/* No leaf returns before all have started, so no owner is there to hand its forks out. */
static void forks_are_stolen_from_a_thread_that_is_in_a_leaf(struct rig *rig)
{
	make_pool(rig, "core=6 max=6");
	for (int round = 0; round < rounds(12, 3); round++) {
		struct branch tree = { rig, 6, round % 3 * 4, meet };

		plan_meeting(rig, 6);
		CHECK_EQ(twq_parallel(rig->pool, fork_branches, &tree), 0);
		plan_meeting(rig, 6);
		CHECK_EQ(result_in_task(rig, fork_branches, &tree), 0);
		plan_meeting(rig, 6);
		CHECK_EQ(twq_for(rig->pool, 1, join_a_meeting, &tree), 0);
	}
	CHECK_EQ(stats(rig)->largest, 6);
}

static long fork_late(void *arg)
{
	struct rig *rig = arg;

	atomic_inc(&rig->count[3]);
	wait_for_completion(&rig->probe[0].gate);
	return twq_join(meet, rig, meet, rig);
}

static long have_fork_stolen(void *arg)
{
	struct rig *rig = arg;

	rig->probe[0].seen = own_thread_id();
	return twq_join(wait_for_thief, rig, fork_late, rig);
}

static void a_join_sleeps_and_then_helps_its_thief(struct rig *rig)
{
	make_pool(rig, "core=2 max=2");
	plan_meeting(rig, 2);
	twq_task_init(task(rig, 1), have_fork_stolen, rig);
	CHECK_EQ(submit(rig, 1), 0);
	WAIT_FOR(atomic_read(&rig->count[3]));
	WAIT_FOR(sleeps_throughout(rig->probe[0].seen, 5000));
	open_gate(rig, 0);
	CHECK_EQ(await_result(rig, 1), 0);
}

static long note_thread(void *arg)
{
	struct probe *probe = arg;

	probe->thread = thread_identity();
	return count_run(&probe->runs);
}

static long release_waiter(void *arg)
{
	struct rig *rig = arg;

	/* The first call's caller has nothing to do all this time, and the other fork is on offer. */
	pause_us(10000);
	rig->probe[2].seen = runs(rig, 2);
	open_gate(rig, 0);
	return 0;
}

static long offer_unrelated_fork(void *rig)
{
	return twq_join(release_waiter, rig, note_thread, &((struct rig *)rig)->probe[2]);
}

static long call_and_wait_for_thief(struct rig *rig, int index __always_unused)
{
	return twq_parallel(rig->pool, have_fork_stolen, rig);
}

static void a_waiting_join_runs_nothing_unrelated(struct rig *rig)
{
	make_pool(rig, "core=2 max=2");
	plan_meeting(rig, 2);
	start_helper(rig, 0, call_and_wait_for_thief);
	WAIT_FOR(atomic_read(&rig->count[3]));
	CHECK_EQ(twq_parallel(rig->pool, offer_unrelated_fork, rig), 0);
	CHECK_EQ(join_helper(rig, 0), 0);
	CHECK_EQ(rig->probe[2].seen, 0);
	CHECK_EQ(runs(rig, 2), 1);
}

/* clang-format off */
#define JOINS_CASES(CASE) \
	CASE(a_join_runs_both_and_returns_the_first_failure) \
	CASE(forks_are_stolen_from_a_thread_that_is_in_a_leaf) \
	CASE(a_join_sleeps_and_then_helps_its_thief) \
	CASE(a_waiting_join_runs_nothing_unrelated)
/* clang-format on */
