// SPDX-License-Identifier: GPL-2.0 OR MIT
/* /dev/twq and debugfs. This needs the module, so it runs in a guest. */
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "harness.h"
#include "twqctl/device.h"

#define DEBUGFS "/sys/kernel/debug/twq/"
#define JOBS_PER_FILE "/sys/module/twq/parameters/jobs_per_file"

/* Each case has a process to itself. */
static struct device device;
static struct twq_ioc_job jobs[TWQ_IOC_MAX_BATCH];
static struct twq_completion ended;

static void create(struct rig *rig, const char *settings)
{
	if (access("/dev/twq", R_OK))
		skip_case(rig, "this needs root and the twq module");
	if (device_create(&device, settings))
		FAIL_CASE("%s", device.error);
}

static int submit_job(uint64_t id, unsigned int type, uint64_t arg)
{
	struct twq_ioc_job job = { .id = id, .type = type, .arg = arg };

	return device_submit(&device, &job, 1, NULL);
}

static int act_on(unsigned long command, uint64_t id, unsigned int value)
{
	return device_ioctl(&device, command, &(struct twq_ioc_target){ .id = id, .value = value });
}

static void hold_kernel_worker(struct rig *rig, uint64_t id)
{
	CHECK_EQ(submit_job(id, TWQ_JOB_HOLD, 0), 0);
	WAIT_FOR(act_on(TWQ_IOC_QUERY, id, 0) == TWQ_JOB_RUNNING);
}

static void expect_end(struct rig *rig, uint64_t id, unsigned int state, int64_t result)
{
	CHECK_EQ(device_collect(&device, &ended, 1, PATIENCE / TWQ_MSEC), 1);
	CHECK_EQ(ended.id, id);
	CHECK_EQ(ended.state, state);
	CHECK_EQ(ended.result, result);
}

static struct twq_ioc_stats kernel_stats(struct rig *rig)
{
	struct twq_ioc_stats now;

	CHECK_EQ(device_ioctl(&device, TWQ_IOC_STATS, &now), 0);
	return now;
}

static int submit_nops(uint64_t first_id, unsigned int count, unsigned int *taken)
{
	for (unsigned int i = 0; i < count; i++)
		jobs[i] = (struct twq_ioc_job){ .id = first_id + i };
	return device_submit(&device, jobs, count, taken);
}

static const char *read_text(struct rig *rig, const char *path)
{
	int fd = open(path, O_RDONLY);

	memset(rig->text, 0, sizeof(rig->text));
	CHECK(read(fd, rig->text, sizeof(rig->text) - 1) > 0);
	close(fd);
	return rig->text;
}

static void each_job_does_its_work(struct rig *rig)
{
	int64_t start = now_ns();

	create(rig, "core=1 max=1");
	CHECK_EQ(submit_job(1, TWQ_JOB_NOP, 0), 0);
	CHECK_EQ(submit_job(2, TWQ_JOB_SLEEP, 20 * TWQ_MSEC), 0);
	CHECK_EQ(submit_job(3, TWQ_JOB_SPIN, 20 * TWQ_MSEC), 0);
	CHECK_EQ(submit_job(4, TWQ_JOB_FAIL, EDOM), 0);
	CHECK_EQ(submit_job(5, TWQ_JOB_HOLD, 0), 0);
	for (int id = 1; id <= 3; id++)
		expect_end(rig, id, TWQ_JOB_DONE, 0);
	CHECK(now_ns() - start >= 40 * TWQ_MSEC);
	expect_end(rig, 4, TWQ_JOB_FAILED, -EDOM);
	CHECK_EQ(device_collect(&device, &ended, 1, 0), 0);
	CHECK_EQ(act_on(TWQ_IOC_RELEASE, 5, EIO), 0);
	expect_end(rig, 5, TWQ_JOB_FAILED, -EIO);
	CHECK_EQ(act_on(TWQ_IOC_QUERY, 5, 0), -ENOENT);
}

