// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Counts the cache lines that move for each task, fork and loop. It is compiled as the core is, so
 * the arguments on its stacks count too. Its work only takes time, and touches no data.
 */
#include <twq/parallel.h>

#include "programs.h"

#define TASKS_PER_CPU 50
#define TASK_NS (20 * TWQ_USEC)
#define FORKS_PER_CPU 100000L
#define FORK_NS 10
#define ITERATIONS 1000000
#define ITERATION_NS 100
#define SHORT_LOOPS 20
#define SHORT_ITERATIONS_PER_CPU 64

static long run_task(void *arg)
{
	caches_work(TASK_NS);
	return 0;
}

static unsigned int execute_tasks(struct twq_pool *pool, unsigned int cpus)
{
	for (unsigned int i = 0; i < TASKS_PER_CPU * cpus; i++)
		expect(!twq_execute(pool, run_task, NULL), "a task is refused");
	twq_wait_idle(pool, TWQ_FOREVER);
	return TASKS_PER_CPU * cpus;
}

static unsigned int submit_tasks(struct twq_pool *pool, unsigned int cpus)
{
	unsigned int count = TASKS_PER_CPU * cpus;
	struct twq_task *tasks = sim_alloc(count * sizeof(*tasks), 0);

	for (unsigned int i = 0; i < count; i++) {
		twq_task_init(&tasks[i], run_task, NULL);
		expect(!twq_submit(pool, &tasks[i]), "a task is refused");
	}
	twq_wait_idle(pool, TWQ_FOREVER);
	for (unsigned int i = 0; i < count; i++)
		expect(!twq_task_result(&tasks[i]), "a task has not run");
	sim_free(tasks);
	return count;
}

/* A quarter of the forks go to one side, as in the benchmark's tree. */
static long fork_tree(void *arg)
{
	long forks = *(long *)arg, small = (forks - 1) / 4, large = forks - 1 - small;

	if (!forks)
		return 0;
	caches_work(FORK_NS);
	return twq_join(fork_tree, &small, fork_tree, &large);
}

static unsigned int fork_and_join(struct twq_pool *pool, unsigned int cpus)
{
	twq_parallel(pool, fork_tree, &(long){ FORKS_PER_CPU * cpus });
	return FORKS_PER_CPU * cpus;
}

static long iterate(void *arg, size_t from, size_t to)
{
	caches_work((int64_t)(to - from) * ITERATION_NS);
	return 0;
}

static unsigned int run_long_loop(struct twq_pool *pool, unsigned int cpus)
{
	twq_for(pool, ITERATIONS, iterate, NULL);
	return ITERATIONS;
}

static unsigned int run_short_loops(struct twq_pool *pool, unsigned int cpus)
{
	for (int i = 0; i < SHORT_LOOPS; i++)
		twq_for(pool, SHORT_ITERATIONS_PER_CPU * cpus, iterate, NULL);
	return SHORT_LOOPS;
}

/* The limit is in lines, with so many more for each CPU. It is there to catch a regression. */
static const struct load {
	const char *unit;
	unsigned int (*run)(struct twq_pool *pool, unsigned int cpus);
	bool caller_is_apart; /* it has a CPU, but does none of the work */
	double most_lines, more_per_cpu;
} loads[] = {
	{ "twq_execute() call", execute_tasks, true, 12, 0 },
	{ "task with a future", submit_tasks, true, 20, 0 },
	{ "fork", fork_and_join, false, 0, 0.004 },
	{ "iteration of a long loop", run_long_loop, false, 0, 0.0003 },
	{ "short loop", run_short_loops, false, 0, 100 },
};

static double lines_per_unit;

/* The first round starts the workers. */
static void measure(void *arg)
{
	const struct load *load = arg;
	struct twq_config config = twq_config_fixed(sim.traits.cpus - load->caller_is_apart);
	struct twq_pool *pool;
	unsigned int units;
	uint64_t before;

	expect(!twq_pool_create(&config, &pool, NULL), "there is no pool");
	load->run(pool, sim.traits.cpus);
	before = caches_moves();
	units = load->run(pool, sim.traits.cpus);
	lines_per_unit = (double)(caches_moves() - before) / units;
	expect(lines_per_unit > 0 &&
		       lines_per_unit <= load->most_lines + load->more_per_cpu * sim.traits.cpus,
	       "%g lines move for each %s on %u CPUs", lines_per_unit, load->unit, sim.traits.cpus);
	twq_pool_destroy(pool);
}

unsigned int count_cache_traffic(void)
{
	static const unsigned int machines[] = { 2, 16, 64 };
	unsigned int cases = 0;

	for (size_t load = 0; load < ARRAY_SIZE(loads); load++) {
		for (size_t i = 0; i < ARRAY_SIZE(machines); i++) {
			struct sim_traits traits = { .other_cpus = true,
						     .inline_depth = 4,
						     .cpus = machines[i],
						     .has_caches = true };

			caches_begin();
			sim_run(&traits, measure, (void *)&loads[load]);
			shell_reset();
			printf("ok %u on %u CPUs, %.4g lines move for each %s\n", ++cases,
			       machines[i], lines_per_unit, loads[load].unit);
		}
	}
	return cases;
}
