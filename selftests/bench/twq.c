// SPDX-License-Identifier: GPL-2.0 OR MIT
/* twq, through its shared library. */
#include <errno.h>
#include <sys/param.h>

#include "twq_pool.h"

#define HOUR_MS 3600000

static void *create(int workers)
{
	(void)workers;
	return make_pool(NULL);
}

static void execute_all(void *pool, long first, long count, int verdict)
{
	for (long ticket = first; ticket < first + count; ticket++)
		expect_verdict(twq_execute(pool, ticket_task, (void *)ticket), verdict);
}

static void post(void *pool, long first, long count)
{
	execute_all(pool, first, count, 0);
}

static void destroy(void *pool)
{
	expect_verdict(twq_pool_destroy(pool), 0);
}

static void submit_and_wait(void *pool, long count)
{
	for (long ticket = 1; ticket <= count; ticket++) {
		struct twq_task task;

		twq_task_init(&task, ticket_task, (void *)ticket);
		expect_verdict(twq_submit(pool, &task), 0);
		expect_verdict(twq_task_wait(&task, TWQ_FOREVER), 0);
	}
}

static void invoke_all(void *pool, long count)
{
	struct twq_task *tasks = malloc(count * sizeof(*tasks));
	struct twq_task **list = malloc(count * sizeof(*list));

	require(tasks && list, "allocating");
	for (long i = 0; i < count; i++) {
		list[i] = &tasks[i];
		twq_task_init(list[i], ticket_task, (void *)(i + 1));
	}
	expect_verdict(twq_invoke_all(pool, list, count, TWQ_FOREVER), 0);
	free(list);
	free(tasks);
}

/* Every task of the tree is a member of one group. */
static struct {
	_Alignas(128) struct twq_group group;
	_Alignas(128) struct twq_task *tasks;
	long count, number;
} tree;

/* As with the peers' allocators, each thread has memory of its own. The next tree reuses it. */
static struct twq_task *new_task(void)
{
	static __thread struct twq_task *next;
	static __thread long tree_number;

	if (tree_number != tree.number) {
		require(twq_current_worker() <= options.workers, "a worker was replaced");
		next = tree.tasks + twq_current_worker() * options.size;
		tree_number = tree.number;
	}
	return next++;
}

static long spawning_task(void *arg);

static void spawn_one(long ticket)
{
	struct twq_task *task;

	if (ticket > tree.count)
		return;
	task = new_task();
	twq_task_init(task, spawning_task, (void *)ticket);
	expect_verdict(twq_group_submit(&tree.group, task), 0);
}

static long spawning_task(void *arg)
{
	spawn_one(2 * (long)arg);
	spawn_one(2 * (long)arg + 1);
	return ticket_task(arg);
}

static void spawn(void *pool, long count)
{
	require(options.producers == 1, "this load has one producer");
	if (!tree.tasks)
		tree.tasks = allocate(options.size * (options.workers + 1), sizeof(*tree.tasks));
	tree.count = count;
	tree.number++;
	twq_group_init(&tree.group, pool, 0);
	spawn_one(1);
	expect_verdict(twq_group_wait(&tree.group, TWQ_FOREVER), 0);
	twq_group_destroy(&tree.group);
}

static void block_round(long share)
{
	flood(make_pool("queue=%ld", options.size), share);
}

static void hand_off_round(long share)
{
	flood(make_pool("queue=0"), share);
}

static void eager_round(long share)
{
	flood(make_pool("core=1 growth=eager queue=%ld", options.size), share);
}

static long do_nothing(void *arg)
{
	(void)arg;
	return 0;
}

/* Every submit finds the workers held and the queue full. The last @survivors get to run. */
static void reject_round(long share, const char *policy, int verdict, long survivors)
{
	struct twq_pool *pool = make_pool("queue=%ld policy=%s", options.size, policy);
	struct gate gate;

	require(options.producers == 1, "this load has one producer");
	hold_workers(pool, &gate);
	for (int i = 0; i < options.size; i++)
		expect_verdict(twq_execute(pool, do_nothing, NULL), 0);
	expect_tickets(share - survivors + 1, survivors, 1);
	start_clock();
	execute_all(pool, 1, share, verdict);
	stop_clock();
	sem_post(&gate.open);
	destroy(pool);
}

