/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the pool knows of tasks and of the threads that run them, and what layers can give it. */
#ifndef TWQ_CORE_TASK_TYPES_H
#define TWQ_CORE_TASK_TYPES_H

#include <twq/core/lib/wait_table.h>
#include <twq/core/queue/overflow.h>

struct twq_request;

/* Where a pending task is, and so which member of task->at is in use. */
enum twq_place {
	TWQ_IN_TRANSIT, /* none: its submitter, or whoever has withdrawn it, is about to place it */
	TWQ_HELD, /* link: task->holder has it */
	TWQ_IN_RING, /* slot */
	TWQ_IN_OVERFLOW, /* link: it is urgent */
	TWQ_IN_NODE, /* node: it is spilled, or its submitter is blocked */
	TWQ_ON_THREAD, /* run */
};

/* In task->traits, which start afresh with each submit. The out-lock covers them. */
enum twq_trait {
	TWQ_URGENT = 1 << 0, /* it is never refused for want of room, nor evicted */
	TWQ_HAS_DEADLINE = 1 << 1, /* its timer is armed for that */
	TWQ_REPEATS = 1 << 2, /* it is held again after each run */
	TWQ_KICKED = 1 << 3, /* it was kicked while running */
	TWQ_CANCELLED = 1 << 4, /* no further run is to start */
	TWQ_LOCKS_POOL = 1 << 5, /* it ends with both locks held, for the sake of an observer */
	TWQ_TAKES_TURNS = 1 << 6, /* task->layer.turn.holder says when it may be queued */
	TWQ_HAS_CAUSE = 1 << 7, /* task->layer.cause says why it is cancelled */
};

/* What a held task waits for, which is all that the rest of the pool needs to know about it. */
enum twq_hold_kind {
	TWQ_HOLD_DEVICE, /* for work that is under way without a worker */
	TWQ_HOLD_EVENT, /* for something that any thread may bring about */
	TWQ_HOLD_TURN, /* for other tasks of this pool */
	TWQ_HOLD_TIME, /* for a time; the pool counts as idle meanwhile, and a kick ends the wait */
	TWQ_HOLD_KINDS,
};

/* What a holder does for the pool. Each is called with the pool locked. */
struct twq_holder_ops {
	enum twq_hold_kind kind;
	/*
	 * Lets go of a task, and returns true. If the task is running, it can only hasten its end:
	 * it returns false, and resolves the task later.
	 */
	bool (*withdraw)(struct twq_pool *pool, struct twq_task *task, struct twq_deferred *later);
	/* Whether a task is to be cancelled, now that the pool is shut down or being destroyed. */
	bool (*must_cancel)(struct twq_pool *pool, const struct twq_task *task);
	/* Optional. When a task will be released. */
	int64_t (*due_time)(const struct twq_task *task);
	/* Optional. The task that a stop is to hand back next, or NULL for any. */
	struct twq_task *(*earliest)(struct twq_pool *pool);
	/* Optional. A task of this pool before whose end the held one cannot run, or NULL. */
	struct twq_task *(*awaits)(struct twq_pool *pool, const struct twq_task *task);
	/* For TWQ_TAKES_TURNS. The task is about to be queued. Returns true if it is held instead. */
	bool (*hold)(struct twq_pool *pool, struct twq_task *task, struct twq_deferred *later);
	/* For TWQ_TAKES_TURNS. The task is ending, or with TWQ_TASK_NEW is being refused. */
	void (*ending)(struct twq_pool *pool, struct twq_task *task, enum twq_task_status state,
		       struct twq_deferred *later);
	/* For TWQ_REPEATS, with the out-lock alone. Optional. A run is about to start. */
	void (*starting)(struct twq_pool *pool, struct twq_task *task);
};

/* For a task whose work is done by a holder, and by its function only if a policy runs it aside. */
struct twq_task_type {
	/* Optional. Takes the place of twq_submit(). */
	int (*submit)(struct twq_pool *pool, struct twq_task *task);
	/* Locked, before each try at admission. Adjusts the request; returns 0, an error or TWQ_AGAIN. */
	int (*prepare)(struct twq_pool *pool, struct twq_request *request,
		       struct twq_deferred *later);
	/* Locked. What the task needs room in. If this is NULL, @holder keeps the task instead. */
	struct twq_capacity *(*capacity)(struct twq_pool *pool, const struct twq_task *task);
	struct twq_holder *holder;
	/* Optional. Corrects how the task ends, for results that have a meaning of their own. */
	void (*interpret)(const struct twq_task *task, enum twq_task_status *state, long *result);
};

/*
 * An observer learns of a task's end. It is called with the out-lock, or with the pool locked if it
 * has given the task TWQ_LOCKS_POOL. To end another task or lock another pool, it defers an action.
 */
