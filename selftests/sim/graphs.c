// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The acts that make tasks wait for each other.
 *
 * No circle can form. A shared task has only older ones as its inputs, and is nobody's child. The
 * tasks of an actor's own graph wait only for each other and for promises. A task that runs again
 * waits only for a new one. When nothing else can happen, a rescuer fulfils a promise or ends a
 * pause, unless that is for a destroy to see to.
 */
#include "random.h"

static struct lane *any_new_lane(struct pool *pool)
{
	bool by_priority = one_in(2);
	unsigned int capacity = one_in(2) ? 1 + below(3) : by_priority ? 16 : TWQ_UNBOUNDED;

	return lane_new(pool, one_in(3) ? 2 : 1, capacity, by_priority ? TWQ_BY_PRIORITY : 0);
}

void add_shared_lane(struct pool *pool)
{
	program.lanes[pool->id] = any_new_lane(pool);
}

static struct job *new_promise(struct actor *actor)
{
	struct job *job = job_new(actor->pool, true, NULL);

	if (!job)
		return NULL;
	job_make_promise(job);
	if (one_in(program.deadline_odds))
		job_set_deadline(job, any_duration());
	program.shared |= BIT(job->id);
	return job;
}

/* Up to three of @candidates, and mostly those that are pending. */
static struct inputs any_inputs(uint64_t candidates)
{
	struct inputs inputs = { .flags = (one_in(4) ? TWQ_ANY_OUTCOME : 0) |
					  (one_in(4) ? TWQ_FIRST_INPUT : 0) };
	uint64_t pending = 0;

	for_each_bit(id, candidates)
		pending |= job_is_pending(&jobs[id]) ? BIT(id) : 0;
	for (unsigned int left = candidates ? below(4) : 0; left; left--)
		inputs.jobs |= BIT(any_bit(pending && !one_in(4) ? pending : candidates));
	return inputs.jobs ? inputs : (struct inputs){};
}

static struct life any_options(struct job *job, uint64_t candidates, struct group *group,
			       struct lane *lane)
{
	struct life life = { WITH, group, .inputs = any_inputs(candidates) };

	life.delay = one_in(5) ? any_duration() : 0;
	life.timeout = one_in(2) ? any_duration() : 0;
	if (job->io || job->is_promise)
		return life;
	life.lane = lane;
	life.priority = lane && lane->by_priority ? below(3) : 0;
	if (!lane && one_in(10)) {
		life.period = 1 + any_duration();
		life.flags = below(8);
	}
	return life;
}

/* Only such a task may be an input from an earlier pool, whose workers may wait for this one. */
static bool ends_without_worker(const struct job *job)
{
	return job->is_promise && !(program.composed & BIT(job->id)) && !job->on_done &&
	       job->life.placed && !job->life.group;
}

static uint64_t inputs_for(const struct job *job)
{
	uint64_t candidates = 0;

	for_each_bit(id, program.shared & (BIT(job->id) - 1)) {
		const struct job *input = &jobs[id];

		if (input->pool >= job->pool || ends_without_worker(input))
			candidates |= BIT(id);
	}
	return candidates;
}

static struct job *new_composed_job(struct actor *actor)
{
	struct job *job = one_in(10) ? new_promise(actor) : new_job(actor, true);

	if (!job)
		return NULL;
	if (one_in(program.callback_odds))
		job_set_done(job, any_callback);
	program.shared |= BIT(job->id);
	program.composed |= BIT(job->id);
	return job;
}

static void compose_one(struct actor *actor)
{
	struct job *job = one_in(6) ? any_task(actor, true) : NULL;
	struct group *group = one_in(4) ? &program.groups[actor->pool->id] : NULL;
	struct lane *lane = one_in(2) ? program.lanes[actor->pool->id] : NULL;
	struct life life;

	if (!job || !(program.composed & BIT(job->id)))
		job = new_composed_job(actor);
	if (!job)
		return;
	/* Its lane lasts for as long as a task has its turn there, even during a destroy. */
	if (actor->job && !actor->is_callback && actor->job->life.lane &&
	    actor->job->pool == actor->pool)
		lane = actor->job->life.lane;
	life = any_options(job, lane && one_in(2) ? 0 : inputs_for(job), group, lane);
	if (actor->is_callback)
		life.timeout = 0;
	else if (!actor->home && !(group && group->collects) && one_in(3))
		life.timeout = TWQ_FOREVER;
	offer(job, life);
}

