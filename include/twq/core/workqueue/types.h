/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Workqueues over shared pools.
 *
 *   queue --+-- lane --+                  one runner at a time
 *           +-- lane   +-- shard: ready lanes ---------------------> its pool's workers
 *   queue ----- lane --+          delayed items --- one timer -----> the timer thread
 *
 * A shard serves one kind of work for one group of CPUs. It has a lock and a pool. A queue has a
 * lane in one or more shards, where its items wait in order and only so many are active at once.
 *
 * A work item is not a task, since its function may free it. What the pool runs is a runner, which
 * takes items from the ready lanes in turn until there is none. It notes an item's address and
 * function on its own stack, and flush and cancel look among those notes.
 *
 * Whenever a lane is ready, one more runner is waiting in the pool. So the pool wakes and starts
 * workers by its own rules, and its queue never fills.
 *
 * Locks, in the order in which they are taken:
 *
 *   W  the mutex of twq_workqueues
 *   H  shards' locks, in the order of their addresses
 *   J  a shard's in-lock, which is all that queueing behind other items takes
 *      the locks of pools, and of the wait table
 *
 * A means atomic, and C constant from creation on.
 */
#ifndef TWQ_CORE_WORKQUEUE_TYPES_H
#define TWQ_CORE_WORKQUEUE_TYPES_H

#include <twq/core/pool/types.h>
#include <twq/workqueue.h>

#define TWQ_CPUS_PER_GROUP 4U
#define TWQ_MAX_CPU_GROUPS 128U
#define TWQ_SHARD_BUCKET_BITS 5
#define TWQ_SHARD_BUCKETS (1U << TWQ_SHARD_BUCKET_BITS)
#define TWQ_SYSTEM_WORKQUEUES 9U
#define TWQ_JIFFY_NS (TWQ_SEC / TWQ_HZ)

/* Work of different kinds never shares workers. HIGHPRI may be added to 0 or to either other. */
enum twq_work_kind {
	TWQ_KIND_HIGHPRI = 1,
	TWQ_KIND_INTENSIVE = 2,
	TWQ_KIND_BH = 4,
	TWQ_WORK_KINDS = 6,
};

struct twq_shard {
	twq_cache_aligned struct twq_lock lock;
	struct twq_list ready; /* H: lanes that have an item which may start */
	bool has_runner; /* H: one is waiting in the pool */
	bool lost_runner; /* H: that one was dropped, since no worker could be started */
	unsigned int workers, runners; /* H: the pool's threads, and those that are at work here */
	unsigned int starts; /* H: items that those have taken */

	/* These times are by twq_jiffy_time(). */
	int64_t alarm; /* H: when @timer fires */
	int64_t watch_time; /* H: when the watchdog looks next */
	unsigned int watched_starts; /* H: @starts, when it last did */
	unsigned int stalls; /* H: how often in a row it has found no progress */

	twq_cache_aligned struct twq_lock in_lock;

	twq_cache_aligned unsigned int index; /* C: among all shards, from 1 */
	unsigned int group; /* C */
	enum twq_work_kind kind; /* C */
	bool is_softirq; /* C: the shell runs its runners, and it has no pool */
	struct twq_pool *pool; /* W; constant once the workqueues have started */
	twq_fn run; /* C: a runner's function */

	twq_cache_aligned struct twq_heap delayed; /* H */
	struct twq_timer timer; /* the locks of the timers' pool */
	struct twq_action expiry; /* the timer thread's */
	struct twq_list flushers; /* H: those who wait for one item */
	struct twq_list cancellers; /* H: those who have disabled one while they wait for it */
	struct twq_runner *running[TWQ_SHARD_BUCKETS]; /* H: by the address of the item */
};

/* Its shard's lock covers what has no letter. */
struct twq_work_lane {
	twq_cache_aligned struct twq_list incoming; /* J: items that come after all of @waiting */
	unsigned int arrivals; /* J: its length, as a hint to be read without the lock */
	bool is_open; /* H, and J to clear it; read without. Items may be added to @incoming. */

