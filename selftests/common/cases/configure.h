/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Changing a pool that is in use. */
#include "rig.h"

static const char *settings_of(struct rig *rig, struct twq_pool *pool)
{
	twq_pool_config(pool, &rig->config);
	return text_of(rig, &rig->config);
}

static void an_invalid_change_changes_nothing(struct rig *rig)
{
	make_pool(rig, "name=kept core=2 max=4 queue=9");
	CHECK_EQ(set(rig, "queue=1 max=1"), -EINVAL);
	CHECK_CONTAINS(rig->error.message, "core: 2 is more than max; set core=1 or raise max");
	CHECK_EQ(set(rig, "core=0 max=0"), -EINVAL);
	CHECK_EQ(set(rig, "queue=1 name=other"), -EINVAL);
	CHECK_EQ(set(rig, "queue=1 colour=red"), -EINVAL);
	CHECK_CONTAINS(settings_of(rig, rig->pool), "name=kept\ncore=2\nmax=4\nqueue=9\n");

	rig->config.core = 8;
	rig->config.max = 16;
	CHECK_EQ(twq_pool_configure(rig->pool, &rig->config, NULL), 0);
	CHECK_CONTAINS(settings_of(rig, rig->pool), "core=8\nmax=16\n");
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

static void only_userspace_has_unbounded_queues(struct rig *rig)
{
	make_pool(rig, "core=1 max=2");
	CHECK_EQ(set(rig, "queue=unbounded"), IN_KERNEL ? -EINVAL : 0);
	if (IN_KERNEL)
		return;
	hold_worker(rig, 0);
	hold_worker(rig, 1);
	for (int i = 0; i < 100000; i++)
		CHECK_EQ(i % 1000 ? twq_execute(rig->pool, count_run, &rig->count[0]) :
				    submit(rig, 2 + i / 1000),
			 0);
	CHECK_EQ(stats(rig)->queued, 100000);
	CHECK_EQ(set(rig, "max=3 growth=queue-first histograms=on"), 0);
	for (int i = 0; i < 200000; i++)
		CHECK_EQ(twq_execute(rig->pool, count_run, &rig->count[0]), 0);
	CHECK_EQ(stats(rig)->workers, 2);
	CHECK_EQ(twq_task_cancel(task(rig, 101)), 0);
	open_gate(rig, 0);
	WAIT_FOR(stats(rig)->completed == 300000);
	for (int i = 2; i < 101; i++)
		CHECK_EQ(rig->probe[i].turn, i + 1);
}

static void raising_core_starts_workers_for_spilled_tasks(struct rig *rig)
{
	make_pool(rig, "core=1 max=1 queue=0 policy=spill");
	hold_worker(rig, 0);
	for (int i = 1; i <= 3; i++)
		CHECK_EQ(submit_gated(rig, i), 0);
	CHECK_EQ(set(rig, "core=4 max=4 queue=100"), 0);
	WAIT_FOR(runs(rig, 1) && runs(rig, 2) && runs(rig, 3));
}

static void an_eager_pool_grows_for_the_tasks_that_wait(struct rig *rig)
{
	make_pool(rig, "core=1 max=2 growth=eager");
	for (int i = 0; i < 8; i++)
		CHECK_EQ(submit_gated(rig, i), 0);
	CHECK_EQ(set(rig, "max=4"), 0);
	CHECK_EQ(stats(rig)->workers, 4);
	CHECK_EQ(set(rig, "max=16 growth=queue-first"), 0);
	CHECK_EQ(stats(rig)->workers, 4);
	CHECK_EQ(set(rig, "growth=eager"), 0);
	WAIT_FOR(stats(rig)->active == 8);
	CHECK_EQ(stats(rig)->workers, 8);
}

static void reserved_fields_must_be_zero(struct rig *rig)
{
	make_pool(rig, "");
	rig->config.reserved[ARRAY_SIZE(rig->config.reserved) - 1] = 1;
	CHECK_EQ(twq_pool_create(&rig->config, &rig->other_pool, &rig->error), -EINVAL);
	CHECK_CONTAINS(rig->error.message, "reserved");
	CHECK_EQ(twq_pool_configure(rig->pool, &rig->config, NULL), -EINVAL);
	rig->config = twq_config_default();
	rig->config.hooks.reserved[0] = rig;
	CHECK_EQ(twq_pool_create(&rig->config, &rig->other_pool, NULL), -EINVAL);
}

/* clang-format off */
#define CONFIGURE_CASES(CASE) \
	CASE(an_invalid_change_changes_nothing) \
	CASE(raising_core_starts_workers_for_what_waits) \
	CASE(a_worker_above_max_takes_no_other_task) \
	CASE(the_queue_changes_size_both_ways) \
	CASE(a_single_pool_keeps_its_order) \
	CASE(only_userspace_has_unbounded_queues) \
	CASE(raising_core_starts_workers_for_spilled_tasks) \
	CASE(an_eager_pool_grows_for_the_tasks_that_wait) \
	CASE(reserved_fields_must_be_zero)
/* clang-format on */
