/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The cases that both shells must pass. A file may use the helpers of those above it. */
#include "admission.h"
#include "policies.h"
#include "futures.h"
#include "callbacks.h"
#include "lifecycle.h"
#include "configure.h"
#include "settings.h"
#include "timers.h"
#include "groups.h"
#include "dependencies.h"
#include "lanes.h"
#include "deadlocks.h"
#include "workqueues.h"
#include "parallel.h"
#include "threads.h"
#include "statistics.h"
#include "races.h"

/* clang-format off */
#define SHARED_SUITES(SUITE) \
	SUITE(admission, ADMISSION_CASES) \
	SUITE(policies, POLICIES_CASES) \
	SUITE(futures, FUTURES_CASES) \
	SUITE(callbacks, CALLBACKS_CASES) \
	SUITE(lifecycle, LIFECYCLE_CASES) \
	SUITE(configure, CONFIGURE_CASES) \
	SUITE(settings, SETTINGS_CASES) \
	SUITE(timers, TIMERS_CASES) \
	SUITE(groups, GROUPS_CASES) \
	SUITE(dependencies, DEPENDENCIES_CASES) \
	SUITE(lanes, LANES_CASES) \
	SUITE(deadlocks, DEADLOCKS_CASES) \
	SUITE(workqueues, WORKQUEUES_CASES) \
	SUITE(parallel, PARALLEL_CASES) \
	SUITE(threads, THREADS_CASES) \
	SUITE(statistics, STATISTICS_CASES) \
	SUITE(races, RACES_CASES)
/* clang-format on */
