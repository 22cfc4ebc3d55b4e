// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The programs on Lace 1.4. It has no loops, so a range is halved down to its grain. */
#include <lace.h>

#define RECURSION(name, type, arg) TASK_1(uint64_t, name, type, arg)
#define BOTH(name, a, b)             \
	({                           \
		uint64_t one;        \
		SPAWN(name, b);      \
		one = CALL(name, a); \
		one + SYNC(name);    \
	})
#define ONE(name, a) CALL(name, a)
#define ROOT(name, a) RUN(name, a)

#include "recursions.h"

struct program {
	void (*run)(void *arg);
	void *arg;
};

void start_threads(int threads)
{
	lace_start(threads, 0);
}

VOID_TASK_1(run_program, struct program, program)
{
	program.run(program.arg);
}

void enter(void (*program)(void *arg), void *arg)
{
	RUN(run_program, ((struct program){ program, arg }));
}

VOID_TASK_3(run_range, const struct loop *, loop, size_t, from, size_t, to)
{
	size_t middle = from + (to - from) / 2;

	if (to - from <= loop->grain) {
		loop->body(loop->arg, from, to);
		return;
	}
	SPAWN(run_range, loop, middle, to);
	CALL(run_range, loop, from, middle);
	SYNC(run_range);
}

void run_loop(const struct loop *loop)
{
	LACE_VARS;

	CALL(run_range, loop, 0, loop->count);
}
