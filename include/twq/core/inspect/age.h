/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * How long tasks have waited and run. The hot path reads no clock for this. Instead each look at a
 * pool notes what it sees, and a later one knows that what is still there is at least that old.
 */
#ifndef TWQ_CORE_INSPECT_AGE_H
#define TWQ_CORE_INSPECT_AGE_H

#include <twq/core/layers.h>
#include <twq/core/task/run.h>

/* Whether the runnable task that has @ahead others before it was there at @sighting. */
static bool twq_was_sighted(const struct twq_pool *pool, const struct twq_sighting *sighting,
			    unsigned int ahead)
{
	return twq_runnable(pool) - ahead > twq_queue_arrivals(pool) - sighting->arrivals;
}

static int64_t twq_time_waited(struct twq_pool *pool, unsigned int ahead, int64_t now)
{
	const struct twq_history *history = &twq_layers_of(pool)->history;

	for (unsigned int i = 0; i < history->sightings && ahead < twq_runnable(pool); i++) {
		if (twq_was_sighted(pool, &history->sighting[i], ahead))
			return now - history->sighting[i].time;
	}
	return 0;
}

static void twq_note_queue(struct twq_pool *pool, int64_t now)
{
	struct twq_history *history = &twq_layers_of(pool)->history;
	struct twq_sighting latest = { twq_queue_arrivals(pool), now };
	unsigned int kept = 0;

	/* When they are all still of use, it is the latest that gives way. */
	for (unsigned int i = 0; i < history->sightings && kept < ARRAY_SIZE(history->sighting) - 1;
	     i++) {
		if (twq_was_sighted(pool, &history->sighting[i], 0))
			history->sighting[kept++] = history->sighting[i];
	}
	if (twq_runnable(pool) &&
	    (!kept || history->sighting[kept - 1].arrivals != latest.arrivals))
		history->sighting[kept++] = latest;
	history->sightings = kept;
}

/* A run without a date gets this one. */
static int64_t twq_time_run(struct twq_run *run, int64_t now)
{
	if (!run->dated)
		run->coarse_start = now;
	run->dated = true;
	return now - min(run->coarse_start, now);
}

static int64_t twq_longest_run(struct twq_pool *pool, int64_t now)
{
	int64_t longest = 0;

	twq_for_each(link, twq_runs(pool)) {
		struct twq_run *run = container_of(link, struct twq_run, link);

		if (run->active)
			longest = max(longest, twq_time_run(run, now));
	}
	return longest;
}

/* Whether tasks wait for others to finish, as opposed to a time, an event or the end of a suspend. */
static inline bool twq_tasks_wait(const struct twq_pool *pool)
{
	return (twq_queued(pool) || twq_queue_overflows(pool) ||
		(twq_held(pool, TWQ_HOLD_TURN) > twq_outside_waits(pool) &&
		 twq_busy_workers(pool))) &&
	       !twq_is_paused(pool);
}

/* Takes a look. Returns whether tasks have waited, and none has finished, for the stall setting. */
static bool twq_note_progress(struct twq_pool *pool, int64_t now)
{
	struct twq_history *history = &twq_layers_of(pool)->history;
	unsigned int progress = twq_ended(pool, TWQ_TASK_DONE) + twq_ended(pool, TWQ_TASK_FAILED) +
				twq_layers_of(pool)->local.completed;

	twq_assert_locked(pool);
	twq_note_queue(pool, now);
	if (!history->has_waited || history->progress != progress) {
		history->progress = progress;
		history->waiting_since = now;
		history->is_logged = false;
	}
	history->has_waited = twq_tasks_wait(pool);
	return history->has_waited && pool->config.stall_ns &&
	       now - history->waiting_since >= pool->config.stall_ns;
}

#endif
