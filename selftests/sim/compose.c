// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The model of dependents, promises and tasks that run again.
 *
 * An input may be submitted again at any moment, so a dependent is judged by all the states that
 * its inputs have been in since it was given them. For an input with one life that is exact.
 */
#include "model.h"

#define CAUSE_BIT(cause) BIT(-(cause) % 64)
/* A promise's nth fulfilment gives n, or minus this and n. */
#define FIRST_ERROR 1024

static bool has_been(const struct job *job, enum twq_task_status state, uint64_t since)
{
	return job->state == state || job->left[state] > since;
}

/* An input that is refused after all has not succeeded either. */
static bool may_have_failed(const struct job *job, uint64_t since)
{
	for (int state = TWQ_TASK_FAILED; state < STATES; state++) {
		if (has_been(job, state, since))
			return true;
	}
	return has_been(job, TWQ_TASK_NEW, since);
}

static uint64_t failed_inputs(const struct inputs *inputs)
{
	uint64_t failed = 0;

	for_each_bit(id, inputs->flags & TWQ_ANY_OUTCOME ? 0 : inputs->jobs)
		failed |= may_have_failed(&jobs[id], inputs->since) ? BIT(id) : 0;
	return failed;
}

static bool inputs_may_be_ready(const struct inputs *inputs)
{
	uint64_t ready = 0;

	for_each_bit(id, inputs->jobs) {
		if (has_been(&jobs[id], TWQ_TASK_DONE, inputs->since) ||
		    ((inputs->flags & TWQ_ANY_OUTCOME) &&
		     may_have_failed(&jobs[id], inputs->since)))
			ready |= BIT(id);
	}
	return ready == inputs->jobs || (ready && (inputs->flags & TWQ_FIRST_INPUT));
}

bool inputs_may_have_failed(const struct inputs *inputs)
{
	uint64_t failed = failed_inputs(inputs);

	return failed && (failed == inputs->jobs || !(inputs->flags & TWQ_FIRST_INPUT));
}

bool inputs_may_be_new(const struct inputs *inputs, uint64_t since)
{
	for_each_bit(id, inputs->jobs) {
		if (has_been(&jobs[id], TWQ_TASK_NEW, since))
			return true;
	}
	return false;
}

/* The earliest time at which they may have become ready. */
static int64_t inputs_ready_at(const struct inputs *inputs)
{
	int64_t time = 0;

	for_each_bit(id, inputs->flags & TWQ_FIRST_INPUT ? 0 : inputs->jobs)
		time = max(time, jobs[id].offers == 1 ? jobs[id].returned_at : 0);
	return time;
}

void inputs_check_start(const struct job *job)
{
	const struct life *life = &job->life;

	expect(inputs_may_be_ready(&life->inputs) || (life->agains && job->kicks),
	       "job %u starts before its inputs are ready", job->id);
	expect(job->kicks || job->moved || life->runs > 1 ||
		       sim.now >= inputs_ready_at(&life->inputs) + life->delay,
	       "the delay of job %u does not count from its inputs", job->id);
}

/* The job has just ended. Returns its cause. */
long check_cause(struct job *job, long result)
{
	long cause = observe(twq_task_cause(job->task));
	uint64_t causes = 0;

	if (job->state == TWQ_TASK_CANCELLED) {
		for_each_bit(id, failed_inputs(&job->life.inputs))
			causes |= jobs[id].causes;
		if (job_may_be_cancelled_itself(job))
			causes |= CAUSE_BIT(-ECANCELED);
	}
	expect(job->state == TWQ_TASK_CANCELLED ? cause < 0 && (causes & CAUSE_BIT(cause)) :
	       job->state == TWQ_TASK_DONE	? !cause :
	       job->state == TWQ_TASK_FAILED	? cause == result :
	       job->state == TWQ_TASK_EXPIRED	? cause == -ETIMEDOUT :
						  cause == -ECANCELED,
	       "job %u is %s, and its cause is %s", job->id, twq_task_state_name(job->state),
	       answer_name(cause));
	job->causes |= cause ? CAUSE_BIT(cause) : 0;
	return cause;
}

void job_make_promise(struct job *job)
{
	job->is_promise = true;
	observe((twq_promise_init(job->task), 0));
	job->task->arg = job;
}

static bool is_fulfilled(const struct job *job)
{
	return job->results_taken & ~job->results_shown;
}

static bool is_unfulfilled(const struct job *job)
{
	return job->is_promise && job->state == TWQ_TASK_QUEUED && job->life.placed &&
	       !is_fulfilled(job);
}

