// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Follows each task through its states, and checks every run, end and touch. */
#include "model.h"

struct job jobs[SIM_TASKS];
unsigned int job_count;

static uint64_t ticks;

/* Orders events that the clock cannot tell apart. */
uint64_t model_tick(void)
{
	return ++ticks;
}

const char *answer_name(long answer)
{
	static char number[24];

	snprintf(number, sizeof(number), "%ld", answer);
	return (answer < 0 ? strerrorname_np(-answer) : NULL) ?: number;
}

void enter(struct activity *activity)
{
	if (activity->kind != IN_CALL)
		sim_might_sleep(activity->name);
	if (activity->job)
		sim_note("%s: job %u", activity->name, activity->job->id);
	else
		sim_note("%s", activity->name);
	if (activity->job && activity->kind == IN_CALL)
		activity->named |= BIT(activity->job->id);
	activity->began = model_tick();
	activity->began_at = sim.now;
	activity->switches_before = sim.switches;
	activity->outer = sim.self->activity;
	sim.self->activity = activity;
}

void leave(struct activity *activity)
{
	sim.self->activity = activity->outer;
}

/* The body or callback that the calling thread is in, or NULL. */
struct activity *innermost_frame(void)
{
	struct activity *activity = sim.self->activity;

	while (activity && activity->kind == IN_CALL)
		activity = activity->outer;
	return activity;
}

void jobs_reset(void)
{
	job_count = 0;
	lane_count = 0;
	ticks = 0;
}

/* Returns NULL once there are as many as there can be, which is what makes programs finite. */
struct job *job_new(struct pool *pool, bool is_task, long (*body)(struct job *job))
{
	struct job *job = &jobs[job_count];

	if (job_count == SIM_TASKS)
		return NULL;
	*job = (struct job){ .id = job_count++, .pool = pool, .body = body };
	if (is_task) {
		job->task = sim_task(job->id);
		observe((twq_task_init(job->task, job_run, job), 0));
	}
	return job;
}

static void job_done(struct twq_task *task)
{
	struct job *job = task->arg;
	struct activity callback = {
		.kind = IN_CALLBACK, .name = "done", .job = job, .pool = job->pool
	};

	expect(job->callbacks_to_start--, "job %u has its callback called once too often", job->id);
	expect(!job->io || strcmp(sim.self->role, "engine") || sim.self->activity ||
		       job->was_cut_off || job->pool->continues_in_engine || sim.faults,
	       "the continuation of job %u runs on the engine's thread", job->id);
	/* The callback may free the task, even before its submit has returned. */
	if (job->sole_offer)
		job->sole_offer->named &= ~BIT(job->id);
	enter(&callback);
	sim_step("a callback");
	job->on_done(job);
	leave(&callback);
	job->callbacks_to_finish--;
}

void job_set_done(struct job *job, void (*on_done)(struct job *job))
{
	job->on_done = on_done;
	job->task->done = job_done;
}

void job_set_deadline(struct job *job, int64_t timeout)
{
	job->deadline = sim.now + timeout;
	job->task->deadline_ns = job->deadline;
}

static bool is_pending(enum twq_task_status state)
{
	return state == TWQ_TASK_QUEUED || state == TWQ_TASK_RUNNING;
}

bool job_is_pending(const struct job *job)
{
	return is_pending(job->state);
}

/* Whether it is first in, first out with others of its kind. */
bool job_keeps_its_turn(const struct job *job)
{
	return job->life.way <= BATCH && !job->kicks && !job->io && !job->is_promise &&
	       !job->life.agains;
}

void model_task_touched(unsigned int index)
{
	const struct activity *activity = sim.self->activity;
	const struct job *job = &jobs[index];

	expect(is_pending(job->state) || (activity && (activity->named & BIT(index))) ||
		       job->task->observers || job->waiters,
	       "job %u is touched though it is %s, in or after %s()", index,
	       twq_task_state_name(job->state), sim.where);
}

static void life_begins(struct job *job)
{
	struct activity *call = sim.self->activity;

	expect(call && call->life && (call->named & BIT(job->id)),
	       "job %u becomes pending without a submit", job->id);

	call->claimed |= BIT(job->id);
	job->life = *call->life;
	job->life.offered = call->began;
	job->life.is_done_at_once = call->is_done_at_once;
	if (job->life.way == ONCE || job->life.way == PERIODIC)
		job->life.due = call->began_at + min(job->life.timeout, TWQ_FOREVER / 2);
	else
		job->life.due = call->began_at + job->life.delay;
	job->lives++;
}

static void life_is_refused(struct job *job)
{
	struct activity *call = sim.self->activity;

	expect(call && (call->claimed & BIT(job->id)) && !job->life.runs,
	       "job %u was taken, and is now new", job->id);
	call->claimed &= ~BIT(job->id);
	job->lives--;
	job->causes |= BIT(ECANCELED % 64);
	job->was_cut_off |= job_may_be_cancelled(job);
}

