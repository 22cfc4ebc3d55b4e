/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The I/O engine: threads that pass requests between a pool and a back end each. It is a
 * header because it works inside the core's locks.
 *
 * The kernel cancels a request when the thread that submitted it exits, and
 * workers retire. So each ring belongs to a thread of its own, which starts on
 * first use and stays until the pool is destroyed.
 */
#ifndef TWQ_USER_ENGINE_H
#define TWQ_USER_ENGINE_H

#include <semaphore.h>

#include <twq/core/core.h>

#include "io/syscalls.h"
#include "internal.h"
#include "io/ordered.h"

/* The most requests that a thread moves, each way, with the pool locked. */
#define TWQ_IO_BATCH 64
#define TWQ_IO_LINGER_TURNS 4

struct twq_io_thread {
	struct twq_channel channel;
	struct twq_pool *pool;
	struct twq_backend *backend;
	struct twq_turns turns;
	struct twq_thread thread;
	sem_t opened;
	int doorbell; /* an eventfd */
	int uring_error; /* why the back end is not io_uring */
	int error; /* why there is none */
	bool is_threads_by_choice;
	unsigned int lingers; /* turns for which it will not sleep */
	bool is_in_demand; /* its last sleep was short */
	bool quitting; /* under the pool's lock */
};

/* Where requests go. Other threads finish what they have, in case the settings ask for them again. */
struct twq_io_routes {
	unsigned int count;
	unsigned int next; /* under the pool's lock */
	struct twq_io_thread *thread[];
};

static struct twq_io_thread *twq_io_thread_of(struct twq_channel *channel)
{
	return container_of(channel, struct twq_io_thread, channel);
}

/* Needs the pool locked, and may unlock it meanwhile. */
static void twq_io_report(struct twq_pool *pool, struct twq_list *ended)
{
	while (ended->first) {
		struct twq_io *io = twq_io_of_link(twq_list_pop(ended));

		twq_channel_finish(pool, &io->task, io->result);
	}
}

/*
 * Under load, sleeping and being woken for each request would cost more than the request.
 * So the thread lingers, and lets the workers that it has just fed have the CPU meanwhile.
 */
static void twq_io_advance_backend(struct twq_io_thread *thread, bool may_sleep, bool has_news)
{
	struct twq_backend *backend = thread->backend;
	int64_t start = may_sleep ? twq_now() : 0;

	if (thread->lingers && !has_news)
		thread->lingers = twq_yield_if_cheap(thread->pool) ? thread->lingers - 1 : 0;
	backend->run(backend, may_sleep);
	twq_turns_pass_on(&thread->turns, backend);
	if (may_sleep)
		thread->is_in_demand = twq_now() - start < TWQ_SHORT_SLEEP_NS;
	if (backend->ended.length && thread->is_in_demand)
		thread->lingers = TWQ_IO_LINGER_TURNS;
}

/* One turn of the thread; false when it is to exit. */
static bool twq_io_turn(struct twq_io_thread *thread)
{
	struct twq_task *recalled[TWQ_IO_BATCH], *fresh[TWQ_IO_BATCH];
	struct twq_channel *channel = &thread->channel;
	struct twq_backend *backend = thread->backend;
	struct twq_pool *pool = thread->pool;
	unsigned int recalls = 0, starts = 0;
	bool may_sleep, quitting;

	twq_lock_pool(pool);
	channel->asleep = false;
	twq_io_report(pool, &backend->ended);
	for (int resource = TWQ_ENGINE; resource < TWQ_RESOURCES; resource++)
		twq_serve_line(pool, resource, true);
	/* Recalls first: the back end is to hear only of those that it still has. */
	while (recalls < TWQ_IO_BATCH &&
	       (recalled[recalls] = twq_channel_collect_recalled(channel)))
		recalls++;
	while (starts < TWQ_IO_BATCH && (fresh[starts] = twq_channel_collect(pool, channel)))
		starts++;
	may_sleep = !thread->lingers && twq_channel_doze(pool, channel);
	quitting = thread->quitting;
	twq_unlock_pool(pool);

	for (unsigned int i = 0; i < recalls; i++)
		twq_turns_cancel(&thread->turns, backend, recalled[i]->arg);
	for (unsigned int i = 0; i < starts; i++) {
		twq_io_rewind(fresh[i]->arg);
		twq_turns_start(&thread->turns, backend, fresh[i]->arg);
	}
	if (quitting)
		return false;
	twq_io_advance_backend(thread, may_sleep, starts || recalls);
	return true;
}

