/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Results, waiting, cancelling and stopping. */
#include "rig.h"

static void a_future_holds_the_result_beyond_its_pool(struct rig *rig)
{
	make_pool(rig, "");
	rig->probe[0].result = 42;
	rig->probe[1].result = -EIO;
	submit_range(rig, 0, 1);
	await_task(rig, 0);
	await_task(rig, 1);
	CHECK_EQ(stats(rig)->completed, 1);
	CHECK_EQ(stats(rig)->failed, 1);
	destroy_pool(rig);
	CHECK_EQ(await_task(rig, 0), TWQ_TASK_DONE);
	CHECK_EQ(await_result(rig, 0), 42);
	CHECK_EQ(await_task(rig, 1), TWQ_TASK_FAILED);
	CHECK_EQ(await_result(rig, 1), -EIO);
	CHECK_EQ(twq_task_cancel(task(rig, 0)), -EALREADY);
	CHECK_EQ(twq_task_request_stop(task(rig, 0)), -EALREADY);
}

static void a_wait_times_out(struct rig *rig)
{
	int64_t start;

	make_pool(rig, "");
	hold_worker(rig, 0);
	CHECK_EQ(twq_task_wait(task(rig, 0), 0), -ETIMEDOUT);
	CHECK_EQ(twq_task_wait(task(rig, 0), -1), -ETIMEDOUT);
	start = now_ns();
	CHECK_EQ(twq_task_wait(task(rig, 0), 10 * TWQ_MSEC), -ETIMEDOUT);
	CHECK(now_ns() - start >= 10 * TWQ_MSEC);
	CHECK_EQ(twq_task_result(task(rig, 0)), -EINPROGRESS);
	open_gate(rig, 0);
	CHECK_EQ(twq_task_wait(task(rig, 0), TWQ_FOREVER - 1), 0);
}

static long wait_for_probe_zero(struct rig *rig, int index __always_unused)
{
	atomic_inc(&rig->count[0]);
	return helper_waits(rig, 0);
}

static void every_waiter_wakes(struct rig *rig)
{
	make_pool(rig, "");
	hold_worker(rig, 0);
	for (int i = 0; i < HELPERS; i++)
		start_helper(rig, i, wait_for_probe_zero);
	WAIT_FOR(atomic_read(&rig->count[0]) == HELPERS);
	open_gate(rig, 0);
	for (int i = 0; i < HELPERS; i++)
		CHECK_EQ(join_helper(rig, i), 0);
}

static long wait_for_self(void *arg)
{
	return twq_task_wait(&((struct probe *)arg)->task, TWQ_FOREVER);
}

static void misuse_is_an_error(struct rig *rig)
{
	make_pool(rig, "core=1 max=1");
	CHECK_EQ(twq_execute(rig->pool, NULL, NULL), -EINVAL);
	CHECK_EQ(submit_as(rig, 0, NULL), -EINVAL);
	CHECK_EQ(twq_task_wait(task(rig, 1), TWQ_FOREVER), -EINVAL);
	CHECK_EQ(submit_as(rig, 2, wait_for_self), 0);
	CHECK_EQ(await_result(rig, 2), -EDEADLK);

	hold_worker(rig, 3);
	task(rig, 4)->done = probe_done;
	CHECK_EQ(submit(rig, 4), 0);
	CHECK_EQ(submit(rig, 3), -EBUSY);
	CHECK_EQ(submit(rig, 4), -EBUSY);
	CHECK_EQ(twq_submit(rig->helper_pool, task(rig, 4)), -EBUSY);
	CHECK_EQ(twq_task_wait(task(rig, 4), TWQ_FOREVER), -EINVAL);
}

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

