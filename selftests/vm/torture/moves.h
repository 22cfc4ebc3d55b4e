/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The fuzzer's moves. Each makes one call, spoils it now and then, and returns its result. */
#ifndef TWQ_TORTURE_MOVES_H
#define TWQ_TORTURE_MOVES_H

#include <ctype.h>

#include "driver.h"
#include "guest.h"

#define FUZZ_FILES 5
#define FUZZ_BATCH 6

struct turn {
	uint64_t seed;
	struct device device;
	bool aims_at_driver; /* one file is kept for drivers' pools, so no other may see EPERM */
	bool spoiled; /* the call must fail */
};

enum fate {
	UNUSED,
	OFFERED,
	SETTLED
};

static const char *const fuzz_pools[] = { "twq.x", "twq.y", "twq.z" };
static const char *const driver_pools[] = { DRIVER_POOL, DRIVER_BRIEF_POOL };
static atomic_uint last_id;
static _Atomic unsigned char fates[1 << 20];

/* An address that no process has. */
#define UNMAPPED ((void *)16)

static bool one_in(struct turn *turn, unsigned int odds)
{
	return !random_below(&turn->seed, odds);
}

static bool spoils(struct turn *turn, unsigned int odds)
{
	bool now = one_in(turn, odds);

	turn->spoiled |= now;
	return now;
}

/* For reserved fields, and for flags, of which only the lowest has a meaning. */
static uint32_t stray_bit(struct turn *turn, unsigned int odds)
{
	return spoils(turn, odds) ? 2U << random_below(&turn->seed, 31) : 0;
}

static void *maybe_unmapped(struct turn *turn, void *address)
{
	return spoils(turn, 40) ? UNMAPPED : address;
}

static int call(struct rig *rig, struct turn *turn, unsigned long command, void *argument)
{
	int ret;

	if (spoils(turn, 60))
		command ^= 1UL << (_IOC_SIZESHIFT + random_below(&turn->seed, _IOC_SIZEBITS));
	ret = device_ioctl(&turn->device, command, maybe_unmapped(turn, argument));
	for (const char *letter = turn->device.error; *letter; letter++)
		CHECK(ret < 0 && isprint((unsigned char)*letter));
	return ret;
}

static const char *choose_pool(struct turn *turn)
{
	return turn->aims_at_driver ? PICK(&turn->seed, driver_pools) :
				      PICK(&turn->seed, fuzz_pools);
}

static int open_device(struct rig *rig)
{
	struct device device;

	CHECK_EQ(device_open(&device), 0);
	return device.fd;
}

/* Closes the file under the other threads' feet, while its number stays one of /dev/twq. */
static int reopen(struct rig *rig, struct turn *turn)
{
	int fd = open_device(rig);

	CHECK_EQ(dup2(fd, turn->device.fd), turn->device.fd);
	return close(fd);
}

/* Some of these clash with each other, or with what the pool has. Returns the length. */
static size_t append_settings(struct turn *turn, char *text)
{
	static const char *const extras[] = {
		"prestart=on", "prestart=off", "freezable=on",	"freezable=off",
		"ordered=on",  "ordered=off",  "tunable=on",	"grace=0",
		"grace=1ms",   "cpus=0",       "cpus=1",	"cpus=0-1",
		"nice=5",      "queue=0",      "queue=600",	"core=2",
		"max=3",       "keepalive=0",  "histograms=on", "policy=report,abort",
	};
	static const char *const faults[] = {
		"max=0",    "max=4097", "queue=unbounded", "core=-1",	 "keepalive=5", "cpus=900",
		"policy=,", "stack=1m", "nice=20",	   "colour=red", "=",		"\xff\x1b",
	};
	char *end = text + strlen(text);

	if (one_in(turn, 2))
		end += sprintf(end, "%s\n", PICK(&turn->seed, varied_settings));
	if (one_in(turn, 2))
		end += sprintf(end, "%s ", PICK(&turn->seed, extras));
	if (spoils(turn, 12))
		end += sprintf(end, "%s ", PICK(&turn->seed, faults));
	/* The terminator is no part of the text. */
	return end - text + spoils(turn, 40);
}

static int send_settings(struct rig *rig, struct turn *turn, unsigned long command, char *text,
			 uint32_t flags)
{
	struct twq_ioc_settings settings = { .error = (uintptr_t)turn->device.error };

	settings.length = append_settings(turn, text);
	settings.text = (uintptr_t)(settings.length ? maybe_unmapped(turn, text) : text);
	settings.flags = flags | stray_bit(turn, 40);
	if (spoils(turn, 60))
		settings.length = TWQ_SETTINGS_MAX + 1 + random_below(&turn->seed, INT32_MAX);
	return call(rig, turn, command, &settings);
}

