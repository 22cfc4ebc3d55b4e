// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The loops on pthreadpool, which cannot fork. */
#include <pthreadpool.h>

#include "programs.h"

const struct recursions recursions;

static pthreadpool_t pool;

void start_threads(int threads)
{
	pool = pthreadpool_create(threads);
	require(pool, "a pool");
}

void enter(void (*program)(void *arg), void *arg)
{
	program(arg);
}

static void run_tile(void *arg, size_t from, size_t count)
{
	const struct loop *loop = arg;

	loop->body(loop->arg, from, from + count);
}

void run_loop(const struct loop *loop)
{
	pthreadpool_parallelize_1d_tile_1d(pool, run_tile, (void *)loop, loop->count, loop->grain,
					   0);
}