static void cancel_frees_the_place_at_once(struct rig *rig)
{
	make_pool(rig, "core=1 max=1 queue=3");
	hold_worker(rig, 10);
	submit_range(rig, 0, 2);
	start_helper(rig, 1, helper_waits);
	CHECK_EQ(twq_task_cancel(task(rig, 1)), 0);
	CHECK_EQ(join_helper(rig, 1), 0);
	CHECK_EQ(await_task(rig, 1), TWQ_TASK_CANCELLED);
	CHECK_EQ(twq_task_result(task(rig, 1)), -ECANCELED);
	CHECK_EQ(submit(rig, 3), 0);
	CHECK_EQ(submit(rig, 4), -EAGAIN);
	CHECK_EQ(twq_task_cancel(task(rig, 10)), -EBUSY);
	finish(rig, 10);
	destroy_pool(rig);
	CHECK(!rig->probe[10].saw_stop);
	CHECK_EQ(runs(rig, 1), 0);
	CHECK_EQ(rig->probe[3].turn, 4);
}

/* The head stays, so the blanks that cancels leave can only go by being swept. */
static void endless_cancelling_keeps_order_and_capacity(struct rig *rig)
{
	const int queue = 95;
	int sequence = 0;
	uint64_t seed = 2;

	make_pool(rig, "core=1 max=1 queue=95");
	hold_worker(rig, queue + 1);
	for (int round = -queue; round < rounds(100000, 2000); round++) {
		int i = round < 0 ? round + queue : 1 + (int)random_below(&seed, queue - 1);

		CHECK_EQ(twq_task_cancel(task(rig, i)), round < 0 ? -EALREADY : 0);
		CHECK_EQ(submit(rig, i), 0);
		rig->probe[i].seen = ++sequence;
	}
	CHECK_EQ(submit(rig, queue), -EAGAIN);
	finish(rig, queue + 1);
	destroy_pool(rig);
	for (int i = 0; i < queue; i++) {
		CHECK_EQ(runs(rig, i), 1);
		for (int j = 0; j < i; j++)
			CHECK_EQ(rig->probe[i].turn > rig->probe[j].turn,
				 rig->probe[i].seen > rig->probe[j].seen);
	}
}

static long sleep_for_ever(void *arg)
{
	atomic_inc(&((struct probe *)arg)->runs);
	return twq_sleep(TWQ_FOREVER);
}

static void a_stop_request_reaches_one_task(struct rig *rig)
{
	make_pool(rig, "core=1 max=1");
	CHECK_EQ(submit_as(rig, 0, sleep_for_ever), 0);
	submit_range(rig, 1, 2);
	WAIT_FOR(runs(rig, 0));
	CHECK_EQ(twq_task_request_stop(task(rig, 2)), 0);
	CHECK_EQ(twq_task_request_stop(task(rig, 0)), 0);
	CHECK_EQ(await_result(rig, 0), -EINTR);
	await_task(rig, 2);
	CHECK(!rig->probe[1].saw_stop);
	CHECK(rig->probe[2].saw_stop);
	CHECK_EQ(submit(rig, 2), 0);
	await_task(rig, 2);
	CHECK(!rig->probe[2].saw_stop);
	CHECK(!twq_should_stop());
}

static void a_stop_request_ends_a_wait(struct rig *rig)
{
	make_pool(rig, "");
	hold_worker(rig, 0);
	start_helper(rig, 0, helper_waits);
	CHECK_EQ(twq_task_request_stop(&rig->helper[0].task), 0);
	CHECK_EQ(join_helper(rig, 0), -EINTR);
}

static void sleep_lasts_its_time(struct rig *rig)
{
	int64_t start = now_ns();

	CHECK_EQ(twq_sleep(5 * TWQ_MSEC), 0);
	CHECK(now_ns() - start >= 5 * TWQ_MSEC);
}

static void note_drop(void *context __always_unused, twq_fn fn, void *arg, enum twq_task_status why)
{
	struct probe *probe = arg;

	probe->seen = fn == probe_run ? (int)why : -1;
	atomic_inc(&probe->drops);
}

