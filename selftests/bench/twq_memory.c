// SPDX-License-Identifier: GPL-2.0 OR MIT
/* What twq allocates and keeps resident. A program of its own, since it stands in for malloc. */
#include <dlfcn.h>
#include <malloc.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "twq_pool.h"

#define POOLS 200

static atomic_long allocations;

/* Counts a call, and gives the C library's function of that name. */
#define COUNTED(name) ((void)allocations++, (__typeof__(&name))dlsym(RTLD_NEXT, #name))

void *malloc(size_t size)
{
	return COUNTED(malloc)(size);
}

void *calloc(size_t count, size_t size)
{
	return COUNTED(calloc)(count, size);
}

void *realloc(void *old, size_t size)
{
	return COUNTED(realloc)(old, size);
}

void *aligned_alloc(size_t alignment, size_t size)
{
	return COUNTED(aligned_alloc)(alignment, size);
}

int posix_memalign(void **to, size_t alignment, size_t size)
{
	return COUNTED(posix_memalign)(to, alignment, size);
}

void *mmap64(void *at, size_t size, int access, int flags, int fd, off64_t offset)
{
	return COUNTED(mmap64)(at, size, access, flags, fd, offset);
}

/* Runs three times @count tasks: fired and forgotten, waited for, and in a group. */
static void run_each_kind(struct twq_pool *pool, long count)
{
	struct twq_group group;
	struct twq_task task;

	expect_tickets(1, count, 3);
	twq_group_init(&group, pool, 0);
	for (long ticket = 1; ticket <= count; ticket++)
		expect_verdict(twq_execute(pool, ticket_task, (void *)ticket), 0);
	for (long ticket = 1; ticket <= count; ticket++) {
		twq_task_init(&task, ticket_task, (void *)ticket);
		expect_verdict(twq_submit(pool, &task), 0);
		expect_verdict(twq_task_wait(&task, TWQ_FOREVER), 0);
		expect_verdict(twq_group_submit(&group, &task), 0);
		expect_verdict(twq_group_wait(&group, TWQ_FOREVER), 0);
	}
	twq_group_destroy(&group);
}

static void allocations_round(long share)
{
	long before = allocations;
	struct twq_pool *pool = make_pool(NULL);
	struct gate gate;

	require(allocations > before, "the library's allocations are not being counted");
	hold_workers(pool, &gate);
	sem_post(&gate.open);
	before = allocations;
	run_each_kind(pool, share);
	add_figure("allocations", (double)(allocations - before) / (double)(3 * share));
	twq_pool_destroy(pool);
}

static double resident_bytes(void)
{
	FILE *file = fopen("/proc/self/smaps_rollup", "r");
	char line[128];
	long kib = 0;

	require(file, "reading smaps_rollup");
	while (fgets(line, sizeof(line), file) && sscanf(line, "Anonymous: %ld", &kib) != 1)
		;
	fclose(file);
	return (double)kib * 1024;
}

/* Memory that was freed but is still resident would be used again unseen. */
static double trimmed_resident_bytes(void)
{
	malloc_trim(0);
	return resident_bytes();
}

static void pool_size_round(long share)
{
	struct twq_config config = twq_config_default();
	struct twq_pool *pools[POOLS];
	double before = trimmed_resident_bytes();

	(void)share;
	for (int i = 0; i < POOLS; i++)
		expect_verdict(twq_pool_create(&config, &pools[i], NULL), 0);
	add_figure("bytes", (resident_bytes() - before) / POOLS);
	for (int i = 0; i < POOLS; i++)
		twq_pool_destroy(pools[i]);
}

static double bytes_of_full_queue(long length)
{
	double before = trimmed_resident_bytes(), after;
	struct twq_pool *pool = make_pool("queue=%ld", length);
	struct gate gate;

	hold_workers(pool, &gate);
	expect_tickets(1, length, 1);
	for (long ticket = 1; ticket <= length; ticket++)
		expect_verdict(twq_execute(pool, ticket_task, (void *)ticket), 0);
	after = resident_bytes();
	sem_post(&gate.open);
	twq_pool_destroy(pool);
	return after - before;
}

static void queue_size_round(long share)
{
	double small = bytes_of_full_queue(options.size);
	double large = bytes_of_full_queue(10 * options.size);

	(void)share;
	add_figure("bytes", large / (double)(10 * options.size));
	add_figure("growth", large / small);
}

static const struct load loads[] = {
	{ "allocations", allocations_round, 0, 10000 },
	{ "pool-size", pool_size_round, 0, 1 },
	{ "queue-size", queue_size_round, 100000, 1 },
	{},
};

const struct contender contender = { .loads = loads };
