// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The programs as plain calls on one thread. Every other contender must get these results. */
#define RECURSION(name, type, arg) static uint64_t name(type arg)
#define BOTH(name, a, b) (name(a) + name(b))
#define ONE(name, a) name(a)
#define ROOT(name, a) name(a)

#include "recursions.h"

void start_threads(int threads)
{
	(void)threads;
}

void enter(void (*program)(void *arg), void *arg)
{
	program(arg);
}

void run_loop(const struct loop *loop)
{
	loop->body(loop->arg, 0, loop->count);
}
