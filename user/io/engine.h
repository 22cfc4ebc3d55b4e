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
#include <twq/core/io/io.h>

#include "io/backend.h"
#include "io/cached.h"
#include "internal.h"

/* The most requests that a thread moves, each way, with the pool locked. */
#define TWQ_IO_BATCH 64
#define TWQ_IO_LINGER_ROUNDS 4
#define TWQ_IO_SHORT_SLEEP_NS (200 * TWQ_USEC)

struct twq_io_thread {
	struct twq_io_ring ring;
	struct twq_pool *pool;
	struct twq_backend *backend;
	struct twq_thread thread;
	sem_t opened;
	int doorbell; /* an eventfd */
	int uring_error; /* why the back end is not io_uring */
	int error; /* why there is none */
	enum twq_io_mode mode; /* that it was started for */
	unsigned int lingers; /* rounds for which it will not sleep */
	bool is_in_demand; /* its last sleep was short */
};

/* Where requests go. Other threads finish what they have, in case the settings ask for them again. */
struct twq_io_routes {
	unsigned int count;
	unsigned int next; /* under the pool's lock */
	struct twq_io_thread *thread[];
};

static struct twq_io_thread *twq_io_thread_of(struct twq_io_ring *ring)
{
	return container_of(ring, struct twq_io_thread, ring);
}

/*
 * Under load, sleeping and being woken for each request would cost more than the request.
 * So the thread lingers, and lets the workers that it has just fed have the CPU meanwhile.
 */
static void twq_io_advance_backend(struct twq_io_thread *thread, bool may_sleep, bool has_news)
{
	struct twq_backend *backend = thread->backend;
	int64_t start = may_sleep ? twq_now() : 0;

	if (thread->lingers && !has_news) {
		thread->lingers--;
		sched_yield();
	}
	backend->run(backend, may_sleep);
	if (may_sleep)
		thread->is_in_demand = twq_now() - start < TWQ_IO_SHORT_SLEEP_NS;
	if (backend->ended.length && thread->is_in_demand)
		thread->lingers = TWQ_IO_LINGER_ROUNDS;
}

/* One round of the thread; false when it is to exit. */
static bool twq_io_round(struct twq_io_thread *thread)
{
	struct twq_task *cancelled[TWQ_IO_BATCH], *fresh[TWQ_IO_BATCH];
	struct twq_backend *backend = thread->backend;
	struct twq_io_ring *ring = &thread->ring;
	struct twq_pool *pool = thread->pool;
	unsigned int ends = 0, cancels = 0, starts = 0;
	struct twq_deferred later;
	bool may_sleep, quitting;

	twq_begin(pool, &later);
	ring->asleep = false;
	while (backend->ended.first) {
		struct twq_io *io = twq_io_of_link(twq_list_pop(&backend->ended));

		twq_io_end(pool, &io->task, io->result, &later);
		if (++ends % TWQ_IO_BATCH == 0 || twq_has_callback(&later))
			twq_commit_and_begin(pool, &later);
	}
	/* Cancels come first: the back end is to hear only of requests that it has. */
	while (cancels < TWQ_IO_BATCH && (cancelled[cancels] = twq_io_collect_cancel(pool, ring)))
		cancels++;
	while (starts < TWQ_IO_BATCH && (fresh[starts] = twq_io_collect(pool, ring, &later)))
		starts++;
	may_sleep = !thread->lingers && twq_io_may_sleep(pool, ring);
	quitting = ring->quitting;
	twq_commit(pool, &later);

	for (unsigned int i = 0; i < cancels; i++)
		backend->cancel(backend, cancelled[i]->arg);
	for (unsigned int i = 0; i < starts; i++) {
		twq_io_rewind(fresh[i]->arg);
		backend->start(backend, fresh[i]->arg);
	}
	if (quitting)
		return false;
	twq_io_advance_backend(thread, may_sleep, starts || cancels);
	return true;
}

static void twq_io_main(struct twq_thread *self)
{
	struct twq_io_thread *thread = container_of(self, struct twq_io_thread, thread);
	struct twq_config config;
	struct twq_frame frame;

	twq_thread_attach(self);
	twq_pool_config(thread->pool, &config);
	thread->uring_error =
		thread->mode == TWQ_IO_THREADS ?
			-EOPNOTSUPP :
			twq_uring_open(&thread->backend, thread->doorbell, config.io_depth);
	if (thread->uring_error && thread->mode == TWQ_IO_URING)
		thread->error = thread->uring_error;
	else if (thread->uring_error)
		thread->error = twq_epoll_open(&thread->backend, thread->doorbell);
	sem_post(&thread->opened);
	if (thread->error)
		return;
	twq_frame_push(&frame, thread->pool, NULL, NULL);
	frame.must_not_wait = true;
	while (twq_io_round(thread))
		;
	twq_frame_pop(&frame);
	thread->backend->close(thread->backend);
}

