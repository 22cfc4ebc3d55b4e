/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The cases that both shells must pass. A file may use the helpers of those above it. */
#include "admission.h"
#include "policies.h"
#include "futures.h"
#include "cancelling.h"
#include "kicks.h"
#include "callbacks.h"
#include "hooks.h"
#include "lifecycle.h"
#include "settings.h"
#include "configure.h"
#include "poolfiles.h"
#include "timers.h"
#include "periodic.h"
#include "waits.h"
#include "groups.h"
#include "recursion.h"
#include "invocations.h"
#include "dependencies.h"
#include "again.h"
#include "lanes.h"
#include "deadlocks.h"
#include "workqueues.h"
#include "room.h"
#include "joins.h"
#include "loops.h"
#include "parallel.h"
#include "nesting.h"
#include "threads.h"
#include "statistics.h"
#include "races.h"

/* clang-format off */
#define SHARED_SUITES(SUITE) \
	SUITE(admission, ADMISSION_CASES) \
	SUITE(policies, POLICIES_CASES) \
	SUITE(futures, FUTURES_CASES) \
	SUITE(cancelling, CANCELLING_CASES) \
	SUITE(kicks, KICKS_CASES) \
	SUITE(callbacks, CALLBACKS_CASES) \
	SUITE(hooks, HOOKS_CASES) \
	SUITE(lifecycle, LIFECYCLE_CASES) \
	SUITE(settings, SETTINGS_CASES) \
	SUITE(configure, CONFIGURE_CASES) \
	SUITE(poolfiles, POOLFILES_CASES) \
	SUITE(timers, TIMERS_CASES) \
	SUITE(periodic, PERIODIC_CASES) \
	SUITE(waits, WAITS_CASES) \
	SUITE(groups, GROUPS_CASES) \
	SUITE(recursion, RECURSION_CASES) \
	SUITE(invocations, INVOCATIONS_CASES) \
	SUITE(dependencies, DEPENDENCIES_CASES) \
	SUITE(again, AGAIN_CASES) \
	SUITE(lanes, LANES_CASES) \
	SUITE(deadlocks, DEADLOCKS_CASES) \
	SUITE(workqueues, WORKQUEUES_CASES) \
	SUITE(room, ROOM_CASES) \
	SUITE(joins, JOINS_CASES) \
	SUITE(loops, LOOPS_CASES) \
	SUITE(parallel, PARALLEL_CASES) \
	SUITE(nesting, NESTING_CASES) \
	SUITE(threads, THREADS_CASES) \
	SUITE(statistics, STATISTICS_CASES) \
	SUITE(races, RACES_CASES)
/* clang-format on */
