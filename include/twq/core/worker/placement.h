/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Workers' nice level and CPUs. A thread can best set these itself. */
#ifndef TWQ_CORE_WORKER_PLACEMENT_H
#define TWQ_CORE_WORKER_PLACEMENT_H

#include <twq/core/pool/log.h>

static void twq_read_placement(struct twq_placement *placement, const struct twq_config *config)
{
	placement->nice = config->nice;
	memcpy(placement->cpus, config->cpus, sizeof(config->cpus));
}

static bool twq_placement_differs(const struct twq_config *a, const struct twq_config *b)
{
	return a->nice != b->nice || memcmp(a->cpus, b->cpus, sizeof(a->cpus)) != 0;
}

/* The pool is about to get @config. */
static void twq_configure_threads(struct twq_pool *pool, const struct twq_config *config)
{
	twq_assert_locked(pool);
	twq_store(&pool->threads.stack_kib, config->stack_kib);
	if (twq_placement_differs(config, &pool->config))
		twq_store(&pool->threads.placement, pool->threads.placement + 1);
}

static noinline void twq_place_thread(struct twq_pool *pool, struct twq_worker *worker)
{
	struct twq_placement placement;
	const char *failed_key;
	int ret;

	twq_lock(&pool->out_lock);
	worker->placement = pool->threads.placement;
	twq_read_placement(&placement, &pool->config);
	twq_unlock(&pool->out_lock);
	ret = twq_thread_place(&worker->thread, &placement, &failed_key);
	/* Once, or a pool whose CPUs are offline would log a line for each worker that it starts. */
	if (ret && twq_atomic_swap(&pool->threads.logged, worker->placement) != worker->placement)
		twq_say(pool, "worker %u cannot apply %s (error %d)", worker->number, failed_key,
			ret);
}

/* The pool is unlocked. One that has never had a placement makes no system call for it. */
static inline void twq_check_placement(struct twq_pool *pool, struct twq_worker *worker)
{
	if (unlikely(worker->placement != twq_load(&pool->threads.placement)))
		twq_place_thread(pool, worker);
	twq_thread_check_cpus(&worker->thread);
}

#endif
