/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The io_uring engine. It is a header because it works inside the core's locks.
 *
 * The kernel cancels a request when the thread that submitted it exits, and
 * workers retire. So the ring belongs to a thread of its own, which starts on
 * first use and stays until the pool is destroyed.
 */
#ifndef TWQ_USER_URING_H
#define TWQ_USER_URING_H

#include <poll.h>
#include <semaphore.h>

#include <twq/core/external.h>

#include "request.h"

#define TWQ_URING_ENTRIES 256
#define TWQ_URING_BATCH 32

/* B is the pool's lock. What has no letter is constant, or the ring thread's alone. */
struct twq_uring {
	struct twq_engine engine;
	struct twq_pool *pool;
	int status; /* not 0: there is no ring and no thread, for this reason */
	pthread_t thread;
	sem_t started;
	int doorbell; /* an eventfd that the ring polls */
	bool doorbell_armed;
	bool asleep; /* B */
	bool quitting; /* B */
	struct io_uring ring;
	struct twq_list in_flight;
};

static void twq_uring_notify(struct twq_engine *engine)
{
	struct twq_uring *uring = container_of(engine, struct twq_uring, engine);

	if (uring->asleep) {
		uring->asleep = false;
		eventfd_write(uring->doorbell, 1);
	}
}

static struct io_uring_sqe *twq_uring_sqe(struct twq_uring *uring)
{
	struct io_uring_sqe *sqe;

	while (!(sqe = io_uring_get_sqe(&uring->ring)))
		io_uring_submit(&uring->ring);
	return sqe;
}

static void twq_uring_issue(struct twq_uring *uring, struct twq_task *task)
{
	struct io_uring_sqe *sqe = twq_uring_sqe(uring);
	struct twq_io *io = task->arg;

	io->cancel_sent = false;
	twq_io_fill_sqe(io, sqe);
	io_uring_sqe_set_data(sqe, task);
	twq_list_append(&uring->in_flight, &task->at.link);
}

/*
 * A cancel cannot hit a later use of the same task: the kernel handles entries
 * in order, and that use is queued behind it.
 */
static void twq_uring_review(struct twq_uring *uring)
{
	for (struct twq_link *link = uring->in_flight.first; link; link = link->next) {
		struct twq_task *task = twq_task_of_link(link);
		struct twq_io *io = task->arg;
		struct io_uring_sqe *sqe;

		if (io->cancel_sent ||
		    !twq_external_must_stop(uring->pool, task, twq_io_is_endless))
			continue;
		io->cancel_sent = true;
		sqe = twq_uring_sqe(uring);
		io_uring_prep_cancel(sqe, task, 0);
		io_uring_sqe_set_data(sqe, NULL);
	}
}

static void twq_uring_arm_doorbell(struct twq_uring *uring)
{
	struct io_uring_sqe *sqe = twq_uring_sqe(uring);
	eventfd_t rings;

	eventfd_read(uring->doorbell, &rings);
	io_uring_prep_poll_add(sqe, uring->doorbell, POLLIN);
	io_uring_sqe_set_data(sqe, uring);
	uring->doorbell_armed = true;
}

/* Needs the pool locked. Only a request's own completion ends it, never its cancel's. */
static void twq_uring_reap(struct twq_uring *uring)
{
	struct io_uring_cqe *cqes[TWQ_URING_BATCH];
	unsigned int count = io_uring_peek_batch_cqe(&uring->ring, cqes, ARRAY_SIZE(cqes));

	for (unsigned int i = 0; i < count; i++) {
		struct twq_task *task = io_uring_cqe_get_data(cqes[i]);
		long result = cqes[i]->res;

		if ((void *)task == uring) {
			uring->doorbell_armed = false;
		} else if (task) {
			if (result == -EINTR && ((struct twq_io *)task->arg)->cancel_sent)
				result = -ECANCELED;
			twq_list_remove(&uring->in_flight, &task->at.link);
			twq_external_finish(uring->pool, task, result);
		}
	}
	io_uring_cq_advance(&uring->ring, count);
}