static bool has_foreign_input(const struct job *job)
{
	for_each_bit(id, job->life.inputs.jobs) {
		if (jobs[id].pool != job->pool)
			return true;
	}
	return false;
}

/* For any reason but the failure of an input. */
bool job_may_be_cancelled_itself(const struct job *job)
{
	const struct life *life = &job->life;
	const struct pool *pool = job->pool;

	return job->disturbed || pool->stopping || life->way == INVOKE ||
	       group_may_be_cancelled(life->group) ||
	       ((life->way == ONCE || life->way == LATCHED || job->delayed_kicks) &&
		pool->destroying) ||
	       (job->io && job->asked_to_stop) || (job->io == FROM_PEER && pool->destroying) ||
	       (life->period && (pool->closing || job->asked_to_stop)) ||
	       (life->lane &&
		(life->lane->closing || (life->lane->was_paused && pool->destroying))) ||
	       (life->agains && (job->asked_to_stop || pool->destroying)) ||
	       ((job->is_promise || life->delay || has_foreign_input(job)) && pool->destroying);
}

bool job_may_be_cancelled(const struct job *job)
{
	return job_may_be_cancelled_itself(job) || inputs_may_have_failed(&job->life.inputs);
}

static bool may_be_discarded(const struct job *job)
{
	const struct twq_config *config = &job->pool->config;
	bool discards = job->pool->reconfigured;

	for (int i = 0; i < TWQ_POLICY_CHAIN; i++)
		discards |= config->policy[i].kind == TWQ_POLICY_DISCARD ||
			    config->policy[i].kind == TWQ_POLICY_DISCARD_OLDEST ||
			    config->policy[i].kind == TWQ_POLICY_CUSTOM;
	return discards && job->life.way != KICK && job->life.way != ONCE && !job->life.period &&
	       !job->is_promise && !job->life.inputs.jobs && !job->life.lane && !job->life.delay &&
	       !job->life.agains;
}

/* A job ends without a run, or without the next one. */
void job_dropped(struct job *job, enum twq_task_status why)
{
	bool has_cause = (why == TWQ_TASK_FAILED && sim.faults) ||
			 (why == TWQ_TASK_CANCELLED && job_may_be_cancelled(job)) ||
			 (why == TWQ_TASK_DISCARDED && may_be_discarded(job)) ||
			 (why == TWQ_TASK_EXPIRED && job->deadline && sim.now >= job->deadline);

	expect(has_cause, "job %u ends as %s for no reason", job->id, twq_task_state_name(why));
	expect(!job->life.runs || job->life.period || job->kicks || job->life.owes_run,
	       "job %u ran, and yet ends as %s", job->id, twq_task_state_name(why));
	/* What an invocation never submitted is cancelled without being counted. */
	job->pool->ended[why] += job->life.way != INVOKE || job->life.counted;
	if (!job->task) {
		expect(!job->ends++, "job %u ends twice", job->id);
		job->pool->unseen--;
	}
	job->was_cut_off |= why != TWQ_TASK_DISCARDED;
}

static void life_ends(struct job *job)
{
	long result = observe(twq_task_result(job->task));
	struct activity *call = sim.self->activity;
	long cause;

	expect(!job->running, "job %u ends while it runs", job->id);
	if (job->life.is_done_at_once && job->state == TWQ_TASK_DONE) {
		job->life.runs++;
		job->started = model_tick();
		job->returned = job->id;
	}
	if (job->io && job->life.runs) {
		io_check_end(job, result);
		job->pool->ended[job->state]++;
	} else if (job->is_promise && (job->state == TWQ_TASK_DONE ||
				       (job->state == TWQ_TASK_FAILED && result != -ENOMEM))) {
		promise_check_end(job, result);
		job->pool->ended[job->state]++;
	} else if (job->state == TWQ_TASK_DONE ||
		   (job->state == TWQ_TASK_FAILED && result != -ENOMEM)) {
		expect(job->life.runs, "job %u is %s without a run", job->id,
		       twq_task_state_name(job->state));
		expect(result == job->returned && (result < 0) == (job->state == TWQ_TASK_FAILED),
		       "job %u returned %ld, but is %s with %ld", job->id, job->returned,
		       twq_task_state_name(job->state), result);
		expect(!job->life.period || (result < 0 && !(job->life.flags & TWQ_KEEP_GOING)),
		       "periodic job %u ends by itself", job->id);
		expect(!job->life.owes_run, "job %u ends instead of running again", job->id);
	} else {
		job_dropped(job, job->state);
	}
	cause = check_cause(job, result);
	if (job->life.group)
		group_member_ends(job->life.group, cause);
	if (call && job->state == TWQ_TASK_CANCELLED)
		call->cancelled |= BIT(job->id);
	job->was_cut_off |= job_may_be_cancelled(job);
	job->ends++;
	job->uncollected += job->life.group && job->life.group->collects && !job->on_done;
	job->callbacks_to_start += !!job->on_done;
	job->callbacks_to_finish += !!job->on_done;
}