void fulfil(struct job *job, bool fails, bool is_atomic)
{
	struct activity call = { .name = "twq_promise_fulfil", .job = job };
	unsigned int number = job->fulfilments++ % 64;
	uint64_t offered = job->life.offered;
	bool was_open = is_unfulfilled(job);
	int ret;

	job->results_offered |= BIT(number);
	job->fulfillers++;
	sim.self->atomic = is_atomic;
	ret = calling(&call, twq_promise_fulfil(job->task,
						fails ? -(long)(FIRST_ERROR + number) : number));
	sim.self->atomic = false;
	job->fulfillers--;
	if (!job->is_promise)
		expect(ret == -EINVAL, "job %u is fulfilled, and is no promise", job->id);
	else if (ret == -EALREADY)
		expect(!was_open || job->life.offered != offered || !is_unfulfilled(job) ||
			       job->fulfillers || job_may_be_cancelled(job),
		       "promise %u cannot be fulfilled", job->id);
	else
		expect(!ret || (ret == -ESHUTDOWN && job->pool->stopping),
		       "twq_promise_fulfil gives %s", answer_name(ret));
	if (!ret)
		job->results_taken |= BIT(number);
}

void promise_check_end(struct job *job, long result)
{
	unsigned long number = result < 0 ? -result - FIRST_ERROR : result;

	expect(number < 64 && (job->results_offered & ~job->results_shown & BIT(number)) &&
		       job->state == (result < 0 ? TWQ_TASK_FAILED : TWQ_TASK_DONE),
	       "promise %u is %s with %ld, which nobody gave it", job->id,
	       twq_task_state_name(job->state), result);
	job->results_shown |= BIT(number);
}

/* From the body of @job. It runs again after @input, or if that is NULL after @delay. */
void run_again(struct job *job, struct job *input, int64_t delay)
{
	struct activity call = { .name = input ? "twq_run_again_after" : "twq_run_again",
				 .job = input };
	struct inputs inputs = { input ? BIT(input->id) : 0, TWQ_ANY_OUTCOME, model_tick() };
	bool is_invalid = !job->task || job->life.period || input == job;
	struct life *life = &job->life;
	int ret = calling(&call, input ? twq_run_again_after(input->task) : twq_run_again(delay));

	expect(ret == -EINVAL	 ? is_invalid || inputs_may_be_new(&inputs, call.began) :
	       ret == -EBUSY	 ? life->owes_run :
	       ret == -ESHUTDOWN ? job->pool->closing :
	       ret == -ENOMEM	 ? sim.faults :
				   !ret && !is_invalid && !life->owes_run,
	       "%s gives %s", call.name, answer_name(ret));
	if (ret)
		return;
	life->agains++;
	life->owes_run = true;
	life->inputs = inputs;
	life->due = input ? 0 : call.began_at + delay;
}

/* Whether the inputs have decided, going by those that have had only one life. */
static bool inputs_have_decided(const struct inputs *inputs)
{
	struct inputs as_now = { inputs->jobs, inputs->flags, NOT_YET };

	for_each_bit(id, inputs->jobs) {
		if (jobs[id].offers > 1 || jobs[id].was_given_back)
			return false;
	}
	return inputs_may_be_ready(&as_now) || inputs_may_have_failed(&as_now);
}

static bool waits_on_another_pool(const struct job *job)
{
	for_each_bit(id, job->life.inputs.jobs) {
		if (jobs[id].pool != job->pool && jobs[id].offers == 1 && job_is_pending(&jobs[id]))
			return true;
	}
	return false;
}

void compose_check_at_rest(const struct job *job)
{
	if (job->state != TWQ_TASK_QUEUED || !job->life.placed ||
	    !observe(shell_is_held(job->task)))
		return;
	expect(!is_fulfilled(job), "promise %u is fulfilled, and still waits", job->id);
	if (observe(shell_awaits_inputs(job->task))) {
		/* A stop hands tasks back one at a time, so a callback can hold up the rest. */
		expect(!inputs_have_decided(&job->life.inputs) || sim.faults ||
			       (job->pool->state >= TWQ_STOP && has_sleeping_callback(job->pool)),
		       "job %u still waits for inputs that have ended", job->id);
		expect(!job->pool->destroying || !waits_on_another_pool(job),
		       "a destroy waits for job %u, which waits on another pool", job->id);
	}
	expect(!job->pool->destroying || !job->life.owes_run || has_sleeping_callback(job->pool),
	       "a destroy waits for job %u to run again", job->id);
}

/* A promise that is left to the program to fulfil, or NULL. */
struct job *open_promise(void)
{
	for_each_job(job) {
		if (is_unfulfilled(job) && !job->pool->destroying &&
		    observe(shell_is_held(job->task)))
			return job;
	}
	return NULL;
}