/* The thread that starts this one holds the pool's mutex until @opened, so the settings stand. */
static void twq_io_main(struct twq_thread *self)
{
	struct twq_io_thread *thread = container_of(self, struct twq_io_thread, thread);
	const struct twq_config *config = &thread->pool->config;
	struct twq_frame frame = { .must_not_wait = true, .in_callback = true };

	twq_thread_attach(self);
	thread->is_threads_by_choice = config->io == TWQ_IO_THREADS;
	thread->uring_error =
		thread->is_threads_by_choice ?
			-EOPNOTSUPP :
			twq_uring_open(&thread->backend, thread->doorbell, config->io_depth);
	if (thread->uring_error && config->io == TWQ_IO_URING)
		thread->error = thread->uring_error;
	else if (thread->uring_error)
		thread->error = twq_epoll_open(&thread->backend, thread->doorbell);
	sem_post(&thread->opened);
	if (thread->error)
		return;
	twq_frame_push(&frame, thread->pool);
	while (twq_io_turn(thread))
		;
	twq_context_pop(&frame.context);
	thread->backend->close(thread->backend);
}

static void twq_io_thread_free(struct twq_io_thread *thread)
{
	if (thread->doorbell >= 0)
		close(thread->doorbell);
	sem_destroy(&thread->opened);
	twq_free(thread);
}

static int twq_io_thread_start(struct twq_pool *pool, struct twq_io_thread **result)
{
	struct twq_io_thread *thread = twq_alloc(sizeof(*thread));
	struct twq_thread_request request = {
		.main = twq_io_main,
		.defaults = &pool->thread_defaults,
		.pool_name = pool->config.name,
		.suffix = "io",
		.is_helper = true,
	};
	int ret;

	if (!thread)
		return -ENOMEM;
	thread->pool = pool;
	sem_init(&thread->opened, 0, 0);
	thread->doorbell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (thread->doorbell < 0) {
		ret = -errno;
	} else if (twq_thread_start(&thread->thread, &request)) {
		ret = -ENOMEM;
	} else {
		while (sem_wait(&thread->opened))
			;
		ret = thread->error;
		if (ret)
			twq_thread_join(&thread->thread);
	}
	if (ret) {
		twq_io_thread_free(thread);
		/* To a submitter these two would mean something else. */
		return ret == -EAGAIN || ret == -EBUSY ? -ENOMEM : ret;
	}
	twq_lock_pool(pool);
	twq_list_append(&pool->external.channels, &thread->channel.link);
	twq_unlock_unchanged(pool);
	*result = thread;
	return 0;
}

static bool twq_io_thread_suits(const struct twq_io_thread *thread, enum twq_io_mode mode)
{
	if (mode == TWQ_IO_THREADS)
		return thread->uring_error;
	return !thread->uring_error || (mode == TWQ_IO_AUTO && !thread->is_threads_by_choice);
}

static int twq_io_start(struct twq_pool *pool)
{
	unsigned int wanted = pool->config.io_rings;
	struct twq_io_routes *routes =
		twq_alloc(sizeof(*routes) + wanted * sizeof(struct twq_io_thread *));
	void *old = pool->external.data;

	if (!routes)
		return -ENOMEM;
	twq_for_each(link, &pool->external.channels) {
		struct twq_io_thread *thread = twq_io_thread_of(twq_channel_of_link(link));

		if (routes->count < wanted && twq_io_thread_suits(thread, pool->config.io))
			routes->thread[routes->count++] = thread;
	}
	for (; routes->count < wanted; routes->count++) {
		int ret = twq_io_thread_start(pool, &routes->thread[routes->count]);

		if (ret) {
			twq_free(routes);
			return ret;
		}
	}
	twq_lock_pool(pool);
	pool->external.data = routes;
	pool->external.started = true;
	twq_unlock_unchanged(pool);
	twq_free(old);
	return 0;
}

