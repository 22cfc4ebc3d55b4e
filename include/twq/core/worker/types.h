/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A pool's threads. The letters are its locks; see struct twq_pool. */
#ifndef TWQ_CORE_WORKER_TYPES_H
#define TWQ_CORE_WORKER_TYPES_H

#include <twq/core/lib/time.h>
#include <twq/core/task/types.h>

struct twq_handover;

/* What a worker has seen of how fast tasks end; see worker/contention.h. */
struct twq_pace {
	unsigned int countdown; /* tasks until it looks again */
	unsigned int finished; /* the pool's count when it last looked, at @time */
	int64_t time;
	int64_t task_ns; /* if it is to back off, the time from one task's end to the next */
};

/* A thread that a pool has started. */
struct twq_worker {
	struct twq_run run;
	struct twq_frame frame;
	struct twq_pool *pool;
	unsigned int number; /* 0 for the timer thread */
	int thread_id;
	bool is_worker; /* and so no one-off thread or timer thread */
	bool is_counted; /* it is a worker, and has not retired */
	struct twq_handover *handover; /* B: until it has its first task; see worker/start.h */
	struct twq_link sleep_link; /* I: in the pool's list while @asleep */
	unsigned int asleep; /* I; the worker reads it without */
	int64_t woken_at; /* I: when @asleep was cleared */
	bool yields; /* I: that was done by a thread that it may share a CPU with */

	/* Only the thread itself looks at the rest. */
	bool has_local_queue; /* or had, when it last looked */
	int64_t usual_idle_ns; /* a moving average of how long it has waited for a task */
	unsigned int streak; /* tasks that it has run since it last waited */
	struct twq_pace pace;
	unsigned int placement; /* the pool's count of placements when it applied one */
	void *data;
	struct twq_thread thread;
};

struct twq_workers {
	unsigned int busy; /* O: those that have a task */
	unsigned int finished; /* O: how often one has come free; read without */
	unsigned int notifying; /* O: busy ones whose task has ended */
	bool attention; /* B: they must lock the pool to take a task */
	unsigned int count; /* B: from the decision to start one until it retires */
	unsigned int live; /* B: those of them whose thread has begun */
	unsigned int one_offs; /* B: threads of the new-thread policy */
	unsigned int handovers; /* B: tasks whose thread is not yet sure to exist */
	unsigned int unstarted; /* B: counted workers that the port's thread is to start */
	unsigned int largest; /* B */
	uint64_t started; /* B */
	unsigned int numbers; /* A */
	struct twq_worker *last_retired; /* B: the one thread that nobody has joined */

	bool retrying; /* B: a start has failed, and will be tried again */
	bool failing; /* B: a thread is failing the tasks that no worker will run */
	int64_t retry_delay; /* B */
	struct twq_timer retry_timer; /* O */
	struct twq_rate_limit retry_log; /* O */
};

/* How threads are to be set up. This seldom changes, and is read without the locks. */
struct twq_thread_settings {
	struct twq_thread_defaults defaults; /* C */
	unsigned int stack_kib; /* B */
	unsigned int placement; /* B: counts changes of nice and cpus */
	unsigned int logged; /* A: the last placement whose failure was logged */
};

/* Submitters read these for every task, so they are apart from what workers write for every task. */
struct twq_idle_workers {
	unsigned int spinning; /* A: those that are awake */
	unsigned int backing_off; /* A: those of them that keep away from the ring for now */
	unsigned int waking; /* A: those of them that are woken or have yielded, and wait to run */
	int64_t woken_at; /* I: when the last was */
	struct twq_list asleep; /* I: the last is the most recently idle */
};

#endif
