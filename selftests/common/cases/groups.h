/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Groups, and invoking arrays of tasks. */
#include "rig.h"

static int join_group(struct rig *rig, int i)
{
	return twq_group_submit(&rig->group, task(rig, i));
}

static void hold_in_done(struct twq_task *done)
{
	struct probe *probe = container_of(done, struct probe, task);

	probe[1].gated = true;
	probe_run(&probe[1]);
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

static long fibonacci(void *arg)
{
	long n = (long)arg;
	struct twq_task halves[2], *both[] = { halves, halves + 1 };

	if (n < 2)
		return n;
	twq_task_init(both[0], fibonacci, (void *)(n - 1));
	twq_task_init(both[1], fibonacci, (void *)(n - 2));
	return twq_invoke_all(twq_current_pool(), both, 2, TWQ_FOREVER) ?:
		       twq_task_result(both[0]) + twq_task_result(both[1]);
}

static void fork_and_join_never_stalls(struct rig *rig)
{
	static const char *const pools[] = { "core=1 max=1", "core=3 max=3 queue=0",
					     "core=2 max=4 queue=2" };

	for (size_t i = 0; i < ARRAY_SIZE(pools); i++) {
		make_pool(rig, pools[i]);
		twq_task_init(task(rig, 0), fibonacci, (void *)(IN_KERNEL ? 5L : 22L));
		CHECK_EQ(submit(rig, 0), 0);
		CHECK_EQ(await_result(rig, 0), IN_KERNEL ? 5 : 17711);
	}
}

static void invoke_all_waits_for_room_and_for_every_task(struct rig *rig)
{
	make_pool(rig, "core=2 max=2 queue=3");
	rig->probe[7].result = -EIO;
	CHECK_EQ(twq_invoke_all(rig->pool, tasks_from(rig, 0), PROBES, TWQ_FOREVER), 0);
	for (int i = 0; i < PROBES; i++)
		CHECK_EQ(twq_task_state(task(rig, i)), i == 7 ? TWQ_TASK_FAILED : TWQ_TASK_DONE);
	CHECK_EQ(twq_invoke_all(rig->pool, NULL, 0, 0), 0);
	task(rig, 1)->done = probe_done;
	CHECK_EQ(twq_invoke_all(rig->pool, tasks_from(rig, 0), 2, TWQ_FOREVER), -EINVAL);
	CHECK_EQ(runs(rig, 0), 1);
}

static void an_invocation_refuses_a_task_that_it_names_twice(struct rig *rig)
{
	make_pool(rig, "core=1 max=1");
	hold_worker(rig, 0);
	rig->tasks[3] = task(rig, 1);
	CHECK_EQ(twq_invoke_all(rig->pool, tasks_from(rig, 1), 4, TWQ_FOREVER), -EBUSY);
	CHECK_EQ(stats(rig)->pending, 1);
	CHECK_EQ(stats(rig)->cancelled, 2);
}

static void a_timed_out_invocation_leaves_no_task_in_use(struct rig *rig)
{
	make_pool(rig, "core=1 max=1 queue=2");
	CHECK_EQ(twq_invoke_all(rig->pool, tasks_from(rig, 1), 5, TWQ_FOREVER), 0);
	twq_task_init(task(rig, 0), sleep_for_ever, &rig->probe[0]);
	for (int any = 0; any < 2; any++) {
		CHECK_EQ(any ? twq_invoke_any(rig->pool, tasks_from(rig, 0), 6, 20 * TWQ_MSEC) :
			       twq_invoke_all(rig->pool, tasks_from(rig, 0), 6, 20 * TWQ_MSEC),
			 -ETIMEDOUT);
		CHECK_EQ(stats(rig)->pending, 0);
		for (int i = 1; i < 6; i++)
			CHECK_EQ(twq_task_state(task(rig, i)), TWQ_TASK_CANCELLED);
	}
}

static void invoke_any_gives_the_first_success_or_the_last_error(struct rig *rig)
{
	make_pool(rig, "core=3 max=3");
	rig->probe[0].result = -EIO;
	twq_task_init(task(rig, 1), sleep_for_ever, &rig->probe[1]);
	CHECK_EQ(twq_invoke_any(rig->pool, tasks_from(rig, 0), 3, TWQ_FOREVER), 2);
	CHECK_EQ(stats(rig)->pending, 0);

	make_pool(rig, "core=1 max=1");
	rig->probe[3].result = -EIO;
	rig->probe[4].result = -EPIPE;
	CHECK_EQ(twq_invoke_any(rig->pool, tasks_from(rig, 3), 2, TWQ_FOREVER), -EPIPE);
	CHECK_EQ(twq_invoke_any(rig->pool, NULL, 0, 0), -EINVAL);
	twq_shutdown(rig->pool);
	CHECK_EQ(twq_invoke_any(rig->pool, tasks_from(rig, 3), 2, TWQ_FOREVER), -ESHUTDOWN);
}

static long invoke_the_next_two(void *arg)
{
	struct probe *probe = arg;
	struct twq_task *const *tasks = tasks_from(probe->rig, 1);

	if (probe->seen)
		return twq_invoke_any(probe->rig->pool, tasks, 2, TWQ_FOREVER);
	return twq_invoke_all(probe->rig->pool, tasks, 2, TWQ_FOREVER);
}

static void a_worker_that_invokes_can_still_stop_its_tasks(struct rig *rig)
{
	twq_task_init(task(rig, 2), sleep_for_ever, &rig->probe[2]);
	rig->probe[0].seen = 1;
	for (int wide = 0; wide < 2; wide++) {
		make_pool(rig, wide ? "core=4 max=4" : "core=1 max=1");
		CHECK_EQ(submit_as(rig, 0, invoke_the_next_two), 0);
		CHECK_EQ(await_result(rig, 0), 0);
	}

	make_pool(rig, "core=1 max=1");
	atomic_set(&rig->probe[2].runs, 0);
	rig->probe[0].seen = 0;
	CHECK_EQ(submit(rig, 0), 0);
	WAIT_FOR(runs(rig, 2));
	CHECK_EQ(twq_task_cancel_sync(task(rig, 0)), 0);
	CHECK_EQ(twq_task_result(task(rig, 2)), -EINTR);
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

/* clang-format off */
#define GROUPS_CASES(CASE) \
	CASE(a_group_waits_for_members_and_their_callbacks) \
	CASE(members_are_collected_as_they_finish) \
	CASE(cancelling_a_group_spares_other_tasks) \
	CASE(members_spawn_through_a_full_queue_and_a_shutdown) \
	CASE(what_a_member_submits_is_counted_and_can_be_cancelled) \
	CASE(what_a_member_submits_stays_ahead_of_later_tasks) \
	CASE(what_a_member_submits_stays_behind_earlier_tasks) \
	CASE(a_busy_member_does_not_hold_up_what_it_has_submitted) \
	CASE(an_endless_chain_of_members_starves_no_other) \
	CASE(a_tree_of_members_runs_once_and_shows_its_failure) \
	CASE(fork_and_join_never_stalls) \
	CASE(invoke_all_waits_for_room_and_for_every_task) \
	CASE(an_invocation_refuses_a_task_that_it_names_twice) \
	CASE(a_timed_out_invocation_leaves_no_task_in_use) \
	CASE(invoke_any_gives_the_first_success_or_the_last_error) \
	CASE(a_worker_that_invokes_can_still_stop_its_tasks) \
	CASE(a_callback_cannot_wait_for_its_own_group)
/* clang-format on */
