/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A sleep that a timeout, a request to stop or a deadlock can cut short. */
#ifndef TWQ_CORE_TASK_SLEEP_H
#define TWQ_CORE_TASK_SLEEP_H

#include <twq/core/task/frame.h>

/* When a wait gives up. With only a deadline, nothing else interrupts it. */
struct twq_wait {
	int64_t deadline;
	enum twq_signals signals;
	const struct twq_frame *frame; /* whose stop request ends it; may be NULL */
	const bool *deadlocked; /* see task/stall.h; may be NULL */
	const void *key; /* what wakes it, if not the argument of its condition */
};

static struct twq_wait twq_wait_for(int64_t timeout, enum twq_signals signals)
{
	struct twq_frame *frame = twq_current_frame();

	if (twq_active_run(frame) && frame->run->signals == TWQ_INTERRUPTIBLE)
		signals = TWQ_INTERRUPTIBLE;
	return (struct twq_wait){ twq_deadline(timeout), signals, frame, NULL, NULL };
}

/* Returns 0 while the wait may go on, and then -EINTR, -EDEADLK or -ETIMEDOUT. */
static int twq_wait_check(const struct twq_wait *wait)
{
	if (twq_frame_must_stop(wait->frame) ||
	    (wait->signals == TWQ_INTERRUPTIBLE && twq_signal_pending()))
		return -EINTR;
	if (wait->deadlocked && twq_load(wait->deadlocked))
		return -EDEADLK;
	return twq_has_passed(wait->deadline) ? -ETIMEDOUT : 0;
}

/* Parks until another thread clears @flag and unparks @parker, or the wait gives up. */
static int twq_park_while(const unsigned int *flag, struct twq_parker *parker,
			  const struct twq_wait *wait)
{
	/* Pairs with the release that clears it, and so shows what the waker did before. */
	while (twq_load_acquire(flag)) {
		int ret = twq_wait_check(wait);

		if (ret)
			return ret;
		twq_park(parker, wait->deadline, wait->signals);
	}
	return 0;
}

/* Waits until @must_wait(@key) is false. Whoever makes it so calls twq_wake_waiters(@key). */
static int twq_wait_on(void *key, bool (*must_wait)(void *key), const struct twq_wait *wait)
{
	struct twq_parker spare;
	struct twq_waiter waiter = {
		.key = wait->key ?: key,
		.parker = twq_choose_parker(twq_current_frame(), &spare),
	};
	bool unmet;
	int ret = 0;

	twq_might_sleep();
	do {
		twq_waiter_add(&waiter);
		unmet = must_wait(key);
		if (unmet)
			ret = twq_park_while(&waiter.waiting, waiter.parker, wait);
		twq_waiter_remove(&waiter);
	} while (unmet && !ret && must_wait(key));
	return ret && must_wait(key) ? ret : 0;
}

/* Sleeps for nothing but the end of @wait, and returns what ended it. */
static int twq_sleep_through(const struct twq_wait *wait)
{
	struct twq_parker spare;
	unsigned int always = 1;

	return twq_park_while(&always, twq_choose_parker(twq_current_frame(), &spare), wait);
}

#endif
