// SPDX-License-Identifier: GPL-2.0 OR MIT
/* What parallel calls meet only in userspace. */
#include <linux/membarrier.h>

#include "forbid.h"

#include "cases/joins.h"
#include "cases/loops.h"
#include "cases/parallel.h"
#include "cases/nesting.h"

static void no_helper_has_to_register_for_fences(struct rig *rig)
{
	CHECK_EQ(syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0), 0);
}

static void forbid_membarrier(struct rig *rig)
{
	forbid(rig, SYS_membarrier, SECCOMP_RET_ERRNO | EPERM);
}

#define WITHOUT_MEMBARRIER(name)                               \
	static void name##_without_membarrier(struct rig *rig) \
	{                                                      \
		forbid_membarrier(rig);                        \
		name(rig);                                     \
	}

#define SHARED_CASES(CASE) \
	JOINS_CASES(CASE) LOOPS_CASES(CASE) PARALLEL_CASES(CASE) NESTING_CASES(CASE)

SHARED_CASES(WITHOUT_MEMBARRIER)

/* The first steal that needs it fails. Owners fence for themselves from their next fork on. */
static void a_sandbox_may_close_after_the_first_call_without_membarrier(struct rig *rig)
{
	struct branch held = { rig, 4, 8, hold_leaf }, meeting = { rig, 4, 8, meet };

	make_pool(rig, "core=4 max=4");
	CHECK_EQ(twq_parallel(rig->pool, count_leaf, rig), 0);
	forbid_membarrier(rig);
	twq_task_init(task(rig, 1), fork_branches, &held);
	CHECK_EQ(submit(rig, 1), 0);
	/* Helpers that can get no further go back to sleep. */
	WAIT_FOR(runs(rig, 0) >= 2 &&
		 stats(rig)->sleeping == rig->stats.workers - (unsigned int)runs(rig, 0));
	open_gate(rig, 0);
	CHECK_EQ(await_result(rig, 1), 0);
	for (int round = 0; round < 100; round++)
		CHECK_EQ(use_every_call(rig), 0);
	plan_meeting(rig, 4);
	CHECK_EQ(twq_parallel(rig->pool, fork_branches, &meeting), 0);
}

static long fail_a_start(void *rig)
{
	fail_next_thread_start(true);
	return use_every_call(rig);
}

static void a_worker_that_would_not_start_is_tried_again(struct rig *rig)
{
	make_pool(rig, "core=2 max=2");
	CHECK_EQ(fail_a_start(rig), 0);
	CHECK(!next_start_fails);
	plan_meeting(rig, 2);
	CHECK_EQ(loop_to_meet(rig, 0), 0);
}

static long loop_within_loop(void *arg, size_t from __always_unused, size_t to __always_unused)
{
	struct rig *rig = arg;

	if (atomic_inc_return(&rig->count[3]) == 2000)
		return loop_to_meet(rig, 0);
	return twq_for(rig->pool, 1, loop_within_loop, rig);
}

static void calls_nest_as_deep_as_the_stack_allows(struct rig *rig)
{
	make_pool(rig, "core=2 max=2");
	for (int left_share = 0; left_share <= 8; left_share += 8) {
		struct branch chain = { rig, 5000, left_share, count_leaf };

		CHECK_EQ(twq_parallel(rig->pool, fork_branches, &chain), 0);
	}
	CHECK_EQ(atomic_read(&rig->count[2]), 10000);
	plan_meeting(rig, 2);
	CHECK_EQ(twq_for(rig->pool, 1, loop_within_loop, rig), 0);
}

/* The load is relaxed, so that it shows this thread nothing that the two have written. */
static long wait_until_two_are_meeting(void *arg)
{
	struct rig *rig = arg;

	WAIT_FOR(atomic_load_explicit(&rig->count[0], memory_order_relaxed) == 2);
	return 0;
}

static long start_meeting(void *rig)
{
	return loop_to_meet(rig, 0);
}

static long fork_meeting(void *rig)
{
	return twq_join(wait_until_two_are_meeting, rig, start_meeting, rig);
}

/*
 * The first helper makes a scope for the loop, and the second joins it. The caller comes upon that
 * scope first as the second helper's parent, and ThreadSanitizer tells whether it was safe to read.
 */
static void a_waiter_finds_a_new_scope_through_its_thief(struct rig *rig)
{
	make_pool(rig, "core=3 max=3");
	/* Making a helper would publish the scope by another way, so all are made first. */
	plan_meeting(rig, 3);
	CHECK_EQ(loop_to_meet(rig, 0), 0);
	await_sleeping_workers(rig);
	plan_meeting(rig, 3);
	CHECK_EQ(twq_parallel(rig->pool, fork_meeting, rig), 0);
}

static void a_child_process_runs_calls_on_its_own(struct rig *rig)
{
	int status;

	make_pool(rig, "core=2 max=2");
	plan_meeting(rig, 2);
	CHECK_EQ(loop_to_meet(rig, 0), 0);
	await_sleeping_workers(rig);
	if (!fork())
		_exit(use_every_call(rig) != 0);
	CHECK(wait(&status) > 0);
	CHECK_EQ(status, 0);
}

#define DECLARE_WITHOUT_MEMBARRIER(name) DECLARE_CASE(name##_without_membarrier)

/* clang-format off */
#define CASES(CASE) \
	SHARED_CASES(DECLARE_WITHOUT_MEMBARRIER) \
	CASE(no_helper_has_to_register_for_fences) \
	CASE(a_sandbox_may_close_after_the_first_call_without_membarrier) \
	CASE(a_worker_that_would_not_start_is_tried_again) \
	CASE(calls_nest_as_deep_as_the_stack_allows) \
	CASE(a_waiter_finds_a_new_scope_through_its_thief) \
	CASE(a_child_process_runs_calls_on_its_own)
/* clang-format on */

RUN_CASES(CASES)
