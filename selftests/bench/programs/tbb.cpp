// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The programs on oneTBB. With settings=static, even loops have its static partitioner. */
#include <cstring>

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/parallel_invoke.h>
#include <oneapi/tbb/task_arena.h>

static tbb::task_arena *arena;
static bool is_static;

#define RECURSION(name, type, arg) static uint64_t name(type arg)
#define BOTH(name, a, b)                                                                \
	({                                                                              \
		uint64_t one, other;                                                    \
		tbb::parallel_invoke([&] { other = name(b); }, [&] { one = name(a); }); \
		one + other;                                                            \
	})
#define ONE(name, a) name(a)
#define ROOT(name, a) arena->execute([&] { return name(a); })

#include "recursions.h"

void start_threads(int threads)
{
	/* Without this there would be at most one thread to a CPU. */
	static tbb::global_control limit(tbb::global_control::max_allowed_parallelism, threads);

	arena = new tbb::task_arena(threads);
	is_static = !strcmp(options.settings, "static");
}

void enter(void (*program)(void *arg), void *arg)
{
	arena->execute([=] { program(arg); });
}

void run_loop(const struct loop *loop)
{
	tbb::blocked_range<size_t> all(0, loop->count, loop->grain);
	auto body = [body = loop->body, arg = loop->arg](const tbb::blocked_range<size_t> &part) {
		body(arg, part.begin(), part.end());
	};

	if (is_static && loop->is_even)
		tbb::parallel_for(all, body, tbb::static_partitioner());
	else
		tbb::parallel_for(all, body);
}
