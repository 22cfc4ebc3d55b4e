// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <linux/ioprio.h>
#include <pthread.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "port/attributes.h"
#include "compiler.h"

/* The rest of the register records exceptions that have happened. */
#define MXCSR_MODES 0xffc0U
#define MXCSR_DEFAULT 0x1f80U

static void read_scheduling(struct twq_attributes *attributes)
{
	int policy = sched_getscheduler(0);

	attributes->nice = getpriority(PRIO_PROCESS, 0);
	if (policy & SCHED_RESET_ON_FORK) {
		policy &= ~SCHED_RESET_ON_FORK;
		policy = policy == SCHED_BATCH || policy == SCHED_IDLE ? policy : SCHED_OTHER;
		attributes->nice = max(attributes->nice, 0);
	}
	attributes->scheduling.policy = policy;
	if (policy == SCHED_FIFO || policy == SCHED_RR)
		sched_getparam(0, &attributes->scheduling.parameters);
}

void twq_attributes_read(struct twq_attributes *attributes)
{
	memset(attributes, 0, sizeof(*attributes));
	read_scheduling(attributes);
	attributes->io_priority = (int)syscall(SYS_ioprio_get, IOPRIO_WHO_PROCESS, 0);
	attributes->timer_slack_ns = prctl(PR_GET_TIMERSLACK);
	syscall(SYS_get_mempolicy, &attributes->memory.policy, attributes->memory.nodes,
		TWQ_SYSTEM_NODES, NULL, 0);
	/* <fenv.h> would have every program link libm. */
	_FPU_GETCW(attributes->floating_point.control);
#ifdef __SSE__
	attributes->floating_point.vector_control = __builtin_ia32_stmxcsr() & MXCSR_MODES;
#endif
	sched_getaffinity(0, sizeof(attributes->cpus), attributes->cpus);
}

void twq_attributes_take_after_process(struct twq_attributes *attributes)
{
	pid_t main_thread = getpid();

	attributes->nice = getpriority(PRIO_PROCESS, main_thread);
	attributes->scheduling.policy = sched_getscheduler(main_thread) & ~SCHED_RESET_ON_FORK;
	sched_getparam(main_thread, &attributes->scheduling.parameters);
	attributes->io_priority = (int)syscall(SYS_ioprio_get, IOPRIO_WHO_PROCESS, main_thread);
	attributes->floating_point.control = _FPU_DEFAULT;
#ifdef __SSE__
	attributes->floating_point.vector_control = MXCSR_DEFAULT;
#endif
	sched_getaffinity(main_thread, sizeof(attributes->cpus), attributes->cpus);
}

/* A sandbox may kill a thread that sets one of these, so none is set unless it is wrong. */
#define is_wrong(field)                                                \
	(memcmp(&own.field, &wanted->field, sizeof(own.field)) != 0 && \
	 memcmp(&own.field, &inherited->field, sizeof(own.field)) == 0)

void twq_attributes_restore(const struct twq_attributes *wanted,
			    const struct twq_attributes *inherited)
{
	struct twq_attributes own;

	/* NOLINTBEGIN(bugprone-suspicious-memory-comparison): a read clears the padding. */
	if (!memcmp(wanted, inherited, sizeof(own)))
		return;
	twq_attributes_read(&own);
	if (is_wrong(nice))
		setpriority(PRIO_PROCESS, 0, wanted->nice);
	if (is_wrong(scheduling))
		pthread_setschedparam(pthread_self(), wanted->scheduling.policy,
				      &wanted->scheduling.parameters);
	if (is_wrong(io_priority))
		syscall(SYS_ioprio_set, IOPRIO_WHO_PROCESS, 0, wanted->io_priority);
	if (is_wrong(timer_slack_ns))
		prctl(PR_SET_TIMERSLACK, (unsigned long)wanted->timer_slack_ns);
	if (is_wrong(memory))
		syscall(SYS_set_mempolicy, wanted->memory.policy, wanted->memory.nodes,
			TWQ_SYSTEM_NODES + 1);
	if (is_wrong(floating_point)) {
		_FPU_SETCW(wanted->floating_point.control);
#ifdef __SSE__
		__builtin_ia32_ldmxcsr(wanted->floating_point.vector_control);
#endif
	}
	if (is_wrong(cpus))
		sched_setaffinity(0, sizeof(wanted->cpus), wanted->cpus);
	/* NOLINTEND(bugprone-suspicious-memory-comparison) */
}
