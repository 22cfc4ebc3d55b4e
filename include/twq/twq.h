/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * twq, the twin workqueue: one executor for userspace and the Linux kernel.
 *
 * Errors are negative errno values. Times are monotonic nanoseconds. Every
 * call may be made from any thread; in the kernel, from process context.
 *
 * Structs keep their size from release to release: new fields take the place
 * of reserved ones, and zero means what the older release did.
 */
#ifndef TWQ_TWQ_H
#define TWQ_TWQ_H

#ifdef __KERNEL__
#include <linux/types.h>
#else
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#endif

#ifdef __cplusplus
extern "C" {
#endif

#define TWQ_VERSION "0.1.0"

#define TWQ_FOREVER ((int64_t)0x7fffffffffffffff)
#define TWQ_USEC ((int64_t)1000)
#define TWQ_MSEC ((int64_t)1000000)
#define TWQ_SEC ((int64_t)1000000000)

#define TWQ_NAME_SIZE 32
#define TWQ_POLICY_CHAIN 4
#define TWQ_SETTINGS_MAX 65536

/* What a submit returns, besides 0, when the pool took the task. */
#define TWQ_RAN_IN_CALLER 1
#define TWQ_DISCARDED 2

struct twq_pool;
struct twq_task;

/* A task's function. A negative result is a failure. */
typedef long (*twq_fn)(void *arg);

typedef void (*twq_done_fn)(struct twq_task *task);

/**
 * enum twq_state - where a pool is in its life; it only moves down this list
 * @TWQ_RUNNING: admits and runs tasks
 * @TWQ_SHUTDOWN: refuses new tasks and runs those it has
 * @TWQ_STOP: has cancelled its queue and asked running tasks to stop
 * @TWQ_TIDYING: is empty, and runs its terminated hook
 * @TWQ_TERMINATED: is over
 */
enum twq_state {
	TWQ_RUNNING,
	TWQ_SHUTDOWN,
	TWQ_STOP,
	TWQ_TIDYING,
	TWQ_TERMINATED,
};

/**
 * enum twq_task_state - where a task is; from %TWQ_TASK_DONE on, it has ended
 * @TWQ_TASK_NEW: never submitted, or refused
 * @TWQ_TASK_QUEUED: waits for its turn
 * @TWQ_TASK_RUNNING: has a thread, or its I/O is under way
 * @TWQ_TASK_DONE: returned zero or more
 * @TWQ_TASK_FAILED: returned an error, or no worker could be started for it
 * @TWQ_TASK_CANCELLED: was cancelled, or its pool was stopped
 * @TWQ_TASK_DISCARDED: was dropped by a reject policy
 */
enum twq_task_state {
	TWQ_TASK_NEW,
	TWQ_TASK_QUEUED,
	TWQ_TASK_RUNNING,
	TWQ_TASK_DONE,
	TWQ_TASK_FAILED,
	TWQ_TASK_CANCELLED,
	TWQ_TASK_DISCARDED,
};

/**
 * enum twq_growth - when a pool grows from core to max workers
 * @TWQ_GROWTH_QUEUE_FIRST: once the queue is full
 * @TWQ_GROWTH_EAGER: before anything is queued
 */
enum twq_growth {
	TWQ_GROWTH_QUEUE_FIRST,
	TWQ_GROWTH_EAGER,
};

/**
 * enum twq_policy_kind - what becomes of a task that finds the pool full
 * @TWQ_POLICY_END: marks the end of a chain
 * @TWQ_POLICY_ABORT: refuse it with -EAGAIN
 * @TWQ_POLICY_CALLER_RUNS: run it on the submitting thread
 * @TWQ_POLICY_DISCARD: end it as discarded
 * @TWQ_POLICY_DISCARD_OLDEST: discard the head of the queue in its favour
 * @TWQ_POLICY_BLOCK: make the submitter wait for room
 */
enum twq_policy_kind {
	TWQ_POLICY_END,
	TWQ_POLICY_ABORT,
	TWQ_POLICY_CALLER_RUNS,
	TWQ_POLICY_DISCARD,
	TWQ_POLICY_DISCARD_OLDEST,
	TWQ_POLICY_BLOCK,
};

/**
 * struct twq_policy - one link in a chain of reject policies
 * @kind: what to do
 * @timeout_ns: the longest wait under %TWQ_POLICY_BLOCK; 0 sets no limit
 */
struct twq_policy {
	enum twq_policy_kind kind;
	/* private: */
	unsigned int reserved;
	/* public: */
	int64_t timeout_ns;
};

/**
 * struct twq_hooks - a pool's callbacks; all are optional and run outside its locks
 * @context: the first argument of each
 * @on_drop: a twq_execute() task was taken but will never run, so release its argument
 * @on_error: a twq_execute() task failed; if unset, a rate-limited line is logged
 * @terminated: the pool is empty for good; runs once, before any await returns
 */
struct twq_hooks {
	void *context;
	void (*on_drop)(void *context, twq_fn fn, void *arg, enum twq_task_state why);
	void (*on_error)(void *context, twq_fn fn, void *arg, long error);
	void (*terminated)(void *context);
	/* private: */
	void *reserved[20];
};

/**
 * struct twq_config - a pool's settings; start from a preset
 * @name: unique among live pools; if empty, the pool is given one
 * @core: up to this many workers, each new task starts one
 * @max: the most workers there may be
 * @queue: the most tasks that may wait; 0 is direct hand-off
 * @io_depth: the most I/O tasks in flight
 * @growth: when workers beyond @core start
 * @core_timeout: @keepalive_ns applies to the last @core workers too
 * @ordered: refuse any setting under which tasks could overlap or change order
 * @keepalive_ns: how long a spare worker stays idle before it retires
 * @grace_ns: how long twq_pool_destroy() lets tasks finish before it stops them
 * @policy: tried in turn on a task that finds the pool full
 * @hooks: fixed when the pool is created
 */
struct twq_config {
	char name[TWQ_NAME_SIZE];
	unsigned int core;
	unsigned int max;
	unsigned int queue;
	unsigned int io_depth;
	enum twq_growth growth;
	bool core_timeout;
	bool ordered;
	int64_t keepalive_ns;
	int64_t grace_ns;
	struct twq_policy policy[TWQ_POLICY_CHAIN];
	struct twq_hooks hooks;
	/* private: */
	uint64_t reserved[24];
};

/**
 * struct twq_error - why settings were refused
 * @line: the line of settings text at fault, from 1; 0 if no one line is
 * @message: one line of printable ASCII that names the cause
 */
struct twq_error {
	unsigned int line;
	char message[188];
};

/**
 * struct twq_stats - a pool at one instant
 * @state: the pool's state
 * @workers: threads, counting those being started: @active plus @idle
 * @active: workers that have a task
 * @idle: workers that have none
 * @sleeping: idle workers that have stopped looking for one
 * @largest: the most workers there have been at once
 * @queued: tasks that wait and that no idle worker is about to take
 * @blocked: submitters asleep under the block policy
 * @io: I/O tasks in flight
 * @pending: tasks that were taken and have not ended, wherever they are
 * @submitted: tasks taken: @pending + @completed + @failed + @cancelled + @discarded
 * @completed: tasks that ended as done
 * @failed: tasks that ended as failed
 * @cancelled: tasks that ended as cancelled
 * @discarded: tasks that ended as discarded
 * @rejected: submits that were refused, so not counted in @submitted
 * @ran_in_caller: tasks that their submitter ran
 * @threads_started: workers started since the pool was created
 */
struct twq_stats {
	enum twq_state state;
	unsigned int workers;
	unsigned int active;
	unsigned int idle;
	unsigned int sleeping;
	unsigned int largest;
	unsigned int queued;
	unsigned int blocked;
	unsigned int io;
	unsigned int pending;
	uint64_t submitted;
	uint64_t completed;
	uint64_t failed;
	uint64_t cancelled;
	uint64_t discarded;
	uint64_t rejected;
	uint64_t ran_in_caller;
	uint64_t threads_started;
	/* private: */
	uint64_t reserved[19];
};

/* private: lets a pool list a task without allocating. */
struct twq_link {
	struct twq_link *next, *prev;
};

/**
 * struct twq_task - a piece of work and its future
 * @fn: the work
 * @arg: its argument
 * @done: if set after twq_task_init(), called once each time the task ends, on
 *	the thread that ends it and outside all locks. It may free the task or
 *	submit it again, so such a task cannot be waited for.
 *
 * The caller owns it. The pool does not touch a task that has ended, so it may
 * live on the stack or inside another object, and may outlive its pool.
 */
struct twq_task {
	twq_fn fn;
	void *arg;
	twq_done_fn done;
	/* private: */
	struct twq_pool *pool;
	long result;
	unsigned int word;
	unsigned char place;
	unsigned char outcome;
	unsigned char traits;
	bool stop;
	union {
		unsigned int slot;
		void *holder;
		struct twq_link link;
	} at;
	uint64_t reserved[8];
};

/* Shown a task that twq_shutdown_now() hands back; @task is NULL for twq_execute(). */
typedef void (*twq_visitor)(void *context, twq_fn fn, void *arg, struct twq_task *task);

/**
 * twq_config_default() - a worker per usable CPU, a queue of 4096, abort
 *
 * Return: the preset.
 */
struct twq_config twq_config_default(void);

/**
 * twq_config_fixed() - so many workers, a queue of 4096, block
 * @workers: both core and max
 *
 * Return: the preset.
 */
struct twq_config twq_config_fixed(unsigned int workers);

/**
 * twq_config_scheduled() - the settings of twq_config_fixed(), under the JDK's other name
 * @workers: both core and max
 *
 * Return: the preset.
 */
struct twq_config twq_config_scheduled(unsigned int workers);

/**
 * twq_config_single() - one worker, strict order, a queue of 4096, block
 *
 * Return: the preset.
 */
struct twq_config twq_config_single(void);

/**
 * twq_config_cached() - 0 to 1024 workers, direct hand-off, block
 *
 * Return: the preset.
 */
struct twq_config twq_config_cached(void);

/**
 * twq_config_server() - 25 to 200 workers, eager, a queue of 4096, block for 60 s
 *
 * Return: the preset.
 */
struct twq_config twq_config_server(void);

/**
 * twq_config_parse() - apply settings text, such as "core=2 max=8 policy=block:1s"
 * @config: only the keys that @text names change, and none on failure
 * @text: at most %TWQ_SETTINGS_MAX bytes
 * @error: told the cause of a failure; may be NULL
 *
 * Rules that tie keys together are checked when a pool is given the result.
 *
 * Return: 0 or -EINVAL.
 */
int twq_config_parse(struct twq_config *config, const char *text, struct twq_error *error);

/**
 * twq_config_format() - write settings as text that parses back to them
 * @config: valid settings
 * @buffer: receives a key=value a line, always terminated
 * @size: of @buffer
 *
 * Return: the length of the whole text, as snprintf() does.
 */
size_t twq_config_format(const struct twq_config *config, char *buffer, size_t size);

/**
 * twq_pool_create() - make a pool; its workers start as tasks arrive
 * @config: copied
 * @pool: receives the pool; untouched on failure
 * @error: told the cause of a failure; may be NULL
 *
 * Return: 0, -EINVAL, -EEXIST if the name is taken, or -ENOMEM.
 */
int twq_pool_create(const struct twq_config *config, struct twq_pool **pool,
		    struct twq_error *error);

/**
 * twq_pool_destroy() - shut down, let tasks finish, join every thread and free
 * @pool: the pool, or NULL
 *
 * Tasks that are left after the grace setting are stopped as by twq_shutdown_now().
 *
 * Return: 0, or -EDEADLK from one of the pool's own tasks or callbacks.
 */
int twq_pool_destroy(struct twq_pool *pool);

/**
 * twq_pool_name() - the name that a pool has
 * @pool: the pool
 *
 * Return: a string that lives as long as the pool.
 */
const char *twq_pool_name(const struct twq_pool *pool);

/**
 * twq_pool_config() - read a pool's current settings
 * @pool: the pool
 * @config: receives them
 */
void twq_pool_config(struct twq_pool *pool, struct twq_config *config);

/**
 * twq_pool_configure() - replace a live pool's settings in one step
 * @pool: the pool
 * @config: its hooks are ignored, and its name must be empty or the pool's
 * @error: told the cause of a failure; may be NULL
 *
 * Return: 0, or -EINVAL or -ENOMEM with nothing changed.
 */
int twq_pool_configure(struct twq_pool *pool, const struct twq_config *config,
		       struct twq_error *error);

/**
 * twq_pool_set() - change some of a live pool's settings in one step
 * @pool: the pool
 * @text: as for twq_config_parse()
 * @error: told the cause of a failure; may be NULL
 *
 * Return: 0, or -EINVAL or -ENOMEM with nothing changed.
 */
int twq_pool_set(struct twq_pool *pool, const char *text, struct twq_error *error);

/**
 * twq_pool_prestart() - start workers up to core without waiting for tasks
 * @pool: the pool
 *
 * Return: how many were started, -ESHUTDOWN, or -ENOMEM if one could not be.
 */
int twq_pool_prestart(struct twq_pool *pool);

/**
 * twq_pool_state() - read a pool's state without locking it
 * @pool: the pool
 *
 * Return: the state.
 */
enum twq_state twq_pool_state(const struct twq_pool *pool);

/**
 * twq_pool_stats() - take one consistent snapshot
 * @pool: the pool
 * @stats: receives it
 */
void twq_pool_stats(struct twq_pool *pool, struct twq_stats *stats);

/**
 * twq_stats_format() - write a snapshot as text
 * @stats: the snapshot
 * @buffer: receives a key=value a line, always terminated
 * @size: of @buffer
 *
 * Return: the length of the whole text, as snprintf() does.
 */
size_t twq_stats_format(const struct twq_stats *stats, char *buffer, size_t size);

/**
 * twq_state_name() - a pool state in lower case
 * @state: the state
 *
 * Return: a static string.
 */
const char *twq_state_name(enum twq_state state);

/**
 * twq_execute() - have a function run, with no future
 * @pool: the pool
 * @fn: the function
 * @arg: its argument
 *
 * Return: as twq_submit().
 */
int twq_execute(struct twq_pool *pool, twq_fn fn, void *arg);

/**
 * twq_task_init() - prepare a task that is not pending
 * @task: the task
 * @fn: its function
 * @arg: the function's argument
 */
void twq_task_init(struct twq_task *task, twq_fn fn, void *arg);

/**
 * twq_submit() - have a task run
 * @pool: the pool
 * @task: new or ended
 *
 * Return: 0, %TWQ_RAN_IN_CALLER or %TWQ_DISCARDED if the pool took the task,
 * which then ends exactly once. Otherwise it never runs and no callback fires:
 * -EAGAIN (full), -ETIMEDOUT or -EINTR (gave up waiting for room), -EDEADLK (no
 * worker is left to make room), -ESHUTDOWN, -ENOMEM (no worker could be
 * started), -EBUSY (already pending) or -EINVAL (no function).
 */
int twq_submit(struct twq_pool *pool, struct twq_task *task);

/**
 * twq_task_wait() - wait for a task to end; any number of threads may
 * @task: the task
 * @timeout_ns: the longest wait, or %TWQ_FOREVER
 *
 * Return: 0 once it has ended, -ETIMEDOUT, -EINTR if the caller is a task that
 * was asked to stop, -EDEADLK if it is @task itself, or -EINVAL if @task is new
 * or has a done callback.
 */
int twq_task_wait(struct twq_task *task, int64_t timeout_ns);

/**
 * twq_task_state() - where a task is now
 * @task: the task
 *
 * Return: the state.
 */
enum twq_task_state twq_task_state(const struct twq_task *task);

/**
 * twq_task_result() - what a task's function returned
 * @task: the task
 *
 * Return: the result; -ECANCELED if it never ran, -EINPROGRESS if it is pending.
 */
long twq_task_result(const struct twq_task *task);

/**
 * twq_task_cancel() - end a task that has not started, and free its place
 * @task: the task
 *
 * Return: 0 if it has ended as cancelled and will never run, -EBUSY if it is
 * too late and the task has yet to end, or -EALREADY if it is not pending.
 */
int twq_task_cancel(struct twq_task *task);

/**
 * twq_task_request_stop() - ask a task to return early
 * @task: the task
 *
 * Inside it twq_should_stop() turns true, and twq's waits return -EINTR. A task
 * that is still queued starts with the request already made.
 *
 * Return: 0, or -EALREADY if it is not pending.
 */
int twq_task_request_stop(struct twq_task *task);

/**
 * twq_should_stop() - has the calling task been asked to stop?
 *
 * Return: true after twq_task_request_stop() or twq_shutdown_now().
 */
bool twq_should_stop(void);

/**
 * twq_sleep() - sleep, unless the calling task is asked to stop
 * @duration_ns: how long, or %TWQ_FOREVER
 *
 * Return: 0 or -EINTR.
 */
int twq_sleep(int64_t duration_ns);

/**
 * twq_shutdown() - refuse new tasks and let the rest run; does not wait
 * @pool: the pool
 */
void twq_shutdown(struct twq_pool *pool);

/**
 * twq_shutdown_now() - refuse new tasks, cancel queued ones, ask running ones to stop
 * @pool: the pool
 * @visitor: shown each queued task, in order, in place of the on_drop hook; may be NULL
 * @context: for @visitor
 *
 * It does not wait for running tasks.
 *
 * Return: how many tasks it cancelled.
 */
size_t twq_shutdown_now(struct twq_pool *pool, twq_visitor visitor, void *context);

/**
 * twq_await_termination() - wait until a pool is over
 * @pool: the pool
 * @timeout_ns: the longest wait, or %TWQ_FOREVER
 *
 * Return: 0, -ETIMEDOUT, -EINTR if the caller is a task that was asked to stop,
 * or -EDEADLK from one of the pool's own tasks or callbacks.
 */
int twq_await_termination(struct twq_pool *pool, int64_t timeout_ns);

#ifdef __cplusplus
}
#endif

#endif
