// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Puts a task in each place that the gdb commands list, and then calls ready(). */
#include <err.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>

#include <twq/twq.h>

static struct twq_pool *web, *quiet;
static struct twq_task tasks[5];
static sem_t serving;

static long serve(void *arg)
{
	if (!arg)
		return 0;
	sem_post(&serving);
	return twq_sleep(TWQ_FOREVER);
}

static struct twq_task *task(long number)
{
	static struct twq_task *next = tasks;

	twq_task_init(next, serve, (void *)number);
	return next++;
}

static void *submit_and_block(void *arg)
{
	twq_execute(web, serve, arg);
	return NULL;
}

static struct twq_pool *create(const char *settings)
{
	struct twq_config config = twq_config_default();
	struct twq_error error;
	struct twq_pool *pool;

	if (twq_config_parse(&config, settings, &error) || twq_pool_create(&config, &pool, &error))
		errx(1, "%s", error.message);
	return pool;
}

static void ready(void)
{
}

int main(void)
{
	struct twq_stats busy, idle;
	struct twq_task *cancelled;
	pthread_t thread;

	sem_init(&serving, 0, 0);
	web = create("name=web core=1 max=1 queue=3 policy=spill:1,block");
	quiet = create("name=quiet core=1 max=2 prestart=on");
	twq_shutdown(create("name=over core=1 max=1"));
	/* So that the queue has gone round its storage. */
	for (int i = 0; i < 61; i++) {
		twq_execute(web, serve, NULL);
		twq_wait_idle(web, TWQ_FOREVER);
	}
	twq_execute(web, serve, (void *)1);
	sem_wait(&serving);
	twq_submit(web, task(2));
	cancelled = task(0xbad);
	twq_submit(web, cancelled);
	twq_execute(web, serve, (void *)3);
	twq_task_cancel(cancelled);
	twq_execute(web, serve, (void *)4);
	twq_execute(web, serve, (void *)5);
	pthread_create(&thread, NULL, submit_and_block, (void *)6);
	twq_schedule(web, task(9), 3000 * TWQ_SEC);
	twq_schedule(web, task(8), 2000 * TWQ_SEC);
	twq_schedule(web, task(7), 1000 * TWQ_SEC);
	do {
		sched_yield();
		twq_pool_stats(web, &busy);
		twq_pool_stats(quiet, &idle);
	} while (!busy.blocked || !idle.sleeping);
	ready();
	return 0;
}
