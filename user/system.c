// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include <twq/twq.h>

#include "compiler.h"
#include "system.h"

void twq_name_thread(char name[TWQ_THREAD_NAME_SIZE], const char *pool, const char *suffix)
{
	int room = TWQ_THREAD_NAME_SIZE - 2 - (int)strlen(suffix);

	snprintf(name, TWQ_THREAD_NAME_SIZE, "%.*s-%s", max(room, 0), pool, suffix);
}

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

int twq_spawn(pthread_t *id, void *(*main)(void *arg), void *arg, unsigned int stack_kib)
{
	pthread_attr_t attributes;
	sigset_t old;
	int ret = pthread_attr_init(&attributes);

	if (ret)
		return -ret;
	if (stack_kib)
		ret = pthread_attr_setstacksize(&attributes, (size_t)stack_kib * 1024);
	twq_block_signals(&old);
	ret = ret ?: pthread_create(id, &attributes, main, arg);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	pthread_attr_destroy(&attributes);
	return -ret;
}

struct errand {
	int (*main)(void *arg);
	void *arg;
	int result;
};

static void *run_errand(void *arg)
{
	struct errand *errand = arg;

	errand->result = errand->main(errand->arg);
	return NULL;
}

int twq_spawn_and_join(int (*main)(void *arg), void *arg, unsigned int stack_kib)
{
	struct errand errand = { main, arg, 0 };
	pthread_t id = 0;
	int ret = twq_spawn(&id, run_errand, &errand, stack_kib);

	if (ret)
		return ret;
	pthread_join(id, NULL);
	return errand.result;
}

int twq_bind_to_cpus(const uint64_t *mask)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	for (int cpu = 0; cpu < TWQ_MAX_CPUS; cpu++) {
		if ((mask[cpu / 64] >> cpu % 64) & 1)
			CPU_SET(cpu, &set);
	}
	if (!CPU_COUNT(&set) && sched_getaffinity(getpid(), sizeof(set), &set))
		return -errno;
	return sched_setaffinity(0, sizeof(set), &set) ? -errno : 0;
}

unsigned int twq_allowed_cpus(void)
{
	cpu_set_t sets[8192 / CPU_SETSIZE];

	/* The process's mask: the calling thread may have pinned itself. */
	if (sched_getaffinity(getpid(), sizeof(sets), sets))
		return max(sysconf(_SC_NPROCESSORS_ONLN), 1L);
	return CPU_COUNT_S(sizeof(sets), sets);
}
