/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the cases of parallel calls share. A fixed pool lends its workers however few CPUs there are. */
#ifndef TWQ_SELFTESTS_PARALLEL_RIG_H
#define TWQ_SELFTESTS_PARALLEL_RIG_H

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

static long mark_range(void *marks, size_t from, size_t to)
{
	if (from >= to)
		return -ERANGE;
	while (from < to)
		((unsigned char *)marks)[from++]++;
	return 1;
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

static long loop_to_meet(struct rig *rig, int index __always_unused)
{
	return twq_for(rig->pool, atomic_read(&rig->count[1]), meet_in_loop, rig);
}

static long wait_for_thief(void *rig)
{
	return await_count(rig, &((struct rig *)rig)->count[3], 1);
}

#endif
