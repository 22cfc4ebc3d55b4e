/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* For the kernel alone: submitting from interrupts, and pools that go with a device. */
#include <linux/device.h>
#include <linux/interrupt.h>
#include <linux/irq_work.h>

#include <twq/kernel.h>

#include "work_rig.h"

struct interruption {
	struct irq_work work;
	struct tasklet_struct tasklet;
	struct rig *rig;
	int (*call)(struct twq_pool *pool, struct twq_task *task);
	struct twq_task *task;
	int ret;
};

static void call_in_hard_irq(struct irq_work *work)
{
	struct interruption *self = container_of(work, struct interruption, work);

	self->ret = in_hardirq() ? self->call(self->rig->pool, self->task) : -EPROTO;
}

static void call_in_softirq(struct tasklet_struct *tasklet)
{
	struct interruption *self = container_of(tasklet, struct interruption, tasklet);

	self->ret = in_serving_softirq() ? self->call(self->rig->pool, self->task) : -EPROTO;
}

static int interrupt_with(struct rig *rig, bool hard,
			  int (*call)(struct twq_pool *pool, struct twq_task *task), int i)
{
	struct interruption self = { .work = IRQ_WORK_INIT_HARD(call_in_hard_irq),
				     .rig = rig,
				     .call = call,
				     .task = task(rig, i) };

	if (hard) {
		irq_work_queue(&self.work);
		irq_work_sync(&self.work);
	} else {
		tasklet_setup(&self.tasklet, call_in_softirq);
		tasklet_schedule(&self.tasklet);
		tasklet_kill(&self.tasklet);
	}
	return self.ret;
}

static void an_interrupt_can_start_grow_and_fill_a_pool(struct rig *rig)
{
	for (int hard = 0; hard < 2; hard++) {
		int first = 10 * hard;

		make_pool(
			rig,
			"core=0 max=2 queue=1 growth=eager policy=block,caller-runs,spill,new-thread");
		for (int i = first; i < first + 3; i++) {
			rig->probe[i].gated = true;
			CHECK_EQ(interrupt_with(rig, hard, twq_submit_atomic, i), 0);
		}
		WAIT_FOR(runs(rig, first) && runs(rig, first + 1));
		CHECK_EQ(interrupt_with(rig, hard, twq_submit_atomic, first + 3), -EAGAIN);
		CHECK_EQ(interrupt_with(rig, hard, twq_kick, first + 3), 0);
		CHECK_EQ(interrupt_with(rig, hard, twq_kick, first), 0);
		twq_shutdown(rig->pool);
		CHECK_EQ(interrupt_with(rig, hard, twq_submit_atomic, first + 4), -ESHUTDOWN);
		for (int i = first; i < first + 3; i++)
			open_gate(rig, i);
		await_termination(rig);
		CHECK_EQ(stats(rig)->completed, 5);
	}
}

static void an_interrupt_drops_only_tasks_without_callbacks(struct rig *rig)
{
	make_pool(rig, "core=1 max=1 queue=1 policy=discard-oldest");
	hold_worker(rig, 10);
	CHECK_EQ(submit(rig, 0), 0);
	start_helper(rig, 0, helper_waits);
	task(rig, 1)->done = probe_done;
	CHECK_EQ(interrupt_with(rig, true, twq_submit_atomic, 1), 0);
	CHECK_EQ(join_helper(rig, 0), 0);
	CHECK_EQ(interrupt_with(rig, true, twq_submit_atomic, 2), -EAGAIN);
	CHECK_EQ(set(rig, "policy=discard"), 0);
	CHECK_EQ(interrupt_with(rig, false, twq_submit_atomic, 2), TWQ_DISCARDED);
}

static void an_interrupt_can_set_a_deadline(struct rig *rig)
{
	make_pool(rig, "core=1 max=1");
	hold_worker(rig, 10);
	task(rig, 0)->deadline_ns = twq_clock() + TWQ_MSEC;
	CHECK_EQ(interrupt_with(rig, true, twq_submit_atomic, 0), 0);
	CHECK_EQ(await_task(rig, 0), TWQ_TASK_EXPIRED);
}

