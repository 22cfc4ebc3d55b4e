// SPDX-License-Identifier: GPL-2.0 OR MIT
/* libtwq as part of a process: threads, signals, memory and CPUs. */
#include <dirent.h>
#include <limits.h>
#include <malloc.h>
#include <sched.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/time.h>

#include "harness.h"
#include "system.h"

static int count_entries(const char *path)
{
	DIR *directory = opendir(path);
	int count = -2;

	while (readdir(directory))
		count++;
	closedir(directory);
	return count;
}

static void destroy_leaves_no_thread(struct rig *rig)
{
	int before;

	/* A sanitizer starts a thread of its own with the program's first. */
	make_pool(rig, "core=1 max=1");
	CHECK_EQ(twq_pool_prestart(rig->pool), 1);
	before = count_entries("/proc/self/task") - 1;
	make_pool(rig, "core=2 max=8 queue=0 keepalive=0");
	for (int i = 0; i < 8; i++)
		hold_worker(rig, i);
	for (int i = 0; i < 8; i++)
		open_gate(rig, i);
	destroy_pool(rig);
	WAIT_FOR(count_entries("/proc/self/task") == before);
}

static size_t heap_in_use(void)
{
	struct mallinfo2 heap = mallinfo2();

	return heap.uordblks + heap.hblkhd;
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

static long describe_thread(void *arg)
{
	struct probe *probe = arg;
	sigset_t blocked;

	pthread_getname_np(pthread_self(), probe->rig->text, sizeof(probe->rig->text));
	pthread_sigmask(SIG_BLOCK, NULL, &blocked);
	return sigismember(&blocked, SIGINT) && !sigismember(&blocked, SIGSEGV);
}

static void workers_have_names_and_block_signals(struct rig *rig)
{
	make_pool(rig, "name=a-name-that-is-too-long");
	CHECK_EQ(submit_as(rig, 0, describe_thread), 0);
	CHECK_EQ(await_result(rig, 0), 1);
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
	CHECK_CONTAINS(rig->text, "twq: noisy: a task failed with error -5\n");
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

/* clang-format off */
#define CASES(CASE) \
	CASE(destroy_leaves_no_thread) \
	CASE(queueing_allocates_nothing) \
	CASE(workers_have_names_and_block_signals) \
	CASE(a_signal_does_not_end_a_wait) \
	CASE(failures_are_logged_sparingly) \
	CASE(tasks_fail_when_their_only_worker_cannot_start) \
	CASE(the_default_follows_the_affinity) \
	CASE(the_tightest_cgroup_quota_counts)
/* clang-format on */

RUN_CASES(CASES)
