// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <glib.h>

#include "bench.h"

static void empty_task(void *data G_GNUC_UNUSED, void *shared G_GNUC_UNUSED)
{
	count_task();
}

static void push_all(void *pool, long share)
{
	for (long i = 0; i < share; i++)
		g_thread_pool_push(pool, GINT_TO_POINTER(1), NULL);
}

static void empty_round(int workers, long share)
{
	GThreadPool *pool = g_thread_pool_new(empty_task, NULL, workers, TRUE, NULL);

	run_producers(push_all, pool, share);
	g_thread_pool_free(pool, FALSE, TRUE);
}

const struct load loads[] = { { "empty", empty_round }, {} };
