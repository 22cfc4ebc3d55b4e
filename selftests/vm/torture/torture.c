// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * [SEED=N] [CYCLES=N] [DURATION=SECONDS] torture [PART OF A CASE'S NAME]
 *
 * The module under faults, upsets and random calls, in a guest. Without
 * parameters each case is brief. The guest itself looks for leaks and kernel reports.
 */
#include "faults.h"
#include "soak.h"

/* Or each later case would wait in vain for what a failed one has left to go. */
static void expect_a_fresh_start(struct rig *rig)
{
	if (any_pool_exists(rig) || !access("/sys/module/" DRIVER_MODULE, F_OK))
		FAIL_CASE("an earlier case has left a pool or the driver behind");
}

/* clang-format off */
#define CASES(CASE) \
	FAULTS_CASES(CASE) \
	UPSETS_CASES(CASE) \
	CASE(random_calls_get_lawful_answers) \
	CASE(a_soak_loses_nothing_and_keeps_memory_flat)

#define DEFINE_CASE(name) \
	static void fresh_##name(struct rig *rig) \
	{ \
		expect_a_fresh_start(rig); \
		name(rig); \
	}
#define LIST_CASE(name) { #name, fresh_##name },
#define FRESH_CASES(unused) CASES(LIST_CASE)

CASES(DEFINE_CASE)

RUN_CASES(FRESH_CASES)
/* clang-format on */
