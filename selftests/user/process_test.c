// SPDX-License-Identifier: GPL-2.0 OR MIT
/* libtwq as part of a process: threads, signals, memory and CPUs. */
#include <limits.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <twq/io.h>
#include <twq/user.h>

#include "forbid.h"
#include "port/system.h"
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
	CHECK_EQ(twq_schedule(rig->pool, task(rig, 0), 3600 * TWQ_SEC), 0);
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

static atomic_int ticks;

static void count_tick(int number __always_unused)
{
	ticks++;
}

static void a_signal_does_not_end_a_wait(struct rig *rig)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1 };
	struct itimerspec period = { { 0, TWQ_MSEC }, { 0, TWQ_MSEC } };
	timer_t timer;

	make_pool(rig, "");
	hold_worker(rig, 0);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = count_tick }, NULL);
	CHECK_EQ(timer_create(CLOCK_MONOTONIC, &event, &timer), 0);
	CHECK_EQ(timer_settime(timer, 0, &period, NULL), 0);
	while (ticks < 10) {
		int64_t start = now_ns();

		CHECK_EQ(twq_task_wait(task(rig, 0), 20 * TWQ_MSEC), -ETIMEDOUT);
		CHECK(now_ns() - start >= 20 * TWQ_MSEC);
	}
	timer_delete(timer);
}

