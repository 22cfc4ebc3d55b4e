/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Allocations and copies to and from userspace fail: each in turn, and then at random. */
#include "upsets.h"

#define FAULT_POOL "twq.fault"
#define OWN_FAULTS "/proc/thread-self/fail-nth"
/* Much of a kernel thread is allocated by kthreadd. */
#define KTHREADD_FAULTS "/proc/2/fail-nth"

struct sweep {
	int fd;
	int nth;
	bool struck; /* the call got as far as the nth chance to fail */
	int failures;
};

static int open_fail_nth(struct rig *rig, const char *path)
{
	int fd = open(path, O_RDWR);

	if (!is_debug_kernel())
		skip_case(rig, "only the debug kernel injects faults");
	CHECK(fd >= 0);
	set_knob(rig, DEBUGFS "failslab/ignore-gfp-wait", "N");
	set_knob(rig, DEBUGFS "failslab/verbose", "0");
	set_knob(rig, DEBUGFS "fail_usercopy/verbose", "0");
	return fd;
}

static void arm(struct rig *rig, struct sweep *sweep)
{
	char text[16];

	CHECK(pwrite(sweep->fd, text, sprintf(text, "%d", sweep->nth), 0) > 0);
}

/* Returns how many chances were still to come. Its own copies can be the ones that fail. */
static int disarm(struct rig *rig, struct sweep *sweep)
{
	char text[16] = "";
	int left = pread(sweep->fd, text, sizeof(text) - 1, 0) < 0 ? 1 : atoi(text);

	CHECK(pwrite(sweep->fd, "0", 1, 0) == 1 || pwrite(sweep->fd, "0", 1, 0) == 1);
	sweep->struck = !left;
	return left;
}

static int judge(struct rig *rig, struct sweep *sweep, int ret)
{
	disarm(rig, sweep);
	if (ret < 0 && (!sweep->struck || (ret != -ENOMEM && ret != -EFAULT)))
		FAIL_CASE("fault %d: %s", sweep->nth, strerror(-ret));
	sweep->failures += ret < 0;
	return ret;
}

#define WITH_FAULT(call) (arm(rig, sweep), judge(rig, sweep, call))

/* Calls @attempt with the first chance failing, then the second, until there are no more. */
static void sweep_faults(struct rig *rig, const char *path,
			 void (*attempt)(struct rig *rig, struct sweep *sweep))
{
	struct sweep sweep = { .fd = open_fail_nth(rig, path) };

	do {
		sweep.nth++;
		attempt(rig, &sweep);
	} while (sweep.struck);
	close(sweep.fd);
	printf("# %d faults, of which %d failed the call\n", sweep.nth - 1, sweep.failures);
	CHECK(sweep.failures);
}

static struct device victim;

/* Where the module says nothing, the client falls back on strerror(). */
static void expect_explanation(struct rig *rig, int ret)
{
	if (ret == -ENOMEM)
		CHECK(strcmp(victim.error, strerror(ENOMEM)));
}

static void expect_ends(struct rig *rig, unsigned int count)
{
	struct twq_completion ended;
	unsigned int seen = 0;

	for (unsigned int i = 0; i < count; i++) {
		CHECK_EQ(device_collect(&victim, &ended, 1, PATIENCE / TWQ_MSEC), 1);
		CHECK(ended.state == TWQ_JOB_DONE || ended.result == -ENOMEM);
		seen |= 1U << ended.id;
	}
	CHECK_EQ(seen, (1U << count) - 1);
	CHECK_EQ(device_collect(&victim, &ended, 1, 0), 0);
}

static void expect_pool_to_work(struct rig *rig)
{
	uint64_t before = snapshot(rig, &victim).completed;

	CHECK_EQ(device_submit(&victim, &(struct twq_ioc_job){}, 1, NULL), 0);
	expect_ends(rig, 1);
	CHECK_EQ(snapshot(rig, &victim).completed, before + 1);
}

static void attempt_create(struct rig *rig, struct sweep *sweep)
{
	static const char text[] = "core=1 queue=4 prestart=on histograms=on name=" FAULT_POOL;
	struct twq_ioc_settings settings = { .text = (uintptr_t)text,
					     .length = strlen(text),
					     .flags = TWQ_CREATE_PERSISTENT,
					     .error = (uintptr_t)victim.error };
	int ret;

	CHECK_EQ(device_open(&victim), 0);
	victim.error[0] = '\0';
	ret = WITH_FAULT(device_ioctl(&victim, TWQ_IOC_CREATE, &settings));
	if (ret) {
		CHECK(ret == -EFAULT || victim.error[0]);
		CHECK_EQ(device_stats(&victim, &rig->stats), -ENXIO);
		CHECK(!any_pool_exists(rig));
	} else {
		expect_pool_to_work(rig);
		CHECK_EQ(destroy_now(&victim), 0);
	}
	close(victim.fd);
}

