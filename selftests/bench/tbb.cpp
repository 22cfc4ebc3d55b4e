// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>

#include "bench.h"

struct pool {
	tbb::task_arena arena;
	tbb::task_group group;
};

static void enqueue_all(void *arg, long share)
{
	pool *to = static_cast<pool *>(arg);

	for (long i = 0; i < share; i++)
		to->arena.enqueue(to->group.defer([] { count_task(); }));
}

static void empty_round(int workers, long share)
{
	/* The limit counts the main thread, and by default there is one thread to a CPU. */
	tbb::global_control limit(tbb::global_control::max_allowed_parallelism, workers + 1);
	pool made{ tbb::task_arena(workers, 0), {} };

	run_producers(enqueue_all, &made, share);
	made.arena.execute([&] { made.group.wait(); });
}

const load loads[] = { { "empty", empty_round }, {} };
