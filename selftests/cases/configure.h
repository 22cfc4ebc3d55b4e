/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Changing a pool that is in use. */
#include "rig.h"

static const char *settings_of(struct rig *rig)
{
	twq_pool_config(rig->pool, &rig->config);
	twq_config_format(&rig->config, rig->text, sizeof(rig->text));
	return rig->text;
}

static void an_invalid_change_changes_nothing(struct rig *rig)
{
	make_pool(rig, "name=kept core=2 max=4 queue=9");
	CHECK_EQ(set(rig, "queue=1 max=1"), -EINVAL);
	CHECK_CONTAINS(rig->error.message, "core: 2 is more than max");
	CHECK_EQ(set(rig, "core=0 max=0"), -EINVAL);
	CHECK_EQ(set(rig, "queue=1 name=other"), -EINVAL);
	CHECK_EQ(set(rig, "queue=1 colour=red"), -EINVAL);
	CHECK_CONTAINS(settings_of(rig), "name=kept\ncore=2\nmax=4\nqueue=9\n");

	rig->config.core = 8;
	rig->config.max = 16;
	CHECK_EQ(twq_pool_configure(rig->pool, &rig->config, NULL), 0);
	CHECK_CONTAINS(settings_of(rig), "core=8\nmax=16\n");
}

static void raising_core_starts_workers_for_what_waits(struct rig *rig)
{
	make_pool(rig, "core=1 max=8");
	hold_worker(rig, 0);
	CHECK_EQ(submit_gated(rig, 1), 0);
	CHECK_EQ(submit_gated(rig, 2), 0);
	CHECK_EQ(set(rig, "core=6"), 0);
	WAIT_FOR(runs(rig, 1) && runs(rig, 2));
	CHECK_EQ(stats(rig)->workers, 3);
	CHECK_EQ(twq_pool_prestart(rig->pool), 3);
	CHECK_EQ(twq_pool_prestart(rig->pool), 0);
}

static void a_worker_above_max_takes_no_other_task(struct rig *rig)
{
	make_pool(rig, "core=3 max=3");
	for (int i = 0; i < 3; i++)
		hold_worker(rig, i);
	CHECK_EQ(submit(rig, 3), 0);
	CHECK_EQ(set(rig, "core=1 max=1"), 0);
	finish(rig, 0);
	finish(rig, 1);
	WAIT_FOR(stats(rig)->workers == 1);
	CHECK_EQ(runs(rig, 3), 0);
	finish(rig, 2);
	CHECK_EQ(await_task(rig, 3), TWQ_TASK_DONE);
}

static void the_queue_changes_size_both_ways(struct rig *rig)
{
	make_pool(rig, "core=1 max=1 queue=4");
	hold_worker(rig, 0);
	submit_range(rig, 1, 4);
	CHECK_EQ(twq_task_cancel(task(rig, 2)), 0);
	CHECK_EQ(set(rig, "queue=199"), 0);
	submit_range(rig, 5, 200);
	CHECK_EQ(submit(rig, 201), -EAGAIN);
	CHECK_EQ(twq_task_cancel(task(rig, 4)), 0);
	CHECK_EQ(set(rig, "queue=1"), 0);
	CHECK_EQ(stats(rig)->queued, 198);
	CHECK_EQ(submit(rig, 201), -EAGAIN);
	open_gate(rig, 0);
	await_task(rig, 200);
	for (int i = 5; i <= 200; i++)
		CHECK_EQ(rig->probe[i].turn, i - 1);
	hold_worker(rig, 202);
	CHECK_EQ(submit(rig, 203), 0);
	CHECK_EQ(submit(rig, 204), -EAGAIN);
}

static void a_single_pool_keeps_its_order(struct rig *rig)
{
	rig->config = twq_config_single();
	make_pool(rig, "");
	CHECK_EQ(set(rig, "max=2"), -EINVAL);
	CHECK_CONTAINS(rig->error.message, "ordered");
	CHECK_EQ(set(rig, "policy=block:1s,caller-runs"), -EINVAL);
	CHECK_EQ(set(rig, "queue=5 policy=discard-oldest"), 0);
}

/* clang-format off */
#define CONFIGURE_CASES(CASE) \
	CASE(an_invalid_change_changes_nothing) \
	CASE(raising_core_starts_workers_for_what_waits) \
	CASE(a_worker_above_max_takes_no_other_task) \
	CASE(the_queue_changes_size_both_ways) \
	CASE(a_single_pool_keeps_its_order)
/* clang-format on */