	twq_cache_aligned struct twq_shard *shard; /* C */
	struct twq_workqueue_struct *wq; /* C */

	twq_cache_aligned struct twq_list waiting; /* items */
	unsigned int backlog; /* its length, as a hint to be read without the lock */
	struct twq_list active; /* runs, the oldest first */
	unsigned int limit;
	unsigned int starts_left; /* if @is_frozen */
	bool is_frozen;
	bool is_ready;
	bool needs_rescue; /* the pool was stuck, and has taken none of its items since */
	struct twq_link ready_link;
	uint64_t queued, completed, cancelled, rejected, rescued;
	struct twq_list delayed; /* items */
	struct twq_list flushers; /* those who wait for the whole queue, by generation */
};

struct twq_workqueue_struct {
	unsigned int id; /* C: unique among live queues */
	unsigned int flags; /* C */
	unsigned int first_group, lane_count; /* C: its lanes are in consecutive groups */
	unsigned int generation; /* A: counts flushes */
	unsigned int max_active; /* W; read without */
	unsigned int bound; /* A */
	bool is_ordered, is_system; /* C */
	char name[TWQ_NAME_SIZE]; /* C */
	struct twq_pool *rescuer; /* W; constant once the workqueues have started */
	twq_fn rescue; /* C: what that runs */
	struct twq_link link; /* W */
	void *shell; /* the shell's own */

	twq_cache_aligned unsigned int bounded; /* A: pending items that count against @bound */
	unsigned int next_lane; /* A: where to look when the nearest lane is busy */
	struct twq_work_lane lanes[];
};

/* An active item. It is a copy, because the item may be gone once its function has been called. */
struct twq_work_run {
	struct twq_link link; /* in its lane */
	struct twq_work_lane *lane; /* NULL if there is no such run */
	struct twq_work_struct *work;
	twq_work_func_t func;
	unsigned int generation;
};

/* On the stack of a thread that runs items. Its shard's lock covers it. */
struct twq_runner {
	struct twq_work_run *run;
	struct twq_work_run *next; /* the same item, which is pending again and must not overlap */
	struct twq_work_run runs[2]; /* what those two point to */
	struct twq_runner *next_in_bucket;
	struct twq_shard *shard;
	bool is_flushed; /* somebody waits for @run */
	bool is_rescuer;
	struct twq_frame frame;
};

/* On the stack of a thread that waits for an item, or for a lane. */
struct twq_flusher {
	struct twq_link link;
	const struct twq_work_struct *work;
	const struct twq_runner *runner; /* that has @work; NULL until it starts */
	unsigned int generation; /* for a lane: the last that it waits for */
	unsigned int is_waiting; /* it is in a list; its thread reads this without the lock */
};

static struct {
	struct twq_mutex mutex;
	unsigned int is_started; /* W; read without. All pools exist, and the timer thread runs. */
	unsigned int cpus, groups; /* W; constant once there are @shards */
	struct twq_shard *shards, *end; /* likewise; TWQ_WORK_KINDS for each group */
	struct twq_workqueue_struct *system[TWQ_SYSTEM_WORKQUEUES]; /* likewise */
	struct twq_pool *timers; /* W; it has no workers */
	struct twq_list queues; /* W */
	bool is_frozen; /* W */
} twq_workqueues;

/* NOLINTBEGIN(bugprone-macro-parentheses): @shard and @lane are being declared. */
#define twq_for_each_shard(shard) \
	for (struct twq_shard *shard = twq_workqueues.shards; shard != twq_workqueues.end; shard++)

#define twq_for_each_lane(lane, wq)                                                           \
	for (struct twq_work_lane *lane = (wq)->lanes; lane < (wq)->lanes + (wq)->lane_count; \
	     lane++)
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