static void a_destroy_waits_for_a_deferred_start(struct rig *rig)
{
	for (int round = 1; round <= 20; round++) {
		make_pool(rig, "core=0 max=1");
		CHECK_EQ(interrupt_with(rig, round % 2, twq_kick, 0), 0);
		destroy_pool(rig);
		CHECK_EQ(runs(rig, 0), round);
	}
}

static void a_managed_pool_goes_with_its_device(struct rig *rig)
{
	struct device *device = root_device_register("twq_test");
	struct twq_pool *pool;
	int ret;

	CHECK(!IS_ERR(device));
	rig->config.hooks = (struct twq_hooks){ .context = rig, .terminated = note_termination };
	ret = devm_twq_pool_create(device, &rig->config, &pool, NULL) ?:
		      twq_submit(pool, task(rig, 0));
	root_device_unregister(device);
	CHECK_EQ(ret, 0);
	CHECK_EQ(runs(rig, 0), 1);
	CHECK_CONTAINS(rig->text, "T");
}

static void an_interruptible_batch_need_not_be_counted(struct rig *rig)
{
	make_pool(rig, "");
	CHECK_EQ(twq_submit_batch_interruptible(rig->pool, tasks_from(rig, 0), 3, NULL), 0);
	destroy_pool(rig);
	CHECK_EQ(atomic_read(&rig->turns), 3);
}

static int fail_promise(struct twq_pool *pool __always_unused, struct twq_task *task)
{
	return twq_promise_fulfil(task, -EIO);
}

static void an_interrupt_can_fulfil_a_promise(struct rig *rig)
{
	for (int hard = 0; hard < 2; hard++) {
		int first = 10 * hard;

		make_pool(rig, "core=0 max=1");
		twq_promise_init(task(rig, first));
		task(rig, first)->done = hard ? NULL : probe_done;
		task(rig, first + 1)->done = probe_done;
		CHECK_EQ(submit(rig, first), 0);
		CHECK_EQ(submit_after(rig, first + 1, first, 1), 0);
		CHECK_EQ(submit_with(rig, first + 2, tasks_from(rig, first), 1,
				     .flags = TWQ_ANY_OUTCOME),
			 0);
		CHECK_EQ(interrupt_with(rig, hard, fail_promise, first), 0);
		CHECK_EQ(await_task(rig, first + 2), TWQ_TASK_DONE);
		WAIT_FOR(atomic_read(&rig->probe[first + 1].dones));
		CHECK_EQ(twq_task_cause(task(rig, first + 1)), -EIO);
	}
}

static int kick_in_an_hour(struct twq_pool *pool, struct twq_task *task)
{
	return twq_kick_after(pool, task, HOUR);
}

static int make_due(struct twq_pool *pool __always_unused, struct twq_task *task)
{
	return twq_task_reschedule(task, TWQ_MSEC);
}

static int cancel_atomically(struct twq_pool *pool __always_unused, struct twq_task *task)
{
	return twq_task_cancel_atomic(task);
}

static void an_interrupt_can_arm_move_and_cancel_a_timer(struct rig *rig)
{
	for (int hard = 0; hard < 2; hard++) {
		int first = 10 * hard;

		make_pool(rig, "core=0 max=1");
		task(rig, first + 2)->done = probe_done;
		for (int i = first; i < first + 3; i++)
			CHECK_EQ(interrupt_with(rig, hard, kick_in_an_hour, i), 0);
		CHECK_EQ(interrupt_with(rig, hard, make_due, first), 0);
		CHECK_EQ(await_task(rig, first), TWQ_TASK_DONE);

		CHECK_EQ(interrupt_with(rig, hard, cancel_atomically, first), -EALREADY);
		CHECK_EQ(interrupt_with(rig, hard, cancel_atomically, first + 1), 0);
		CHECK_EQ(twq_task_state(task(rig, first + 1)), TWQ_TASK_CANCELLED);
		CHECK_EQ(interrupt_with(rig, hard, cancel_atomically, first + 2), -EINPROGRESS);
		WAIT_FOR(atomic_read(&rig->probe[first + 2].dones));
		CHECK_EQ(twq_task_state(task(rig, first + 2)), TWQ_TASK_CANCELLED);
		CHECK_EQ(runs(rig, first + 1) + runs(rig, first + 2), 0);
	}
}

