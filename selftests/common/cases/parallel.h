/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Joins, loops and reductions. A fixed pool lends its workers however few CPUs there are. */
#include <twq/parallel.h>

#include "rig.h"

#define ENDLESS (~(size_t)0)

/* For functions that may not assert. Returns 0, or -ETIMEDOUT if @counter stays below @least. */
static long await_count(struct rig *rig, atomic_t *counter, int least)
{
	/* Many threads that all looked often would leave no CPU for the one that they wait for. */
	unsigned int pause = (IN_KERNEL ? 1000 : 50) * least;

	for (int64_t since = now_ns(); atomic_read(counter) < least; pause_us(pause)) {
		if (atomic_read(&rig->quit) || now_ns() - since > PATIENCE)
			return -ETIMEDOUT;
	}
	return 0;
}

/* It returns 0 only if as many threads as count[1] says are in it at once. */
static long meet(void *arg)
{
	struct rig *rig = arg;

	atomic_inc(&rig->count[0]);
	return await_count(rig, &rig->count[0], atomic_read(&rig->count[1]));
}

static long meet_in_loop(void *rig, size_t from __always_unused, size_t to __always_unused)
{
	return meet(rig);
}

static void plan_meeting(struct rig *rig, int threads)
{
	atomic_set(&rig->count[0], 0);
	atomic_set(&rig->count[1], threads);
}

struct branch {
	struct rig *rig;
	int leaves, left_share; /* in eighths; at least one leaf goes each way */
	twq_fn leaf;
};

static long fork_branches(void *arg)
{
	const struct branch *whole = arg;
	struct branch left = *whole, right = *whole;

	if (whole->leaves == 1)
		return whole->leaf(whole->rig);
	left.leaves = (whole->leaves - 2) * whole->left_share / 8 + 1;
	right.leaves -= left.leaves;
	return twq_join(fork_branches, &left, fork_branches, &right);
}

static long count_leaf(void *rig)
{
	return count_run(&((struct rig *)rig)->count[2]);
}

static long count_iterations(void *rig, size_t from, size_t to)
{
	while (from++ < to)
		count_leaf(rig);
	return 0;
}

/* Makes a call of each kind on rig->pool, and returns 0 if each did all of its work. */
static long use_every_call(void *arg)
{
	struct rig *rig = arg;
	int before = atomic_read(&rig->count[2]);

	return twq_parallel(rig->pool, fork_branches, &(struct branch){ rig, 100, 4, count_leaf }) ?:
		       twq_for(rig->pool, 100, count_iterations, rig) ?:
		       atomic_read(&rig->count[2]) - before - 200;
}

static long result_in_task(struct rig *rig, twq_fn fn, void *arg)
{
	twq_task_init(task(rig, 100), fn, arg);
	CHECK_EQ(twq_submit_timed(rig->pool, task(rig, 100), PATIENCE), 0);
	return await_result(rig, 100);
}

static void await_sleeping_workers(struct rig *rig)
{
	WAIT_FOR(stats(rig)->sleeping == rig->stats.workers);
}

static long join_probes(void *arg)
{
	struct rig *rig = arg;

	return twq_join(probe_run, &rig->probe[0], probe_run, &rig->probe[1]);
}

static void a_join_runs_both_and_returns_the_first_failure(struct rig *rig)
{
	static const long results[][3] = {
		{ 0, 0, 0 },
		{ 5, 7, 0 },
		{ -EIO, 7, -EIO },
		{ 5, -EIO, -EIO },
		{ -EIO, -E2BIG, -EIO },
	};

	make_pool(rig, "core=2 max=2");
	for (int i = 0; i < (int)ARRAY_SIZE(results); i++) {
		rig->probe[0].result = results[i][0];
		rig->probe[1].result = results[i][1];
		CHECK_EQ(twq_parallel(rig->pool, join_probes, rig), results[i][2]);
		CHECK_EQ(result_in_task(rig, join_probes, rig), results[i][2]);
		CHECK_EQ(join_probes(rig), results[i][2]);
		CHECK(runs(rig, 0) == 3 * (i + 1) && runs(rig, 1) == 3 * (i + 1));
		/* The last was outside any call. */
		CHECK(rig->probe[1].thread == thread_identity());
		CHECK_EQ(rig->probe[1].turn, rig->probe[0].turn + 1);
	}
	CHECK_EQ(twq_parallel(rig->pool, probe_run, &rig->probe[0]), -EIO);
	rig->probe[0].result = 42;
	CHECK_EQ(twq_parallel(rig->pool, probe_run, &rig->probe[0]), 42);
	CHECK(rig->probe[0].thread == thread_identity());
	CHECK(!twq_current_pool());
}

