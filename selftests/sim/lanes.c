// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Lanes, with each answer checked. They are on the heap, so that a late touch shows. */
#include "model.h"

struct lane lanes[LANES];
unsigned int lane_count;

/* Returns NULL if there are as many as there can be, or if memory runs out. */
struct lane *lane_new(struct pool *pool, unsigned int limit, unsigned int capacity,
		      unsigned int flags)
{
	struct activity call = { .name = "twq_lane_init" };
	struct lane *lane = &lanes[lane_count];
	struct twq_lane *twq;
	int ret;

	if (lane_count == LANES)
		return NULL;
	sim_note("lane %u: limit %u, capacity %u, flags %u", lane_count, limit, capacity, flags);
	lane_count++;
	*lane = (struct lane){ .pool = pool,
			       .limit = limit,
			       .most_limit = limit,
			       .capacity = capacity,
			       .by_priority = flags & TWQ_BY_PRIORITY };
	twq = sim_alloc(sizeof(*twq), 0xa5);
	ret = calling(&call, twq_lane_init(twq, pool->twq, limit, capacity, flags));
	expect(!ret || (ret == -ENOMEM && sim.faults), "twq_lane_init gives %s", answer_name(ret));
	if (ret) {
		sim_free(twq);
		return NULL;
	}
	lane->twq = twq;
	return lane;
}

/* One change at a time, so that the model knows which was the last. */
void lane_set_limit(struct lane *lane, unsigned int limit)
{
	struct activity call = { .name = "twq_lane_set_limit" };

	if (lane->limit_since == NOT_YET)
		return;
	sim_note("lane %td: limit %u", lane - lanes, limit);
	lane->limit_since = NOT_YET;
	lane->most_limit = max(lane->most_limit, limit);
	expect(calling(&call, twq_lane_set_limit(lane->twq, limit)) == (limit ? 0 : -EINVAL),
	       "twq_lane_set_limit misjudges %u", limit);
	lane->limit = limit ?: lane->limit;
	lane->limit_since = model_tick();
}

void lane_pause(struct lane *lane, bool paused)
{
	struct activity call = { .name = "twq_lane_pause" };

	if (lane->paused_since == NOT_YET)
		return;
	sim_note("lane %td: %s", lane - lanes, paused ? "pause" : "go on");
	lane->paused_since = NOT_YET;
	lane->was_paused |= paused;
	calling(&call, (twq_lane_pause(lane->twq, paused), 0));
	/* A pause may come too late for a destroy of the pool. */
	lane->paused = paused && (!lane->pool->destroying || lane->twq->paused);
	lane->paused_since = model_tick();
	sim_unblock(lane);
}

static bool is_in_lane(const struct job *job, const struct lane *lane)
{
	return job->life.lane == lane && job_is_pending(job) && job->life.placed;
}

/* Whether @first must have got its turn before @second did. */
static bool is_ahead(const struct lane *lane, const struct job *first, const struct job *second)
{
	const struct life *life = &first->life;
	int lead = lane->by_priority ? life->priority - second->life.priority : 0;
	/* With one turn, @second cannot have got it before the last run there returned. */
	uint64_t earliest_turn = max(second->life.offered, lane->most_limit == 1 ? lane->left : 0);

	if (life->inputs.jobs || life->delay || job_may_be_cancelled(first))
		return false;
	return lead >= 0 && life->placed < (lead ? earliest_turn : second->life.offered);
}

/* The first run of a life begins. */
void lane_check_turn(const struct job *job)
{
	const struct lane *lane = job->life.lane;
	uint64_t offered = job->life.offered;
	unsigned int limit = lane->limit_since < offered ? lane->limit : lane->most_limit;
	unsigned int started = 0, ahead = 0;

	expect(!lane->paused || lane->paused_since > offered, "job %u gets a turn in a paused lane",
	       job->id);
	for_each_job(other) {
		if (other == job || other->life.lane != lane || !job_is_pending(other))
			continue;
		/* A turn is passed on just before the task is seen to end. */
		if (other->life.runs)
			started += other->running || (other->life.owes_run && !other->deadline &&
						      !job_may_be_cancelled(other));
		else
			ahead += other->life.placed && !other->deadline &&
				 is_ahead(lane, other, job);
	}
	expect(started < limit, "job %u runs beside %u others, where the limit is %u", job->id,
	       started, limit);
	expect(started + ahead < limit, "job %u gets its turn out of order", job->id);
}

/* Reading its counters would close the pool's local queues, and so change the run. */
static bool may_look_at(const struct lane *lane)
{
	return !lane->closing && !(lane->pool->twq && has_local_queues(lane->pool));
}

void lanes_look(void)
{
	for_each_lane(lane) {
		struct twq_lane_counts now;

		if (!may_look_at(lane))
			continue;
		observe((twq_lane_stats(lane->twq, &now), 0));
		expect(now.submitted == now.ended + now.active + now.waiting &&
			       now.submitted >= lane->taken &&
			       now.submitted <= lane->taken + lane->submitters &&
			       now.ended >= lane->last.ended,
		       "a lane's counters do not add up");
		expect(now.active <= lane->most_limit && now.waiting <= lane->capacity,
		       "a lane has %u active and %u waiting", now.active, now.waiting);
		lane->last = now;
	}
}

static void check_lane_at_rest(struct lane *lane)
{
	const struct twq_lane_counts *stats = &lane->last;
	unsigned int pending = 0, ready = 0;

	for_each_job(job) {
		if (!is_in_lane(job, lane))
			continue;
		pending++;
		ready += job->life.runs ||
			 !(job->life.inputs.jobs || job->life.delay || job_may_be_cancelled(job));
	}
	expect(stats->active + stats->waiting >= pending, "a lane has lost count of a task");
	expect(stats->paused || stats->active >= min(ready, stats->limit),
	       "a task waits for a turn that is free");
	if (lane->submitters)
		return;
	expect(stats->active + stats->waiting == pending && stats->submitted == lane->taken,
	       "a lane counts %lu tasks and %u pending, but there are %lu and %u", stats->submitted,
	       stats->active + stats->waiting, lane->taken, pending);
	expect(stats->rejected <= lane->refused && stats->rejected >= lane->found_full,
	       "a lane counts %lu refusals", stats->rejected);
}

void lanes_check_at_rest(void)
{
	lanes_look();
	for_each_lane(lane) {
		if (may_look_at(lane))
			check_lane_at_rest(lane);
	}
}

/* A paused lane that is left to the program to go on with, or NULL. */
struct lane *paused_lane(void)
{
	for_each_lane(lane) {
		if (lane->paused && !lane->closing && !lane->pool->destroying)
			return lane;
	}
	return NULL;
}

/* If it would deadlock, the lane stays, and must be destroyed again. */
void lane_destroy(struct lane *lane)
{
	struct activity call = { .name = "twq_lane_destroy" };
	int ret;

	sim_note("lane %td: destroy", lane - lanes);
	lane->closing = true;
	/* The rescuer may be on its way out of a call. */
	while (lane->paused_since == NOT_YET)
		sim_block(lane, TWQ_FOREVER);
	ret = calling(&call, twq_lane_destroy(lane->twq));
	expect(!ret || (ret == -EDEADLK && innermost_frame()), "twq_lane_destroy gives %s",
	       answer_name(ret));
	if (ret)
		return;
	for_each_job(job)
		expect(job->life.lane != lane || !job->running, "job %u outlives its lane",
		       job->id);
	sim_free(lane->twq);
	lane->twq = NULL;
}
