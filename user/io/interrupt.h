/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A limit on how long a system call may block, for calls that cannot be told not to. */
#ifndef TWQ_USER_INTERRUPT_H
#define TWQ_USER_INTERRUPT_H

#include <signal.h>
#include <time.h>

struct twq_interrupt {
	timer_t timer;
	sigset_t old_mask;
};

/*
 * Between these two, a call that blocks on this thread returns within about a millisecond,
 * with EINTR or with what it has done so far. The first returns 0 or -ENOMEM.
 */
int twq_interrupt_begin(struct twq_interrupt *interrupt);
void twq_interrupt_end(struct twq_interrupt *interrupt);

#endif
