// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Runs each scenario against the system's own limits on threads, descriptors and address space. */
#include <sys/prctl.h>

#include "scenarios.h"
#include "io_scenarios.h"

#define NOBODY 65534
#define MIB (1L << 20)

static struct {
	int resource;
	long headroom;
	struct rlimit usual;
	bool applies;
} limit;

static long in_use(int resource)
{
	int lowest_free;

	if (resource == RLIMIT_AS)
		return mapped_kib() * 1024;
	/* The limit on threads counts all of the user's, so only "no more" can be said exactly. */
	if (resource == RLIMIT_NPROC)
		return 0;
	lowest_free = dup(STDOUT_FILENO);
	close(lowest_free);
	return lowest_free;
}

static void begin_hard_times(struct rig *rig)
{
	struct rlimit tight = { in_use(limit.resource) + limit.headroom, limit.usual.rlim_max };

	CHECK_EQ(setrlimit(limit.resource, &tight), 0);
	limit.applies = true;
}

static void end_hard_times(struct rig *rig)
{
	CHECK_EQ(setrlimit(limit.resource, &limit.usual), 0);
	limit.applies = false;
}

static bool may_lack_resources(void)
{
	return limit.applies;
}

static void choose_limit(struct rig *rig, int resource, long headroom)
{
	/* The limit on threads does not bind root. Each case has a process to itself. */
	if (resource == RLIMIT_NPROC && !geteuid()) {
		CHECK_EQ(setuid(NOBODY), 0);
		/* Changing the user has closed /proc/self/fd to the process. */
		CHECK_EQ(prctl(PR_SET_DUMPABLE, 1), 0);
	}
	limit.resource = resource;
	limit.headroom = headroom;
	CHECK_EQ(getrlimit(resource, &limit.usual), 0);
}

#define LIST_SCENARIO(name) { #name, name },

static const struct {
	const char *name;
	scenario_fn run;
} scenarios[] = { EXECUTOR_SCENARIOS(LIST_SCENARIO) IO_SCENARIOS(LIST_SCENARIO) };

static void run_scenarios(struct rig *rig, int resource, long headroom)
{
	choose_limit(rig, resource, headroom);
	for (size_t i = 0; i < ARRAY_SIZE(scenarios); i++) {
		snprintf(circumstances, sizeof(circumstances), "while %s with %ld to spare",
			 scenarios[i].name, headroom);
		run_trial(rig, scenarios[i].run);
	}
}

static void check_limit_was_hit(struct rig *rig)
{
	printf("# %d shortages reported\n", shortages);
	CHECK(shortages);
}

static void no_thread_can_start(struct rig *rig)
{
	run_scenarios(rig, RLIMIT_NPROC, 0);
	check_limit_was_hit(rig);
}

static void descriptors_run_out(struct rig *rig)
{
	for (int spare = 0; spare <= 6; spare++)
		run_scenarios(rig, RLIMIT_NOFILE, spare);
	check_limit_was_hit(rig);
}

static void address_space_runs_out(struct rig *rig)
{
	for (long spare = 0; spare <= 32 * MIB; spare = 2 * spare ?: MIB / 2)
		run_scenarios(rig, RLIMIT_AS, spare);
	check_limit_was_hit(rig);
}

/* The pool wants a worker for each task, and must make do with those that it can get. */
static void grow_into_the_limit(struct rig *rig, int least_workers)
{
	make_pool(rig, "core=100 max=100 queue=100 stack=8m");
	hold_worker(rig, 0);
	begin_hard_times(rig);
	for (int i = 1; i < 100; i++)
		CHECK_EQ(submit_gated(rig, i), 0);
	CHECK_BETWEEN(stats(rig)->workers, least_workers, 20);
	CHECK_EQ(twq_pool_prestart(rig->pool), -ENOMEM);
	for (int i = 0; i < 100; i++)
		open_gate(rig, i);
	CHECK_EQ(twq_wait_idle(rig->pool, PATIENCE), 0);
	CHECK_EQ(stats(rig)->completed, 100);
	end_hard_times(rig);
	CHECK(twq_pool_prestart(rig->pool) > 0);
	CHECK_EQ(stats(rig)->workers, 100);
}

static void a_pool_makes_do_with_the_threads_that_it_has(struct rig *rig)
{
	choose_limit(rig, RLIMIT_NPROC, 0);
	grow_into_the_limit(rig, 1);
}

static void a_pool_makes_do_with_the_stacks_that_fit(struct rig *rig)
{
	choose_limit(rig, RLIMIT_AS, 50 * MIB);
	grow_into_the_limit(rig, 2);
}

/* clang-format off */
#define CASES(CASE) \
	CASE(no_thread_can_start) \
	CASE(descriptors_run_out) \
	CASE(address_space_runs_out) \
	CASE(a_pool_makes_do_with_the_threads_that_it_has) \
	CASE(a_pool_makes_do_with_the_stacks_that_fit)
/* clang-format on */

RUN_CASES(CASES)