static void sha256_hashes_a_whole_file_and_leaves_its_position(struct rig *rig)
{
	/* FIPS 180-2, appendix B.3: a million times 'a'. */
	static const char digest[] =
		"\xcd\xc7\x6e\x5c\x99\x14\xfb\x92\x81\xa1\xc7\xe2\x84\xd7\x3e\x67"
		"\xf1\x80\x9a\x48\xa4\x97\x20\x0e\x04\x6d\x39\xcc\xc7\x11\x2c\xd0";
	int fd = fileno(tmpfile());

	create(rig, "core=1 max=1");
	CHECK_EQ(write(fd, memset(scratch(rig, 1000000), 'a', 1000000), 1000000), 1000000);
	CHECK_EQ(lseek(fd, 5, SEEK_SET), 5);
	CHECK_EQ(submit_job(1, TWQ_JOB_SHA256, fd), 0);
	expect_end(rig, 1, TWQ_JOB_DONE, 1000000);
	CHECK_EQ(memcmp(ended.digest, digest, sizeof(ended.digest)), 0);
	CHECK_EQ(lseek(fd, 0, SEEK_CUR), 5);

	hold_kernel_worker(rig, 2);
	CHECK_EQ(submit_job(3, TWQ_JOB_SHA256, fd), 0);
	close(fd);
	CHECK_EQ(act_on(TWQ_IOC_RELEASE, 2, 0), 0);
	expect_end(rig, 2, TWQ_JOB_DONE, 0);
	expect_end(rig, 3, TWQ_JOB_DONE, 1000000);
}

static void sha256_refuses_the_wrong_kind_of_descriptor(struct rig *rig)
{
	int channel[2];

	create(rig, "");
	CHECK_EQ(pipe(channel), 0);
	CHECK_EQ(submit_job(1, TWQ_JOB_SHA256, 999), -EBADF);
	CHECK_CONTAINS(device.error, "job 1: descriptor 999 is not open");
	CHECK_EQ(submit_job(1, TWQ_JOB_SHA256, (1ULL << 32) + fileno(tmpfile())), -EBADF);
	CHECK_EQ(submit_job(1, TWQ_JOB_SHA256, open("/tmp", O_TMPFILE | O_WRONLY, 0600)), -EBADF);
	CHECK_EQ(submit_job(1, TWQ_JOB_SHA256, channel[0]), -EINVAL);
	CHECK_EQ(submit_job(1, TWQ_JOB_SHA256, open("/", O_RDONLY)), -EINVAL);
	CHECK_EQ(submit_job(1, TWQ_JOB_SHA256, device.fd), -EINVAL);
	CHECK_EQ(submit_job(1, TWQ_JOB_SHA256, open("/proc/self/status", O_RDONLY)), -EOPNOTSUPP);
	CHECK_EQ(kernel_stats(rig).submitted, 0);
}

static long sectors_read(struct rig *rig)
{
	long sectors = -1;

	if (sscanf(read_text(rig, "/sys/block/nvme0n1/stat"), "%*d %*d %ld", &sectors) != 1)
		FAIL_CASE("%s", rig->text);
	return sectors;
}

/* The guest's disk has 8 MiB, and no bad sector in the range that this maps. */
static void scrub_a_mapped_disk(struct rig *rig, int disk)
{
	void *mapped = mmap(NULL, 3 << 20, PROT_READ, MAP_SHARED | MAP_POPULATE, disk, 2 << 20);
	long with_mapping, before;

	CHECK(mapped != MAP_FAILED);
	before = sectors_read(rig);
	CHECK_EQ(WEXITSTATUS(system("twqctl scrub /dev/nvme0n1 >/dev/null")), 1);
	with_mapping = sectors_read(rig) - before;
	munmap(mapped, 3 << 20);
	before = sectors_read(rig);
	CHECK_EQ(WEXITSTATUS(system("twqctl scrub /dev/nvme0n1 >/dev/null")), 1);
	CHECK_BETWEEN(with_mapping, sectors_read(rig) - before - 2048, LONG_MAX);
}

