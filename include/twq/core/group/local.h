/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Recursive work in a group would lock the pool twice for each member. So while no worker is free to
 * take them, the members that a member submits wait in its worker's local queue. The worker runs the
 * newest first, and when it has none takes the oldest of another's.
 *
 * No other code knows of this, because whoever locks the pool first closes every local queue. That
 * moves their tasks to the run queue, and leaves the pool as if they had been submitted to it.
 *
 *   twq_open_local_queue()   the running member leaves group->members, but stays in group->in_use,
 *          |                 where it stands for all that run from this queue
 *   push, pop and steal      under the queue's own lock
 *          |
 *   twq_close_local_queue()  the running member and the waiting ones join group->members
 *
 * A task in a local queue is never left waiting while a worker is idle. No queue opens while one
 * sleeps, and a worker locks the pool before it does. Nor does such a task change places with one
 * that no member submitted. No queue opens until those have left the run queue, and since opening
 * revokes the credit, a later submit locks the pool.
 */
#ifndef TWQ_CORE_GROUP_LOCAL_H
#define TWQ_CORE_GROUP_LOCAL_H

#include <twq/core/layers.h>
#include <twq/core/submit/submit.h>

/* This bounds the work of closing one. A binary recursion needs one place for each level. */
#define TWQ_LOCAL_QUEUE_SIZE 64
/* The newest go first only for so long. Then the queue is closed, and the older have their turn. */
#define TWQ_LOCAL_QUEUE_NS TWQ_MSEC
/* A worker reads the clock after 1, 2, 4 and so on tasks, and then once in so many. */
#define TWQ_LOCAL_CLOCK_INTERVAL 64

static inline struct twq_task *twq_task_of_member(struct twq_link *link)
{
	return container_of(link, struct twq_task, member);
}

static inline struct twq_worker *twq_worker_of_queue(struct twq_link *link)
{
	return &container_of(link, struct twq_worker_layers, local.link)->worker;
}

static inline struct twq_local_queue *twq_local_queue_of(struct twq_worker *worker)
{
	return &container_of(worker, struct twq_worker_layers, worker)->local;
}

static inline struct twq_group *twq_group_of_run(const struct twq_run *run)
{
	return container_of(run->observer, struct twq_group, observer);
}

/* Locks the pool, but leaves the local queues open. */
static inline void twq_lock_beside_local_queues(struct twq_pool *pool)
{
	twq_lock(&pool->in_lock);
	twq_lock(&pool->out_lock);
}

/* How many tasks workers have taken. */
static inline unsigned int twq_times_taken(const struct twq_pool *pool)
{
	return twq_times_come_free(pool) + twq_busy_workers(pool);
}

/* Call this before queueing what a member has submitted, and twq_note_own_arrivals() after. */
static void twq_note_other_arrivals(struct twq_pool *pool)
{
	struct twq_local_queues *all = &twq_layers_of(pool)->local;

	/* A new worker may have been given its first task without the queue. */
	if (all->arrivals != twq_queue_arrivals(pool) || all->workers != twq_workers(pool) ||
	    twq_queue_overflows(pool))
		all->others_end = twq_times_taken(pool) + twq_runnable(pool);
	all->arrivals = twq_queue_arrivals(pool);
	all->workers = twq_workers(pool);
}

static inline void twq_note_own_arrivals(struct twq_pool *pool)
{
	twq_layers_of(pool)->local.arrivals = twq_queue_arrivals(pool);
}

/* Whether every task in the run queue was submitted by a member. */
static bool twq_only_members_wait(struct twq_pool *pool)
{
	struct twq_local_queues *all = &twq_layers_of(pool)->local;

	twq_note_other_arrivals(pool);
	if (twq_runnable(pool) && (int)(all->others_end - twq_times_taken(pool)) > 0)
		return false;
	all->others_end = twq_times_taken(pool);
	return !twq_queue_overflows(pool);
}

/* Whether a task needs nothing at its start and its end but a change of state. */
static inline bool twq_is_plain(const struct twq_task *task)
{
	return !task->done && !task->deadline_ns && !task->type;
}

