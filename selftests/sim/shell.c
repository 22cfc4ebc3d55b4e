// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The simulator's one instance of the core, with the entry points that the real shells add. */
#include "port.h"

#include <twq/core/core.h>

#include "engine.h"
#include "latch.h"
#include "process.h"
#include "workqueue_port.h"

void shell_freeze(struct twq_pool *pool, int stage)
{
	twq_pool_freeze(pool, stage);
}

int shell_start_workqueues(void)
{
	return twq_workqueues_start();
}

void shell_end_workqueues(void)
{
	twq_workqueues_exit();
}

bool shell_freeze_workqueues(bool is_frozen)
{
	return twq_workqueues_freeze(is_frozen);
}

static int twq_shell_check(struct twq_pool *pool, const struct twq_config *config,
			   struct twq_error *error)
{
	return config->io == TWQ_IO_URING && sim_fault("opening a ring") ? -EPERM : 0;
}

static void twq_shell_add(struct twq_pool *pool)
{
}

static bool twq_shell_name_job(struct twq_pool *pool, const struct twq_task_info *task, char *name,
			       size_t size)
{
	return false;
}

static void twq_shell_remove(struct twq_pool *pool)
{
	engine_destroy(pool);
	model_unpublish(pool);
}

void shell_init(void)
{
	twq_core_init();
	twq_workqueues_init();
}

/* Leaves nothing of one run that could change the next. */
void shell_reset(void)
{
	twq_for_each_registered(link)
		sim_fail("leak: a pool is still registered");
	twq_registry.last_number = 0;
}

static void run_thread(void *thread)
{
	((struct twq_thread *)thread)->main(thread);
}

int shell_start_thread(void *context, const char *name, struct twq_thread *thread)
{
	if (sim_fault("starting a thread"))
		return -EAGAIN;
	sim_spawn(strcmp(name, "timer") ? "worker" : "timer", run_thread, thread);
	sim_at(sim_step("going on after starting a thread"));
	return 0;
}

int twq_submit_atomic(struct twq_pool *pool, struct twq_task *task)
{
	return twq_submit_as(pool, task, &(struct twq_options){ .atomic = true });
}

int twq_task_cancel_atomic(struct twq_task *task)
{
	return twq_cancel_without_sleeping(task);
}

int twq_submit_interruptible(struct twq_pool *pool, struct twq_task *task)
{
	return twq_submit_as(pool, task, &(struct twq_options){ .signals = TWQ_INTERRUPTIBLE });
}

static struct latch latches[2];

void shell_add_latch(unsigned int id, struct twq_pool *pool)
{
	latch_init(&latches[id], pool);
}

int shell_submit_to_latch(unsigned int id, struct twq_task *task)
{
	return latch_submit(&latches[id], task);
}

void shell_open_latch(unsigned int id)
{
	latch_open(&latches[id]);
}

bool shell_is_held(const struct twq_task *task)
{
	return task->place == TWQ_HELD;
}

bool shell_has_local_queues(const struct twq_pool *pool)
{
	return pool->has_local_queues;
}

bool shell_has_sleeping_worker(const struct twq_pool *pool)
{
	return twq_sleeping_workers(pool);
}

bool shell_is_in_transit(const struct twq_task *task)
{
	return task->place == TWQ_IN_TRANSIT;
}

bool shell_has_outcome(const struct twq_task *task)
{
	return task->outcome;
}

bool shell_has_no_place(struct twq_group *group, struct twq_lane *lane)
{
	return (group && twq_group_refusal(group) == -EAGAIN) || (lane && twq_lane_is_full(lane));
}

bool shell_awaits_inputs(const struct twq_task *task)
{
	return shell_is_held(task) && task->holder->ops->withdraw == twq_dependency_withdraw;
}

bool shell_recruit(struct twq_pool *pool, struct twq_task *task)
{
	struct twq_deferred later;
	bool is_taken;

	twq_begin(pool, &later);
	is_taken = twq_recruit(pool, task, &later);
	twq_commit(pool, &later);
	return is_taken;
}

int twq_task_wait_interruptible(struct twq_task *task, int64_t timeout_ns)
{
	return twq_task_wait_as(task, timeout_ns, TWQ_INTERRUPTIBLE);
}

bool shell_peek(const char *name, bool after, struct twq_stats *stats)
{
	struct twq_pool *pool = twq_registry_get(name, after);

	if (!pool)
		return false;
	twq_pool_stats(pool, stats);
	twq_pool_put(pool);
	return true;
}
