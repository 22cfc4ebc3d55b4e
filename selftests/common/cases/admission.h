/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Growth, queueing and retirement. */
#include "rig.h"

static void below_core_each_task_starts_a_worker(struct rig *rig)
{
	make_pool(rig, "core=3 max=3");
	CHECK_EQ(stats(rig)->workers, 0);
	for (int i = 0; i < 5; i++) {
		CHECK_EQ(submit(rig, i), 0);
		await_task(rig, i);
		CHECK_EQ(stats(rig)->workers, i < 3 ? i + 1 : 3);
	}
}

static void capacity_is_exact(struct rig *rig)
{
	static const int sizes[] = { 0, 1, 2, 3, 22, 23, 24, 100, 255 };

	for (int i = 0; i < (int)ARRAY_SIZE(sizes); i++) {
		snprintf(rig->text, sizeof(rig->text), "core=1 max=1 queue=%d", sizes[i]);
		make_pool(rig, rig->text);
		hold_worker(rig, i);
		for (int queued = 0; queued < sizes[i]; queued++)
			CHECK_EQ(twq_execute(rig->pool, count_run, &rig->count[0]), 0);
		CHECK_EQ(twq_execute(rig->pool, count_run, &rig->count[0]), -EAGAIN);
		CHECK_EQ(stats(rig)->queued, sizes[i]);
		finish(rig, i);
		destroy_pool(rig);
		CHECK_EQ(atomic_read(&rig->count[0]), sizes[i]);
		atomic_set(&rig->count[0], 0);
	}
}

static void each_idle_worker_takes_one_hand_off(struct rig *rig)
{
	make_pool(rig, "core=3 max=3 queue=0");
	CHECK_EQ(twq_pool_prestart(rig->pool), 3);
	WAIT_FOR(stats(rig)->sleeping == 3);
	for (int i = 0; i < 3; i++) {
		CHECK_EQ(submit_gated(rig, i), 0);
		CHECK_EQ(stats(rig)->queued, 0);
	}
	CHECK_EQ(submit(rig, 3), -EAGAIN);
	WAIT_FOR(runs(rig, 0) && runs(rig, 1) && runs(rig, 2));
}

static void a_waiter_finds_the_worker_free(struct rig *rig)
{
	make_pool(rig, "core=1 max=1 queue=0");
	for (int i = 1; i <= rounds(20000, 200); i++) {
		CHECK_EQ(submit(rig, 0), 0);
		await_task(rig, 0);
		CHECK_EQ(stats(rig)->completed, i);
	}
}

static void a_full_queue_starts_a_worker_ahead_of_it(struct rig *rig)
{
	make_pool(rig, "core=1 max=2 queue=2");
	hold_worker(rig, 0);
	submit_range(rig, 1, 2);
	CHECK_EQ(stats(rig)->workers, 1);
	hold_worker(rig, 3);
	CHECK_EQ(stats(rig)->workers, 2);
	CHECK_EQ(stats(rig)->queued, 2);
	CHECK_EQ(submit(rig, 4), -EAGAIN);
}

static void start_gates_back_to_back(struct rig *rig, int first, int count)
{
	for (int i = first; i < first + count; i++)
		CHECK_EQ(submit_gated(rig, i), 0);
	for (int i = first; i < first + count; i++)
		WAIT_FOR(runs(rig, i));
	CHECK_EQ(stats(rig)->threads_started, count);
	for (int i = first; i < first + count; i++)
		finish(rig, i);
}

static void eager_growth_runs_n_tasks_on_n_workers(struct rig *rig)
{
	for (int count = 1; count <= 8; count++) {
		make_pool(rig, "core=0 max=8 growth=eager");
		start_gates_back_to_back(rig, 16 * count, count);

		make_pool(rig, "core=1 max=8 growth=eager");
		CHECK_EQ(twq_pool_prestart(rig->pool), 1);
		start_gates_back_to_back(rig, 16 * count + 8, count);
	}
}

static void tasks_start_in_order(struct rig *rig)
{
	rig->config = twq_config_single();
	make_pool(rig, "queue=7");
	submit_range(rig, 0, PROBES - 1);
	destroy_pool(rig);
	for (int i = 0; i < PROBES; i++)
		CHECK_EQ(rig->probe[i].turn, i + 1);
}

static void the_latest_idle_worker_is_reused(struct rig *rig)
{
	make_pool(rig, "core=3 max=3");
	for (int i = 0; i < 3; i++)
		hold_worker(rig, i);
	for (unsigned int i = 0; i < 3; i++) {
		finish(rig, i);
		WAIT_FOR(stats(rig)->sleeping == i + 1);
	}
	hold_worker(rig, 3);
	CHECK(rig->probe[3].thread == rig->probe[2].thread);
}

