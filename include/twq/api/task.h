/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Tasks: submitting, waiting, cancelling, and what one can ask about itself. Part of <twq/twq.h>. */
#ifndef TWQ_API_TASK_H
#define TWQ_API_TASK_H

#include <twq/api/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/* These are private: they let a pool keep track of tasks without allocating. */
struct twq_link {
	struct twq_link *next, *prev;
};

struct twq_list {
	struct twq_link *first, *last;
	unsigned int length;
};

struct twq_heap_node {
	struct twq_heap_node *parent;
	union {
		struct twq_heap_node *child[2];
		struct twq_link link;
	};
	int64_t time;
	uint64_t order;
};

struct twq_deferred;
struct twq_holder_ops;
struct twq_observer_ops;
struct twq_overflow_node;
struct twq_run;
struct twq_task_type;

struct twq_timer {
	struct twq_heap_node node;
	void (*fire)(struct twq_pool *pool, struct twq_timer *timer, struct twq_deferred *later);
};

struct twq_holder {
	const struct twq_holder_ops *ops;
};

struct twq_observer {
	struct twq_observer *next;
	const struct twq_observer_ops *ops;
};

struct twq_rank {
	int64_t due_ns; /* a delay uses this place */
	int priority;
	unsigned int index;
};

/* What layers keep in a task. An I/O timeout outlasts a delay, and any other holder's link. */
union twq_task_layer {
	struct twq_link link;
	struct {
		int64_t due_ns;
		uint64_t missed;
		int64_t period_ns;
	} timing;
	struct {
		struct twq_link link;
		int64_t timeout_ns;
	} io;
	struct {
		union {
			struct twq_link link;
			struct twq_rank rank;
		};
		struct twq_holder *holder;
	} turn;
	long cause;
	uint64_t size[sizeof(void *) == 8 ? 3 : 4];
};

/**
 * struct twq_task - a piece of work and its future
 * @fn: the function that does the work
 * @arg: its argument
 * @done: an optional callback; set it after twq_task_init(). It is called once each time the
 *	task ends, on the thread that ends it, with no lock held. It may free the task or submit
 *	it again, so you cannot wait for a task that has one.
 * @deadline_ns: optional; set it after twq_task_init(). The task expires unless it starts
 *	before twq_clock() reaches this time. An I/O task expires unless it ends by then.
 *
 * The caller owns the struct. The pool does not touch a task that has ended, so it may live on
 * the stack or inside another object, and may outlive its pool.
 */
struct twq_task {
	twq_fn fn;
	void *arg;
	twq_done_fn done;
	int64_t deadline_ns;
	/* private: */
	unsigned long word;
	long result;
	struct twq_observer *observers;
	const struct twq_task_type *type;
	unsigned char place;
	unsigned char outcome;
	unsigned char traits;
	bool stop;
	unsigned char flags;
	unsigned char pool_tag;
	unsigned short bars;
	unsigned int incarnation;
	union {
		unsigned int arrival;
		unsigned int stage;
	};
	union {
		unsigned int slot;
		struct twq_run *run;
		struct twq_overflow_node *node;
		struct twq_link link;
	} at;
	struct twq_holder *holder;
	struct twq_link member;
	struct twq_timer timer;
	union twq_task_layer layer;
};

/**
 * twq_execute() - have a worker call a function whose result is not needed
 * @pool: the pool
 * @fn: the function
 * @arg: its argument
 *
 * If the function fails, the pool's on_error hook is called. If it will never run, the on_drop
 * hook is called.
 *
 * Context: May sleep.
 * Return: as twq_submit().
 */
int twq_execute(struct twq_pool *pool, twq_fn fn, void *arg);

/**
 * twq_task_init() - prepare a task that is not pending
 * @task: the task
 * @fn: its function
 * @arg: the function's argument
 *
 * Context: Any context.
 */
void twq_task_init(struct twq_task *task, twq_fn fn, void *arg);

/**
 * twq_submit() - have a task run
 * @pool: the pool
 * @task: a task that is not pending
 *
 * If the pool is full, its reject policy decides what happens. A task that the pool accepts
 * ends exactly once. A task that it refuses never runs, and no callback is called.
 *
 * Context: May sleep.
 * Return: 0, %TWQ_RAN_IN_CALLER or %TWQ_DISCARDED if the pool accepted the task. Otherwise
 * -EAGAIN (the pool is full), -ETIMEDOUT or -EINTR (the wait for room was given up), -EDEADLK
 * (no worker is left to make room), -ESHUTDOWN, -ENOMEM (no worker could be started), -EBUSY
 * (the task is pending already) or -EINVAL (it has no function). A pool's first I/O task may
 * also get the error that kept its ring from starting.
 */
int twq_submit(struct twq_pool *pool, struct twq_task *task);

/**
 * twq_try_submit() - submit a task without waiting for room or running it here
 * @pool: the pool
 * @task: a task that is not pending
 *
 * This is twq_submit(), except that it skips the policies block and caller-runs.
 *
 * Context: May sleep.
 * Return: as twq_submit().
 */
int twq_try_submit(struct twq_pool *pool, struct twq_task *task);

/**
 * twq_submit_timed() - submit a task, and wait for room if the pool is full
 * @pool: the pool
 * @task: a task that is not pending
 * @timeout_ns: the longest wait, or %TWQ_FOREVER
 *
 * This is twq_submit(), except that it ignores the pool's reject policies.
 *
 * Context: May sleep.
 * Return: as twq_submit().
 */
