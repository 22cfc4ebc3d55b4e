/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Workers' identity and placement, and threads that will not start. */
#include "rig.h"

/* Leaves "NAME NICE CPUS" in rig->text. */
static long describe_worker(void *arg)
{
	struct probe *probe = arg;
	unsigned long cpus;
	char name[16];
	int nice;

	describe_thread(name, sizeof(name), &nice, &cpus);
	snprintf(probe->rig->text, sizeof(probe->rig->text), "%s %d %lx", name, nice, cpus);
	if (twq_current_pool() != probe->rig->pool || twq_current_task() != &probe->task)
		return -EPROTO;
	return twq_current_worker();
}

static void workers_follow_their_settings(struct rig *rig)
{
	char name[16], text[64];
	unsigned long cpus;
	int nice;

	describe_thread(name, sizeof(name), &nice, &cpus);
	snprintf(text, sizeof(text), "name=w core=1 max=1 nice=18 cpus=%d", __builtin_ctzl(cpus));
	make_pool(rig, text);
	CHECK_EQ(submit_as(rig, 0, describe_worker), 0);
	CHECK_EQ(await_result(rig, 0), 1);
	snprintf(text, sizeof(text), "w-1 18 %lx", cpus & -cpus);
	CHECK_CONTAINS(rig->text, text);

	hold_worker(rig, 1);
	CHECK_EQ(submit(rig, 0), 0);
	CHECK_EQ(set(rig, "nice=19 cpus=all"), 0);
	open_gate(rig, 1);
	CHECK_EQ(await_result(rig, 0), 1);
	snprintf(text, sizeof(text), "w-1 19 %lx", cpus);
	CHECK_CONTAINS(rig->text, text);
	CHECK_EQ(set(rig, "stack=1m"), IN_KERNEL ? -EINVAL : 0);
	CHECK(!twq_current_pool() && !twq_current_task() && !twq_current_worker() &&
	      !twq_worker_data());
}

static void prestart_is_a_setting_too(struct rig *rig)
{
	make_pool(rig, "core=2 max=5 prestart=on");
	CHECK_EQ(stats(rig)->workers, 2);
	CHECK_EQ(set(rig, "core=4"), 0);
	CHECK_EQ(stats(rig)->workers, 4);
}

static int count_and_start(void *context, const char *name, struct twq_thread *thread)
{
	struct rig *rig = context;

	snprintf(rig->text, sizeof(rig->text), "%s", name);
	return atomic_inc_return(&rig->count[0]) == 1 ? -EPERM : start_own_thread(name, thread);
}

static void a_hook_can_start_the_threads(struct rig *rig)
{
	rig->config.hooks.start_thread = count_and_start;
	rig->config.hooks.context = rig;
	make_pool(rig, "name=own core=1 max=1 prestart=off");
	CHECK_EQ(submit(rig, 0), -ENOMEM);
	CHECK_EQ(submit(rig, 0), 0);
	CHECK_CONTAINS(rig->text, "own-2");
	CHECK_EQ(await_task(rig, 0), TWQ_TASK_DONE);
	destroy_pool(rig);

	atomic_set(&rig->count[0], 0);
	rig->config.prestart = true;
	CHECK_EQ(twq_pool_create(&rig->config, &rig->pool, &rig->error), -ENOMEM);
	CHECK_CONTAINS(rig->error.message, "prestart");
	rig->config.prestart = false;
	atomic_set(&rig->count[0], 0);
	make_pool(rig, "");
	CHECK_EQ(twq_schedule(rig->pool, task(rig, 0), 0), -ENOMEM);
}

/* Starts timer threads always, and workers once rig->count[1] is set. */
static int start_no_worker_yet(void *context, const char *name, struct twq_thread *thread)
{
	struct rig *rig = context;

	if (strstr(name, "timer") || atomic_read(&rig->count[1]))
		return start_own_thread(name, thread);
	/* A counter that showed this start would go down afterwards. */
	if (rig->pool && !atomic_read(&rig->quit))
		twq_pool_stats(rig->pool, rig->scratch);
	atomic_inc(&rig->count[2]);
	return -EAGAIN;
}

static void a_timer_outlasts_a_lack_of_threads(struct rig *rig)
{
	scratch(rig, sizeof(struct twq_stats));
	rig->config.hooks =
		(struct twq_hooks){ rig, .start_thread = start_no_worker_yet, .log = keep_log };
	make_pool(rig, "name=lack core=0 max=1");
	CHECK_EQ(twq_schedule_periodic(rig->pool, task(rig, 0), 0, TWQ_MSEC, 0), 0);
	CHECK_EQ(twq_schedule(rig->pool, task(rig, 1), 0), 0);
	WAIT_FOR(atomic_read(&rig->count[2]) > 3);
	CHECK_CONTAINS(rig->text, "could not be started");
	atomic_set(&rig->count[1], 1);
	CHECK_EQ(await_task(rig, 1), TWQ_TASK_DONE);
	WAIT_FOR(runs(rig, 0) > 2);
	CHECK_EQ(stats(rig)->failed, 0);
}

static void a_thread_that_fails_to_start_is_never_counted(struct rig *rig)
{
	const struct twq_stats *meanwhile = scratch(rig, sizeof(*meanwhile));

	rig->config.hooks = (struct twq_hooks){ rig, .start_thread = start_no_worker_yet };
	make_pool(rig, "name=lack policy=new-thread");
	CHECK_EQ(submit(rig, 0), -ENOMEM);
	CHECK_EQ(meanwhile->submitted + meanwhile->threads_started + meanwhile->pending, 0);
	CHECK_EQ(twq_pool_prestart(rig->pool), -ENOMEM);
	CHECK_EQ(meanwhile->threads_started, 0);
}

static void a_failed_create_calls_no_hook(struct rig *rig)
{
	rig->config.hooks =
		(struct twq_hooks){ rig, .start_thread = start_no_worker_yet,
				    .on_shutdown = note_shutdown, .terminated = note_termination };
	CHECK_EQ(load(rig, "[a] [b] prestart=on"), -ENOMEM);
	CHECK_EQ(strlen(rig->text), 0);
}

static void an_ordered_pool_keeps_its_order_through_a_lack_of_threads(struct rig *rig)
{
	scratch(rig, sizeof(struct twq_stats));
	rig->config = twq_config_single();
	rig->config.hooks =
		(struct twq_hooks){ rig, .start_thread = start_no_worker_yet, .log = keep_log };
	make_pool(rig, "name=lack");
	CHECK_EQ(twq_schedule(rig->pool, task(rig, 0), 0), 0);
	WAIT_FOR(atomic_read(&rig->count[2]) > 3);
	atomic_set(&rig->count[1], 1);
	CHECK_EQ(submit(rig, 1), 0);
	await_task(rig, 1);
	CHECK_EQ(rig->probe[0].turn, 1);
}

/* clang-format off */
#define THREADS_CASES(CASE) \
	CASE(workers_follow_their_settings) \
	CASE(prestart_is_a_setting_too) \
	CASE(a_hook_can_start_the_threads) \
	CASE(a_timer_outlasts_a_lack_of_threads) \
	CASE(a_thread_that_fails_to_start_is_never_counted) \
	CASE(a_failed_create_calls_no_hook) \
	CASE(an_ordered_pool_keeps_its_order_through_a_lack_of_threads)
/* clang-format on */
