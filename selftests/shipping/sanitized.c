// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * A correct program that passes plain data every way through a pool, for ThreadSanitizer to
 * watch. With an argument it has one real race, which must still be reported.
 */
#include <stdlib.h>
#include <unistd.h>

#include <twq/io.h>

#define ITEMS 200

static struct item {
	struct twq_task task;
	long value;
} items[ITEMS];
static struct twq_task *tasks[ITEMS];
static int racing;

static long increment(void *value)
{
	return ++*(long *)value;
}

static long release(void *memory)
{
	increment(memory);
	free(memory);
	return 0;
}

static void note_end(struct twq_task *task)
{
	increment(task->arg);
}

static long race(void *value)
{
	__atomic_fetch_add(&racing, 1, __ATOMIC_RELAXED);
	while (__atomic_load_n(&racing, __ATOMIC_RELAXED) < 2)
		;
	return increment(value);
}

static void prepare(twq_done_fn done)
{
	for (int i = 0; i < ITEMS; i++) {
		items[i].value++;
		tasks[i] = &items[i].task;
		twq_task_init(tasks[i], increment, &items[i].value);
		tasks[i]->done = done;
	}
}

static int use_every_way(struct twq_pool *pool)
{
	struct twq_group group;
	struct twq_io io;
	int ends[2], ret = pipe(ends);

	prepare(NULL);
	for (int i = 0; i < ITEMS; i++) {
		ret |= twq_execute(pool, release, calloc(1, sizeof(long)));
		ret |= i % 2 ? twq_submit(pool, tasks[i]) : twq_schedule(pool, tasks[i], TWQ_USEC);
	}
	for (int i = 0; i < ITEMS; i++)
		ret |= twq_task_wait(tasks[i], TWQ_FOREVER);
	prepare(NULL);
	ret |= twq_invoke_all(pool, tasks, ITEMS, TWQ_FOREVER);
	prepare(note_end);
	twq_group_init(&group, pool, 0);
	for (int i = 0; i < ITEMS; i++)
		ret |= twq_group_submit(&group, tasks[i]);
	ret |= twq_group_wait(&group, TWQ_FOREVER);
	twq_group_destroy(&group);
	prepare(NULL);
	ret |= twq_submit_batch(pool, tasks, ITEMS, NULL) || twq_wait_idle(pool, TWQ_FOREVER);
	twq_io_prep_write(&io, ends[1], &items[0].value, sizeof(long), TWQ_IO_CURRENT);
	ret |= twq_submit(pool, &io.task) || twq_task_wait(&io.task, TWQ_FOREVER);
	prepare(NULL);
	return ret || close(ends[0]) || close(ends[1]);
}

int main(int argc, char **argv)
{
	struct twq_config config = twq_config_fixed(2);
	struct twq_pool *pool;

	config.queue = 16;
	if (twq_pool_create(&config, &pool, NULL) || use_every_way(pool) ||
	    twq_pool_set(pool, "io=threads", NULL) || use_every_way(pool))
		return 1;
	for (int i = 0; i < 2 && argv[argc - 1] != argv[0]; i++)
		twq_execute(pool, race, &items[0].value);
	return twq_pool_destroy(pool) || items[1].value != 20;
}
