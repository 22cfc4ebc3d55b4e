/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What happens to a task that finds the pool full. */
#include "rig.h"

/* Probe 10 holds the one worker, and probes 11 and 12 fill the queue. */
static void make_full_pool(struct rig *rig, const char *policy)
{
	snprintf(rig->text, sizeof(rig->text), "core=1 max=1 queue=2 policy=%s", policy);
	make_pool(rig, rig->text);
	hold_worker(rig, 10);
	submit_range(rig, 11, 12);
}

static void abort_refuses_without_a_callback(struct rig *rig)
{
	make_full_pool(rig, "abort");
	task(rig, 0)->done = probe_done;
	CHECK_EQ(submit(rig, 0), -EAGAIN);
	CHECK_EQ(twq_task_state(task(rig, 0)), TWQ_TASK_NEW);
	CHECK_EQ(stats(rig)->rejected, 1);
	finish(rig, 10);
	destroy_pool(rig);
	CHECK_EQ(runs(rig, 0) + atomic_read(&rig->probe[0].dones), 0);
}

static void caller_runs_runs_on_the_submitter(struct rig *rig)
{
	make_full_pool(rig, "caller-runs");
	rig->probe[0].result = 7;
	CHECK_EQ(submit(rig, 0), TWQ_RAN_IN_CALLER);
	CHECK(rig->probe[0].thread == thread_identity());
	CHECK_EQ(twq_task_result(task(rig, 0)), 7);
	CHECK_EQ(stats(rig)->ran_in_caller, 1);
}

static void termination_waits_for_a_caller_that_runs(struct rig *rig)
{
	make_full_pool(rig, "caller-runs");
	rig->probe[0].gated = true;
	start_helper(rig, 0, helper_submits);
	WAIT_FOR(runs(rig, 0));
	twq_shutdown_now(rig->pool, NULL, NULL);
	finish(rig, 10);
	WAIT_FOR(stats(rig)->workers == 0);
	CHECK_EQ(stats(rig)->state, TWQ_STOP);
	finish(rig, 0);
	await_termination(rig);
	CHECK(rig->probe[0].saw_stop);
}

static void discard_ends_the_newcomer(struct rig *rig)
{
	make_full_pool(rig, "discard");
	CHECK_EQ(submit(rig, 0), TWQ_DISCARDED);
	CHECK_EQ(await_task(rig, 0), TWQ_TASK_DISCARDED);
	CHECK_EQ(twq_task_result(task(rig, 0)), -ECANCELED);
	CHECK_EQ(stats(rig)->discarded, 1);
}

static void discard_oldest_ends_the_head_and_wakes_its_waiter(struct rig *rig)
{
	make_pool(rig, "core=1 max=1 queue=2 policy=discard-oldest");
	hold_worker(rig, 10);
	submit_range(rig, 0, 1);
	start_helper(rig, 0, helper_waits);
	CHECK_EQ(submit(rig, 2), 0);
	CHECK_EQ(join_helper(rig, 0), 0);
	CHECK_EQ(twq_task_state(task(rig, 0)), TWQ_TASK_DISCARDED);
	CHECK_EQ(stats(rig)->queued, 2);
	finish(rig, 10);
	destroy_pool(rig);
	CHECK_EQ(runs(rig, 0), 0);
	CHECK_EQ(rig->probe[2].turn, rig->probe[1].turn + 1);
}

static void discard_oldest_spares_a_hand_off(struct rig *rig)
{
	make_pool(rig, "core=1 max=1 queue=0 policy=discard-oldest");
	CHECK_EQ(twq_pool_prestart(rig->pool), 1);
	WAIT_FOR(stats(rig)->sleeping == 1);
	CHECK_EQ(submit_gated(rig, 0), 0);
	CHECK_EQ(submit(rig, 1), TWQ_DISCARDED);
	WAIT_FOR(runs(rig, 0));
	CHECK_EQ(submit(rig, 2), TWQ_DISCARDED);
}

