// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The programs on OpenMP: GNU's when gcc compiles this, and LLVM's when clang does. */
#include <omp.h>
#include <sys/param.h>

/* clang-format off */
#define RECURSION(name, type, arg) static uint64_t name(type arg)
#define BOTH(name, a, b)				\
	({						\
		uint64_t one, other;			\
		_Pragma("omp task shared(other)")	\
		other = name(b);			\
		one = name(a);				\
		_Pragma("omp taskwait")			\
		one + other;				\
	})
#define ONE(name, a) name(a)
#define ROOT(name, a)					\
	({						\
		uint64_t result;			\
		_Pragma("omp parallel")			\
		_Pragma("omp single")			\
		result = name(a);			\
		result;					\
	})
/* clang-format on */

#include "recursions.h"

void start_threads(int threads)
{
	omp_set_num_threads(threads);
}

void enter(void (*program)(void *arg), void *arg)
{
	program(arg);
}

void run_loop(const struct loop *loop)
{
	long (*body)(void *arg, size_t from, size_t to) = loop->body;
	size_t count = loop->count, grain = loop->grain, parts = options.workers;
	void *arg = loop->arg;

	if (count <= grain) {
		body(arg, 0, count);
	} else if (loop->is_even) {
#pragma omp parallel for schedule(static) firstprivate(body, arg, count, parts)
		for (size_t part = 0; part < parts; part++)
			body(arg, count * part / parts, count * (part + 1) / parts);
	} else {
#pragma omp parallel for schedule(dynamic) firstprivate(body, arg, count, grain)
		for (size_t from = 0; from < count; from += grain)
			body(arg, from, MIN(from + grain, count));
	}
}