static long join_a_meeting(void *branch, size_t from __always_unused, size_t to __always_unused)
{
	return fork_branches(branch);
}

/* No leaf returns before all have started, so no owner is there to hand its forks out. */
static void forks_are_stolen_from_a_thread_that_is_in_a_leaf(struct rig *rig)
{
	make_pool(rig, "core=6 max=6");
	for (int round = 0; round < rounds(12, 3); round++) {
		struct branch tree = { rig, 6, round % 3 * 4, meet };

		plan_meeting(rig, 6);
		CHECK_EQ(twq_parallel(rig->pool, fork_branches, &tree), 0);
		plan_meeting(rig, 6);
		CHECK_EQ(result_in_task(rig, fork_branches, &tree), 0);
		plan_meeting(rig, 6);
		CHECK_EQ(twq_for(rig->pool, 1, join_a_meeting, &tree), 0);
	}
	CHECK_BETWEEN(stats(rig)->largest, 6, 6);
}

static long wait_for_thief(void *rig)
{
	return await_count(rig, &((struct rig *)rig)->count[3], 1);
}

static long fork_late(void *arg)
{
	struct rig *rig = arg;

	atomic_inc(&rig->count[3]);
	wait_for_completion(&rig->probe[0].gate);
	return twq_join(meet, rig, meet, rig);
}

static long have_fork_stolen(void *arg)
{
	struct rig *rig = arg;

	rig->probe[0].seen = own_thread_id();
	return twq_join(wait_for_thief, rig, fork_late, rig);
}

static void a_join_sleeps_and_then_helps_its_thief(struct rig *rig)
{
	long switches;

	make_pool(rig, "core=2 max=2");
	plan_meeting(rig, 2);
	twq_task_init(task(rig, 1), have_fork_stolen, rig);
	CHECK_EQ(submit(rig, 1), 0);
	WAIT_FOR(atomic_read(&rig->count[3]));
	WAIT_FOR((switches = context_switches(rig->probe[0].seen), pause_us(5000),
		  switches == context_switches(rig->probe[0].seen)));
	open_gate(rig, 0);
	CHECK_EQ(await_result(rig, 1), 0);
}

static long note_thread(void *arg)
{
	struct probe *probe = arg;

	probe->thread = thread_identity();
	return count_run(&probe->runs);
}

static long release_waiter(void *arg)
{
	struct rig *rig = arg;

	/* The first call's caller has nothing to do all this time, and the other fork is on offer. */
	pause_us(10000);
	rig->probe[2].seen = runs(rig, 2);
	open_gate(rig, 0);
	return 0;
}

static long offer_unrelated_fork(void *rig)
{
	return twq_join(release_waiter, rig, note_thread, &((struct rig *)rig)->probe[2]);
}

static long call_and_wait_for_thief(struct rig *rig, int index __always_unused)
{
	return twq_parallel(rig->pool, have_fork_stolen, rig);
}

static void a_waiting_join_runs_nothing_unrelated(struct rig *rig)
{
	make_pool(rig, "core=2 max=2");
	plan_meeting(rig, 2);
	start_helper(rig, 0, call_and_wait_for_thief);
	WAIT_FOR(atomic_read(&rig->count[3]));
	CHECK_EQ(twq_parallel(rig->pool, offer_unrelated_fork, rig), 0);
	CHECK_EQ(join_helper(rig, 0), 0);
	CHECK_EQ(rig->probe[2].seen, 0);
	CHECK_EQ(runs(rig, 2), 1);
}

