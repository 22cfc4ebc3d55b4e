// SPDX-License-Identifier: GPL-2.0 OR MIT
/* twq's I/O tasks, reading blocks at random. */
#include <sys/param.h>

#include <twq/io.h>

#include "twq_pool.h"

struct reader {
	_Alignas(64) struct twq_io io;
	void *buffer;
	long ticket;
};

static struct twq_pool *pool;
static int file;
static long reads;
static sem_t readers_ended;

static struct reader *begin(long share)
{
	struct reader *readers = aligned_alloc(64, options.size * sizeof(*readers));

	require(readers, "allocating");
	file = open_blocks(share);
	reads = share;
	pool = make_pool(NULL);
	expect_verdict(twq_io_status(pool), 0);
	for (long i = 0; i < options.size; i++)
		readers[i] = (struct reader){ .buffer = block_buffer(i), .ticket = i + 1 };
	start_clock();
	return readers;
}

static void end(struct reader *readers)
{
	stop_clock();
	twq_pool_destroy(pool);
	free(readers);
}

static void prepare(struct reader *reader)
{
	twq_io_prep_read(&reader->io, file, reader->buffer, READ_SIZE,
			 block_offset(reader->ticket));
}

static void take_block(struct reader *reader)
{
	block_arrived(reader->ticket, reader->buffer, twq_task_result(&reader->io.task));
	reader->ticket += options.size;
}

static void read_next(struct reader *reader);

static void on_read(struct twq_task *task)
{
	take_block((struct reader *)task);
	read_next((struct reader *)task);
}

static void read_next(struct reader *reader)
{
	if (reader->ticket > reads) {
		sem_post(&readers_ended);
		return;
	}
	prepare(reader);
	reader->io.task.done = on_read;
	expect_verdict(twq_submit(pool, &reader->io.task), 0);
}

static void read_round(long share)
{
	struct reader *readers = begin(share);

	sem_init(&readers_ended, 0, 0);
	for (long i = 0; i < options.size; i++)
		read_next(&readers[i]);
	for (long i = 0; i < options.size; i++)
		sem_wait(&readers_ended);
	end(readers);
}

static void read_batches_round(long share)
{
	struct twq_task **batch = allocate(options.size, sizeof(*batch));
	struct reader *readers = begin(share);

	for (long left = share; left > 0; left -= options.size) {
		long count = MIN(left, options.size);

		for (long i = 0; i < count; i++) {
			prepare(&readers[i]);
			batch[i] = &readers[i].io.task;
		}
		expect_verdict(twq_invoke_all(pool, batch, count, TWQ_FOREVER), 0);
		for (long i = 0; i < count; i++)
			take_block(&readers[i]);
	}
	end(readers);
	free(batch);
}

static const struct load loads[] = {
	{ "read", read_round, 64, 0 },
	{ "read-batches", read_batches_round, 64, 0 },
	{},
};

const struct contender contender = { .loads = loads };