static void note_error(void *context, twq_fn fn __always_unused, void *arg, long error)
{
	((struct probe *)arg)->seen = (int)error;
	atomic_inc((atomic_t *)context);
}

static int execute(struct rig *rig, int i)
{
	return twq_execute(rig->pool, probe_run, &rig->probe[i]);
}

static void on_drop_gets_what_never_runs(struct rig *rig)
{
	rig->config.hooks.on_drop = note_drop;
	make_pool(rig, "core=1 max=1 queue=1 policy=discard-oldest");
	hold_worker(rig, 10);
	CHECK_EQ(execute(rig, 0), 0);
	CHECK_EQ(execute(rig, 1), 0);
	CHECK_EQ(rig->probe[0].seen, TWQ_TASK_DISCARDED);
	CHECK_EQ(twq_shutdown_now(rig->pool, NULL, NULL), 1);
	CHECK_EQ(rig->probe[1].seen, TWQ_TASK_CANCELLED);
	CHECK_EQ(execute(rig, 2), -ESHUTDOWN);
	for (int i = 0; i < 3; i++)
		CHECK_EQ(atomic_read(&rig->probe[i].drops), i < 2);
}

static void on_error_gets_failures_that_have_no_future(struct rig *rig)
{
	rig->config.hooks.on_error = note_error;
	rig->config.hooks.context = &rig->count[0];
	make_pool(rig, "core=1 max=1");
	rig->probe[0].result = -EIO;
	rig->probe[1].result = -EPIPE;
	CHECK_EQ(execute(rig, 0), 0);
	CHECK_EQ(submit(rig, 1), 0);
	await_task(rig, 1);
	CHECK_EQ(rig->probe[0].seen, -EIO);
	CHECK_EQ(atomic_read(&rig->count[0]), 1);
	CHECK_EQ(stats(rig)->failed, 2);
}

static void a_task_expires_wherever_it_waits(struct rig *rig)
{
	make_pool(rig, "core=1 max=1 queue=1 policy=spill:1,block");
	task(rig, 10)->deadline_ns = twq_clock() + PATIENCE;
	hold_worker(rig, 10);
	task(rig, 0)->deadline_ns = 1;
	for (int i = 1; i <= 4; i++)
		task(rig, i)->deadline_ns = twq_clock() + 30 * TWQ_MSEC;
	CHECK_EQ(twq_schedule(rig->pool, task(rig, 4), 3600 * TWQ_SEC), 0);
	submit_range(rig, 0, 3);
	for (int i = 0; i <= 4; i++) {
		CHECK_EQ(await_task(rig, i), TWQ_TASK_EXPIRED);
		CHECK(twq_clock() >= task(rig, i)->deadline_ns);
	}
	CHECK_EQ(stats(rig)->expired, 5);
	finish(rig, 10);
	CHECK_EQ(twq_task_state(task(rig, 10)), TWQ_TASK_DONE);
	CHECK_EQ(atomic_read(&rig->turns), 1);
}

static long helper_cancels_sync(struct rig *rig, int index)
{
	return twq_task_cancel_sync(task(rig, index));
}

static void hold_then_submit_again(struct twq_task *done)
{
	struct probe *probe = container_of(done, struct probe, task);

	probe[1].gated = true;
	probe_run(&probe[1]);
	probe->seen = twq_submit(probe->rig->pool, done);
}

static void cancel_sync_waits_for_function_and_callback(struct rig *rig)
{
	make_pool(rig, "core=1 max=1");
	twq_task_init(task(rig, 0), sleep_for_ever, &rig->probe[0]);
	task(rig, 0)->done = hold_then_submit_again;
	submit_range(rig, 0, 0);
	CHECK_EQ(submit(rig, 2), 0);
	CHECK_EQ(twq_task_cancel_sync(task(rig, 2)), 0);
	CHECK_EQ(twq_task_state(task(rig, 2)), TWQ_TASK_CANCELLED);
	WAIT_FOR(runs(rig, 0));
	start_helper(rig, 0, helper_cancels_sync);
	WAIT_FOR(runs(rig, 1));
	CHECK_EQ(twq_task_wait(&rig->helper[0].task, 10 * TWQ_MSEC), -ETIMEDOUT);
	open_gate(rig, 1);
	CHECK_EQ(join_helper(rig, 0), 0);
	CHECK_EQ(rig->probe[0].seen, -EBUSY);
	CHECK_EQ(stats(rig)->pending, 0);
	CHECK_EQ(submit(rig, 2), 0);
}

