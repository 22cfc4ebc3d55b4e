/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Groups: waiting for them, collecting their members and cancelling them. */
#include "rig.h"

static int join_group(struct rig *rig, int i)
{
	return twq_group_submit(&rig->group, task(rig, i));
}

static void a_group_waits_for_members_and_their_callbacks(struct rig *rig)
{
	make_pool(rig, "core=2 max=2");
	make_group(rig, 0);
	CHECK_EQ(twq_group_wait(&rig->group, 0), 0);
	task(rig, 0)->done = hold_in_done;
	CHECK_EQ(join_group(rig, 0), 0);
	for (int i = 2; i < 50; i++)
		CHECK_EQ(join_group(rig, i), 0);
	WAIT_FOR(stats(rig)->completed == 49);
	CHECK_EQ(twq_group_wait(&rig->group, TWQ_MSEC), -ETIMEDOUT);
	open_gate(rig, 1);
	CHECK_EQ(twq_group_wait(&rig->group, PATIENCE), 0);
	destroy_pool(rig);
	CHECK_EQ(twq_group_wait(&rig->group, 0), 0);
	CHECK_EQ(join_group(rig, 2), -ESHUTDOWN);
}

static void members_are_collected_as_they_finish(struct rig *rig)
{
	static const int order[] = { 2, 0, 3, 1 };
	struct twq_task *ended;

	make_pool(rig, "core=4 max=4");
	make_group(rig, TWQ_COLLECT);
	for (int i = 0; i < 4; i++) {
		rig->probe[i].gated = true;
		CHECK_EQ(join_group(rig, i), 0);
	}
	CHECK_EQ(twq_group_next(&rig->group, &ended, 0), -ETIMEDOUT);
	finish(rig, order[0]);
	CHECK_EQ(submit(rig, order[0]), -EBUSY);
	for (int i = 0; i < 4; i++) {
		open_gate(rig, order[i]);
		CHECK_EQ(twq_group_next(&rig->group, &ended, PATIENCE), 0);
		CHECK(ended == task(rig, order[i]));
	}
	CHECK_EQ(twq_group_next(&rig->group, &ended, TWQ_FOREVER), -ENOENT);
	CHECK_EQ(submit(rig, order[0]), 0);
}

static void cancelling_a_group_spares_other_tasks(struct rig *rig)
{
	make_pool(rig, "core=1 max=1");
	make_group(rig, 0);
	twq_task_init(task(rig, 0), sleep_for_ever, &rig->probe[0]);
	for (int i = 0; i < 10; i++)
		CHECK_EQ(i % 2 ? submit(rig, i) : join_group(rig, i), 0);
	WAIT_FOR(runs(rig, 0));
	twq_group_cancel(&rig->group);
	CHECK_EQ(join_group(rig, 10), -ECANCELED);
	CHECK_EQ(twq_group_wait(&rig->group, PATIENCE), 0);
	CHECK_EQ(await_result(rig, 0), -EINTR);
	for (int i = 1; i < 10; i++)
		CHECK_EQ(await_task(rig, i), i % 2 ? TWQ_TASK_DONE : TWQ_TASK_CANCELLED);
}

static void wait_for_own_group(struct twq_task *done)
{
	struct probe *probe = container_of(done, struct probe, task);

	probe->seen = twq_group_wait(&probe->rig->group, TWQ_FOREVER);
}

static void a_callback_cannot_wait_for_its_own_group(struct rig *rig)
{
	make_pool(rig, "core=2 max=2 prestart=on");
	make_group(rig, 0);
	task(rig, 0)->done = wait_for_own_group;
	CHECK_EQ(join_group(rig, 0), 0);
	CHECK_EQ(twq_group_wait(&rig->group, PATIENCE), 0);
	CHECK_EQ(rig->probe[0].seen, -EDEADLK);
}

static void a_cancel_keeps_the_order_of_members_without_callbacks(struct rig *rig)
{
	struct twq_task *member;

	make_pool(rig, "core=1 max=1");
	hold_worker(rig, PROBES - 1);
	make_group(rig, TWQ_COLLECT_IN_ORDER);
	for (int i = 0; i < 20; i++) {
		task(rig, i)->done = i % 2 ? NULL : probe_done;
		CHECK_EQ(twq_group_submit(&rig->group, task(rig, i)), 0);
	}
	CHECK_EQ(twq_task_cancel(task(rig, 1)), 0);
	twq_group_cancel(&rig->group);
	for (int i = 0; i < 20; i += 2) {
		CHECK_EQ(atomic_read(&rig->probe[i].dones), 1);
		CHECK_EQ(twq_group_next(&rig->group, &member, 0), 0);
		CHECK(member == task(rig, i + 1));
	}
}

static long collect_from_own_group(void *arg)
{
	struct twq_task *ended;

	return twq_group_next(&((struct probe *)arg)->rig->group, &ended, TWQ_FOREVER);
}

/* The other member has a callback, and so is never collected. */
static void a_member_stops_collecting_once_it_is_alone(struct rig *rig)
{
	make_pool(rig, "core=2 max=2 queue=0 policy=block");
	make_group(rig, TWQ_COLLECT);
	rig->probe[0].gated = true;
	task(rig, 0)->done = probe_done;
	CHECK_EQ(join_group(rig, 0), 0);
	twq_task_init(task(rig, 1), collect_from_own_group, &rig->probe[1]);
	CHECK_EQ(join_group(rig, 1), 0);
	WAIT_FOR(twq_task_state(task(rig, 1)) == TWQ_TASK_RUNNING);
	CHECK_EQ(twq_task_wait(task(rig, 1), 10 * TWQ_MSEC), -ETIMEDOUT);
	open_gate(rig, 0);
	CHECK_EQ(await_result(rig, 1), -EDEADLK);
}

/* clang-format off */
#define GROUPS_CASES(CASE) \
	CASE(a_cancel_keeps_the_order_of_members_without_callbacks) \
	CASE(a_group_waits_for_members_and_their_callbacks) \
	CASE(members_are_collected_as_they_finish) \
	CASE(cancelling_a_group_spares_other_tasks) \
	CASE(a_callback_cannot_wait_for_its_own_group) \
	CASE(a_member_stops_collecting_once_it_is_alone)
/* clang-format on */
