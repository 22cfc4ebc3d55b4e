// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Freezable pools in a suspend. A frozen worker could neither finish a wait nor retire, so workers
 * are never frozen. This thread stands in for them: it pauses the pools, and lets itself be frozen
 * only once their running tasks have returned.
 */
#include <linux/delay.h>
#include <linux/freezer.h>
#include <linux/kthread.h>

#include "freezer.h"
#include "main.h"

static struct task_struct *twq_freezer;

static void twq_follow_suspend(void)
{
	/* A task may start in a pool that was seen to be still, until all are told that it is over. */
	while (freezing(current) &&
	       !(twq_freeze_pools(TWQ_FREEZING) && twq_freeze_pools(TWQ_FROZEN)))
		msleep(20);
	try_to_freeze();
	twq_freeze_pools(TWQ_THAWED);
}

static int twq_freezer_main(void *unused)
{
	current->flags &= ~PF_NOFREEZE;
	for (;;) {
		/* Without TASK_FREEZABLE, so that the freezer has to wake it. */
		set_current_state(TASK_IDLE);
		if (kthread_should_stop())
			break;
		if (!freezing(current))
			schedule();
		__set_current_state(TASK_RUNNING);
		if (freezing(current))
			twq_follow_suspend();
	}
	__set_current_state(TASK_RUNNING);
	return 0;
}

int twq_freezer_init(void)
{
	twq_freezer = kthread_run(twq_freezer_main, NULL, "twq_freezer");
	return PTR_ERR_OR_ZERO(twq_freezer);
}

void twq_freezer_exit(void)
{
	kthread_stop(twq_freezer);
}