static void block_serves_submitters_in_order(struct rig *rig)
{
	make_full_pool(rig, "block");
	for (int i = 0; i < 4; i++)
		block_submitter(rig, i);
	open_gate(rig, 10);
	for (int i = 0; i < 4; i++) {
		CHECK_EQ(join_helper(rig, i), 0);
		await_task(rig, i);
		CHECK_EQ(rig->probe[i].turn, 4 + i);
	}
}

static void freed_room_goes_to_the_first_waiter(struct rig *rig)
{
	make_full_pool(rig, "block");
	block_submitter(rig, 0);
	block_submitter(rig, 1);
	CHECK_EQ(set(rig, "policy=abort"), 0);
	CHECK_EQ(twq_task_cancel(task(rig, 11)), 0);
	CHECK_EQ(submit(rig, 2), -EAGAIN);
	CHECK_EQ(join_helper(rig, 0), 0);
	CHECK_EQ(stats(rig)->blocked, 1);
	CHECK_EQ(set(rig, "max=2"), 0);
	CHECK_EQ(join_helper(rig, 1), 0);
}

static void block_gives_up_after_its_timeout(struct rig *rig)
{
	int64_t start;

	make_full_pool(rig, "block:20ms");
	start = now_ns();
	CHECK_EQ(submit(rig, 0), -ETIMEDOUT);
	CHECK(now_ns() - start >= 20 * TWQ_MSEC);
	CHECK_EQ(stats(rig)->blocked, 0);
}

static void shutdown_wakes_blocked_submitters(struct rig *rig)
{
	make_full_pool(rig, "block");
	block_submitter(rig, 0);
	block_submitter(rig, 1);
	twq_shutdown(rig->pool);
	CHECK_EQ(join_helper(rig, 0), -ESHUTDOWN);
	CHECK_EQ(join_helper(rig, 1), -ESHUTDOWN);
	CHECK_EQ(twq_task_state(task(rig, 10)), TWQ_TASK_RUNNING);
}

static void a_blocked_submit_can_be_stopped_or_cancelled(struct rig *rig)
{
	make_full_pool(rig, "block");
	block_submitter(rig, 0);
	CHECK_EQ(twq_task_request_stop(&rig->helper[0].task), 0);
	CHECK_EQ(join_helper(rig, 0), -EINTR);

	block_submitter(rig, 1);
	CHECK_EQ(twq_task_cancel(task(rig, 1)), 0);
	CHECK_EQ(join_helper(rig, 1), 0);
	CHECK_EQ(await_task(rig, 1), TWQ_TASK_CANCELLED);
	CHECK_EQ(stats(rig)->blocked, 0);
}

static long overfill_own_queue(void *arg)
{
	struct rig *rig = ((struct probe *)arg)->rig;
	int ret;

	do {
		ret = twq_execute(rig->pool, count_run, &rig->count[0]);
	} while (!ret);
	return ret;
}

static void the_last_free_worker_does_not_block(struct rig *rig)
{
	make_pool(rig, "core=1 max=1 queue=3 policy=block");
	CHECK_EQ(submit_as(rig, 0, overfill_own_queue), 0);
	CHECK_EQ(await_result(rig, 0), -EDEADLK);
	destroy_pool(rig);
	CHECK_EQ(atomic_read(&rig->count[0]), 3);
}

static void a_chain_passes_a_refusal_on(struct rig *rig)
{
	make_full_pool(rig, "abort,block:1ms,caller-runs");
	CHECK_EQ(submit(rig, 0), TWQ_RAN_IN_CALLER);
	CHECK_EQ(set(rig, "policy=block:1ms,abort"), 0);
	CHECK_EQ(submit(rig, 1), -EAGAIN);
}

static void submit_next_probe(struct twq_task *done)
{
	struct probe *probe = container_of(done, struct probe, task);

	probe->seen = twq_submit(probe->rig->pool, &probe[1].task);
}

