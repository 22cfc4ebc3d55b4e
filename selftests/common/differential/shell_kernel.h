/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Makes the interpreter a module, which takes steps through /dev/MODULE. */
#ifndef TWQ_DIFFERENTIAL_SHELL_KERNEL_H
#define TWQ_DIFFERENTIAL_SHELL_KERNEL_H

#include <linux/completion.h>
#include <linux/delay.h>
#include <linux/irq_work.h>
#include <linux/kthread.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/workqueue.h>

#include "step.h"

struct thread {
	struct task_struct *task;
	void (*function)(void *arg);
	void *arg;
};

static void *allocate(size_t size)
{
	return kzalloc(size, GFP_KERNEL | __GFP_NOFAIL);
}

static void release(void *memory)
{
	kfree_sensitive(memory);
}

static int run_thread(void *arg)
{
	struct thread *thread = arg;

	thread->function(thread->arg);
	return 0;
}

/* On one CPU, since Linux applies the limit of a per-CPU queue to each CPU by itself. */
static void create_thread(struct thread *thread, void (*function)(void *arg), void *arg)
{
	thread->function = function;
	thread->arg = arg;
	thread->task = kthread_create(run_thread, thread, "actor");
	if (IS_ERR(thread->task))
		panic("no thread for an actor");
	kthread_bind(thread->task, 0);
	wake_up_process(get_task_struct(thread->task));
}

static void join_thread(struct thread *thread)
{
	kthread_stop(thread->task);
	put_task_struct(thread->task);
}

static struct thread handler;

static void handle_interrupt(struct irq_work *work)
{
	handler.function(handler.arg);
}

static void call_in_interrupt(void (*function)(void *arg), void *arg)
{
	static struct irq_work interrupt = IRQ_WORK_INIT(handle_interrupt);

	handler = (struct thread){ .function = function, .arg = arg };
	irq_work_queue(&interrupt);
	irq_work_sync(&interrupt);
}

/* The context switches that all other threads have made, or -1 if one of them is awake. */
static long long switches_if_all_sleep(void)
{
	struct task_struct *process, *each;
	long long switches = 0;
	bool awake = false;

	rcu_read_lock();
	for_each_process_thread(process, each) {
		unsigned int state = READ_ONCE(each->__state);

		if (each == current || each->exit_state)
			continue;
		awake |= state == TASK_RUNNING || state == TASK_WAKING || READ_ONCE(each->on_rq);
		smp_rmb(); /* a thread that has just gone to sleep has counted the switch */
		switches += READ_ONCE(each->nvcsw) + READ_ONCE(each->nivcsw);
	}
	rcu_read_unlock();
	return awake ? -1 : switches;
}

static void pause_briefly(void)
{
	usleep_range(100, 200);
}

static long on_ioctl(struct file *file, unsigned int command, unsigned long arg)
{
	struct step step;

	if (command != TAKE_STEP)
		return -ENOTTY;
	if (copy_from_user(&step, (void __user *)arg, sizeof(step)))
		return -EFAULT;
	return take_step(&step)						     ?:
		       copy_to_user((void __user *)arg, &step, sizeof(step)) ? -EFAULT :
									       0;
}

static int on_release(struct inode *inode, struct file *file)
{
	take_step(&(struct step){ .call = CALL_end_program });
	return 0;
}

static const struct file_operations operations = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = on_ioctl,
	.release = on_release,
};

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = KBUILD_MODNAME,
	.fops = &operations,
};
module_misc_device(device);

MODULE_DESCRIPTION("Interpreter of workqueue programs");
MODULE_LICENSE("Dual MIT/GPL");

#endif