void model_task_stored(unsigned int index)
{
	struct job *job = &jobs[index];
	enum twq_task_status old = job->state;

	job->state = observe(twq_task_state(job->task));
	if (sim.self->activity && sim.self->activity->job == job)
		sim.self->activity->left_in_use =
			job_is_pending(job) || job->running || job->callbacks_to_finish;
	if (job->state == old)
		return;
	job->left[old] = model_tick();
	sim_note("job %u is %s", index, twq_task_state_name(job->state));
	expect(is_pending(old) || is_pending(job->state), "job %u ends twice", index);
	if (!is_pending(old))
		life_begins(job);
	if (job->state == TWQ_TASK_RUNNING)
		job->life.running_since = sim.now;
	else if (job->state == TWQ_TASK_NEW)
		life_is_refused(job);
	else if (!is_pending(job->state))
		life_ends(job);
}

static void run_begins(struct job *job)
{
	struct life *life = &job->life;

	expect(!job->running, "job %u runs on two threads at once", job->id);
	expect(job->task ? job->state == TWQ_TASK_RUNNING : !job->ends,
	       "job %u runs when it should not", job->id);
	expect(life->period || life->runs <= job->kicks + life->agains,
	       "job %u runs once too often", job->id);
	expect(job->kicks || job->moved || sim.now >= life->due, "job %u runs early", job->id);
	expect(!job->deadline || life->running_since < job->deadline,
	       "job %u starts after its deadline", job->id);
	expect(twq_current_task() == job->task && twq_current_pool() == job->pool->twq,
	       "job %u is not the current task", job->id);
	expect(!life->group || !life->group->is_quiet, "job %u starts in a cancelled group",
	       job->id);
	if (life->lane && !life->runs)
		lane_check_turn(job);
	job->running = true;
	job->started = model_tick();
	life->owes_run = false;
	life->runs++;
	inputs_check_start(job);
	/* Such a pool cannot have its tasks run inline. */
	expect(!job->pool->running++ || !job->pool->config.ordered || job->pool->reconfigured,
	       "job %u overlaps another in an ordered pool", job->id);
}

static long run_ends(struct job *job, long result)
{
	struct life *life = &job->life;

	sim_note("job %u returns %s", job->id, answer_name(result));
	leave(sim.self->activity);
	job->running = false;
	job->returned = result;
	job->returned_at = sim.now;
	job->pool->running--;
	job->pool->ended[result < 0 ? TWQ_TASK_FAILED : TWQ_TASK_DONE] += !job->io;
	life->must_stop = false;
	if (life->period)
		life->due = (life->flags & TWQ_FIXED_DELAY ? sim.now : life->due) + life->period;
	if (life->lane)
		life->lane->left = model_tick();
	if (!job->task) {
		job->ends++;
		job->pool->unseen--;
	}
	return result;
}

long job_run(void *arg)
{
	struct job *job = arg;
	struct activity body = { .kind = IN_BODY, .name = "runs", .job = job, .pool = job->pool };

	enter(&body);
	run_begins(job);
	if (body.outer && body.outer->life && body.outer->life->way != INVOKE) {
		body.outer->ran |= BIT(job->id);
		job->pool->ran_in_caller++;
	}
	/* A thread's first task may have been given to it, ahead of the queue. */
	if (!body.outer && sim.self->runs++)
		pool_check_turn(job);
	sim_step("a task");
	return run_ends(job, job->body(job));
}

void job_end_thread(struct job *job)
{
	run_ends(job, -EOWNERDEAD);
	/* The after_task hook is left out. */
	job->pool->hooked_tasks -= !!(job->pool->hooks & AROUND_TASK);
	sim_unwind();
}

void jobs_check_at_rest(void)
{
	for_each_job(job) {
		expect(job->state != TWQ_TASK_QUEUED || !job->deadline || job->deadline > sim.now ||
			       observe(shell_has_outcome(job->task)) || sim.faults ||
			       (job->pool->closing && observe(shell_is_in_transit(job->task))) ||
			       (job->io == FROM_PEER && job->pool->destroying) ||
			       (job->pool->closing && has_sleeping_callback(job->pool)),
		       "job %u still waits after its deadline", job->id);
		expect(!job->callbacks_to_start, "job %u has ended, and nobody calls its callback",
		       job->id);
		compose_check_at_rest(job);
		if (job->life.group && job->life.group->cancelled && !sim.faults)
			job->life.group->is_quiet = true;
	}
}

void jobs_check_at_end(void)
{
	for_each_job(job) {
		bool is_hidden = !job->task && !(job->pool->hooks & ON_DROP);

		expect(job->ends == job->lives || (is_hidden && !job->ends),
		       "job %u was taken %u times, but ended %u times", job->id, job->lives,
		       job->ends);
		expect(!job->callbacks_to_finish, "job %u never had its callback called", job->id);
		expect(job->results_taken == job->results_shown,
		       "promise %u did not end with the result that it took", job->id);
		expect(job->started >= job->kicked || job->was_cut_off || job->is_promise,
		       "job %u was kicked, and did not run afterwards", job->id);
	}
}
