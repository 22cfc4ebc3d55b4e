/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Promises, dependencies, and groups of them. */
#include "rig.h"

#define submit_with(rig, i, ...) \
	twq_submit_with((rig)->pool, task(rig, i), &(struct twq_submit_options){ __VA_ARGS__ })

static int submit_after(struct rig *rig, int i, int first, int count)
{
	return twq_submit_after(rig->pool, task(rig, i), tasks_from(rig, first), count);
}

static void promise_in(struct rig *rig, struct twq_pool *pool, int i)
{
	twq_promise_init(task(rig, i));
	CHECK_EQ(twq_submit(pool, task(rig, i)), 0);
}

static void promise(struct rig *rig, int i)
{
	promise_in(rig, rig->pool, i);
}

static void fulfil(struct rig *rig, int i, long result)
{
	CHECK_EQ(twq_promise_fulfil(task(rig, i), result), 0);
}

static void expect_cancelled(struct rig *rig, int i, long cause)
{
	CHECK_EQ(await_task(rig, i), TWQ_TASK_CANCELLED);
	CHECK_EQ(twq_task_result(task(rig, i)), -ECANCELED);
	CHECK_EQ(twq_task_cause(task(rig, i)), cause);
}

static void a_promise_ends_once_and_needs_no_room(struct rig *rig)
{
	make_pool(rig, "core=1 max=1 queue=0 policy=abort");
	hold_worker(rig, 10);
	for (int i = 0; i < 3; i++)
		promise(rig, i);
	CHECK_EQ(stats(rig)->held, 3);
	CHECK_EQ(twq_task_wait(task(rig, 0), 0), -ETIMEDOUT);
	fulfil(rig, 0, 42);
	CHECK_EQ(twq_promise_fulfil(task(rig, 0), 43), -EALREADY);
	CHECK_EQ(await_result(rig, 0), 42);
	fulfil(rig, 1, -EIO);
	CHECK_EQ(await_task(rig, 1), TWQ_TASK_FAILED);
	CHECK_EQ(twq_task_cancel(task(rig, 2)), 0);
	CHECK_EQ(twq_promise_fulfil(task(rig, 2), 0), -EALREADY);
	CHECK_EQ(twq_promise_fulfil(task(rig, 10), 0), -EINVAL);
	CHECK_EQ(stats(rig)->held, 0);
}

static void a_promise_expires_calls_back_and_goes_with_its_pool(struct rig *rig)
{
	make_pool(rig, "");
	for (int i = 0; i < 3; i++)
		twq_promise_init(task(rig, i));
	task(rig, 0)->deadline_ns = twq_clock() + TWQ_MSEC;
	task(rig, 1)->done = probe_done;
	submit_range(rig, 0, 2);
	CHECK_EQ(await_task(rig, 0), TWQ_TASK_EXPIRED);
	twq_shutdown(rig->pool);
	fulfil(rig, 1, 7);
	WAIT_FOR(atomic_read(&rig->probe[1].dones));
	CHECK_EQ(twq_task_result(task(rig, 1)), 7);
	CHECK_EQ(twq_task_state(task(rig, 2)), TWQ_TASK_QUEUED);
	destroy_pool(rig);
	expect_cancelled(rig, 2, -ECANCELED);
}

static void a_dependent_waits_for_every_input_and_is_never_rejected(struct rig *rig)
{
	make_pool(rig, "core=1 max=1 queue=0 policy=abort");
	CHECK_EQ(submit(rig, 0), 0);
	await_task(rig, 0);
	CHECK_EQ(twq_wait_idle(rig->pool, PATIENCE), 0);
	promise(rig, 1);
	promise_in(rig, rig->helper_pool, 2);
	hold_worker(rig, 10);
	CHECK_EQ(submit_after(rig, 3, 0, 3), 0);
	CHECK_EQ(submit_after(rig, 4, 0, 0), 0);
	fulfil(rig, 1, 0);
	CHECK_EQ(stats(rig)->held, 1);
	fulfil(rig, 2, 0);
	WAIT_FOR(!stats(rig)->held);
	open_gate(rig, 10);
	CHECK_EQ(await_task(rig, 3), TWQ_TASK_DONE);
	CHECK_EQ(runs(rig, 3) + runs(rig, 4), 2);
	CHECK_EQ(stats(rig)->rejected, 0);
}

