/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the calling thread is doing for which pool, and its interruptible sleep. */
#ifndef TWQ_CORE_FRAME_H
#define TWQ_CORE_FRAME_H

#include <twq/core/lib/time.h>
#include <twq/core/pool.h>

static struct twq_frame *twq_current_frame(void)
{
	struct twq_context *context = twq_context_top();

	return context ? container_of(context, struct twq_frame, context) : NULL;
}

/* The calling thread's innermost frame in @pool, if it has one. */
static struct twq_frame *twq_frame_in(const struct twq_pool *pool)
{
	struct twq_frame *frame = twq_current_frame();

	while (frame && frame->pool != pool)
		frame = frame->outer;
	return frame;
}

static bool twq_is_worker_of(const struct twq_pool *pool)
{
	struct twq_frame *frame = twq_frame_in(pool);

	return frame && frame->worker && !frame->worker->retired;
}

struct twq_pool *twq_current_pool(void)
{
	struct twq_frame *frame = twq_current_frame();

	return frame ? frame->pool : NULL;
}

struct twq_task *twq_current_task(void)
{
	struct twq_frame *frame = twq_current_frame();

	return frame && !frame->in_callback ? twq_entry_task(frame->entry) : NULL;
}

unsigned int twq_current_worker(void)
{
	struct twq_frame *frame = twq_current_frame();

	return frame && frame->worker ? frame->worker->number : 0;
}

void **twq_worker_data(void)
{
	struct twq_frame *frame = twq_current_frame();

	return frame && frame->worker ? &frame->worker->data : NULL;
}

static struct twq_frame *twq_frame_of_link(struct twq_link *link)
{
	return container_of(link, struct twq_frame, link);
}

/* A stop request unparks the thread's frame, so a wait inside a frame must park there. */
static struct twq_parker *twq_choose_parker(struct twq_frame *frame, struct twq_parker *spare)
{
	if (frame)
		return frame->parker;
	twq_parker_init(spare);
	return spare;
}

static void twq_frame_push(struct twq_frame *frame, struct twq_pool *pool)
{
	struct twq_frame *kin = twq_frame_in(pool);

	if (kin) {
		frame->worker = kin->worker;
		frame->thread_id = kin->thread_id;
	}
	frame->pool = pool;
	frame->outer = twq_current_frame();
	frame->depth = frame->outer ? frame->outer->depth + 1 : 0;
	frame->must_not_wait |= frame->outer && frame->outer->must_not_wait;
	frame->parker = twq_choose_parker(frame->outer, &frame->own_parker);
	twq_context_push(&frame->context);
}

/* Needs the pool locked. The pool cannot terminate until the thread leaves. */
static void twq_frame_enter(struct twq_frame *frame, struct twq_pool *pool)
{
	twq_frame_push(frame, pool);
	twq_list_append(&pool->frames, &frame->link);
}

/* Needs the pool locked. */
static void twq_frame_leave(struct twq_frame *frame)
{
	twq_list_remove(&frame->pool->frames, &frame->link);
	twq_context_pop(&frame->context);
}

static bool twq_frame_must_stop(const struct twq_frame *frame)
{
	const struct twq_task *task;

	if (!frame || frame->in_callback)
		return false;
	if (frame->serves_outer && twq_frame_must_stop(frame->outer))
		return true;
	task = twq_entry_task(frame->entry);
	return twq_pool_state(frame->pool) >= TWQ_STOP || (task && twq_load(&task->stop)) ||
	       (frame->signals == TWQ_INTERRUPTIBLE && twq_signal_pending());
}

bool twq_should_stop(void)
{
	return twq_frame_must_stop(twq_current_frame());
}

/* When a wait gives up. */
struct twq_patience {
	int64_t deadline;
	enum twq_signals signals;
	const struct twq_frame *frame; /* whose stop request ends it; may be NULL */
	const bool *deadlocked; /* see stall.h; may be NULL */
};

static struct twq_patience twq_patience(int64_t timeout, enum twq_signals signals)
{
	struct twq_frame *frame = twq_current_frame();

	if (frame && frame->signals == TWQ_INTERRUPTIBLE)
		signals = TWQ_INTERRUPTIBLE;
	return (struct twq_patience){ twq_deadline(timeout), signals, frame, NULL };
}

/* Returns 0 while there is patience left, then -EINTR, -EDEADLK or -ETIMEDOUT. */
static int twq_patience_check(const struct twq_patience *patience)
{
	if (twq_frame_must_stop(patience->frame) ||
	    (patience->signals == TWQ_INTERRUPTIBLE && twq_signal_pending()))
		return -EINTR;
	if (patience->deadlocked && twq_load(patience->deadlocked))
		return -EDEADLK;
	return twq_has_passed(patience->deadline) ? -ETIMEDOUT : 0;
}

/* Parks until another thread clears @flag and unparks @parker, or patience runs out. */
static int twq_park_while(const unsigned int *flag, struct twq_parker *parker,
			  const struct twq_patience *patience)
{
	/* Pairs with the release that clears it, and so shows what the waker did before. */
	while (twq_load_acquire(flag)) {
		int ret = twq_patience_check(patience);

		if (ret)
			return ret;
		twq_park(parker, patience->deadline, patience->signals);
	}
	return 0;
}

int twq_sleep(int64_t duration_ns)
{
	struct twq_patience patience = twq_patience(duration_ns, TWQ_UNINTERRUPTIBLE);
	struct twq_parker spare;
	unsigned int always = 1;
	int ret =
		twq_park_while(&always, twq_choose_parker(twq_current_frame(), &spare), &patience);

	return ret == -ETIMEDOUT ? 0 : ret;
}

/* Lets a thread of any priority run. */
static void twq_sleep_briefly(void)
{
	struct twq_parker parker;

	twq_parker_init(&parker);
	twq_park(&parker, twq_deadline(TWQ_USEC), TWQ_UNINTERRUPTIBLE);
}

#endif