static void a_read_covers_its_range_and_a_scrub_passes_the_cache_by(struct rig *rig)
{
	struct twq_ioc_job job = { .type = TWQ_JOB_READ, .arg = fileno(tmpfile()), .offset = 5 };
	int disk = open("/dev/nvme0n1", O_RDONLY);

	create(rig, "");
	CHECK_EQ(ftruncate((int)job.arg, 100000), 0);
	for (job.length = 0; job.length < 150000; job.length += 40001) {
		CHECK_EQ(device_submit(&device, &job, 1, NULL), 0);
		expect_end(rig, 0, TWQ_JOB_DONE, job.length < 99995 ? job.length : 99995);
	}
	/* The debug kernel has no disks. */
	if (disk >= 0)
		scrub_a_mapped_disk(rig, disk);
}

static void a_batch_goes_in_until_the_pool_refuses(struct rig *rig)
{
	unsigned int taken;

	create(rig, "core=1 max=1 queue=3");
	hold_kernel_worker(rig, 100);
	CHECK_EQ(submit_nops(0, 10, &taken), -EAGAIN);
	CHECK_EQ(taken, 3);
	CHECK_CONTAINS(device.error, "job 4: the pool is full");
	CHECK_EQ(act_on(TWQ_IOC_QUERY, 2, 0), TWQ_JOB_QUEUED);
	CHECK_EQ(act_on(TWQ_IOC_QUERY, 3, 0), -ENOENT);
	CHECK_EQ(act_on(TWQ_IOC_CANCEL, 100, 0), -EBUSY);
	CHECK_EQ(act_on(TWQ_IOC_CANCEL, 1, 0), 0);
	expect_end(rig, 1, TWQ_JOB_CANCELLED, -ECANCELED);
	CHECK_EQ(device_ioctl(&device, TWQ_IOC_SHUTDOWN,
			      &(struct twq_ioc_shutdown){ .flags = TWQ_SHUTDOWN_NOW }),
		 2);
	expect_end(rig, 0, TWQ_JOB_CANCELLED, -ECANCELED);
	expect_end(rig, 2, TWQ_JOB_CANCELLED, -ECANCELED);
	CHECK_EQ(submit_nops(0, 1, &taken), -ESHUTDOWN);
	CHECK_EQ(device_ioctl(&device, TWQ_IOC_AWAIT,
			      &(struct twq_ioc_await){ .deadline = now_ns() + TWQ_MSEC }),
		 -ETIMEDOUT);
	CHECK_EQ(act_on(TWQ_IOC_RELEASE, 100, 0), 0);
	CHECK_EQ(device_ioctl(&device, TWQ_IOC_AWAIT,
			      &(struct twq_ioc_await){ .deadline = INT64_MAX }),
		 0);
	expect_end(rig, 100, TWQ_JOB_DONE, 0);
	CHECK_EQ(ended.flags, TWQ_COMPLETION_SAW_STOP);
}

static void one_bad_job_keeps_the_whole_batch_out(struct rig *rig)
{
	static const struct {
		struct twq_ioc_job job;
		int error;
		const char *cause;
	} faults[] = {
		{ { .id = 9, .type = 999 }, -EINVAL, "job 2: unknown type 999" },
		{ { .id = 9, .flags = 1U << 31 }, -EINVAL, "job 2: " },
		{ { .id = 9, .arg = 1 }, -EINVAL, "no argument" },
		{ { .id = 9, .type = TWQ_JOB_FAIL, .arg = 0 }, -EINVAL, "errno" },
		{ { .id = 9, .type = TWQ_JOB_FAIL, .arg = 4096 }, -EINVAL, "errno" },
		{ { .id = 9, .type = TWQ_JOB_SLEEP, .arg = -1ULL }, -EINVAL, "negative" },
		{ { .id = 9, .reserved = 1 }, -EINVAL, "reserved" },
		{ { .id = 9, .delay_ns = -1ULL }, -EINVAL, "negative" },
		{ { .id = 9, .length = 1 }, -EINVAL, "no range" },
		{ { .id = 9, .type = TWQ_JOB_READ, .offset = INT64_MAX, .length = 1 },
		  -EINVAL,
		  "largest offset" },
		{ { .id = 1 }, -EEXIST, "id 1" },
	};
	unsigned int taken;

	create(rig, "");
	jobs[0] = (struct twq_ioc_job){ .id = 1, .type = TWQ_JOB_SHA256, .arg = fileno(tmpfile()) };
	for (size_t i = 0; i < ARRAY_SIZE(faults); i++) {
		jobs[1] = faults[i].job;
		CHECK_EQ(device_submit(&device, jobs, 2, &taken), faults[i].error);
		CHECK_CONTAINS(device.error, faults[i].cause);
		CHECK_EQ(taken, 0);
	}
	CHECK_EQ(device_submit(&device, jobs, TWQ_IOC_MAX_BATCH + 1, NULL), -E2BIG);
	CHECK_EQ(device_submit(&device, NULL, 1, NULL), -EFAULT);
	CHECK_EQ(device_submit(&device, jobs, 0, NULL), 0);
	CHECK_EQ(kernel_stats(rig).submitted + kernel_stats(rig).rejected, 0);
}

