// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <linux/membarrier.h>
#include <sched.h>
#include <signal.h>
#include <sys/single_threaded.h>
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

/*
 * Registering is free while the process has one thread. Later it takes many milliseconds, during
 * which the first parallel call would go without a helper.
 */
static __attribute__((__constructor__)) void register_for_fences(void)
{
	if (__libc_single_threaded)
		membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
}

/* If the library was loaded late, the first thread that needs to registers, since it is idle. */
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