static long mark_range(void *marks, size_t from, size_t to)
{
	if (from >= to)
		return -ERANGE;
	while (from < to)
		((unsigned char *)marks)[from++]++;
	return 1;
}

struct lengths {
	atomic_t calls;
	size_t of_call[20000];
};

static long note_length(void *arg, size_t from, size_t to)
{
	struct lengths *lengths = arg;
	unsigned int call = atomic_inc_return(&lengths->calls) - 1;

	if (call >= ARRAY_SIZE(lengths->of_call))
		return -E2BIG;
	lengths->of_call[call] = to - from;
	return 0;
}

static void a_loop_covers_its_range_once(struct rig *rig)
{
	static const char *const pools[] = { "core=1 max=1", "core=2 max=2", "core=7 max=7",
					     "core=0 max=1000 queue=0" };
	static const size_t counts[] = { 0, 1, 2, 3, 7, 8, 63, 64, 65, 1000, 9999 };
	struct lengths *lengths = scratch(rig, sizeof(*lengths));
	unsigned char *marks = (unsigned char *)lengths->of_call;

	for (size_t pool = 0; pool < ARRAY_SIZE(pools); pool++) {
		size_t total = 0;

		make_pool(rig, pools[pool]);
		for (size_t i = 0; i < ARRAY_SIZE(counts); i++) {
			int repeats = rounds(100, 2);

			memset(marks, 0, counts[i] + 1);
			for (int repeat = 0; repeat < repeats; repeat++)
				CHECK_EQ(twq_for(rig->pool, counts[i], mark_range, marks), 0);
			for (size_t at = 0; at <= counts[i]; at++)
				CHECK_EQ(marks[at], at < counts[i] ? repeats : 0);
		}
		/* Cheap iterations come in large chunks, and no sum overflows. */
		atomic_set(&lengths->calls, 0);
		CHECK_EQ(twq_for(rig->pool, ENDLESS, note_length, lengths), 0);
		for (int call = 0; call < atomic_read(&lengths->calls); call++)
			CHECK(!__builtin_add_overflow(total, lengths->of_call[call], &total));
		CHECK(total == ENDLESS);
	}
}

/* Each iteration takes a while, and count[3] says how many bodies are running. */
static long dawdle(void *arg, size_t from, size_t to)
{
	struct rig *rig = arg;

	atomic_inc(&rig->count[3]);
	while (from++ < to && !atomic_read(&rig->quit))
		pause_us(20);
	atomic_dec(&rig->count[3]);
	return atomic_read(&rig->quit) ? -ECANCELED : 0;
}

static long fail_on_helper(void *arg, size_t from, size_t to)
{
	struct rig *rig = arg;

	if (thread_identity() != rig->probe[0].thread && atomic_inc_return(&rig->count[2]) == 20)
		return -EIO;
	return dawdle(rig, from, to);
}

static long fail_in_caller(void *arg, size_t from, size_t to)
{
	struct rig *rig = arg;

	if (thread_identity() == rig->probe[0].thread && atomic_read(&rig->count[3]))
		return -E2BIG;
	return dawdle(rig, from, to);
}

static void a_failure_ends_a_loop_once_no_body_is_running(struct rig *rig)
{
	make_pool(rig, "core=4 max=4");
	rig->probe[0].thread = thread_identity();
	for (int round = 0; round < rounds(10, 2); round++) {
		atomic_set(&rig->count[2], 0);
		CHECK_EQ(twq_for(rig->pool, ENDLESS, fail_on_helper, rig), -EIO);
		CHECK_EQ(atomic_read(&rig->count[3]), 0);
		CHECK_EQ(twq_for(rig->pool, ENDLESS, fail_in_caller, rig), -E2BIG);
		CHECK_EQ(atomic_read(&rig->count[3]), 0);
		CHECK_EQ(use_every_call(rig), 0);
	}
}

