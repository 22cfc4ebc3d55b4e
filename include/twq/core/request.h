/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * A submit that could not be settled under the in-lock alone. These functions
 * need the pool locked, and may unlock it meanwhile.
 */
#ifndef TWQ_CORE_REQUEST_H
#define TWQ_CORE_REQUEST_H

#include <twq/core/resize.h>
#include <twq/core/timekeeper.h>

struct twq_request {
	struct twq_entry entry;
	enum twq_resource resource; /* the task's, from its claim on */
	enum twq_signals signals;
	struct twq_group *group; /* that it joins */
	struct twq_patience *patience; /* if set, it waits for room in place of the policies */
	bool may_not_wait; /* nor run the task */
	bool atomic; /* nor unlock the pool, which all that sleeps or calls back would */
	bool continues; /* work under way: taken however full the pool is, and through a shutdown */
	bool passes_peers; /* I/O to peers starts past io-depth, since silent ones never make room */
	bool is_done; /* it is external, and has @result already */
	long result;
	bool claimed;
	bool start_failed;
};

static inline void twq_join_group(struct twq_group *group, struct twq_task *task)
{
	if (group) {
		twq_store(&task->group, group);
		twq_list_append(&group->members, &task->member);
		twq_store(&group->in_use, group->in_use + 1);
	}
}

static int twq_need_engine(struct twq_pool *pool)
{
	int ret = 0;

	while (!ret && !pool->external.started && twq_pool_state(pool) < TWQ_STOP) {
		twq_step_out(pool);
		twq_mutex_lock(&pool->mutex);
		if (!pool->external.started)
			ret = pool->external.engine->start(pool);
		twq_mutex_unlock(&pool->mutex);
		twq_step_back_in(pool);
	}
	return ret;
}

/* Whether the caller is the done callback of one of @pool's external tasks. */
static inline bool twq_is_continuing_in(const struct twq_pool *pool)
{
	struct twq_frame *frame = twq_current_frame();

	return frame && frame->pool == pool && frame->continuing;
}

/* Whether the caller may add work: the pool is running, or it is being destroyed with the caller's. */
static bool twq_is_open(struct twq_pool *pool)
{
	struct twq_pool *own = twq_current_pool();
	unsigned int hops;

	if (twq_pool_state(pool) != TWQ_SHUTDOWN || !pool->siblings)
		return twq_pool_state(pool) == TWQ_RUNNING;
	if (!own || own == pool || twq_load(&own->siblings) != pool->siblings)
		return false;
	hops = twq_load(&own->hops);
	if (hops)
		twq_store(&pool->hops, min(pool->hops, hops - 1));
	return hops;
}

/* Makes the request's task the pool's. */
static int twq_claim(struct twq_pool *pool, struct twq_request *request)
{
	struct twq_task *task = twq_entry_task(request->entry);
	int ret = 0;

	if (!task || request->claimed)
		return 0;
	if (task->deadline_ns && !request->atomic)
		ret = twq_need_timekeeper(pool);
	if (twq_is_external(task)) {
		ret = ret ?: request->is_done ? 0 : twq_need_engine(pool);
		request->continues |= twq_is_continuing_in(pool);
	}
	if (!twq_task_claim(task, pool))
		return -EBUSY;
	request->claimed = true;
	request->resource = task->resource;
	twq_start_timeout(task, 0);
	twq_arm_deadline(pool, task);
	twq_join_group(request->group, task);
	return ret;
}

static void twq_unclaim(struct twq_pool *pool, struct twq_request *request)
{
	if (request->claimed)
		twq_hand_back(pool, request->entry.arg, TWQ_TASK_NEW, -ECANCELED);
	request->claimed = false;
}

/* Refuses a task that has not been claimed. It becomes new, unless it is pending. */
static int twq_refuse_task(struct twq_pool *pool, struct twq_task *task, int error)
{
	twq_count_refused(pool, twq_entry_of(task), error);
	if (twq_task_claim(task, pool))
		twq_hand_back(pool, task, TWQ_TASK_NEW, -ECANCELED);
	return error;
}

/*
 * Starts a thread on an entry, which bypasses the ring and counts as running from
 * here on. The caller has counted the thread, and on failure takes that back.
 */