static void spare_workers_retire_after_the_keepalive(struct rig *rig)
{
	int64_t start;

	make_pool(rig, "core=1 max=3 queue=0 keepalive=30ms");
	for (int i = 0; i < 3; i++)
		hold_worker(rig, i);
	start = now_ns();
	for (int i = 0; i < 3; i++)
		open_gate(rig, i);
	WAIT_FOR(stats(rig)->workers < 3);
	CHECK(now_ns() - start >= 30 * TWQ_MSEC);
	WAIT_FOR(stats(rig)->workers == 1 && rig->stats.sleeping == 1);
	CHECK_EQ(set(rig, "core-timeout=on"), 0);
	WAIT_FOR(stats(rig)->workers == 0);
	CHECK_EQ(stats(rig)->largest, 3);
}

static void bursts_reuse_their_threads(struct rig *rig)
{
	make_pool(rig, "core=0 max=4 queue=0 keepalive=1h");
	for (int burst = 0; burst < 10; burst++) {
		start_gates_back_to_back(rig, 4 * burst, 4);
		WAIT_FOR(stats(rig)->sleeping == 4);
	}
}

static void no_task_is_stranded_by_a_retiring_worker(struct rig *rig)
{
	uint64_t seed = 1;

	make_pool(rig, "core=0 max=1 keepalive=50us");
	for (int i = 0; i < rounds(3000, 150); i++) {
		int64_t resume;

		CHECK_EQ(submit(rig, 0), 0);
		await_task(rig, 0);
		resume = now_ns() + random_below(&seed, rounds(200, 2000)) * TWQ_USEC;
		while (now_ns() < resume)
			;
	}
}

static long wait_for_the_next_probe(void *arg)
{
	struct probe *probe = arg;

	wait_for_completion(&probe->gate);
	return twq_task_wait(&probe[1].task, PATIENCE);
}

static void no_task_waits_while_a_worker_sleeps(struct rig *rig)
{
	make_pool(rig, "core=4 max=4");
	CHECK_EQ(twq_pool_prestart(rig->pool), 4);
	for (int round = 0; round < rounds(10000, 100); round++) {
		/* Each of the first three needs the one behind it to get a worker too. */
		for (int i = 0; i < 3; i++) {
			init_completion(&rig->probe[i].gate);
			CHECK_EQ(submit_as(rig, i, wait_for_the_next_probe), 0);
		}
		CHECK_EQ(submit(rig, 3), 0);
		await_task(rig, 3);
		for (int i = 0; i < 3; i++)
			open_gate(rig, i);
		CHECK_EQ(await_result(rig, 0), 0);
	}
}

static int submit_while_starts_fail(struct rig *rig, int i)
{
	int ret;

	fail_next_thread_start(true);
	ret = submit_gated(rig, i);
	fail_next_thread_start(false);
	return ret;
}

static void a_failed_start_goes_on_down_the_rules(struct rig *rig)
{
	make_pool(rig, "core=2 max=3 queue=1");
	CHECK_EQ(submit_while_starts_fail(rig, 0), -ENOMEM);
	CHECK_EQ(stats(rig)->workers, 0);
	hold_worker(rig, 1);
	CHECK_EQ(submit_while_starts_fail(rig, 2), 0);
	CHECK_EQ(stats(rig)->queued, 1);
	CHECK_EQ(submit_while_starts_fail(rig, 3), -EAGAIN);
	CHECK_EQ(stats(rig)->workers, 1);
	finish(rig, 1);
	finish(rig, 2);
	destroy_pool(rig);
	CHECK_EQ(runs(rig, 0) + runs(rig, 3), 0);
	CHECK_EQ(runs(rig, 2), 1);
}

static void whichever_start_fails_no_task_is_lost(struct rig *rig)
{
	for (int failing = 0; failing < 6; failing++) {
		int first = 8 * failing, taken[6];

		make_pool(rig, "core=2 max=4 queue=1");
		for (int i = 0; i < 6; i++)
			taken[i] = !(i == failing ? submit_while_starts_fail :
						    submit_gated)(rig, first + i);
		for (int i = 0; i < 6; i++)
			open_gate(rig, first + i);
		destroy_pool(rig);
		for (int i = 0; i < 6; i++)
			CHECK_EQ(runs(rig, first + i), taken[i]);
	}
}

static void blocked_growth_starts_workers_past_sleepers_up_to_max(struct rig *rig)
{
	make_pool(rig, "core=1 max=4 queue=100 growth=blocked");
	for (int i = 0; i < 6; i++)
		CHECK_EQ(submit_gated(rig, i), 0);
	WAIT_FOR(runs(rig, 0) && runs(rig, 1) && runs(rig, 2) && runs(rig, 3));
	CHECK_EQ(stats(rig)->queued, 2);
	CHECK_EQ(stats(rig)->workers, 4);
	CHECK_EQ(set(rig, "max=6"), 0);
	WAIT_FOR(runs(rig, 4) && runs(rig, 5));
}

static long compute_until_told(void *arg)
{
	struct probe *probe = arg;

	atomic_inc(&probe->runs);
	while (!atomic_read(&probe->rig->quit))
		stay_runnable();
	return 0;
}

