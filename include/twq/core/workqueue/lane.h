/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * A queue's items in one shard. All of this needs the shard's lock.
 *
 *             twq_delay_item()            twq_append_item()          twq_activate_item()
 *   idle ------------------------> delayed ---------------> waiting -------------------> active
 *     ^                               |                        |                           |
 *     +------ twq_cancel_item() ------+------------------------+---- twq_start_item() -----+
 *
 * An item stops being pending when it starts, but its run stays active until the function returns.
 *
 * An item that comes behind others changes nothing else, so a lane that has some is open: it takes
 * more under the in-lock alone, and a flood does not fight its runners for the shard's lock. They
 * are gathered before the last waiting item leaves, so only a lane without any has none waiting.
 *
 * To flush a queue is to raise its generation, and wait for the items of earlier ones. Items wait
 * in the order of their generations, so only the first of those needs looking at.
 */
#ifndef TWQ_CORE_WORKQUEUE_LANE_H
#define TWQ_CORE_WORKQUEUE_LANE_H

#include <twq/core/workqueue/id.h>
#include <twq/core/workqueue/shard.h>

/* NULL if the queue has no lane in @shard. */
static inline struct twq_work_lane *twq_find_lane(struct twq_shard *shard,
						  struct twq_workqueue_struct *wq)
{
	unsigned int index = shard->group - wq->first_group;

	if (shard->group < wq->first_group)
		index += twq_workqueues.groups;
	return index < wq->lane_count && wq->lanes[index].shard == shard ? &wq->lanes[index] : NULL;
}

static inline struct twq_work_lane *twq_lane_of_ready_link(struct twq_link *link)
{
	return container_of(link, struct twq_work_lane, ready_link);
}

/*
 * This is done under the shard's lock, since only that keeps the queue from being destroyed. So it
 * must start no thread, as a submit would if an item had ended the rescuer's.
 */
static noinline void twq_call_rescuer(struct twq_workqueue_struct *wq)
{
	struct twq_entry entry = { wq->rescue, wq };
	struct twq_pool *pool = wq->rescuer;
	struct twq_deferred later;

	twq_begin(pool, &later);
	later.may_not_start = true;
	if (twq_workers(pool) && !twq_queue_length(pool)) {
		twq_count_taken(pool, entry);
		twq_enqueue(pool, entry);
	}
	twq_commit(pool, &later);
}

/* Moves the incoming items to the end of those that wait. It closes the lane if that has none. */
static noinline void twq_gather_items(struct twq_work_lane *lane, bool closes)
{
	twq_assert_held(&lane->shard->lock);
	twq_lock(&lane->shard->in_lock);
	lane->queued += lane->incoming.length;
	twq_list_splice(&lane->waiting, &lane->incoming);
	twq_store(&lane->arrivals, 0);
	if (closes || !lane->waiting.first)
		twq_store(&lane->is_open, false);
	twq_unlock(&lane->shard->in_lock);
}

/* Follows any change to what a lane has waiting or active, or to its limits. */
static inline void twq_update_lane(struct twq_work_lane *lane)
{
	bool is_ready;

	twq_assert_held(&lane->shard->lock);
	if (!lane->waiting.first && twq_load(&lane->is_open))
		twq_gather_items(lane, false);
	is_ready = lane->waiting.first && lane->active.length < lane->limit &&
		   (!lane->is_frozen || lane->starts_left);
	twq_store(&lane->backlog, lane->waiting.length);
	if (is_ready == lane->is_ready)
		return;
	lane->is_ready = is_ready;
	if (!is_ready) {
		twq_list_remove(&lane->shard->ready, &lane->ready_link);
		return;
	}
	twq_list_append(&lane->shard->ready, &lane->ready_link);
	if (unlikely(lane->needs_rescue))
		twq_call_rescuer(lane->wq);
}

/* An item keeps only the low bits of its generation, which is never far behind @now. */
static inline unsigned int twq_generations_since(unsigned int low, unsigned int now)
{
	return (now - low) & TWQ_WORK_COUNT_MASK;
}

/* Whether any item of @generation, or of an earlier one, is waiting or active. */
static bool twq_lane_has_work_of(const struct twq_work_lane *lane, unsigned int generation)
{
	unsigned int now = twq_load(&lane->wq->generation), age = now - generation;

	twq_for_each(link, &lane->active) {
		const struct twq_work_run *run = container_of(link, struct twq_work_run, link);

		if (twq_generations_since(run->generation, now) >= age)
			return true;
	}
	return lane->waiting.first &&
	       twq_generations_since(twq_work_count(twq_work_of_link(lane->waiting.first)), now) >=
		       age;
}