static void a_failed_create_leaves_no_pool(struct rig *rig)
{
	sweep_faults(rig, OWN_FAULTS, attempt_create);
	expect_nothing_left(rig);
}

#define OLD_SETTINGS "queue=4 histograms=off nice=0"
#define NEW_SETTINGS "queue=100 histograms=on nice=2"

static void expect_settings(struct rig *rig, bool changed)
{
	CHECK_EQ(read_file(POOLS FAULT_POOL "/config", rig->text, sizeof(rig->text)), 0);
	CHECK_CONTAINS(rig->text, changed ? "queue=100\n" : "queue=4\n");
	CHECK_CONTAINS(rig->text, changed ? "nice=2\n" : "nice=0\n");
	expect_pool_to_work(rig);
	CHECK_EQ(device_configure(&victim, OLD_SETTINGS), 0);
}

static void attempt_configure(struct rig *rig, struct sweep *sweep)
{
	int ret = WITH_FAULT(device_configure(&victim, NEW_SETTINGS));

	expect_explanation(rig, ret);
	expect_settings(rig, !ret);
}

static void attempt_config_write(struct rig *rig, struct sweep *sweep)
{
	expect_settings(rig, !WITH_FAULT(write_bytes(POOLS FAULT_POOL "/config", NEW_SETTINGS,
						     strlen(NEW_SETTINGS))));
}

static void a_failed_change_changes_nothing(struct rig *rig)
{
	create_pool(rig, &victim, OLD_SETTINGS " name=" FAULT_POOL);
	sweep_faults(rig, OWN_FAULTS, attempt_configure);
	sweep_faults(rig, OWN_FAULTS, attempt_config_write);
	close(victim.fd);
	expect_nothing_left(rig);
}

/* In turn: a worker, a one-off thread, the caller and the timer thread. */
static void attempt_submit(struct rig *rig, struct sweep *sweep)
{
	int file = open("/init", O_RDONLY);
	struct twq_ioc_job jobs[] = {
		{ .id = 0, .type = TWQ_JOB_HOLD },
		{ .id = 1, .type = TWQ_JOB_HOLD },
		{ .id = 2, .type = TWQ_JOB_SHA256, .arg = file },
		{ .id = 3, .delay_ns = 1 },
	};
	unsigned int taken;
	int ret;

	create_pool(rig, &victim, "core=1 max=1 queue=0 policy=new-thread:1,caller-runs");
	ret = WITH_FAULT(device_submit(&victim, jobs, ARRAY_SIZE(jobs), &taken));
	expect_explanation(rig, ret);
	CHECK_EQ(taken == ARRAY_SIZE(jobs), !ret);
	for (uint64_t id = 0; id < ARRAY_SIZE(jobs); id++)
		device_ioctl(&victim, TWQ_IOC_RELEASE, &(struct twq_ioc_target){ .id = id });
	expect_ends(rig, taken);
	CHECK_EQ(snapshot(rig, &victim).submitted, taken);
	close(victim.fd);
	close(file);
}

static void a_failed_submit_owes_only_what_it_took(struct rig *rig)
{
	sweep_faults(rig, OWN_FAULTS, attempt_submit);
	expect_nothing_left(rig);
}

static void attempt_start(struct rig *rig, struct sweep *sweep)
{
	int ret;

	WAIT_FOR(!snapshot(rig, &victim).workers);
	ret = WITH_FAULT(device_submit(&victim, &(struct twq_ioc_job){}, 1, NULL));
	if (ret)
		CHECK_CONTAINS(victim.error, "no thread could be started");
	expect_ends(rig, !ret);
}

static void a_pool_outlasts_faults_in_kthreadd(struct rig *rig)
{
	create_pool(rig, &victim, "core=0 max=1 queue=0 keepalive=0");
	sweep_faults(rig, KTHREADD_FAULTS, attempt_start);
	close(victim.fd);
	expect_nothing_left(rig);
}

/* More than one copy's worth, so that a read can fail part of the way. */
static void attempt_read(struct rig *rig, struct sweep *sweep)
{
	struct twq_completion ended[20];
	struct twq_ioc_job jobs[ARRAY_SIZE(ended)];
	int all = ARRAY_SIZE(ended), count;

	for (int i = 0; i < all; i++)
		jobs[i] = (struct twq_ioc_job){ .id = i };
	CHECK_EQ(device_submit(&victim, jobs, all, NULL), 0);
	CHECK_EQ(device_ioctl(&victim, TWQ_IOC_AWAIT,
			      &(struct twq_ioc_await){ INT64_MAX, TWQ_AWAIT_IDLE, 0 }),
		 0);
	count = WITH_FAULT(device_collect(&victim, ended, all, 0));
	count = max(count, 0);
	if (count < all)
		CHECK_EQ(device_collect(&victim, ended + count, all - count, 0), all - count);
	for (int i = 0; i < all; i++)
		CHECK_EQ(ended[i].id, i);
}

