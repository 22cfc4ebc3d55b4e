// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The shared cases of workqueues on what libtwq takes for 9 CPUs, with callers that hop about. */
#include <limits.h>

#include "harness.h"

#include "cases/workqueues.h"
#include "port/system.h"

#define CPUS 9

static atomic_uint hops;
static bool stays;

int sched_getcpu(void)
{
	return stays ? 0 : (int)(atomic_fetch_add_explicit(&hops, 5, memory_order_relaxed) % CPUS);
}

int sched_getaffinity(pid_t pid __always_unused, size_t size, cpu_set_t *set)
{
	CPU_ZERO_S(size, set);
	for (int cpu = 0; cpu < CPUS; cpu++)
		CPU_SET_S(cpu, size, set);
	return 0;
}

unsigned int twq_quota_cpus(const char *membership __always_unused,
			    const char *mount __always_unused)
{
	return UINT_MAX;
}

static void max_active_counts_per_group_unless_unbound(struct rig *rig)
{
	make_queue(rig, 0, 1);
	add_queue(rig, 1, twq_alloc_workqueue("unbound", TWQ_WQ_UNBOUND, 25));
	for (int i = 0; i < 100; i++) {
		rig->probe[i].gated = true;
		CHECK(twq_queue_work(queue(rig, i >= 20), item(rig, i)));
	}
	WAIT_FOR(atomic_read(&rig->turns) == 3 + 25);
	CHECK_EQ(queue_counts(rig)->active, 3);
	twq_workqueue_stats(queue(rig, 1), &works(rig)->counts);
	CHECK_EQ(works(rig)->counts.active, 25);
}

static void unbound_work_from_one_cpu_spreads(struct rig *rig)
{
	stays = true;
	make_queue(rig, TWQ_WQ_UNBOUND, 24);
	for (int i = 0; i < 100; i++) {
		rig->probe[i].gated = true;
		CHECK(queue_item(rig, i));
	}
	WAIT_FOR(atomic_read(&rig->turns) == 24);
}

/* clang-format off */
#define CASES(CASE) \
	WORKQUEUES_CASES(CASE) \
	CASE(max_active_counts_per_group_unless_unbound) \
	CASE(unbound_work_from_one_cpu_spreads)
/* clang-format on */

RUN_CASES(CASES)