static void failures_are_logged_sparingly(struct rig *rig)
{
	FILE *log = tmpfile();
	int saved = dup(STDERR_FILENO);

	make_pool(rig, "name=noisy core=1 max=1");
	rig->probe[0].result = -EIO;
	dup2(fileno(log), STDERR_FILENO);
	for (int i = 0; i < 100; i++)
		twq_execute(rig->pool, probe_run, &rig->probe[0]);
	destroy_pool(rig);
	dup2(saved, STDERR_FILENO);
	CHECK_BETWEEN(pread(fileno(log), rig->text, sizeof(rig->text) - 1, 0), 1, 500);
	CHECK_CONTAINS(rig->text, "twq: noisy: task ");
	fclose(log);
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

static void the_default_follows_the_affinity(struct rig *rig)
{
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	CHECK_EQ(sched_setaffinity(0, sizeof(one), &one), 0);
	CHECK_EQ(twq_config_default().max, 1);
}

static void write_file(const char *path, const char *text)
{
	FILE *file = fopen(path, "w");

	fputs(text, file);
	fclose(file);
}

static void the_tightest_cgroup_quota_counts(struct rig *rig)
{
	static const char *const made[] = { "a", "a/b", "cpu", "cpu/c" };
	static const char *const files[][2] = {
		{ "a/cpu.max", "250000 100000\n" },
		{ "a/b/cpu.max", "max 100000\n" },
		{ "cpu/c/cpu.cfs_quota_us", "50000\n" },
		{ "cpu/c/cpu.cfs_period_us", "100000\n" },
		{ "v2", "0::/a/b\n" },
		{ "v1", "3:cpuset:/a\n2:cpu,cpuacct:/c\n" },
		{ "free", "3:cpuset:/c\n0::/\n" },
	};
	char root[] = "/tmp/twq-cgroup-XXXXXX";

	CHECK(mkdtemp(root) && !chdir(root));
	for (size_t i = 0; i < ARRAY_SIZE(made); i++)
		mkdir(made[i], 0700);
	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		write_file(files[i][0], files[i][1]);
	CHECK_EQ(twq_quota_cpus("v2", root), 3);
	CHECK_EQ(twq_quota_cpus("v1", root), 1);
	CHECK_EQ(twq_quota_cpus("free", root), UINT_MAX);
	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		unlink(files[i][0]);
	for (size_t i = ARRAY_SIZE(made); i--;)
		rmdir(made[i]);
	rmdir(root);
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
	CHECK_EQ(atomic_read(&rig->count[0]), 2000000);
}

static void timers_allocate_nothing(struct rig *rig)
{
	size_t before = 0;

	make_pool(rig, "");
	for (int i = 0; i < rounds(1000000, 0); i++) {
		CHECK_EQ(twq_schedule(rig->pool, task(rig, 0), 3600 * TWQ_SEC), 0);
		CHECK_EQ(twq_task_cancel(task(rig, 0)), 0);
		before = i == 1000 ? heap_in_use() : before;
	}
	CHECK(heap_in_use() < before + 65536);
}

static void a_default_pool_sets_no_priority_or_affinity(struct rig *rig)
{
	forbid(rig, SYS_setpriority, SECCOMP_RET_KILL_PROCESS);
	forbid(rig, SYS_sched_setaffinity, SECCOMP_RET_KILL_PROCESS);
	forbid(rig, SYS_sched_setscheduler, SECCOMP_RET_KILL_PROCESS);
	make_pool(rig, "prestart=on");
	CHECK_EQ(set(rig, "queue=5"), 0);
	CHECK_EQ(twq_schedule(rig->pool, task(rig, 0), 1), 0);
	CHECK_EQ(await_task(rig, 0), TWQ_TASK_DONE);
}

static void a_forbidden_request_is_reported(struct rig *rig)
{
	forbid(rig, SYS_setpriority, SECCOMP_RET_ERRNO | EPERM);
	forbid(rig, SYS_sched_setaffinity, SECCOMP_RET_ERRNO | EPERM);
	make_pool(rig, "");
	CHECK_EQ(set(rig, "cpus=0"), -EPERM);
	CHECK_CONTAINS(rig->error.message, "cpus: the system does not allow it");
	rig->config.nice = 5;
	CHECK_EQ(twq_pool_create(&rig->config, &rig->other_pool, &rig->error), -EPERM);
	CHECK_CONTAINS(rig->error.message, "nice: ");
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

static struct twq_pool *signalled_pool;

static void shut_down_on_signal(int number)
{
	twq_signal_shutdown(signalled_pool, number == SIGQUIT);
}

static long sleep_until_stopped(void *arg __always_unused)
{
	return twq_sleep(TWQ_FOREVER);
}

static void a_signal_handler_can_shut_down_and_then_stop(struct rig *rig)
{
	make_pool(rig, "");
	signalled_pool = rig->pool;
	CHECK_EQ(twq_signal_shutdown(rig->pool, false), -EINVAL);
	CHECK_EQ(twq_signal_prepare(rig->pool), 0);
	CHECK_EQ(submit_as(rig, 0, sleep_until_stopped), 0);
	signal(SIGTERM, shut_down_on_signal);
	signal(SIGQUIT, shut_down_on_signal);
	raise(SIGTERM);
	WAIT_FOR(twq_pool_state(rig->pool) == TWQ_SHUTDOWN);
	raise(SIGQUIT);
	await_termination(rig);
	CHECK_EQ(await_result(rig, 0), -EINTR);
}

static long keep_submitting(struct rig *rig, int index __always_unused)
{
	while (!atomic_read(&rig->quit))
		twq_execute(rig->pool, count_run, &rig->count[0]);
	return 0;
}

static bool in_forked_child;

/* LeakSanitizer calls this. What the parent's other threads held is out of a child's reach. */
int __lsan_is_turned_off(void)
{
	return in_forked_child;
}

/* Returns the number of the first thing that is wrong. */
static int behave_in_child(struct rig *rig)
{
	struct twq_pool *pool;

	in_forked_child = true;
	if (submit(rig, 1) != -ESHUTDOWN || twq_schedule(rig->pool, task(rig, 1), 0) != -ESHUTDOWN)
		return 1;
	if (twq_task_wait(task(rig, 0), TWQ_FOREVER) != -ECHILD ||
	    twq_task_cancel(task(rig, 2)) != -EBUSY)
		return 2;
	if (twq_pool_destroy(rig->pool) || twq_pool_create(&rig->config, &pool, NULL))
		return 3;
	if (twq_submit(pool, task(rig, 1)) || twq_task_wait(task(rig, 1), PATIENCE))
		return 4;
	/* It exits with a worker held. */
	rig->probe[3].gated = true;
	return twq_submit(pool, task(rig, 3)) ? 5 : 0;
}

static void a_child_refuses_work_makes_pools_and_exits(struct rig *rig)
{
	make_pool(rig, "name=both core=3 max=3");
	hold_worker(rig, 0);
	twq_io_status(rig->pool);
	CHECK_EQ(twq_schedule(rig->pool, task(rig, 2), 3600 * TWQ_SEC), 0);
	/* A thread that is starting may hold a sanitizer's lock, which the child would inherit. */
	hold_worker(rig, 4);
	hold_worker(rig, 5);
	finish(rig, 4);
	finish(rig, 5);
	CHECK_EQ(twq_schedule(rig->pool, task(rig, 6), 0), 0);
	await_task(rig, 6);
	start_helper(rig, 0, keep_submitting);
	WAIT_FOR(atomic_read(&rig->count[0]));
	for (int round = 0; round < 30; round++) {
		int status;

		fflush(stdout);
		if (!fork())
			exit(behave_in_child(rig));
		wait(&status);
		CHECK_EQ(status, 0);
	}
	finish(rig, 0);
}

static void a_group_can_be_polled(struct rig *rig)
{
	struct pollfd readable = { .events = POLLIN };
	struct twq_task *ended;

	make_pool(rig, "core=2 max=2");
	make_group(rig, TWQ_COLLECT);
	rig->probe[1].gated = true;
	CHECK_EQ(twq_group_submit(&rig->group, task(rig, 0)), 0);
	CHECK_EQ(twq_group_submit(&rig->group, task(rig, 1)), 0);
	await_task(rig, 0);
	readable.fd = twq_group_fd(&rig->group);
	for (int i = 0; i < 2; i++) {
		CHECK_EQ(poll(&readable, 1, PATIENCE / TWQ_MSEC), 1);
		CHECK_EQ(twq_group_next(&rig->group, &ended, 0), 0);
		CHECK(ended == task(rig, i));
		CHECK_EQ(poll(&readable, 1, 0), 0);
		open_gate(rig, i ? 0 : 1);
	}
	make_group(rig, 0);
	CHECK(poll(&readable, 1, 0) == 1 && readable.revents == POLLNVAL);
}

static void pools_load_from_a_file(struct rig *rig)
{
	FILE *file = tmpfile();

	snprintf(rig->text, sizeof(rig->text), "/dev/fd/%d", fileno(file));
	CHECK_EQ(twq_pools_create(&rig->config, &rig->pools), 0);
	fputs("[web]\r\nqueue = 3\r\n", file);
	fflush(file);
	CHECK_EQ(twq_pools_load_file(rig->pools, rig->text, &rig->error), 0);
	CHECK(twq_pools_find(rig->pools, "web"));
	fputc('\0', file);
	fflush(file);
	CHECK_EQ(twq_pools_load_file(rig->pools, rig->text, &rig->error), -EINVAL);
	CHECK_CONTAINS(rig->error.message, "UTF-8");
	CHECK_EQ(twq_pools_load_file(rig->pools, "/nowhere", &rig->error), -ENOENT);
	CHECK_CONTAINS(rig->error.message, "/nowhere: No such file");
	CHECK_EQ(twq_pools_load_file(rig->pools, "/", NULL), -EISDIR);
	fclose(file);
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

static void a_timed_wait_sleeps(struct rig *rig)
{
	long before = context_switches(gettid());

	/* A wait that spun instead would never give up the CPU of its own accord. */
	CHECK_EQ(twq_sleep(20 * TWQ_MSEC), 0);
	CHECK(context_switches(gettid()) > before);
}

/* clang-format off */
#define CASES(CASE) \
	CASE(destroy_leaves_no_thread) \
	CASE(retired_threads_do_not_pile_up_behind_a_slow_one) \
	CASE(queueing_allocates_nothing) \
	CASE(a_ring_that_was_too_full_to_shrink_does_so_later) \
	CASE(a_timer_is_cancelled_while_the_timer_thread_starts) \
	CASE(a_long_name_gives_way_to_the_workers_number) \
	CASE(a_signal_does_not_end_a_wait) \
	CASE(failures_are_logged_sparingly) \
	CASE(tasks_fail_when_their_only_worker_cannot_start) \
	CASE(the_default_follows_the_affinity) \
	CASE(the_tightest_cgroup_quota_counts) \
	CASE(an_unbounded_queue_gives_memory_back) \
	CASE(timers_allocate_nothing) \
	CASE(a_default_pool_sets_no_priority_or_affinity) \
	CASE(a_forbidden_request_is_reported) \
	CASE(workers_get_the_stack_they_ask_for) \
	CASE(a_worker_that_a_task_ends_is_replaced) \
	CASE(a_task_may_end_the_thread_that_submits_its_batch) \
	CASE(a_signal_handler_can_shut_down_and_then_stop) \
	CASE(a_child_refuses_work_makes_pools_and_exits) \
	CASE(a_group_can_be_polled) \
	CASE(pools_load_from_a_file) \
	CASE(waits_nest_no_deeper_than_the_stack_allows) \
	CASE(a_timed_wait_sleeps)
/* clang-format on */

RUN_CASES(CASES)
