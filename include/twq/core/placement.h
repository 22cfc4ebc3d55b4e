/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Workers' nice level, CPUs and freezing. A thread can best set these itself. */
#ifndef TWQ_CORE_PLACEMENT_H
#define TWQ_CORE_PLACEMENT_H

#include <twq/core/config.h>
#include <twq/core/log.h>
#include <twq/core/settle.h>

struct twq_placement {
	int nice;
	uint64_t cpus[TWQ_MAX_CPUS / 64];
	bool freezable;
	bool sets_nice, sets_cpus, sets_freezable;
	const char *failed_key;
};

static void twq_read_placement(struct twq_placement *placement, const struct twq_config *config)
{
	*placement = (struct twq_placement){
		.nice = config->nice,
		.freezable = config->freezable,
		.sets_freezable = config->freezable,
		.sets_nice = config->nice,
		.sets_cpus = twq_names_cpus(config),
	};
	memcpy(placement->cpus, config->cpus, sizeof(config->cpus));
}

static bool twq_placement_differs(const struct twq_config *a, const struct twq_config *b)
{
	return a->nice != b->nice || a->freezable != b->freezable ||
	       memcmp(a->cpus, b->cpus, sizeof(a->cpus)) != 0;
}

static bool twq_placement_sets_any(const struct twq_placement *placement)
{
	return placement->sets_nice || placement->sets_cpus || placement->sets_freezable;
}

/* Needs the pool locked. Has each worker place itself again before its next task. */
static void twq_renew_placement(struct twq_pool *pool)
{
	pool->placement++;
	pool->misplaced = pool->placed;
	twq_grant_credit(pool);
}

static int twq_apply_placement(void *arg)
{
	struct twq_placement *placement = arg;
	int ret;

	placement->failed_key = "cpus";
	ret = placement->sets_cpus ? twq_set_cpus(placement->cpus) : 0;
	if (ret)
		return ret;
	placement->failed_key = "freezable";
	ret = placement->sets_freezable ? twq_set_freezable(placement->freezable) : 0;
	if (ret)
		return ret;
	placement->failed_key = "nice";
	return placement->sets_nice ? twq_set_nice(placement->nice) : 0;
}

/* Finds out now, while there is a caller to tell, whether the system will allow it. */
static int twq_try_placement(const struct twq_config *config, struct twq_error *error)
{
	struct twq_placement placement;
	int ret;

	twq_read_placement(&placement, config);
	if (!twq_placement_sets_any(&placement) && !config->stack_kib)
		return 0;
	ret = twq_on_scratch_thread(twq_apply_placement, &placement, config->stack_kib);
	if (ret && !placement.failed_key) {
		twq_explain(error, "%scannot start a thread (error %d)",
			    config->stack_kib ? "stack: " : "", ret);
		return -ENOMEM;
	}
	if (ret)
		twq_explain(error, "%s: %s (error %d)", placement.failed_key,
			    ret == -EINVAL ? "none of them can be used" :
					     "the system does not allow it",
			    ret);
	return ret;
}

/* Needs the pool locked, and may unlock it meanwhile. A default pool makes no call. */
static void twq_place_thread(struct twq_pool *pool, struct twq_worker *worker)
{
	struct twq_placement placement;
	int ret;

	worker->placement = pool->placement;
	twq_read_placement(&placement, &pool->config);
	/* To undo a setting takes a call too, even on a new thread, which may have inherited it. */
	placement.sets_nice |= pool->had_nice;
	placement.sets_cpus |= pool->had_cpus;
	placement.sets_freezable |= pool->had_freezing;
	if (!twq_placement_sets_any(&placement))
		return;
	twq_step_out(pool);
	ret = twq_apply_placement(&placement);
	/* Once, or a pool whose CPUs are offline would log a line for each worker that it starts. */
	if (ret && twq_atomic_swap(&pool->logged_placement, worker->placement + 1) !=
			   worker->placement + 1)
		twq_say(pool, "worker %u cannot apply %s (error %d)", worker->number,
			placement.failed_key, ret);
	twq_step_back_in(pool);
}

#endif
