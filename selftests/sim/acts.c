// SPDX-License-Identifier: GPL-2.0 OR MIT
/* What the actors of a random program do. */
#include "random.h"

struct job *new_job(struct actor *actor, bool is_task)
{
	struct job *job = job_new(actor->pool, is_task, any_body);

	if (job)
		job->depth = actor->job ? actor->job->depth + 1 : 0;
	if (job && is_task && one_in(program.deadline_odds))
		job_set_deadline(job, any_duration());
	if (job && is_task && one_in(program.io_odds) && !sim.traits.kernel)
		job_make_io(job, LOCAL_IO + below(IO_KINDS - LOCAL_IO), any_duration());
	return job;
}

static struct job *new_task(struct actor *actor)
{
	struct job *job = new_job(actor, true);

	if (!job)
		return NULL;
	if (one_in(program.callback_odds))
		job_set_done(job, any_callback);
	actor->children |= BIT(job->id);
	program.shared |= BIT(job->id);
	return job;
}

/* Mostly one that is pending, and always one that the actor may use. */
struct job *any_task(struct actor *actor, bool of_this_pool)
{
	uint64_t usable = 0, pending = 0;

	for_each_bit(id, program.shared) {
		/* Its callback could come to wait for room in an earlier pool, on this thread. */
		if (actor->home && jobs[id].pool < actor->home && jobs[id].on_done)
			continue;
		if (!of_this_pool || jobs[id].pool == actor->pool)
			usable |= BIT(id);
		if (job_is_pending(&jobs[id]))
			pending |= usable & BIT(id);
	}
	return usable ? &jobs[any_bit(pending && !one_in(4) ? pending : usable)] : NULL;
}

static struct job *new_or_old_task(struct actor *actor)
{
	return (one_in(5) ? any_task(actor, true) : NULL) ?: new_task(actor);
}

static int64_t any_timeout(bool may_be_for_ever)
{
	return may_be_for_ever && !one_in(3) ? TWQ_FOREVER : any_duration();
}

static void act_execute(struct actor *actor)
{
	struct job *job;

	for (int left = one_in(4) ? 6 : 1; left && (job = new_job(actor, false)); left--)
		offer(job, (struct life){ EXECUTE });
}

static void act_submit(struct actor *actor)
{
	static const enum way ways[] = { SUBMIT, SUBMIT, SUBMIT, TRY,
					 TIMED,	 ATOMIC, ATOMIC, INTERRUPTIBLE };
	enum way way = ways[below(ARRAY_SIZE(ways) - (sim.traits.kernel ? 0 : 3))];
	struct job *job = new_or_old_task(actor);

	if (job)
		offer(job,
		      (struct life){ way, .timeout = actor->is_callback ? 0 : any_timeout(true) });
}

static void act_kick(struct actor *actor)
{
	struct job *job = (one_in(3) ? NULL : any_task(actor, true)) ?: new_task(actor);

	if (job)
		offer(job, (struct life){ KICK, .timeout = one_in(2) ? 0 : any_duration() });
}

static void act_recruit(struct actor *actor)
{
	struct job *job = new_task(actor);

	if (job && !job->io && !job->deadline)
		offer(job, (struct life){ RECRUIT });
}

static void act_latch(struct actor *actor)
{
	struct job *job = new_task(actor);

	if (job)
		offer(job, (struct life){ LATCHED });
	sleep_for(any_duration());
	shell_open_latch(actor->pool->id);
}

static void act_schedule(struct actor *actor)
{
	struct job *job = new_or_old_task(actor);

	if (job && !job->io && !job->is_promise && one_in(3))
		offer(job, (struct life){ PERIODIC, .timeout = any_duration(),
					  .period = 1 + any_duration(), .flags = below(8) });
	else if (job)
		offer(job, (struct life){ ONCE, .timeout = any_duration() });
}

static void act_batch(struct actor *actor)
{
	unsigned int wanted = 2 + below(one_in(4) ? 16 : 3), count = 0;
	struct job *batch[SIM_TASKS];

	while (count < wanted && (batch[count] = new_task(actor)))
		count++;
	if (count)
		offer_batch(batch, count);
	/* Enough holes in the ring set its sweep going. */
	for (unsigned int i = 0; count > 6 && i < count; i++)
		cancel(batch[below(count)]);
}

static void act_wait(struct actor *actor)
{
	struct job *job = actor->children && !one_in(4) ? &jobs[any_bit(actor->children)] :
							  any_task(actor, false);

	if (job)
		wait_for(job, any_timeout(!actor->home || (actor->children & BIT(job->id))));
}

