// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <linux/membarrier.h>
#include <sched.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "port/attributes.h"
#include "compiler.h"
#include "port/system.h"

void twq_block_signals(sigset_t *old)
{
	/* A fault in a task must still reach the program's crash handler. */
	static const int synchronous[] = { SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS };
	sigset_t blocked;

	sigfillset(&blocked);
	for (size_t i = 0; i < ARRAY_SIZE(synchronous); i++)
		sigdelset(&blocked, synchronous[i]);
	pthread_sigmask(SIG_SETMASK, &blocked, old);
}

static long membarrier(int command)
{
	return syscall(SYS_membarrier, command, 0, 0);
}

bool twq_can_fence_others(void)
{
	long commands = membarrier(MEMBARRIER_CMD_QUERY);

	return commands > 0 && (commands & MEMBARRIER_CMD_PRIVATE_EXPEDITED);
}

/* Registering takes milliseconds, so it is left to the first thread that needs it, which is idle. */
bool twq_fence_others(void)
{
	return !membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED) ||
	       (!membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED) &&
		!membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED));
}

unsigned int twq_allowed_cpus(void)
{
	cpu_set_t sets[TWQ_SYSTEM_CPUS / CPU_SETSIZE];

	/* The process's mask: the calling thread may have pinned itself. */
	if (sched_getaffinity(getpid(), sizeof(sets), sets))
		return max(sysconf(_SC_NPROCESSORS_ONLN), 1L);
	return CPU_COUNT_S(sizeof(sets), sets);
}
