/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Delayed and periodic tasks: a holder that keeps a task until its timer fires. */
#ifndef TWQ_CORE_TIMER_SCHEDULE_H
#define TWQ_CORE_TIMER_SCHEDULE_H

#include <twq/core/layers.h>
#include <twq/core/submit/submit.h>

/* In task->flags, beside those of twq_schedule_periodic(): task->timing.missed is set. */
#define TWQ_WAS_PERIODIC (1U << 3)
#define TWQ_PERIODIC_FLAGS (TWQ_FIXED_DELAY | TWQ_CATCH_UP | TWQ_KEEP_GOING)

static bool twq_timer_must_cancel(struct twq_pool *pool, const struct twq_task *task)
{
	if (task->traits & TWQ_REPEATS)
		return !twq_is_running(pool);
	return twq_is_destroying(pool) && !twq_has_passed(task->layer.timing.due_ns);
}

static bool twq_timer_withdraw(struct twq_pool *pool, struct twq_task *task,
			       struct twq_deferred *later __always_unused)
{
	/* A periodic task that was due at a shutdown has come back without a timer. */
	if (task->timer.fire)
		twq_timer_disarm(pool, &task->timer);
	return true;
}

static void twq_task_timer_fired(struct twq_pool *pool, struct twq_timer *timer,
				 struct twq_deferred *later)
{
	struct twq_task *task = container_of(timer, struct twq_task, timer);

	if (timer->node.time < task->layer.timing.due_ns) {
		twq_withdraw(pool, task, TWQ_TASK_EXPIRED, later);
		return;
	}
	/* It stays, for whoever is closing the pool to cancel. */
	if (twq_is_stopped(pool) || twq_timer_must_cancel(pool, task))
		return;
	twq_trace(due, pool, &(struct twq_entry){ .arg = task });
	twq_release(pool, task, later);
}

/* A task has one timer, so a deadline that comes first stands in for the due time. */
static void twq_set_due_time(struct twq_pool *pool, struct twq_task *task, int64_t due)
{
	task->layer.timing.due_ns = due;
	twq_timer_arm(pool, &task->timer, min(due, task->deadline_ns ?: due), twq_task_timer_fired);
}

static int64_t twq_due_time(const struct twq_task *task)
{
	return task->layer.timing.due_ns;
}

static struct twq_task *twq_earliest_task(struct twq_pool *pool)
{
	struct twq_timer *timer = twq_first_timer(pool);

	if (!timer || timer->fire != twq_task_timer_fired)
		return NULL;
	return container_of(timer, struct twq_task, timer);
}

/* A late run stands for every tick that has passed, and keeps the phase. */
static void twq_skip_missed_ticks(struct twq_pool *pool, struct twq_task *task)
{
	int64_t late = twq_now() - task->layer.timing.due_ns, period = task->layer.timing.period_ns;
	uint64_t missed;

	if (late < period || (task->flags & (TWQ_FIXED_DELAY | TWQ_CATCH_UP)))
		return;
	missed = twq_divide(late, period);
	task->layer.timing.due_ns += (int64_t)missed * period;
	task->layer.timing.missed += missed;
	twq_layers_of(pool)->missed_ticks += missed;
}

static const struct twq_holder_ops twq_timer_ops = {
	.kind = TWQ_HOLD_TIME,
	.withdraw = twq_timer_withdraw,
	.must_cancel = twq_timer_must_cancel,
	.due_time = twq_due_time,
	.earliest = twq_earliest_task,
	.starting = twq_skip_missed_ticks,
};

static struct twq_holder twq_timer_holder = { &twq_timer_ops };

static bool twq_periodic_goes_on(const struct twq_task *task, long result)
{
	return result >= 0 || (task->flags & TWQ_KEEP_GOING);
}

static void twq_schedule_next_tick(struct twq_pool *pool, struct twq_task *task)
{
	int64_t from = task->flags & TWQ_FIXED_DELAY ? twq_now() : task->layer.timing.due_ns;

	twq_hold(pool, task, &twq_timer_holder);
	twq_set_due_time(pool, task, twq_time_add(from, task->layer.timing.period_ns));
}

struct twq_due_tasks {
	struct twq_pool *pool;
	struct twq_list list; /* through their timers, which are not armed */
};

static bool twq_note_if_periodic(void *arg, struct twq_entry entry)
{
	struct twq_task *task = twq_entry_task(entry);
	struct twq_due_tasks *due = arg;

	if (task && (task->traits & TWQ_REPEATS)) {
		twq_disarm_deadline(due->pool, task);
		twq_list_append(&due->list, &task->timer.node.link);
	}
	return true;
}

