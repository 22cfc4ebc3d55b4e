/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Workers' nice level and CPUs. A thread can best set these itself. */
#ifndef TWQ_CORE_PLACEMENT_H
#define TWQ_CORE_PLACEMENT_H

#include <twq/core/config/rules.h>
#include <twq/core/log.h>
#include <twq/core/settle.h>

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
	unsigned int running;
};

static void twq_trial_main(struct twq_thread *thread)
{
	struct twq_trial *trial = container_of(thread, struct twq_trial, thread);

	twq_thread_attach(thread);
	trial->result = trial->fn(thread, trial->arg);
	twq_mutex_unlock(&trial->running);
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
	trial->running = 1;
	if (!twq_thread_start(&trial->thread, &request)) {
		twq_mutex_lock(&trial->running);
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

	if (config->freezable && !TWQ_HAS_FREEZER) {
		twq_explain(error, "freezable: only kernel pools can be frozen");
		return -EOPNOTSUPP;
	}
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

/* Needs the pool locked, and may unlock it meanwhile. A default pool makes no call. */
static noinline void twq_place_thread(struct twq_pool *pool, struct twq_worker *worker)
{
	struct twq_placement placement;
	const char *failed_key;
	int ret;

	worker->placement = pool->placement;
	if (!pool->placement)
		return;
	twq_read_placement(&placement, &pool->config);
	twq_step_out(pool);
	ret = twq_thread_place(&worker->thread, &placement, &failed_key);
	/* Once, or a pool whose CPUs are offline would log a line for each worker that it starts. */
	if (ret && twq_atomic_swap(&pool->logged_placement, worker->placement) != worker->placement)
		twq_say(pool, "worker %u cannot apply %s (error %d)", worker->number, failed_key,
			ret);
	twq_step_back_in(pool);
}

#endif
