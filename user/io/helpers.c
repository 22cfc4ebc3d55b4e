// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Transfers that use a file's own position run one at a time, since helpers would take them in any
 * order. They queue by file and not by descriptor, because duplicates of a descriptor share its
 * position. The helper that ends one goes on with the next.
 *
 * io->backend points to the helpers while they have the request, and is NULL once it has returned.
 */
#include <sys/eventfd.h>

#include "io/helpers.h"
#include "io/syscalls.h"

#define MAX_HELPERS 64
#define KEEPALIVE_NS (10 * TWQ_SEC)

static struct twq_file_queue *queue_of(struct twq_helpers *helpers, const struct twq_io *io)
{
	return &helpers->queue[io->inode_hash % TWQ_FILE_QUEUES];
}

/* Needs the lock. Returns the request whose turn has come, if there is one. */
static struct twq_io *pass_turn(struct twq_file_queue *queue, const struct twq_io *io)
{
	if (queue->running != io)
		return NULL;
	queue->running =
		queue->waiting.first ? twq_io_of_link(twq_list_pop(&queue->waiting)) : NULL;
	return queue->running;
}

/* Returns whether the request is over. */
static bool take_steps(struct twq_io *io)
{
	while (!twq_io_advance(io, __atomic_load_n(&io->cancelled, __ATOMIC_RELAXED) ?
					   -ECANCELED :
					   twq_io_step(io))) {
		if (io->waits || io->pauses)
			return false;
	}
	return true;
}

static long help(void *arg)
{
	struct twq_io *io = arg;
	struct twq_helpers *helpers = io->backend;

	while (io) {
		bool is_over = take_steps(io), is_first;

		pthread_mutex_lock(&helpers->lock);
		is_first = !helpers->returned.length;
		twq_list_append(&helpers->returned, &io->link);
		__atomic_store_n(&helpers->has_returns, true, __ATOMIC_RELAXED);
		io->backend = NULL;
		io = is_over && twq_io_uses_position(io) ? pass_turn(queue_of(helpers, io), io) :
							   NULL;
		pthread_mutex_unlock(&helpers->lock);
		if (is_first)
			eventfd_write(helpers->doorbell, 1);
	}
	return 0;
}

static void help_if_dropped(void *context __always_unused, twq_fn fn __always_unused, void *io,
			    enum twq_task_status why __always_unused)
{
	help(io);
}

static int make_pool(struct twq_helpers *helpers)
{
	struct twq_config config = twq_config_cached();

	config.max = MAX_HELPERS;
	config.queue = TWQ_UNBOUNDED;
	config.keepalive_ns = KEEPALIVE_NS;
	config.hooks.on_drop = help_if_dropped;
	return twq_pool_create(&config, &helpers->pool, NULL);
}

/* If no helper can be started, it is better to delay the other requests than to fail this one. */
static void start(struct twq_helpers *helpers, struct twq_io *io)
{
	if ((!helpers->pool && make_pool(helpers)) || twq_execute(helpers->pool, help, io))
		help(io);
}

void twq_helpers_give(struct twq_helpers *helpers, struct twq_io *io)
{
	bool must_wait = false;

	io->backend = helpers;
	if (twq_io_uses_position(io)) {
		struct twq_file_queue *queue = queue_of(helpers, io);

		pthread_mutex_lock(&helpers->lock);
		must_wait = queue->running && queue->running != io;
		if (must_wait)
			twq_list_append(&queue->waiting, &io->link);
		else
			queue->running = io;
		pthread_mutex_unlock(&helpers->lock);
	}
	if (!must_wait)
		start(helpers, io);
}

bool twq_helpers_withdraw(struct twq_helpers *helpers, struct twq_io *io)
{
	struct twq_file_queue *queue;
	bool is_waiting;

	if (!twq_io_uses_position(io))
		return false;
	queue = queue_of(helpers, io);
	pthread_mutex_lock(&helpers->lock);
	is_waiting = io->backend && queue->running != io;
	if (is_waiting)
		twq_list_remove(&queue->waiting, &io->link);
	pthread_mutex_unlock(&helpers->lock);
	return is_waiting;
}

void twq_helpers_forget(struct twq_helpers *helpers, struct twq_io *io)
{
	if (!twq_io_uses_position(io))
		return;
	pthread_mutex_lock(&helpers->lock);
	io = pass_turn(queue_of(helpers, io), io);
	pthread_mutex_unlock(&helpers->lock);
	if (io)
		start(helpers, io);
}

struct twq_list twq_helpers_collect(struct twq_helpers *helpers)
{
	struct twq_list returned;

	pthread_mutex_lock(&helpers->lock);
	returned = helpers->returned;
	helpers->returned = (struct twq_list){};
	__atomic_store_n(&helpers->has_returns, false, __ATOMIC_RELAXED);
	pthread_mutex_unlock(&helpers->lock);
	return returned;
}

void twq_helpers_init(struct twq_helpers *helpers, int doorbell)
{
	helpers->doorbell = doorbell;
	pthread_mutex_init(&helpers->lock, NULL);
}

void twq_helpers_destroy(struct twq_helpers *helpers)
{
	twq_pool_destroy(helpers->pool);
	pthread_mutex_destroy(&helpers->lock);
}