static int look_at_everything(struct rig *rig)
{
	static const char *const files[] = { POOLS FAULT_POOL "/stats", POOLS FAULT_POOL "/queue" };
	struct device onlooker;
	int ret = device_attach(&onlooker, FAULT_POOL);

	ret = ret ?: device_stats(&onlooker, &rig->stats);
	ret = ret ?: device_ioctl(&onlooker, TWQ_IOC_NEXT_POOL, &(struct twq_ioc_stats){});
	close(onlooker.fd);
	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		ret = ret ?: read_file(files[i], rig->text, sizeof(rig->text));
	return ret;
}

static void attempt_look(struct rig *rig, struct sweep *sweep)
{
	WITH_FAULT(look_at_everything(rig));
}

static void a_failed_read_loses_nothing(struct rig *rig)
{
	create_pool(rig, &victim, "core=1 max=1 name=" FAULT_POOL);
	sweep_faults(rig, OWN_FAULTS, attempt_read);
	sweep_faults(rig, OWN_FAULTS, attempt_look);
	expect_pool_to_work(rig);
	close(victim.fd);
	expect_nothing_left(rig);
}

static int try_to_load(int module)
{
	return syscall(SYS_finit_module, module, CYCLE_POOLS, 0) ? -errno : 0;
}

/* Linux 6.12 leaks a slab cache's name if sysfs cannot list the cache, so sysfs is spared. */
static void spare_sysfs(struct rig *rig, bool spare)
{
	glob_t knobs;

	CHECK_EQ(glob(SLAB "{kmalloc-cg-*,kmalloc-???,kmalloc-?k,pool_workqueue}/failslab",
		      GLOB_BRACE, NULL, &knobs),
		 0);
	for (size_t i = 0; i < knobs.gl_pathc; i++)
		set_knob(rig, knobs.gl_pathv[i], spare ? "1" : "0");
	globfree(&knobs);
	set_knob(rig, DEBUGFS "failslab/cache-filter", spare ? "Y" : "N");
}

/* A load is slow and has many chances to fail, so CYCLES of them are tried, evenly spread. */
static void a_failed_load_leaves_nothing(struct rig *rig)
{
	struct sweep *sweep =
		&(struct sweep){ .fd = open_fail_nth(rig, OWN_FAULTS), .nth = INT32_MAX };
	int module = open_module(rig, "twq"), tries = parameter("CYCLES", 3), chances, ret;

	unload_module(rig, "twq");
	spare_sysfs(rig, true);
	arm(rig, sweep);
	ret = try_to_load(module);
	chances = INT32_MAX - disarm(rig, sweep);
	CHECK_EQ(ret, 0);
	unload_module(rig, "twq");
	tries = min(tries, chances);
	for (int i = 1; i <= tries; i++) {
		sweep->nth = chances * i / tries;
		if (!WITH_FAULT(try_to_load(module)))
			unload_module(rig, "twq");
		expect_module_gone(rig);
		note_progress();
	}
	printf("# %d of %d faults, of which %d failed the call\n", tries, chances, sweep->failures);
	spare_sysfs(rig, false);
	load_module(rig, "twq", "");
}

static void set_fault_rate(struct rig *rig, const char *percent)
{
	static const char *const kinds[] = { "failslab", "fail_usercopy" };
	const char *const knobs[][2] = { { "task-filter", "Y" },
					 { "times", "-1" },
					 { "probability", percent } };

	for (size_t kind = 0; kind < ARRAY_SIZE(kinds); kind++) {
		for (size_t i = 0; i < ARRAY_SIZE(knobs); i++) {
			sprintf(rig->text, DEBUGFS "%s/%s", kinds[kind], knobs[i][0]);
			set_knob(rig, rig->text, knobs[i][1]);
		}
	}
}

static void random_faults_lose_no_job(struct rig *rig)
{
	uint64_t seed = announce_seed();
	struct load load;

	close(open_fail_nth(rig, OWN_FAULTS));
	load_driver(rig, &seed, false);
	load_start(rig, &load, &seed, true);
	set_fault_rate(rig, "5");
	for (long round = parameter("CYCLES", 8); round || !load.clients[0].faults;
	     round -= !!round) {
		load_reconfigure(rig, &load, &seed);
		load_await_progress(rig, &load);
		note_progress();
	}
	set_fault_rate(rig, "0");
	printf("# %ld jobs ran", load_stop(rig, &load, true));
	printf(" amid %ld failures\n", load.clients[0].faults + load.clients[1].faults);
	unload_module(rig, DRIVER_MODULE);
	expect_nothing_left(rig);
}

/* clang-format off */
#define FAULTS_CASES(CASE) \
	CASE(a_failed_create_leaves_no_pool) \
	CASE(a_failed_change_changes_nothing) \
	CASE(a_failed_submit_owes_only_what_it_took) \
	CASE(a_pool_outlasts_faults_in_kthreadd) \
	CASE(a_failed_read_loses_nothing) \
	CASE(a_failed_load_leaves_nothing) \
	CASE(random_faults_lose_no_job)
/* clang-format on */
