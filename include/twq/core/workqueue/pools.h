/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The pools under the workqueues. Making one starts no thread, but for a rescuer and the timers'. */
#ifndef TWQ_CORE_WORKQUEUE_POOLS_H
#define TWQ_CORE_WORKQUEUE_POOLS_H

#include <twq/core/setup/create.h>
#include <twq/core/setup/presets.h>
#include <twq/core/workqueue/run.h>
#include <twq/core/workqueue/timer.h>

/* With its one waiting runner, a pool's ring is sized for 1,024 tasks. */
#define TWQ_MAX_SHARED_WORKERS 1023U

static void twq_count_shared_worker(struct twq_shard *shard, int change)
{
	struct twq_wakeups wakeups = {};

	twq_lock(&shard->lock);
	shard->workers += change;
	twq_commit_shard(shard, &wakeups);
}

static void twq_highpri_worker_start(void *context __always_unused)
{
	twq_shell_raise_priority();
}

static void twq_shared_worker_start(void *context)
{
	struct twq_shard *shard = context;

	if (shard->kind & TWQ_KIND_HIGHPRI)
		twq_shell_raise_priority();
	twq_count_shared_worker(shard, 1);
}

static void twq_shared_worker_exit(void *shard)
{
	twq_count_shared_worker(shard, -1);
}

static void twq_runner_dropped(void *shard, twq_fn fn __always_unused, void *arg __always_unused,
			       enum twq_task_status why __always_unused)
{
	twq_lose_runner(shard);
}

/* Returns NULL for want of memory. Without a @shard, it has one worker at most. */
static struct twq_pool *twq_make_work_pool(const char *name, struct twq_shard *shard,
					   bool is_highpri)
{
	struct twq_config config = twq_preset(1, 1, 1, TWQ_POLICY_ABORT);
	struct twq_pool *pool;

	twq_print(&(struct twq_text){ config.name, sizeof(config.name), 0 }, "%s", name);
	for (char *c = config.name; *c; c++) {
		if (!twq_is_letter(*c) && !twq_is_digit(*c) && *c != '.')
			*c = '_';
	}
	/* A runner lasts as long as there is work, which would look like a stall. */
	config.stall_ns = 0;
	if (shard) {
		config.core = min(twq_workqueues.cpus - shard->group * TWQ_CPUS_PER_GROUP,
				  TWQ_CPUS_PER_GROUP);
		config.max = TWQ_MAX_SHARED_WORKERS;
		config.growth = TWQ_GROWTH_BLOCKED;
		config.hooks.context = shard;
		config.hooks.worker_start = twq_shared_worker_start;
		config.hooks.worker_exit = twq_shared_worker_exit;
		config.hooks.on_drop = twq_runner_dropped;
	} else if (is_highpri) {
		config.hooks.worker_start = twq_highpri_worker_start;
	}
	if (twq_create_pool(&config, TWQ_BY_LAYER, &pool, NULL))
		return NULL;
	twq_shell_share_pool(pool);
	return pool;
}

static int twq_start_shard(struct twq_shard *shard)
{
	static const char suffixes[TWQ_WORK_KINDS][3] = { "", "H", "C", "CH", "B", "BH" };
	char name[TWQ_NAME_SIZE];

	if (shard->pool || shard->is_softirq)
		return 0;
	twq_print(&(struct twq_text){ name, sizeof(name), 0 }, "twq.%u%s", shard->group,
		  suffixes[shard->kind]);
	shard->pool = twq_make_work_pool(name, shard, false);
	return shard->pool ? 0 : -ENOMEM;
}

/* One that queues shared would deadlock them when the items of one wait for those of another. */
static int twq_start_rescuer(struct twq_workqueue_struct *wq)
{
	char name[TWQ_NAME_SIZE];

	if (!(wq->flags & TWQ_WQ_MEM_RECLAIM))
		return 0;
	twq_print(&(struct twq_text){ name, sizeof(name), 0 }, "twq.R.%s", wq->name);
	if (!wq->rescuer)
		wq->rescuer = twq_make_work_pool(name, NULL, wq->flags & TWQ_WQ_HIGHPRI);
	return !wq->rescuer || twq_pool_prestart(wq->rescuer) < 0 ? -ENOMEM : 0;
}

/* Makes whatever pools are missing. After a failure it can be called again. */
static int twq_start_work_pools(void)
{
	twq_assert_mutex_held(&twq_workqueues.mutex);
	if (twq_workqueues.is_started)
		return 0;
	twq_for_each_shard(shard) {
		if (twq_start_shard(shard))
			return -ENOMEM;
	}
	twq_for_each(link, &twq_workqueues.queues) {
		if (twq_start_rescuer(twq_workqueue_of_link(link)))
			return -ENOMEM;
	}
	if (!twq_workqueues.timers)
		twq_workqueues.timers = twq_make_work_pool("twq.work", NULL, false);
	if (!twq_workqueues.timers || twq_with_hold(twq_workqueues.timers, twq_start_timer_thread))
		return -ENOMEM;
	/* Pairs with twq_need_workqueues(). */
	twq_store_release(&twq_workqueues.is_started, true);
	return 0;
}

/* Leaves the shard as it is before its first use, but for its lanes. */
static void twq_reset_shard(struct twq_shard *shard)
{
	twq_lock_init(&shard->lock);
	twq_lock_init(&shard->in_lock);
	shard->pool = NULL;
	shard->has_runner = false;
	shard->lost_runner = false;
	shard->workers = 0;
	shard->runners = 0;
	shard->alarm = TWQ_FOREVER;
	shard->watch_time = TWQ_FOREVER;
	shard->timer.fire = NULL;
}

static int twq_make_shards(void)
{
	unsigned int cpus, groups, index = 0;

	twq_assert_mutex_held(&twq_workqueues.mutex);
	if (twq_workqueues.shards)
		return 0;
	cpus = min(twq_usable_cpus(), TWQ_MAX_CPU_GROUPS * TWQ_CPUS_PER_GROUP);
	groups = (cpus + TWQ_CPUS_PER_GROUP - 1) / TWQ_CPUS_PER_GROUP;
	twq_workqueues.shards = twq_alloc(sizeof(struct twq_shard) * groups * TWQ_WORK_KINDS);
	if (!twq_workqueues.shards)
		return -ENOMEM;
	twq_workqueues.end = twq_workqueues.shards + (size_t)groups * TWQ_WORK_KINDS;
	twq_workqueues.cpus = cpus;
	twq_workqueues.groups = groups;
	twq_for_each_shard(shard) {
		shard->group = index / TWQ_WORK_KINDS;
		shard->kind = index % TWQ_WORK_KINDS;
		shard->index = ++index;
		shard->is_softirq = (shard->kind & TWQ_KIND_BH) && twq_shell_has_softirqs();
		shard->run = twq_run_shard;
		shard->expiry.run = twq_shard_expiry;
		twq_reset_shard(shard);
	}
	return 0;
}

/* No queue is left. */
static inline void twq_stop_work_pools(void)
{
	struct twq_pool *timers = twq_workqueues.timers;

	/* The watchdog uses the shards' pools, so it goes first. With no work nothing arms it. */
	twq_pool_destroy(timers);
	twq_for_each_shard(shard)
		twq_pool_destroy(shard->pool);
	twq_workqueues.timers = NULL;
	twq_workqueues.is_started = false;
}

#endif