static void bad_arguments_change_nothing(struct rig *rig)
{
	static const unsigned long commands[] = {
		TWQ_IOC_CREATE,	      TWQ_IOC_CONFIGURE, TWQ_IOC_STATS,	 TWQ_IOC_SHUTDOWN,
		TWQ_IOC_AWAIT,	      TWQ_IOC_SUBMIT,	 TWQ_IOC_QUERY,	 TWQ_IOC_CANCEL,
		TWQ_IOC_REQUEST_STOP, TWQ_IOC_RELEASE,	 TWQ_IOC_ATTACH, TWQ_IOC_DESTROY,
		TWQ_IOC_NEXT_POOL,    TWQ_IOC_JOB_TYPE,
	};
	struct twq_ioc_submit *read_only =
		mmap(NULL, 4096, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	void *ones = memset(scratch(rig, 4096), 0xff, 4096);

	create(rig, "");
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		CHECK_EQ(device_ioctl(&device, commands[i], NULL), -EFAULT);
		CHECK_EQ(device_ioctl(&device, commands[i] ^ (1 << _IOC_SIZESHIFT), ones), -ENOTTY);
		if (_IOC_DIR(commands[i]) == _IOC_WRITE)
			CHECK_EQ(device_ioctl(&device, commands[i], ones), -EINVAL);
	}
	CHECK_EQ(device_ioctl(&device, TWQ_IOC_PRESTART, ones), -EINVAL);
	CHECK_EQ(device_ioctl(&device, TWQ_IOC_SUBMIT,
			      &(struct twq_ioc_submit){ .flags = 1U << 31 }),
		 -EINVAL);
	CHECK_EQ(device_ioctl(&device, TWQ_IOC_CONFIGURE,
			      &(struct twq_ioc_settings){ .flags = 1U << 31 }),
		 -EINVAL);
	CHECK_EQ(device_ioctl(&device, TWQ_IOC_CONFIGURE,
			      &(struct twq_ioc_settings){ .length = 65537 }),
		 -E2BIG);
	CHECK_EQ(
		device_ioctl(&device, TWQ_IOC_CONFIGURE, &(struct twq_ioc_settings){ .length = 1 }),
		-EFAULT);
	*read_only = (struct twq_ioc_submit){ .jobs = (uintptr_t)jobs, .count = 1 };
	CHECK_EQ(mprotect(read_only, 4096, PROT_READ), 0);
	CHECK_EQ(device_ioctl(&device, TWQ_IOC_SUBMIT, read_only), -EFAULT);
	CHECK_EQ(kernel_stats(rig).submitted + kernel_stats(rig).workers, 0);
	CHECK_EQ(kernel_stats(rig).state, TWQ_POOL_RUNNING);
}

static void bad_settings_are_explained(struct rig *rig)
{
	struct device second;

	create(rig, "name=first core=1 max=2");
	CHECK_EQ(device_configure(&device, "queue=1\nmax=5000"), -EINVAL);
	CHECK_CONTAINS(device.error, "line 2: max: 5000 is over the limit of 4096");
	CHECK_CONTAINS(read_text(rig, DEBUGFS "first/config"), "max=2\nqueue=4096\n");
	CHECK_EQ(device_create(&second, "name=first"), -EEXIST);
	CHECK_EQ(device_create(&second, "name=second core=3 max=1"), -EINVAL);
	CHECK_CONTAINS(second.error, "core: 3 is more than max");
	CHECK(access(DEBUGFS "second", F_OK));
	CHECK_EQ(device_ioctl(&device, TWQ_IOC_CREATE, &(struct twq_ioc_settings){}), -EBUSY);
	second.fd = open("/dev/twq", O_RDWR);
	CHECK_EQ(device_stats(&second, &rig->stats), -ENXIO);
}