static void a_callback_skips_the_policies(struct rig *rig)
{
	make_full_pool(rig, "discard");
	task(rig, 0)->done = submit_next_probe;
	CHECK_EQ(submit(rig, 0), TWQ_DISCARDED);
	CHECK_EQ(rig->probe[0].seen, -EAGAIN);
}

static void no_policy_applies_after_shutdown(struct rig *rig)
{
	static const char *const policies[] = { "policy=abort", "policy=caller-runs",
						"policy=discard", "policy=discard-oldest",
						"policy=block" };

	make_full_pool(rig, "abort");
	twq_shutdown(rig->pool);
	for (size_t i = 0; i < ARRAY_SIZE(policies); i++) {
		CHECK_EQ(set(rig, policies[i]), 0);
		CHECK_EQ(submit(rig, 0), -ESHUTDOWN);
	}
	CHECK_EQ(runs(rig, 0), 0);
	CHECK_EQ(stats(rig)->queued, 2);
}

static void lowering_max_does_not_strand_a_blocked_worker(struct rig *rig)
{
	make_pool(rig, "core=2 max=2 queue=0 policy=block");
	hold_worker(rig, 1);
	CHECK_EQ(submit_as(rig, 0, overfill_own_queue), 0);
	WAIT_FOR(stats(rig)->blocked);
	CHECK_EQ(set(rig, "core=1 max=1"), 0);
	open_gate(rig, 1);
	CHECK_EQ(await_result(rig, 0), -EDEADLK);
}

static void new_thread_is_capped_and_delays_termination(struct rig *rig)
{
	make_full_pool(rig, "new-thread:2");
	hold_worker(rig, 0);
	hold_worker(rig, 1);
	CHECK_EQ(submit(rig, 2), -EAGAIN);
	CHECK(stats(rig)->one_off == 2 && rig->stats.workers == 1);
	finish(rig, 0);
	WAIT_FOR(stats(rig)->one_off == 1);
	fail_next_thread_start(true);
	CHECK_EQ(submit(rig, 2), -EAGAIN);
	CHECK_EQ(submit(rig, 2), 0);
	await_task(rig, 2);
	twq_shutdown(rig->pool);
	open_gate(rig, 10);
	WAIT_FOR(!stats(rig)->workers);
	CHECK_EQ(twq_await_termination(rig->pool, 0), -ETIMEDOUT);
	open_gate(rig, 1);
	await_termination(rig);
}

static void spill_keeps_order_through_a_shutdown(struct rig *rig)
{
	make_full_pool(rig, "spill:5,discard-oldest");
	submit_range(rig, 13, 16);
	CHECK_EQ(execute(rig, 17), 0);
	CHECK_EQ(submit(rig, 0), TWQ_DISCARDED);
	CHECK(stats(rig)->spilled == 5 && rig->stats.queued == 2 && !rig->stats.blocked);
	CHECK_EQ(twq_task_cancel(task(rig, 11)), 0);
	CHECK_EQ(twq_task_cancel(task(rig, 15)), 0);
	CHECK_EQ(submit(rig, 18), 0);
	twq_shutdown(rig->pool);
	open_gate(rig, 10);
	await_termination(rig);
	for (int i = 12; i <= 18; i++)
		CHECK_EQ(rig->probe[i].turn, i == 15 ? 0 : i < 15 ? i - 10 : i - 11);
}

static void spilled_calls_keep_their_order_and_their_limit(struct rig *rig)
{
	make_full_pool(rig, "spill:280");
	for (int i = 13; i < 293; i++) {
		if (i == 20 || i == 200)
			CHECK_EQ(submit(rig, i), 0);
		else
			CHECK_EQ(execute(rig, i), 0);
	}
	CHECK_EQ(execute(rig, 0), -EAGAIN);
	CHECK_EQ(stats(rig)->spilled, 280);
	open_gate(rig, 10);
	CHECK_EQ(twq_wait_idle(rig->pool, PATIENCE), 0);
	for (int i = 11; i < 293; i++)
		CHECK_EQ(rig->probe[i].turn, i - 9);
}

