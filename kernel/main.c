// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The kernel shell's one instance of the core, and the module around it. */
#include <linux/module.h>

#include "port.h"

#include <twq/core/core.h>
#include <twq/kernel.h>

#include "device.h"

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

#include "exports.h"

static int __init twq_init(void)
{
	int ret;

	twq_port_init();
	twq_core_init();
	twq_debugfs_init();
	ret = twq_device_init();
	if (ret)
		twq_debugfs_exit();
	return ret;
}
module_init(twq_init);

/* No pool is left: those of /dev/twq pin this module, and so does every client module. */
static void __exit twq_exit(void)
{
	twq_device_exit();
	twq_debugfs_exit();
}
module_exit(twq_exit);

MODULE_DESCRIPTION("Thread pool executor with back-pressure, futures and orderly shutdown");
MODULE_LICENSE("Dual MIT/GPL");