static void a_task_that_waits_only_for_its_callback_is_not_evicted(struct rig *rig)
{
	make_pool(rig, "core=1 max=1 queue=2 policy=discard-oldest");
	hold_worker(rig, 10);
	task(rig, 2)->done = probe_done;
	CHECK_EQ(twq_schedule(rig->pool, task(rig, 2), HOUR), 0);
	CHECK_EQ(interrupt_with(rig, true, cancel_atomically, 2), -EINPROGRESS);
	submit_range(rig, 3, 4);
	CHECK_EQ(twq_task_state(task(rig, 3)), TWQ_TASK_DISCARDED);
	CHECK_EQ(atomic_read(&rig->probe[2].dones), 0);
	open_gate(rig, 10);
	CHECK_EQ(await_task(rig, 4), TWQ_TASK_DONE);
	CHECK_EQ(atomic_read(&rig->probe[2].dones), 1);
	CHECK_EQ(twq_task_state(task(rig, 2)), TWQ_TASK_CANCELLED);
	CHECK_EQ(runs(rig, 2), 0);
}

/* Starting a kthread waits for as long as memory is short. */
static int stall_start_when_told(void *context, const char *name, struct twq_thread *thread)
{
	struct rig *rig = context;

	if (atomic_read(&rig->count[0])) {
		atomic_inc(&rig->count[1]);
		wait_for_completion(&rig->probe[PROBES - 1].gate);
	}
	return start_own_thread(name, thread);
}

static void a_pool_for_reclaim_does_not_wait_for_a_thread_to_start(struct rig *rig)
{
	rig->config.hooks =
		(struct twq_hooks){ .context = rig, .start_thread = stall_start_when_told };
	make_pool(rig, "core=4 max=4 core-timeout=on keepalive=0 reclaim=on");
	atomic_set(&rig->count[0], 1);
	submit_range(rig, 0, 9);
	WAIT_FOR(atomic_read(&rig->count[1]));
	CHECK_EQ(twq_schedule(rig->pool, task(rig, 10), TWQ_MSEC), 0);
	for (int i = 0; i <= 10; i++)
		CHECK_EQ(await_task(rig, i), TWQ_TASK_DONE);
}

static long cancel_first_probe(struct rig *rig, int index __always_unused)
{
	rig->probe[1].thread = current;
	return twq_task_cancel_sync(task(rig, 0));
}

static long wait_for_first_probe(struct rig *rig, int index __always_unused)
{
	rig->probe[1].thread = current;
	return twq_task_wait(task(rig, 0), TWQ_FOREVER);
}

static long wait_until_idle(struct rig *rig, int index __always_unused)
{
	rig->probe[1].thread = current;
	return twq_wait_idle(rig->pool, TWQ_FOREVER);
}

static void a_stuck_wait_is_in_the_state_that_the_hung_task_detector_looks_for(struct rig *rig)
{
	typeof(&wait_until_idle) waits[] = { cancel_first_probe, wait_for_first_probe,
					     wait_until_idle };

	make_pool(rig, "core=1 max=1");
	rig->probe[0].gated = true;
	for (int i = 0; i < ARRAY_SIZE(waits); i++) {
		const struct task_struct *waiter;

		reinit_completion(&rig->probe[0].gate);
		CHECK_EQ(submit(rig, 0), 0);
		WAIT_FOR(runs(rig, 0) == i + 1);
		rig->probe[1].thread = NULL;
		start_helper(rig, i, waits[i]);
		WAIT_FOR((waiter = READ_ONCE(rig->probe[1].thread)));
		WAIT_FOR(READ_ONCE(waiter->__state) == TASK_UNINTERRUPTIBLE);
		open_gate(rig, 0);
		CHECK_EQ(join_helper(rig, i), 0);
	}
}

