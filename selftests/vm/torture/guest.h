/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the torture cases ask of the guest. */
#ifndef TWQ_TORTURE_GUEST_H
#define TWQ_TORTURE_GUEST_H

#include <fcntl.h>
#include <glob.h>
#include <sys/syscall.h>

#include "harness.h"
#include "twqctl/device.h"

#define DEBUGFS "/sys/kernel/debug/"
#define POOLS DEBUGFS "twq/"
#define SLAB "/sys/kernel/slab/"

/* The kernel keeps a few things for later, such as idle workqueue threads. */
#define SPARE_ALLOCATIONS 400

#define PICK(seed, array) ((array)[random_below(seed, ARRAY_SIZE(array))])

static long parameter(const char *name, long fallback)
{
	const char *text = getenv(name);

	return text && *text ? atol(text) : fallback;
}

/* It fixes what each thread tries, but not how the threads interleave. */
static uint64_t announce_seed(void)
{
	long seed = parameter("SEED", 1);

	printf("# SEED=%ld\n", seed);
	return seed;
}

static uint64_t derive_seed(uint64_t *seed)
{
	return random_below(seed, ~0U);
}

/* For a case whose length is a parameter: the harness's time limit starts again. */
static void note_progress(void)
{
	alarm(CASE_SECONDS);
}

static int read_file(const char *path, char *text, size_t size)
{
	int fd = open(path, O_RDONLY);
	ssize_t length = fd < 0 ? -1 : read(fd, text, size - 1);
	int ret = length < 0 ? -errno : 0;

	text[ret ? 0 : length] = '\0';
	if (fd >= 0)
		close(fd);
	return ret;
}

static int write_bytes(const char *path, const void *bytes, size_t size)
{
	int fd = open(path, O_WRONLY);
	int ret = fd < 0 || write(fd, bytes, size) < 0 ? -errno : 0;

	if (fd >= 0)
		close(fd);
	return ret;
}

static void set_knob(struct rig *rig, const char *path, const char *value)
{
	int ret = write_bytes(path, value, strlen(value));

	if (ret)
		FAIL_CASE("%s: %s", path, strerror(-ret));
}

static long read_number(struct rig *rig, const char *path)
{
	char text[64];

	CHECK_EQ(read_file(path, text, sizeof(text)), 0);
	return atol(text);
}

static void set_second_cpu(struct rig *rig, bool online)
{
	set_knob(rig, "/sys/devices/system/cpu/cpu1/online", online ? "1" : "0");
}

static int open_module(struct rig *rig, const char *name)
{
	char path[64];
	int fd;

	snprintf(path, sizeof(path), "/twq/%s.ko", name);
	fd = open(path, O_RDONLY);
	CHECK(fd >= 0);
	return fd;
}

static void load_module(struct rig *rig, const char *name, const char *parameters)
{
	int fd = open_module(rig, name);

	if (syscall(SYS_finit_module, fd, parameters, 0))
		FAIL_CASE("cannot load %s: %m", name);
	close(fd);
}

/* A job pins its module until a moment after it has ended. */
static void unload_module(struct rig *rig, const char *name)
{
	WAIT_FOR(!syscall(SYS_delete_module, name, O_NONBLOCK));
}

static void create_pool(struct rig *rig, struct device *device, const char *settings)
{
	if (device_create(device, settings))
		FAIL_CASE("'%s': %s", settings, device->error);
}

static int destroy_now(struct device *device)
{
	return device_ioctl(device, TWQ_IOC_DESTROY,
			    &(struct twq_ioc_shutdown){ .flags = TWQ_SHUTDOWN_NOW });
}

static void check_snapshot(struct rig *rig, const struct twq_stats *now)
{
	CHECK_EQ(now->pending + now->completed + now->failed + now->cancelled + now->discarded +
			 now->expired,
		 now->submitted);
	CHECK_EQ(now->active + now->idle, now->workers);
	CHECK_BETWEEN(now->queued, 0, now->pending);
	if (now->state == TWQ_TERMINATED)
		CHECK_EQ(now->pending + now->workers + now->blocked + now->one_off, 0);
}

static struct twq_stats snapshot(struct rig *rig, struct device *device)
{
	struct twq_stats now;

	CHECK_EQ(device_stats(device, &now), 0);
	check_snapshot(rig, &now);
	return now;
}

/*
 * Every pool here has a name that starts with "twq", and so have its threads. The module's
 * freezer thread and the workqueues' threads, "twq.*", stay for as long as the module does.
 */
static int count_pool_threads(void)
{
	glob_t found;
	int count = 0;

	glob("/proc/[0-9]*/comm", GLOB_NOSORT, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		char name[32];

		read_file(found.gl_pathv[i], name, sizeof(name));
		count +=
			!strncmp(name, "twq", 3) && name[3] != '.' && strcmp(name, "twq_freezer\n");
	}
	globfree(&found);
	return count;
}

static bool any_pool_exists(struct rig *rig)
{
	struct device device;
	int ret;

	CHECK_EQ(device_open(&device), 0);
	ret = device_ioctl(&device, TWQ_IOC_NEXT_POOL, &(struct twq_ioc_stats){});
	close(device.fd);
	return ret != -ENOENT;
}

static void expect_nothing_left(struct rig *rig)
{
	WAIT_FOR(!any_pool_exists(rig));
	WAIT_FOR(!count_pool_threads());
	WAIT_FOR(!read_number(rig, "/sys/module/twq/refcnt"));
}

static bool is_debug_kernel(void)
{
	return !access(DEBUGFS "kmemleak", F_OK);
}

/*
 * This also sees what is hoarded rather than lost. kmemleak has a record for each
 * allocation of any kind; a stock kernel can only count the caches that twq draws on.
 * Shrinking makes the count exact, and empties KASAN's quarantine.
 */
static long count_allocations(struct rig *rig)
{
	long count = 0;
	glob_t caches;

	set_knob(rig, "/proc/sys/vm/drop_caches", "2");
	CHECK_EQ(glob(is_debug_kernel() ? SLAB "kmemleak_object/objects" :
					  SLAB "{kmalloc-cg-*,task_struct,twq_job}/objects",
		      GLOB_BRACE, NULL, &caches),
		 0);
	for (size_t i = 0; i < caches.gl_pathc; i++) {
		char path[128];

		snprintf(path, sizeof(path), "%s", caches.gl_pathv[i]);
		sprintf(strrchr(path, '/'), "/shrink");
		set_knob(rig, path, "1");
		count += read_number(rig, caches.gl_pathv[i]);
	}
	globfree(&caches);
	return count;
}

/* Much is freed only after a grace period of RCU, so it counts until the count stops falling. */
static long count_settled_allocations(struct rig *rig)
{
	long least = count_allocations(rig), now;

	while ((now = count_allocations(rig)) < least)
		least = now;
	return least;
}

static long expect_flat_memory(struct rig *rig, long baseline)
{
	int64_t deadline = now_ns() + PATIENCE;
	long now;

	while ((now = count_settled_allocations(rig)) > baseline + SPARE_ALLOCATIONS) {
		if (now_ns() > deadline)
			FAIL_CASE("%ld allocations have grown to %ld", baseline, now);
	}
	return now;
}

#endif
