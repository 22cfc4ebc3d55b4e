// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The kernel shell's one instance of the core, and the calls that only the kernel has. */
#include <linux/device.h>
#include <linux/module.h>

#include "port/port.h"

#include <twq/core/core.h>
#include <twq/kernel.h>

#include "main.h"
#include "port/workqueue.h"

static const struct twq_publisher *twq_publisher;

static int twq_shell_check(struct twq_pool *pool, const struct twq_config *config,
			   struct twq_error *error)
{
	if (config->io != TWQ_IO_URING)
		return 0;
	twq_explain(error, "io: io_uring cannot be used here (error %d)", -EOPNOTSUPP);
	return -EOPNOTSUPP;
}

static void twq_shell_add(struct twq_pool *pool)
{
	const char *asked = twq_layers_of(pool)->asked_name;

	if (*asked && strcmp(asked, twq_pool_name(pool)))
		pr_info("twq: %s: an operator's pool has the name %s\n", twq_pool_name(pool),
			asked);
	twq_lockdep_add_pool(pool, twq_pool_name(pool));
	pool->shell = twq_publisher->add(pool);
}

static void twq_shell_remove(struct twq_pool *pool)
{
	twq_publisher->remove(pool->shell);
	twq_lockdep_remove_pool(pool);
}

static bool twq_shell_name_job(struct twq_pool *pool, const struct twq_task_info *task, char *name,
			       size_t size)
{
	return twq_publisher->name_job(pool, task, name, size);
}

int twq_operator_pool_create(const struct twq_config *config, struct twq_pool **pool,
			     struct twq_error *error)
{
	return twq_create_pool(config, TWQ_BY_OPERATOR, pool, error);
}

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
	static const struct twq_options options = { .atomic = true };

	return twq_submit_as(pool, task, &options);
}

int twq_task_cancel_atomic(struct twq_task *task)
{
	return twq_cancel_without_sleeping(task);
}

static const struct twq_options twq_interruptible = { .signals = TWQ_INTERRUPTIBLE };

int twq_submit_batch_interruptible(struct twq_pool *pool, struct twq_task *const *tasks,
				   size_t count, size_t *taken)
{
	return twq_submit_many(pool, &twq_interruptible, tasks, count, taken);
}

int twq_wait_idle_interruptible(struct twq_pool *pool, int64_t timeout_ns)
{
	return twq_wait_idle_as(pool, timeout_ns, TWQ_INTERRUPTIBLE);
}

int twq_submit_interruptible(struct twq_pool *pool, struct twq_task *task)
{
	return twq_submit_as(pool, task, &twq_interruptible);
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

static void twq_devm_cancel(void *work)
{
	twq_cancel_work_sync(work);
}

int twq_devm_cancel_work(struct device *dev, struct twq_work_struct *work)
{
	return devm_add_action(dev, twq_devm_cancel, work);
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
	return twq_workqueues_freeze(freezing != TWQ_THAWED) && is_still;
}

int twq_main_init(const struct twq_publisher *publisher)
{
	twq_publisher = publisher;
	twq_port_init();
	twq_core_init();
	twq_starts = alloc_workqueue("twq_starts", WQ_UNBOUND, 0);
	if (!twq_starts)
		return -ENOMEM;
	twq_workqueues_init();
	twq_softirqs_init();
	if (!twq_lockdep_init() && !twq_workqueue_sysfs_init() && !twq_workqueues_start())
		return 0;
	twq_main_exit();
	return -ENOMEM;
}

void twq_main_exit(void)
{
	twq_workqueues_exit();
	twq_workqueue_sysfs_exit();
	twq_lockdep_exit();
	destroy_workqueue(twq_starts);
}

/* Returns the id of an operator's job, and names its type; any other task has 0 and "-". */
static u64 twq_trace_job(struct twq_entry call, char type[TWQ_NAME_SIZE])
{
	u64 id = 0;

	strscpy_pad(type, twq_publisher->identify_job(call.fn, call.arg, &id) ?: "-",
		    TWQ_NAME_SIZE);
	return id;
}

/* The tracepoints call the core and the core calls them, so they are defined with it. */
#define CREATE_TRACE_POINTS
#include "trace.h"
