// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The model of I/O tasks, whose run is their time in the engine. */
#include "model.h"

static long run_aside(struct job *job)
{
	sleep_for(min(job->io_duration, TWQ_MSEC));
	return shell_io_aside(job->task);
}

void job_make_io(struct job *job, enum io_kind io, int64_t duration)
{
	job->io = io;
	job->io_duration = duration;
	job->body = run_aside;
	observe((shell_make_io(job->task, io), 0));
}

/* Of the kinds up to @last. */
static unsigned int io_in_flight(const struct pool *pool, enum io_kind last)
{
	unsigned int count = 0;

	for_each_job(job)
		count += job->pool == pool && job->in_engine && job->io <= last;
	return count;
}

int64_t model_io_begins(struct job *job)
{
	sim_note("starts the I/O of job %u", job->id);
	expect(job->io && job->state == TWQ_TASK_RUNNING && !job->life.runs++,
	       "job %u reaches the engine when it should not", job->id);
	expect(job->kicks || job->moved || sim.now >= job->life.due, "job %u starts early",
	       job->id);
	inputs_check_start(job);
	job->running = true;
	job->in_engine = true;
	job->started = model_tick();
	/* Requests to peers that were taken already may pass the limit. */
	expect(job->pool->reconfigured ||
		       io_in_flight(job->pool, LOCAL_IO) <= job->pool->config.io_depth,
	       "more I/O is in flight than io-depth");
	return job->io_duration;
}

/* What takes no time is done by its submitter, before or after it has claimed the task. */
long model_io_tried(struct job *job)
{
	struct activity *call = sim.self->activity;

	if (call->claimed & BIT(job->id))
		job->life.is_done_at_once = !job->io_duration;
	else
		call->is_done_at_once = !job->io_duration;
	return job->io_duration ? -EAGAIN : (long)job->id;
}

long model_io_ends(struct job *job, bool is_cut_short)
{
	/* Every third one gets through in spite of being cut short, and every fifth fails. */
	job->returned = is_cut_short && job->id % 3 ? -ECANCELED :
			job->id % 5 == 4	    ? -EIO :
						      (long)job->id;
	sim_note("ends the I/O of job %u with %s", job->id, answer_name(job->returned));
	job->running = false;
	job->in_engine = false;
	job->life.must_stop = false;
	return job->returned;
}

static bool is_overdue(const struct job *job)
{
	return job->deadline && sim.now >= job->deadline;
}

void io_check_end(const struct job *job, long result)
{
	if (job->returned != -ECANCELED && job->returned != -ETIMEDOUT)
		expect(result == job->returned &&
			       job->state == (result < 0 ? TWQ_TASK_FAILED : TWQ_TASK_DONE),
		       "the result of job %u's I/O is lost", job->id);
	else if (job->state == TWQ_TASK_EXPIRED)
		expect(result == -ETIMEDOUT && is_overdue(job), "job %u expires early", job->id);
	else
		expect(job->state == TWQ_TASK_CANCELLED && job_may_be_cancelled(job),
		       "job %u is cut short for no reason", job->id);
}

void io_check_at_rest(const struct pool *pool, const struct twq_stats *stats)
{
	expect(stats->io == io_in_flight(pool, IO_KINDS), "I/O waits while the engine sleeps");
	for_each_job(job) {
		if (job->pool == pool && job->in_engine)
			expect(!job->life.must_stop && pool->state < TWQ_STOP && !is_overdue(job) &&
				       !(pool->destroying && job->io == FROM_PEER),
			       "the I/O of job %u is not cut short", job->id);
	}
}