/* Uses the item that has the task's number. Returns 0 if every call gave what it should. */
static int use_work_item(struct twq_pool *pool, struct twq_task *task)
{
	struct probe *probe = container_of(task, struct probe, task);
	struct rig *rig = probe->rig;
	int i = probe - rig->probe;

	return !(delay_item(rig, i, AN_HOUR) && twq_cancel_work(item(rig, i)) &&
		 !twq_disable_work(item(rig, i)) && !queue_item(rig, i) &&
		 twq_enable_work(item(rig, i)) && !mod_item(rig, i, AN_HOUR) &&
		 mod_item(rig, i, 1) && twq_schedule_work(item(rig, i + 1)) &&
		 twq_queue_work_bounded(twq_system_bh_wq, item(rig, i + 2), 0) == 1 &&
		 !twq_current_work());
}

static void note_context(struct work_probe *self)
{
	self->probe->seen = in_serving_softirq() ? 100 : task_nice(current);
}

static void an_interrupt_can_queue_delay_and_cancel_work(struct rig *rig)
{
	make_queue(rig, TWQ_WQ_HIGHPRI, 0);
	for (int hard = 0; hard < 2; hard++) {
		int first = 10 * hard;

		for (int i = first; i < first + 3; i++)
			works(rig)->item[i].then = note_context;
		CHECK_EQ(interrupt_with(rig, hard, use_work_item, first), 0);
		WAIT_FOR(ends(rig, first) && ends(rig, first + 1) && ends(rig, first + 2));
		CHECK_EQ(rig->probe[first].seen, MIN_NICE);
		CHECK_EQ(rig->probe[first + 1].seen, 0);
		CHECK_EQ(rig->probe[first + 2].seen, 100);
	}
}

static void bh_work_can_be_cancelled_without_sleeping(struct rig *rig)
{
	make_queue(rig, TWQ_WQ_BH, 0);
	works(rig)->item[0].then = queue_self;
	for (int round = 1; round <= 20; round++) {
		int busy;

		CHECK(queue_item(rig, 0));
		WAIT_FOR(runs(rig, 0) >= round);
		local_bh_disable();
		twq_cancel_work_sync(item(rig, 0));
		busy = twq_work_busy(item(rig, 0));
		local_bh_enable();
		CHECK_EQ(busy, 0);
	}
}

static void managed_work_goes_with_its_device(struct rig *rig)
{
	struct device *device;
	bool is_queued;

	make_queue(rig, 0, 0);
	device = root_device_register("twq_kunit_work");
	CHECK(!IS_ERR(device));
	is_queued =
		!twq_devm_delayed_work_autocancel(device, delayed_item(rig, 0), work_probe_run) &&
		delay_item(rig, 0, AN_HOUR);
	root_device_unregister(device);
	CHECK(is_queued && !twq_work_pending(item(rig, 0)));
}

/* clang-format off */
#define CONTEXTS_CASES(CASE) \
	CASE(an_interrupt_can_start_grow_and_fill_a_pool) \
	CASE(an_interrupt_drops_only_tasks_without_callbacks) \
	CASE(an_interrupt_can_set_a_deadline) \
	CASE(a_destroy_waits_for_a_deferred_start) \
	CASE(a_managed_pool_goes_with_its_device) \
	CASE(an_interruptible_batch_need_not_be_counted) \
	CASE(an_interrupt_can_fulfil_a_promise) \
	CASE(an_interrupt_can_arm_move_and_cancel_a_timer) \
	CASE(a_task_that_waits_only_for_its_callback_is_not_evicted) \
	CASE(a_pool_for_reclaim_does_not_wait_for_a_thread_to_start) \
	CASE(a_stuck_wait_is_in_the_state_that_the_hung_task_detector_looks_for) \
	CASE(an_interrupt_can_queue_delay_and_cancel_work) \
	CASE(bh_work_can_be_cancelled_without_sleeping) \
	CASE(managed_work_goes_with_its_device)
/* clang-format on */
