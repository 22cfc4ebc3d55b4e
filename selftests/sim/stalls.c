// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The stall setting. While tasks wait, its check wakes for ever, which would hide a deadlock from
 * the other programs. So it has one of its own, in which long tasks hold every worker for a while.
 */
#include "programs.h"

#define MOST_WORKERS 2
#define MOST_WAITING 2
#define STALL_NS (20 * TWQ_MSEC)

/* Where the short tasks wait for the long ones. */
enum route {
	IN_QUEUE,
	IN_LANE,
	IN_LOCAL_QUEUE,
	ROUTES,
};

enum stage {
	STARTING,
	SHORT_TASKS_WAIT,
	OVER,
};

static struct {
	struct twq_pool *pool;
	struct twq_group group;
	struct twq_lane lane;
	struct twq_task *tasks; /* the long ones, and then the short ones */
	enum route route;
	enum stage stage;
	unsigned int workers, running, waiting, reports;
} episode;

static void count_report(void *context, const char *pool, const char *line)
{
	episode.reports += !!strstr(line, "stalled:");
}

static void submit_on_route(struct twq_task *task)
{
	if (episode.route == IN_QUEUE)
		twq_submit(episode.pool, task);
	else if (episode.route == IN_LANE)
		twq_submit_with(episode.pool, task,
				&(struct twq_submit_options){ .lane = &episode.lane });
	else
		twq_group_submit(&episode.group, task);
}

static void submit_short_tasks(void)
{
	for (unsigned int i = 0; i < episode.waiting; i++)
		submit_on_route(&episode.tasks[episode.workers + i]);
}

static long run_briefly(void *arg)
{
	return 0;
}

static void await_stage(enum stage stage)
{
	while (episode.stage < stage)
		sim_block(&episode.stage, TWQ_FOREVER);
}

static void enter_stage(enum stage stage)
{
	episode.stage = stage;
	sim_unblock(&episode.stage);
}

static long run_long(void *task)
{
	episode.running++;
	await_stage(SHORT_TASKS_WAIT);
	if (episode.route == IN_LOCAL_QUEUE && task == episode.tasks)
		submit_short_tasks();
	await_stage(OVER);
	return 0;
}

static void hold_every_worker(void)
{
	/* These leave the pool with or without credit, and with or without a check under way. */
	for (unsigned int i = below(4); i; i--)
		twq_execute(episode.pool, run_briefly, NULL);
	twq_wait_idle(episode.pool, TWQ_FOREVER);
	episode.route = below(ROUTES);
	episode.stage = STARTING;
	episode.waiting = 1 + below(MOST_WAITING);
	episode.running = 0;
	episode.reports = 0;
	for (unsigned int i = 0; i < episode.workers + episode.waiting; i++)
		twq_task_init(&episode.tasks[i], i < episode.workers ? run_long : run_briefly,
			      &episode.tasks[i]);
	for (unsigned int i = 0; i < episode.workers; i++)
		submit_on_route(&episode.tasks[i]);
	while (episode.running < episode.workers && !sim.faults)
		twq_sleep(STALL_NS / 4);
}

static void let_short_tasks_wait(void)
{
	enter_stage(SHORT_TASKS_WAIT);
	if (episode.route != IN_LOCAL_QUEUE)
		submit_short_tasks();
}

static void await_report(void)
{
	while (!episode.reports && !sim.faults)
		twq_sleep(STALL_NS / 4);
}

/* A thread may be held up for any time, so reports can be counted only from a pool at rest. */
static void expect_one_report(void)
{
	int64_t since;

	/* It never returns if the pool goes on checking while no task waits. */
	sim_wait_for_rest();
	episode.reports = 0;
	since = sim.now;
	let_short_tasks_wait();
	await_report();
	expect(!episode.reports || sim.now - since > STALL_NS - SIM_COARSE_TICK_NS,
	       "a stall is logged too early");
	twq_sleep(3 * STALL_NS);
	expect(episode.reports <= 1, "one stall is logged %u times", episode.reports);
}

void stall_a_pool(void)
{
	struct twq_config config = twq_config_fixed(1 + below(MOST_WORKERS));

	config.stall_ns = STALL_NS;
	config.hooks.log = count_report;
	while (twq_pool_create(&config, &episode.pool, NULL))
		;
	episode.workers = config.max;
	episode.tasks = sim_alloc((MOST_WORKERS + MOST_WAITING) * sizeof(*episode.tasks), 0xa5);
	twq_group_init(&episode.group, episode.pool, 0);
	twq_lane_init(&episode.lane, episode.pool, config.max, TWQ_UNBOUNDED, 0);
	for (unsigned int left = below(3); left; left--) {
		hold_every_worker();
		if (sim.faults || one_in(2)) {
			let_short_tasks_wait();
			await_report();
		} else {
			expect_one_report();
		}
		enter_stage(OVER);
	}
	/* The pool may end at any point of a check. */
	hold_every_worker();
	let_short_tasks_wait();
	twq_sleep(below(6) * STALL_NS / 4);
	enter_stage(OVER);
	twq_pool_destroy(episode.pool);
	twq_lane_destroy(&episode.lane);
	twq_group_destroy(&episode.group);
	sim_free(episode.tasks);
}
