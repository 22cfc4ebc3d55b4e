/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Clients that keep a pool busy, and know of each job whether it ended and whether it ran. */
#ifndef TWQ_TORTURE_LOAD_H
#define TWQ_TORTURE_LOAD_H

#include "driver.h"
#include "guest.h"

#define LOAD_POOL "twq.load"
#define LOAD_CLIENTS 2
#define CELLS_EACH 16

/* A cell of the witness has one job at a time. */
struct cell {
	uint64_t pending; /* that job's id, which is also its argument; or 0 */
	uint64_t last_run; /* or 0, until that is known */
};

struct client {
	struct rig *rig;
	struct device device;
	pthread_t thread;
	uint64_t seed, serial;
	unsigned int first_cell, witness_type;
	bool expects_faults;
	atomic_bool quit;
	atomic_long taken, ended, ran, faults;
	struct cell cells[CELLS_EACH];
};

struct load {
	struct device owner;
	struct client clients[LOAD_CLIENTS];
};

static void load_driver(struct rig *rig, uint64_t *seed, bool race)
{
	char parameters[64];

	snprintf(parameters, sizeof(parameters), "seed=%u race=%d", (unsigned int)derive_seed(seed),
		 race);
	load_module(rig, DRIVER_MODULE, parameters);
}

static long driver_count(struct rig *rig, const char *name)
{
	char path[128];

	snprintf(path, sizeof(path), "/sys/module/" DRIVER_MODULE "/parameters/%s", name);
	return read_number(rig, path);
}

/* Clients that run at the same time need different numbers. The caller opens the device. */
static void client_init(struct rig *rig, struct client *client, unsigned int number, uint64_t seed)
{
	*client = (struct client){
		.rig = rig,
		.seed = seed,
		.serial = now_ns() / TWQ_USEC,
		.first_cell = number * CELLS_EACH % WITNESS_CELLS,
	};
}

static void client_find_witness(struct rig *rig, struct client *client)
{
	int type = device_job_type(&client->device, WITNESS_JOB);

	CHECK(type >= 0);
	client->witness_type = type;
}

static bool is_expected_fault(struct client *client, long ret)
{
	bool expected = client->expects_faults && (ret == -ENOMEM || ret == -EFAULT);

	client->faults += expected;
	return expected;
}

static void client_submit(struct rig *rig, struct client *client)
{
	struct twq_ioc_job jobs[CELLS_EACH];
	unsigned int count = 0, taken;
	int ret;

	for (int i = 0; i < CELLS_EACH; i++) {
		uint64_t id = ++client->serial * WITNESS_CELLS + client->first_cell + i;
		bool is_timer = !random_below(&client->seed, 8);

		if (random_below(&client->seed, 3) || client->cells[i].pending)
			continue;
		jobs[count++] = (struct twq_ioc_job){ .id = id,
						      .type = client->witness_type,
						      .arg = id,
						      .delay_ns = is_timer ? TWQ_MSEC : 0 };
	}
	ret = device_submit(&client->device, jobs, count, &taken);
	if (ret && ret != -EAGAIN && ret != -ETIMEDOUT && !is_expected_fault(client, ret))
		FAIL_CASE("submit: %s", client->device.error);
	CHECK(ret ? taken < count || !count : taken == count);
	for (unsigned int i = 0; i < taken; i++)
		client->cells[jobs[i].id % CELLS_EACH].pending = jobs[i].id;
	client->taken += taken;
}

static void client_collect(struct rig *rig, struct client *client, int timeout_ms)
{
	struct twq_completion ended[CELLS_EACH];
	int count = device_collect(&client->device, ended, CELLS_EACH, timeout_ms);

	CHECK(count >= 0 || is_expected_fault(client, count));
	for (int i = 0; i < count; i++) {
		struct cell *cell = &client->cells[ended[i].id % CELLS_EACH];

		CHECK_EQ(ended[i].id, cell->pending);
		cell->pending = 0;
		client->ended++;
		if (ended[i].state != TWQ_JOB_DONE) {
			CHECK(ended[i].result == -ECANCELED ||
			      is_expected_fault(client, ended[i].result));
			continue;
		}
		if (cell->last_run)
			CHECK_EQ(ended[i].result, cell->last_run);
		cell->last_run = ended[i].id;
		client->ran++;
	}
}

/* Nothing is submitted meanwhile, which would hide a job that the pool had forgotten. */
static void client_drain(struct rig *rig, struct client *client)
{
	WAIT_FOR((client_collect(rig, client, 100), client->ended == client->taken));
}

static void client_step(struct rig *rig, struct client *client)
{
	uint64_t id;

	client_submit(rig, client);
	id = PICK(&client->seed, client->cells).pending;
	if (id)
		device_ioctl(&client->device, TWQ_IOC_CANCEL, &(struct twq_ioc_target){ .id = id });
	if (random_below(&client->seed, 4))
		client_collect(rig, client, 0);
	else if (client->ended != client->taken)
		client_drain(rig, client);
}

static void *run_client(void *arg)
{
	struct client *client = arg;
	struct rig *rig = client->rig;
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/make-it-fail", gettid());
	if (client->expects_faults)
		set_knob(rig, path, "1");
	while (!client->quit)
		client_step(rig, client);
	client_drain(rig, client);
	return NULL;
}

/* The driver must be loaded. */
static void load_start(struct rig *rig, struct load *load, uint64_t *seed, bool expects_faults)
{
	create_pool(rig, &load->owner, "core=0 max=2 queue=4 keepalive=0 name=" LOAD_POOL);
	for (int i = 0; i < LOAD_CLIENTS; i++) {
		struct client *client = &load->clients[i];

		client_init(rig, client, i, derive_seed(seed));
		client->expects_faults = expects_faults;
		CHECK_EQ(device_attach(&client->device, LOAD_POOL), 0);
		client_find_witness(rig, client);
		CHECK_EQ(pthread_create(&client->thread, NULL, run_client, client), 0);
	}
}

static void load_reconfigure(struct rig *rig, struct load *load, uint64_t *seed)
{
	if (device_configure(&load->owner, PICK(seed, varied_settings)))
		FAIL_CASE("set: %s", load->owner.error);
	snapshot(rig, &load->owner);
}

static void load_await_progress(struct rig *rig, struct load *load)
{
	for (int i = 0; i < LOAD_CLIENTS; i++) {
		long before = load->clients[i].ran;

		WAIT_FOR((pause_us(5000), load->clients[i].ran > before));
	}
}

/* Returns how many jobs ran. With @alone, nobody else has used the pool. */
static long load_stop(struct rig *rig, struct load *load, bool alone)
{
	long taken = 0, ran = 0;
	struct twq_stats now;

	for (struct client *client = load->clients; client < load->clients + LOAD_CLIENTS;
	     client++) {
		client->quit = true;
		CHECK_EQ(pthread_join(client->thread, NULL), 0);
		close(client->device.fd);
		taken += client->taken;
		ran += client->ran;
	}
	WAIT_FOR(!snapshot(rig, &load->owner).pending);
	now = snapshot(rig, &load->owner);
	CHECK_BETWEEN(now.submitted, taken, alone ? taken : INT64_MAX);
	CHECK_BETWEEN(now.completed, ran, alone ? ran : INT64_MAX);
	close(load->owner.fd);
	return ran;
}

#endif
