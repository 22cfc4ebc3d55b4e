/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Runners: on a shared worker, on a queue's own thread, and in a soft interrupt. */
#ifndef TWQ_CORE_WORKQUEUE_RUN_H
#define TWQ_CORE_WORKQUEUE_RUN_H

#include <twq/core/inspect/current.h>
#include <twq/core/workqueue/lane.h>

/* After so many items a soft interrupt lets others have their turn. */
#define TWQ_ITEMS_PER_SOFTIRQ 64

/* It marks a runner's frame. That has no pool, so a work function never sees the shared one. */
static struct twq_run twq_runner_mark;

static struct twq_runner *twq_current_runner(void)
{
	twq_for_each_calling_frame(frame) {
		if (frame->run == &twq_runner_mark)
			return container_of(frame, struct twq_runner, frame);
	}
	return NULL;
}

/* Whether the caller is the function of an item of @wq. */
static bool twq_is_item_of(const struct twq_workqueue_struct *wq)
{
	struct twq_runner *runner = twq_current_runner();

	return runner && runner->run->lane->wq == wq;
}

struct twq_work_struct *twq_current_work(void)
{
	struct twq_runner *runner = twq_current_runner();

	return runner ? runner->run->work : NULL;
}

bool twq_current_is_workqueue_rescuer(void)
{
	struct twq_runner *runner = twq_current_runner();

	return runner && runner->is_rescuer;
}

static inline void twq_runner_init(struct twq_runner *runner, struct twq_shard *shard)
{
	runner->run = &runner->runs[0];
	runner->next = &runner->runs[1];
	runner->run->lane = NULL;
	runner->next->lane = NULL;
	runner->shard = shard;
	runner->is_rescuer = false;
}

static __always_inline void twq_start_item(struct twq_runner *runner, struct twq_wakeups *wakeups)
{
	struct twq_work_run *run = runner->run;
	struct twq_runner **bucket = twq_runner_bucket(runner->shard, run->work);

	runner->next_in_bucket = *bucket;
	*bucket = runner;
	runner->is_flushed = false;
	twq_end_queueing(run->lane, run->work, runner, wakeups);
	/* Whoever still sees it pending may count on the function to see its writes. */
	twq_set_work_state(run->work, runner->shard, TWQ_WORK_UNCLAIMED, 0);
}

static __always_inline void twq_finish_item(struct twq_runner *runner, struct twq_wakeups *wakeups)
{
	struct twq_work_run *run = runner->run;
	struct twq_runner **place = twq_runner_bucket(runner->shard, run->work);

	while (*place != runner)
		place = &(*place)->next_in_bucket;
	*place = runner->next_in_bucket;
	if (unlikely(runner->is_flushed))
		twq_move_flushers(runner->shard, run->work, runner, NULL, wakeups);
	run->lane->completed++;
	twq_deactivate_run(run, wakeups);
	runner->run = runner->next;
	runner->next = run;
}

/*
 * Runs the first item of a ready lane, and then again as often as it was queued meanwhile. If it is
 * running already, it goes to that runner instead. The shard is locked before and after.
 */
static __always_inline void twq_run_item(struct twq_runner *runner, struct twq_work_lane *lane,
					 struct twq_wakeups *wakeups)
{
	struct twq_shard *shard = runner->shard;
	struct twq_runner *other = twq_runner_of(shard, twq_work_of_link(lane->waiting.first));

	twq_activate_item(lane, other ? other->next : runner->run);
	while (runner->run->lane) {
		struct twq_work_run *run = runner->run;

		twq_start_item(runner, wakeups);
		twq_commit_shard(shard, wakeups);
		if (shard->is_softirq) {
			run->func(run->work);
		} else {
			twq_shell_call_work(run->lane->wq, run->work, run->func);
			twq_between_tasks();
		}
		twq_lock(&shard->lock);
		twq_finish_item(runner, wakeups);
		/* That run may be another queue's, and a rescuer has its own lanes to go round. */
		if (unlikely(runner->is_rescuer) && runner->run->lane)
			twq_requeue_run(runner->run);
	}
}