static void read_and_poll_lose_no_completion(struct rig *rig)
{
	struct pollfd readable = { .events = POLLIN };

	create(rig, "core=1 max=1");
	readable.fd = device.fd;
	CHECK_EQ(poll(&readable, 1, 0), 0);
	CHECK_EQ(submit_nops(0, 2, NULL), 0);
	CHECK_EQ(poll(&readable, 1, PATIENCE / TWQ_MSEC), 1);
	CHECK(read(device.fd, &ended, sizeof(ended) - 1) < 0 && errno == EINVAL);
	CHECK(read(device.fd, mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
		   sizeof(ended)) < 0 &&
	      errno == EFAULT);
	expect_end(rig, 0, TWQ_JOB_DONE, 0);
	expect_end(rig, 1, TWQ_JOB_DONE, 0);
	CHECK_EQ(poll(&readable, 1, 0), 0);

	CHECK_EQ(fcntl(device.fd, F_SETFL, 0), 0);
	CHECK_EQ(submit_job(2, TWQ_JOB_SLEEP, 10 * TWQ_MSEC), 0);
	CHECK_EQ(read(device.fd, rig->text, sizeof(rig->text)), sizeof(ended));
}

static void ignore_signal(int number __always_unused)
{
}

static void a_signal_ends_every_wait(struct rig *rig)
{
	create(rig, "core=1 max=1 queue=0 policy=block");
	hold_kernel_worker(rig, 1);
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = ignore_signal }, NULL);
	ualarm(50000, 50000);
	CHECK_EQ(submit_job(2, TWQ_JOB_NOP, 0), -EINTR);
	CHECK_EQ(device_ioctl(&device, TWQ_IOC_AWAIT,
			      &(struct twq_ioc_await){ .deadline = INT64_MAX }),
		 -EINTR);
	CHECK_EQ(fcntl(device.fd, F_SETFL, 0), 0);
	CHECK(read(device.fd, &ended, sizeof(ended)) < 0 && errno == EINTR);
	CHECK_EQ(device_configure(&device, "policy=caller-runs"), 0);
	CHECK_EQ(submit_job(3, TWQ_JOB_SLEEP, INT64_MAX), 0);
	ualarm(0, 0);
	expect_end(rig, 3, TWQ_JOB_FAILED, -EINTR);
	CHECK(ended.flags & TWQ_COMPLETION_RAN_IN_CALLER);
}

static void limit_jobs_per_file(struct rig *rig, int limit)
{
	int fd = open(JOBS_PER_FILE, O_WRONLY);

	CHECK(dprintf(fd, "%d", limit) > 0);
	close(fd);
}

static void unread_jobs_are_capped(struct rig *rig)
{
	/* The debug kernel would take half a minute to allocate them all. */
	bool is_debug = !access("/proc/lockdep", F_OK);
	int limit = is_debug ? 2 * TWQ_IOC_MAX_BATCH : TWQ_IOC_MAX_JOBS_PER_FILE;

	create(rig, "core=1 max=1 queue=65536");
	if (is_debug)
		limit_jobs_per_file(rig, limit);
	hold_kernel_worker(rig, 0);
	CHECK_EQ(submit_nops(1, TWQ_IOC_MAX_BATCH - 1, NULL), 0);
	for (int id = TWQ_IOC_MAX_BATCH; id < limit; id += TWQ_IOC_MAX_BATCH)
		CHECK_EQ(submit_nops(id, TWQ_IOC_MAX_BATCH, NULL), 0);
	CHECK_EQ(act_on(TWQ_IOC_CANCEL, 1, 0), 0);
	CHECK_EQ(submit_job(1, TWQ_JOB_NOP, 0), -ENOSPC);
	CHECK_CONTAINS(device.error, is_debug ? "limit of 2048" : "limit of 65536");
	expect_end(rig, 1, TWQ_JOB_CANCELLED, -ECANCELED);
	CHECK_EQ(submit_job(1, TWQ_JOB_NOP, 0), 0);
	limit_jobs_per_file(rig, TWQ_IOC_MAX_JOBS_PER_FILE);
}

