/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The kernel's everyday macros, for userspace code in the same style. */
#ifndef TWQ_USER_COMPILER_H
#define TWQ_USER_COMPILER_H

#include <stddef.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
#define barrier() ({ __asm__ volatile("" : : : "memory"); })
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

#define min(a, b)                              \
	({                                     \
		__auto_type min_a = (a);       \
		__auto_type min_b = (b);       \
		min_a < min_b ? min_a : min_b; \
	})
#define max(a, b)                              \
	({                                     \
		__auto_type max_a = (a);       \
		__auto_type max_b = (b);       \
		max_a > max_b ? max_a : max_b; \
	})

#define __aligned(bytes) __attribute__((__aligned__(bytes)))
#define __cold __attribute__((__cold__))
#define __printf(format, first) __attribute__((__format__(__printf__, format, first)))
#define __always_unused __attribute__((__unused__))
#define __maybe_unused __attribute__((__unused__))
#define __used __attribute__((__used__))
#define fallthrough __attribute__((__fallthrough__))
#define noinline __attribute__((__noinline__))

#endif
