/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The stall setting: logging, once for each episode, that tasks wait and none finishes. */
#ifndef TWQ_CORE_WATCH_STALL_H
#define TWQ_CORE_WATCH_STALL_H

#include <twq/core/inspect/report.h>
#include <twq/core/watch/check.h>

static void twq_log_stall(struct twq_pool *pool, struct twq_callback *callback __always_unused)
{
	twq_log_activity(pool, "stalled");
}

static void twq_check_stall(struct twq_pool *pool, struct twq_timer *timer __always_unused,
			    struct twq_deferred *later)
{
	struct twq_layers *layers = twq_layers_of(pool);
	int64_t now = twq_coarse_now();

	layers->stall_check.is_under_way = false;
	twq_longest_run(pool, now);
	if (twq_note_progress(pool, now) && !layers->history.is_logged) {
		layers->history.is_logged = true;
		twq_defer_callback(pool, later, twq_log_stall);
	}
}

static inline void twq_run_watchdog(struct twq_watchdog *watchdog)
{
	struct twq_pool *pool = &container_of(watchdog, struct twq_layers, watchdog)->pool;
	struct twq_deferred later;

	twq_begin(pool, &later);
	twq_check_stall(pool, NULL, &later);
	twq_commit(pool, &later);
}

/* Arms the check if tasks wait. Returns true if it has to hear of the first that does. */
static inline bool twq_update_stall_check(struct twq_pool *pool, struct twq_deferred *later)
{
	struct twq_layers *layers = twq_layers_of(pool);
	int64_t stall = pool->config.stall_ns, now, delay;

	if (!stall || layers->stall_check.is_under_way || twq_is_stopped(pool))
		return false;
	if (!twq_tasks_wait(pool))
		return true;
	now = twq_coarse_now();
	twq_note_progress(pool, now);
	/* A stall that has lasted is unlikely to end in the next moment. */
	stall = max(stall, now - layers->history.waiting_since);
	delay = min(max(stall >> 2, TWQ_MSEC), TWQ_SEC);
	layers->stall_check.is_under_way = twq_watchdog_arm(&layers->watchdog, delay);
	if (!layers->stall_check.is_under_way)
		twq_arm_check(pool, &layers->stall_check, delay, twq_check_stall, later);
	return false;
}

#endif
