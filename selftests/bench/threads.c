// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The limit: as many plain threads as there are workers do the same work, with no pool. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "bench.h"

/* About how much work a thread claims at once, so that claiming costs next to nothing. */
#define CLAIM_NS 100000

static struct {
	_Alignas(128) atomic_long count;
} claimed;

static long tickets, claim;
static void (*serve)(long ticket, long thread);
static int file;

static void *thread_main(void *thread)
{
	long before;

	while ((before = atomic_fetch_add(&claimed.count, claim)) < tickets) {
		for (long ticket = before + 1; ticket <= MIN(before + claim, tickets); ticket++)
			serve(ticket, (long)thread);
	}
	return NULL;
}

static void serve_all(void (*how)(long ticket, long thread), long count, long each_ns)
{
	pthread_t *threads = allocate(options.workers, sizeof(*threads));

	serve = how;
	tickets = count;
	claim = MAX(CLAIM_NS / each_ns, 1);
	claimed.count = 0;
	start_clock();
	for (long i = 0; i < options.workers; i++)
		require(!pthread_create(&threads[i], NULL, thread_main, (void *)i), "a thread");
	for (long i = 0; i < options.workers; i++)
		pthread_join(threads[i], NULL);
	free(threads);
}

static void run_ticket(long ticket, long thread)
{
	(void)thread;
	run_task(ticket);
}

static void run_tickets(long share)
{
	expect_tickets(1, share * options.producers, 1);
	serve_all(run_ticket, share * options.producers, options.size);
}

static void work_round(long share)
{
	work_evenly();
	run_tickets(share);
}

static void uneven_round(long share)
{
	work_unevenly();
	run_tickets(share);
}

static void read_block(long ticket, long thread)
{
	void *buffer = block_buffer(thread);

	block_arrived(ticket, buffer, pread(file, buffer, READ_SIZE, block_offset(ticket)));
}

static void read_round(long share)
{
	require(options.workers <= options.size, "more threads than buffers");
	file = open_blocks(share);
	serve_all(read_block, share, 1000);
}

static const struct load loads[] = {
	{ "work", work_round, 1000, 0 },
	{ "uneven", uneven_round, 20000, 0 },
	{ "read", read_round, 64, 0 },
	{},
};

const struct contender contender = { .loads = loads };
