// SPDX-License-Identifier: GPL-2.0 OR MIT
/* libtwq as part of a process: signals, fork(), descriptors, and the limits that the system sets. */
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
#include "port/thread.h"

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
		execute(rig, 0);
	destroy_pool(rig);
	dup2(saved, STDERR_FILENO);
	CHECK_BETWEEN(pread(fileno(log), rig->text, sizeof(rig->text) - 1, 0), 1, 500);
	CHECK_CONTAINS(rig->text, "twq: noisy: task ");
	fclose(log);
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
	CHECK_EQ(twq_schedule(rig->pool, task(rig, 2), HOUR), 0);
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

static long sleep_for_an_hour(void *arg)
{
	atomic_set(&((struct probe *)arg)->rig->count[0], gettid());
	return twq_sleep(HOUR);
}

static void a_timed_wait_sleeps(struct rig *rig)
{
	make_pool(rig, "");
	CHECK_EQ(submit_as(rig, 0, sleep_for_an_hour), 0);
	WAIT_FOR(atomic_read(&rig->count[0]));
	/* A wait that spun instead would never give up the CPU of its own accord. */
	WAIT_FOR(!twq_thread_is_runnable(atomic_read(&rig->count[0])));
	CHECK_EQ(twq_task_state(task(rig, 0)), TWQ_TASK_RUNNING);
}

/* clang-format off */
#define CASES(CASE) \
	CASE(a_signal_does_not_end_a_wait) \
	CASE(failures_are_logged_sparingly) \
	CASE(the_default_follows_the_affinity) \
	CASE(the_tightest_cgroup_quota_counts) \
	CASE(a_default_pool_sets_no_priority_or_affinity) \
	CASE(a_forbidden_request_is_reported) \
	CASE(a_signal_handler_can_shut_down_and_then_stop) \
	CASE(a_child_refuses_work_makes_pools_and_exits) \
	CASE(a_group_can_be_polled) \
	CASE(pools_load_from_a_file) \
	CASE(a_timed_wait_sleeps)
/* clang-format on */

RUN_CASES(CASES)
