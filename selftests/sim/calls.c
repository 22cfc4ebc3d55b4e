// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Waiting, cancelling, reconfiguring and shutting down, with each answer checked. */
#include "model.h"

/* A wait may give up only for a reason. */
void check_wait(const struct activity *call, long ret, int64_t timeout)
{
	const struct activity *frame = innermost_frame();
	bool may_stop = sim.self->signalled;

	for (const struct activity *at = frame; at; at = at->outer) {
		const struct job *job = at->kind == IN_BODY ? at->job : NULL;

		may_stop |=
			job && (job->asked_to_stop || job->pool->stopping ||
				job->life.way == INVOKE || group_may_be_cancelled(job->life.group));
	}
	expect(!ret || (ret == -ETIMEDOUT && sim.now - call->began_at >= timeout) ||
		       (ret == -EINTR && may_stop) || (ret == -EDEADLK && frame),
	       "%s gives %s for no reason", call->name, answer_name(ret));
}

int wait_for(struct job *job, int64_t timeout)
{
	struct activity call = {
		.name = "twq_task_wait", .job = job, .awaits_end = true, .sleeps = true
	};
	bool was_pending = job_is_pending(job);
	unsigned int lives = job->lives;
	int ret;

	job->waiters++;
	ret = calling(&call, sim.traits.kernel && job->id % 2 ?
				     twq_task_wait_interruptible(job->task, timeout) :
				     twq_task_wait(job->task, timeout));
	job->waiters--;

	if (ret == -EINVAL)
		expect(job->on_done || job->state == TWQ_TASK_NEW, "job %u cannot be waited for",
		       job->id);
	else
		check_wait(&call, ret, timeout);
	/* A life that is refused does not count, and its place may have been taken since. */
	expect(ret || !was_pending || job->ends >= lives || job->offers > 1,
	       "a wait returns before job %u has ended", job->id);
	return ret;
}

void cancel(struct job *job)
{
	struct activity call = { .name = "twq_task_cancel", .job = job };
	bool was_waiting = job->state == TWQ_TASK_QUEUED && job->life.placed;
	bool was_in_engine = job->in_engine;
	uint64_t offered = job->life.offered;
	int ret;

	job->disturbed = true;
	job->asked_to_stop |= job->io;
	sim.self->atomic = sim.traits.kernel && job->id % 2;
	ret = calling(&call, sim.self->atomic ? twq_task_cancel_atomic(job->task) :
						twq_task_cancel(job->task));
	sim.self->atomic = false;
	if (was_in_engine && job->in_engine && job->life.offered == offered)
		job->life.must_stop = true;
	expect(!ret == !!(call.cancelled & BIT(job->id)) || ret == -EBUSY || ret == -EINPROGRESS,
	       "twq_task_cancel misreports job %u", job->id);
	expect(ret != -EALREADY || !was_waiting || !job_is_pending(job) ||
		       job->life.offered != offered,
	       "job %u is pending, but not to twq_task_cancel", job->id);
}

static bool is_inside(const struct job *job)
{
	for (const struct activity *at = sim.self->activity; at; at = at->outer) {
		if (at->kind != IN_CALL && at->job == job)
			return true;
	}
	return false;
}

void cancel_sync(struct job *job)
{
	struct activity call = { .name = "twq_task_cancel_sync", .job = job };
	int ret;

	job->disturbed = true;
	job->asked_to_stop = true;
	job->waiters++;
	ret = calling(&call, twq_task_cancel_sync(job->task));
	job->waiters--;
	expect(ret == (is_inside(job) ? -EDEADLK : 0), "twq_task_cancel_sync gives %s",
	       answer_name(ret));
	expect(ret || !call.left_in_use, "job %u is in use after twq_task_cancel_sync", job->id);
}

void request_stop(struct job *job)
{
	struct activity call = { .name = "twq_task_request_stop", .job = job };
	uint64_t run = job->running ? job->started : 0;
	int ret;

	job->asked_to_stop = true;
	ret = calling(&call, twq_task_request_stop(job->task));
	if (job->running && job->started == run) {
		expect(!ret, "job %u runs, but cannot be asked to stop", job->id);
		job->life.must_stop = true;
	}
}

void reschedule(struct job *job, int64_t delay)
{
	struct activity call = { .name = "twq_task_reschedule", .job = job };
	int ret;

	job->moved = true;
	sim.self->atomic = sim.traits.kernel;
	ret = calling(&call, twq_task_reschedule(job->task, delay));
	sim.self->atomic = false;
	expect(!ret || ret == -EBUSY || ret == -EALREADY, "twq_task_reschedule gives %s",
	       answer_name(ret));
}

