// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Every way to give a pool work. A job is either refused, for a reason that holds, or taken. */
#include "model.h"

static const char *const way_names[] = {
	[EXECUTE] = "twq_execute",
	[SUBMIT] = "twq_submit",
	[TRY] = "twq_try_submit",
	[TIMED] = "twq_submit_timed",
	[ATOMIC] = "twq_submit_atomic",
	[INTERRUPTIBLE] = "twq_submit_interruptible",
	[KICK] = "twq_kick",
	[RECRUIT] = "twq_recruit",
	[LATCHED] = "latch_submit",
	[MEMBER] = "twq_group_submit",
	[ONCE] = "twq_schedule",
	[PERIODIC] = "twq_schedule_periodic",
	[WITH] = "twq_submit_with",
};

static int submit_with(struct job *job, const struct life *life)
{
	struct twq_task *inputs[SIM_TASKS];
	struct twq_submit_options options = {
		.inputs = inputs,
		.group = life->group ? life->group->twq : NULL,
		.lane = life->lane ? life->lane->twq : NULL,
		.delay_ns = life->delay,
		.period_ns = life->period,
		.timeout_ns = life->timeout,
		.priority = life->priority,
		.flags = life->flags | life->inputs.flags,
	};

	sim_note(
		"inputs %#lx, flags %#x, lane %td, priority %d, delay %ld, period %ld, timeout %ld%s",
		life->inputs.jobs, options.flags, life->lane ? life->lane - lanes : -1,
		life->priority, life->delay, life->period, life->timeout,
		life->group ? ", in a group" : "");
	for_each_bit(id, life->inputs.jobs)
		inputs[options.input_count++] = jobs[id].task;
	if (options.input_count &&
	    !(life->group || life->lane || life->delay || life->period || options.flags))
		return twq_submit_after(job->pool->twq, job->task, inputs, options.input_count);
	return twq_submit_with(job->pool->twq, job->task, &options);
}

static int submit_by(struct job *job, const struct life *life)
{
	struct twq_pool *twq = job->pool->twq;

	switch (life->way) {
	case EXECUTE:
		return twq_execute(twq, job_run, job);
	case TRY:
		return twq_try_submit(twq, job->task);
	case TIMED:
		return twq_submit_timed(twq, job->task, life->timeout);
	case ATOMIC:
		return twq_submit_atomic(twq, job->task);
	case INTERRUPTIBLE:
		return twq_submit_interruptible(twq, job->task);
	case KICK:
		return twq_kick_after(twq, job->task, life->timeout);
	case RECRUIT:
		return shell_recruit(twq, job->task) ? 0 : -EBUSY;
	case LATCHED:
		return shell_submit_to_latch(job->pool->id, job->task);
	case MEMBER:
		return twq_group_submit(life->group->twq, job->task);
	case ONCE:
		return twq_schedule(twq, job->task, life->timeout);
	case PERIODIC:
		return twq_schedule_periodic(twq, job->task, life->timeout, life->period,
					     life->flags);
	case WITH:
		return submit_with(job, life);
	default:
		return twq_submit(twq, job->task);
	}
}

static bool may_be_full(const struct life *life)
{
	const struct lane *lane = life->lane;

	return (lane && lane->taken + lane->refused + lane->submitters > lane->capacity) ||
	       (life->group && life->group->window);
}

static void check_refusal(const struct activity *call, const struct job *job, int error)
{
	const struct life *life = call->life;
	bool waits = life->way != TRY && life->way != ATOMIC && life->way != KICK;
	bool has_cause;

	switch (error) {
	case -EAGAIN:
		if (life->way != WITH)
			has_cause = life->way <= BATCH ? life->way != TIMED : life->way == MEMBER;
		else if (life->lane || life->inputs.jobs || life->delay || life->period)
			has_cause = !life->timeout && may_be_full(life);
		else
			has_cause = !life->timeout;
		break;
	case -ETIMEDOUT:
		has_cause = waits &&
			    sim.now - call->began_at >= (life->way == TIMED ? life->timeout :
							 life->way == WITH ? max(life->timeout, 1) :
									     1);
		break;
	case -EINTR:
	case -EDEADLK:
		check_wait(call, error, TWQ_FOREVER);
		has_cause = waits;
		break;
	case -ESHUTDOWN:
		has_cause = job->pool->state != TWQ_RUNNING || (life->lane && life->lane->closing);
		break;
	case -EINVAL:
		has_cause = inputs_may_be_new(&life->inputs, call->began);
		break;
	case -ENOMEM:
		has_cause = sim.faults;
		break;
	case -EBUSY:
		has_cause = job->offers > 1 || job->disturbed || life->way == RECRUIT;
		break;
	default:
		has_cause = error == -ECANCELED && group_may_be_cancelled(life->group);
	}
	expect(has_cause || (call->diverted & BIT(job->id)),
	       "%s refuses job %u with %s for no reason", call->name, job->id, answer_name(error));
}

static void offer_begins(struct activity *call, struct job *job)
{
	call->named |= BIT(job->id);
	call->offered |= BIT(job->id);
	job->sole_offer = job->offers++ ? NULL : call;
}

static void offer_returns(struct activity *call, struct job *job, bool taken)
{
	job->sole_offer = NULL;
	if (job->task)
		expect(taken == !!(call->claimed & BIT(job->id)),
		       "%s says that job %u was %s, which is not so", call->name, job->id,
		       taken ? "taken" : "refused");
	if (taken && job->life.offered == call->began)
		job->life.placed = model_tick();
}

