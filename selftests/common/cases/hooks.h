/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The hooks that a pool calls as its workers and tasks come and go. */
#include "rig.h"

static void note_drop(void *context __always_unused, twq_fn fn, void *arg, enum twq_task_status why)
{
	struct probe *probe = arg;

	probe->seen = fn == probe_run ? (int)why : -1;
	atomic_inc(&probe->drops);
}

static void note_error(void *context, twq_fn fn __always_unused, void *arg, long error)
{
	((struct probe *)arg)->seen = (int)error;
	atomic_inc((atomic_t *)context);
}

static void on_drop_gets_what_never_runs(struct rig *rig)
{
	rig->config.hooks.on_drop = note_drop;
	make_pool(rig, "core=1 max=1 queue=1 policy=discard-oldest");
	hold_worker(rig, 10);
	CHECK_EQ(execute(rig, 0), 0);
	CHECK_EQ(execute(rig, 1), 0);
	CHECK_EQ(rig->probe[0].seen, TWQ_TASK_DISCARDED);
	CHECK_EQ(twq_shutdown_now(rig->pool, NULL, NULL), 1);
	CHECK_EQ(rig->probe[1].seen, TWQ_TASK_CANCELLED);
	CHECK_EQ(execute(rig, 2), -ESHUTDOWN);
	for (int i = 0; i < 3; i++)
		CHECK_EQ(atomic_read(&rig->probe[i].drops), i < 2);
}

static void on_error_gets_failures_that_have_no_future(struct rig *rig)
{
	rig->config.hooks.on_error = note_error;
	rig->config.hooks.context = &rig->count[0];
	make_pool(rig, "core=1 max=1");
	rig->probe[0].result = -EIO;
	rig->probe[1].result = -EPIPE;
	CHECK_EQ(execute(rig, 0), 0);
	CHECK_EQ(submit(rig, 1), 0);
	await_task(rig, 1);
	CHECK_EQ(rig->probe[0].seen, -EIO);
	CHECK_EQ(atomic_read(&rig->count[0]), 1);
	CHECK_EQ(stats(rig)->failed, 2);
}

static void note_event(struct rig *rig, char event)
{
	rig->text[atomic_inc_return(&rig->count[0]) - 1] = event;
}

static void note_start(void *context)
{
	*twq_worker_data() = context;
	note_event(context, '(');
}

static void note_exit(void *context)
{
	note_event(context, *twq_worker_data() == context ? ')' : '?');
}

static void note_before(void *context, twq_fn fn, void *arg)
{
	note_event(context,
		   fn == probe_run && !atomic_read(&((struct probe *)arg)->runs) ? '<' : '?');
}

static void note_after(void *context, twq_fn fn __always_unused, void *arg, long result)
{
	note_event(context, result == ((struct probe *)arg)->result ? '>' : '?');
}

static void note_shutdown(void *context)
{
	note_event(context, twq_pool_state(twq_current_pool()) == TWQ_SHUTDOWN ? 'S' : '?');
}

static void note_termination(void *context)
{
	note_event(context, 'T');
}

static void hooks_fire_once_and_in_order(struct rig *rig)
{
	rig->config.hooks = (struct twq_hooks){
		.context = rig,
		.worker_start = note_start,
		.worker_exit = note_exit,
		.before_task = note_before,
		.after_task = note_after,
		.on_shutdown = note_shutdown,
		.terminated = note_termination,
	};
	make_pool(rig, "core=1 max=1");
	rig->probe[0].result = 5;
	hold_worker(rig, 0);
	CHECK_EQ(execute(rig, 1), 0);
	twq_shutdown(rig->pool);
	twq_shutdown(rig->pool);
	open_gate(rig, 0);
	destroy_pool(rig);
	CHECK_EQ(strlen(rig->text), 8);
	CHECK_CONTAINS(rig->text, "(<S><>)T");
}

static void failures_go_to_the_log_hook(struct rig *rig)
{
	rig->config.hooks.log = keep_log;
	rig->config.hooks.context = rig;
	make_pool(rig, "");
	rig->probe[0].result = -EIO;
	CHECK_EQ(execute(rig, 0), 0);
	destroy_pool(rig);
	CHECK_CONTAINS(rig->text, "failed with error -5");
}

/* clang-format off */
#define HOOKS_CASES(CASE) \
	CASE(on_drop_gets_what_never_runs) \
	CASE(on_error_gets_failures_that_have_no_future) \
	CASE(hooks_fire_once_and_in_order) \
	CASE(failures_go_to_the_log_hook)
/* clang-format on */
