// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <sched.h>
#include <signal.h>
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

unsigned int twq_allowed_cpus(void)
{
	cpu_set_t sets[TWQ_SYSTEM_CPUS / CPU_SETSIZE];

	/* The process's mask: the calling thread may have pinned itself. */
	if (sched_getaffinity(getpid(), sizeof(sets), sets))
		return max(sysconf(_SC_NPROCESSORS_ONLN), 1L);
	return CPU_COUNT_S(sizeof(sets), sets);
}
