// SPDX-License-Identifier: GPL-2.0 OR MIT
/* libuv has one pool to a process, reached through loops. Each producer has a loop of its own. */
#include <stdio.h>
#include <stdlib.h>
#include <uv.h>

#include "bench.h"

#define POSTS_BETWEEN_TURNS 1024

struct job {
	uv_work_t work;
	long ticket;
	struct job *next;
};

static __thread uv_loop_t loop;
static __thread bool has_loop;
/* Jobs that have ended are used again. */
static __thread struct job *spare;

static void *create(int workers)
{
	char text[16];

	snprintf(text, sizeof(text), "%d", workers);
	setenv("UV_THREADPOOL_SIZE", text, 1);
	return NULL;
}

static uv_loop_t *own_loop(void)
{
	if (!has_loop) {
		require(!uv_loop_init(&loop), "making a loop");
		has_loop = true;
	}
	return &loop;
}

static void run_job(uv_work_t *work)
{
	run_task(((struct job *)work)->ticket);
}

static void keep_job(uv_work_t *work, int status)
{
	struct job *job = (struct job *)work;

	(void)status;
	job->next = spare;
	spare = job;
}

static void post(void *pool, long first, long count)
{
	(void)pool;
	for (long ticket = first; ticket < first + count; ticket++) {
		struct job *job = spare ?: allocate(1, sizeof(*job));

		spare = job->next;
		job->ticket = ticket;
		uv_queue_work(own_loop(), &job->work, run_job, keep_job);
		if (ticket % POSTS_BETWEEN_TURNS == 0)
			uv_run(&loop, UV_RUN_NOWAIT);
	}
}

static void leave(void *pool)
{
	(void)pool;
	uv_run(own_loop(), UV_RUN_DEFAULT);
	require(!uv_loop_close(&loop), "closing a loop");
	has_loop = false;
	for (struct job *job; (job = spare); free(job))
		spare = job->next;
}

/* The threads last as long as the process. */
static void destroy(void *pool)
{
	(void)pool;
}

static void submit_and_wait(void *pool, long count)
{
	for (long ticket = 1; ticket <= count; ticket++) {
		post(pool, ticket, 1);
		uv_run(&loop, UV_RUN_DEFAULT);
	}
}

static void invoke_all(void *pool, long count)
{
	post(pool, 1, count);
	uv_run(&loop, UV_RUN_DEFAULT);
}

struct reader {
	uv_fs_t request;
	uv_buf_t buffer;
	long ticket;
};

static int file;
static long reads;

static void read_next(struct reader *reader);

static void on_read(uv_fs_t *request)
{
	struct reader *reader = (struct reader *)request;

	block_arrived(reader->ticket, reader->buffer.base, request->result);
	uv_fs_req_cleanup(request);
	reader->ticket += options.size;
	read_next(reader);
}

static void read_next(struct reader *reader)
{
	if (reader->ticket <= reads)
		uv_fs_read(own_loop(), &reader->request, file, &reader->buffer, 1,
			   block_offset(reader->ticket), on_read);
}

static void read_round(long share)
{
	struct reader *readers = allocate(options.size, sizeof(*readers));

	create((int)options.workers);
	file = open_blocks(share);
	reads = share;
	start_clock();
	for (long i = 0; i < options.size; i++) {
		readers[i].buffer = uv_buf_init(block_buffer(i), READ_SIZE);
		readers[i].ticket = i + 1;
		read_next(&readers[i]);
	}
	leave(NULL);
	free(readers);
}

static const struct load loads[] = { { "read", read_round, 64, 0 }, {} };

const struct contender contender = {
	.create = create,
	.post = post,
	.leave = leave,
	.destroy = destroy,
	.submit_and_wait = submit_and_wait,
	.invoke_all = invoke_all,
	.loads = loads,
};
