// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Parallel calls, on a pool of their own. The model of tasks knows nothing of helpers. */
#include <twq/parallel.h>

#include "programs.h"

#define MOST_CALLERS 3
#define MOST_CHILDREN 5

/* One call of a function, or one iteration. It lives on the stack of its parent's thread. */
struct node {
	const struct node *parent;
	struct caller *caller;
	unsigned int size; /* about how many leaves are to come of it */
	unsigned int starts, ends;
	long result;
	struct node *children;
};

static struct caller {
	struct twq_task *task; /* NULL if it is outside the pool */
	struct sim_thread *thread;
	bool may_be_stopped, is_stopped;
} callers[MOST_CALLERS];

static struct twq_pool *pool;
static unsigned int most_workers;
static const struct node *innermost[SIM_THREADS];
static unsigned int arrived, expected;
static bool has_task_run;

static void make_own_pool(unsigned int core, unsigned int most, const char *settings)
{
	struct twq_config config = twq_config_fixed(most);

	config.core = core;
	expect(!twq_config_parse(&config, settings, NULL), "'%s' is refused", settings);
	while (twq_pool_create(&config, &pool, NULL))
		;
	most_workers = most;
	memset(callers, 0, sizeof(callers));
	arrived = 0;
	has_task_run = false;
}

/* A helper that never went to sleep would keep the machine from coming to rest. */
static void destroy_own_pool(void)
{
	struct twq_stats stats;

	sim_wait_for_rest();
	twq_pool_stats(pool, &stats);
	expect(!stats.active && !stats.pending, "a helper outstays every call");
	expect(stats.largest <= most_workers, "%u workers were started", stats.largest);
	twq_pool_destroy(pool);
}

static long run_node(void *arg);

static struct node child_of(struct node *node, unsigned int size)
{
	return (struct node){ .parent = node, .caller = node->caller, .size = size };
}

static long run_join(struct node *node, unsigned int left_size)
{
	struct node left = child_of(node, left_size),
		    right = child_of(node, node->size - left_size);
	long ret;

	sim.self->has_offered_cpu = false;
	ret = twq_join(run_node, &left, run_node, &right);
	expect(sim.self->has_offered_cpu, "a join does not reschedule");
	expect(left.ends && right.ends, "a join returns before both of its functions");
	expect(ret == (left.result < 0 ? left.result : min(right.result, 0L)),
	       "a join of %ld and %ld gives %ld", left.result, right.result, ret);
	return ret;
}

static long run_children(void *arg, size_t from, size_t to)
{
	struct node *children = ((struct node *)arg)->children;
	long ret = 0;

	expect(from < to && to <= MOST_CHILDREN, "a body gets the range from %zu to %zu", from, to);
	while (from < to && ret >= 0)
		ret = run_node(&children[from++]);
	return ret;
}

/* Each iteration appends its number as a digit. */
static long list_children(void *arg, size_t from, size_t to, void *partial)
{
	for (size_t i = from; i < to; i++)
		*(long *)partial = *(long *)partial * 10 + (long)i + 1;
	return run_children(arg, from, to);
}

static void append_digit(void *arg, void *into, const void *next)
{
	*(long *)into = *(long *)into * 10 + *(const long *)next;
}

static long run_loop(struct node *node, unsigned int count, bool reduces)
{
	bool was_stopped = node->caller->is_stopped, is_explained = false, is_whole = true;
	struct node children[MOST_CHILDREN];
	long ret, digits = 0, in_order = 0;

	for (unsigned int i = 0; i < count; i++)
		children[i] = child_of(node, node->size / count);
	node->children = children;
	ret = reduces ? twq_reduce(pool, count, &digits, sizeof(digits), list_children,
				   append_digit, node) :
			twq_for(pool, count, run_children, node);
	for (unsigned int i = 0; i < count; i++) {
		expect(children[i].starts == children[i].ends, "a loop returns before a body");
		expect(!was_stopped || !children[i].starts, "a loop starts after a stop request");
		is_whole &= children[i].ends && children[i].result >= 0;
		is_explained |= children[i].result == ret;
		in_order = in_order * 10 + i + 1;
	}
	is_explained |= (ret == -EINTR && node->caller->may_be_stopped) ||
			(ret == -ENOMEM && reduces && sim.faults);
	expect(is_whole ? !ret : ret < 0 && is_explained, "a loop gives %ld", ret);
	expect(digits == (reduces && !ret ? in_order : 0), "a reduction gives %ld", digits);
	return ret;
}

static long run_leaf(struct node *node)
{
	expect(!node->caller->is_stopped || twq_should_stop(), "a leaf is not told to stop");
	if (one_in(4))
		sim_block(node, sim.now + (one_in(3) ? 3 * TWQ_MSEC : 30 * TWQ_USEC));
	return one_in(16) ? -1000 - (long)below(1000) : (long)below(2);
}