static void count_refusal(const struct activity *call, struct job *job, int error)
{
	check_refusal(call, job, error);
	/* The pool does not learn of a dependent for whose edges there is no memory. */
	if (error == -ENOMEM && call->life->inputs.jobs)
		job->pool->unseen_refusals++;
	else
		job->pool->refused += error != -EBUSY && error != -EINVAL;
}

static void count_in_lane(const struct life *life, int ret)
{
	struct lane *lane = life->lane;
	bool gave_up = ret == -EAGAIN || ret == -ETIMEDOUT;

	lane->submitters--;
	lane->taken += ret >= 0;
	lane->refused += ret < 0;
	lane->found_full += gave_up && !(life->group && life->group->window);
}

/* Returns as the call that @life names does. */
int offer(struct job *job, struct life life)
{
	struct activity call = { .name = way_names[life.way], .job = job, .life = &life };
	struct pool *pool = job->pool;
	bool was_closed = pool->state > (life.group || job->io ? TWQ_SHUTDOWN : TWQ_RUNNING);
	bool was_cancelled = life.group && life.group->cancelled;
	bool taken;
	int ret;

	offer_begins(&call, job);
	job->kicks += life.way == KICK;
	job->delayed_kicks += life.way == KICK && life.timeout > 0;
	life.inputs.since = model_tick();
	call.named |= life.inputs.jobs;
	if (life.lane)
		life.lane->submitters++;
	if (!job->task) {
		job->life = life;
		job->life.offered = model_tick() + 1;
		pool->unseen++;
	}
	sim.self->atomic = life.way == ATOMIC || (life.way == KICK && sim.traits.kernel);
	ret = calling(&call, submit_by(job, &life));
	sim.self->atomic = false;
	if (life.lane)
		count_in_lane(&life, ret);

	taken = ret >= 0 && !call.diverted;
	expect(!taken || !(was_closed || was_cancelled),
	       "job %u is taken by a pool or group that is closed", job->id);
	expect(call.ran ? ret == TWQ_RAN_IN_CALLER && life.way != TRY :
			  ret != TWQ_RAN_IN_CALLER || job->deadline || job->disturbed || life.group,
	       "%s misreports where job %u ran", call.name, job->id);
	/* A kick that merges takes nothing. */
	offer_returns(&call, job, life.way == KICK && !ret ? call.claimed : taken);
	if (ret < 0)
		count_refusal(&call, job, ret);
	else if (life.group)
		group_check_window(life.group);

	if (life.way == KICK && !ret)
		job->kicked = max(job->kicked, call.began);
	if (!job->task) {
		job->lives = taken;
		pool->unseen -= !taken;
	}
	return ret;
}

static void list_tasks(struct activity *call, struct job **batch, unsigned int count,
		       struct twq_task **tasks)
{
	for (unsigned int i = 0; i < count; i++) {
		offer_begins(call, batch[i]);
		tasks[i] = batch[i]->task;
	}
}

void offer_batch(struct job **batch, unsigned int count)
{
	struct activity call = { .name = "twq_submit_batch", .life = &(struct life){ BATCH } };
	struct twq_task *tasks[SIM_TASKS];
	size_t taken;
	int ret;

	list_tasks(&call, batch, count, tasks);
	ret = calling(&call, twq_submit_batch(batch[0]->pool->twq, tasks, count, &taken));
	expect(ret ? ret < 0 && taken < count : taken == count,
	       "a batch returns %d, having taken %zu of %u", ret, taken, count);
	for (unsigned int i = 0; i < count; i++)
		offer_returns(&call, batch[i], i < taken && !(call.diverted & BIT(batch[i]->id)));
	if (ret)
		count_refusal(&call, batch[taken], ret);
}

/* Nobody else submits these jobs, and they have no callbacks. */
void invoke(struct job **batch, unsigned int count, bool any, int64_t timeout)
{
	struct activity call = { .name = any ? "twq_invoke_any" : "twq_invoke_all",
				 .life = &(struct life){ INVOKE } };
	struct twq_pool *twq = batch[0]->pool->twq;
	struct twq_task *tasks[SIM_TASKS];
	bool has_io = false;
	long ret;

	list_tasks(&call, batch, count, tasks);
	batch[0]->pool->unseen_refusals++;
	ret = calling(&call, any ? twq_invoke_any(twq, tasks, count, timeout) :
				   twq_invoke_all(twq, tasks, count, timeout));
	for (unsigned int i = 0; i < count; i++) {
		batch[i]->sole_offer = NULL;
		has_io |= batch[i]->io;
		expect(!job_is_pending(batch[i]), "job %u is pending after %s", batch[i]->id,
		       call.name);
		expect(batch[i]->ends || batch[i]->disturbed, "%s leaves job %u new", call.name,
		       batch[i]->id);
	}
	if (any && ret >= 0)
		expect(ret < count && batch[ret]->state == TWQ_TASK_DONE,
		       "twq_invoke_any names a job that did not succeed");
	/* An I/O task that expires has -ETIMEDOUT as its own result. */
	if ((ret == -ETIMEDOUT && !(any && has_io)) || ret == -EINTR || ret == -EDEADLK)
		check_wait(&call, ret, timeout);
}
