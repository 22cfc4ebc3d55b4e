/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Keeping out of other threads' way. Nothing here bears on correctness: a worker that
 * pauses counts as a searcher, and comes back within microseconds of being needed.
 */
#ifndef TWQ_CORE_PACE_H
#define TWQ_CORE_PACE_H

#include <twq/core/pool.h>

/* A yield that stalls the pool for this long has lost a time slice to some other thread. */
#define TWQ_COSTLY_YIELD_NS TWQ_MSEC
/* Bans on yielding count in ticks of about a millisecond. */
#define TWQ_BAN_TICK_SHIFT 20
#define TWQ_LONGEST_BAN 512U
#define TWQ_PROBATION 8U

/* So many tasks in a row mean a flood, in which a worker that runs dry lets a batch build up. */
#define TWQ_FLOOD_STREAK 4
#define TWQ_FLOOD_PAUSE_NS (4 * TWQ_USEC)

/* A worker reviews its pace after so many tasks in a row; after trials in vain, up to the most. */
#define TWQ_REVIEW_STREAK 16U
#define TWQ_MOST_REVIEW_STREAK 8192U
/* Tasks that end further apart than this are worth sharing, wherever the CPUs are. */
#define TWQ_CROWDED_NS 400
#define TWQ_FIRST_ASIDE_NS (3 * TWQ_USEC)
#define TWQ_NEXT_ASIDE_NS (12 * TWQ_USEC)

/* Needs no lock. Whether a worker is idle, and no more than the queue has ended since @finished. */
static bool twq_has_stalled(struct twq_pool *pool, unsigned int finished)
{
	return twq_load(&pool->out.finished) - finished <= twq_load(&pool->room) &&
	       (twq_load(&pool->searchers) || twq_ring_looks_empty(&pool->ring));
}

/* Needs no lock. One costly yield may be chance; each that follows hard on a ban makes a longer one. */
static void twq_ban_yields(struct twq_pool *pool, unsigned int start, unsigned int end)
{
	unsigned int length = twq_load(&pool->yield_ban.length);
	int since_ban = (int)(start - twq_load(&pool->yield_ban.end));

	/* Another thread has seen the same stall. */
	if (since_ban < 0 && since_ban > -2 * (int)TWQ_LONGEST_BAN)
		return;
	length = (unsigned int)since_ban <= TWQ_PROBATION ?
			 min(4 * length + TWQ_PROBATION, TWQ_LONGEST_BAN) :
			 0;
	twq_store(&pool->yield_ban.length, length);
	twq_store(&pool->yield_ban.end, end + length);
}

/* Needs no lock. Lets a thread that shares this CPU run; false if that has proved costly. */
static bool twq_yield_if_cheap(struct twq_pool *pool)
{
	unsigned int finished = twq_load(&pool->out.finished);
	int64_t start = twq_now(), end;
	unsigned int tick = start >> TWQ_BAN_TICK_SHIFT;

	if (twq_load(&pool->yield_ban.end) - tick - 1 < TWQ_LONGEST_BAN)
		return false;
	twq_yield();
	end = twq_now();
	if (end - start >= TWQ_COSTLY_YIELD_NS && twq_has_stalled(pool, finished))
		twq_ban_yields(pool, tick, end >> TWQ_BAN_TICK_SHIFT);
	return true;
}

/* Keeps off the pool's cache lines, and gives the CPU to a thread that wants it. */
static void twq_pause(struct twq_pool *pool, int64_t duration)
{
	int64_t deadline = twq_deadline(duration);

	twq_yield_if_cheap(pool);
	while (!twq_has_passed(deadline))
		twq_cpu_relax();
}

/*
 * Needs the out-lock. Whether a worker that has just come free is to stand aside.
 *
 * Workers that take turns at very short tasks spend their time passing the locks'
 * cache lines to and fro, and one alone can be several times as fast.
 */
static noinline bool twq_is_crowded(struct twq_pool *pool, struct twq_worker *worker)
{
	struct twq_pace *pace = &worker->pace;
	unsigned int tasks = pool->out.finished - pace->finished;
	bool shared = tasks > TWQ_REVIEW_STREAK + TWQ_REVIEW_STREAK / 4 && pool->out.busy;
	int64_t since = pace->time;

	pace->countdown = TWQ_REVIEW_STREAK;
	pace->finished = pool->out.finished;
	pace->time = shared && twq_has_other_cpus() ? twq_now() : 0;
	if (!since || !pace->time || twq_load(&pool->searchers))
		return false;
	pace->task_ns = (int64_t)twq_divide(pace->time - since, tasks) + 1;
	pace->stands_aside = pace->task_ns <= TWQ_CROWDED_NS;
	return pace->stands_aside;
}

/* Needs no lock. Returns once the other workers are slower without this one than they were with it. */
static void twq_stand_aside(struct twq_pool *pool, struct twq_pace *pace)
{
	int64_t pause = TWQ_FIRST_ASIDE_NS;

	for (;; pause = TWQ_NEXT_ASIDE_NS) {
		unsigned int finished = twq_load(&pool->out.finished);
		int64_t start = twq_now();

		twq_pause(pool, pause);
		twq_between_tasks();
		finished = twq_load(&pool->out.finished) - finished;
		if (finished * (pace->task_ns + pace->task_ns / 8) < twq_now() - start)
			break;
	}
	pace->patience = pause == TWQ_NEXT_ASIDE_NS ? 0 :
						      min(2 * pace->patience + TWQ_REVIEW_STREAK,
							  TWQ_MOST_REVIEW_STREAK);
	pace->countdown = pace->patience;
	pace->stands_aside = false;
	pace->time = 0;
}

/* Needs no lock. For a searcher, before it looks at the ring. False if it is not to linger at all. */
static bool twq_keep_pace(struct twq_pool *pool, struct twq_worker *worker)
{
	bool in_flood = worker->streak >= TWQ_FLOOD_STREAK && twq_has_other_cpus();

	worker->streak = 0;
	if (worker->pace.stands_aside) {
		twq_stand_aside(pool, &worker->pace);
	} else if (in_flood) {
		/* One searcher can take the next batch, and a second may be on the submitter's CPU. */
		if (twq_load(&pool->searchers) > 1)
			return false;
		twq_pause(pool, TWQ_FLOOD_PAUSE_NS);
	}
	return true;
}

#endif
