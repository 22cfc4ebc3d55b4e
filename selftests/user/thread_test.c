// SPDX-License-Identifier: GPL-2.0 OR MIT
/* A pool's threads: their start, their stacks and their end. */
#include "harness.h"
#include "usage.h"

static void destroy_leaves_no_thread(struct rig *rig)
{
	int before;

	/* A sanitizer starts a thread of its own with the program's first. */
	make_pool(rig, "core=1 max=1");
	CHECK_EQ(twq_pool_prestart(rig->pool), 1);
	before = count_threads() - 1;
	make_pool(rig, "core=2 max=8 queue=0 keepalive=0");
	for (int i = 0; i < 8; i++)
		hold_worker(rig, i);
	for (int i = 0; i < 8; i++)
		open_gate(rig, i);
	destroy_pool(rig);
	WAIT_FOR(count_threads() == before);
}

static void wait_at_gate(void *probe)
{
	wait_for_completion(&((struct probe *)probe)->gate);
}

static long hold_up_own_exit(void *probe)
{
	pthread_key_t key;

	return pthread_key_create(&key, wait_at_gate) ?: pthread_setspecific(key, probe);
}

static void retired_threads_do_not_pile_up_behind_a_slow_one(struct rig *rig)
{
	int before;

	make_pool(rig, "core=0 max=1 keepalive=0");
	CHECK_EQ(submit_as(rig, 0, hold_up_own_exit), 0);
	CHECK_EQ(await_result(rig, 0), 0);
	before = count_threads();
	for (int i = 1; i <= 20; i++) {
		WAIT_FOR(!stats(rig)->workers);
		CHECK_EQ(submit(rig, i), 0);
		await_task(rig, i);
	}
	/* One more is waiting to join it. */
	WAIT_FOR(count_threads() <= before + 1);
}

static struct twq_task *task_in_transit;

static bool cancel_task_in_transit(void)
{
	twq_task_cancel(task_in_transit);
	return false;
}

static void a_timer_is_cancelled_while_the_timer_thread_starts(struct rig *rig)
{
	make_pool(rig, "core=1 max=1");
	task_in_transit = task(rig, 0);
	start_must_fail = cancel_task_in_transit;
	CHECK_EQ(twq_schedule(rig->pool, task(rig, 0), HOUR), 0);
	start_must_fail = NULL;
	CHECK_EQ(twq_task_state(task(rig, 0)), TWQ_TASK_CANCELLED);
}

static long read_own_name(void *arg)
{
	struct probe *probe = arg;

	return pthread_getname_np(pthread_self(), probe->rig->text, sizeof(probe->rig->text));
}

static void a_long_name_gives_way_to_the_workers_number(struct rig *rig)
{
	make_pool(rig, "name=a-name-that-is-too-long");
	CHECK_EQ(submit_as(rig, 0, read_own_name), 0);
	CHECK_EQ(await_result(rig, 0), 0);
	CHECK_EQ(strcmp(rig->text, "a-name-that-i-1"), 0);
}

static struct rig *starting_rig;

static void submit_behind_the_starting_worker(void)
{
	starting_rig->probe[1].seen = submit(starting_rig, 1);
}

static void tasks_fail_when_their_only_worker_cannot_start(struct rig *rig)
{
	make_pool(rig, "core=1 max=1");
	starting_rig = rig;
	before_failed_start = submit_behind_the_starting_worker;
	fail_next_thread_start(true);
	CHECK_EQ(submit(rig, 0), -ENOMEM);
	CHECK_EQ(rig->probe[1].seen, 0);
	CHECK_EQ(await_task(rig, 1), TWQ_TASK_FAILED);
	CHECK_EQ(await_result(rig, 1), -ENOMEM);

	fail_next_thread_start(true);
	CHECK_EQ(twq_pool_prestart(rig->pool), -ENOMEM);
	CHECK_EQ(await_result(rig, 1), -ENOMEM);
	CHECK_EQ(runs(rig, 0) + runs(rig, 1), 0);
	CHECK_EQ(stats(rig)->failed, 2);
	CHECK_EQ(submit(rig, 2), 0);
	CHECK_EQ(await_task(rig, 2), TWQ_TASK_DONE);
}