static int twq_start_with(struct twq_pool *pool, enum twq_role role, struct twq_entry entry)
{
	struct twq_task *task = twq_entry_task(entry);
	struct twq_start start = { .entry = entry };
	int ret;

	pool->starting++;
	if (task)
		twq_task_set_state(task, TWQ_TASK_RUNNING);
	twq_step_out(pool);
	ret = twq_start_thread(pool, role, &start);
	twq_step_back_in(pool);
	if (ret && task)
		twq_task_set_state(task, TWQ_TASK_QUEUED);
	if (ret)
		pool->starting--;
	else if (start.worker)
		twq_confirm_start(pool, start.worker);
	return ret;
}

static int twq_start_worker_with(struct twq_pool *pool, struct twq_entry entry)
{
	twq_count_worker(pool);
	pool->out.busy++;
	if (!twq_start_with(pool, TWQ_WORKER, entry))
		return 0;
	pool->out.busy--;
	twq_uncount_workers(pool, 1);
	twq_fail_orphans(pool);
	return -ENOMEM;
}

/* The caller cannot start a thread, so the task waits in the ring while another does. */
static int twq_enqueue_for_new_worker(struct twq_pool *pool, struct twq_entry entry)
{
	if (!twq_can_await_new_worker(pool))
		return -EAGAIN;
	twq_order_worker(pool);
	twq_count_taken(pool, entry);
	twq_enqueue(pool, entry);
	return 0;
}

/* Returns -EINPROGRESS if the pool was unlocked and all must be looked at again. */
static int twq_offer_to_workers(struct twq_pool *pool, struct twq_request *request)
{
	bool is_next = twq_line_is_empty(&pool->line[TWQ_WORKERS]);

	switch (is_next ? twq_admit(pool, !request->start_failed) : TWQ_FULL) {
	case TWQ_ENQUEUE:
		twq_count_taken(pool, request->entry);
		twq_enqueue(pool, request->entry);
		return 0;
	case TWQ_START_WORKER:
		if (request->atomic || twq_is_paused(pool))
			return twq_enqueue_for_new_worker(pool, request->entry);
		request->start_failed = twq_start_worker_with(pool, request->entry);
		return request->start_failed ? -EINPROGRESS : 0;
	default:
		if (!twq_workers(pool))
			return -ENOMEM;
		if (!twq_is_unbounded(pool))
			return -EAGAIN;
		return twq_resize_ring(pool, 2 * pool->ring.storage.size) ?: -EINPROGRESS;
	}
}

static int twq_offer_to_engine(struct twq_pool *pool, struct twq_task *task)
{
	if (!twq_line_is_empty(&pool->line[task->resource]) ||
	    !twq_engine_has_room(pool, task->resource))
		return -EAGAIN;
	twq_count_taken(pool, twq_entry_of(task));
	twq_send_to_engine(pool, task);
	return 0;
}

static int twq_offer_once(struct twq_pool *pool, struct twq_request *request)
{
	struct twq_task *task = twq_entry_task(request->entry);
	enum twq_task_status why;

	request->continues |= task && (task->traits & TWQ_URGENT);
	if (!twq_is_open(pool) && (!request->continues || twq_pool_state(pool) > TWQ_SHUTDOWN))
		return -ESHUTDOWN;
	/* A destroy lets no peer be heard, or one that kept talking would keep the pool alive. */
	if (pool->destroying && request->resource != TWQ_WORKERS &&
	    pool->external.engine->is_endless(task)) {
		if (twq_is_continuing_in(pool) && twq_current_frame()->was_cancelled)
			return -ESHUTDOWN;
		request->is_done = true;
		request->result = -ECANCELED;
	}
	if (request->group && request->group->cancelled)
		return -ECANCELED;
	why = task && !request->atomic ? twq_reason_not_to_run(pool, task) : TWQ_TASK_NEW;
	if (why || request->continues || request->is_done ||
	    (request->passes_peers && request->resource >= TWQ_PEER)) {
		twq_count_taken(pool, request->entry);
		if (why)
			twq_drop(pool, request->entry, why, NULL);
		else if (request->is_done)
			twq_continue(pool, task, request->result);
		else
			twq_line_up(pool, request->resource, task);
		return 0;
	}
	/* Any room goes to those who already wait. */
	twq_serve_line(pool, request->resource, !request->start_failed);
	if (request->resource != TWQ_WORKERS)
		return twq_offer_to_engine(pool, task);
	return twq_offer_to_workers(pool, request);
}

/* Admission up to the policies: returns as a submit does, with -EAGAIN if the pool is full. */
static int twq_offer(struct twq_pool *pool, struct twq_request *request)
{
	int ret = twq_claim(pool, request);

	if (ret)
		return ret;
	do {
		ret = twq_offer_once(pool, request);
	} while (ret == -EINPROGRESS);
	return ret;
}

#endif
