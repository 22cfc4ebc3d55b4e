/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Waiting for an item. */
#ifndef TWQ_CORE_WORKQUEUE_FLUSH_H
#define TWQ_CORE_WORKQUEUE_FLUSH_H

#include <twq/core/workqueue/run.h>

/* For a mistake of the caller's. @wq may be NULL. */
static __cold void twq_log_misuse(const struct twq_workqueue_struct *wq, const char *line)
{
	twq_log(wq ? wq->name : "workqueue", line);
}

static bool twq_flusher_waits(void *flusher)
{
	/* Pairs with twq_release_flusher(), and so shows what the items did. */
	return twq_load_acquire(&((struct twq_flusher *)flusher)->is_waiting);
}

static void twq_add_flusher(struct twq_list *list, struct twq_flusher *flusher)
{
	flusher->is_waiting = true;
	twq_list_append(list, &flusher->link);
}

static void twq_await_flush(struct twq_flusher *flusher)
{
	if (twq_flusher_waits(flusher))
		twq_wait_on(flusher, twq_flusher_waits,
			    &(struct twq_wait){ .deadline = TWQ_FOREVER, .signals = TWQ_WATCHED });
}

/*
 * Unlocks the shard, and waits until the item has run if it is queued, or else until its function
 * has returned. It does not touch the item meanwhile. Returns whether there was anything to wait for.
 */
static bool twq_commit_and_flush(struct twq_shard *shard, struct twq_work_struct *work,
				 bool may_spin, struct twq_wakeups *wakeups)
{
	struct twq_runner *runner = twq_runner_of(shard, work);
	struct twq_flusher flusher = { .work = work };
	bool is_queued = twq_work_is_queued(work);

	if (!runner && !is_queued) {
		twq_commit_shard(shard, wakeups);
		return false;
	}
	if (runner && runner == twq_current_runner()) {
		twq_commit_shard(shard, wakeups);
		twq_log_misuse(NULL, "a work item cannot wait for itself");
		return false;
	}
	if (is_queued) {
		twq_store(&work->state, twq_work_state(work) | TWQ_WORK_FLUSHED);
	} else {
		flusher.runner = runner;
		runner->is_flushed = true;
	}
	twq_add_flusher(&shard->flushers, &flusher);
	twq_commit_shard(shard, wakeups);
	while (may_spin && shard->is_softirq && twq_flusher_waits(&flusher))
		twq_shell_await_softirq();
	twq_await_flush(&flusher);
	return true;
}

/* Tells the shell's checks of a wait for the item, whether or not there is one this time. */
static inline void twq_may_wait_for(struct twq_work_struct *work)
{
	struct twq_shard *shard = twq_shard_of(work);

	/* An item that was never queued may be meant for a soft interrupt. */
	if (shard && !shard->is_softirq) {
		twq_might_sleep();
		twq_shell_wait_for_work(work);
	}
}

/* The caller's own queue, if the item waits there and may need the thread that the caller has. */
static struct twq_workqueue_struct *twq_queue_held_up(struct twq_shard *shard,
						      struct twq_work_struct *work)
{
	struct twq_workqueue_struct *wq;

	if (!twq_work_is_queued(work))
		return NULL;
	wq = twq_lane_of_pending(shard, work)->wq;
	if (!wq->is_ordered && !(wq->flags & TWQ_WQ_MEM_RECLAIM))
		return NULL;
	return twq_is_item_of(wq) ? wq : NULL;
}

static bool twq_flush_item(struct twq_work_struct *work, bool ends_delay)
{
	struct twq_workqueue_struct *own;
	struct twq_wakeups wakeups = {};
	struct twq_shard *shard;
	bool has_waited = false;

	twq_might_sleep();
	twq_may_wait_for(work);
	shard = twq_lock_work(work);
	if (!shard)
		return false;
	if (ends_delay && (twq_work_state(work) & TWQ_WORK_DELAYED))
		twq_end_delay(shard, work);
	own = twq_queue_held_up(shard, work);
	if (own && own->is_ordered) {
		twq_commit_shard(shard, &wakeups);
		twq_log_misuse(own,
			       "a work item cannot wait for one behind it in an ordered queue");
	} else {
		has_waited = twq_commit_and_flush(shard, work, false, &wakeups);
	}
	if (own)
		twq_shell_wait_for_workqueue(own);
	return has_waited;
}

bool twq_flush_work(struct twq_work_struct *work)
{
	return twq_flush_item(work, false);
}

bool twq_flush_delayed_work(struct twq_delayed_work *dwork)
{
	return twq_flush_item(&dwork->work, true);
}

#endif
