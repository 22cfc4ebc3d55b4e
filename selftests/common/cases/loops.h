/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Loops and reductions. */
#include "parallel_rig.h"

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

/* clang-format off */
#define LOOPS_CASES(CASE) \
	CASE(a_loop_covers_its_range_once) \
	CASE(a_failure_ends_a_loop_once_no_body_is_running) \
	CASE(a_reduction_does_not_depend_on_the_schedule) \
	CASE(parallel_calls_refuse_bad_arguments)
/* clang-format on */