void act_compose(struct actor *actor)
{
	for (unsigned int left = 1 + below(4); left; left--)
		compose_one(actor);
}

void act_promise(struct actor *actor)
{
	static const enum way ways[] = { SUBMIT, SUBMIT, TRY, KICK, ONCE, MEMBER, ATOMIC };
	enum way way = ways[below(ARRAY_SIZE(ways) - !sim.traits.kernel)];
	struct job *job = new_promise(actor);

	if (!job)
		return;
	if (one_in(program.callback_odds))
		job_set_done(job, any_callback);
	offer(job, (struct life){ way, way == MEMBER ? &program.groups[actor->pool->id] : NULL,
				  .timeout = any_duration() });
}

static void fulfil_somehow(struct job *job)
{
	fulfil(job, one_in(4), sim.traits.kernel && one_in(2));
}

void act_fulfil(struct actor *actor)
{
	uint64_t promises = 0;
	struct job *job;

	for_each_job(each)
		promises |= each->is_promise && each->life.placed ? BIT(each->id) : 0;
	job = promises ? &jobs[any_bit(promises)] : any_task(actor, false);
	if (job && job->life.placed)
		fulfil_somehow(job);
}

static void use_lane(struct lane *lane)
{
	if (one_in(2))
		lane_pause(lane, !lane->paused);
	else
		lane_set_limit(lane, below(4));
}

void act_use_lane(struct actor *actor)
{
	struct lane *lane = program.lanes[one_in(4) ? below(program.pool_count) : actor->pool->id];

	if (lane)
		use_lane(lane);
	/* This can only close it. */
	if (actor->job && !actor->is_callback && actor->job->life.lane && one_in(4))
		lane_destroy(actor->job->life.lane);
}

void act_own_graph(struct actor *actor)
{
	struct group *group = any_new_group(actor->pool);
	struct lane *lane = group && one_in(2) ? any_new_lane(actor->pool) : NULL;
	uint64_t nodes = 0;
	struct job *job;

	if (!group)
		return;
	for (unsigned int left = 2 + below(4); left; left--) {
		job = one_in(8) ? new_promise(actor) : new_job(actor, true);
		if (!job)
			break;
		offer(job, any_options(job, job->is_promise ? 0 : nodes, one_in(8) ? NULL : group,
				       one_in(4) ? NULL : lane));
		nodes |= BIT(job->id);
		if (lane && one_in(6))
			use_lane(lane);
	}
	while (!one_in(3))
		use_group(group, true);
	if (lane && one_in(2)) {
		lane_destroy(lane);
		lane = NULL;
	}
	group_destroy(group);
	if (lane)
		lane_destroy(lane);
}

/* From the body of the actor's job. */
void ask_to_run_again(struct actor *actor)
{
	struct job *job = actor->job, *input = NULL;

	actor->pool = job->pool;
	if (one_in(2))
		input = one_in(2) ? new_promise(actor) : new_job(actor, true);
	if (input)
		offer(input, (struct life){ SUBMIT });
	else if (job->task && one_in(20))
		input = job;
	run_again(job, input, any_duration());
	if (one_in(8))
		run_again(job, NULL, 0);
	if (one_in(3))
		sleep_for(any_duration());
}

static void rescuer(void *arg)
{
	struct job *promise = open_promise();
	struct lane *lane = paused_lane();

	if (lane && (!promise || one_in(2)))
		lane_pause(lane, false);
	else if (promise)
		fulfil_somehow(promise);
}

void model_at_standstill(void)
{
	if (open_promise() || paused_lane())
		sim_spawn("rescuer", rescuer, NULL)->detached = true;
}