static bool twq_may_open_local_queue(struct twq_pool *pool, struct twq_worker *worker)
{
	struct twq_task *task = twq_entry_task(worker->run.entry);
	struct twq_group *group = twq_group_of_run(&worker->run);

	/* Only a commit arms the check for a stall. */
	if (pool->config.stall_ns && !twq_layers_of(pool)->stall_check.is_under_way)
		return false;
	return twq_is_running(pool) && !twq_workers_need_attention(pool) &&
	       twq_workers(pool) == pool->config.max && twq_spare_workers(pool) <= 0 &&
	       !twq_sleeping_workers(pool) && twq_only_members_wait(pool) && !group->cancelled &&
	       !group->flags && !group->window && !worker->run.hooked && !pool->config.histograms &&
	       !pool->config.ordered && task->observers == &group->observer &&
	       !(task->traits & ~TWQ_URGENT);
}

/* The pool is locked, and the caller is @worker, running a member. */
static bool twq_open_local_queue(struct twq_pool *pool, struct twq_worker *worker)
{
	struct twq_local_queue *local = twq_local_queue_of(worker);

	twq_assert_locked(pool);
	if (!twq_may_open_local_queue(pool, worker))
		return false;
	*local = (struct twq_local_queue){ .is_open = true,
					   .deadline = twq_deadline(TWQ_LOCAL_QUEUE_NS) };
	twq_lock_init(&local->lock);
	twq_list_append(&twq_layers_of(pool)->local.open, &local->link);
	twq_list_remove(&twq_group_of_run(&worker->run)->members,
			&twq_entry_task(worker->run.entry)->member);
	/* However the run ends, even with its thread, the queue is closed first. */
	worker->run.locks_pool = true;
	worker->has_local_queue = true;
	pool->has_local_queues = true;
	twq_revoke_credit(pool);
	return true;
}

/* It needs no commit: nobody sleeps, and the next submit or idle worker brings one. */
static void twq_close_local_queue(struct twq_pool *pool, struct twq_worker *worker)
{
	struct twq_local_queues *all = &twq_layers_of(pool)->local;
	struct twq_group *group = twq_group_of_run(&worker->run);
	struct twq_local_queue *local = twq_local_queue_of(worker);

	twq_assert_locked(pool);
	twq_lock(&local->lock);
	twq_list_append(&group->members, &twq_entry_task(worker->run.entry)->member);
	twq_store(&group->in_use, group->in_use + local->tasks.length);
	all->submitted += local->submitted;
	all->completed += local->completed;
	while (local->tasks.first) {
		struct twq_task *task = twq_task_of_member(twq_list_pop(&local->tasks));

		twq_list_append(&group->members, &task->member);
		task->traits = TWQ_URGENT;
		if (!twq_queue_overflows(pool) && twq_free_places(pool, false) > 0)
			twq_enqueue(pool, twq_entry_of(task));
		else
			twq_add_urgent(pool, twq_run_queue(pool), task);
	}
	local->is_open = false;
	twq_unlock(&local->lock);
	twq_list_remove(&all->open, &local->link);
	pool->has_local_queues = all->open.length;
}

static void twq_close_local_queues(struct twq_pool *pool)
{
	struct twq_list *open = &twq_layers_of(pool)->local.open;

	twq_note_other_arrivals(pool);
	while (open->first)
		twq_close_local_queue(pool, twq_worker_of_queue(open->first));
	twq_note_own_arrivals(pool);
}

static __always_inline bool twq_push_local(struct twq_pool *pool, struct twq_worker *worker,
					   struct twq_task *task)
{
	struct twq_local_queue *local = twq_local_queue_of(worker);
	bool is_taken;

	twq_lock(&local->lock);
	is_taken = local->is_open && local->tasks.length < TWQ_LOCAL_QUEUE_SIZE &&
		   twq_task_claim(task, pool);
	if (is_taken) {
		/* Unlike twq_observe(), this leaves the group's cache line alone. */
		twq_store(&task->observers, worker->run.observer);
		twq_list_append(&local->tasks, &task->member);
		local->submitted++;
		twq_trace(submit, pool, &(struct twq_entry){ .arg = task });
	}
	twq_unlock(&local->lock);
	return is_taken;
}

