/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Parallel calls inside each other, from many threads at once. */
#include "parallel_rig.h"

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
#define NESTING_CASES(CASE) \
	CASE(calls_nest_and_come_from_many_threads) \
	CASE(sixty_four_threads_share_a_call)
/* clang-format on */