static long run_any(struct node *node)
{
	if (node->size < 2)
		return run_leaf(node);
	if (one_in(4))
		return run_loop(node, 2 + below(MOST_CHILDREN - 1), one_in(4));
	return run_join(node, 1 + below(node->size - 1));
}

static long (*run_contents)(struct node *node);

static long run_node(void *arg)
{
	struct node *node = arg;
	const struct node *outer = innermost[sim.self->id], *ancestor = node->parent;

	sim_step("starting a node");
	expect(!node->starts++, "a fork or an iteration runs twice");
	while (ancestor && ancestor != outer)
		ancestor = ancestor->parent;
	expect(ancestor == outer, "a thread that waits runs unrelated work");
	innermost[sim.self->id] = node;
	node->result = run_contents(node);
	sim_step("ending a node");
	innermost[sim.self->id] = outer;
	node->ends++;
	return node->result;
}

static long make_calls(void *arg)
{
	struct caller *caller = arg;

	for (unsigned int left = 1 + below(3); left; left--) {
		struct node root = { .caller = caller, .size = 2 + below(10) };

		if (caller->task && one_in(2))
			run_node(&root);
		else if (one_in(3))
			run_loop(&root, 1 + below(MOST_CHILDREN), false);
		else
			expect(twq_parallel(pool, run_node, &root) == root.result && root.ends,
			       "twq_parallel() does not give its function's result");
	}
	return 0;
}

static void call_from_outside(void *caller)
{
	make_calls(caller);
}

static long take_a_while(void *arg)
{
	has_task_run = true;
	if (one_in(2))
		sim_block(&has_task_run, sim.now + any_of(((int64_t[]){ 1, 50, 5000 })) * TWQ_USEC);
	return 0;
}

static void check_handed_back(void *context, twq_fn fn, void *arg, struct twq_task *task)
{
	expect(fn == take_a_while || fn == make_calls, "a stop hands back a helper");
}

static void disturb(void)
{
	struct caller *caller = &callers[below(MOST_CALLERS)];

	if (one_in(2)) {
		twq_execute(pool, take_a_while, NULL);
	} else if (one_in(2) && caller->task) {
		caller->may_be_stopped = true;
		caller->is_stopped |= !twq_task_request_stop(caller->task);
	} else if (one_in(2)) {
		most_workers = max(most_workers, 3U);
		twq_pool_set(pool, one_in(2) ? "core=1 max=1" : "core=3 max=3", NULL);
	} else if (one_in(2)) {
		twq_shutdown(pool);
	} else {
		for (caller = callers; caller < callers + MOST_CALLERS; caller++)
			caller->may_be_stopped |= !!caller->task;
		twq_shutdown_now(pool, check_handed_back, NULL);
	}
}

static void mix_calls(void)
{
	static const char *const settings[] = {
		"",
		"keepalive=1us",
		"queue=0 policy=abort",
		"queue=1 policy=discard-oldest",
		"queue=0 policy=caller-runs",
	};
	struct twq_task *tasks = sim_alloc(MOST_CALLERS * sizeof(*tasks), 0xa5);
	unsigned int most = 1 + below(4), count = 1 + below(MOST_CALLERS);

	run_contents = run_any;
	make_own_pool(one_in(3) ? 0 : most, most, any_of(settings));
	for (unsigned int i = 0; i < count; i++) {
		if (one_in(2)) {
			callers[i].thread = sim_spawn("client", call_from_outside, &callers[i]);
			continue;
		}
		callers[i].task = &tasks[i];
		twq_task_init(&tasks[i], make_calls, &callers[i]);
		twq_submit(pool, &tasks[i]);
	}
	for (unsigned int left = below(4); left; left--) {
		sim_block(pool, sim.now + (int64_t)below(100) * TWQ_USEC);
		disturb();
	}
	for (unsigned int i = 0; i < count; i++) {
		if (callers[i].thread)
			sim_join(callers[i].thread);
	}
	destroy_own_pool();
	sim_free(tasks);
}

/* If any leaf is left without a thread, the run ends in a deadlock. */
static long meet(void *arg)
{
	if (++arrived == expected)
		sim_unblock(&arrived);
	while (arrived < expected)
		sim_block(&arrived, TWQ_FOREVER);
	return 0;
}

static long branch_and_meet(struct node *node)
{
	if (node->size < 2)
		return meet(NULL);
	/* Thieves may take all of an inner loop, and its owner is then of no use to the others. */
	if (!node->parent && one_in(3))
		return run_loop(node, node->size, false);
	return run_join(node, 1 + below(node->size - 1));
}

static long hold_meetings(void *arg)
{
	for (int round = 0; round < 2; round++) {
		arrived = 0;
		twq_parallel(pool, run_node, &(struct node){ .caller = callers, .size = expected });
	}
	return 0;
}

static void submit_passing_tasks(void *arg)
{
	for (unsigned int left = below(3); left; left--)
		twq_execute(pool, take_a_while, NULL);
}