static void twq_io_thread_free(struct twq_io_thread *thread)
{
	if (thread->doorbell >= 0)
		close(thread->doorbell);
	sem_destroy(&thread->opened);
	twq_free(thread);
}

static int twq_io_thread_start(struct twq_pool *pool, enum twq_io_mode mode,
			       struct twq_io_thread **result)
{
	struct twq_io_thread *thread = twq_alloc(sizeof(*thread));
	struct twq_thread_request request = {
		.main = twq_io_main,
		.defaults = &pool->threads.defaults,
		.pool_name = pool->config.name,
		.suffix = "io",
		.is_helper = true,
	};
	int ret;

	if (!thread)
		return -ENOMEM;
	thread->pool = pool;
	thread->mode = mode;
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
	twq_io_add_ring(pool, &thread->ring);
	twq_unlock_pool(pool);
	*result = thread;
	return 0;
}

static bool twq_io_thread_suits(const struct twq_io_thread *thread, enum twq_io_mode mode)
{
	if (mode == TWQ_IO_THREADS)
		return thread->uring_error;
	return !thread->uring_error || (mode == TWQ_IO_AUTO && thread->mode != TWQ_IO_THREADS);
}

static int twq_io_start(struct twq_pool *pool, enum twq_io_mode mode, unsigned int wanted)
{
	struct twq_io_routes *routes =
		twq_alloc(sizeof(*routes) + wanted * sizeof(struct twq_io_thread *));
	void *old = twq_io_of(pool)->routes;

	if (!routes)
		return -ENOMEM;
	twq_for_each(link, &twq_io_of(pool)->rings) {
		struct twq_io_thread *thread = twq_io_thread_of(twq_io_ring_of_link(link));

		if (routes->count < wanted && twq_io_thread_suits(thread, mode))
			routes->thread[routes->count++] = thread;
	}
	for (; routes->count < wanted; routes->count++) {
		int ret = twq_io_thread_start(pool, mode, &routes->thread[routes->count]);

		if (ret) {
			twq_free(routes);
			return ret;
		}
	}
	twq_lock_pool(pool);
	twq_io_of(pool)->routes = routes;
	twq_unlock_pool(pool);
	twq_free(old);
	return 0;
}

/* Requests that share a descriptor's position keep to one ring, which keeps their order. */
static struct twq_io_ring *twq_io_route(struct twq_pool *pool, const struct twq_task *task)
{
	struct twq_io_routes *routes = twq_io_of(pool)->routes;
	const struct twq_io *io = task->arg;
	unsigned int choice = 0;

	if (twq_io_uses_position(io))
		choice = io->inode_hash % routes->count;
	else if (routes->count > 1)
		choice = (io->offset < 0 && io->fd >= 0 ? (unsigned int)io->fd : routes->next++) %
			 routes->count;
	return &routes->thread[choice]->ring;
}

static void twq_io_wake(struct twq_io_ring *ring)
{
	eventfd_write(twq_io_thread_of(ring)->doorbell, 1);
}

static void twq_io_destroy(struct twq_pool *pool)
{
	struct twq_io_ring *ring;
	struct twq_io_pool *io;

	while ((ring = twq_io_remove_ring(pool))) {
		struct twq_io_thread *thread = twq_io_thread_of(ring);

		twq_io_wake(ring);
		twq_thread_join(&thread->thread);
		twq_io_thread_free(thread);
	}
	io = twq_io_detach(pool);
	if (io)
		twq_free(io->routes);
	twq_free(io);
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

const struct twq_io_engine twq_io_engine = {
	.start = twq_io_start,
	.route = twq_io_route,
	.may_be_quick = twq_io_is_small_read,
	.try_now = twq_io_try_cache,
	.is_endless = twq_io_is_endless,
	.wake = twq_io_wake,
};

int twq_io_status(struct twq_pool *pool)
{
	int ret = twq_with_hold(pool, twq_io_start_rings);
	const struct twq_io_routes *routes;

	twq_lock_pool(pool);
	routes = twq_io_of(pool) ? twq_io_of(pool)->routes : NULL;
	if (!ret && !routes)
		ret = -ESHUTDOWN;
	if (!ret && pool->config.io == TWQ_IO_THREADS)
		ret = -EOPNOTSUPP;
	for (unsigned int i = 0; !ret && i < routes->count; i++)
		ret = routes->thread[i]->uring_error;
	twq_unlock_pool(pool);
	return ret;
}

int twq_pool_start_as_poller(struct twq_pool *pool)
{
	int ret = twq_with_hold(pool, twq_start_timer_thread) ?:
			  twq_with_hold(pool, twq_io_start_rings);

	twq_lock_pool(pool);
	if (!ret)
		twq_io_of(pool)->calls_back_on_ring = true;
	twq_unlock_pool(pool);
	return ret;
}

#endif