static void act_fork_and_join(struct actor *actor)
{
	struct job *job = new_job(actor, true);

	if (job && offer(job, (struct life){ SUBMIT }) >= 0 && wait_for(job, TWQ_FOREVER))
		cancel_sync(job);
}

static void act_cancel(struct actor *actor)
{
	struct job *job = any_task(actor, false);

	if (job)
		cancel(job);
}

static void act_cancel_sync(struct actor *actor)
{
	struct job *job = actor->home ? actor->job : any_task(actor, false);

	if (actor->home && actor->children && !actor->is_callback)
		job = &jobs[any_bit(actor->children)];
	if (job && job->task)
		cancel_sync(job);
}

static void act_request_stop(struct actor *actor)
{
	struct job *job = any_task(actor, false);

	if (job)
		request_stop(job);
}

static void act_on_timer(struct actor *actor)
{
	struct job *job = any_task(actor, false);

	if (job && one_in(2))
		reschedule(job, any_duration());
	else if (job)
		ask_about(job);
}

/* Recursive work, which is what workers' local queues are for. */
static long spawning_body(struct job *job)
{
	struct actor actor = { .pool = job->pool, .job = job };
	struct job *child;

	while (job->life.group && job->depth < 3 && !one_in(3) && (child = new_task(&actor))) {
		if (child->body == any_body)
			child->body = spawning_body;
		offer(child, (struct life){ MEMBER, job->life.group });
	}
	return one_in(2) ? any_body(job) : 0;
}

static void act_join_group(struct actor *actor)
{
	struct job *job = new_or_old_task(actor);

	if (job && job->body == any_body && !job->offers && one_in(2))
		job->body = spawning_body;
	if (job)
		offer(job, (struct life){ MEMBER, &program.groups[actor->pool->id] });
}

/* Returns NULL once there are as many as there can be. */
struct group *any_new_group(struct pool *pool)
{
	struct group *group = &program.groups[program.group_count];
	unsigned int flags = one_in(2) ? TWQ_COLLECT : 0;

	if (program.group_count == ARRAY_SIZE(program.groups))
		return NULL;
	program.group_count++;
	if (program.composes)
		flags |= (flags && one_in(2) ? TWQ_COLLECT_IN_ORDER : 0) |
			 (one_in(3) ? TWQ_FAIL_FAST : 0);
	group_init(group, pool, flags, program.composes && one_in(3) ? 1 + below(3) : 0);
	return group;
}

void use_group(struct group *group, bool may_wait_for_ever)
{
	if (program.composes && one_in(2))
		group_check_result(group);
	if (group->window && one_in(6))
		group_set_window(group, below(4));
	if (one_in(8))
		group_cancel(group);
	else if (one_in(group->collects ? 3 : 1))
		group_wait(group, any_timeout(may_wait_for_ever));
	else
		group_next(group, any_timeout(may_wait_for_ever));
}

static void act_use_group(struct actor *actor)
{
	use_group(&program.groups[actor->pool->id], !actor->home);
}

static void act_own_group(struct actor *actor)
{
	struct group *group = any_new_group(actor->pool);
	struct job *job;

	if (!group)
		return;
	if (group->collects && !sim.traits.kernel && one_in(16))
		expect(twq_group_fd(group->twq) >= 0, "a group has no descriptor");
	for (unsigned int left = 1 + below(3); left && (job = new_job(actor, true)); left--)
		offer(job, (struct life){ MEMBER, group });
	while (!one_in(3))
		use_group(group, true);
	group_destroy(group);
}

static void act_invoke(struct actor *actor)
{
	unsigned int wanted = 1 + below(4), count = 0;
	struct job *batch[SIM_TASKS];

	while (count < wanted && (batch[count] = new_job(actor, true)))
		count++;
	if (count)
		invoke(batch, count, one_in(2), any_timeout(true));
}

static void act_reconfigure(struct actor *actor)
{
	char settings[SETTINGS_SIZE];

	any_change(settings);
	reconfigure(actor->pool, settings, one_in(2));
}

static void act_prestart(struct actor *actor)
{
	int ret = twq_pool_prestart(actor->pool->twq);

	expect(ret >= 0 || (ret == -ESHUTDOWN ? actor->pool->closing : sim.faults),
	       "twq_pool_prestart gives %s", answer_name(ret));
}

static void act_inspect(struct actor *actor)
{
	if (one_in(2))
		inspect(actor->pool);
	else
		misuse(actor->pool);
}

static void act_wait_idle(struct actor *actor)
{
	wait_idle(actor->pool, any_timeout(!actor->home));
}