static void blocked_growth_starts_no_worker_beside_those_that_compute(struct rig *rig)
{
	/* More than the pool asks about in one go. */
	int core = IN_KERNEL ? 1 : 34;

	snprintf(rig->text, sizeof(rig->text), "core=%d max=80 queue=100 growth=blocked", core);
	make_pool(rig, rig->text);
	for (int i = 0; i < core; i++) {
		CHECK_EQ(submit_as(rig, i, compute_until_told), 0);
		WAIT_FOR(runs(rig, i));
	}
	CHECK_EQ(submit(rig, 100), 0);
	/* Timers fire in order, so by the time that this one has, the pool has checked many times. */
	task(rig, 101)->deadline_ns = twq_clock() + 50 * TWQ_MSEC;
	CHECK_EQ(submit(rig, 101), 0);
	CHECK_EQ(await_task(rig, 101), TWQ_TASK_EXPIRED);
	CHECK_EQ(stats(rig)->largest, core);
	CHECK_EQ(runs(rig, 100), 0);
}

static void blocked_growth_counts_a_worker_that_computed_before_one_blocked(struct rig *rig)
{
	int too_many = 0;

	for (int i = 0; i < 60; i += 5) {
		atomic_set(&rig->quit, 0);
		make_pool(rig, "core=2 max=8 queue=100 growth=blocked");
		CHECK_EQ(submit_as(rig, i, compute_until_told), 0);
		WAIT_FOR(runs(rig, i));
		hold_worker(rig, i + 1);
		CHECK_EQ(submit_as(rig, i + 2, compute_until_told), 0);
		CHECK_EQ(submit_as(rig, i + 3, compute_until_told), 0);
		WAIT_FOR(runs(rig, i + 2));
		CHECK_EQ(twq_schedule(rig->pool, task(rig, i + 4), 2 * TWQ_MSEC), 0);
		WAIT_FOR(!stats(rig)->delayed);
		too_many += stats(rig)->largest > 3;
		atomic_set(&rig->quit, 1);
		open_gate(rig, i + 1);
		destroy_pool(rig);
	}
	/* Now and then a new worker may be found asleep on a lock. */
	CHECK_BETWEEN(too_many, 0, 3);
}

static int refuse_thread_when_told(void *context, const char *name, struct twq_thread *thread)
{
	struct rig *rig = context;

	return atomic_read(&rig->count[0]) ? -ENOMEM : start_own_thread(name, thread);
}

static void a_pool_for_reclaim_runs_tasks_and_timers_without_a_new_thread(struct rig *rig)
{
	rig->config.hooks = (struct twq_hooks){ .context = rig,
						.start_thread = refuse_thread_when_told,
						.log = log_nothing };
	make_pool(rig, "core=0 max=4 keepalive=0 growth=eager reclaim=on");
	atomic_set(&rig->count[0], 1);
	WAIT_FOR(stats(rig)->sleeping == 1);
	submit_range(rig, 0, 9);
	CHECK_EQ(twq_schedule(rig->pool, task(rig, 10), TWQ_MSEC), 0);
	for (int i = 0; i <= 10; i++)
		CHECK_EQ(await_task(rig, i), TWQ_TASK_DONE);
	CHECK_EQ(stats(rig)->threads_started, 1);

	CHECK_EQ(set(rig, "reclaim=off"), -EINVAL);
	CHECK_CONTAINS(rig->error.message, "reclaim: it is fixed");
	CHECK_EQ(set(rig, "policy=spill"), -EINVAL);
	CHECK_CONTAINS(rig->error.message, "need memory");
	CHECK_EQ(twq_pool_create(&rig->config, &rig->other_pool, &rig->error), -ENOMEM);
	CHECK_CONTAINS(rig->error.message, "reclaim: cannot start");
}

/* clang-format off */
#define ADMISSION_CASES(CASE) \
	CASE(below_core_each_task_starts_a_worker) \
	CASE(capacity_is_exact) \
	CASE(each_idle_worker_takes_one_hand_off) \
	CASE(a_waiter_finds_the_worker_free) \
	CASE(a_full_queue_starts_a_worker_ahead_of_it) \
	CASE(eager_growth_runs_n_tasks_on_n_workers) \
	CASE(tasks_start_in_order) \
	CASE(the_latest_idle_worker_is_reused) \
	CASE(spare_workers_retire_after_the_keepalive) \
	CASE(bursts_reuse_their_threads) \
	CASE(no_task_is_stranded_by_a_retiring_worker) \
	CASE(no_task_waits_while_a_worker_sleeps) \
	CASE(a_failed_start_goes_on_down_the_rules) \
	CASE(whichever_start_fails_no_task_is_lost) \
	CASE(blocked_growth_starts_workers_past_sleepers_up_to_max) \
	CASE(blocked_growth_starts_no_worker_beside_those_that_compute) \
	CASE(blocked_growth_counts_a_worker_that_computed_before_one_blocked) \
	CASE(a_pool_for_reclaim_runs_tasks_and_timers_without_a_new_thread)
/* clang-format on */
