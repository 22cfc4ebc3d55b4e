/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Workers' nice level and CPUs. A thread can best set these itself. */
#ifndef TWQ_CORE_WORKER_PLACEMENT_H
#define TWQ_CORE_WORKER_PLACEMENT_H

#include <twq/core/config/rules.h>
#include <twq/core/pool/commit.h>

static void twq_read_placement(struct twq_placement *placement, const struct twq_config *config)
{
	placement->nice = config->nice;
	memcpy(placement->cpus, config->cpus, sizeof(config->cpus));
}

static bool twq_placement_differs(const struct twq_config *a, const struct twq_config *b)
{
	return a->nice != b->nice || memcmp(a->cpus, b->cpus, sizeof(a->cpus)) != 0;
}

/* A function that runs on a thread of its own, which ends with it. */
struct twq_trial {
	struct twq_thread thread;
	int (*fn)(struct twq_thread *thread, void *arg);
	void *arg;
	int result;
	unsigned int is_over;
};

static void twq_trial_main(struct twq_thread *thread)
{
	struct twq_trial *trial = container_of(thread, struct twq_trial, thread);
	struct twq_wakeups wakeups = {};

	twq_thread_attach(thread);
	trial->result = trial->fn(thread, trial->arg);
	twq_atomic_swap(&trial->is_over, true);
	twq_wake_waiters(trial, &wakeups);
	twq_wakeups_deliver(&wakeups);
}

static bool twq_trial_goes_on(void *trial)
{
	/* Pairs with the swap in twq_trial_main(). */
	return !twq_load_acquire(&((struct twq_trial *)trial)->is_over);
}

/* Returns what @fn does on a thread like those of @pool, or -ENOMEM if there can be none. */
static int twq_run_trial(struct twq_pool *pool, int (*fn)(struct twq_thread *thread, void *arg),
			 void *arg, unsigned int stack_kib)
{
	struct twq_trial *trial = twq_alloc(sizeof(*trial));
	struct twq_thread_request request = {
		.main = twq_trial_main,
		.defaults = &pool->thread_defaults,
		.pool_name = "twq",
		.suffix = "check",
		.stack_kib = stack_kib,
		.is_helper = true,
	};
	int ret = -ENOMEM;

	if (!trial)
		return ret;
	trial->fn = fn;
	trial->arg = arg;
	if (!twq_thread_start(&trial->thread, &request)) {
		twq_wait_on(trial, twq_trial_goes_on,
			    &(struct twq_wait){ .deadline = TWQ_FOREVER });
		twq_thread_join(&trial->thread);
		ret = trial->result;
	}
	twq_free(trial);
	return ret;
}

struct twq_move {
	const struct twq_config *from, *to;
	const char *failed_key;
};

/* An unprivileged thread may not go back to a higher priority, so it matters where it starts. */
static int twq_try_move(struct twq_thread *thread, void *arg)
{
	struct twq_move *move = arg;
	struct twq_placement placement = { .nice = move->from->nice };

	twq_thread_place(thread, &placement, &move->failed_key);
	twq_read_placement(&placement, move->to);
	return twq_thread_place(thread, &placement, &move->failed_key);
}

/* Finds out now, while there is a caller to tell, whether workers could follow @config. */
static int twq_try_placement(struct twq_pool *pool, const struct twq_config *config,
			     struct twq_error *error)
{
	struct twq_move move = { &pool->config, config, NULL };
	int ret;

	if (!twq_placement_differs(config, &pool->config) &&
	    config->stack_kib == pool->config.stack_kib)
		return 0;
	ret = twq_run_trial(pool, twq_try_move, &move, config->stack_kib);
	if (ret && !move.failed_key)
		twq_explain(error, "%scannot start a thread", config->stack_kib ? "stack: " : "");
	else if (ret)
		twq_explain(error, "%s: %s (error %d)", move.failed_key,
			    ret == -EINVAL ? "none of them can be used" :
					     "the system does not allow it",
			    ret);
	return ret;
}

/* The pool is about to get @config. Each worker places itself again before its next task. */
static void twq_configure_threads(struct twq_pool *pool, const struct twq_config *config)
{
	twq_assert_locked(pool);
	twq_store(&pool->workers.stack_kib, config->stack_kib);
	if (twq_placement_differs(config, &pool->config)) {
		pool->workers.placement++;
		pool->workers.misplaced = pool->workers.placed;
		pool->workers.attention = true;
	}
}

/* A pool that has never had a placement makes no system call for one. */
static bool twq_is_misplaced(const struct twq_pool *pool, const struct twq_worker *worker)
{
	twq_assert_locked(pool);
	return worker->placement != pool->workers.placement;
}

static noinline void twq_commit_and_place(struct twq_pool *pool, struct twq_worker *worker,
					  struct twq_deferred *later)
{
	struct twq_placement placement;
	const char *failed_key;
	int ret;

	pool->workers.misplaced -= worker->is_worker;
	worker->placement = pool->workers.placement;
	twq_read_placement(&placement, &pool->config);
	twq_commit(pool, later);
	ret = twq_thread_place(&worker->thread, &placement, &failed_key);
	/* Once, or a pool whose CPUs are offline would log a line for each worker that it starts. */
	if (ret && twq_atomic_swap(&pool->workers.logged_placement, worker->placement) !=
			   worker->placement)
		twq_say(pool, "worker %u cannot apply %s (error %d)", worker->number, failed_key,
			ret);
}

#endif