static void a_flood_of_refusals_is_counted_and_ends_with_the_first_room(struct rig *rig)
{
	int flood = rounds(3 << 20, 1000), refused = 0;

	make_full_pool(rig, "abort");
	for (int i = 0; i < flood; i++)
		refused += execute(rig, 0) == -EAGAIN;
	CHECK_EQ(refused, flood);
	CHECK_EQ(twq_task_cancel(task(rig, 11)), 0);
	CHECK_EQ(execute(rig, 0), 0);
	CHECK_EQ(stats(rig)->rejected, flood);
}

static void keep_log(void *context, const char *pool __always_unused, const char *line)
{
	struct rig *rig = context;
	size_t length = strlen(rig->text);

	snprintf(rig->text + length, sizeof(rig->text) - length, "%s\n", line);
}

static void report_logs_once_and_passes_on(struct rig *rig)
{
	rig->config.hooks.log = keep_log;
	rig->config.hooks.context = rig;
	make_full_pool(rig, "report,discard");
	rig->text[0] = '\0';
	CHECK_EQ(submit(rig, 0), TWQ_DISCARDED);
	CHECK_CONTAINS(rig->text, "full: workers=1 active=1 largest=1 queued=2 ");
	CHECK_CONTAINS(rig->text, "worker 1 has been running ");
	CHECK_EQ(set(rig, "policy=report"), 0);
	for (int i = 0; i < 1000; i++)
		CHECK_EQ(submit(rig, 0), -EAGAIN);
	CHECK(strlen(rig->text) < 2000);
}

/* Each probe says in `seen` what the hook is to do with it. */
enum {
	FORWARD = 100,
	MAKE_ROOM
};

static int do_as_told(void *context, struct twq_pool *pool, twq_fn fn __always_unused, void *arg,
		      struct twq_task *task)
{
	struct rig *rig = context;
	struct probe *probe = arg;

	if (probe->seen == FORWARD)
		return twq_submit(rig->helper_pool, task);
	if (probe->seen == MAKE_ROOM)
		return twq_pool_set(pool, "queue=3", NULL) ?: -EAGAIN;
	return probe->seen;
}

static void a_custom_policy_settles_or_passes_on(struct rig *rig)
{
	static const int verdicts[][3] = {
		{ FORWARD, 0, TWQ_TASK_DONE },
		{ TWQ_RAN_IN_CALLER, TWQ_RAN_IN_CALLER, TWQ_TASK_DONE },
		{ TWQ_DISCARDED, TWQ_DISCARDED, TWQ_TASK_DISCARDED },
		{ -EDQUOT, -EDQUOT, TWQ_TASK_NEW },
		{ -EAGAIN, -ETIMEDOUT, TWQ_TASK_NEW },
		{ MAKE_ROOM, 0, TWQ_TASK_QUEUED },
	};

	make_pool(rig, "");
	CHECK_EQ(set(rig, "policy=custom"), -EINVAL);
	rig->config.hooks.on_reject = do_as_told;
	rig->config.hooks.context = rig;
	make_full_pool(rig, "custom,block:1ms");
	for (int i = 0; i < (int)ARRAY_SIZE(verdicts); i++) {
		rig->probe[i].seen = verdicts[i][0];
		CHECK_EQ(submit(rig, i), verdicts[i][1]);
		WAIT_FOR((int)twq_task_state(task(rig, i)) == verdicts[i][2]);
	}
	CHECK_EQ(stats(rig)->queued, 3);
}

static long helper_submits_timed(struct rig *rig, int index)
{
	return twq_submit_timed(rig->pool, task(rig, index), PATIENCE);
}

