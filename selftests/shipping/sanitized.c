// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * A correct program that passes plain data every way through a pool, for ThreadSanitizer to
 * watch. With an argument it has one real race, which must still be reported.
 */
#include <stdlib.h>
#include <unistd.h>

#include <twq/io.h>
#include <twq/parallel.h>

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

/*
 * ThreadSanitizer can miss two accesses in the same instant, so the two tasks take turns, through
 * relaxed atomics that it does not count as ordering.
 */
static long race(void *value)
{
	int turn = __atomic_fetch_add(&racing, 1, __ATOMIC_RELAXED);

	while (__atomic_load_n(&racing, __ATOMIC_RELAXED) < 2 + turn)
		;
	increment(value);
	return __atomic_fetch_add(&racing, 1, __ATOMIC_RELAXED);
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

struct slice {
	long *values;
	size_t count;
};

static long increment_range(void *values, size_t from, size_t to)
{
	/* Others get time to take the rest. */
	usleep(10);
	while (from < to)
		increment((long *)values + from++);
	return 0;
}

static long increment_by_halves(void *arg)
{
	struct slice *all = arg, left = { all->values, all->count / 2 };
	struct slice right = { all->values + left.count, all->count - left.count };

	increment_range(all->values, 0, all->count);
	if (all->count > 1)
		twq_join(increment_by_halves, &left, increment_by_halves, &right);
	while (all->count)
		--all->values[--all->count];
	return 0;
}

static long add_range(void *values, size_t from, size_t to, void *sum)
{
	usleep(10);
	while (from < to)
		*(long *)sum += ((long *)values)[from++];
	return 0;
}

static void add(void *values, void *sum, const void *next)
{
	(void)values;
	*(long *)sum += *(const long *)next;
}

static int use_parallel_calls(struct twq_pool *pool)
{
	long values[ITEMS] = { 0 }, sum = 0;
	struct slice all = { values, ITEMS }, again = all;
	struct twq_task task;

	twq_task_init(&task, increment_by_halves, &again);
	return twq_for(pool, ITEMS, increment_range, values) ||
	       twq_parallel(pool, increment_by_halves, &all) || twq_submit(pool, &task) ||
	       twq_task_wait(&task, TWQ_FOREVER) ||
	       twq_reduce(pool, ITEMS, &sum, sizeof(sum), add_range, add, values) || sum != ITEMS;
}

int main(int argc, char **argv)
{
	struct twq_config config = twq_config_fixed(2);
	struct twq_pool *pool;

	config.queue = 16;
	if (twq_pool_create(&config, &pool, NULL) || use_every_way(pool) ||
	    twq_pool_set(pool, "io=threads", NULL) || use_every_way(pool) ||
	    use_parallel_calls(pool))
		return 1;
	for (int i = 0; i < 2 && argv[argc - 1] != argv[0]; i++)
		twq_execute(pool, race, &items[0].value);
	return twq_pool_destroy(pool) || items[1].value != 20;
}