/* Moves the oldest task of another local queue of the same group to the worker's own. */
static noinline bool twq_steal_local(struct twq_pool *pool, struct twq_worker *worker)
{
	struct twq_list *open = &twq_layers_of(pool)->local.open;
	struct twq_link *stolen = NULL;

	/* The out-lock keeps all the queues open, and other thieves away. */
	twq_lock(&pool->out_lock);
	if (twq_local_queue_of(worker)->is_open && twq_queue_looks_empty(pool)) {
		for (unsigned int left = open->length; left && !stolen; left--) {
			struct twq_worker *victim = twq_worker_of_queue(twq_list_rotate(open));

			if (victim == worker || victim->run.observer != worker->run.observer)
				continue;
			twq_lock(&twq_local_queue_of(victim)->lock);
			stolen = twq_list_pop(&twq_local_queue_of(victim)->tasks);
			twq_unlock(&twq_local_queue_of(victim)->lock);
		}
	}
	if (stolen)
		twq_list_append(&twq_local_queue_of(worker)->tasks, stolen);
	twq_unlock(&pool->out_lock);
	return stolen;
}

/* Ends the worker's task and starts the newest of its local queue, if there is one. */
static __always_inline bool twq_pop_local(struct twq_worker *worker, long result)
{
	struct twq_local_queue *local = twq_local_queue_of(worker);
	struct twq_run *run = &worker->run;
	struct twq_task *ended = twq_entry_task(run->entry), *next;
	struct twq_deferred later;

	twq_lock(&local->lock);
	if (!local->tasks.last) {
		twq_unlock(&local->lock);
		return false;
	}
	next = twq_task_of_member(local->tasks.last);
	twq_list_remove(&local->tasks, &next->member);
	later.wakeups.count = 0;
	twq_store(&ended->observers, NULL);
	twq_task_release(ended, TWQ_TASK_DONE, result, &later);
	local->completed++;
	run->entry = twq_entry_of(next);
	run->is_last = false;
	run->dated = TWQ_ALWAYS_TIME_TASKS;
	if (run->dated)
		run->coarse_start = twq_coarse_now();
	next->place = TWQ_ON_THREAD;
	next->at.run = run;
	twq_task_set_state(next, TWQ_TASK_RUNNING);
	twq_unlock(&local->lock);
	twq_wakeups_deliver(&later.wakeups);
	return true;
}

static inline bool twq_local_time_is_up(struct twq_local_queue *local)
{
	unsigned int count = local->completed;

	return (!(count & (count - 1)) || count % TWQ_LOCAL_CLOCK_INTERVAL == 0) &&
	       twq_has_passed(local->deadline);
}

/* A worker's task has returned. Returns false if it is to be ended in the usual way. */
static bool twq_run_next_local(struct twq_pool *pool, struct twq_worker *worker, long result)
{
	struct twq_local_queue *local = twq_local_queue_of(worker);

	if (likely(result >= 0 && !worker->run.sequel.hold &&
		   twq_is_plain(twq_entry_task(worker->run.entry)) &&
		   !twq_local_time_is_up(local))) {
		if (twq_pop_local(worker, result) ||
		    (twq_steal_local(pool, worker) && twq_pop_local(worker, result)))
			return true;
		/* Its queue is empty, which is no reason to close the others. */
		twq_lock_beside_local_queues(pool);
		if (local->is_open)
			twq_close_local_queue(pool, worker);
		worker->run.locks_pool = false;
		twq_unlock_pool(pool);
	}
	worker->has_local_queue = false;
	return false;
}

/* The calling thread, if its submit of @task to @group is one for a local queue. */
static inline struct twq_worker *twq_local_submitter(const struct twq_group *group,
						     const struct twq_task *task)
{
	struct twq_frame *frame = twq_current_frame();

	if (!twq_active_task(frame) || !frame->worker || frame->run != &frame->worker->run ||
	    frame->run->observer != &group->observer || !twq_is_plain(task))
		return NULL;
	return frame->worker;
}

#endif