static long loop_for_ever(void *rig)
{
	return twq_for(((struct rig *)rig)->pool, ENDLESS, dawdle, rig);
}

static long sleep_until_stopped(void *arg)
{
	atomic_inc(&((struct rig *)arg)->count[3]);
	return twq_sleep(TWQ_FOREVER) == -EINTR && twq_should_stop() ? 0 : -EPROTO;
}

static long sleep_in_loop(void *rig, size_t from __always_unused, size_t to __always_unused)
{
	return sleep_until_stopped(rig);
}

static long sleep_on_other_pool(void *rig)
{
	return twq_for(((struct rig *)rig)->other_pool, 3, sleep_in_loop, rig);
}

/* Has probe 0 call @fn, and asks it to stop once three threads are at work. */
static long result_of_stopping(struct rig *rig, twq_fn fn, void *arg)
{
	atomic_set(&rig->count[3], 0);
	twq_task_init(task(rig, 0), fn, arg);
	CHECK_EQ(submit(rig, 0), 0);
	WAIT_FOR(atomic_read(&rig->count[3]) == 3);
	CHECK_EQ(twq_task_request_stop(task(rig, 0)), 0);
	return await_result(rig, 0);
}

static void a_stop_request_reaches_every_thread_of_a_call(struct rig *rig)
{
	struct branch sleepers = { rig, 3, 4, sleep_until_stopped };

	make_pool(rig, "core=3 max=3");
	CHECK_EQ(twq_pool_create(&rig->config, &rig->other_pool, NULL), 0);
	CHECK_EQ(result_of_stopping(rig, loop_for_ever, rig), -EINTR);
	CHECK_EQ(atomic_read(&rig->count[3]), 0);
	CHECK_EQ(result_of_stopping(rig, fork_branches, &sleepers), 0);
	/* Every iteration has run, so the loop has not failed. */
	CHECK_EQ(result_of_stopping(rig, sleep_on_other_pool, rig), 0);
	CHECK_EQ(result_in_task(rig, use_every_call, rig), 0);

	atomic_set(&rig->count[3], 0);
	twq_task_init(task(rig, 0), loop_for_ever, rig);
	CHECK_EQ(submit(rig, 0), 0);
	WAIT_FOR(atomic_read(&rig->count[3]) == 3);
	CHECK_EQ(twq_shutdown_now(rig->pool, NULL, NULL), 0);
	CHECK_EQ(await_result(rig, 0), -EINTR);
	await_termination(rig);
}

static void calls_finish_on_a_pool_in_any_state(struct rig *rig)
{
	static const char *const policies[] = { "policy=abort", "policy=discard-oldest",
						"policy=block", "policy=new-thread" };

	for (int i = 0; i < (int)ARRAY_SIZE(policies); i++) {
		make_pool(rig, "core=1 max=1 queue=1");
		CHECK_EQ(set(rig, policies[i]), 0);
		hold_worker(rig, 2 * i);
		CHECK_EQ(use_every_call(rig), 0);
		CHECK_EQ(submit(rig, 2 * i + 1), 0);
		CHECK_EQ(use_every_call(rig), 0);
		open_gate(rig, 2 * i);
		CHECK_EQ(await_task(rig, 2 * i + 1), TWQ_TASK_DONE);
		await_sleeping_workers(rig);
		CHECK_EQ(stats(rig)->submitted, 2);
		CHECK_EQ(rig->stats.rejected + rig->stats.discarded, 0);

		CHECK_EQ(result_in_task(rig, use_every_call, rig), 0);
		CHECK_EQ(use_every_call(rig), 0);
		twq_shutdown(rig->pool);
		CHECK_EQ(use_every_call(rig), 0);
		twq_shutdown_now(rig->pool, NULL, NULL);
		await_termination(rig);
		CHECK_EQ(use_every_call(rig), 0);
		CHECK_EQ(stats(rig)->largest, 1);
	}
}

