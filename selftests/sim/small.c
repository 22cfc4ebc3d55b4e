// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Programs of one or two clients and a worker or two, each around one race, to explore in full. */
#include "programs.h"

static struct pool *const pool = &pools[0];
static struct job *subject;
static struct group group;

static long nothing(struct job *job)
{
	return 0;
}

static long long_sleep(struct job *job)
{
	return sleep_for(10 * TWQ_SEC);
}

static void submit_again_once(struct job *job)
{
	if (job->ends == 1)
		offer(job, (struct life){ SUBMIT });
}

static struct job *task(long (*body)(struct job *job))
{
	return job_new(pool, true, body);
}

static void execute(void)
{
	offer(job_new(pool, false, nothing), (struct life){ EXECUTE });
}

static void execute_twice(void)
{
	execute();
	execute();
}

static void submit_and_wait(void)
{
	struct job *job = task(nothing);

	if (offer(job, (struct life){ SUBMIT }) >= 0)
		wait_for(job, TWQ_FOREVER);
}

static void submit_and_wait_twice(void)
{
	submit_and_wait();
	submit_and_wait();
}

/* The second needs the other worker, since the first keeps one. */
static void wake_two_workers(void)
{
	subject = task(long_sleep);
	offer(subject, (struct life){ SUBMIT });
	submit_and_wait();
}

static long fork_and_join(struct job *job)
{
	submit_and_wait();
	return 0;
}

static void submit_parent(void)
{
	subject = task(fork_and_join);
	offer(subject, (struct life){ SUBMIT });
}

static void submit_subject(void)
{
	subject = task(nothing);
	offer(subject, (struct life){ SUBMIT });
}

static void submit_sleeper(void)
{
	subject = task(long_sleep);
	offer(subject, (struct life){ SUBMIT });
}

static void fill_pool(void)
{
	submit_sleeper();
	submit_subject();
}

static void submit_with_callback(void)
{
	subject = task(nothing);
	job_set_done(subject, submit_again_once);
	offer(subject, (struct life){ SUBMIT });
}

static void submit_with_deadline(void)
{
	subject = task(nothing);
	job_set_deadline(subject, TWQ_MSEC);
	offer(subject, (struct life){ SUBMIT });
}

static void schedule_subject(void)
{
	subject = task(nothing);
	offer(subject, (struct life){ ONCE, .timeout = TWQ_MSEC });
}

static void kick_new_subject(void)
{
	subject = task(nothing);
	offer(subject, (struct life){ KICK });
}

static void kick_subject(void)
{
	offer(subject, (struct life){ KICK });
}

static void wait_for_subject(void)
{
	wait_for(subject, TWQ_FOREVER);
}

static void cancel_subject(void)
{
	cancel(subject);
}

static void cancel_subject_and_wait(void)
{
	cancel_sync(subject);
}

static long submit_from_one_off(struct job *job)
{
	execute();
	return 0;
}

static long wait_for_one_off(struct job *job)
{
	struct job *child = task(submit_from_one_off);

	if (offer(child, (struct life){ SUBMIT }) >= 0)
		wait_for(child, TWQ_FOREVER);
	return 0;
}

static void submit_stalling_parent(void)
{
	subject = task(wait_for_one_off);
	offer(subject, (struct life){ SUBMIT });
}

static long fail(struct job *job)
{
	return job->ends || job->life.runs > 1 ? 0 : -EIO;
}

static void schedule_failing_subject(void)
{
	subject = task(fail);
	offer(subject, (struct life){ PERIODIC, .period = TWQ_MSEC });
}

static void submit_io(void)
{
	subject = task(NULL);
	job_make_io(subject, FROM_PEER, TWQ_MSEC);
	job_set_done(subject, submit_again_once);
	offer(subject, (struct life){ SUBMIT });
}

static long start_and_cancel_io(struct job *job)
{
	submit_io();
	cancel_sync(subject);
	return 0;
}

static void cancel_io_on_worker(void)
{
	struct job *job = task(start_and_cancel_io);

	offer(job, (struct life){ SUBMIT });
	wait_for(job, TWQ_FOREVER);
}

static void use_group(void)
{
	group_init(&group, pool, TWQ_COLLECT, 0);
	offer(task(nothing), (struct life){ MEMBER, &group });
	group_next(&group, TWQ_FOREVER);
	group_destroy(&group);
}

