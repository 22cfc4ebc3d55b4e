/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What a done callback may do. */
#include "rig.h"

static void free_own_task(struct twq_task *task)
{
	atomic_inc((atomic_t *)task->arg);
	test_free(task);
}

static void done_may_free_the_task(struct rig *rig)
{
	make_pool(rig, "core=2 max=2 queue=4 policy=discard-oldest");
	for (int i = 0; i < 500; i++) {
		struct twq_task *task = test_alloc(sizeof(*task));

		CHECK(task);
		twq_task_init(task, count_run, &rig->count[0]);
		task->done = free_own_task;
		CHECK_EQ(twq_submit(rig->pool, task), 0);
	}
	twq_shutdown_now(rig->pool, NULL, NULL);
	await_termination(rig);
	CHECK_EQ(atomic_read(&rig->count[0]), 500 + stats(rig)->completed);
}

static void submit_again(struct twq_task *done)
{
	struct probe *probe = container_of(done, struct probe, task);

	if (atomic_read(&probe->runs) == 50 || twq_submit(probe->rig->pool, done))
		atomic_inc(&probe->dones);
}

static void done_may_submit_the_task_again(struct rig *rig)
{
	make_pool(rig, "core=2 max=2");
	task(rig, 0)->done = submit_again;
	CHECK_EQ(submit(rig, 0), 0);
	WAIT_FOR(atomic_read(&rig->probe[0].dones));
	CHECK_EQ(runs(rig, 0), 50);
}

/* Submits the next probe to the other pool, and notes the answer. */
static void pass_on(struct twq_task *ended)
{
	struct probe *probe = ended->arg;

	probe->seen = twq_submit(probe->rig->other_pool, &probe[1].task);
	atomic_inc(&probe->dones);
}

/* Leaves rig->pool with room, and rig->other_pool full with probe @holder. */
static void make_full_target(struct rig *rig, const char *settings, int holder)
{
	twq_pool_destroy(rig->other_pool);
	rig->other_pool = NULL;
	make_pool(rig, settings);
	hold_worker(rig, holder);
	rig->other_pool = rig->pool;
	rig->pool = NULL;
	make_pool(rig, "");
}

static unsigned int blocked_in_other_pool(struct rig *rig)
{
	twq_pool_stats(rig->other_pool, &rig->stats);
	return rig->stats.blocked;
}

static void a_callback_meets_the_policy_of_its_target(struct rig *rig)
{
	static const char *const settings[] = { "core=1 max=1 queue=0 policy=block", "policy=spill",
						"policy=caller-runs" };

	for (int i = 0; i < 3; i++) {
		struct probe *probe = &rig->probe[2 * i];

		make_full_target(rig, settings[i], 10 + i);
		probe->task.done = pass_on;
		CHECK_EQ(submit(rig, 2 * i), 0);
		WAIT_FOR(i ? atomic_read(&probe->dones) : blocked_in_other_pool(rig));
		open_gate(rig, 10 + i);
		WAIT_FOR(atomic_read(&probe->dones));
		CHECK_EQ(probe->seen, i == 2 ? TWQ_RAN_IN_CALLER : 0);
		CHECK_EQ(await_task(rig, 2 * i + 1), TWQ_TASK_DONE);
	}
}

static void a_callback_does_not_hold_up_the_timer_thread(struct rig *rig)
{
	make_full_target(rig, "core=1 max=1 queue=0 policy=block,caller-runs,spill", 10);
	task(rig, 0)->done = pass_on;
	task(rig, 0)->deadline_ns = twq_clock() + TWQ_MSEC;
	CHECK_EQ(twq_schedule(rig->pool, task(rig, 0), HOUR), 0);
	WAIT_FOR(atomic_read(&rig->probe[0].dones));
	CHECK_EQ(rig->probe[0].seen, 0);
	CHECK_EQ(runs(rig, 1), 0);
	open_gate(rig, 10);
	CHECK_EQ(await_task(rig, 1), TWQ_TASK_DONE);
}

static void submit_again_often(struct twq_task *ended)
{
	struct probe *probe = ended->arg;
	int ret = atomic_inc_return(&probe->dones) < 1000 ? twq_submit(probe->rig->pool, ended) : 0;

	if (ret < 0)
		probe->seen = ret;
}

static void a_callback_that_submits_again_does_not_recurse_for_ever(struct rig *rig)
{
	make_pool(rig, "core=1 max=1 queue=0 policy=discard");
	hold_worker(rig, 10);
	task(rig, 0)->done = submit_again_often;
	CHECK_EQ(submit(rig, 0), TWQ_DISCARDED);
	CHECK_EQ(atomic_read(&rig->probe[0].dones), 1);
	CHECK_EQ(rig->probe[0].seen, -EAGAIN);

	CHECK_EQ(set(rig, "policy=caller-runs"), 0);
	task(rig, 1)->done = submit_again_often;
	CHECK_EQ(submit(rig, 1), TWQ_RAN_IN_CALLER);
	CHECK_BETWEEN(runs(rig, 1), 2, 100);
	open_gate(rig, 10);
	WAIT_FOR(atomic_read(&rig->probe[1].dones) == 1000);
	CHECK_EQ(rig->probe[1].seen, 0);
}

/* As if it had freed its task, and the allocator had returned that memory for another. */
static void reuse_own_memory(struct twq_task *ended)
{
	struct probe *probe = ended->arg;

	twq_task_init(ended, probe_run, probe);
	ended->done = probe_done;
	probe->seen = twq_schedule(probe->rig->pool, ended, HOUR) ?: twq_task_cancel_sync(ended);
	atomic_inc(&probe->dones);
	wait_for_completion(&probe->gate);
}

static void a_new_task_at_an_old_address_is_another_task(struct rig *rig)
{
	make_pool(rig, "");
	task(rig, 0)->done = reuse_own_memory;
	CHECK_EQ(submit(rig, 0), 0);
	WAIT_FOR(atomic_read(&rig->probe[0].dones) == 2);
	CHECK_EQ(rig->probe[0].seen, 0);
	CHECK_EQ(twq_task_cancel_sync(task(rig, 0)), 0);
}

/* Far more often than a stack could take, if each call were inside the last. */
static void retry_although_overdue(struct twq_task *task)
{
	struct probe *probe = container_of(task, struct probe, task);

	if (atomic_inc_return(&probe->dones) >= rounds(100000, 300))
		return;
	if (probe->seen)
		twq_schedule(probe->rig->pool, task, HOUR);
	else
		twq_submit(probe->rig->pool, task);
}

static void a_callback_can_retry_an_overdue_task_for_ever(struct rig *rig)
{
	make_pool(rig, "core=1 max=1");
	for (int i = 0; i < 2; i++) {
		rig->probe[i].seen = i;
		task(rig, i)->done = retry_although_overdue;
		task(rig, i)->deadline_ns = twq_clock() - 1;
		CHECK_EQ(submit(rig, i), 0);
		WAIT_FOR(atomic_read(&rig->probe[i].dones) == rounds(100000, 300));
		CHECK_EQ(runs(rig, i), 0);
	}
}

/* clang-format off */
#define CALLBACKS_CASES(CASE) \
	CASE(done_may_free_the_task) \
	CASE(done_may_submit_the_task_again) \
	CASE(a_callback_meets_the_policy_of_its_target) \
	CASE(a_callback_does_not_hold_up_the_timer_thread) \
	CASE(a_callback_that_submits_again_does_not_recurse_for_ever) \
	CASE(a_new_task_at_an_old_address_is_another_task) \
	CASE(a_callback_can_retry_an_overdue_task_for_ever)
/* clang-format on */
