// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The kernel shell's one instance of the core, and the module around it. */
#include <linux/device.h>
#include <linux/module.h>

#include "port.h"

#include <twq/core/core.h>
#include <twq/kernel.h>

#include "device.h"
#include "station.h"

static char *pools;
module_param(pools, charp, 0444);
MODULE_PARM_DESC(pools, "Pools to create, such as \"name=a core=2; name=b queue=0\"");

struct workqueue_struct *twq_starts, *twq_destroys;

struct twq_pool *twq_pool_lookup(const char *name, bool after)
{
	return twq_registry_get(name, after);
}

void twq_pool_pin(struct twq_pool *pool)
{
	twq_pool_get(pool);
}

void twq_pool_unpin(struct twq_pool *pool)
{
	twq_pool_put(pool);
}

void *twq_pool_context(const struct twq_pool *pool)
{
	return pool->config.hooks.context;
}

bool twq_name_is_valid(const char *name)
{
	return name && *name && !twq_check_name(name, strlen(name), NULL);
}

int twq_submit_atomic(struct twq_pool *pool, struct twq_task *task)
{
	struct twq_request request = { .entry = twq_entry_of(task), .atomic = true };

	if (!twq_can_run(task))
		return -EINVAL;
	return twq_submit_quickly(pool, request.entry) ? 0 : twq_submit_slowly(pool, &request);
}

int twq_submit_batch_interruptible(struct twq_pool *pool, struct twq_task *const *tasks,
				   size_t count, size_t *taken)
{
	return twq_submit_many(pool, &(struct twq_request){ .signals = TWQ_INTERRUPTIBLE }, tasks,
			       count, taken);
}

int twq_wait_idle_interruptible(struct twq_pool *pool, int64_t timeout_ns)
{
	return twq_wait_idle_as(pool, timeout_ns, TWQ_INTERRUPTIBLE);
}

int twq_submit_interruptible(struct twq_pool *pool, struct twq_task *task)
{
	return twq_submit_as(pool, task, TWQ_INTERRUPTIBLE, false);
}

int twq_task_wait_interruptible(struct twq_task *task, int64_t timeout_ns)
{
	return twq_task_wait_as(task, timeout_ns, TWQ_INTERRUPTIBLE);
}

int twq_await_termination_interruptible(struct twq_pool *pool, int64_t timeout_ns)
{
	return twq_await_termination_as(pool, timeout_ns, TWQ_INTERRUPTIBLE);
}

static void twq_devm_destroy(void *pool)
{
	WARN_ON(twq_pool_destroy(pool));
}

int devm_twq_pool_create(struct device *dev, const struct twq_config *config,
			 struct twq_pool **pool, struct twq_error *error)
{
	struct twq_pool *made;
	int ret = twq_pool_create(config, &made, error);

	if (ret)
		return ret;
	if (devm_add_action(dev, twq_devm_destroy, made)) {
		twq_pool_discard(made);
		return twq_out_of_memory(error);
	}
	*pool = made;
	return 0;
}

#include "exports.h"

bool twq_freeze_pools(enum twq_freezing freezing)
{
	char name[TWQ_NAME_SIZE] = "";
	struct twq_pool *pool;
	bool is_still = true;

	twq_lock(&twq_registry.lock);
	twq_registry.freezing = freezing;
	twq_unlock(&twq_registry.lock);
	while ((pool = twq_registry_get(name, true))) {
		is_still &= twq_pool_freeze(pool, freezing);
		strscpy(name, twq_pool_name(pool), sizeof(name));
		twq_pool_put(pool);
	}
	return is_still;
}

/* Only pools of /dev/twq can be left, since a client module pins this one. */
static void twq_wind_up(void)
{
	twq_stations_exit();
	if (twq_destroys)
		destroy_workqueue(twq_destroys);
	destroy_workqueue(twq_starts);
	twq_debugfs_exit();
	twq_clients_exit();
}

static int __init twq_init(void)
{
	int ret;

	twq_port_init();
	twq_core_init();
	twq_starts = alloc_workqueue("twq_starts", WQ_UNBOUND, 0);
	if (!twq_starts)
		return -ENOMEM;
	twq_debugfs_init();
	twq_destroys = alloc_workqueue("twq_destroys", WQ_UNBOUND, 2 * TWQ_IOC_MAX_POOLS);
	ret = twq_destroys ? twq_clients_init() : -ENOMEM;
	ret = ret ?: twq_stations_declare(pools ?: "");
	ret = ret ?: twq_freezer_init();
	if (ret)
		goto wind_up;
	ret = twq_device_init();
	if (!ret)
		return 0;
	twq_freezer_exit();
wind_up:
	twq_wind_up();
	return ret;
}
module_init(twq_init);

static void __exit twq_exit(void)
{
	twq_device_exit();
	twq_freezer_exit();
	twq_wind_up();
}
module_exit(twq_exit);

MODULE_DESCRIPTION("Thread pool executor with back-pressure, futures and orderly shutdown");
MODULE_LICENSE("Dual MIT/GPL");
