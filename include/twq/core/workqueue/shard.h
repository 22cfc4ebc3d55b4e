/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The end of every change to a shard, which sees to it that its pool and its timer are told. */
#ifndef TWQ_CORE_WORKQUEUE_SHARD_H
#define TWQ_CORE_WORKQUEUE_SHARD_H

#include <twq/core/submit/submit.h>
#include <twq/core/workqueue/item.h>

/* How often the watchdog looks at a shard whose work waits with no worker idle. */
#define TWQ_WATCHDOG_NS (10 * TWQ_MSEC)

/* twq_execute() from any context. */
static inline int twq_execute_anywhere(struct twq_pool *pool, twq_fn fn, void *arg)
{
	struct twq_entry entry = { fn, arg };

	if (twq_submit_on_credit(pool, entry))
		return 0;
	return twq_submit_without_credit(pool, entry,
					 &(struct twq_options){ .atomic = TWQ_HAS_ATOMIC_CONTEXT });
}

static void twq_shard_timer_fired(struct twq_pool *pool __always_unused, struct twq_timer *timer,
				  struct twq_deferred *later)
{
	twq_defer_action(later, &container_of(timer, struct twq_shard, timer)->expiry);
}

static noinline void twq_arm_shard_timer(struct twq_shard *shard, int64_t time)
{
	struct twq_pool *timers = twq_workqueues.timers;
	int64_t deadline = twq_deadline(time - twq_jiffy_time());
	struct twq_deferred later;

	shard->alarm = time;
	twq_begin(timers, &later);
	later.atomic = TWQ_HAS_ATOMIC_CONTEXT;
	if (shard->timer.fire)
		twq_timer_disarm(timers, &shard->timer);
	twq_timer_arm(timers, &shard->timer, deadline, twq_shard_timer_fired);
	twq_commit(timers, &later);
}

/* The timer is only ever brought forward, so most delays and every cancel leave it alone. */
static inline void twq_set_shard_alarm(struct twq_shard *shard, int64_t time)
{
	twq_assert_held(&shard->lock);
	if (unlikely(time < shard->alarm))
		twq_arm_shard_timer(shard, time);
}

/* Without an idle worker a runner may never start, so the watchdog must look. */
static inline void twq_watch_shard(struct twq_shard *shard)
{
	twq_assert_held(&shard->lock);
	if (shard->workers > shard->runners || shard->watch_time != TWQ_FOREVER ||
	    shard->is_softirq)
		return;
	shard->watch_time = twq_jiffy_time() + TWQ_WATCHDOG_NS;
	shard->watched_starts = shard->starts;
	twq_set_shard_alarm(shard, shard->watch_time);
}

/* The watchdog, which is looking already since there is no worker, will try again. */
static void twq_lose_runner(struct twq_shard *shard)
{
	twq_lock(&shard->lock);
	shard->lost_runner = true;
	twq_unlock(&shard->lock);
}

static noinline void twq_send_runner(struct twq_shard *shard)
{
	if (shard->is_softirq)
		twq_shell_raise_softirq(shard->group, shard->kind & TWQ_KIND_HIGHPRI);
	else if (twq_execute_anywhere(shard->pool, shard->run, shard))
		twq_lose_runner(shard);
}

/* Returns whether the caller is to call twq_send_runner(), once it has unlocked the shard. */
static inline bool twq_update_shard(struct twq_shard *shard)
{
	twq_assert_held(&shard->lock);
	if (!shard->ready.first)
		return false;
	twq_watch_shard(shard);
	if (shard->has_runner)
		return false;
	shard->has_runner = true;
	return true;
}

/* Ends a change, and unlocks the shard. Any of its queues and items may be gone from then on. */
static __always_inline void twq_commit_shard(struct twq_shard *shard, struct twq_wakeups *wakeups)
{
	bool sends = twq_update_shard(shard);

	twq_unlock(&shard->lock);
	twq_wakeups_deliver(wakeups);
	if (sends)
		twq_send_runner(shard);
}

#endif