static void abort_round(long share)
{
	reject_round(share, "abort", -EAGAIN, 0);
}

static void caller_runs_round(long share)
{
	reject_round(share, "caller-runs", TWQ_RAN_IN_CALLER, share);
}

static void discard_round(long share)
{
	reject_round(share, "discard", TWQ_DISCARDED, 0);
}

static void discard_oldest_round(long share)
{
	reject_round(share, "discard-oldest", 0, MIN(share, options.size));
}

static void spill_round(long share)
{
	reject_round(share, "spill", 0, share);
}

static void new_thread_round(long share)
{
	reject_round(share, "new-thread:32768", 0, share);
}

static void schedule_far_ahead(struct twq_pool *pool, struct twq_task *timer, long ticket)
{
	int64_t delay_ms = HOUR_MS + (int64_t)(scramble(ticket) % HOUR_MS);

	twq_task_init(timer, ticket_task, (void *)ticket);
	expect_verdict(twq_schedule(pool, timer, delay_ms * TWQ_MSEC), 0);
}

static void schedule_and_cancel_round(long share)
{
	struct twq_task *timers = allocate(options.size, sizeof(*timers));
	struct twq_pool *pool = make_pool(NULL);
	struct twq_stats stats;

	require(options.producers == 1, "this load has one producer");
	for (long i = 0; i < options.size; i++)
		schedule_far_ahead(pool, &timers[i], i + 1);
	start_clock();
	for (long ticket = options.size + 1; ticket <= options.size + share; ticket++) {
		struct twq_task *timer = &timers[scramble(-ticket) % options.size];

		expect_verdict(twq_task_cancel(timer), 0);
		schedule_far_ahead(pool, timer, ticket);
	}
	stop_clock();
	twq_pool_stats(pool, &stats);
	require(stats.delayed == options.size, "timers were lost");
	destroy(pool);
	free(timers);
}

static void lateness_round(long share)
{
	struct twq_task *timers = allocate(share, sizeof(*timers));
	struct twq_pool *pool = make_pool(NULL);

	watch_latency(share);
	expect_tickets(1, share, 1);
	for (long ticket = 1; ticket <= share; ticket++) {
		int64_t delay_ns = 5 * TWQ_MSEC + ticket * options.size;

		twq_task_init(&timers[ticket - 1], ticket_task, (void *)ticket);
		set_due(ticket, now_ns() + delay_ns);
		expect_verdict(twq_schedule(pool, &timers[ticket - 1], delay_ns), 0);
	}
	expect_verdict(twq_task_wait(&timers[share - 1], TWQ_FOREVER), 0);
	await_tickets();
	destroy(pool);
	add_latency_figures();
	free(timers);
}

static const struct load loads[] = {
	{ "block", block_round, 64, 0 },
	{ "hand-off", hand_off_round, 0, 0 },
	{ "eager", eager_round, 4096, 0 },
	{ "abort", abort_round, 64, 0 },
	{ "caller-runs", caller_runs_round, 64, 0 },
	{ "discard", discard_round, 64, 0 },
	{ "discard-oldest", discard_oldest_round, 64, 0 },
	{ "spill", spill_round, 64, 1000000 },
	{ "new-thread", new_thread_round, 64, 0 },
	{ "schedule-and-cancel", schedule_and_cancel_round, 1000000, 1000000 },
	{ "lateness", lateness_round, 1000000, 1000 },
	{},
};

const struct contender contender = {
	.create = create,
	.post = post,
	.destroy = destroy,
	.submit_and_wait = submit_and_wait,
	.invoke_all = invoke_all,
	.spawn = spawn,
	.loads = loads,
};