/* One turn of the ring thread; false when it is to exit. */
static bool twq_uring_turn(struct twq_uring *uring)
{
	struct twq_pool *pool = uring->pool;
	struct twq_task *batch[TWQ_URING_BATCH];
	bool review, asleep, quitting;
	unsigned int count = 0;

	/* Before the look at the outbox, as it wipes out earlier rings. */
	if (!uring->doorbell_armed)
		twq_uring_arm_doorbell(uring);

	twq_lock_pool(pool);
	uring->asleep = false;
	twq_uring_reap(uring);
	while (count < ARRAY_SIZE(batch) && (batch[count] = twq_external_collect(pool)))
		count++;
	review = pool->external.review;
	pool->external.review = false;
	quitting = uring->quitting;
	asleep = !count && uring->doorbell_armed;
	uring->asleep = asleep;
	twq_unlock_pool(pool);

	for (unsigned int i = 0; i < count; i++)
		twq_uring_issue(uring, batch[i]);
	if (review)
		twq_uring_review(uring);
	if (quitting)
		return false;
	if (asleep)
		io_uring_submit_and_wait(&uring->ring, 1);
	else
		io_uring_submit_and_get_events(&uring->ring);
	return true;
}

static int twq_uring_open(struct twq_uring *uring)
{
	int ret = io_uring_queue_init(TWQ_URING_ENTRIES, &uring->ring,
				      IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN);

	/* Those flags came with Linux 6.1. */
	if (ret == -EINVAL)
		ret = io_uring_queue_init(TWQ_URING_ENTRIES, &uring->ring, 0);
	if (ret)
		return ret;
	uring->doorbell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (uring->doorbell >= 0)
		return 0;
	ret = -errno;
	io_uring_queue_exit(&uring->ring);
	return ret;
}

static void *twq_uring_main(void *arg)
{
	struct twq_uring *uring = arg;
	char name[TWQ_THREAD_NAME_SIZE];
	int status = twq_uring_open(uring);

	uring->status = status;
	sem_post(&uring->started);
	if (status)
		return NULL;
	twq_name_thread(name, twq_pool_name(uring->pool), "io");
	pthread_setname_np(pthread_self(), name);
	while (twq_uring_turn(uring))
		;
	io_uring_queue_exit(&uring->ring);
	close(uring->doorbell);
	return NULL;
}

static void twq_uring_destroy(struct twq_engine *engine)
{
	struct twq_uring *uring = container_of(engine, struct twq_uring, engine);

	if (!uring->status) {
		twq_lock_pool(uring->pool);
		uring->quitting = true;
		twq_uring_notify(engine);
		twq_unlock_unchanged(uring->pool);
		pthread_join(uring->thread, NULL);
	}
	sem_destroy(&uring->started);
	twq_free(uring);
}

static struct twq_engine *twq_uring_create(struct twq_pool *pool)
{
	struct twq_uring *uring = twq_alloc(sizeof(*uring));

	if (!uring)
		return NULL;
	uring->engine = (struct twq_engine){ twq_uring_notify, twq_uring_destroy };
	uring->pool = pool;
	sem_init(&uring->started, 0, 0);
	if (twq_spawn(&uring->thread, twq_uring_main, uring, 0)) {
		twq_free(uring);
		return NULL;
	}
	while (sem_wait(&uring->started))
		;
	if (uring->status)
		pthread_join(uring->thread, NULL);
	return &uring->engine;
}

static struct twq_uring *twq_uring_of(struct twq_pool *pool)
{
	struct twq_engine *engine = twq_load_acquire(&pool->external.engine);

	if (!engine) {
		twq_mutex_lock(&pool->mutex);
		engine = twq_load_acquire(&pool->external.engine) ?: twq_uring_create(pool);
		twq_attach_engine(pool, engine);
		twq_mutex_unlock(&pool->mutex);
	}
	return engine ? container_of(engine, struct twq_uring, engine) : NULL;
}

int twq_io_status(struct twq_pool *pool)
{
	struct twq_uring *uring = twq_uring_of(pool);

	return uring ? uring->status : -ENOMEM;
}

int twq_io_submit(struct twq_pool *pool, struct twq_io *io)
{
	struct twq_uring *uring;

	if (!io || !io->task.fn || io->offset < TWQ_IO_CURRENT)
		return -EINVAL;
	uring = twq_uring_of(pool);
	if (!uring)
		return -ENOMEM;
	return twq_submit_external(pool, &io->task, uring->status ? TWQ_WORKERS : TWQ_ENGINE);
}

bool twq_io_must_stop(struct twq_io *io)
{
	return twq_external_must_stop(twq_current_frame()->pool, &io->task, twq_io_is_endless);
}

#endif
