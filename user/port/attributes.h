/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What a new thread inherits from the thread that starts it, other than its signal mask. */
#ifndef TWQ_USER_ATTRIBUTES_H
#define TWQ_USER_ATTRIBUTES_H

#include <fpu_control.h>
#include <sched.h>

/* Linux supports no more, and refuses to report a set into fewer bits than it has. */
#define TWQ_SYSTEM_CPUS 8192
#define TWQ_SYSTEM_NODES 1024

struct twq_attributes {
	int nice;
	struct {
		int policy;
		struct sched_param parameters;
	} scheduling;
	int io_priority;
	int timer_slack_ns;
	struct {
		int policy;
		unsigned long nodes[TWQ_SYSTEM_NODES / (8 * sizeof(long))];
	} memory;
	struct {
		fpu_control_t control;
		unsigned int vector_control;
	} floating_point;
	cpu_set_t cpus[TWQ_SYSTEM_CPUS / CPU_SETSIZE];
};

/* Reads what a thread would inherit from the caller. */
void twq_attributes_read(struct twq_attributes *attributes);

/* Puts in the main thread's priorities and CPUs, and the floating-point modes of a new program. */
void twq_attributes_take_after_process(struct twq_attributes *attributes);

/*
 * Gives the calling thread each value of @wanted in place of the one that it has @inherited.
 * It keeps a value that it has changed since, as a start_thread hook may have done.
 */
void twq_attributes_restore(const struct twq_attributes *wanted,
			    const struct twq_attributes *inherited);

#endif