static void a_killed_client_takes_its_pool_along(struct rig *rig)
{
	pid_t child;

	create(rig, "name=doomed core=3 max=3");
	hold_kernel_worker(rig, 1);
	CHECK_EQ(submit_job(2, TWQ_JOB_SLEEP, INT64_MAX), 0);
	CHECK_EQ(submit_job(3, TWQ_JOB_SPIN, INT64_MAX), 0);
	CHECK_EQ(submit_nops(4, 100, NULL), 0);
	child = fork();
	while (!child)
		pause();
	close(device.fd);
	CHECK_EQ(access(DEBUGFS "doomed", F_OK), 0);
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
	WAIT_FOR(access(DEBUGFS "doomed", F_OK));
}

static void debugfs_shows_each_pool(struct rig *rig)
{
	struct twq_ioc_stats now;
	int held;

	create(rig, "name=shown core=1 max=1 queue=2 policy=discard");
	CHECK_CONTAINS(device.name, "shown");
	hold_kernel_worker(rig, 100);
	CHECK_EQ(submit_nops(0, 5, NULL), 0);
	CHECK_CONTAINS(read_text(rig, DEBUGFS "shown/config"),
		       "name=shown\ncore=1\nmax=1\nqueue=2\n");
	CHECK_CONTAINS(read_text(rig, DEBUGFS "shown/state"), "running\n");
	CHECK_CONTAINS(read_text(rig, DEBUGFS "shown/stats"), "\nqueued=2\n");
	CHECK_CONTAINS(rig->text, "\ndiscarded=3\n");
	now = kernel_stats(rig);
	CHECK(now.workers == 1 && now.active == 1 && now.queued == 2 && now.pending == 3);
	CHECK(now.submitted == 6 && now.discarded == 3 && now.threads_started == 1);

	held = open(DEBUGFS "shown/stats", O_RDONLY);
	close(device.fd);
	WAIT_FOR(access(DEBUGFS "shown", F_OK));
	CHECK(read(held, rig->text, 1) < 0 && errno == EIO);
}

static void only_an_administrator_gets_in(struct rig *rig)
{
	struct stat node;
	int status;

	create(rig, "");
	CHECK_EQ(stat("/dev/twq", &node), 0);
	CHECK_EQ(node.st_mode & 0777, 0600);
	CHECK_EQ(chmod("/dev/twq", 0666), 0);
	if (!fork())
		_exit(setuid(1000) ? 0 : -device_create(&device, ""));
	wait(&status);
	CHECK_EQ(chmod("/dev/twq", 0600), 0);
	CHECK_EQ(WEXITSTATUS(status), EPERM);
}

static void closing_cancels_only_that_files_jobs(struct rig *rig)
{
	struct twq_ioc_job detached = { .id = 3, .flags = TWQ_JOB_DETACHED };
	struct device guest;

	create(rig, "name=shared core=1 max=1");
	hold_kernel_worker(rig, 1);
	CHECK_EQ(device_attach(&guest, "shared"), 0);
	CHECK_EQ(device_submit(&guest, &(struct twq_ioc_job){ .id = 1 }, 1, NULL), -EEXIST);
	CHECK_EQ(device_submit(&guest, &(struct twq_ioc_job){ .id = 2 }, 1, NULL), 0);
	CHECK_EQ(device_submit(&guest, &detached, 1, NULL), 0);
	close(guest.fd);
	CHECK_EQ(act_on(TWQ_IOC_QUERY, 2, 0), -ENOENT);
	CHECK_EQ(act_on(TWQ_IOC_QUERY, 3, 0), TWQ_JOB_QUEUED);
	CHECK_EQ(act_on(TWQ_IOC_QUERY, 1, 0), TWQ_JOB_RUNNING);

	CHECK_EQ(device_attach(&guest, "shared"), 0);
	close(device.fd);
	CHECK_EQ(device_submit(&guest, &detached, 1, NULL), -ESHUTDOWN);
	CHECK_EQ(device_ioctl(&guest, TWQ_IOC_DESTROY, &(struct twq_ioc_shutdown){}), 0);
	CHECK_EQ(device_stats(&guest, &rig->stats), 0);
	CHECK_EQ(rig->stats.state, TWQ_TERMINATED);
	/* It does not become a driver's pool by being destroyed. */
	CHECK_EQ(device_configure(&guest, "queue=1"), 0);
}