static int create(struct rig *rig, struct turn *turn)
{
	char text[256];

	sprintf(text, "name=%s ", PICK(&turn->seed, fuzz_pools));
	return send_settings(rig, turn, TWQ_IOC_CREATE, text,
			     one_in(turn, 3) ? TWQ_CREATE_PERSISTENT : 0);
}

static int configure(struct rig *rig, struct turn *turn)
{
	char text[256] = "";

	return send_settings(rig, turn, TWQ_IOC_CONFIGURE, text, 0);
}

static int attach(struct rig *rig, struct turn *turn)
{
	struct twq_ioc_name name = { .flags = stray_bit(turn, 40) };

	name.reserved = stray_bit(turn, 40);
	sprintf(name.name, "%s", choose_pool(turn));
	if (spoils(turn, 40))
		memset(name.name, 'x', sizeof(name.name));
	return call(rig, turn, TWQ_IOC_ATTACH, &name);
}

static int prestart(struct rig *rig, struct turn *turn)
{
	return call(rig, turn, TWQ_IOC_PRESTART, NULL);
}

static struct twq_ioc_job invent_job(struct turn *turn, int file)
{
	const struct twq_ioc_job sound[] = {
		{ .type = TWQ_JOB_NOP },
		{ .type = TWQ_JOB_HOLD },
		{ .type = TWQ_JOB_SLEEP, .arg = TWQ_MSEC },
		{ .type = TWQ_JOB_SLEEP, .arg = INT64_MAX },
		{ .type = TWQ_JOB_SPIN, .arg = 100 * TWQ_USEC },
		{ .type = TWQ_JOB_FAIL, .arg = 1 + random_below(&turn->seed, 4095) },
		{ .type = TWQ_JOB_SHA256, .arg = file },
		{ .type = TWQ_JOB_READ, .arg = file, .offset = 9, .length = INT64_MAX - 9 },
		{ .type = TWQ_JOB_NOP, .delay_ns = 1 },
		{ .type = TWQ_JOB_NOP, .delay_ns = INT64_MAX, .period_ns = INT64_MAX },
		{ .type = TWQ_JOB_NOP, .period_ns = INT64_MAX },
		{ .type = TWQ_JOB_SLEEP, .arg = 1, .period_ns = 200 * TWQ_MSEC },
	};
	const struct twq_ioc_job spoiled[] = {
		{ .type = TWQ_JOB_READ + 1 + random_below(&turn->seed, 200) },
		{ .type = UINT32_MAX },
		{ .type = TWQ_JOB_SHA256, .arg = turn->device.fd },
		{ .type = TWQ_JOB_SHA256, .arg = UINT64_MAX },
		{ .type = TWQ_JOB_READ, .arg = file, .offset = INT64_MAX, .length = INT64_MAX },
		{ .type = TWQ_JOB_SPIN, .arg = UINT64_MAX },
		{ .period_ns = UINT64_MAX },
		{ .reserved = 1 },
	};
	struct twq_ioc_job job =
		spoils(turn, 50) ? PICK(&turn->seed, spoiled) : PICK(&turn->seed, sound);

	job.flags = one_in(turn, 5) ? TWQ_JOB_DETACHED : 0;
	job.flags |= stray_bit(turn, 200);
	job.id = ++last_id;
	return job;
}

/* A job is refused or has a completion, but not both, and neither twice. */
static void settle_fate(struct rig *rig, uint64_t id)
{
	CHECK_EQ(atomic_exchange(&fates[id % ARRAY_SIZE(fates)], SETTLED), OFFERED);
}

static int submit_jobs(struct rig *rig, struct turn *turn)
{
	struct twq_ioc_submit batch = { .error = (uintptr_t)turn->device.error };
	unsigned int count = 1 + random_below(&turn->seed, FUZZ_BATCH);
	struct twq_ioc_job jobs[FUZZ_BATCH + 1];
	int file = open("/init", O_RDONLY), ret;

	for (unsigned int i = 0; i < count; i++) {
		jobs[i] = invent_job(turn, file);
		fates[jobs[i].id % ARRAY_SIZE(fates)] = OFFERED;
	}
	jobs[count] = jobs[0];
	batch.count = count + spoils(turn, 40);
	if (spoils(turn, 60))
		batch.count = TWQ_IOC_MAX_BATCH + 1 + random_below(&turn->seed, INT32_MAX);
	batch.jobs = (uintptr_t)maybe_unmapped(turn, jobs);
	batch.reserved = stray_bit(turn, 60);
	ret = call(rig, turn, TWQ_IOC_SUBMIT, &batch);
	close(file);
	CHECK_BETWEEN(batch.taken, ret ? 0 : count, turn->spoiled ? 0 : count - !!ret);
	for (unsigned int i = 0; i < count; i++) {
		if (i >= batch.taken || (jobs[i].flags & TWQ_JOB_DETACHED))
			settle_fate(rig, jobs[i].id);
	}
	return ret;
}

