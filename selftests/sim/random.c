// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Random programs: clients, tasks and callbacks that act on one or two pools.
 *
 * They end if the pools keep their word. There are only so many acts; a task waits
 * without a timeout only for its own children; callbacks never wait; and the
 * tasks of a pool use no pool that comes before it.
 */
#include "random.h"

struct program program;

long any_body(struct job *job)
{
	struct actor actor = { .home = job->pool, .job = job };

	if (one_in(3))
		sleep_for(any_duration());
	while (job->depth < MOST_DEPTH && one_in(program.nesting_odds))
		act(&actor);
	if (program.composes && program.acts_left && job->depth < MOST_DEPTH &&
	    job->life.agains < 2 && one_in(program.again_odds))
		ask_to_run_again(&actor);
	expect(!job->life.must_stop || twq_should_stop(), "job %u is not told to stop", job->id);
	if (job->life.period && job->life.runs > 2)
		cancel(job);
	if (!sim.traits.kernel && !sim.self->activity->outer && one_in(200))
		job_end_thread(job);
	return one_in(8) ? -EIO : (long)job->id;
}

void any_callback(struct job *job)
{
	if (one_in(3) && program.acts_left) {
		program.acts_left--;
		offer(job, (struct life){ one_in(2) ? SUBMIT : KICK });
	} else if (one_in(program.nesting_odds)) {
		act(&(struct actor){ .home = job->pool, .job = job, .is_callback = true });
	}
}

static void any_hook(struct pool *pool)
{
	if (one_in(2 * program.nesting_odds))
		act(&(struct actor){ .home = pool, .is_callback = true });
}

static int any_verdict(void)
{
	static const int verdicts[] = { 0, TWQ_RAN_IN_CALLER, TWQ_DISCARDED, -EAGAIN, -EPERM };

	return any_of(verdicts);
}

static void client(void *arg)
{
	struct actor actor = {};

	for (unsigned int left = 1 + below(10); left; left--) {
		act(&actor);
		sim.self->signalled = false;
	}
}

/* Calls on tasks and groups may race with the end of their pool. */
static void latecomer(void *arg)
{
	program.acts_left += 3;
	for (int i = 0; i < 3; i++)
		act(&(struct actor){ .is_late = true });
}

static void join_clients(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(program.clients); i++) {
		if (program.clients[i])
			sim_join(program.clients[i]);
		program.clients[i] = NULL;
	}
}

static void make_pool(unsigned int id)
{
	char settings[SETTINGS_SIZE];

	do {
		pools[id] = (struct pool){ .id = id, .on_reject = any_verdict };
		pools[id].hooks = one_in(3) ? 0 : below(ALL_HOOKS + 1);
		any_settings(settings);
	} while (pool_create(&pools[id], settings));
	shell_add_latch(id, pools[id].twq);
	pools[id].continues_in_engine =
		!sim.traits.kernel && one_in(8) && shell_continue_in_engine(pools[id].twq);
	any_new_group(&pools[id]);
	if (program.composes)
		add_shared_lane(&pools[id]);
}

/* With nothing more to come, all that was taken must end without a shutdown to hurry it. */
static void let_pools_rest(void)
{
	join_clients();
	program.acts_left = 0;
	sim_wait_for_rest();
	for (unsigned int id = 0; id < program.pool_count; id++)
		pool_check_idle(&pools[id]);
}

static void random_main(void *arg)
{
	for (unsigned int id = 0; id < program.pool_count; id++)
		make_pool(id);
	for (unsigned int id = 0; id < program.pool_count; id++)
		pools[id].in_hook = any_hook;
	for (unsigned int i = below(MOST_CLIENTS); i < MOST_CLIENTS; i++)
		program.clients[i] = sim_spawn("client", client, NULL);
	client(NULL);
	if (one_in(3))
		let_pools_rest();
	else if (one_in(2))
		sleep_for(any_duration());
	if (one_in(2))
		program.clients[MOST_CLIENTS] = sim_spawn("client", latecomer, NULL);
	for (unsigned int id = 0; id < program.pool_count; id++)
		pool_destroy(&pools[id]);
	join_clients();
	for (unsigned int id = 0; id < program.pool_count; id++)
		group_destroy(&program.groups[id]);
	for_each_lane(lane)
		lane_destroy(lane);
}

static void errand_main(void *arg)
{
	if (one_in(80))
		flood_a_pool();
	else if (one_in(120))
		chain_many_tasks();
	else if (one_in(2))
		stall_a_pool();
	else
		use_a_set_of_pools();
}

void run_random_program(uint64_t seed)
{
	struct sim_traits traits = {};

	chance_begin(seed, seed % 4 == 3);
	traits.kernel = one_in(3);
	traits.other_cpus = !one_in(4);
	traits.inline_depth = one_in(4) ? 1 : 4;
	traits.tick = one_in(2) ? 20 : 500;
	traits.watchful = one_in(16);
	memset(&program, 0, sizeof(program));
	program.acts_left = 8 + below(one_in(4) ? 80 : 30);
	program.nesting_odds = 2 + below(4);
	program.deadline_odds = one_in(3) ? 3 : 1000;
	program.callback_odds = 1 + below(8);
	program.io_odds = one_in(3) ? 1 + below(3) : 1000;
	program.composes = one_in(2);
	program.again_odds = one_in(2) ? 3 : 30;
	program.pool_count = one_in(program.composes ? 3 : 6) ? 2 : 1;
	program.repertoire = any_repertoire();
	jobs_reset();
	sim_run(&traits, one_in(50) ? errand_main : random_main, NULL);
	jobs_check_at_end();
	shell_reset();
}