/* A helper on the only worker could wait for the caller, while that waits for a queued task. */
static void a_pool_keeps_the_worker_that_it_cannot_spare(struct rig *rig)
{
	static const char *const pools[] = { "core=1 max=1", "core=2 max=2 queue=8 reclaim=on" };

	for (size_t i = 0; i < ARRAY_SIZE(pools); i++) {
		make_pool(rig, pools[i]);
		CHECK_EQ(use_every_call(rig), 0);
		CHECK_EQ(result_in_task(rig, use_every_call, rig), 0);
		await_sleeping_workers(rig);
		CHECK_EQ(stats(rig)->submitted, 1);
	}
}

static long loop_to_meet(struct rig *rig, int index __always_unused)
{
	return twq_for(rig->pool, atomic_read(&rig->count[1]), meet_in_loop, rig);
}

static void a_worker_that_comes_free_joins_a_call(struct rig *rig)
{
	make_pool(rig, "core=2 max=2");
	hold_worker(rig, 0);
	hold_worker(rig, 1);
	plan_meeting(rig, 2);
	start_helper(rig, 0, loop_to_meet);
	WAIT_FOR(atomic_read(&rig->count[0]));
	open_gate(rig, 0);
	CHECK_EQ(join_helper(rig, 0), 0);

	plan_meeting(rig, 4);
	start_helper(rig, 0, loop_to_meet);
	WAIT_FOR(atomic_read(&rig->count[0]) == 2);
	CHECK_EQ(set(rig, "core=4 max=4"), 0);
	CHECK_EQ(join_helper(rig, 0), 0);
}

static long destroy_own_pool(void *rig)
{
	return twq_pool_destroy(((struct rig *)rig)->pool);
}

static long outlive_pool(void *arg)
{
	struct rig *rig = arg;

	probe_run(&rig->probe[0]);
	return fork_branches(&(struct branch){ rig, 100, 4, count_leaf });
}

static long call_and_outlive_pool(struct rig *rig, int index __always_unused)
{
	return twq_parallel(rig->pool, outlive_pool, rig);
}

static void a_call_outlasts_the_destruction_of_its_pool(struct rig *rig)
{
	make_pool(rig, "core=2 max=2");
	CHECK_EQ(twq_parallel(rig->pool, destroy_own_pool, rig), -EDEADLK);
	rig->probe[0].gated = true;
	start_helper(rig, 0, call_and_outlive_pool);
	WAIT_FOR(runs(rig, 0));
	destroy_pool(rig);
	open_gate(rig, 0);
	CHECK_EQ(join_helper(rig, 0), 0);
	CHECK_EQ(atomic_read(&rig->count[2]), 100);
}

static void a_long_loop_lets_tasks_and_timers_run(struct rig *rig)
{
	static const char *const pools[] = { "core=2 max=2", "core=2 max=2 queue=0 policy=block" };

	for (size_t i = 0; i < ARRAY_SIZE(pools); i++) {
		make_pool(rig, pools[i]);
		twq_task_init(task(rig, 0), loop_for_ever, rig);
		CHECK_EQ(submit(rig, 0), 0);
		for (int round = 0; round < 4; round++) {
			/* Each time, the helper has come back, and no worker is left. */
			WAIT_FOR(atomic_read(&rig->count[3]) == 2);
			CHECK_EQ(round % 2 ? twq_schedule(rig->pool, task(rig, 1), TWQ_MSEC) :
					     submit(rig, 1),
				 0);
			CHECK_EQ(await_task(rig, 1), TWQ_TASK_DONE);
		}
		twq_task_request_stop(task(rig, 0));
		CHECK_EQ(await_result(rig, 0), -EINTR);
	}
}

static long hold_leaf(void *rig)
{
	struct probe *probe = &((struct rig *)rig)->probe[0];

	atomic_inc(&probe->runs);
	wait_for_completion(&probe->gate);
	return 0;
}

static long fork_held_leaves(struct rig *rig, int index __always_unused)
{
	return twq_parallel(rig->pool, fork_branches, &(struct branch){ rig, 16, 4, hold_leaf });
}