static void bad_inputs_and_options_change_nothing(struct rig *rig)
{
	make_pool(rig, "");
	promise(rig, 0);
	CHECK_EQ(submit_after(rig, 2, 0, 2), -EINVAL);
	CHECK_EQ(submit_after(rig, 0, 0, 1), -EINVAL);
	CHECK_EQ(twq_submit_after(rig->pool, task(rig, 2), NULL, 1), -EINVAL);
	CHECK_EQ(submit_with(rig, 2, .flags = TWQ_FIRST_INPUT), -EINVAL);
	CHECK_EQ(submit_with(rig, 2, .flags = 1U << 20), -EINVAL);
	CHECK_EQ(submit_with(rig, 2, .priority = 1), -EINVAL);
	CHECK_EQ(submit_with(rig, 2, .reserved = { 1 }), -EINVAL);
	CHECK_EQ(twq_task_state(task(rig, 2)), TWQ_TASK_NEW);
	CHECK_EQ(submit_after(rig, 2, 0, 1), 0);
	CHECK_EQ(submit_after(rig, 2, 0, 1), -EBUSY);
	twq_shutdown(rig->pool);
	CHECK_EQ(submit_after(rig, 3, 0, 1), -ESHUTDOWN);
	fulfil(rig, 0, 0);
	await_termination(rig);
	CHECK_EQ(runs(rig, 2), 1);
	CHECK_EQ(runs(rig, 3), 0);
}

static void a_dependent_learns_why_it_was_cancelled(struct rig *rig)
{
	make_pool(rig, "core=1 max=1");
	hold_worker(rig, 20);
	for (int i = 0; i < 3; i++) {
		promise(rig, i);
		CHECK_EQ(submit_after(rig, 3 + i, i, 1), 0);
	}
	CHECK_EQ(submit_after(rig, 6, 3, 3), 0);
	fulfil(rig, 0, -EIO);
	expect_cancelled(rig, 3, -EIO);
	expect_cancelled(rig, 6, -EIO);
	CHECK_EQ(twq_task_cancel(task(rig, 1)), 0);
	expect_cancelled(rig, 4, -ECANCELED);
	CHECK_EQ(submit_after(rig, 7, 6, 1), 0);
	expect_cancelled(rig, 7, -EIO);

	task(rig, 8)->deadline_ns = twq_clock() + TWQ_MSEC;
	CHECK_EQ(submit_after(rig, 8, 2, 1), 0);
	CHECK_EQ(submit_after(rig, 9, 8, 1), 0);
	expect_cancelled(rig, 9, -ETIMEDOUT);
	CHECK_EQ(submit(rig, 3), 0);
	CHECK_EQ(twq_task_cancel(task(rig, 3)), 0);
	expect_cancelled(rig, 3, -ECANCELED);
	CHECK_EQ(atomic_read(&rig->turns), 1);
}

static void one_input_or_any_outcome_can_be_enough(struct rig *rig)
{
	struct twq_task *const *inputs = tasks_from(rig, 0);

	make_pool(rig, "");
	for (int i = 0; i < 3; i++)
		promise(rig, i);
	CHECK_EQ(submit_with(rig, 3, inputs, 3, .flags = TWQ_FIRST_INPUT | TWQ_ANY_OUTCOME), 0);
	CHECK_EQ(submit_with(rig, 4, inputs, 3, .flags = TWQ_FIRST_INPUT), 0);
	CHECK_EQ(submit_with(rig, 5, inputs, 3, .flags = TWQ_ANY_OUTCOME), 0);
	CHECK_EQ(submit_with(rig, 6, inputs, 1, .flags = TWQ_FIRST_INPUT), 0);
	fulfil(rig, 0, -EIO);
	CHECK_EQ(await_task(rig, 3), TWQ_TASK_DONE);
	expect_cancelled(rig, 6, -EIO);
	CHECK_EQ(stats(rig)->held, 4);
	fulfil(rig, 1, 0);
	CHECK_EQ(await_task(rig, 4), TWQ_TASK_DONE);
	CHECK_EQ(stats(rig)->held, 2);
	CHECK_EQ(twq_task_cancel(task(rig, 2)), 0);
	CHECK_EQ(await_task(rig, 5), TWQ_TASK_DONE);
}