static long spawn_two(struct job *job)
{
	offer(subject, (struct life){ MEMBER, &group });
	offer(task(nothing), (struct life){ MEMBER, &group });
	return 0;
}

static void make_plain_group(void)
{
	group_init(&group, pool, 0, 0);
	subject = task(nothing);
}

static void spawn_in_group(void)
{
	offer(task(spawn_two), (struct life){ MEMBER, &group });
	group_wait(&group, TWQ_FOREVER);
	group_destroy(&group);
}

/* Each child of the root may open a local queue, and steal from the other's. */
static long spawn_one_leaf(struct job *job)
{
	offer(task(nothing), (struct life){ MEMBER, &group });
	return 0;
}

static long spawn_uneven_halves(struct job *job)
{
	offer(task(spawn_one_leaf), (struct life){ MEMBER, &group });
	return spawn_two(job);
}

static void spawn_uneven_tree(void)
{
	make_plain_group();
	offer(task(spawn_uneven_halves), (struct life){ MEMBER, &group });
	group_wait(&group, TWQ_FOREVER);
	group_destroy(&group);
}

static void collect_one(void *arg)
{
	group_next(&group, TWQ_FOREVER);
}

static void wait_for_window(void)
{
	struct sim_thread *collector;

	group_init(&group, pool, TWQ_COLLECT, 1);
	offer(task(nothing), (struct life){ MEMBER, &group });
	collector = sim_spawn("client", collect_one, NULL);
	offer(task(nothing), (struct life){ WITH, &group, .timeout = TWQ_FOREVER });
	sim_join(collector);
	group_destroy(&group);
}

static struct job *promise;

static void depend_on_promise(void (*on_done)(struct job *job))
{
	promise = task(NULL);
	job_make_promise(promise);
	subject = task(nothing);
	if (on_done) {
		job_set_done(promise, on_done);
		job_set_done(subject, on_done);
	}
	offer(promise, (struct life){ SUBMIT });
	offer(subject, (struct life){ WITH, .inputs.jobs = BIT(promise->id) });
}

static long wait_for_dependent(struct job *job)
{
	expect(!wait_for(subject, TWQ_FOREVER), "a wait fails, though its task is about to end");
	return 0;
}

static void submit_waiter_for_dependent(void)
{
	depend_on_promise(NULL);
	offer(task(wait_for_dependent), (struct life){ SUBMIT });
}

static void fail_promise(void)
{
	fulfil(promise, true, sim.traits.kernel);
}

static void finish_with_promise(struct job *job)
{
	if (job != promise)
		cancel_sync(promise);
}

static void submit_with_callbacks(void)
{
	depend_on_promise(finish_with_promise);
}

static void cancel_promise(void)
{
	cancel(promise);
}

static void shut_down_and_wait(void)
{
	shut_down(pool);
	await_termination(pool, TWQ_FOREVER);
}

static void stop_pool(void)
{
	stop(pool, true);
}

static void destroy_pool(void)
{
	pool_destroy(pool);
}

static void await_pool(void)
{
	await_termination(pool, TWQ_FOREVER);
}

static void destroy_awaited_pool(void)
{
	sim_wait_for_rest();
	destroy_pool();
}

static void shrink(void)
{
	reconfigure(pool, "core=0 max=1 queue=0", true);
}

static void idle(void)
{
	wait_idle(pool, TWQ_FOREVER);
}