static void calls_from_outside_leave_a_worker_for_tasks(struct rig *rig)
{
	make_pool(rig, "core=3 max=3");
	start_helper(rig, 0, fork_held_leaves);
	start_helper(rig, 1, fork_held_leaves);
	WAIT_FOR(runs(rig, 0) == 4);
	for (int round = 0; round < 5; round++) {
		CHECK_EQ(twq_schedule(rig->pool, task(rig, 1), TWQ_MSEC), 0);
		CHECK_EQ(await_task(rig, 1), TWQ_TASK_DONE);
	}
	CHECK_EQ(runs(rig, 0), 4);
	open_gate(rig, 0);
	CHECK(!join_helper(rig, 0) && !join_helper(rig, 1));
	CHECK_EQ(runs(rig, 0), 32);
	await_sleeping_workers(rig);
}

static long meet_and_await_task(void *arg)
{
	struct rig *rig = arg;
	struct twq_task child;

	twq_task_init(&child, count_leaf, rig);
	return meet(rig) ?: twq_submit(rig->pool, &child) ?: twq_task_wait(&child, TWQ_FOREVER);
}

static long await_the_caller(void *arg)
{
	struct rig *rig = arg;

	atomic_inc(&rig->count[3]);
	return twq_task_wait(task(rig, 100), TWQ_FOREVER);
}

static long fork_a_deadlock(void *rig)
{
	return twq_join(wait_for_thief, rig, await_the_caller, rig);
}

static void forks_may_wait_for_tasks_and_learn_of_deadlock(struct rig *rig)
{
	struct branch tree = { rig, 2, 4, meet_and_await_task };

	make_pool(rig, "core=2 max=2");
	plan_meeting(rig, 2);
	CHECK_EQ(result_in_task(rig, fork_branches, &tree), 0);
	CHECK_EQ(atomic_read(&rig->count[2]), 2);
	CHECK_EQ(result_in_task(rig, fork_a_deadlock, rig), -EDEADLK);
}

/* The map x -> factor * x + term. Composing such maps is associative, and does not commute. */
struct affine {
	uint32_t factor, term;
};

static void compose_maps(void *arg __always_unused, void *into, const void *next)
{
	const struct affine *second = next;
	struct affine *first = into;

	first->term = first->term * second->factor + second->term;
	first->factor *= second->factor;
}

static long compose_range(void *arg, size_t from, size_t to, void *partial)
{
	for (; from < to; from++)
		compose_maps(arg, partial, &(struct affine){ 2 * from + 3, from });
	return 0;
}

/* Like a floating-point sum, the result changes with any change in the ranges or their order. */
static long hash_range(void *arg __always_unused, size_t from, size_t to, void *partial)
{
	*(uint64_t *)partial = (*(uint64_t *)partial + from) * 1000003 + to;
	return from == 1 && to == 2 ? -EDOM : 0;
}

static void hash_partials(void *arg __always_unused, void *into, const void *next)
{
	*(uint64_t *)into = *(uint64_t *)into * 1000003 + *(const uint64_t *)next;
}

static uint64_t hash_of_schedule(struct rig *rig, size_t count)
{
	uint64_t hash = 1;

	CHECK_EQ(twq_reduce(rig->pool, count, &hash, sizeof(hash), hash_range, hash_partials, NULL),
		 0);
	return hash;
}

static void a_reduction_does_not_depend_on_the_schedule(struct rig *rig)
{
	static const char *const pools[] = { "core=1 max=1", "core=2 max=2", "core=9 max=9" };
	static const size_t counts[] = { 0, 1, 255, 257, 10007 };
	uint64_t hash = 7, alone, endless;

	make_pool(rig, "");
	twq_shutdown(rig->pool);
	alone = hash_of_schedule(rig, 5000000);
	endless = hash_of_schedule(rig, ENDLESS);
	for (size_t pool = 0; pool < ARRAY_SIZE(pools); pool++) {
		make_pool(rig, pools[pool]);
		for (int round = 0; round < rounds(200, 2); round++)
			CHECK(hash_of_schedule(rig, 5000000) == alone);
		CHECK(hash_of_schedule(rig, ENDLESS) == endless);
		for (size_t i = 0; i < ARRAY_SIZE(counts); i++) {
			struct affine serial = { 1, 0 }, reduced = serial;

			compose_range(NULL, 0, counts[i], &serial);
			CHECK_EQ(twq_reduce(rig->pool, counts[i], &reduced, sizeof(reduced),
					    compose_range, compose_maps, NULL),
				 0);
			CHECK(reduced.factor == serial.factor && reduced.term == serial.term);
		}
	}
	CHECK_EQ(twq_reduce(rig->pool, 3, &hash, sizeof(hash), hash_range, hash_partials, NULL),
		 -EDOM);
	CHECK_EQ(hash, 7);
}