/* A shutdown looks only at held tasks, so periodic ones that are due go back to being held. */
static void twq_recall_periodic_tasks(struct twq_pool *pool, struct twq_deferred *later)
{
	struct twq_due_tasks due = { .pool = pool };

	if (twq_layers_of(pool)->has_periodic_tasks)
		twq_visit_queue(pool, twq_note_if_periodic, &due);
	while (due.list.first) {
		struct twq_task *task =
			container_of(twq_list_pop(&due.list), struct twq_task, timer.node.link);

		twq_unqueue(pool, task, later);
		twq_hold(pool, task, &twq_timer_holder);
	}
}

struct twq_schedule {
	int64_t delay, period; /* a period of 0 means once */
	unsigned int flags;
};

/* @task is in transit, and its pool has a timer thread. */
static void twq_hold_until(struct twq_pool *pool, struct twq_task *task, int64_t due,
			   struct twq_deferred *later)
{
	twq_disarm_deadline(pool, task);
	twq_hold(pool, task, &twq_timer_holder);
	twq_set_due_time(pool, task, due);
	twq_review_late(pool, task, later);
}

static void twq_start_schedule(struct twq_pool *pool, struct twq_task *task,
			       const struct twq_schedule *schedule, struct twq_deferred *later)
{
	task->flags &= ~(TWQ_PERIODIC_FLAGS | TWQ_WAS_PERIODIC);
	if (schedule->period) {
		twq_layers_of(pool)->has_periodic_tasks = true;
		task->traits |= TWQ_REPEATS;
		task->flags |= schedule->flags | TWQ_WAS_PERIODIC;
		task->layer.timing.period_ns = schedule->period;
		task->layer.timing.missed = 0;
	}
	twq_hold_until(pool, task, twq_deadline(schedule->delay), later);
}

static void twq_hold_scheduled(struct twq_pool *pool, const struct twq_options *options,
			       struct twq_task *task, struct twq_deferred *later)
{
	twq_start_schedule(pool, task, options->context, later);
}

static int twq_schedule_as(struct twq_pool *pool, struct twq_task *task, int64_t delay,
			   int64_t period, unsigned int flags)
{
	struct twq_schedule schedule = { delay, period, flags };
	struct twq_options options = {
		.needs_timer = true,
		.delay_ns = delay,
		.hold = twq_hold_scheduled,
		.context = &schedule,
	};

	twq_might_sleep();
	return twq_submit_by(pool, task, &options);
}

int twq_schedule(struct twq_pool *pool, struct twq_task *task, int64_t delay_ns)
{
	return twq_schedule_as(pool, task, delay_ns, 0, 0);
}

int twq_schedule_periodic(struct twq_pool *pool, struct twq_task *task, int64_t delay_ns,
			  int64_t period_ns, unsigned int flags)
{
	if (period_ns <= 0 || (flags & ~TWQ_PERIODIC_FLAGS) || (task && task->type))
		return -EINVAL;
	return twq_schedule_as(pool, task, delay_ns, period_ns, flags);
}

static bool twq_awaits_time(const struct twq_pool *pool, const struct twq_task *task)
{
	twq_assert_locked(pool);
	return task->place == TWQ_HELD && task->holder == &twq_timer_holder && task->timer.fire;
}

static void twq_move_timer(struct twq_pool *pool, struct twq_task *task, int64_t due)
{
	twq_timer_disarm(pool, &task->timer);
	twq_set_due_time(pool, task, due);
}

int twq_task_reschedule(struct twq_task *task, int64_t delay_ns)
{
	int64_t due = twq_deadline(delay_ns);
	struct twq_deferred later;
	struct twq_pool *pool;
	bool waits;

	pool = twq_lock_owner(task, &later);
	if (!pool)
		return -EALREADY;
	later.atomic = TWQ_HAS_ATOMIC_CONTEXT;
	/* A destroy has let it stay because it is due. */
	waits = twq_awaits_time(pool, task) && !twq_is_forked(pool) && !twq_is_destroying(pool);
	if (waits)
		twq_move_timer(pool, task, due);
	twq_commit(pool, &later);
	return waits ? 0 : -EBUSY;
}

int64_t twq_task_delay(struct twq_task *task)
{
	struct twq_deferred later;
	struct twq_pool *pool = twq_lock_owner(task, &later);
	int64_t delay = 0;

	if (!pool)
		return 0;
	if (twq_awaits_time(pool, task))
		delay = task->layer.timing.due_ns - twq_now();
	twq_unlock_pool(pool);
	return delay > 0 ? delay : 0;
}

uint64_t twq_task_missed_ticks(struct twq_task *task)
{
	struct twq_deferred later;
	struct twq_pool *pool = twq_lock_owner(task, &later);
	uint64_t missed = task->flags & TWQ_WAS_PERIODIC ? task->layer.timing.missed : 0;

	if (pool)
		twq_unlock_pool(pool);
	return missed;
}

#endif
