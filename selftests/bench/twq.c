// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <err.h>
#include <stdlib.h>

#include <twq/twq.h>

#include "bench.h"

static long empty_task(void *arg)
{
	(void)arg;
	count_task();
	return 0;
}

static void execute_all(void *pool, long share)
{
	for (long i = 0; i < share; i++) {
		if (twq_execute(pool, empty_task, NULL))
			errx(EXIT_FAILURE, "a task was refused");
	}
}

static void empty_round(int workers, long share)
{
	struct twq_config config = twq_config_fixed(workers);
	struct twq_error error;
	struct twq_pool *pool;

	if (twq_pool_create(&config, &pool, &error))
		errx(EXIT_FAILURE, "%s", error.message);
	run_producers(execute_all, pool, share);
	twq_pool_destroy(pool);
}

const struct load loads[] = { { "empty", empty_round }, {} };
