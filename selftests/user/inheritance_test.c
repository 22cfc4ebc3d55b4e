// SPDX-License-Identifier: GPL-2.0 OR MIT
/* A pool's threads are like the thread that created it, whichever thread caused them to start. */
#include <twq/io.h>

#include "stranger.h"

#define NOBODY 65534

static struct portrait {
	struct twq_attributes attributes;
	sigset_t blocked;
} creator, seen;

static long portray(void *portrait)
{
	twq_attributes_read(&((struct portrait *)portrait)->attributes);
	return -pthread_sigmask(SIG_BLOCK, NULL, &((struct portrait *)portrait)->blocked);
}

static void portray_helper(struct twq_task *task)
{
	portray(&seen);
	probe_done(task);
}

static void check_seen(struct rig *rig, bool is_helper)
{
	CHECK_EQ(seen.attributes.nice, creator.attributes.nice);
	CHECK_EQ(seen.attributes.scheduling.policy, creator.attributes.scheduling.policy);
	CHECK_EQ(seen.attributes.io_priority, creator.attributes.io_priority);
	CHECK_EQ(seen.attributes.floating_point.control, creator.attributes.floating_point.control);
	CHECK(CPU_EQUAL(seen.attributes.cpus, creator.attributes.cpus));
	CHECK(is_helper || seen.attributes.timer_slack_ns == creator.attributes.timer_slack_ns);
	CHECK(sigismember(&seen.blocked, SIGUSR1));
	CHECK_EQ(sigismember(&seen.blocked, SIGTERM), is_helper);
	CHECK(!sigismember(&seen.blocked, SIGSEGV));
}

static void start_each_kind_of_thread_as_a_stranger(struct rig *rig)
{
	block(SIGUSR1);
	portray(&creator);
	make_pool(rig, "core=1 max=1 queue=0 policy=new-thread");
	estrange();
	portray(&seen);
	CHECK_EQ(seen.attributes.nice, 19);

	twq_task_init(task(rig, 0), portray, &seen);
	CHECK_EQ(submit(rig, 0), 0);
	CHECK_EQ(await_result(rig, 0), 0);
	check_seen(rig, false);

	hold_worker(rig, 1);
	CHECK_EQ(submit(rig, 0), 0);
	CHECK_EQ(await_result(rig, 0), 0);
	check_seen(rig, false);

	task(rig, 2)->done = portray_helper;
	task(rig, 2)->deadline_ns = twq_clock() + TWQ_MSEC;
	CHECK_EQ(twq_schedule(rig->pool, task(rig, 2), HOUR), 0);
	WAIT_FOR(atomic_read(&rig->probe[2].dones));
	check_seen(rig, true);
}

static void drop_privileges(struct rig *rig)
{
	CHECK_EQ(setrlimit(RLIMIT_NICE, &(struct rlimit){}), 0);
	CHECK(geteuid() || !setuid(NOBODY));
}

static void threads_take_after_the_creator(struct rig *rig)
{
	start_each_kind_of_thread_as_a_stranger(rig);
}

static void threads_take_after_a_creator_without_privileges(struct rig *rig)
{
	drop_privileges(rig);
	start_each_kind_of_thread_as_a_stranger(rig);
}

static void a_worker_that_a_timer_starts_takes_signals(struct rig *rig)
{
	block(SIGUSR1);
	portray(&creator);
	make_pool(rig, "");
	twq_task_init(task(rig, 0), portray, &seen);
	CHECK_EQ(twq_schedule(rig->pool, task(rig, 0), TWQ_MSEC), 0);
	CHECK_EQ(await_result(rig, 0), 0);
	check_seen(rig, false);
}

static void *run_at_nice_19(void *thread)
{
	setpriority(PRIO_PROCESS, 0, 19);
	return run_twq_thread(thread);
}

static int start_at_nice_19(void *context __always_unused, const char *name __always_unused,
			    struct twq_thread *thread)
{
	pthread_t id;

	return -pthread_create(&id, NULL, run_at_nice_19, thread);
}

static void what_a_hook_sets_stays(struct rig *rig)
{
	rig->config.hooks.start_thread = start_at_nice_19;
	make_pool(rig, "");
	setpriority(PRIO_PROCESS, 0, 18);
	twq_task_init(task(rig, 0), portray, &seen);
	CHECK_EQ(submit(rig, 0), 0);
	CHECK_EQ(await_result(rig, 0), 0);
	CHECK_EQ(seen.attributes.nice, 19);
}

static void a_way_back_to_a_higher_priority_is_refused(struct rig *rig)
{
	drop_privileges(rig);
	make_pool(rig, "nice=18 prestart=on");
	CHECK_EQ(set(rig, "nice=17"), -EACCES);
	CHECK_CONTAINS(rig->error.message, "nice: the system does not allow it");
	CHECK_EQ(set(rig, "nice=0"), -EACCES);
	twq_pool_config(rig->pool, &rig->config);
	CHECK_EQ(rig->config.nice, 18);
	CHECK_EQ(set(rig, "nice=19"), 0);
}

/* clang-format off */
#define CASES(CASE) \
	CASE(threads_take_after_the_creator) \
	CASE(threads_take_after_a_creator_without_privileges) \
	CASE(a_worker_that_a_timer_starts_takes_signals) \
	CASE(what_a_hook_sets_stays) \
	CASE(a_way_back_to_a_higher_priority_is_refused)
/* clang-format on */

RUN_CASES(CASES)
