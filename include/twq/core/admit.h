/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Admission: whether a task starts a worker, goes into the ring or finds the
 * pool full, and who is next when room appears. All of it needs the pool locked.
 */
#ifndef TWQ_CORE_ADMIT_H
#define TWQ_CORE_ADMIT_H

#include <twq/core/staff.h>

enum twq_verdict {
	TWQ_START_WORKER,
	TWQ_ENQUEUE,
	TWQ_FULL,
};

/* A submitter that sleeps until its task is admitted. It lives on that thread's stack. */
struct twq_ticket {
	struct twq_link link;
	struct twq_line *line;
	struct twq_entry entry;
	struct twq_parker *parker;
	bool is_stuck; /* counted in pool->stuck */
	unsigned int waiting;
	int answer;
};

static bool twq_is_understaffed(const struct twq_pool *pool)
{
	return twq_workers(pool) < pool->config.core || !twq_workers(pool);
}

static bool twq_grows_before_queueing(const struct twq_pool *pool)
{
	return pool->config.growth == TWQ_GROWTH_EAGER && twq_workers(pool) < pool->config.max;
}

/* The first rule that applies wins. @may_start is false once a thread has failed to start. */
static enum twq_verdict twq_admit(const struct twq_pool *pool, bool may_start)
{
	if (may_start && twq_is_understaffed(pool))
		return TWQ_START_WORKER;
	if (twq_spare_workers(pool) > 0)
		return TWQ_ENQUEUE;
	if (may_start && twq_grows_before_queueing(pool))
		return TWQ_START_WORKER;
	if (twq_queued(pool) < pool->config.queue && twq_workers(pool))
		return TWQ_ENQUEUE;
	if (may_start && twq_workers(pool) < pool->config.max)
		return TWQ_START_WORKER;
	return TWQ_FULL;
}

/*
 * Works out how many times in a row twq_admit() would say TWQ_ENQUEUE, so that
 * submitters can count that down under the in-lock alone. Without locking the
 * pool a worker can only take a task, which leaves the number as it is, or come
 * free, which adds one and shows in out.finished.
 */
static void twq_grant_credit(struct twq_pool *pool)
{
	pool->in.open = twq_pool_state(pool) == TWQ_RUNNING && !twq_is_understaffed(pool) &&
			!pool->out.attention;
	pool->in.credit = 0;
	pool->in.seen_finished = pool->out.finished;
	if (pool->in.open)
		pool->in.credit = twq_spare_workers(pool) +
				  (twq_grows_before_queueing(pool) ? 0 : (int)pool->config.queue);
}

/* Needs only the in-lock. */
static inline bool twq_has_credit(struct twq_pool *pool)
{
	unsigned int finished;

	if (likely(pool->in.credit > 0))
		return true;
	if (!pool->in.open)
		return false;
	/* Orders workers' reads of slots before their reuse; pairs with twq_worker_finish(). */
	finished = twq_load_acquire(&pool->out.finished);
	pool->in.credit += (int)(finished - pool->in.seen_finished);
	pool->in.seen_finished = finished;
	return pool->in.credit > 0;
}

/* Needs only the in-lock. */
static inline void twq_enqueue(struct twq_pool *pool, struct twq_entry entry)
{
	struct twq_task *task = twq_entry_task(entry);

	twq_assert_held(&pool->in.lock);
	if (task)
		task->place = TWQ_IN_RING;
	twq_ring_push(&pool->ring, entry);
}

static bool twq_engine_has_room(const struct twq_pool *pool)
{
	return pool->external.count < pool->config.io_depth;
}

static void twq_send_to_engine(struct twq_pool *pool, struct twq_task *task)
{
	task->place = TWQ_IN_OUTBOX;
	twq_list_append(&pool->external.outbox, &task->at.link);
	pool->external.count++;
	pool->external.engine->notify(pool->external.engine);
}

/* Places @entry for a thread other than its submitter; false if there is no room. */
static bool twq_place_from_line(struct twq_pool *pool, enum twq_resource resource, bool may_start,
				struct twq_list *list, struct twq_entry entry)
{
	enum twq_verdict verdict;

	if (resource == TWQ_ENGINE) {
		if (!twq_engine_has_room(pool))
			return false;
		twq_list_remove(list, list->first);
		twq_send_to_engine(pool, twq_entry_task(entry));
		return true;
	}
	/* A task whose new worker fails to start stays in the ring: leave room for it. */
	verdict = twq_admit(pool, may_start && twq_ring_count(&pool->ring) <
						       pool->config.queue + pool->config.max);
	if (verdict == TWQ_FULL)
		return false;
	if (verdict == TWQ_START_WORKER)
		twq_order_worker(pool);
	twq_list_remove(list, list->first);
	twq_enqueue(pool, entry);
	return true;
}

/* Takes a task that cannot be refused. It gets room before any submitter does. */
static void twq_line_up(struct twq_pool *pool, enum twq_resource resource, struct twq_task *task)
{
	task->traits |= TWQ_URGENT;
	task->place = resource == TWQ_ENGINE ? TWQ_IN_ENGINE_LINE : TWQ_IN_WORKER_LINE;
	twq_list_append(&pool->line[resource].urgent, &task->at.link);
}

static struct twq_ticket *twq_first_ticket(const struct twq_line *line)
{
	return container_of(line->blocked.first, struct twq_ticket, link);
}

/* Wakes the submitter of a ticket that has left its line. */
static void twq_answer_ticket(struct twq_pool *pool, struct twq_ticket *ticket, int answer)
{
	if (!answer)
		pool->in.submitted++;
	pool->stuck -= ticket->is_stuck;
	ticket->answer = answer;
	twq_store_release(&ticket->waiting, 0);
	twq_wakeups_add(&pool->wakeups, ticket->parker);
}

static void twq_withdraw_ticket(struct twq_pool *pool, struct twq_ticket *ticket, int answer)
{
	struct twq_task *task = twq_entry_task(ticket->entry);

	if (task)
		task->place = TWQ_IN_TRANSIT;
	twq_list_remove(&ticket->line->blocked, &ticket->link);
	twq_answer_ticket(pool, ticket, answer);
}

static void twq_refuse_line(struct twq_pool *pool, struct twq_line *line, int error)
{
	while (line->blocked.length)
		twq_withdraw_ticket(pool, twq_first_ticket(line), error);
}

static void twq_serve_line(struct twq_pool *pool, enum twq_resource resource, bool may_start)
{
	struct twq_line *line = &pool->line[resource];

	if (twq_pool_state(pool) >= TWQ_STOP)
		return;
	while (line->urgent.length) {
		struct twq_entry entry = twq_entry_of(twq_task_of_link(line->urgent.first));

		if (!twq_place_from_line(pool, resource, may_start, &line->urgent, entry))
			return;
	}
	while (line->blocked.length) {
		struct twq_ticket *ticket = twq_first_ticket(line);

		if (!twq_place_from_line(pool, resource, may_start, &line->blocked, ticket->entry))
			return;
		twq_answer_ticket(pool, ticket, 0);
	}
}

#endif