static void a_dependent_can_be_a_timer_or_a_promise(struct rig *rig)
{
	make_pool(rig, "");
	promise(rig, 0);
	twq_promise_init(task(rig, 3));
	CHECK_EQ(submit_with(rig, 1, tasks_from(rig, 0), 1, .delay_ns = HOUR), 0);
	CHECK_EQ(submit_with(rig, 2, tasks_from(rig, 0), 1, .period_ns = TWQ_MSEC), 0);
	CHECK_EQ(submit_after(rig, 3, 0, 1), 0);
	CHECK_EQ(stats(rig)->delayed, 0);
	fulfil(rig, 0, 0);
	CHECK(twq_task_delay(task(rig, 1)) > HOUR / 2);
	WAIT_FOR(runs(rig, 2) > 2);
	CHECK_EQ(stats(rig)->held, 1);
	fulfil(rig, 3, 5);
	CHECK_EQ(await_result(rig, 3), 5);
}

static void a_destroy_cancels_a_dependent_of_another_pool(struct rig *rig)
{
	make_pool(rig, "");
	promise_in(rig, rig->helper_pool, 0);
	CHECK_EQ(submit_after(rig, 1, 0, 1), 0);
	CHECK_EQ(submit_after(rig, 2, 1, 1), 0);
	destroy_pool(rig);
	expect_cancelled(rig, 1, -ECANCELED);
	expect_cancelled(rig, 2, -ECANCELED);
	CHECK(!task(rig, 0)->observers);
	fulfil(rig, 0, 0);
}

static void a_long_chain_fails_or_runs_without_recursion(struct rig *rig)
{
	int count = rounds(1000000, 1000);
	struct twq_task *chain = scratch(rig, count * sizeof(*chain)), *last = &chain[count - 1];

	make_pool(rig, "");
	for (long result = -1; result <= 0; result++) {
		twq_promise_init(chain);
		CHECK_EQ(twq_submit(rig->pool, chain), 0);
		for (struct twq_task *input = chain; input < last; input++) {
			bool is_foreign = (input - chain) % 100 == 50;

			twq_task_init(input + 1, count_run, &rig->count[0]);
			CHECK_EQ(twq_submit_after(is_foreign ? rig->helper_pool : rig->pool,
						  input + 1, &input, 1),
				 0);
		}
		CHECK_EQ(twq_promise_fulfil(chain, result), 0);
		CHECK_EQ(twq_task_wait(last, PATIENCE), 0);
		CHECK_EQ(twq_task_cause(last), result);
		CHECK_EQ(atomic_read(&rig->count[0]), result ? 0 : count - 1);
	}
}

static long wait_for_a_chain(void *arg)
{
	struct rig *rig = ((struct probe *)arg)->rig;
	int ret = submit(rig, 1);

	for (int i = 2; i < PROBES && !ret; i++)
		ret = submit_after(rig, i, i - 1, 1);
	return ret ?: twq_task_wait(task(rig, PROBES - 1), TWQ_FOREVER);
}

static long wait_for_own_dependent(void *arg)
{
	struct rig *rig = ((struct probe *)arg)->rig;

	return submit_after(rig, 11, 10, 1) ?: twq_task_wait(task(rig, 11), TWQ_FOREVER);
}

static void a_waiting_worker_runs_the_inputs_but_cannot_be_one(struct rig *rig)
{
	make_pool(rig, "core=1 max=1");
	CHECK_EQ(submit_as(rig, 0, wait_for_a_chain), 0);
	CHECK_EQ(await_result(rig, 0), 0);
	CHECK_EQ(rig->probe[PROBES - 1].turn, PROBES - 1);
	make_pool(rig, "core=2 max=2 prestart=on");
	CHECK_EQ(submit_as(rig, 10, wait_for_own_dependent), 0);
	CHECK_EQ(await_result(rig, 10), -EDEADLK);
	expect_cancelled(rig, 11, -EDEADLK);
}

