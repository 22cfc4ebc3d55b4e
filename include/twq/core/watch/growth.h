/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * growth=blocked: more workers start when tasks wait and fewer than core workers can run.
 *
 * Nobody tells a library or a module that one of its threads has blocked. So while tasks wait, and
 * only then, a timer asks the system about the busy workers. A worker may be asleep for a moment on
 * a lock, so a lack counts only if two checks in a row have seen it. Tasks that block tend to come
 * together, so the two checks after a worker has been added are not waited for as long.
 */
#ifndef TWQ_CORE_WATCH_GROWTH_H
#define TWQ_CORE_WATCH_GROWTH_H

#include <twq/core/watch/check.h>

/* For each eight core workers, since asking about one takes some microseconds. */
#define TWQ_GROWTH_CHECK_NS (500 * TWQ_USEC)
#define TWQ_QUICK_GROWTH_CHECK_NS (50 * TWQ_USEC)
#define TWQ_QUICK_CHECKS 2
#define TWQ_OLDER_WORKERS_TO_ASK 32

/* Some of a pool's workers, the newest first, since the older ones had blocked when those started. */
struct twq_sample {
	int thread_id[32];
	unsigned int count;
	unsigned int starting; /* workers that have no thread yet */
	unsigned int core;
};

static bool twq_may_grow(const struct twq_pool *pool)
{
	return pool->config.growth == TWQ_GROWTH_BLOCKED && twq_workers(pool) < pool->config.max &&
	       !twq_is_stopped(pool) && !twq_is_paused(pool) && !twq_is_retrying(pool);
}

static void twq_sample_workers(struct twq_pool *pool, unsigned int skip, struct twq_sample *sample)
{
	unsigned int seen = 0;

	sample->count = 0;
	twq_lock(&pool->out_lock);
	for (struct twq_link *link = twq_runs(pool)->last; link; link = link->prev) {
		const struct twq_run *run = container_of(link, struct twq_run, link);
		const struct twq_worker *worker = run->frame->worker;

		if (worker && run == &worker->run && seen++ >= skip &&
		    sample->count < ARRAY_SIZE(sample->thread_id))
			sample->thread_id[sample->count++] = worker->thread_id;
	}
	sample->starting = twq_workers(pool) - seen;
	sample->core = max(pool->config.core, 1U);
	twq_unlock(&pool->out_lock);
}

/*
 * By how many the workers that are not blocked fall short of core. The pool is unlocked. It asks
 * about the newest core workers and a few others, however many are blocked. It leaves those others
 * out if @just_lacked, the answer of a moment ago, shows that none of them could run.
 */
static unsigned int twq_count_lacking(struct twq_pool *pool, unsigned int just_lacked)
{
	unsigned int asked = 0, runnable = 0, most;
	struct twq_sample sample;

	do {
		twq_sample_workers(pool, asked, &sample);
		most = sample.core + (just_lacked < sample.core ? TWQ_OLDER_WORKERS_TO_ASK : 0);
		for (unsigned int i = 0; i < sample.count && asked < most; i++, asked++) {
			runnable += twq_thread_is_runnable(sample.thread_id[i]);
			if (runnable + sample.starting >= sample.core)
				return 0;
		}
	} while (sample.count == ARRAY_SIZE(sample.thread_id) && asked < most);
	return sample.core - min(runnable + sample.starting, sample.core);
}

static void twq_check_growth(struct twq_action *action, struct twq_deferred *outer)
{
	struct twq_layers *layers = container_of(action, struct twq_layers, growth_check.action);
	struct twq_pool *pool = &layers->pool;
	bool has_just_grown = layers->quick_checks == TWQ_QUICK_CHECKS;
	unsigned int lacking = twq_count_lacking(pool, has_just_grown ? layers->lacking : 0);
	unsigned int count = min(lacking, layers->lacking);
	struct twq_deferred later;

	twq_begin_again(pool, &later);
	later.outer = outer;
	later.leaves_starts = true;
	layers->quick_checks -= !!layers->quick_checks;
	for (; count && twq_queued(pool) && twq_may_grow(pool); count--) {
		twq_add_worker(pool, &later);
		layers->quick_checks = TWQ_QUICK_CHECKS;
	}
	layers->lacking = twq_queued(pool) ? lacking : 0;
	layers->growth_check.is_under_way = false;
	twq_commit(pool, &later);
}

static void twq_growth_timer_fired(struct twq_pool *pool, struct twq_timer *timer __always_unused,
				   struct twq_deferred *later)
{
	struct twq_layers *layers = twq_layers_of(pool);

	if (twq_queued(pool)) {
		twq_defer_check(pool, &layers->growth_check, twq_check_growth, later);
	} else {
		layers->lacking = 0;
		layers->quick_checks = 0;
		layers->growth_check.is_under_way = false;
	}
}

/* Arms the timer if tasks wait. Returns true if it has to hear of the first that does. */
static inline bool twq_update_growth(struct twq_pool *pool, struct twq_deferred *later)
{
	struct twq_layers *layers = twq_layers_of(pool);
	struct twq_check *check = &layers->growth_check;
	int64_t delay;

	if (likely(!twq_may_grow(pool)) || check->is_under_way)
		return false;
	if (!twq_queued(pool))
		return true;
	delay = layers->quick_checks ? TWQ_QUICK_GROWTH_CHECK_NS : TWQ_GROWTH_CHECK_NS;
	twq_arm_check(pool, check, delay * max(pool->config.core / 8, 1U), twq_growth_timer_fired,
		      later);
	return false;
}

#endif
