/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * ThreadSanitizer cannot see the atomics of a library that was built without it, and would take
 * whatever a pool passes between threads for a race. So if a program has brought it along, the
 * port tells it of each release and acquire.
 */
#ifndef TWQ_USER_SANITIZER_H
#define TWQ_USER_SANITIZER_H

#include "compiler.h"

/* A library that is built with it is checked by what its atomics really do. */
#ifdef __SANITIZE_THREAD__
#define TWQ_TELLS_SANITIZER false
#else
#define TWQ_TELLS_SANITIZER true
#endif

/* NOLINTBEGIN(bugprone-reserved-identifier) */
void __tsan_acquire(void *address);
void __tsan_release(void *address);
/* NOLINTEND(bugprone-reserved-identifier) */

/* They are NULL in a program that does not have it. */
#pragma weak __tsan_acquire
#pragma weak __tsan_release

static inline void twq_note_acquire(const void *address)
{
	if (TWQ_TELLS_SANITIZER && unlikely(__tsan_acquire))
		__tsan_acquire((void *)address);
}

/* Returns @address. */
static inline void *twq_note_release(void *address)
{
	if (TWQ_TELLS_SANITIZER && unlikely(__tsan_release))
		__tsan_release(address);
	return address;
}

#endif