static long measure_stack(void *arg __always_unused)
{
	pthread_attr_t attributes;
	size_t size;

	pthread_getattr_np(pthread_self(), &attributes);
	pthread_attr_getstacksize(&attributes, &size);
	pthread_attr_destroy(&attributes);
	return (long)size;
}

static void workers_get_the_stack_they_ask_for(struct rig *rig)
{
	make_pool(rig, "stack=1500k");
	CHECK_EQ(submit_as(rig, 0, measure_stack), 0);
	CHECK_EQ(await_result(rig, 0), 1500 * 1024);
	CHECK_EQ(set(rig, "stack=4k"), -EINVAL);
}

static long descend(void *depth)
{
	char used[1024] = "";
	struct twq_task child, *children[] = { &child };

	__asm__ volatile("" : : "r"(used) : "memory");
	twq_task_init(&child, descend, (char *)depth + 1);
	return twq_invoke_all(twq_current_pool(), children, 1, TWQ_FOREVER) ?:
									      twq_task_result(&child);
}

static void waits_nest_no_deeper_than_the_stack_allows(struct rig *rig)
{
	/* Where threads need more than 64k, as on arm64, that is refused. */
	snprintf(rig->text, sizeof(rig->text), "core=1 max=1 stack=%ldk",
		 max(sysconf(_SC_THREAD_STACK_MIN) / 1024, 64L));
	make_pool(rig, rig->text);
	CHECK_EQ(submit_as(rig, 0, descend), 0);
	CHECK_EQ(await_result(rig, 0), -EDEADLK);
}

static long end_thread(void *arg __always_unused)
{
	pthread_exit(NULL);
}

static long wait_for_a_fatal_child(void *arg)
{
	struct rig *rig = ((struct probe *)arg)->rig;

	return submit_as(rig, 3, end_thread) ?: twq_task_wait(task(rig, 3), TWQ_FOREVER);
}

static void a_worker_that_a_task_ends_is_replaced(struct rig *rig)
{
	make_pool(rig, "core=1 max=1 queue=3 policy=new-thread");
	hold_worker(rig, 10);
	CHECK_EQ(submit_as(rig, 0, end_thread), 0);
	CHECK_EQ(submit_as(rig, 1, wait_for_a_fatal_child), 0);
	CHECK_EQ(submit(rig, 2), 0);
	CHECK_EQ(submit_as(rig, 4, end_thread), 0);
	open_gate(rig, 10);
	CHECK_EQ(await_task(rig, 2), TWQ_TASK_DONE);
	for (int i = 0; i <= 4; i++)
		CHECK_EQ(await_result(rig, i), i == 2 ? 0 : -EOWNERDEAD);
	CHECK_EQ(stats(rig)->workers, 1);
	/* A start is counted by the thread that made it, which the new worker can outrun. */
	WAIT_FOR(stats(rig)->threads_started == 3);
	destroy_pool(rig);
}

static void *submit_a_batch(void *rig)
{
	twq_submit_batch(((struct rig *)rig)->pool, tasks_from(rig, 0), 2, NULL);
	return NULL;
}

static void a_task_may_end_the_thread_that_submits_its_batch(struct rig *rig)
{
	pthread_t thread;

	make_pool(rig, "core=1 max=1 queue=0 policy=caller-runs");
	hold_worker(rig, 10);
	twq_task_init(task(rig, 0), end_thread, NULL);
	CHECK_EQ(pthread_create(&thread, NULL, submit_a_batch, rig), 0);
	CHECK_EQ(pthread_join(thread, NULL), 0);
	CHECK_EQ(twq_task_result(task(rig, 0)), -EOWNERDEAD);
	open_gate(rig, 10);
	twq_shutdown(rig->pool);
	await_termination(rig);
}

/* clang-format off */
#define CASES(CASE) \
	CASE(destroy_leaves_no_thread) \
	CASE(retired_threads_do_not_pile_up_behind_a_slow_one) \
	CASE(a_timer_is_cancelled_while_the_timer_thread_starts) \
	CASE(a_long_name_gives_way_to_the_workers_number) \
	CASE(tasks_fail_when_their_only_worker_cannot_start) \
	CASE(workers_get_the_stack_they_ask_for) \
	CASE(waits_nest_no_deeper_than_the_stack_allows) \
	CASE(a_worker_that_a_task_ends_is_replaced) \
	CASE(a_task_may_end_the_thread_that_submits_its_batch)
/* clang-format on */

RUN_CASES(CASES)
