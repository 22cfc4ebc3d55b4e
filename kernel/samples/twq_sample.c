// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * A driver in miniature. A periodic task polls an imaginary device, which answers
 * with an interrupt; the handler kicks a task that drains the events. Operators
 * get a job of its own: "twqctl submit POOL square 7 --wait".
 */
#include <linux/device.h>
#include <linux/irq_work.h>
#include <linux/module.h>

#include <twq/kernel.h>

static bool tunable;
module_param(tunable, bool, 0444);
MODULE_PARM_DESC(tunable, "Let operators change the pool's settings");

static unsigned long handled;
module_param(handled, ulong, 0444);
MODULE_PARM_DESC(handled, "How many events have been handled");

static struct device *device;
static struct twq_pool *pool;
static struct twq_task poller, drainer;
static atomic_t events;

/* Kicked runs never overlap, so this needs no lock. */
static long drain_events(void *unused)
{
	WRITE_ONCE(handled, handled + atomic_xchg(&events, 0));
	return 0;
}

static void handle_interrupt(struct irq_work *work)
{
	atomic_inc(&events);
	twq_kick(pool, &drainer);
}

/* Like most handlers, it runs in a hard interrupt, except on PREEMPT_RT. */
static DEFINE_IRQ_WORK(interrupt, handle_interrupt);

static long poll_device(void *unused)
{
	irq_work_queue(&interrupt);
	return 0;
}

static s64 square(u64 number)
{
	return number > S32_MAX ? -ERANGE : number * number;
}

static struct twq_job_class square_class = { .name = "square",
					     .owner = THIS_MODULE,
					     .run = square };

static int __init sample_init(void)
{
	struct twq_config config = twq_config_fixed(2);
	struct twq_error error;
	int ret;

	device = root_device_register("twq_sample");
	if (IS_ERR(device))
		return PTR_ERR(device);
	strscpy(config.name, "sample", sizeof(config.name));
	config.freezable = true;
	config.tunable = tunable;
	ret = devm_twq_pool_create(device, &config, &pool, &error);
	if (ret) {
		dev_err(device, "%s\n", error.message);
		goto unregister_device;
	}
	twq_task_init(&drainer, drain_events, NULL);
	twq_task_init(&poller, poll_device, NULL);
	ret = twq_schedule_periodic(pool, &poller, 0, TWQ_MSEC, TWQ_FIXED_DELAY);
	if (ret)
		goto unregister_device;
	/* Last, since it cannot be undone while an operator has one of its jobs pending. */
	ret = twq_job_class_register(&square_class);
	if (!ret)
		return 0;
	twq_task_cancel_sync(&poller);
	irq_work_sync(&interrupt);
unregister_device:
	root_device_unregister(device);
	return ret;
}
module_init(sample_init);

/* First silence what feeds the pool. It then goes with the device, once its tasks have ended. */
static void __exit sample_exit(void)
{
	twq_job_class_unregister(&square_class);
	twq_task_cancel_sync(&poller);
	irq_work_sync(&interrupt);
	root_device_unregister(device);
}
module_exit(sample_exit);

MODULE_DESCRIPTION("A sample client of twq");
MODULE_LICENSE("Dual MIT/GPL");
