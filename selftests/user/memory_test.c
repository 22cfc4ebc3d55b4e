// SPDX-License-Identifier: GPL-2.0 OR MIT
/* What libtwq allocates, and when it gives that back. */
#include "harness.h"
#include "usage.h"

static void queueing_allocates_nothing(struct rig *rig)
{
	size_t before;

	make_pool(rig, "core=1 max=1 queue=100000");
	hold_worker(rig, 0);
	before = heap_in_use();
	submit_range(rig, 1, PROBES - 1);
	for (int i = 0; i < 90000; i++)
		CHECK_EQ(twq_execute(rig->pool, count_run, &rig->count[0]), 0);
	CHECK_EQ(heap_in_use(), before);
}

static void a_ring_that_was_too_full_to_shrink_does_so_later(struct rig *rig)
{
	size_t before;

	make_pool(rig, "core=1 max=1 queue=10000");
	hold_worker(rig, 0);
	for (int i = 0; i < 10000; i++)
		CHECK_EQ(twq_execute(rig->pool, count_run, &rig->count[0]), 0);
	CHECK_EQ(set(rig, "queue=1"), 0);
	open_gate(rig, 0);
	CHECK_EQ(twq_wait_idle(rig->pool, PATIENCE), 0);
	before = heap_in_use();
	CHECK_EQ(set(rig, "queue=2"), 0);
	/* A sanitizer's allocator reports nothing. */
	CHECK(!before || heap_in_use() + 10000 * sizeof(void *) < before);
}

static void an_unbounded_queue_gives_memory_back(struct rig *rig)
{
	long before;

	make_pool(rig, "core=1 max=1 queue=unbounded");
	hold_worker(rig, 0);
	before = resident_kib();
	for (int i = 0; i < 2000000; i++)
		CHECK_EQ(twq_execute(rig->pool, count_run, &rig->count[0]), 0);
	CHECK(resident_kib() > before + 1900 * 2 * (long)sizeof(void *));
	open_gate(rig, 0);
	WAIT_FOR(resident_kib() < before + 4000);
	CHECK_EQ(twq_wait_idle(rig->pool, PATIENCE), 0);
	CHECK_EQ(atomic_read(&rig->count[0]), 2000000);
}

static void timers_allocate_nothing(struct rig *rig)
{
	size_t before = 0;

	make_pool(rig, "");
	for (int i = 0; i < rounds(1000000, 0); i++) {
		CHECK_EQ(twq_schedule(rig->pool, task(rig, 0), HOUR), 0);
		CHECK_EQ(twq_task_cancel(task(rig, 0)), 0);
		before = i == 1000 ? heap_in_use() : before;
	}
	CHECK(heap_in_use() < before + 65536);
}

/* clang-format off */
#define CASES(CASE) \
	CASE(queueing_allocates_nothing) \
	CASE(a_ring_that_was_too_full_to_shrink_does_so_later) \
	CASE(an_unbounded_queue_gives_memory_back) \
	CASE(timers_allocate_nothing)
/* clang-format on */

RUN_CASES(CASES)
