/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A pool, which is made of its parts, and the work that follows from changing one. */
#ifndef TWQ_CORE_POOL_TYPES_H
#define TWQ_CORE_POOL_TYPES_H

#include <twq/core/lib/heap.h>
#include <twq/core/queue/ring.h>
#include <twq/core/submit/types.h>
#include <twq/core/worker/types.h>

/* The run queue, and the overflow of every capacity. */
struct twq_queue {
	struct twq_ring ring;
	struct twq_capacity capacity twq_cache_aligned; /* B */
	struct twq_list overflowing; /* B: capacities whose overflow has a task */
	unsigned int overflowed, blocked; /* B: tasks there that were taken, and that were not */
	unsigned int spills; /* B: how many there have been */
};

struct twq_timers {
	struct twq_heap heap; /* O */
	bool has_thread; /* B and M; read without */
	bool wants_thread; /* B: a caller that could not start it has armed a timer */
	int64_t alarm; /* B: when the thread will wake by itself; 0 while it is awake */
	struct twq_parker parker; /* A: the thread's */
	unsigned int requested_state; /* A: a signal handler's request to the thread */
};

struct twq_lifecycle {
	unsigned int state; /* B; read without */
	bool destroying; /* B; read without */
	bool forked; /* C: it is a copy in a child process, without its threads */
	enum twq_freezing freezing; /* B */
	unsigned int holds; /* B: threads that will lock it again, and keep it from terminating */
	unsigned int idle_waiters; /* B */
	unsigned int references; /* A: they keep the memory, not the pool, alive */
	struct twq_rate_limit failure_log; /* O */
	unsigned char tag; /* C: a hash of the name, which helps to find the pool again */

	/* What callers that cannot sleep leave to the port's thread. */
	struct twq_deferral deferral; /* the port's */
	bool deferring; /* B: it is under way, and has a hold */
	struct twq_list actions; /* B */
};

/* What the centre leaves to the layers. Whoever creates a pool gives it this table. */
struct twq_layer_ops {
	/* Locked. A submit has found the pool full. Returns what the submit is to. */
	int (*reject)(struct twq_pool *pool, struct twq_request *request,
		      struct twq_deferred *later);
	/* Locked. Whether the pool takes the calling thread's submit although it is shut down. */
	bool (*exempts)(struct twq_pool *pool);
	/* Locked. For TWQ_REPEATS, TWQ_KICKED or a sequel. Returns false if the task is to end. */
	bool (*run_again)(struct twq_pool *pool, struct twq_run *run, long result,
			  struct twq_deferred *later);
	/* Locked. The pool has just been shut down, and its held tasks are about to be reviewed. */
	void (*shutting_down)(struct twq_pool *pool, struct twq_deferred *later);
	/* Locked. Every worker has stalled, which may be a deadlock. */
	void (*resolve_stalls)(struct twq_pool *pool, struct twq_stalls *stalls,
			       struct twq_deferred *later);
	/* In each commit; it causes no callback. True has the next task that must wait commit too. */
	bool (*update)(struct twq_pool *pool, struct twq_deferred *later);
	void (*free)(struct twq_pool *pool); /* it may not sleep */
	size_t worker_size; /* a worker is followed by what they keep for it */
	/* The pool has just been locked, and has local queues. Their tasks go to the run queue. */
	void (*close_local_queues)(struct twq_pool *pool);
	/* Unlocked. Ends a worker's task and starts one from its local queue, or returns false. */
	bool (*run_next_local)(struct twq_pool *pool, struct twq_worker *worker, long result);
};

/*
 * Locks, in the order in which they are taken:
 *
 *   S  the settings mutex, one for all pools
 *   M  @mutex, for starting a helper thread
 *   R  the registry's locks
 *   I  @in_lock, the submitters'
 *   O  @out_lock, the workers'
 *      a local queue's, and then the wait table's
 *
 * To lock the pool is to take I and O. A field marked B needs both to be written and either to be
 * read. A means atomic, and C constant from creation on.
 */
struct twq_pool {
	twq_cache_aligned struct twq_lock in_lock;
	struct twq_admission admission;
	twq_cache_aligned struct twq_lock out_lock;
	bool has_local_queues; /* B */
	struct twq_workers workers;
	twq_cache_aligned struct twq_tasks tasks;
	twq_cache_aligned struct twq_idle_workers idle;
	struct twq_queue queue;
	struct twq_stalls stalls;
	struct twq_timers timers;
	struct twq_lifecycle life;
	struct twq_config config; /* B and S; the name and hooks are C */
	struct twq_mutex mutex;
	struct twq_thread_settings threads;
	const struct twq_layer_ops *layers; /* C */
	void *shell; /* the shell's own */
};

/* Something for a layer to do once the locks are dropped. The pool may be gone by then. */
struct twq_action {
	struct twq_link link;
	/* To keep a chain of actions from recursing, it passes @outer on to its own deferred work. */
	void (*run)(struct twq_action *action, struct twq_deferred *outer);
};

/*
 * Code under a pool's locks never drops them. It notes here, on its own stack, what must follow,
 * and twq_commit() does that once it has unlocked the pool.
 */
struct twq_deferred {
	struct twq_list actions;
	struct twq_deferred *outer; /* if set, it gets the actions */
	unsigned int starts; /* workers that have been counted, and are to be started */
	bool may_not_start; /* no more are to be counted */
	bool start_failed;
	bool atomic; /* the thread cannot sleep, so the port's thread does what would have to */
	bool leaves_starts; /* it could, but leaves starting workers to that thread all the same */
	bool is_port; /* it is that thread */
	bool fails_tasks; /* no worker is left, so those that wait for one are to fail */
	bool terminates;
	struct twq_wakeups wakeups;
	struct twq_callback callback; /* if its @call is set. There is room for only one. */
};

#endif