static void a_submit_can_set_its_own_patience(struct rig *rig)
{
	make_full_pool(rig, "block,caller-runs");
	CHECK_EQ(twq_try_submit(rig->pool, task(rig, 0)), -EAGAIN);
	CHECK_EQ(set(rig, "policy=caller-runs,discard"), 0);
	CHECK_EQ(twq_try_submit(rig->pool, task(rig, 0)), TWQ_DISCARDED);
	CHECK_EQ(twq_submit_timed(rig->pool, task(rig, 0), 0), -ETIMEDOUT);
	CHECK_EQ(twq_submit_timed(rig->pool, task(rig, 0), TWQ_MSEC), -ETIMEDOUT);
	start_helper(rig, 1, helper_submits_timed);
	WAIT_FOR(stats(rig)->blocked);
	open_gate(rig, 10);
	CHECK_EQ(join_helper(rig, 1), 0);
	CHECK_EQ(runs(rig, 0), 0);
}

static void a_batch_stops_at_the_first_refusal(struct rig *rig)
{
	size_t taken;

	make_pool(rig, "core=1 max=1 queue=4");
	hold_worker(rig, 0);
	CHECK_EQ(twq_submit_batch(rig->pool, tasks_from(rig, 1), 9, &taken), -EAGAIN);
	CHECK_EQ(taken, 4);
	CHECK_EQ(set(rig, "policy=block"), 0);
	open_gate(rig, 0);
	CHECK_EQ(twq_submit_batch(rig->pool, tasks_from(rig, 5), PROBES - 5, NULL), 0);
	destroy_pool(rig);
	for (int i = 0; i < PROBES; i++)
		CHECK_EQ(rig->probe[i].turn, i + 1);
}

static void execute_is_rejected_as_submit_is(struct rig *rig)
{
	make_full_pool(rig, "discard");
	CHECK_EQ(twq_execute(rig->pool, count_run, &rig->count[0]), TWQ_DISCARDED);
	CHECK_EQ(set(rig, "policy=abort"), 0);
	CHECK_EQ(twq_execute(rig->pool, count_run, &rig->count[0]), -EAGAIN);
	CHECK(stats(rig)->discarded == 1 && rig->stats.rejected == 1);
	CHECK_EQ(set(rig, "policy=abort,discard"), 0);
	CHECK_EQ(twq_execute(rig->pool, count_run, &rig->count[0]), TWQ_DISCARDED);
	CHECK_EQ(set(rig, "policy=abort max=2"), 0);
	CHECK_EQ(twq_execute(rig->pool, count_run, &rig->count[0]), 0);
}

/* clang-format off */
#define POLICIES_CASES(CASE) \
	CASE(abort_refuses_without_a_callback) \
	CASE(caller_runs_runs_on_the_submitter) \
	CASE(termination_waits_for_a_caller_that_runs) \
	CASE(discard_ends_the_newcomer) \
	CASE(discard_oldest_ends_the_head_and_wakes_its_waiter) \
	CASE(discard_oldest_spares_a_hand_off) \
	CASE(block_serves_submitters_in_order) \
	CASE(freed_room_goes_to_the_first_waiter) \
	CASE(block_gives_up_after_its_timeout) \
	CASE(shutdown_wakes_blocked_submitters) \
	CASE(a_blocked_submit_can_be_stopped_or_cancelled) \
	CASE(the_last_free_worker_does_not_block) \
	CASE(a_chain_passes_a_refusal_on) \
	CASE(a_callback_skips_the_policies) \
	CASE(no_policy_applies_after_shutdown) \
	CASE(lowering_max_does_not_strand_a_blocked_worker) \
	CASE(new_thread_is_capped_and_delays_termination) \
	CASE(spill_keeps_order_through_a_shutdown) \
	CASE(spilled_calls_keep_their_order_and_their_limit) \
	CASE(a_flood_of_refusals_is_counted_and_ends_with_the_first_room) \
	CASE(report_logs_once_and_passes_on) \
	CASE(a_custom_policy_settles_or_passes_on) \
	CASE(a_submit_can_set_its_own_patience) \
	CASE(a_batch_stops_at_the_first_refusal) \
	CASE(execute_is_rejected_as_submit_is)
/* clang-format on */