static long cancel_self_sync(void *arg)
{
	return twq_task_cancel_sync(&((struct probe *)arg)->task);
}

static void cancel_sync_refuses_to_wait_for_its_caller(struct rig *rig)
{
	make_pool(rig, "");
	CHECK_EQ(submit_as(rig, 0, cancel_self_sync), 0);
	CHECK_EQ(await_result(rig, 0), -EDEADLK);
}

static void kicks_merge_and_are_never_refused(struct rig *rig)
{
	make_pool(rig, "core=1 max=1 queue=1 policy=discard-oldest");
	hold_worker(rig, 0);
	CHECK_EQ(submit(rig, 1), 0);
	CHECK_EQ(twq_schedule(rig->pool, task(rig, 3), 3600 * TWQ_SEC), 0);
	for (int kick = 0; kick < 3; kick++) {
		for (int i = 0; i <= 3; i++)
			CHECK_EQ(twq_kick(rig->pool, task(rig, i)), 0);
	}
	CHECK_EQ(twq_kick(rig->helper_pool, task(rig, 1)), -EBUSY);
	CHECK_EQ(submit(rig, 4), TWQ_DISCARDED);
	twq_shutdown(rig->pool);
	CHECK_EQ(twq_kick(rig->pool, task(rig, 4)), -ESHUTDOWN);
	finish(rig, 0);
	await_termination(rig);
	for (int i = 0; i <= 3; i++)
		CHECK_EQ(runs(rig, i), i ? 1 : 2);
	CHECK_EQ(stats(rig)->completed, 5);
}

static long copy_the_event_count(void *arg)
{
	struct rig *rig = ((struct probe *)arg)->rig;

	if (atomic_inc_return(&rig->count[2]) > 1)
		atomic_inc(&rig->count[3]);
	atomic_set(&rig->count[1], atomic_read(&rig->count[0]));
	atomic_dec(&rig->count[2]);
	return 0;
}

static void no_kick_is_lost_and_runs_do_not_overlap(struct rig *rig)
{
	make_pool(rig, "core=3 max=3");
	twq_task_init(task(rig, 0), copy_the_event_count, &rig->probe[0]);
	for (int round = 0; round < rounds(5000, 100); round++) {
		for (int i = 0; i <= round % 5; i++) {
			atomic_inc(&rig->count[0]);
			CHECK_EQ(twq_kick(rig->pool, task(rig, 0)), 0);
		}
		await_task(rig, 0);
		CHECK_EQ(atomic_read(&rig->count[1]), atomic_read(&rig->count[0]));
	}
	CHECK_EQ(atomic_read(&rig->count[3]), 0);
}

static long helper_waits_for_idle(struct rig *rig, int index __always_unused)
{
	return twq_wait_idle(rig->pool, TWQ_FOREVER);
}

static long wait_for_own_idle(void *arg __always_unused)
{
	return twq_wait_idle(twq_current_pool(), TWQ_FOREVER);
}

static void idle_means_nothing_runs_or_waits(struct rig *rig)
{
	make_pool(rig, "core=1 max=1");
	CHECK_EQ(twq_wait_idle(rig->pool, 0), 0);
	CHECK_EQ(twq_schedule(rig->pool, task(rig, 9), 3600 * TWQ_SEC), 0);
	hold_worker(rig, 0);
	CHECK_EQ(submit_as(rig, 1, wait_for_own_idle), 0);
	CHECK_EQ(twq_wait_idle(rig->pool, TWQ_MSEC), -ETIMEDOUT);
	start_helper(rig, 0, helper_waits_for_idle);
	open_gate(rig, 0);
	CHECK_EQ(join_helper(rig, 0), 0);
	CHECK_EQ(twq_task_result(task(rig, 1)), -EDEADLK);
}