/* Requests that share a descriptor's position keep to one ring, where they can take turns. */
static struct twq_channel *twq_io_route(struct twq_pool *pool, const struct twq_task *task)
{
	struct twq_io_routes *routes = pool->external.data;
	const struct twq_io *io = task->arg;
	unsigned int choice = 0;

	if (twq_io_uses_position(io))
		choice = io->inode_hash % routes->count;
	else if (routes->count > 1)
		choice = (io->offset < 0 && io->fd >= 0 ? (unsigned int)io->fd : routes->next++) %
			 routes->count;
	return &routes->thread[choice]->channel;
}

static void twq_io_wake(struct twq_channel *channel)
{
	eventfd_write(twq_io_thread_of(channel)->doorbell, 1);
}

static void twq_io_destroy(struct twq_pool *pool)
{
	for (struct twq_link *link = pool->external.channels.first; link;) {
		struct twq_io_thread *thread = twq_io_thread_of(twq_channel_of_link(link));

		link = link->next;
		twq_lock_pool(pool);
		thread->quitting = true;
		twq_list_remove(&pool->external.channels, &thread->channel.link);
		twq_unlock_unchanged(pool);
		twq_io_wake(&thread->channel);
		twq_thread_join(&thread->thread);
		while (twq_load_acquire(&thread->channel.ringers))
			twq_sleep_briefly();
		twq_io_thread_free(thread);
	}
	twq_free(pool->external.data);
	pool->external.data = NULL;
}

static int twq_io_try_uring(struct twq_thread *thread __always_unused, void *arg __always_unused)
{
	int doorbell = eventfd(0, EFD_CLOEXEC), ret;
	struct twq_backend *backend;

	if (doorbell < 0)
		return -errno;
	ret = twq_uring_open(&backend, doorbell, 1);
	if (!ret)
		backend->close(backend);
	close(doorbell);
	return ret;
}

/* A thread that has used a ring can have later system calls interrupted, so it is not the caller. */
static int twq_io_probe(struct twq_pool *pool)
{
	int ret = twq_run_trial(pool, twq_io_try_uring, NULL, 0);

	return ret == -EAGAIN ? -ENOMEM : ret;
}

const struct twq_engine twq_io_engine = {
	.probe = twq_io_probe,
	.start = twq_io_start,
	.route = twq_io_route,
	.try_now = twq_io_try_cache,
	.is_endless = twq_io_is_endless,
	.wake = twq_io_wake,
	.destroy = twq_io_destroy,
};

int twq_io_status(struct twq_pool *pool)
{
	const struct twq_io_routes *routes;
	int ret;

	twq_lock_pool(pool);
	ret = twq_need_engine(pool);
	routes = pool->external.data;
	if (!ret && !routes)
		ret = -ESHUTDOWN;
	if (!ret && pool->config.io == TWQ_IO_THREADS)
		ret = -EOPNOTSUPP;
	for (unsigned int i = 0; !ret && i < routes->count; i++)
		ret = routes->thread[i]->uring_error;
	twq_unlock_pool(pool);
	return ret;
}

void twq_io_set_timeout(struct twq_io *io, int64_t timeout_ns)
{
	io->task.flags &= ~TWQ_HAS_TIMEOUT;
	io->task.deadline_ns = 0;
	if (timeout_ns == TWQ_FOREVER)
		return;
	io->task.flags |= TWQ_HAS_TIMEOUT;
	io->task.timeout_ns = timeout_ns;
	twq_start_timeout(&io->task, 0);
}

static bool twq_io_must_stop(const struct twq_io *io)
{
	return twq_external_must_stop(twq_current_pool(), &io->task);
}

long twq_io_run_aside(void *arg)
{
	struct twq_io *io = arg;

	twq_io_rewind(io);
	return twq_external_result(&io->task, twq_io_run(io, twq_io_must_stop));
}

int twq_pool_start_as_poller(struct twq_pool *pool)
{
	int ret;

	twq_lock_pool(pool);
	pool->external.continues_in_engine = true;
	ret = twq_need_timekeeper(pool) ?: twq_need_engine(pool);
	twq_unlock_pool(pool);
	return ret;
}

#endif