static void act_shut_down(struct actor *actor)
{
	bool by_signal =
		!sim.traits.kernel && one_in(4) && shut_down_by_signal(actor->pool, one_in(2));

	if (!by_signal && one_in(2))
		shut_down(actor->pool);
	else if (!by_signal)
		stop(actor->pool, one_in(2));
	if (!actor->is_callback && one_in(2))
		await_termination(actor->pool, any_timeout(!actor->home));
}

static void act_sleep(struct actor *actor)
{
	sleep_for(any_duration());
}

static void act_signal(struct actor *actor)
{
	struct sim_thread *client = program.clients[below(MOST_CLIENTS)];

	if (sim.traits.kernel && client)
		sim_signal(client);
}

static void act_suspend(struct actor *actor)
{
	struct pool *pool = actor->pool;

	if (!sim.traits.kernel || actor->home || pool->suspended)
		return;
	pool->suspended = true;
	for (int stage = 1; stage <= 2; stage++) {
		shell_freeze(pool->twq, stage);
		sleep_for(any_duration());
	}
	shell_freeze(pool->twq, 0);
	pool->suspended = false;
}

/* The first of the table; every repertoire has one. */
#define SUBMITTING_ACTS 4
/* The last of the table; only a program that composes has them. */
#define COMPOSING_ACTS 5

static const struct {
	void (*run)(struct actor *actor);
	unsigned int weight;
	bool waits, needs_pool;
} acts[] = {
	{ act_submit, 8, .needs_pool = true },
	{ act_execute, 6, .needs_pool = true },
	{ act_kick, 5, .needs_pool = true },
	{ act_schedule, 5, .needs_pool = true },
	{ act_recruit, 2, .needs_pool = true },
	{ act_batch, 2, .needs_pool = true },
	{ act_join_group, 5, .needs_pool = true },
	{ act_reconfigure, 4, .needs_pool = true },
	{ act_prestart, 1, .needs_pool = true },
	{ act_inspect, 1, .needs_pool = true },
	{ act_shut_down, 1, .needs_pool = true },
	{ act_latch, 3, .waits = true, .needs_pool = true },
	{ act_fork_and_join, 4, .waits = true, .needs_pool = true },
	{ act_own_group, 3, .waits = true, .needs_pool = true },
	{ act_invoke, 3, .waits = true, .needs_pool = true },
	{ act_wait_idle, 2, .waits = true, .needs_pool = true },
	{ act_suspend, 3, .waits = true, .needs_pool = true },
	{ act_use_group, 3, .waits = true },
	{ act_wait, 5, .waits = true },
	{ act_sleep, 2, .waits = true },
	{ act_cancel, 4 },
	{ act_cancel_sync, 4 },
	{ act_request_stop, 3 },
	{ act_on_timer, 2 },
	{ act_signal, 1 },
	{ act_own_graph, 4, .waits = true, .needs_pool = true },
	{ act_compose, 8, .needs_pool = true },
	{ act_promise, 4, .needs_pool = true },
	{ act_fulfil, 5 },
	{ act_use_lane, 4 },
};

void act(struct actor *actor)
{
	unsigned int first = actor->home ? actor->home->id : 0, chosen;
	struct pool *pool = &pools[first + (one_in(4) ? below(program.pool_count - first) : 0)];
	bool is_outsider;

	if (!program.acts_left)
		return;
	program.acts_left--;
	do {
		chosen = any_bit(actor->is_late ? BIT(ARRAY_SIZE(acts)) - 1 : program.repertoire);
	} while ((acts[chosen].needs_pool && actor->is_late) || below(8) >= acts[chosen].weight ||
		 (acts[chosen].waits && actor->is_callback));
	is_outsider = acts[chosen].needs_pool && pool != actor->home;
	if (is_outsider && pool->closed_to_users)
		return;
	actor->pool = pool;
	pool->users += is_outsider;
	acts[chosen].run(actor);
	pool->users -= is_outsider;
	if (pool->closed_to_users && !pool->users)
		sim_unblock(pool);
}

uint64_t any_repertoire(void)
{
	unsigned int plain = ARRAY_SIZE(acts) - COMPOSING_ACTS;
	uint64_t repertoire = below(BIT(ARRAY_SIZE(acts))) | BIT(below(SUBMITTING_ACTS));

	if (one_in(2))
		repertoire &= below(BIT(ARRAY_SIZE(acts))) | (BIT(SUBMITTING_ACTS) - 1);
	return program.composes ? repertoire | (below(BIT(COMPOSING_ACTS)) << plain) :
				  repertoire & (BIT(plain) - 1);
}