static void parallel_calls_refuse_bad_arguments(struct rig *rig)
{
	uint64_t hash = 7;

	make_pool(rig, "");
	CHECK_EQ(twq_parallel(NULL, count_leaf, rig), -EINVAL);
	CHECK_EQ(twq_parallel(rig->pool, NULL, rig), -EINVAL);
	CHECK_EQ(twq_join(NULL, rig, count_leaf, rig), -EINVAL);
	CHECK_EQ(twq_join(count_leaf, rig, NULL, rig), -EINVAL);
	CHECK_EQ(twq_for(NULL, 1, count_iterations, rig), -EINVAL);
	CHECK_EQ(twq_for(rig->pool, 1, NULL, rig), -EINVAL);
	CHECK_EQ(twq_reduce(NULL, 1, &hash, 8, hash_range, hash_partials, NULL), -EINVAL);
	CHECK_EQ(twq_reduce(rig->pool, 1, NULL, 8, hash_range, hash_partials, NULL), -EINVAL);
	CHECK_EQ(twq_reduce(rig->pool, 1, &hash, 0, hash_range, hash_partials, NULL), -EINVAL);
	CHECK_EQ(twq_reduce(rig->pool, 1, &hash, 8, NULL, hash_partials, NULL), -EINVAL);
	CHECK_EQ(twq_reduce(rig->pool, 1, &hash, 8, hash_range, NULL, NULL), -EINVAL);
	CHECK_EQ(twq_reduce(rig->pool, 9, &hash, ENDLESS / 4, hash_range, hash_partials, NULL),
		 -ENOMEM);
	CHECK(hash == 7 && !atomic_read(&rig->count[2]));
}

/* Marks a range once, by a mixture of joins and loops on both pools that follows from @seed. */
struct nest {
	struct rig *rig;
	size_t from, count, ways;
	int depth;
	uint64_t seed;
};

static long run_nest(void *arg);

static struct nest part_of_nest(const struct nest *nest, size_t way)
{
	struct nest part = *nest;

	part.from += nest->count * way / nest->ways;
	part.count = nest->from + nest->count * (way + 1) / nest->ways - part.from;
	part.depth--;
	part.seed += way + 1;
	return part;
}

static long run_nests(void *nest, size_t from, size_t to)
{
	long ret = 0;

	while (from < to && !ret) {
		struct nest part = part_of_nest(nest, from++);

		ret = run_nest(&part);
	}
	return ret;
}

static long run_nest(void *arg)
{
	struct nest *nest = arg, left, right;
	unsigned int choice = random_below(&nest->seed, 16);
	struct rig *rig = nest->rig;

	if (nest->count < 2 || !nest->depth) {
		if (!random_below(&nest->seed, 200))
			pause_us(1);
		mark_range(rig->scratch, nest->from, nest->from + nest->count);
		return 0;
	}
	nest->ways = choice < 12 ? 2 : 2 + random_below(&nest->seed, 9);
	if (choice >= 12)
		return twq_for(choice == 12 ? rig->other_pool : rig->pool, nest->ways, run_nests,
			       nest);
	left = part_of_nest(nest, 0);
	right = part_of_nest(nest, 1);
	return twq_join(run_nest, &left, run_nest, &right);
}

#define NEST_SIZE 2000