/* Submits the next probe, waits for it, and adds one to its result. */
static long wait_for_a_child(void *arg)
{
	struct probe *probe = arg;
	int ret = twq_submit(probe->rig->pool, &probe[1].task);

	probe->thread = thread_identity();
	ret = ret ?: twq_task_wait(&probe[1].task, TWQ_FOREVER);
	if (ret || twq_task_result(&probe[1].task) < 0)
		return ret ?: twq_task_result(&probe[1].task);
	return twq_task_result(&probe[1].task) + 1;
}

static long run_chain(struct rig *rig, const char *settings, int length)
{
	make_pool(rig, settings);
	for (int i = 0; i <= length; i++)
		twq_task_init(task(rig, i), i < length ? wait_for_a_child : probe_run,
			      &rig->probe[i]);
	CHECK_EQ(submit(rig, 0), 0);
	return await_result(rig, 0);
}

static void a_waiting_worker_runs_grows_or_fails(struct rig *rig)
{
	int depth = IN_KERNEL ? 4 : 64;

	CHECK_EQ(run_chain(rig, "core=1 max=1", depth), depth);
	CHECK(rig->probe[depth].thread == rig->probe[0].thread);
	CHECK_EQ(run_chain(rig, "core=1 max=1", depth + 1), -EDEADLK);
	CHECK_EQ(run_chain(rig, "core=1 max=2", depth + 1), depth + 1);
	CHECK_EQ(stats(rig)->largest, 2);
	CHECK_EQ(run_chain(rig, "core=1 max=1 ordered=on", 1), -EDEADLK);
}

static long wait_for_the_other(void *arg)
{
	struct probe *probe = arg;

	wait_for_completion(&probe->gate);
	return twq_task_wait(task(probe->rig, probe == probe->rig->probe), TWQ_FOREVER);
}

static void one_wait_in_a_cycle_fails(struct rig *rig)
{
	make_pool(rig, "core=2 max=4");
	CHECK_EQ(submit_as(rig, 0, wait_for_the_other), 0);
	CHECK_EQ(submit_as(rig, 1, wait_for_the_other), 0);
	open_gate(rig, 0);
	open_gate(rig, 1);
	CHECK_EQ(await_result(rig, 0) + await_result(rig, 1), -EDEADLK);
}

/* clang-format off */
#define FUTURES_CASES(CASE) \
	CASE(a_future_holds_the_result_beyond_its_pool) \
	CASE(a_wait_times_out) \
	CASE(every_waiter_wakes) \
	CASE(misuse_is_an_error) \
	CASE(done_may_free_the_task) \
	CASE(done_may_submit_the_task_again) \
	CASE(cancel_frees_the_place_at_once) \
	CASE(endless_cancelling_keeps_order_and_capacity) \
	CASE(a_stop_request_reaches_one_task) \
	CASE(a_stop_request_ends_a_wait) \
	CASE(sleep_lasts_its_time) \
	CASE(on_drop_gets_what_never_runs) \
	CASE(on_error_gets_failures_that_have_no_future) \
	CASE(a_task_expires_wherever_it_waits) \
	CASE(cancel_sync_waits_for_function_and_callback) \
	CASE(cancel_sync_refuses_to_wait_for_its_caller) \
	CASE(kicks_merge_and_are_never_refused) \
	CASE(no_kick_is_lost_and_runs_do_not_overlap) \
	CASE(idle_means_nothing_runs_or_waits) \
	CASE(a_waiting_worker_runs_grows_or_fails) \
	CASE(one_wait_in_a_cycle_fails)
/* clang-format on */