static inline struct twq_flusher *twq_flusher_of_link(struct twq_link *link)
{
	return container_of(link, struct twq_flusher, link);
}

static void twq_release_flusher(struct twq_list *list, struct twq_flusher *flusher,
				struct twq_wakeups *wakeups)
{
	twq_list_remove(list, &flusher->link);
	/* Pairs with twq_flusher_waits(). The flusher may be gone from here on. */
	twq_store_release(&flusher->is_waiting, false);
	twq_wake_waiters(flusher, wakeups);
}

static noinline void twq_release_lane_flushers(struct twq_work_lane *lane,
					       struct twq_wakeups *wakeups)
{
	while (lane->flushers.first) {
		struct twq_flusher *flusher = twq_flusher_of_link(lane->flushers.first);

		if (twq_lane_has_work_of(lane, flusher->generation))
			break;
		twq_release_flusher(&lane->flushers, flusher, wakeups);
	}
}

/* Those who wait for @work in @from wait for it in @to instead, or no longer if that is NULL. */
static noinline void twq_move_flushers(struct twq_shard *shard, const struct twq_work_struct *work,
				       const struct twq_runner *from, struct twq_runner *to,
				       struct twq_wakeups *wakeups)
{
	for (struct twq_link *link = shard->flushers.first; link;) {
		struct twq_flusher *flusher = twq_flusher_of_link(link);

		link = link->next;
		if (flusher->work != work || flusher->runner != from)
			continue;
		flusher->runner = to;
		if (to)
			to->is_flushed = true;
		else
			twq_release_flusher(&shard->flushers, flusher, wakeups);
	}
}

/* Follows an item's leaving a lane, for whatever reason. */
static inline void twq_item_left(struct twq_work_lane *lane, struct twq_wakeups *wakeups)
{
	twq_update_lane(lane);
	if (unlikely(lane->flushers.first))
		twq_release_lane_flushers(lane, wakeups);
}

/* Ends one queueing of an item. Its flushers go on to wait for @runner, if there is one. */
static __always_inline void twq_end_queueing(struct twq_work_lane *lane,
					     struct twq_work_struct *work,
					     struct twq_runner *runner, struct twq_wakeups *wakeups)
{
	struct twq_workqueue_struct *wq = lane->wq;
	unsigned int state = twq_work_state(work);

	if (unlikely(state & TWQ_WORK_FLUSHED))
		twq_move_flushers(lane->shard, work, NULL, runner, wakeups);
	if (unlikely(state & TWQ_WORK_BOUNDED)) {
		twq_atomic_add(&wq->bounded, -1);
		twq_wake_oldest(&wq->bounded, 1, wakeups);
	}
}

/* Takes the first item of a ready lane, and notes it in @run. The item is still pending. */
static __always_inline void twq_activate_item(struct twq_work_lane *lane, struct twq_work_run *run)
{
	struct twq_work_struct *work = twq_work_of_link(twq_list_pop(&lane->waiting));

	run->lane = lane;
	run->work = work;
	run->func = work->func;
	run->generation = twq_work_count(work);
	twq_list_append(&lane->active, &run->link);
	lane->starts_left -= lane->is_frozen;
	twq_update_lane(lane);
}

static inline void twq_deactivate_run(struct twq_work_run *run, struct twq_wakeups *wakeups)
{
	struct twq_work_lane *lane = run->lane;

	twq_list_remove(&lane->active, &run->link);
	run->lane = NULL;
	twq_item_left(lane, wakeups);
}

/* Puts an item that is active, but has not started, back among the first of its lane. */
static noinline void twq_requeue_run(struct twq_work_run *run)
{
	struct twq_work_lane *lane = run->lane;
	unsigned int now = twq_load(&lane->wq->generation);
	struct twq_list *waiting = &lane->waiting, first = {};

	twq_list_remove(&lane->active, &run->link);
	while (waiting->first &&
	       twq_generations_since(twq_work_count(twq_work_of_link(waiting->first)), now) >
		       twq_generations_since(run->generation, now))
		twq_list_append(&first, twq_list_pop(waiting));
	twq_list_append(&first, &run->work->link);
	twq_list_splice(&first, waiting);
	*waiting = first;
	lane->starts_left += lane->is_frozen;
	run->lane = NULL;
	twq_update_lane(lane);
}

/* @flags may have TWQ_WORK_BOUNDED. */
static __always_inline void twq_append_item(struct twq_work_lane *lane,
					    struct twq_work_struct *work, unsigned int flags)
{
	struct twq_shard *shard = lane->shard;

