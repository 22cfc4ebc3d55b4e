// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <linux/capability.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "port/starter.h"
#include "port/system.h"

struct twq_starter {
	int nice, policy;
	int is_sandboxed; /* a sandboxed creator must not get its threads from outside the sandbox */
	unsigned int references; /* under @shared_lock */
	pthread_t id;
	pthread_mutex_t turn; /* one call at a time, which has the fields below to itself */
	sem_t asked, answered;
	int (*fn)(void *arg); /* NULL tells the thread to exit */
	void *arg;
	int result;
};

static pthread_mutex_t shared_lock = PTHREAD_MUTEX_INITIALIZER;
static struct twq_starter *shared;

static void await(sem_t *semaphore)
{
	int cancel_state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	while (sem_wait(semaphore))
		;
	pthread_setcancelstate(cancel_state, NULL);
}

static void *serve(void *arg)
{
	struct twq_starter *starter = arg;

	pthread_setname_np(pthread_self(), "twq-starter");
	for (await(&starter->asked); starter->fn; await(&starter->asked)) {
		starter->result = starter->fn(starter->arg);
		sem_post(&starter->answered);
	}
	return NULL;
}

static bool may_return_to(int nice)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {};
	struct rlimit limit = {};

	syscall(SYS_capget, &header, sets);
	getrlimit(RLIMIT_NICE, &limit);
	return (sets[0].effective & CAP_TO_MASK(CAP_SYS_NICE)) ||
	       limit.rlim_cur >= (rlim_t)(20 - nice);
}

static struct twq_starter *create(const struct twq_attributes *own, int is_sandboxed)
{
	struct twq_starter *starter = malloc(sizeof(*starter));
	sigset_t old;

	if (!starter)
		return NULL;
	*starter = (struct twq_starter){
		.nice = own->nice,
		.policy = own->scheduling.policy,
		.is_sandboxed = is_sandboxed,
		.turn = PTHREAD_MUTEX_INITIALIZER,
	};
	sem_init(&starter->asked, 0, 0);
	sem_init(&starter->answered, 0, 0);
	twq_block_signals(&old);
	if (pthread_create(&starter->id, NULL, serve, starter)) {
		free(starter);
		starter = NULL;
	}
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	return starter;
}

struct twq_starter *twq_starter_get(const struct twq_attributes *own)
{
	struct twq_starter *starter;
	int is_sandboxed;

	if (may_return_to(own->nice))
		return NULL;
	is_sandboxed = prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0);
	pthread_mutex_lock(&shared_lock);
	if (!shared || shared->nice != own->nice || shared->policy != own->scheduling.policy ||
	    shared->is_sandboxed != is_sandboxed)
		shared = create(own, is_sandboxed);
	starter = shared;
	if (starter)
		starter->references++;
	pthread_mutex_unlock(&shared_lock);
	return starter;
}

void twq_starter_put(struct twq_starter *starter)
{
	bool is_last;

	if (!starter)
		return;
	pthread_mutex_lock(&shared_lock);
	is_last = !--starter->references;
	if (is_last && shared == starter)
		shared = NULL;
	pthread_mutex_unlock(&shared_lock);
	if (!is_last)
		return;
	starter->fn = NULL;
	sem_post(&starter->asked);
	pthread_join(starter->id, NULL);
	free(starter);
}

bool twq_starter_outranks(const struct twq_starter *starter,
			  const struct twq_attributes *attributes)
{
	/* The starter's own thread is excepted, in case it was reniced from outside. */
	return starter && !pthread_equal(starter->id, pthread_self()) &&
	       (attributes->nice > starter->nice ||
		(attributes->scheduling.policy == SCHED_IDLE && starter->policy != SCHED_IDLE));
}

int twq_starter_call(struct twq_starter *starter, int (*fn)(void *arg), void *arg)
{
	int result;

	pthread_mutex_lock(&starter->turn);
	starter->fn = fn;
	starter->arg = arg;
	sem_post(&starter->asked);
	await(&starter->answered);
	result = starter->result;
	pthread_mutex_unlock(&starter->turn);
	return result;
}

void twq_starters_forked(void)
{
	shared_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	shared = NULL;
}
