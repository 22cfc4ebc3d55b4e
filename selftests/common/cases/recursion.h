/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Members of a group that submit other members, and so use local queues. */
#include "rig.h"

/* The probes form a binary tree, by their indices. */
static long spawn_children(void *arg)
{
	struct probe *probe = arg;
	struct rig *rig = probe->rig;
	int first = 2 * (int)(probe - rig->probe) + 1;

	probe_run(probe);
	if (first + 1 >= PROBES)
		return twq_group_wait(&rig->group, TWQ_FOREVER) != -EDEADLK ? -EPROTO : 0;
	return join_group(rig, first) ?: join_group(rig, first + 1);
}

static void members_spawn_through_a_full_queue_and_a_shutdown(struct rig *rig)
{
	make_pool(rig, "core=2 max=2 queue=1");
	make_group(rig, 0);
	for (int i = 0; i < PROBES; i++)
		twq_task_init(task(rig, i), spawn_children, &rig->probe[i]);
	rig->probe[0].gated = true;
	CHECK_EQ(join_group(rig, 0), 0);
	twq_shutdown(rig->pool);
	open_gate(rig, 0);
	await_termination(rig);
	CHECK_EQ(stats(rig)->completed, PROBES - 1);
}

/* Submits the next three probes, and then does as any probe does. */
static long spawn_three(void *arg)
{
	struct probe *probe = arg;
	int own = (int)(probe - probe->rig->probe);

	for (int i = own + 1; i <= own + 3 && !probe->result; i++)
		probe->result = join_group(probe->rig, i);
	return probe_run(probe);
}

/* Returns once probes 1 to 3 wait in the local queue of the only worker, which probe 0 holds. */
static void fill_local_queue(struct rig *rig)
{
	make_pool(rig, "core=1 max=1");
	make_group(rig, 0);
	twq_task_init(task(rig, 0), spawn_three, &rig->probe[0]);
	rig->probe[0].gated = true;
	CHECK_EQ(join_group(rig, 0), 0);
	WAIT_FOR(runs(rig, 0));
}

static void what_a_member_submits_is_counted_and_can_be_cancelled(struct rig *rig)
{
	fill_local_queue(rig);
	CHECK_EQ(twq_task_cancel(task(rig, 2)), 0);
	CHECK_EQ(stats(rig)->queued, 2);
	CHECK_EQ(stats(rig)->submitted, 4);
	open_gate(rig, 0);
	CHECK_EQ(twq_group_wait(&rig->group, PATIENCE), 0);
	CHECK_EQ(runs(rig, 1) + runs(rig, 2) + runs(rig, 3), 2);
	CHECK_EQ(stats(rig)->completed, 3);
}

static void what_a_member_submits_stays_ahead_of_later_tasks(struct rig *rig)
{
	fill_local_queue(rig);
	CHECK_EQ(submit(rig, 4), 0);
	open_gate(rig, 0);
	await_task(rig, 4);
	CHECK_EQ(rig->probe[4].turn, 5);
}

static long spawn_three_after_gate(void *arg)
{
	struct probe *probe = arg;

	probe_run(probe);
	return spawn_three(probe);
}

static void what_a_member_submits_stays_behind_earlier_tasks(struct rig *rig)
{
	make_pool(rig, "core=1 max=1");
	make_group(rig, 0);
	twq_task_init(task(rig, 0), spawn_three_after_gate, &rig->probe[0]);
	rig->probe[0].gated = true;
	CHECK_EQ(join_group(rig, 0), 0);
	CHECK_EQ(submit(rig, 4), 0);
	open_gate(rig, 0);
	CHECK_EQ(twq_group_wait(&rig->group, PATIENCE), 0);
	for (int i = 1; i <= 3; i++)
		CHECK(rig->probe[4].turn < rig->probe[i].turn);
}

static void a_busy_member_does_not_hold_up_what_it_has_submitted(struct rig *rig)
{
	make_pool(rig, "core=2 max=2");
	make_group(rig, 0);
	hold_worker(rig, 4);
	twq_task_init(task(rig, 0), spawn_three, &rig->probe[0]);
	rig->probe[0].gated = true;
	CHECK_EQ(join_group(rig, 0), 0);
	WAIT_FOR(runs(rig, 0));
	open_gate(rig, 4);
	/* Anything that locked the pool would hand them to the other worker. */
	WAIT_FOR(runs(rig, 1) && runs(rig, 2) && runs(rig, 3));
}

/* Probes 1 and 2 submit each other until probe 3, which is older than both, has run. */
static long submit_partner(void *arg)
{
	struct probe *probe = arg;
	struct rig *rig = probe->rig;

	if (runs(rig, 3) || atomic_read(&rig->quit))
		return 0;
	if (probe == &rig->probe[0] && join_group(rig, 3))
		return -EPROTO;
	return join_group(rig, probe == &rig->probe[1] ? 2 : 1);
}

static void an_endless_chain_of_members_starves_no_other(struct rig *rig)
{
	make_pool(rig, "core=1 max=1");
	make_group(rig, 0);
	for (int i = 0; i <= 2; i++)
		twq_task_init(task(rig, i), submit_partner, &rig->probe[i]);
	CHECK_EQ(join_group(rig, 0), 0);
	WAIT_FOR(runs(rig, 3));
	CHECK_EQ(twq_group_wait(&rig->group, PATIENCE), 0);
	CHECK_EQ(twq_group_result(&rig->group), 0);
}

static long spawn_subtrees(void *arg)
{
	struct probe *probe = arg;
	int first = 2 * (int)(probe - probe->rig->probe) + 1;

	for (int i = first; i <= first + 1 && i < PROBES; i++) {
		if (join_group(probe->rig, i))
			return -EPROTO;
	}
	return probe_run(probe);
}

static void a_tree_of_members_runs_once_and_shows_its_failure(struct rig *rig)
{
	int trees = rounds(300, 3);

	make_pool(rig, "core=3 max=3 prestart=on");
	for (int i = 0; i < PROBES; i++)
		twq_task_init(task(rig, i), spawn_subtrees, &rig->probe[i]);
	rig->probe[200].result = -EIO;
	for (int tree = 0; tree < trees; tree++) {
		make_group(rig, 0);
		CHECK_EQ(join_group(rig, 0), 0);
		CHECK_EQ(twq_group_wait(&rig->group, PATIENCE), 0);
		CHECK_EQ(twq_group_result(&rig->group), -EIO);
	}
	for (int i = 0; i < PROBES; i++)
		CHECK_EQ(runs(rig, i), trees);
	CHECK_EQ(stats(rig)->completed, trees * (PROBES - 1));
	CHECK_EQ(stats(rig)->failed, trees);
}

/* clang-format off */
#define RECURSION_CASES(CASE) \
	CASE(members_spawn_through_a_full_queue_and_a_shutdown) \
	CASE(what_a_member_submits_is_counted_and_can_be_cancelled) \
	CASE(what_a_member_submits_stays_ahead_of_later_tasks) \
	CASE(what_a_member_submits_stays_behind_earlier_tasks) \
	CASE(a_busy_member_does_not_hold_up_what_it_has_submitted) \
	CASE(an_endless_chain_of_members_starves_no_other) \
	CASE(a_tree_of_members_runs_once_and_shows_its_failure)
/* clang-format on */
