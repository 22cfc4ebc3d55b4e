/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the simulator's shell offers besides <twq/twq.h>, and the tracepoints that it passes on. */
#ifndef SIM_SHELL_H
#define SIM_SHELL_H

#include <twq/core/io/task.h>
#include <twq/user.h>

#include "machine.h"

void shell_init(void);
void shell_reset(void);
int shell_start_thread(void *context, const char *name, struct twq_thread *thread);

/* As in <twq/kernel.h>. */
int twq_submit_atomic(struct twq_pool *pool, struct twq_task *task);
int twq_task_cancel_atomic(struct twq_task *task);
int twq_submit_interruptible(struct twq_pool *pool, struct twq_task *task);
int twq_task_wait_interruptible(struct twq_task *task, int64_t timeout_ns);

/* As a suspend does: 1 while the system freezes, 2 once it has, and 0 afterwards. */
void shell_freeze(struct twq_pool *pool, int stage);

/* As the module does when it is loaded, unloaded and suspended. */
int shell_start_workqueues(void);
void shell_end_workqueues(void);
bool shell_freeze_workqueues(bool is_frozen);

/* As an operator does: finds a pool by its name, or the next, and reads its counters. */
bool shell_peek(const char *name, bool after, struct twq_stats *stats);

/* latch.h; there is one for each pool. */
void shell_add_latch(unsigned int id, struct twq_pool *pool);
int shell_submit_to_latch(unsigned int id, struct twq_task *task);
void shell_open_latch(unsigned int id);

/* Whether a window or a lane is full. Either may be NULL. */
bool shell_has_no_place(struct twq_group *group, struct twq_lane *lane);

/* What the API does not show of a pending task. */
bool shell_is_held(const struct twq_task *task);
bool shell_has_local_queues(const struct twq_pool *pool);
bool shell_has_sleeping_worker(const struct twq_pool *pool);
bool shell_is_in_transit(const struct twq_task *task); /* as when its submitter is backing off */
bool shell_has_outcome(const struct twq_task *task); /* it may still wait for a worker to end it */
bool shell_awaits_inputs(const struct twq_task *task);

/* Gives a task to an idle or new worker, if there is one. */
bool shell_recruit(struct twq_pool *pool, struct twq_task *task);

/* What an I/O task waits for; 0 stands for a task that is none. */
enum io_kind {
	LOCAL_IO = 1 + TWQ_IO_LOCAL,
	FROM_PEER,
	TO_PEER,
	IO_KINDS,
};

/* engine.h */
void shell_make_io(struct twq_task *task, enum io_kind kind);
bool shell_continue_in_engine(struct twq_pool *pool);
long shell_io_aside(struct twq_task *task);

/* What the shell tells the model. The first returns how long the request is to take. */
struct job;
int64_t model_io_begins(struct job *job);
long model_io_tried(struct job *job);
long model_io_ends(struct job *job, bool is_cut_short);
void model_unpublish(struct twq_pool *twq);
void model_trace_state(struct twq_pool *twq, enum twq_state state);
void model_trace_reject(struct twq_pool *twq, const struct twq_entry *entry, int verdict);
void model_trace_submit(struct twq_pool *twq, const struct twq_entry *entry);
#define model_trace_cancel(...) ((void)0)
#define model_trace_due(...) ((void)0)
#define model_trace_start(...) ((void)0)
#define model_trace_end(...) ((void)0)
#define model_trace_worker_start(...) ((void)0)
#define model_trace_worker_exit(...) ((void)0)

#endif