static void call_in_task(twq_fn fn, bool stops_it)
{
	struct twq_task task;

	twq_task_init(&task, fn, NULL);
	twq_submit(pool, &task);
	while (stops_it && arrived < expected)
		sim_block(&arrived, TWQ_FOREVER);
	if (stops_it)
		twq_task_request_stop(&task);
	twq_task_wait(&task, TWQ_FOREVER);
}

static void meet_on_every_worker(void)
{
	struct sim_thread *other;

	run_contents = branch_and_meet;
	expected = 2 + below(4);
	make_own_pool(expected, expected, "");
	other = sim_spawn("client", submit_passing_tasks, NULL);
	if (one_in(2))
		call_in_task(hold_meetings, false);
	else
		hold_meetings(NULL);
	sim_join(other);
	destroy_own_pool();
}

static long sleep_until_stopped(void *arg)
{
	meet(NULL);
	return twq_sleep(TWQ_FOREVER);
}

static long sleep_on_both_sides(void *arg)
{
	expect(twq_join(sleep_until_stopped, NULL, sleep_until_stopped, NULL) == -EINTR,
	       "a sleep ends without a stop request");
	return 0;
}

static long iterate_until_task_runs(void *arg, size_t from, size_t to)
{
	if (sim.self == callers->thread) {
		expect(sim.self->has_offered_cpu, "a long loop does not reschedule");
		sim.self->has_offered_cpu = false;
	}
	if (sim.self != callers->thread && !expected++)
		twq_execute(pool, take_a_while, NULL);
	sim_block(&has_task_run, sim.now + (int64_t)(to - from) * 100 * TWQ_USEC);
	return has_task_run ? -EALREADY : 0;
}

static long loop_until_task_runs(void *arg)
{
	callers->thread = sim.self;
	sim.self->has_offered_cpu = true;
	expect(twq_for(pool, ~0UL, iterate_until_task_runs, NULL) == -EALREADY,
	       "an endless loop has ended");
	return 0;
}

static long await_thief(void *arg)
{
	while (!has_task_run)
		sim_block(&has_task_run, TWQ_FOREVER);
	return 0;
}

static long fork_as_thief(void *delay)
{
	has_task_run = true;
	sim_unblock(&has_task_run);
	/* Its victim may fall asleep meanwhile. */
	sim_block(&arrived, sim.now + *(int64_t *)delay);
	return twq_join(meet, NULL, meet, NULL);
}

static long meet_own_thief(void *delay)
{
	return twq_join(await_thief, NULL, fork_as_thief, delay);
}

/* The second thread at the meeting can only be the one that waits for the thief. */
static void meet_in_a_join_after(int64_t delay)
{
	make_own_pool(2, 2, "");
	expected = 2;
	twq_parallel(pool, meet_own_thief, &delay);
	destroy_own_pool();
}

/* With a fault there may be no helper, so the programs that need one run only without. */
static void parallel_main(void *with_faults)
{
	unsigned int choice = *(bool *)with_faults ? 7 : below(12);

	if (choice < 4) {
		meet_on_every_worker();
	} else if (choice == 4) {
		meet_in_a_join_after((int64_t)below(100) * TWQ_USEC);
	} else if (choice < 7) {
		make_own_pool(2, 2, "");
		expected = choice == 5 ? 2 : 0;
		call_in_task(choice == 5 ? sleep_on_both_sides : loop_until_task_runs, choice == 5);
		destroy_own_pool();
	} else {
		mix_calls();
	}
}

void run_parallel_program(uint64_t seed)
{
	struct sim_traits traits = { .inline_depth = 4 };
	bool with_faults = seed % 4 == 3;

	chance_begin(seed, with_faults);
	traits.kernel = one_in(3);
	traits.cpus = 1 + below(5);
	traits.other_cpus = traits.cpus > 1;
	traits.tick = one_in(2) ? 20 : 500;
	jobs_reset();
	sim_run(&traits, parallel_main, &with_faults);
	shell_reset();
}

static long fork_leftwards(struct node *node)
{
	return node->size < 2 ? 0 : run_join(node, node->size - 1);
}

void meet_in_a_join(void)
{
	sim.traits.cpus = 2;
	meet_in_a_join_after(0);
}

void steal_from_a_join(void)
{
	run_contents = fork_leftwards;
	sim.traits.cpus = 2;
	make_own_pool(2, 2, "");
	twq_parallel(pool, run_node, &(struct node){ .caller = callers, .size = 4 });
	destroy_own_pool();
}

void steal_from_a_loop(void)
{
	run_contents = fork_leftwards;
	sim.traits.cpus = 2;
	make_own_pool(2, 2, "");
	for (int round = 0; round < 2; round++)
		run_loop(&(struct node){ .caller = callers }, 2, false);
	destroy_own_pool();
}