static bool may_be_timer(const struct job *job)
{
	return job->life.way == ONCE || job->life.delay || job->life.agains || job->life.period ||
	       job->delayed_kicks;
}

void ask_about(struct job *job)
{
	struct activity call = { .name = "twq_task_delay", .job = job };
	bool was_once = job->offers <= 1;
	int64_t delay = calling(&call, twq_task_delay(job->task));

	expect(delay >= 0 && (!delay || !was_once || job->offers > 1 || may_be_timer(job)),
	       "job %u has a delay, and is no timer", job->id);
	call.name = "twq_task_missed_ticks";
	expect(!calling(&call, twq_task_missed_ticks(job->task)) || job->offers > 1 ||
		       job->life.period,
	       "job %u misses ticks, and has none", job->id);
}

int sleep_for(int64_t duration)
{
	struct activity call = { .name = "twq_sleep", .sleeps = true };
	int ret = calling(&call, twq_sleep(duration));

	check_wait(&call, ret ?: -ETIMEDOUT, duration);
	return ret;
}

/* The result may be invalid, which the pool must refuse. */
void reconfigure(struct pool *pool, const char *settings, bool as_text)
{
	struct activity call = { .name = as_text ? "twq_pool_set" : "twq_pool_configure" };
	struct twq_config config;
	struct twq_error error;
	int ret;

	sim_note("pool %u: %s", pool->id, settings);
	twq_pool_config(pool->twq, &config);
	expect(!twq_config_parse(&config, settings, &error), "%s: %s", settings, error.message);
	pool->reconfigured = true;
	/* A destroy that has just begun may yet see a new grace. */
	pool->stopping |= pool->destroying;
	pool->most_workers = max(pool->most_workers, config.max);
	ret = calling(&call, as_text ? twq_pool_set(pool->twq, settings, &error) :
				       twq_pool_configure(pool->twq, &config, NULL));
	expect(!ret || ret == -EINVAL || sim.faults, "%s gives %s", call.name, answer_name(ret));
}

static void check_pool_wait(const struct activity *call, const struct pool *pool, int ret,
			    int64_t timeout)
{
	bool is_own = false;

	for (const struct activity *at = sim.self->activity; at; at = at->outer)
		is_own |= at->pool == pool;
	expect(is_own == (ret == -EDEADLK), "%s gives %s", call->name, answer_name(ret));
	check_wait(call, ret, timeout);
}

void wait_idle(struct pool *pool, int64_t timeout)
{
	struct activity call = { .name = "twq_wait_idle", .sleeps = true };
	int ret = calling(&call, twq_wait_idle(pool->twq, timeout));

	check_pool_wait(&call, pool, ret, timeout);
	if (ret)
		return;
	for_each_job(job) {
		bool was_there =
			job->pool == pool && job->life.placed && job->life.placed < call.began;

		expect(!was_there || !job->running || may_be_timer(job),
		       "twq_wait_idle returns before job %u has run", job->id);
	}
}

void shut_down(struct pool *pool)
{
	struct activity call = { .name = "twq_shutdown" };

	pool->closing = true;
	calling(&call, (twq_shutdown(pool->twq), 0));
	expect(pool->state >= TWQ_SHUTDOWN, "the pool runs on after twq_shutdown");
}

void stop(struct pool *pool, bool with_visitor)
{
	struct activity call = { .name = "twq_shutdown_now" };
	size_t count;

	pool->closing = true;
	pool->stopping = true;
	count = calling(&call, twq_shutdown_now(pool->twq, with_visitor ? visit : NULL, pool));
	expect(pool->state >= TWQ_STOP, "the pool runs on after twq_shutdown_now");
	expect(!with_visitor || count == call.visits, "%zu tasks are cancelled, and %u shown",
	       count, call.visits);
}

/* False if the pool cannot be prepared for it. */
bool shut_down_by_signal(struct pool *pool, bool now)
{
	struct activity call = { .name = "twq_signal_prepare" };

	if (calling(&call, twq_signal_prepare(pool->twq)))
		return false;
	pool->closing = true;
	pool->stopping |= now;
	call.name = "twq_signal_shutdown";
	expect(!calling(&call, twq_signal_shutdown(pool->twq, now)),
	       "a prepared pool ignores a signal");
	return true;
}

void await_termination(struct pool *pool, int64_t timeout)
{
	struct activity call = { .name = "twq_await_termination", .sleeps = true };
	int ret = calling(&call, twq_await_termination(pool->twq, timeout));

	check_pool_wait(&call, pool, ret, timeout);
	expect(ret || pool->state == TWQ_TERMINATED, "twq_await_termination returns early");
}
