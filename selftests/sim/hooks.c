// SPDX-License-Identifier: GPL-2.0 OR MIT
/* A pool's hooks, which check when they are called and then let the program act. */
#include "model.h"

static void run_hook(struct pool *pool, const char *name, struct job *job)
{
	struct activity callback = { .kind = IN_CALLBACK, .name = name, .job = job, .pool = pool };

	enter(&callback);
	expect(pool->state != TWQ_TERMINATED, "%s is called after termination", name);
	sim_step("a hook");
	if (pool->in_hook && pool->twq)
		pool->in_hook(pool);
	leave(&callback);
}

static void hook_on_drop(void *pool, twq_fn fn, void *arg, enum twq_task_status why)
{
	struct job *job = arg;

	expect(!job->task, "on_drop is called for job %u, which has a future", job->id);
	job_dropped(job, why);
	run_hook(pool, "on_drop", job);
}

void visit(void *pool, twq_fn fn, void *arg, struct twq_task *task)
{
	struct activity *call = sim.self->activity;
	struct job *job = arg;

	expect(task == job->task && (!task || job->state == TWQ_TASK_QUEUED),
	       "the visitor is shown job %u, which is not queued", job->id);
	if (job_keeps_its_turn(job) && job->life.placed) {
		expect(job->life.placed > call->latest_visited,
		       "job %u is handed back out of order", job->id);
		call->latest_visited = max(call->latest_visited, job->life.offered);
	}
	call->visits++;
	if (!task)
		job_dropped(job, TWQ_TASK_CANCELLED);
	run_hook(pool, "the visitor", job);
}

static void hook_on_error(void *pool, twq_fn fn, void *arg, long error)
{
	struct job *job = arg;

	expect(error < 0 && error == job->returned && (!job->task || job->life.period),
	       "on_error is called for job %u without cause", job->id);
	run_hook(pool, "on_error", job);
}

static int hook_on_reject(void *context, struct twq_pool *twq, twq_fn fn, void *job,
			  struct twq_task *task)
{
	struct activity *call = sim.self->activity;
	uint64_t bit = BIT(((struct job *)job)->id);
	struct pool *pool = context;
	int verdict;

	expect(!(call->claimed & bit), "on_reject gets a task that is pending");
	((struct job *)job)->was_given_back = true;
	run_hook(pool, "on_reject", job);
	verdict = pool->on_reject();
	if (verdict <= 0 && verdict != -EAGAIN)
		call->diverted |= bit;
	sim_note("on_reject returns %s", answer_name(verdict));
	return verdict;
}

static void hook_before_task(void *pool, twq_fn fn, void *job)
{
	((struct pool *)pool)->hooked_tasks++;
}

static void hook_after_task(void *pool, twq_fn fn, void *job, long result)
{
	expect(((struct pool *)pool)->hooked_tasks-- && result == ((struct job *)job)->returned,
	       "after_task does not match the run");
}

static void hook_worker_start(void *pool)
{
	((struct pool *)pool)->hooked_workers++;
	expect(twq_current_worker() && !*twq_worker_data(), "worker_start is not on a new worker");
	*twq_worker_data() = sim.self;
	run_hook(pool, "worker_start", NULL);
}

static void hook_worker_exit(void *pool)
{
	expect(*twq_worker_data() == sim.self, "worker_exit is not on a worker that started");
	run_hook(pool, "worker_exit", NULL);
	((struct pool *)pool)->hooked_workers--;
}

static void hook_on_shutdown(void *pool)
{
	expect(!((struct pool *)pool)->shutdown_hooks++, "on_shutdown is called twice");
	run_hook(pool, "on_shutdown", NULL);
}

static void hook_terminated(void *context)
{
	struct pool *pool = context;

	expect(!pool->hooked_workers && !pool->running, "terminated is called too early");
	run_hook(pool, "terminated", NULL);
	expect(!pool->terminated_hooks++, "terminated is called twice");
}

static void hook_log(void *pool, const char *name, const char *line)
{
	run_hook(pool, "log", NULL);
}

struct twq_hooks hooks_of(struct pool *pool)
{
	return (struct twq_hooks){
		.context = pool,
		.on_drop = pool->hooks & ON_DROP ? hook_on_drop : NULL,
		.on_error = pool->hooks & ON_ERROR ? hook_on_error : NULL,
		.on_reject = hook_on_reject,
		.before_task = pool->hooks & AROUND_TASK ? hook_before_task : NULL,
		.after_task = pool->hooks & AROUND_TASK ? hook_after_task : NULL,
		.start_thread = pool->hooks & START_THREAD ? shell_start_thread : NULL,
		.worker_start = pool->hooks & AROUND_WORKER ? hook_worker_start : NULL,
		.worker_exit = pool->hooks & AROUND_WORKER ? hook_worker_exit : NULL,
		.on_shutdown = pool->hooks & ON_SHUTDOWN ? hook_on_shutdown : NULL,
		.terminated = pool->hooks & TERMINATED ? hook_terminated : NULL,
		.log = pool->hooks & LOG ? hook_log : NULL,
	};
}