static void pools_are_capped(struct rig *rig)
{
	struct device each;
	int count = 1, ret;

	create(rig, "queue=0");
	while (!(ret = device_create(&each, "queue=0")))
		count++;
	CHECK_EQ(ret, -ENOSPC);
	CHECK_EQ(count, TWQ_IOC_MAX_POOLS);
	CHECK_EQ(device_create_persistent(&each, ""), -EINVAL);
}

static int list_items(unsigned int kind, void *items, unsigned int capacity)
{
	struct twq_ioc_list list = { (uintptr_t)items, capacity, kind, 0, 0 };

	return device_ioctl(&device, TWQ_IOC_LIST, &list);
}

static void a_list_stays_within_its_array(struct rig *rig)
{
	struct twq_ioc_task tasks[3] = { [2].id = 77 };

	CHECK_EQ(device_open(&device), 0);
	CHECK_EQ(list_items(TWQ_LIST_RUNNING, tasks, 1), -ENXIO);
	close(device.fd);
	create(rig, "name=listed core=1 max=1");
	hold_kernel_worker(rig, 100);
	CHECK_EQ(submit_nops(5, 3, NULL), 0);
	CHECK_EQ(list_items(TWQ_LIST_WAITING, tasks, 2), 2);
	CHECK(tasks[1].id == 6 && tasks[1].due_ns == -1 && tasks[2].id == 77);
	CHECK_EQ(list_items(TWQ_LIST_RUNNING, tasks, 2), 1);
	CHECK(tasks->id == 100 && tasks->flags == TWQ_TASK_IS_JOB && tasks->worker == 1);
	CHECK_CONTAINS(tasks->name, "hold");
	memset(rig->text, '.', 11);
	CHECK_EQ(list_items(TWQ_LIST_SETTINGS, rig->text, 8), 8);
	CHECK_CONTAINS(rig->text, "name=lis...");

	CHECK_EQ(list_items(TWQ_LIST_LANES, NULL, 1), 0);
	CHECK_EQ(list_items(TWQ_LIST_WAITING, NULL, 0), 0);
	CHECK_EQ(list_items(TWQ_LIST_WAITING, NULL, 1), -EFAULT);
	CHECK_EQ(list_items(TWQ_LIST_WAITING, tasks, TWQ_IOC_MAX_LISTED + 1), -E2BIG);
	CHECK_EQ(list_items(TWQ_LIST_WORKQUEUES + 1, tasks, 1), -EINVAL);
	CHECK_EQ(device_ioctl(&device, TWQ_IOC_LIST, &(struct twq_ioc_list){ .flags = 1 }),
		 -EINVAL);
}

/* clang-format off */
#define CASES(CASE) \
	CASE(each_job_does_its_work) \
	CASE(sha256_hashes_a_whole_file_and_leaves_its_position) \
	CASE(sha256_refuses_the_wrong_kind_of_descriptor) \
	CASE(a_read_covers_its_range_and_a_scrub_passes_the_cache_by) \
	CASE(a_batch_goes_in_until_the_pool_refuses) \
	CASE(one_bad_job_keeps_the_whole_batch_out) \
	CASE(bad_arguments_change_nothing) \
	CASE(bad_settings_are_explained) \
	CASE(read_and_poll_lose_no_completion) \
	CASE(a_signal_ends_every_wait) \
	CASE(unread_jobs_are_capped) \
	CASE(a_killed_client_takes_its_pool_along) \
	CASE(debugfs_shows_each_pool) \
	CASE(only_an_administrator_gets_in) \
	CASE(closing_cancels_only_that_files_jobs) \
	CASE(a_list_stays_within_its_array) \
	CASE(pools_are_capped)
/* clang-format on */

RUN_CASES(CASES)
