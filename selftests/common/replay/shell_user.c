// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Replays against libtwq. */
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/queue.h>
#include <unistd.h>

#include "shell.h"

struct gate {
	struct twq_task task;
	sem_t open;
	atomic_bool started;
	int error;
	struct twq_completion completion;

	TAILQ_ENTRY(gate) uncollected; /* only the replaying thread's */
	TAILQ_ENTRY(gate) in_order; /* under ended_lock */
};

TAILQ_HEAD(gates, gate);

static struct twq_pool *pool;
static struct gates uncollected = TAILQ_HEAD_INITIALIZER(uncollected);
static struct gates ended = TAILQ_HEAD_INITIALIZER(ended);
static pthread_mutex_t ended_lock = PTHREAD_MUTEX_INITIALIZER;

static long hold(void *arg)
{
	struct gate *gate = arg;

	if (gettid() == getpid()) {
		gate->completion.flags = TWQ_COMPLETION_RAN_IN_CALLER;
		return 0;
	}
	gate->started = true;
	sem_wait(&gate->open);
	if (twq_should_stop())
		gate->completion.flags = TWQ_COMPLETION_SAW_STOP;
	return -gate->error;
}

static void record_end(struct twq_task *task)
{
	struct gate *gate = task->arg;

	gate->completion.state = twq_task_state(task);
	gate->completion.result = twq_task_result(task);
	pthread_mutex_lock(&ended_lock);
	TAILQ_INSERT_TAIL(&ended, gate, in_order);
	pthread_mutex_unlock(&ended_lock);
}

static struct gate *find(uint64_t id)
{
	struct gate *gate;

	TAILQ_FOREACH(gate, &uncollected, uncollected) {
		if (gate->completion.id == id)
			break;
	}
	return gate;
}

static const char *user_create(const char *settings)
{
	struct twq_config config = twq_config_default();
	static struct twq_error error;

	if (twq_config_parse(&config, settings, &error) || twq_pool_create(&config, &pool, &error))
		return error.message;
	return NULL;
}

static bool user_collect(struct twq_completion *completion)
{
	struct gate *gate;

	pthread_mutex_lock(&ended_lock);
	gate = TAILQ_FIRST(&ended);
	if (gate)
		TAILQ_REMOVE(&ended, gate, in_order);
	pthread_mutex_unlock(&ended_lock);
	if (!gate)
		return false;
	*completion = gate->completion;
	TAILQ_REMOVE(&uncollected, gate, uncollected);
	free(gate);
	return true;
}

static void user_destroy(void)
{
	struct twq_completion completion;
	struct gate *gate;

	twq_shutdown_now(pool, NULL, NULL);
	TAILQ_FOREACH(gate, &uncollected, uncollected)
		sem_post(&gate->open);
	twq_pool_destroy(pool);
	while (user_collect(&completion))
		;
}

static int user_set(const char *settings)
{
	return twq_pool_set(pool, settings, NULL);
}

static int user_prestart(void)
{
	return twq_pool_prestart(pool);
}

static int user_shutdown(bool now)
{
	if (now)
		return (int)twq_shutdown_now(pool, NULL, NULL);
	twq_shutdown(pool);
	return 0;
}

static int user_stats(struct twq_stats *stats)
{
	twq_pool_stats(pool, stats);
	return 0;
}

static int user_submit(uint64_t id)
{
	struct gate *gate;
	int ret;

	if (find(id))
		return -EEXIST;
	gate = calloc(1, sizeof(*gate));
	if (!gate)
		return -ENOMEM;
	twq_task_init(&gate->task, hold, gate);
	gate->task.done = record_end;
	gate->completion.id = id;
	sem_init(&gate->open, 0, 0);
	ret = twq_submit(pool, &gate->task);
	if (ret < 0) {
		free(gate);
		return ret;
	}
	TAILQ_INSERT_TAIL(&uncollected, gate, uncollected);
	/* What the submit returns must agree with what became of the task. */
	if ((ret == TWQ_DISCARDED) != (twq_task_state(&gate->task) == TWQ_TASK_DISCARDED) ||
	    (ret == TWQ_RAN_IN_CALLER) != (twq_task_state(&gate->task) == TWQ_TASK_DONE))
		return -EPROTO;
	return 0;
}

static bool user_has_started(uint64_t id)
{
	struct gate *gate = find(id);

	return gate && gate->started;
}

static int user_release(uint64_t id, int error)
{
	struct gate *gate = find(id);

	if (!gate)
		return -ENOENT;
	gate->error = error;
	return sem_post(&gate->open);
}

static int user_cancel(uint64_t id)
{
	struct gate *gate = find(id);

	return gate ? twq_task_cancel(&gate->task) : -ENOENT;
}

static int user_request_stop(uint64_t id)
{
	struct gate *gate = find(id);

	return gate ? twq_task_request_stop(&gate->task) : -ENOENT;
}

const struct shell user_shell = {
	.create = user_create,
	.destroy = user_destroy,
	.set = user_set,
	.prestart = user_prestart,
	.shutdown = user_shutdown,
	.stats = user_stats,
	.submit = user_submit,
	.has_started = user_has_started,
	.release = user_release,
	.cancel = user_cancel,
	.request_stop = user_request_stop,
	.collect = user_collect,
};