int twq_submit_timed(struct twq_pool *pool, struct twq_task *task, int64_t timeout_ns);

/**
 * twq_submit_batch() - submit tasks in order until one is refused
 * @pool: the pool
 * @tasks: tasks that are not pending
 * @count: the length of @tasks
 * @taken: receives how many the pool accepted; may be NULL
 *
 * This costs less than a twq_submit() for each, since it locks the pool once for up to 1024
 * tasks.
 *
 * Context: May sleep.
 * Return: 0 if all were accepted, or the error of twq_submit() for the one that was refused.
 */
int twq_submit_batch(struct twq_pool *pool, struct twq_task *const *tasks, size_t count,
		     size_t *taken);

/**
 * twq_kick() - have a task run at least once more, however full the pool is
 * @pool: the pool
 * @task: the task, which may be pending
 *
 * A task that is not pending is submitted. One that is queued stays as it is, and a timer
 * becomes due now. One that is running runs again afterwards, and only then ends.
 *
 * Context: Any context.
 * Return: 0, -ESHUTDOWN, -EINVAL, or -EBUSY if the task is periodic, is pending
 * I/O, is in another pool or is in the middle of a submit or a cancel.
 */
int twq_kick(struct twq_pool *pool, struct twq_task *task);

/**
 * twq_task_wait() - wait for a task to end; any number of threads may
 * @task: the task
 * @timeout_ns: the longest wait, or %TWQ_FOREVER
 *
 * If the caller is a worker, the timeout is %TWQ_FOREVER and @task is queued in the same pool,
 * the worker runs @task itself.
 *
 * Context: May sleep.
 * Return: 0 once the task has ended, in whatever way. Otherwise -ETIMEDOUT, -EINTR if the
 * caller is a task that was asked to stop, -EDEADLK if no thread would be left to run @task,
 * -EINVAL if it was not submitted or has a done callback, or -ECHILD if it was submitted before
 * a fork() and this is the child.
 */
int twq_task_wait(struct twq_task *task, int64_t timeout_ns);

/**
 * twq_task_state() - read a task's current state
 * @task: the task
 *
 * Context: Any context.
 * Return: the state.
 */
enum twq_task_status twq_task_state(const struct twq_task *task);

/**
 * twq_task_result() - what a task's function returned
 * @task: the task
 *
 * Context: Any context.
 * Return: the result; -ECANCELED if it never ran, -EINPROGRESS if it is pending.
 */
long twq_task_result(const struct twq_task *task);

/**
 * twq_task_cancel() - end a task that has not started, and free its place
 * @task: the task
 *
 * A running task goes on, but will not run again for a period or a kick. An I/O request in
 * flight is interrupted, and soon ends as cancelled unless it has completed.
 *
 * Context: May sleep.
 * Return: 0 if it has ended as cancelled and will never run, -EBUSY if it is
 * too late and the task has yet to end, -EINPROGRESS if it is I/O in flight, or
 * -EALREADY if it is not pending.
 */
int twq_task_cancel(struct twq_task *task);

/**
 * twq_task_cancel_sync() - cancel a task or ask it to stop, and wait until it can be freed
 * @task: the task. Its done callback may try to submit it again, but may not free it.
 *
 * When this returns, neither the task's function nor its callback is running or can run again.
 * Nothing interrupts the wait.
 *
 * After twq_task_init() the struct counts as a different task, so this does not wait for a
 * callback that began before that call.
 *
 * Context: May sleep.
 * Return: 0, or -EDEADLK if it is called from that function or callback.
 */
int twq_task_cancel_sync(struct twq_task *task);

/**
 * twq_task_request_stop() - ask a task to return early
 * @task: the task
 *
 * Inside it twq_should_stop() turns true, and twq's waits return -EINTR. A task
 * that is still queued starts with the request already made.
 *
 * Context: May sleep.
 * Return: 0, or -EALREADY if it is not pending.
 */
int twq_task_request_stop(struct twq_task *task);

/**
 * twq_should_stop() - has the calling task been asked to stop?
 *
 * Context: Any context.
 * Return: true after twq_task_request_stop() or twq_shutdown_now().
 */
bool twq_should_stop(void);

/**
 * twq_sleep() - sleep, unless the calling task is asked to stop
 * @duration_ns: how long, or %TWQ_FOREVER
 *
 * Context: May sleep.
 * Return: 0 or -EINTR.
 */
int twq_sleep(int64_t duration_ns);

/**
 * twq_current_pool() - the pool whose task or callback the calling thread is running
 *
 * Context: Any context.
 * Return: the pool, or NULL.
 */
struct twq_pool *twq_current_pool(void);

/**
 * twq_current_task() - the task whose function the calling thread is running
 *
 * Context: Any context.
 * Return: the task; NULL outside one, under twq_execute(), and on a helper of a parallel call.
 */
struct twq_task *twq_current_task(void);

/**
 * twq_current_worker() - the number in the calling worker's name
 *
 * Context: Any context.
 * Return: the number, or 0 if the caller is no worker of twq_current_pool().
 */
unsigned int twq_current_worker(void);

/**
 * twq_worker_data() - find the calling worker's own pointer, which is NULL at first
 *
 * Context: Any context.
 * Return: the pointer's address, or NULL if the caller is not a worker of twq_current_pool().
 */
void **twq_worker_data(void);

#ifdef __cplusplus
}
#endif

#endif