static int act_on_job(struct rig *rig, struct turn *turn)
{
	static const unsigned long commands[] = { TWQ_IOC_QUERY, TWQ_IOC_CANCEL,
						  TWQ_IOC_REQUEST_STOP, TWQ_IOC_RELEASE };
	unsigned long command = PICK(&turn->seed, commands);
	struct twq_ioc_target target = { .id = last_id - random_below(&turn->seed, 12) };

	target.flags = stray_bit(turn, 40);
	if (command == TWQ_IOC_RELEASE)
		target.value = random_below(&turn->seed, 2) * EIO;
	if (spoils(turn, 40))
		target.value = 4096;
	return call(rig, turn, command, &target);
}

static int read_completions(struct rig *rig, struct turn *turn)
{
	struct twq_completion ended[12];
	bool is_unmapped = one_in(turn, 20);
	int count =
		device_collect(&turn->device, is_unmapped ? UNMAPPED : ended,
			       1 + random_below(&turn->seed, ARRAY_SIZE(ended)), one_in(turn, 8));

	/* With nothing to read, the address is never tried. */
	turn->spoiled = is_unmapped && count;
	for (int i = 0; i < count && !is_unmapped; i++) {
		CHECK_BETWEEN(ended[i].state, TWQ_JOB_DONE, TWQ_JOB_DISCARDED);
		CHECK_EQ(ended[i].result >= 0, ended[i].state == TWQ_JOB_DONE);
		settle_fate(rig, ended[i].id);
	}
	return count;
}

static int take_stats(struct rig *rig, struct turn *turn)
{
	struct twq_stats now = {};
	int ret;

	if (one_in(turn, 2))
		sprintf(now.name, "%s", choose_pool(turn));
	ret = call(rig, turn, one_in(turn, 2) ? TWQ_IOC_STATS : TWQ_IOC_NEXT_POOL, &now);
	if (!ret)
		check_snapshot(rig, &now);
	return ret;
}

static int await(struct rig *rig, struct turn *turn)
{
	const int64_t deadlines[] = { 0, now_ns() + TWQ_MSEC, INT64_MAX - 1, INT64_MAX };
	struct twq_ioc_await await = { .deadline = PICK(&turn->seed, deadlines) };

	await.flags = one_in(turn, 4) ? 0 : TWQ_AWAIT_IDLE;
	await.reserved = stray_bit(turn, 40);
	if (spoils(turn, 40))
		await.deadline = INT64_MIN;
	return call(rig, turn, TWQ_IOC_AWAIT, &await);
}

static int shut_down(struct rig *rig, struct turn *turn)
{
	struct twq_ioc_shutdown shutdown = { .flags = one_in(turn, 2) ? TWQ_SHUTDOWN_NOW : 0 };

	shutdown.flags |= stray_bit(turn, 20);
	return call(rig, turn, one_in(turn, 4) ? TWQ_IOC_SHUTDOWN : TWQ_IOC_DESTROY, &shutdown);
}

static int read_debugfs(struct rig *rig __always_unused, struct turn *turn)
{
	static const char *const files[] = { "config", "state", "stats", "workers", "queue" };
	const char *pool = choose_pool(turn);
	char path[128], text[2048];

	sprintf(path, POOLS "%s/%s", pool, PICK(&turn->seed, files));
	return read_file(path, text, 2 + random_below(&turn->seed, sizeof(text) - 1));
}

static int write_debugfs(struct rig *rig __always_unused, struct turn *turn)
{
	static const char *const sound[] = { "shutdown\n", "stop" };
	static const char *const spoiled[] = { "running", "stop now", "shutdown, and at length" };
	bool is_state = one_in(turn, 12);
	char path[128], text[256] = " ";
	size_t length;

	sprintf(path, POOLS "%s/%s", choose_pool(turn), is_state ? "state" : "config");
	if (is_state)
		length = sprintf(text, "%s",
				 spoils(turn, 2) ? PICK(&turn->seed, spoiled) :
						   PICK(&turn->seed, sound));
	else
		length = append_settings(turn, text);
	return write_bytes(path, maybe_unmapped(turn, text), length);
}

#endif
