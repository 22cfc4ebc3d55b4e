/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Clients are killed, CPUs go offline and the module is unloaded, all in the midst of work. */
#ifndef TWQ_TORTURE_UPSETS_H
#define TWQ_TORTURE_UPSETS_H

#include <sched.h>
#include <signal.h>

#include "load.h"

#define KTHREADD 2

static void kill_child(struct rig *rig, pid_t child)
{
	int status;

	CHECK_EQ(kill(child, SIGKILL), 0);
	CHECK_EQ(waitpid(child, &status, 0), child);
	CHECK(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
}

/* Works in the load's pool or in one of its own, and now and then begins again. */
static void live_until_killed(struct rig *rig, unsigned int number, uint64_t seed)
{
	struct client client;

	for (;;) {
		client_init(rig, &client, number, derive_seed(&seed));
		if (random_below(&seed, 2))
			CHECK_EQ(device_attach(&client.device, LOAD_POOL), 0);
		else
			create_pool(rig, &client.device, PICK(&seed, varied_settings));
		client_find_witness(rig, &client);
		for (int i = 0; i < 8; i++)
			client_step(rig, &client);
		client_drain(rig, &client);
		client_submit(rig, &client);
		close(client.device.fd);
		/* Those jobs may still be running, in cells that it would use again. */
		number = LOAD_CLIENTS + (number + 1) % 200;
	}
}

static void kill_a_client(struct rig *rig, uint64_t *seed)
{
	static unsigned int number;
	uint64_t own_seed = derive_seed(seed);
	int begun[2];
	pid_t child;

	number = (number + 50) % 200;
	CHECK_EQ(pipe(begun), 0);
	child = fork();
	CHECK(child >= 0);
	close(begun[1]);
	if (!child)
		live_until_killed(rig, LOAD_CLIENTS + number, own_seed);
	CHECK_EQ(read(begun[0], &(char){ 0 }, 1), 0);
	close(begun[0]);
	pause_us(random_below(seed, 1000 << random_below(seed, 9)));
	kill_child(rig, child);
}

static void killed_clients_cost_others_nothing(struct rig *rig)
{
	uint64_t seed = announce_seed();
	struct load load;

	load_driver(rig, &seed, false);
	load_start(rig, &load, &seed, false);
	for (long round = parameter("CYCLES", 8); round; round--) {
		kill_a_client(rig, &seed);
		load_reconfigure(rig, &load, &seed);
		note_progress();
	}
	load_await_progress(rig, &load);
	load_stop(rig, &load, false);
	unload_module(rig, DRIVER_MODULE);
	expect_nothing_left(rig);
}

static void bind_to_cpus(struct rig *rig, pid_t pid, unsigned long mask)
{
	CHECK_EQ(syscall(SYS_sched_setaffinity, pid, sizeof(mask), &mask), 0);
}

/* While the caller does not sleep, it keeps kthreadd from the only CPU that it may use. */
static void starve_kthreadd(struct rig *rig, bool starve)
{
	bind_to_cpus(rig, KTHREADD, starve ? 1 : ~0UL);
	bind_to_cpus(rig, 0, starve ? 1 : ~0UL);
	CHECK_EQ(sched_setscheduler(0, starve ? SCHED_FIFO | SCHED_RESET_ON_FORK : SCHED_OTHER,
				    &(struct sched_param){ starve }),
		 0);
}

static bool is_starting_a_thread(pid_t pid)
{
	char path[32], place[64];

	sprintf(path, "/proc/%d/wchan", pid);
	read_file(path, place, sizeof(place));
	return strstr(place, "kthread_create");
}

/* Returns false if kthreadd got a turn too soon, as it does once it has starved for a second. */
static bool kill_a_starter(struct rig *rig)
{
	struct twq_completion ended;
	struct device device, doomed;
	bool caught;
	pid_t child;

	create_pool(rig, &device, "core=1 max=1 name=twq.start");
	child = fork();
	CHECK(child >= 0);
	if (!child) {
		bind_to_cpus(rig, 0, 2);
		CHECK_EQ(device_attach(&doomed, "twq.start"), 0);
		raise(SIGSTOP);
		device_submit(&doomed, &(struct twq_ioc_job){ .id = 1 }, 1, NULL);
		pause();
	}
	CHECK_EQ(waitpid(child, NULL, WUNTRACED), child);
	starve_kthreadd(rig, true);
	kill(child, SIGCONT);
	while (!is_starting_a_thread(child) && !snapshot(rig, &device).completed)
		;
	CHECK_EQ(device_submit(&device, &(struct twq_ioc_job){ .id = 2 }, 1, NULL), 0);
	caught = is_starting_a_thread(child);
	kill(child, SIGKILL);
	while (is_starting_a_thread(child))
		;
	starve_kthreadd(rig, false);
	kill_child(rig, child);
	CHECK_EQ(device_collect(&device, &ended, 1, PATIENCE / TWQ_MSEC), 1);
	CHECK_EQ(ended.state, TWQ_JOB_DONE);
	CHECK_EQ(destroy_now(&device), 0);
	close(device.fd);
	return caught;
}

static void a_worker_starts_although_its_starter_is_killed(struct rig *rig)
{
	WAIT_FOR(kill_a_starter(rig));
	expect_nothing_left(rig);
}

static void cpus_come_and_go_under_load(struct rig *rig)
{
	static const char *const places[] = { "cpus=1", "cpus=0-1", "cpus=1", "cpus=0" };
	uint64_t seed = announce_seed();
	struct load load;

	load_driver(rig, &seed, true);
	load_start(rig, &load, &seed, false);
	for (long round = 0; round < parameter("CYCLES", 2); round++) {
		const char *place = places[round % ARRAY_SIZE(places)];

		load_reconfigure(rig, &load, &seed);
		CHECK_EQ(device_configure(&load.owner, place), 0);
		set_knob(rig, POOLS DRIVER_POOL "/config", place);
		for (int online = 0; online < 2; online++) {
			set_second_cpu(rig, online);
			load_await_progress(rig, &load);
		}
		note_progress();
	}
	load_stop(rig, &load, true);
	CHECK(driver_count(rig, "interrupt_submits"));
	unload_module(rig, DRIVER_MODULE);
	expect_nothing_left(rig);
}

#define CYCLE_POOLS \
	"pools=\"name=twq.a core=0 max=3 queue=1 keepalive=0 policy=spill; name=twq.b core=1 prestart=on\""

/* Leaves jobs running, held, queued, spilled and timed, and workers starting and retiring. */
static void leave_work_behind(struct rig *rig, uint64_t *seed)
{
	static const struct twq_ioc_job kinds[] = {
		{ .type = TWQ_JOB_NOP },
		{ .type = TWQ_JOB_NOP, .period_ns = 5 * TWQ_MSEC },
		{ .type = TWQ_JOB_NOP, .delay_ns = 3600 * TWQ_SEC },
		{ .type = TWQ_JOB_SLEEP, .arg = TWQ_MSEC },
		{ .type = TWQ_JOB_SLEEP, .arg = INT64_MAX },
		{ .type = TWQ_JOB_SPIN, .arg = TWQ_MSEC },
		{ .type = TWQ_JOB_HOLD },
	};
	struct twq_ioc_job jobs[12];
	struct device device;

	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++) {
		jobs[i] = PICK(seed, kinds);
		jobs[i].id = i;
		jobs[i].flags = random_below(seed, 4) ? TWQ_JOB_DETACHED : 0;
	}
	CHECK_EQ(device_attach(&device, "twq.a"), 0);
	CHECK_EQ(device_submit(&device, jobs, ARRAY_SIZE(jobs), NULL), 0);
	CHECK(snapshot(rig, &device).submitted >= ARRAY_SIZE(jobs));
	close(device.fd);
}

