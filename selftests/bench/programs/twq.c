// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The programs on <twq/parallel.h>, through the shared library. It is told no grain. */
#include <twq/parallel.h>

#include "../twq_pool.h"

static struct twq_pool *pool;

/* A twq_fn returns a status, so the argument and the value are in a struct on the stack. */
#define RECURSION(name, type, arg)                                            \
	struct name##_call {                                                  \
		type in;                                                      \
		uint64_t out;                                                 \
	};                                                                    \
	static inline __attribute__((always_inline)) uint64_t name(type arg); \
	static inline long name##_fn(void *data)                              \
	{                                                                     \
		struct name##_call *call = data;                              \
		call->out = name(call->in);                                   \
		return 0;                                                     \
	}                                                                     \
	static inline uint64_t name(type arg)

#define BOTH(name, a, b)                                      \
	({                                                    \
		struct name##_call one, other;                \
		one.in = (a);                                 \
		other.in = (b);                               \
		twq_join(name##_fn, &one, name##_fn, &other); \
		one.out + other.out;                          \
	})

#define ONE(name, a)                                     \
	({                                               \
		struct name##_call call = { .in = (a) }; \
		name##_fn(&call);                        \
		call.out;                                \
	})

#define ROOT(name, a)                                                         \
	({                                                                    \
		struct name##_call call = { .in = (a) };                      \
		expect_verdict((int)twq_parallel(pool, name##_fn, &call), 0); \
		call.out;                                                     \
	})

#include "recursions.h"

void start_threads(int threads)
{
	(void)threads;
	pool = make_pool(NULL);
}

void enter(void (*program)(void *arg), void *arg)
{
	program(arg);
}

void run_loop(const struct loop *loop)
{
	expect_verdict((int)twq_for(pool, loop->count, loop->body, loop->arg), 0);
}
