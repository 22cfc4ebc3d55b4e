// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Loading and unloading twq.ko. */
#include <linux/module.h>

#include <twq/twq.h>

#include "debugfs.h"
#include "dev/device.h"
#include "dev/job.h"
#include "dev/pool.h"
#include "freezer.h"
#include "main.h"

static char *pools;
module_param(pools, charp, 0444);
MODULE_PARM_DESC(pools, "Pools to create, such as \"name=a core=2; name=b queue=0\"");

static int __init twq_init(void)
{
	int ret = twq_job_cache_init();

	if (ret)
		return ret;
	twq_debugfs_init();
	ret = twq_main_init(&twq_debugfs_publisher);
	if (ret)
		goto exit_debugfs;
	ret = twq_device_pools_init(pools ?: "");
	if (ret)
		goto exit_main;
	ret = twq_freezer_init();
	if (ret)
		goto exit_device_pools;
	ret = twq_device_init();
	if (!ret)
		return 0;

	twq_freezer_exit();
exit_device_pools:
	twq_device_pools_exit();
exit_main:
	twq_main_exit();
exit_debugfs:
	twq_debugfs_exit();
	twq_job_cache_exit();
	return ret;
}
module_init(twq_init);

/* Only device pools can be left, since a driver that has a pool pins this module. */
static void __exit twq_exit(void)
{
	twq_device_exit();
	twq_freezer_exit();
	twq_device_pools_exit();
	twq_main_exit();
	twq_debugfs_exit();
	twq_job_cache_exit();
}
module_exit(twq_exit);

MODULE_DESCRIPTION("Thread pool executor with back-pressure, futures and orderly shutdown");
MODULE_LICENSE("Dual MIT/GPL");
MODULE_VERSION(TWQ_VERSION);
