// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * A driver in miniature, on <twq/workqueue.h>. Delayed work polls an imaginary device, which answers
 * with an interrupt. The handler queues an item for each event, and drops events if too many wait.
 */
#include <linux/irq_work.h>
#include <linux/module.h>
#include <linux/slab.h>

#include <twq/workqueue.h>

static unsigned long handled;
module_param(handled, ulong, 0444);
MODULE_PARM_DESC(handled, "How many events have been handled");

static struct twq_workqueue_struct *queue;

struct event {
	struct twq_work_struct work;
	unsigned long time;
};

/* The queue is ordered, so this needs no lock. */
static void handle_event(struct twq_work_struct *work)
{
	struct event *event = twq_from_work(event, work, work);

	pr_debug("an event has waited for %u ms\n", jiffies_to_msecs(jiffies - event->time));
	WRITE_ONCE(handled, handled + 1);
	kfree(event);
}

static void handle_interrupt(struct irq_work *unused)
{
	struct event *event = kmalloc(sizeof(*event), GFP_ATOMIC);

	if (!event)
		return;
	event->time = jiffies;
	TWQ_INIT_WORK(&event->work, handle_event);
	/* The queue's counters show how many were rejected. */
	if (twq_queue_work_bounded(queue, &event->work, 0) < 0)
		kfree(event);
}

/* Like most handlers, it runs in a hard interrupt, except on PREEMPT_RT. */
static DEFINE_IRQ_WORK(interrupt, handle_interrupt);

static void poll_device(struct twq_work_struct *work)
{
	irq_work_queue(&interrupt);
	twq_queue_delayed_work(twq_system_freezable_wq, twq_to_delayed_work(work), 1);
}

static TWQ_DECLARE_DELAYED_WORK(poller, poll_device);

static int __init work_sample_init(void)
{
	queue = twq_alloc_ordered_workqueue("work_sample", TWQ_WQ_FREEZABLE | TWQ_WQ_SYSFS);
	if (!queue)
		return -ENOMEM;
	twq_workqueue_set_bound(queue, 64);
	twq_queue_delayed_work(twq_system_freezable_wq, &poller, 0);
	return 0;
}
module_init(work_sample_init);

/* First silence what feeds the queue. Destroying it then runs the events that are left. */
static void __exit work_sample_exit(void)
{
	twq_cancel_delayed_work_sync(&poller);
	irq_work_sync(&interrupt);
	twq_destroy_workqueue(queue);
}
module_exit(work_sample_exit);

MODULE_DESCRIPTION("A sample client of twq's workqueues");
MODULE_LICENSE("Dual MIT/GPL");