/* The lane whose turn it is, or NULL. */
static inline struct twq_work_lane *twq_next_lane(struct twq_shard *shard)
{
	struct twq_link *link = shard->ready.first;

	if (!link)
		return NULL;
	return twq_lane_of_ready_link(link->next ? twq_list_rotate(&shard->ready) : link);
}

/* An item has ended its thread. It counts as completed, and a run that was to follow waits anew. */
static inline void twq_unwind_runner(struct twq_runner **guard)
{
	struct twq_runner *runner = *guard;
	struct twq_wakeups wakeups = {};

	if (!runner)
		return;
	twq_lock(&runner->shard->lock);
	twq_finish_item(runner, &wakeups);
	if (runner->run->lane)
		twq_requeue_run(runner->run);
	runner->shard->runners -= !runner->is_rescuer;
	twq_commit_shard(runner->shard, &wakeups);
	twq_frame_pop(&runner->frame);
}

static long twq_run_shard(void *arg)
{
	struct twq_shard *shard = arg;
	struct twq_runner runner;
	struct twq_runner *guard twq_on_unwind(twq_unwind_runner) = &runner;
	struct twq_wakeups wakeups = {};
	struct twq_work_lane *lane;

	twq_runner_init(&runner, shard);
	twq_frame_push(&runner.frame, NULL, &twq_runner_mark, NULL);
	twq_lock(&shard->lock);
	shard->has_runner = false;
	shard->runners++;
	while ((lane = twq_next_lane(shard))) {
		shard->starts++;
		lane->needs_rescue = false;
		twq_run_item(&runner, lane, &wakeups);
	}
	shard->runners--;
	twq_commit_shard(shard, &wakeups);
	twq_store(&guard, NULL);
	twq_frame_pop(&runner.frame);
	return 0;
}

/* Takes an item from each lane of the queue in turn, for as long as any needs that. */
static long twq_rescue(void *arg)
{
	struct twq_workqueue_struct *wq = arg;
	struct twq_runner runner;
	struct twq_runner *guard twq_on_unwind(twq_unwind_runner) = &runner;
	struct twq_wakeups wakeups = {};
	bool found;

	twq_frame_push(&runner.frame, NULL, &twq_runner_mark, NULL);
	do {
		found = false;
		twq_for_each_lane(lane, wq) {
			twq_runner_init(&runner, lane->shard);
			runner.is_rescuer = true;
			twq_lock(&lane->shard->lock);
			if (lane->is_ready && lane->needs_rescue) {
				found = true;
				lane->rescued++;
				twq_run_item(&runner, lane, &wakeups);
			}
			twq_commit_shard(lane->shard, &wakeups);
		}
	} while (found);
	twq_store(&guard, NULL);
	twq_frame_pop(&runner.frame);
	return 0;
}

static inline struct twq_shard *twq_shard_at(unsigned int group, enum twq_work_kind kind)
{
	return &twq_workqueues.shards[group * TWQ_WORK_KINDS + kind];
}

/* The answer to twq_shell_raise_softirq(). It counts as the runner that waits until it has done. */
static inline void twq_run_softirq(unsigned int group, bool is_highpri)
{
	struct twq_shard *shard = twq_shard_at(group, TWQ_KIND_BH | is_highpri);
	struct twq_wakeups wakeups = {};
	struct twq_work_lane *lane;
	struct twq_runner runner;

	twq_runner_init(&runner, shard);
	twq_lock(&shard->lock);
	for (int i = 0; i < TWQ_ITEMS_PER_SOFTIRQ && (lane = twq_next_lane(shard)); i++)
		twq_run_item(&runner, lane, &wakeups);
	shard->has_runner = false;
	twq_commit_shard(shard, &wakeups);
}

#endif