const struct small_case small_cases[] = {
	{ "sleep-or-submit", "core=1 max=1 queue=1", NULL, submit_and_wait_twice, NULL, 3 },
	{ "retire-or-submit", "core=0 max=1 queue=1 keepalive=0", NULL, submit_and_wait_twice, NULL,
	  2 },
	{ "hand-over", "core=2 max=2 queue=2 prestart=on", sim_wait_for_rest, wake_two_workers,
	  NULL, 2 },
	{ "two-submitters", "core=1 max=1 queue=1", NULL, execute_twice, execute, 2 },
	{ "hand-off", "core=1 max=1 queue=0 policy=block", NULL, execute, execute, 2 },
	{ "spill", "core=1 max=1 queue=0 policy=spill", NULL, execute_twice, NULL, 2 },
	{ "evict", "core=1 max=1 queue=1 policy=discard-oldest", execute, execute_twice, NULL, 2 },
	{ "shutdown", "core=1 max=1 queue=0 policy=block", NULL, execute_twice, shut_down_and_wait,
	  2 },
	{ "full", "core=1 max=1 queue=1 policy=abort", fill_pool, execute_twice, cancel_subject,
	  2 },
	{ "stop", "core=1 max=1 queue=1", submit_sleeper, execute, stop_pool, 2 },
	{ "shrink", "core=2 max=2 queue=1", execute_twice, shrink, NULL, 2 },
	{ "cancel", "core=1 max=1 queue=1 prestart=on", submit_subject, wait_for_subject,
	  cancel_subject, 2 },
	{ "cancel-sync", "core=1 max=1 queue=1", submit_with_callback, cancel_subject_and_wait,
	  NULL, 3 },
	{ "cancel-or-destroy", "core=1 max=1 queue=1", submit_subject, destroy_pool, cancel_subject,
	  2 },
	{ "await-or-destroy", "core=1 max=1 queue=1", execute, destroy_awaited_pool, await_pool,
	  2 },
	{ "kick", "core=1 max=1 queue=0", kick_new_subject, kick_subject, NULL, 3 },
	{ "atomic-kick", "core=1 max=1 queue=0", kick_new_subject, kick_subject, NULL, 2,
	  .kernel = true },
	{ "timer", "core=0 max=1 queue=0", schedule_subject, cancel_subject, NULL, 2 },
	{ "deadline", "core=1 max=1 queue=1 prestart=on", submit_with_deadline, wait_for_subject,
	  NULL, 2 },
	{ "inline", "core=1 max=1 queue=1", submit_parent, wait_for_subject, NULL, 3 },
	{ "group", "core=1 max=1 queue=1", NULL, use_group, NULL, 3 },
	{ "local-cancel", "core=1 max=1 queue=1", make_plain_group, spawn_in_group, cancel_subject,
	  2 },
	{ "local-order", "core=1 max=1 queue=2", make_plain_group, spawn_in_group, submit_and_wait,
	  2 },
	{ "local-steal", "core=2 max=2 queue=2 prestart=on", sim_wait_for_rest, spawn_uneven_tree,
	  NULL, 1 },
	{ "local-sleeper", "core=3 max=3 queue=2 prestart=on", sim_wait_for_rest, spawn_uneven_tree,
	  NULL, 1 },
	{ "window", "core=1 max=1 queue=1", NULL, wait_for_window, NULL, 2 },
	{ "idle", "core=1 max=1 queue=1", execute_twice, idle, NULL, 3 },
	{ "one-off-stall", "core=1 max=1 queue=0 policy=new-thread:1,block", submit_stalling_parent,
	  wait_for_subject, NULL, 2 },
	{ "periodic-kick", "core=1 max=1 queue=1", schedule_failing_subject, kick_subject, NULL,
	  2 },
	{ "io-stop", "core=1 max=1 queue=1", submit_io, stop_pool, NULL, 2 },
	{ "io-cancel-sync", "core=1 max=1 queue=1", NULL, cancel_io_on_worker, NULL, 2 },
	{ "failed-input", "core=1 max=1 queue=1", submit_waiter_for_dependent, fail_promise, NULL,
	  2 },
	{ "input-callback", "core=1 max=1 queue=1", submit_with_callbacks, cancel_promise, NULL,
	  2 },
	{ "steal", "", NULL, steal_from_a_join, NULL, 2 },
	{ "steal-with-fences", "", NULL, steal_from_a_join, NULL, 2, .kernel = true },
	{ "loop", "", NULL, steal_from_a_loop, NULL, 2 },
	{ "late-fork", "", NULL, meet_in_a_join, NULL, 2 },
	{ "no-thread", "core=1 max=1 queue=1", NULL, submit_and_wait, submit_and_wait, 2,
	  .with_faults = true },
	{},
};

static void run_right(void *small)
{
	((const struct small_case *)small)->right();
}

static void small_main(void *arg)
{
	const struct small_case *small = arg;
	struct sim_thread *other = NULL;

	*pool = (struct pool){ .hooks = ON_DROP };
	if (pool_create(pool, small->settings))
		return;
	if (small->first)
		small->first();
	if (small->right)
		other = sim_spawn("client", run_right, arg);
	small->left();
	if (other)
		sim_join(other);
	if (pool->twq)
		pool_destroy(pool);
}

void run_small_case(const struct small_case *small)
{
	jobs_reset();
	sim_run(&(struct sim_traits){ .kernel = small->kernel, .inline_depth = 4 }, small_main,
		(void *)small);
	jobs_check_at_end();
	shell_reset();
}