static void expect_module_gone(struct rig *rig)
{
	CHECK(access(POOLS, F_OK) && access("/dev/twq", F_OK));
	WAIT_FOR(!count_pool_threads());
}

static void loading_and_unloading_leaves_nothing(struct rig *rig)
{
	long cycles = parameter("CYCLES", 4), baseline = 0;
	uint64_t seed = announce_seed();

	unload_module(rig, "twq");
	for (long cycle = 0; cycle < cycles; cycle++) {
		bool with_driver = cycle % 10 == 0;

		load_module(rig, "twq", CYCLE_POOLS);
		if (with_driver)
			load_driver(rig, &seed, true);
		leave_work_behind(rig, &seed);
		if (with_driver)
			unload_module(rig, DRIVER_MODULE);
		unload_module(rig, "twq");
		expect_module_gone(rig);
		baseline = baseline ?: count_settled_allocations(rig);
		note_progress();
	}
	printf("# %ld cycles; %ld allocations after the first, %ld after the last\n", cycles,
	       baseline, expect_flat_memory(rig, baseline));
	load_module(rig, "twq", "");
}

/* clang-format off */
#define UPSETS_CASES(CASE) \
	CASE(killed_clients_cost_others_nothing) \
	CASE(a_worker_starts_although_its_starter_is_killed) \
	CASE(cpus_come_and_go_under_load) \
	CASE(loading_and_unloading_leaves_nothing)
/* clang-format on */

#endif