	/* Otherwise an incoming item could be of an earlier generation than this one. */
	if (twq_load(&lane->is_open))
		twq_gather_items(lane, true);
	twq_set_work_state(work, shard, TWQ_WORK_PENDING | flags, twq_load(&lane->wq->generation));
	twq_list_append(&lane->waiting, &work->link);
	/* Pairs with twq_join_backlog(), which must not read an earlier generation either. */
	if (lane->waiting.length > 1)
		twq_store_release(&lane->is_open, true);
	twq_update_lane(lane);
	/* If nothing else could start, a worker need not wake to find that this item is running. */
	if (lane->waiting.length == 1 && lane->is_ready && shard->ready.length == 1 &&
	    !shard->is_softirq) {
		struct twq_runner *runner = twq_runner_of(shard, work);

		if (runner)
			twq_activate_item(lane, runner->next);
	}
}

/* Queues an idle item in an open lane, without the shard's lock. Returns false if it cannot. */
static __always_inline bool twq_join_backlog(struct twq_work_lane *lane,
					     struct twq_work_struct *work)
{
	struct twq_shard *shard = lane->shard;
	unsigned int state = twq_work_state(work), place = shard->index << TWQ_WORK_SHARD_SHIFT;
	bool joins;

	if (!twq_load(&lane->is_open) || (state && state != (place | TWQ_WORK_UNCLAIMED)))
		return false;
	twq_lock(&shard->in_lock);
	/* Pairs with twq_append_item(). */
	joins = twq_load_acquire(&lane->is_open) &&
		twq_atomic_cas(&work->state, state,
			       twq_load(&lane->wq->generation) << TWQ_WORK_COUNT_SHIFT | place |
				       TWQ_WORK_PENDING) == state;
	if (joins) {
		work->queue_id = lane->wq->id;
		twq_list_append(&lane->incoming, &work->link);
		twq_store(&lane->arrivals, lane->incoming.length);
	}
	twq_unlock(&shard->in_lock);
	return joins;
}

static inline void twq_delay_item(struct twq_work_lane *lane, struct twq_work_struct *work,
				  int64_t time)
{
	struct twq_shard *shard = lane->shard;

	twq_set_work_state(work, shard, TWQ_WORK_PENDING | TWQ_WORK_DELAYED, 0);
	twq_list_append(&lane->delayed, &work->link);
	twq_heap_insert(&shard->delayed, &twq_to_delayed_work(work)->node, time);
	twq_set_shard_alarm(shard, twq_heap_first_time(&shard->delayed));
}

static inline void twq_remove_delayed(struct twq_work_lane *lane, struct twq_work_struct *work)
{
	twq_list_remove(&lane->delayed, &work->link);
	twq_heap_remove(&lane->shard->delayed, &twq_to_delayed_work(work)->node);
}

static inline struct twq_work_lane *twq_lane_of_pending(struct twq_shard *shard,
							const struct twq_work_struct *work)
{
	/* An item that is joining a backlog has its id once the in-lock is free. */
	if (!(twq_work_state(work) & TWQ_WORK_DELAYED)) {
		twq_lock(&shard->in_lock);
		twq_unlock(&shard->in_lock);
	}
	return twq_find_lane(shard, twq_slot_of_id(work->queue_id)->wq);
}

static void twq_end_delay(struct twq_shard *shard, struct twq_work_struct *work)
{
	struct twq_work_lane *lane = twq_lane_of_pending(shard, work);

	twq_remove_delayed(lane, work);
	twq_append_item(lane, work, 0);
}

/* Takes a pending item from wherever it is. It looks pending until the caller sets its state. */
static inline void twq_withdraw_item(struct twq_shard *shard, struct twq_work_struct *work,
				     struct twq_wakeups *wakeups)
{
	bool is_delayed = twq_work_state(work) & TWQ_WORK_DELAYED;
	struct twq_runner *runner = is_delayed ? NULL : twq_runner_of(shard, work);
	struct twq_work_lane *lane = twq_lane_of_pending(shard, work);

	lane->cancelled++;
	if (is_delayed) {
		twq_remove_delayed(lane, work);
	} else if (runner && runner->next->lane) {
		twq_deactivate_run(runner->next, wakeups);
	} else {
		twq_gather_items(lane, false);
		twq_list_remove(&lane->waiting, &work->link);
		twq_item_left(lane, wakeups);
	}
	twq_end_queueing(lane, work, runner, wakeups);
}

static inline void twq_cancel_item(struct twq_shard *shard, struct twq_work_struct *work,
				   struct twq_wakeups *wakeups)
{
	twq_withdraw_item(shard, work, wakeups);
	twq_set_work_state(work, shard, 0, 0);
}

#endif