static long run_many_nests(struct rig *rig, int index)
{
	const unsigned char *marks = rig->scratch;
	size_t from = (size_t)index * NEST_SIZE;

	for (int round = 1; round <= rounds(60, 2); round++) {
		struct nest nest = { rig, from, NEST_SIZE, 0, IN_KERNEL ? 4 : 20, round + from };
		long ret = twq_parallel(rig->pool, run_nest, &nest);

		for (size_t at = from; at < from + NEST_SIZE; at++)
			ret = marks[at] == (unsigned char)round ? ret : -EPROTO;
		if (ret)
			return ret;
	}
	return 0;
}

static long run_nests_in_task(void *arg)
{
	struct probe *probe = arg;

	return run_many_nests(probe->rig, probe - probe->rig->probe);
}

static void nest_from_many_threads(struct rig *rig, const char *settings, int outside, int inside)
{
	make_pool(rig, settings);
	test_free(rig->scratch);
	scratch(rig, (size_t)(outside + inside) * NEST_SIZE);
	for (int i = 0; i < outside; i++)
		start_helper(rig, i, run_many_nests);
	for (int i = outside; i < outside + inside; i++)
		CHECK_EQ(submit_as(rig, i, run_nests_in_task), 0);
	for (int i = 0; i < outside + inside; i++)
		CHECK_EQ(i < outside ? join_helper(rig, i) : await_result(rig, i), 0);
	await_sleeping_workers(rig);
	CHECK_BETWEEN(rig->stats.largest, 1, rig->config.max);
}

static void calls_nest_and_come_from_many_threads(struct rig *rig)
{
	struct twq_config other = twq_config_fixed(2);

	CHECK_EQ(twq_pool_create(&other, &rig->other_pool, NULL), 0);
	nest_from_many_threads(rig, "core=2 max=2", 1, 0);
	nest_from_many_threads(rig, "core=1 max=1", 2, 2);
	nest_from_many_threads(rig, "core=5 max=5", 3, 2);
	nest_from_many_threads(rig, "core=0 max=4 keepalive=0", 2, 1);
}

static void sixty_four_threads_share_a_call(struct rig *rig)
{
	struct twq_config other = twq_config_fixed(2);

	make_pool(rig, "core=64 max=64");
	plan_meeting(rig, 64);
	CHECK_EQ(loop_to_meet(rig, 0), 0);
	plan_meeting(rig, 64);
	CHECK_EQ(result_in_task(rig, fork_branches, &(struct branch){ rig, 64, 4, meet }), 0);
	CHECK_EQ(twq_pool_create(&other, &rig->other_pool, NULL), 0);
	nest_from_many_threads(rig, "core=64 max=64", 1, IN_KERNEL ? 0 : 4);
}

/* clang-format off */
#define PARALLEL_CASES(CASE) \
	CASE(a_join_runs_both_and_returns_the_first_failure) \
	CASE(forks_are_stolen_from_a_thread_that_is_in_a_leaf) \
	CASE(a_join_sleeps_and_then_helps_its_thief) \
	CASE(a_waiting_join_runs_nothing_unrelated) \
	CASE(a_loop_covers_its_range_once) \
	CASE(a_failure_ends_a_loop_once_no_body_is_running) \
	CASE(a_stop_request_reaches_every_thread_of_a_call) \
	CASE(calls_finish_on_a_pool_in_any_state) \
	CASE(a_pool_keeps_the_worker_that_it_cannot_spare) \
	CASE(a_worker_that_comes_free_joins_a_call) \
	CASE(a_call_outlasts_the_destruction_of_its_pool) \
	CASE(a_long_loop_lets_tasks_and_timers_run) \
	CASE(calls_from_outside_leave_a_worker_for_tasks) \
	CASE(forks_may_wait_for_tasks_and_learn_of_deadlock) \
	CASE(a_reduction_does_not_depend_on_the_schedule) \
	CASE(parallel_calls_refuse_bad_arguments) \
	CASE(calls_nest_and_come_from_many_threads) \
	CASE(sixty_four_threads_share_a_call)
/* clang-format on */
