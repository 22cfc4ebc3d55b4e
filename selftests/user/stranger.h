/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A thread that is unlike its process, for tests of what other threads inherit from it. */
#ifndef TWQ_SELFTESTS_STRANGER_H
#define TWQ_SELFTESTS_STRANGER_H

#include <linux/ioprio.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "port/attributes.h"
#include "harness.h"

static void block(int number)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, number);
	pthread_sigmask(SIG_SETMASK, &set, NULL);
}

/* Changes all that any thread may change about itself. */
static void estrange(void)
{
	cpu_set_t one = {};
	fpu_control_t control;

	block(SIGTERM);
	setpriority(PRIO_PROCESS, 0, 19);
	pthread_setschedparam(pthread_self(), SCHED_IDLE, &(struct sched_param){});
	syscall(SYS_ioprio_set, IOPRIO_WHO_PROCESS, 0, IOPRIO_PRIO_VALUE(IOPRIO_CLASS_IDLE, 0));
	prctl(PR_SET_TIMERSLACK, 5000000UL);
	CPU_SET(sched_getcpu(), &one);
	sched_setaffinity(0, sizeof(one), &one);
	/* These are the rounding mode on x86, and on arm64. */
	_FPU_GETCW(control);
	control |= (fpu_control_t)0xc00c00;
	_FPU_SETCW(control);
}

#endif
