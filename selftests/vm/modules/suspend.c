// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * twq_suspend.ko: a driver that suspends the system while its freezable pools and work are busy,
 * uses them from its suspend callback, and calls the suspend off. It loads only if all went well.
 */
#define pr_fmt(format) KBUILD_MODNAME ": " format

#include <linux/delay.h>
#include <linux/freezer.h>
#include <linux/module.h>
#include <linux/platform_device.h>
#include <linux/suspend.h>

#include <twq/workqueue.h>

#define ITEMS 8

enum {
	PRODUCERS,
	CONSUMERS,
	UNUSED,
	DOOMED,
	ORDINARY,
	POOLS
};

static struct twq_pool *pools[POOLS];
static struct twq_task producer, held;
static atomic_t runs;
static bool reached;
static int failures;

#define EXPECT(condition) expect(condition, #condition)

static void expect(bool holds, const char *text)
{
	if (!holds)
		pr_err("%s is false\n", text);
	failures += !holds;
}

static long do_nothing(void *unused)
{
	return 0;
}

static long count_run(void *unused)
{
	atomic_inc(&runs);
	return 0;
}

/* Workers are not frozen, so one can ask only by pretending to be freezable. */
static void await_freezing(void)
{
	current->flags &= ~PF_NOFREEZE;
	while (!freezing(current))
		msleep(20);
	current->flags |= PF_NOFREEZE;
}

static void outlast_freezing(struct twq_work_struct *work)
{
	await_freezing();
	msleep(200);
}

static void do_no_work(struct twq_work_struct *work)
{
}

static TWQ_DECLARE_WORK(early_work, outlast_freezing);
static TWQ_DECLARE_WORK(frozen_work, do_no_work);
static TWQ_DECLARE_DELAYED_WORK(ordinary_work, do_no_work);

static void use_work_in_suspend(void)
{
	EXPECT(!twq_work_busy(&early_work));
	EXPECT(twq_queue_work(twq_system_freezable_wq, &frozen_work));
	EXPECT(twq_cancel_work_sync(&frozen_work));
	EXPECT(twq_queue_work(twq_system_freezable_wq, &frozen_work));
	EXPECT(twq_schedule_delayed_work(&ordinary_work, HZ / 10));
	while (twq_work_busy(&ordinary_work.work))
		msleep(20);
	EXPECT(twq_work_pending(&frozen_work));
}

/* Once the system is freezing, it waits for room in another pool, and for a task there. */
static long produce(void *unused)
{
	struct twq_task last;
	int ret = 0;

	await_freezing();
	/* A task that still starts shows that the other pool has yet to be paused. */
	do {
		twq_task_init(&last, do_nothing, NULL);
		twq_submit(pools[CONSUMERS], &last);
		msleep(20);
	} while (twq_task_cancel(&last) && !twq_task_wait(&last, TWQ_FOREVER));
	for (int i = 1; i < ITEMS; i++)
		ret |= twq_execute(pools[CONSUMERS], count_run, NULL);
	twq_task_init(&last, count_run, NULL);
	return ret ?: twq_submit(pools[CONSUMERS], &last) ?: twq_task_wait(&last, TWQ_FOREVER);
}

static int on_suspend(struct device *device)
{
	struct twq_task task;

	reached = true;
	use_work_in_suspend();
	EXPECT(twq_task_state(&producer) == TWQ_TASK_DONE && atomic_xchg(&runs, 0) == ITEMS);
	twq_task_init(&task, count_run, NULL);
	for (int i = CONSUMERS; i <= UNUSED; i++) {
		EXPECT(!twq_submit(pools[i], &task));
		EXPECT(twq_task_wait(&task, 100 * TWQ_MSEC) == -ETIMEDOUT);
		EXPECT(!twq_task_cancel_sync(&task));
		EXPECT(!twq_kick(pools[i], &task) && !twq_task_cancel_sync(&task));
	}
	EXPECT(!twq_submit(pools[UNUSED], &held) && !atomic_read(&runs));
	EXPECT(!twq_submit(pools[ORDINARY], &task) && !twq_task_wait(&task, TWQ_FOREVER));
	EXPECT(!twq_submit(pools[DOOMED], &task) && !twq_pool_destroy(pools[DOOMED]));
	pools[DOOMED] = NULL;
	EXPECT(atomic_read(&runs) == 2 && twq_task_state(&held) == TWQ_TASK_QUEUED);
	return -ECANCELED;
}

static const struct dev_pm_ops pm_ops = { .suspend = on_suspend };
static struct platform_driver driver = { .driver = { .name = KBUILD_MODNAME, .pm = &pm_ops } };

static void suspend_with_pools(void)
{
	struct twq_config config = twq_config_fixed(1);

	config.queue = 1;
	for (int i = 0; i < POOLS; i++) {
		config.freezable = i != ORDINARY;
		config.prestart = i != UNUSED;
		EXPECT(!twq_pool_create(&config, &pools[i], NULL));
	}
	twq_task_init(&producer, produce, NULL);
	twq_task_init(&held, count_run, NULL);
	if (!failures) {
		EXPECT(!twq_submit(pools[PRODUCERS], &producer));
		while (twq_task_state(&producer) == TWQ_TASK_QUEUED)
			msleep(20);
		twq_queue_work(twq_system_freezable_wq, &early_work);
		pm_suspend(PM_SUSPEND_TO_IDLE);
		twq_flush_workqueue(twq_system_freezable_wq);
		EXPECT(!twq_work_pending(&frozen_work));
		EXPECT(reached && !twq_task_wait(&held, 60 * TWQ_SEC));
	}
	for (int i = 0; i < POOLS; i++)
		twq_pool_destroy(pools[i]);
}

static int __init twq_suspend_init(void)
{
	struct platform_device *device =
		platform_device_register_simple(KBUILD_MODNAME, -1, NULL, 0);
	int ret;

	if (IS_ERR(device))
		return PTR_ERR(device);
	ret = platform_driver_register(&driver);
	if (!ret) {
		suspend_with_pools();
		platform_driver_unregister(&driver);
	}
	platform_device_unregister(device);
	return ret ?: failures ? -EINVAL : 0;
}
module_init(twq_suspend_init);

static void __exit twq_suspend_exit(void)
{
}
module_exit(twq_suspend_exit);

MODULE_DESCRIPTION("Suspend test of twq");
MODULE_LICENSE("Dual MIT/GPL");