struct twq_observer_ops {
	/* The task is still the pool's. @state is TWQ_TASK_NEW if it is being refused. */
	void (*ending)(struct twq_observer *observer, struct twq_task *task,
		       enum twq_task_status state, long result, struct twq_deferred *later);
	/*
	 * Optional. The task is its owner's again, and its callback has returned. This is only for
	 * a task's first observer, which is also the only one that many tasks can share.
	 */
	void (*ended)(struct twq_observer *observer, struct twq_deferred *later);
};

/* A task's request, during a run, to be held and to run again. Only that thread looks at it. */
struct twq_sequel {
	/* With the pool locked. @task is NULL if the request has come to nothing. */
	void (*hold)(struct twq_pool *pool, struct twq_task *task, const struct twq_sequel *sequel,
		     struct twq_deferred *later);
	int64_t time;
	void *context; /* NULL if it waits only for @time */
};

/* A thread's call of one task's function, or its last. The out-lock covers it. */
struct twq_run {
	struct twq_entry entry;
	bool active; /* @entry has not ended; its own thread reads this without the lock */
	bool repeats; /* if @entry is a task: it had TWQ_REPEATS */
	bool locks_pool; /* likewise: it is known already that its end needs both locks */
	bool is_last; /* likewise: it has been cancelled, so no sequel is to follow */
	bool dated; /* @coarse_start is set */
	bool hooked; /* and besides, it is timed or the pool has hooks around tasks */
	bool timed; /* for the histograms */
	bool inherits_stop; /* a request to stop the task that it runs inside is meant for it too */
	enum twq_signals signals; /* whether a signal is a request to stop */
	int64_t coarse_start, queued_at, started_at, returned_at;
	struct twq_link link; /* in the pool's list of runs */
	struct twq_frame *frame;
	struct twq_observer *observer; /* if @entry is a task: twq_first_observer() */
	struct twq_sequel sequel; /* likewise */
};

/* A call of the user's code other than a task's function. The pool lasts until it has returned. */
struct twq_callback {
	void (*call)(struct twq_pool *pool, struct twq_callback *callback);
	struct twq_link link; /* in the pool's list of callbacks */
	enum twq_task_status state; /* in which the task has ended that it is about, if any */
	bool is_policy; /* a reject policy makes it */
	struct twq_entry entry; /* the call that was dropped, or whatever @call needs */

	/* The rest is for a done callback. Its task may be gone, so what matters is copied. */
	struct twq_task *task;
	twq_done_fn done;
	const struct twq_task_type *type;
	struct twq_observer *observer;
	unsigned int incarnation;
	bool watched; /* a thread waits for it to return */
};

/* What a thread is doing for a pool. Frames nest, and only their own thread changes them. */
struct twq_frame {
	struct twq_context context;
	struct twq_pool *pool;
	struct twq_frame *outer;
	struct twq_run *run; /* at most one of these two is set */
	struct twq_callback *callback;
	struct twq_worker *worker; /* the thread, if the pool started it to run tasks */
	struct twq_parker *parker; /* the thread's one parker, which is the outermost frame's */
	struct twq_parker own_parker;
	const struct twq_frame *principal; /* it works for this one, and shares its stop request */
	void *layer; /* a layer's to use; NULL at first */
	unsigned int depth; /* how many frames it is inside */
	bool must_not_wait; /* the thread has work that others rely on, or counts as idle */
};

/* A pool's tasks. The letters are its locks; see struct twq_pool. */
struct twq_tasks {
	uint64_t ended[TWQ_TASK_EXPIRED + 1]; /* O */
	bool dated, hooked, timed; /* B: for the runs that start */
	unsigned int incarnations; /* O */
	struct twq_list callbacks; /* O */
	struct twq_list runs; /* B */
	unsigned int aside; /* B: tasks that run, but are not a worker's own */
	struct twq_run *rerun; /* B: its task is queued while it runs */
	struct twq_list held[TWQ_HOLD_KINDS]; /* B */
	unsigned int outside_waits; /* B: tasks of TWQ_HOLD_TURN that wait for an event for now */
	unsigned int deadlines; /* O: how many are armed */
	struct twq_histogram time_queued, time_running; /* O */
};

/* The threads that wait for something of a pool. See task/stall.h. */
struct twq_stalls {
	unsigned int waiters; /* B: any thread, for any task */
	struct twq_list list; /* B: those inside the pool, without a timeout */
	unsigned int workers, guests; /* B: what they account for */
	unsigned int checked_arrivals; /* B: if @checked, the queue's count when none could help */
	bool checked; /* B */
};

#endif
