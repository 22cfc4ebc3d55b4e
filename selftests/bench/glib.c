// SPDX-License-Identifier: GPL-2.0 OR MIT
/* GLib's GThreadPool, with threads of its own. It has no futures: a GAsyncQueue brings news back. */
#include <glib.h>

#include "bench.h"

/* A negative ticket belongs to a batch, the last of which to end tells the caller. */
static gpointer ended;
static int unfinished;

static void task(void *data, void *shared G_GNUC_UNUSED)
{
	long ticket = (long)data;

	run_task(ABS(ticket));
	if (ticket < 0 && g_atomic_int_dec_and_test(&unfinished))
		g_async_queue_push(ended, data);
}

static void *create(int workers)
{
	if (!ended)
		ended = g_async_queue_new();
	return g_thread_pool_new(task, NULL, workers, TRUE, NULL);
}

static void post(void *pool, long first, long count)
{
	for (long ticket = first; ticket < first + count; ticket++)
		g_thread_pool_push(pool, (void *)ticket, NULL);
}

static void destroy(void *pool)
{
	g_thread_pool_free(pool, FALSE, TRUE);
}

static void post_and_wait(void *pool, long first, long count)
{
	require(options.producers == 1, "this load has one producer");
	g_atomic_int_set(&unfinished, count);
	post(pool, -(first + count - 1), count);
	g_async_queue_pop(ended);
}

static void submit_and_wait(void *pool, long count)
{
	for (long ticket = 1; ticket <= count; ticket++)
		post_and_wait(pool, ticket, 1);
}

static void invoke_all(void *pool, long count)
{
	post_and_wait(pool, 1, count);
}

const struct contender contender = {
	.create = create,
	.post = post,
	.destroy = destroy,
	.submit_and_wait = submit_and_wait,
	.invoke_all = invoke_all,
};