static void the_first_failure_can_cancel_a_group(struct rig *rig)
{
	struct twq_group *group = &rig->group;

	make_pool(rig, "core=1 max=1");
	make_group(rig, TWQ_FAIL_FAST);
	twq_promise_init(task(rig, 0));
	rig->probe[1].gated = true;
	for (int i = 0; i < 3; i++)
		CHECK_EQ(twq_group_submit(group, task(rig, i)), 0);
	WAIT_FOR(runs(rig, 1));
	CHECK_EQ(submit_with(rig, 3, .group = group, .delay_ns = HOUR), 0);
	CHECK_EQ(submit_with(rig, 4, tasks_from(rig, 1), 1, .group = group), 0);
	CHECK_EQ(twq_group_result(group), 0);
	fulfil(rig, 0, -EIO);
	CHECK_EQ(twq_group_submit(group, task(rig, 5)), -ECANCELED);
	open_gate(rig, 1);
	CHECK_EQ(twq_group_wait(group, PATIENCE), 0);
	CHECK_EQ(twq_group_result(group), -EIO);
	CHECK(rig->probe[1].saw_stop);
	for (int i = 2; i <= 4; i++)
		expect_cancelled(rig, i, -ECANCELED);
	CHECK_EQ(atomic_read(&rig->turns), 1);
}

static long helper_waits_for_the_window(struct rig *rig, int index)
{
	return submit_with(rig, index, .group = &rig->group, .timeout_ns = TWQ_FOREVER);
}

static void a_group_hands_members_back_in_order_within_its_window(struct rig *rig)
{
	struct twq_task *next = NULL;

	make_pool(rig, "");
	make_group(rig, TWQ_COLLECT_IN_ORDER);
	twq_group_set_window(&rig->group, 4);
	for (int i = 0; i < 4; i++) {
		twq_promise_init(task(rig, i));
		CHECK_EQ(twq_group_submit(&rig->group, task(rig, i)), 0);
	}
	fulfil(rig, 3, -EIO);
	fulfil(rig, 1, -EPERM);
	CHECK_EQ(twq_group_result(&rig->group), -EIO);
	CHECK_EQ(twq_group_next(&rig->group, &next, 0), -ETIMEDOUT);
	CHECK_EQ(twq_group_submit(&rig->group, task(rig, 4)), -EAGAIN);
	CHECK_EQ(submit_with(rig, 4, .group = &rig->group, .timeout_ns = TWQ_MSEC), -ETIMEDOUT);
	start_helper(rig, 4, helper_waits_for_the_window);
	fulfil(rig, 0, 0);
	for (int i = 0; i < 5; i++) {
		CHECK_EQ(twq_group_next(&rig->group, &next, PATIENCE), 0);
		CHECK(next == task(rig, i));
		if (i != 1)
			continue;
		CHECK_EQ(join_helper(rig, 4), 0);
		twq_group_cancel(&rig->group);
	}
	CHECK_EQ(twq_group_next(&rig->group, &next, PATIENCE), -ENOENT);
}

/* clang-format off */
#define DEPENDENCIES_CASES(CASE) \
	CASE(a_promise_ends_once_and_needs_no_room) \
	CASE(a_promise_expires_calls_back_and_goes_with_its_pool) \
	CASE(a_dependent_waits_for_every_input_and_is_never_rejected) \
	CASE(bad_inputs_and_options_change_nothing) \
	CASE(a_dependent_learns_why_it_was_cancelled) \
	CASE(one_input_or_any_outcome_can_be_enough) \
	CASE(a_dependent_can_be_a_timer_or_a_promise) \
	CASE(a_destroy_cancels_a_dependent_of_another_pool) \
	CASE(a_long_chain_fails_or_runs_without_recursion) \
	CASE(a_waiting_worker_runs_the_inputs_but_cannot_be_one) \
	CASE(the_first_failure_can_cancel_a_group) \
	CASE(a_group_hands_members_back_in_order_within_its_window)
/* clang-format on */
