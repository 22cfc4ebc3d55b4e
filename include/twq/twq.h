/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* twq, the twin workqueue: one executor for userspace and the Linux kernel. */

/**
 * DOC: Conventions
 *
 * Errors are negative errno values. Times are monotonic nanoseconds. Every
 * call may be made from any thread. In the kernel, one that may sleep asserts that
 * it can; "any context" includes hard interrupts, except on PREEMPT_RT.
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

/**
 * DOC: Constants
 *
 * %TWQ_USEC, %TWQ_MSEC and %TWQ_SEC are units of time, and %TWQ_FOREVER is a timeout
 * that never runs out. %TWQ_UNBOUNDED is a queue without a bound, in userspace. A submit
 * that the pool took returns 0, %TWQ_RAN_IN_CALLER or %TWQ_DISCARDED.
 */
#define TWQ_VERSION "0.1.0"

#define TWQ_FOREVER ((int64_t)0x7fffffffffffffff)
#define TWQ_USEC ((int64_t)1000)
#define TWQ_MSEC ((int64_t)1000000)
#define TWQ_SEC ((int64_t)1000000000)

#define TWQ_NAME_SIZE 32
#define TWQ_POLICY_CHAIN 4
#define TWQ_SETTINGS_MAX 65536
#define TWQ_MAX_CPUS 1024
#define TWQ_HISTOGRAM_BUCKETS 24

#define TWQ_UNBOUNDED (~0U)
#define TWQ_RAN_IN_CALLER 1
#define TWQ_DISCARDED 2

struct twq_channel;
struct twq_group;
struct twq_pool;
struct twq_pools;
struct twq_task;
struct twq_thread;

/**
 * typedef twq_fn - a task's function
 * @arg: as it was submitted
 *
 * Return: the task's result; a negative one is a failure.
 */
typedef long (*twq_fn)(void *arg);

/**
 * typedef twq_done_fn - the callback of a task that has ended
 * @task: the caller's again
 */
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
 * @TWQ_TASK_EXPIRED: had not started by its deadline, or is I/O that had not ended by it
 */
enum twq_task_state {
	TWQ_TASK_NEW,
	TWQ_TASK_QUEUED,
	TWQ_TASK_RUNNING,
	TWQ_TASK_DONE,
	TWQ_TASK_FAILED,
	TWQ_TASK_CANCELLED,
	TWQ_TASK_DISCARDED,
	TWQ_TASK_EXPIRED,
};

/**
 * enum twq_growth - when a pool grows from core to max workers
 * @TWQ_GROWTH_AUTO: eager if the queue is unbounded, else queue-first
 * @TWQ_GROWTH_QUEUE_FIRST: once the queue is full
 * @TWQ_GROWTH_EAGER: before anything is queued
 */
enum twq_growth {
	TWQ_GROWTH_AUTO,
	TWQ_GROWTH_QUEUE_FIRST,
	TWQ_GROWTH_EAGER,
};

/**
 * enum twq_io_mode - what carries out a userspace pool's I/O tasks
 * @TWQ_IO_AUTO: io_uring, or threads where that is forbidden
 * @TWQ_IO_URING: io_uring; where it is forbidden, the settings are refused
 * @TWQ_IO_THREADS: epoll, and threads for files
 */
enum twq_io_mode {
	TWQ_IO_AUTO,
	TWQ_IO_URING,
	TWQ_IO_THREADS,
};

/**
 * enum twq_policy_kind - what becomes of a task that finds the pool full
 * @TWQ_POLICY_END: marks the end of a chain
 * @TWQ_POLICY_ABORT: refuse it with -EAGAIN
 * @TWQ_POLICY_CALLER_RUNS: run it on the submitting thread
 * @TWQ_POLICY_DISCARD: end it as discarded
 * @TWQ_POLICY_DISCARD_OLDEST: discard the head of the queue in its favour
 * @TWQ_POLICY_BLOCK: make the submitter wait for room
 * @TWQ_POLICY_NEW_THREAD: run it on a one-off thread
 * @TWQ_POLICY_SPILL: keep it in an overflow list, which refills the queue in order
 * @TWQ_POLICY_REPORT: log what the pool is doing, at most every 5 s, and pass it on
 * @TWQ_POLICY_CUSTOM: ask the on_reject hook
 */
enum twq_policy_kind {
	TWQ_POLICY_END,
	TWQ_POLICY_ABORT,
	TWQ_POLICY_CALLER_RUNS,
	TWQ_POLICY_DISCARD,
	TWQ_POLICY_DISCARD_OLDEST,
	TWQ_POLICY_BLOCK,
	TWQ_POLICY_NEW_THREAD,
	TWQ_POLICY_SPILL,
	TWQ_POLICY_REPORT,
	TWQ_POLICY_CUSTOM,
};

/**
 * struct twq_policy - one link in a chain of reject policies
 * @kind: what to do
 * @limit: the most one-off threads (0 means 256) or spilled tasks (0 means the largest queue)
 * @timeout_ns: the longest wait under %TWQ_POLICY_BLOCK; 0 sets no limit
 */
struct twq_policy {
	enum twq_policy_kind kind;
	unsigned int limit;
	int64_t timeout_ns;
};

/**
 * struct twq_hooks - a pool's callbacks; all are optional and run outside its locks
 * @context: the first argument of each
 * @on_drop: a twq_execute() task was taken but will never run, so release its argument
 * @on_error: a twq_execute() task or a periodic run failed; if unset, that is logged
 * @on_reject: the custom policy; @task is NULL for twq_execute(), and not pending
 *	meanwhile. It returns 0 if it has placed the work elsewhere,
 *	%TWQ_RAN_IN_CALLER or %TWQ_DISCARDED to have the pool do that, -EAGAIN to
 *	have it try again and then pass on, or another error for the submit to return.
 * @before_task: on the thread that is about to run a task
 * @after_task: on that thread, before the task ends
 * @start_thread: starts a joinable pthread, or a kthread, that calls
 *	twq_thread_run() and then returns; its result is 0 or an error
 * @worker_start: on a new worker, before its first task
 * @worker_exit: on a worker that retires
 * @on_shutdown: once, on the thread that first shuts the pool down or stops it
 * @terminated: the pool is empty for good; runs once, before any await returns
 * @log: takes each line that would go to standard error or the kernel's log
 */
struct twq_hooks {
	void *context;
	void (*on_drop)(void *context, twq_fn fn, void *arg, enum twq_task_state why);
	void (*on_error)(void *context, twq_fn fn, void *arg, long error);
	int (*on_reject)(void *context, struct twq_pool *pool, twq_fn fn, void *arg,
			 struct twq_task *task);
	void (*before_task)(void *context, twq_fn fn, void *arg);
	void (*after_task)(void *context, twq_fn fn, void *arg, long result);
	int (*start_thread)(void *context, const char *name, struct twq_thread *thread);
	void (*worker_start)(void *context);
	void (*worker_exit)(void *context);
	void (*on_shutdown)(void *context);
	void (*terminated)(void *context);
	void (*log)(void *context, const char *pool, const char *line);
	/* private: */
	void *reserved[12];
};

/**
 * struct twq_config - a pool's settings; start from a preset
 * @name: unique among live pools; if empty, the pool is given one
 * @core: up to this many workers, each new task starts one
 * @max: the most workers there may be
 * @queue: the most tasks that may wait; 0 is direct hand-off; or %TWQ_UNBOUNDED
 * @io_depth: the most I/O tasks in flight, each of input from peers, output to peers, and others
 * @io_rings: how many rings share them, each with a thread; they start with the first I/O task
 * @io: whether those are io_uring's
 * @growth: when workers beyond @core start
 * @core_timeout: @keepalive_ns applies to the last @core workers too
 * @ordered: refuse any setting under which tasks could overlap or change order
 * @prestart: start @core workers without waiting for tasks
 * @histograms: time each task, at the price of three clock readings
 * @freezable: in the kernel, workers pause between tasks while the system suspends
 * @tunable: in the kernel, operators may change the settings of a driver's pool
 * @nice: of the workers, from -20 to 19; 0 leaves it as inherited
 * @stack_kib: the size of each thread's stack, in userspace; 0 is the system's default
 * @cpus: a bit for each CPU that workers may use; none set leaves that as inherited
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
	unsigned int io_rings;
	enum twq_io_mode io;
	enum twq_growth growth;
	bool core_timeout;
	bool ordered;
	bool prestart;
	bool histograms;
	bool freezable;
	bool tunable;
	int nice;
	unsigned int stack_kib;
	uint64_t cpus[TWQ_MAX_CPUS / 64];
	int64_t keepalive_ns;
	int64_t grace_ns;
	struct twq_policy policy[TWQ_POLICY_CHAIN];
	struct twq_hooks hooks;
	/* private: */
	uint64_t reserved[12];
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
 * struct twq_histogram - how long something took, for each task that has run
 * @sum_ns: the total
 * @bucket: element i counts times of at most 2^i microseconds that no earlier
 *	element does, and the last counts all the rest
 */
struct twq_histogram {
	uint64_t sum_ns;
	uint64_t bucket[TWQ_HISTOGRAM_BUCKETS];
};

/**
 * struct twq_stats - a pool at one instant
 * @name: the pool's name
 * @state: the pool's state
 * @workers: threads, counting those being started: @active plus @idle
 * @active: workers that have a task
 * @idle: workers that have none
 * @sleeping: idle workers that have stopped looking for one
 * @largest: the most workers there have been at once
 * @queued: tasks that wait and that no idle worker is about to take
 * @delayed: scheduled tasks that are not due yet
 * @spilled: tasks that wait outside the queue: spilled, or due, kicked or spawned without room
 * @blocked: submitters asleep under the block policy
 * @io: I/O tasks in flight
 * @one_off: threads of the new-thread policy
 * @pending: tasks that were taken and have not ended, wherever they are
 * @submitted: tasks taken, which is @pending plus the next five; each periodic run is one
 * @completed: tasks that ended as done
 * @failed: tasks that ended as failed
 * @cancelled: tasks that ended as cancelled
 * @discarded: tasks that ended as discarded
 * @expired: tasks that ended as expired
 * @rejected: submits that were refused, so not counted in @submitted
 * @ran_in_caller: tasks that their submitter ran
 * @threads_started: workers started since the pool was created
 * @missed_ticks: periodic runs that were left out for being late
 * @time_queued: from entering the queue to starting, with histograms=on
 * @time_running: from starting to returning, likewise
 */
struct twq_stats {
	char name[TWQ_NAME_SIZE];
	enum twq_state state;
	unsigned int workers;
	unsigned int active;
	unsigned int idle;
	unsigned int sleeping;
	unsigned int largest;
	unsigned int queued;
	unsigned int delayed;
	unsigned int spilled;
	unsigned int blocked;
	unsigned int io;
	unsigned int one_off;
	unsigned int pending;
	/* private: */
	unsigned int reserved_gauge;
	/* public: */
	uint64_t submitted;
	uint64_t completed;
	uint64_t failed;
	uint64_t cancelled;
	uint64_t discarded;
	uint64_t expired;
	uint64_t rejected;
	uint64_t ran_in_caller;
	uint64_t threads_started;
	uint64_t missed_ticks;
	struct twq_histogram time_queued;
	struct twq_histogram time_running;
	/* private: */
	uint64_t reserved[9];
};

/**
 * enum twq_format - how statistics are written
 * @TWQ_FORMAT_TEXT: a key=value a line
 * @TWQ_FORMAT_JSON: an object a line
 * @TWQ_FORMAT_PROMETHEUS: exposition text
 */
enum twq_format {
	TWQ_FORMAT_TEXT,
	TWQ_FORMAT_JSON,
	TWQ_FORMAT_PROMETHEUS,
};

/**
 * struct twq_task_info - a task as it was at one instant; its pointers may be stale
 * @fn: its function
 * @arg: its argument
 * @task: NULL for twq_execute()
 * @time_ns: how long it has run, or how long until it is due; else -1
 * @worker: the number of the worker that runs it, or 0
 * @thread_id: the system's id of that thread, or 0
 */
struct twq_task_info {
	twq_fn fn;
	void *arg;
	const struct twq_task *task;
	int64_t time_ns;
	unsigned int worker;
	int thread_id;
	/* private: */
	uint64_t reserved[3];
};

/* These three are private: they let a pool keep track of tasks without allocating. */
struct twq_link {
	struct twq_link *next, *prev;
};

struct twq_list {
	struct twq_link *first, *last;
	unsigned int length;
};

struct twq_heap_node {
	struct twq_heap_node *parent, *child[2];
	int64_t time;
	uint64_t order;
};

/**
 * struct twq_task - a piece of work and its future
 * @fn: the work
 * @arg: its argument
 * @done: if set after twq_task_init(), called once each time the task ends, on
 *	the thread that ends it and outside all locks. It may free the task or
 *	submit it again, so such a task cannot be waited for.
 * @deadline_ns: if set after twq_task_init(), the task expires unless it starts
 *	before twq_clock() reads this; an I/O task, unless it ends by then
 *
 * The caller owns it. The pool does not touch a task that has ended, so it may
 * live on the stack or inside another object, and may outlive its pool.
 */
struct twq_task {
	twq_fn fn;
	void *arg;
	twq_done_fn done;
	int64_t deadline_ns;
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
	struct twq_group *group;
	unsigned char resource;
	unsigned int flags;
	struct twq_link member;
	struct twq_heap_node timer;
	int64_t due_ns, period_ns;
	uint64_t missed;
	struct twq_channel *channel;
	uint64_t reserved[2];
};

/* For twq_schedule_periodic(). */
#define TWQ_FIXED_DELAY (1U << 0)
#define TWQ_CATCH_UP (1U << 1)
#define TWQ_KEEP_GOING (1U << 2)

/* For twq_group_init(). */
#define TWQ_COLLECT (1U << 0)

/**
 * struct twq_group - a growing set of tasks in one pool; the caller owns it
 */
struct twq_group {
	/* private: */
	struct twq_pool *pool;
	struct twq_list members, ended;
	unsigned int in_use, flags;
	int fd;
	bool cancelled;
	const void *invoker;
	uint64_t reserved[2];
};

/**
 * typedef twq_visitor - is shown a task that a stop hands back
 * @context: as twq_shutdown_now() got it
 * @fn: the task's function
 * @arg: its argument
 * @task: NULL for twq_execute(). It ends after the visit, so the visitor may
 *	neither free it nor wait for it.
 */
typedef void (*twq_visitor)(void *context, twq_fn fn, void *arg, struct twq_task *task);

/**
 * twq_config_default() - a worker per usable CPU, a queue of 4096, abort
 *
 * Context: Any context.
 * Return: the preset.
 */
struct twq_config twq_config_default(void);

/**
 * twq_config_fixed() - so many workers, a queue of 4096, block
 * @workers: both core and max
 *
 * Context: Any context.
 * Return: the preset.
 */
struct twq_config twq_config_fixed(unsigned int workers);

/**
 * twq_config_scheduled() - the settings of twq_config_fixed(), under the JDK's other name
 * @workers: both core and max
 *
 * Context: Any context.
 * Return: the preset.
 */
struct twq_config twq_config_scheduled(unsigned int workers);

/**
 * twq_config_single() - one worker, strict order, a queue of 4096, block
 *
 * Context: Any context.
 * Return: the preset.
 */
struct twq_config twq_config_single(void);

/**
 * twq_config_cached() - 0 to 1024 workers, direct hand-off, block
 *
 * Context: Any context.
 * Return: the preset.
 */
struct twq_config twq_config_cached(void);

/**
 * twq_config_server() - 25 to 200 workers, eager, a queue of 4096, block for 60 s
 *
 * Context: Any context.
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
 * Context: Any context.
 * Return: 0 or -EINVAL.
 */
int twq_config_parse(struct twq_config *config, const char *text, struct twq_error *error);

/**
 * twq_config_format() - write settings as text that parses back to them
 * @config: valid settings
 * @buffer: receives a key=value a line, always terminated
 * @size: of @buffer
 *
 * Context: Any context.
 * Return: the length of the whole text, as snprintf() does.
 */
size_t twq_config_format(const struct twq_config *config, char *buffer, size_t size);

/**
 * twq_pool_create() - make a pool; its workers start as tasks arrive
 * @config: copied
 * @pool: receives the pool; untouched on failure
 * @error: told the cause of a failure; may be NULL
 *
 * Context: May sleep.
 * Return: 0, -EINVAL, -EEXIST if the name is taken, -ENOMEM, or the error with
 * which the system refused nice, cpus, freezable or io=uring.
 */
int twq_pool_create(const struct twq_config *config, struct twq_pool **pool,
		    struct twq_error *error);

/**
 * twq_pool_destroy() - shut down, let tasks finish, join every thread and free
 * @pool: the pool, or NULL
 *
 * Timers that are not due are cancelled. Tasks that are left after the grace
 * setting are stopped as by twq_shutdown_now().
 *
 * Context: May sleep.
 * Return: 0, or -EDEADLK from one of the pool's own tasks or callbacks.
 */
int twq_pool_destroy(struct twq_pool *pool);

/**
 * twq_pool_name() - the name that a pool has
 * @pool: the pool
 *
 * Context: Any context.
 * Return: a string that lives as long as the pool.
 */
const char *twq_pool_name(const struct twq_pool *pool);

/**
 * twq_pool_config() - read a pool's current settings
 * @pool: the pool
 * @config: receives them
 *
 * Context: Any context.
 */
void twq_pool_config(struct twq_pool *pool, struct twq_config *config);

/**
 * twq_pool_configure() - replace a live pool's settings in one step
 * @pool: the pool
 * @config: its hooks are ignored, and its name must be empty or the pool's
 * @error: told the cause of a failure; may be NULL
 *
 * Context: May sleep.
 * Return: 0, or an error as from twq_pool_create() with nothing changed.
 */
int twq_pool_configure(struct twq_pool *pool, const struct twq_config *config,
		       struct twq_error *error);

/**
 * twq_pool_set() - change some of a live pool's settings in one step
 * @pool: the pool
 * @text: as for twq_config_parse()
 * @error: told the cause of a failure; may be NULL
 *
 * Context: May sleep.
 * Return: 0, or an error as from twq_pool_create() with nothing changed.
 */
int twq_pool_set(struct twq_pool *pool, const char *text, struct twq_error *error);

/**
 * twq_pool_prestart() - start workers up to core without waiting for tasks
 * @pool: the pool
 *
 * Context: May sleep.
 * Return: how many were started, -ESHUTDOWN, or -ENOMEM if one could not be.
 */
int twq_pool_prestart(struct twq_pool *pool);

/**
 * twq_pool_state() - read a pool's state without locking it
 * @pool: the pool
 *
 * Context: Any context.
 * Return: the state.
 */
enum twq_state twq_pool_state(const struct twq_pool *pool);

/**
 * twq_pool_stats() - take one consistent snapshot
 * @pool: the pool
 * @stats: receives it
 *
 * Context: Any context.
 */
void twq_pool_stats(struct twq_pool *pool, struct twq_stats *stats);

/**
 * twq_stats_format() - write snapshots as text
 * @stats: an array of snapshots
 * @count: its length
 * @format: which kind of text
 * @buffer: receives the text, always terminated
 * @size: of @buffer
 *
 * Context: Any context.
 * Return: the length of the whole text, as snprintf() does.
 */
size_t twq_stats_format(const struct twq_stats *stats, size_t count, enum twq_format format,
			char *buffer, size_t size);

/**
 * twq_pool_waiting() - list the tasks that wait, in turn, and then the timers, unsorted
 * @pool: the pool
 * @tasks: receives the first @capacity of them; the pool is locked while they are copied
 * @capacity: the length of @tasks
 *
 * Context: Any context.
 * Return: how many it wrote.
 */
size_t twq_pool_waiting(struct twq_pool *pool, struct twq_task_info *tasks, size_t capacity);

/**
 * twq_pool_running() - list the tasks that are running
 * @pool: the pool
 * @tasks: receives the first @capacity of them
 * @capacity: the length of @tasks
 *
 * Their times are known in the kernel, and otherwise with histograms=on or the report policy.
 *
 * Context: Any context.
 * Return: how many it wrote.
 */
size_t twq_pool_running(struct twq_pool *pool, struct twq_task_info *tasks, size_t capacity);

/**
 * twq_state_name() - a pool state in lower case
 * @state: the state
 *
 * Context: Any context.
 * Return: a static string.
 */
const char *twq_state_name(enum twq_state state);

/**
 * twq_execute() - have a function run, with no future
 * @pool: the pool
 * @fn: the function
 * @arg: its argument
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
 * @task: new or ended
 *
 * Context: May sleep.
 * Return: 0, %TWQ_RAN_IN_CALLER or %TWQ_DISCARDED if the pool took the task,
 * which then ends exactly once. Otherwise it never runs and no callback fires:
 * -EAGAIN (full), -ETIMEDOUT or -EINTR (gave up waiting for room), -EDEADLK (no
 * worker is left to make room), -ESHUTDOWN, -ENOMEM (no worker could be
 * started), -EBUSY (already pending) or -EINVAL (no function). A pool's first I/O
 * task may also get the error with which its ring could not be started.
 */
int twq_submit(struct twq_pool *pool, struct twq_task *task);

/**
 * twq_try_submit() - twq_submit(), passing over policies that wait or run the task here
 * @pool: the pool
 * @task: new or ended
 *
 * Context: May sleep.
 * Return: as twq_submit().
 */
int twq_try_submit(struct twq_pool *pool, struct twq_task *task);

/**
 * twq_submit_timed() - twq_submit(), but waiting for room in place of the pool's policies
 * @pool: the pool
 * @task: new or ended
 * @timeout_ns: the longest wait, or %TWQ_FOREVER
 *
 * Context: May sleep.
 * Return: as twq_submit().
 */
int twq_submit_timed(struct twq_pool *pool, struct twq_task *task, int64_t timeout_ns);

/**
 * twq_submit_batch() - submit tasks in order until one is refused, locking once per 1024
 * @pool: the pool
 * @tasks: new or ended
 * @count: the length of @tasks
 * @taken: receives how many the pool took; may be NULL
 *
 * Context: May sleep.
 * Return: 0 if it took them all, or what twq_submit() would for the one that it refused.
 */
int twq_submit_batch(struct twq_pool *pool, struct twq_task *const *tasks, size_t count,
		     size_t *taken);

/**
 * twq_kick() - have a task run at least once more, however full the pool is
 * @pool: the pool
 * @task: if it waits already, nothing changes, except that a timer fires now;
 *	if it is running, it runs again afterwards, and only then ends
 *
 * Context: Any context.
 * Return: 0, -ESHUTDOWN, -EINVAL, or -EBUSY if the task is periodic, is pending
 * I/O, is in another pool or is in the middle of a submit or a cancel.
 */
int twq_kick(struct twq_pool *pool, struct twq_task *task);

/**
 * twq_clock() - the monotonic clock that deadlines refer to
 *
 * Context: Any context.
 * Return: nanoseconds.
 */
int64_t twq_clock(void);

/**
 * twq_schedule() - have a task run after a delay; once due, it is never rejected
 * @pool: any pool
 * @task: new or ended
 * @delay_ns: from now
 *
 * Context: May sleep.
 * Return: 0, -ESHUTDOWN, -EBUSY, -EINVAL, or -ENOMEM if the timer thread could not start.
 */
int twq_schedule(struct twq_pool *pool, struct twq_task *task, int64_t delay_ns);

/**
 * twq_schedule_periodic() - have a task run again and again; runs never overlap
 * @pool: any pool
 * @task: not I/O; it ends when it fails, is cancelled or the pool shuts down
 * @delay_ns: until the first run
 * @period_ns: from each start to the next; positive
 * @flags: %TWQ_FIXED_DELAY counts the period from each end, %TWQ_CATCH_UP makes
 *	up for missed ticks, and %TWQ_KEEP_GOING goes on after a failure
 *
 * Context: May sleep.
 * Return: as twq_schedule().
 */
int twq_schedule_periodic(struct twq_pool *pool, struct twq_task *task, int64_t delay_ns,
			  int64_t period_ns, unsigned int flags);

/**
 * twq_task_reschedule() - move a timer that is not due yet
 * @task: the task; a periodic one keeps to the new phase
 * @delay_ns: from now
 *
 * Context: May sleep.
 * Return: 0, -EBUSY if it is due or running, or -EALREADY if it is not pending.
 */
int twq_task_reschedule(struct twq_task *task, int64_t delay_ns);

/**
 * twq_task_delay() - how long until a timer is due
 * @task: the task
 *
 * Context: May sleep.
 * Return: nanoseconds; 0 if it is no timer, or is due.
 */
int64_t twq_task_delay(struct twq_task *task);

/**
 * twq_task_missed_ticks() - how many runs of a periodic task were left out
 * @task: the task
 *
 * Context: May sleep.
 * Return: the count since it was scheduled.
 */
uint64_t twq_task_missed_ticks(struct twq_task *task);

/**
 * twq_task_wait() - wait for a task to end; any number of threads may
 * @task: the task
 * @timeout_ns: the longest wait, or %TWQ_FOREVER
 *
 * A worker that waits for ever for a task queued in its own pool runs it itself.
 *
 * Context: May sleep.
 * Return: 0 once it has ended, -ETIMEDOUT, -EINTR if the caller is a task that
 * was asked to stop, -EDEADLK if no thread would be left to run @task, -EINVAL
 * if it is new or has a done callback, or -ECHILD if it was left behind by fork().
 */
int twq_task_wait(struct twq_task *task, int64_t timeout_ns);

/**
 * twq_task_state() - where a task is now
 * @task: the task
 *
 * Context: Any context.
 * Return: the state.
 */
enum twq_task_state twq_task_state(const struct twq_task *task);

/**
 * twq_task_state_name() - a task state in lower case
 * @state: the state
 *
 * Context: Any context.
 * Return: a static string.
 */
const char *twq_task_state_name(enum twq_task_state state);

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
 * A running task is left alone, but will not run again for a period or a kick.
 * I/O in flight is cut short, and soon ends as cancelled unless it got through.
 *
 * Context: May sleep.
 * Return: 0 if it has ended as cancelled and will never run, -EBUSY if it is
 * too late and the task has yet to end, -EINPROGRESS if it is I/O in flight, or
 * -EALREADY if it is not pending.
 */
int twq_task_cancel(struct twq_task *task);

/**
 * twq_task_cancel_sync() - cancel a task or ask it to stop, and wait until it can be freed
 * @task: its done callback may try to submit it again, but may not free it
 *
 * On return neither its function nor its callback is running or can run again.
 * Nothing interrupts the wait.
 *
 * Context: May sleep.
 * Return: 0, or -EDEADLK from that function or callback.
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
 * twq_current_pool() - the pool whose task or callback the caller is
 *
 * Context: Any context.
 * Return: the pool, or NULL.
 */
struct twq_pool *twq_current_pool(void);

/**
 * twq_current_task() - the task whose function the caller is
 *
 * Context: Any context.
 * Return: the task; NULL outside one, and under twq_execute().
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
 * twq_worker_data() - a pointer's worth of storage for each worker, NULL at first
 *
 * Context: Any context.
 * Return: its address, or NULL if the caller is no worker of twq_current_pool().
 */
void **twq_worker_data(void);

/**
 * twq_thread_run() - the body of a thread that a start_thread hook has started
 * @thread: as the hook got it
 *
 * Context: May sleep.
 */
void twq_thread_run(struct twq_thread *thread);

/**
 * twq_group_init() - make an empty group; twq_group_destroy() must follow
 * @group: the group, which may outlive @pool
 * @pool: where its members run
 * @flags: with %TWQ_COLLECT, a member that has no done callback stays in use
 *	after it ends, until twq_group_next() returns it
 *
 * Context: Any context.
 */
void twq_group_init(struct twq_group *group, struct twq_pool *pool, unsigned int flags);

/**
 * twq_group_submit() - submit a task as a member of a group
 * @group: the group
 * @task: new or ended
 *
 * If the caller is itself a member of a group in this pool, the task is taken
 * even when the pool is full or shut down.
 *
 * Context: May sleep.
 * Return: as twq_submit(), or -ECANCELED after twq_group_cancel().
 */
int twq_group_submit(struct twq_group *group, struct twq_task *task);

/**
 * twq_group_wait() - wait until every member has ended and its callback has returned
 * @group: the group
 * @timeout_ns: the longest wait, or %TWQ_FOREVER
 *
 * Context: May sleep.
 * Return: 0, or -ETIMEDOUT, -EINTR, -EDEADLK or -ECHILD as twq_task_wait() does.
 */
int twq_group_wait(struct twq_group *group, int64_t timeout_ns);

/**
 * twq_group_next() - collect the member that ended first
 * @group: made with %TWQ_COLLECT
 * @task: receives it
 * @timeout_ns: the longest wait, or %TWQ_FOREVER
 *
 * Context: May sleep.
 * Return: as twq_group_wait(), or -ENOENT if there is none left to come.
 */
int twq_group_next(struct twq_group *group, struct twq_task **task, int64_t timeout_ns);

/**
 * twq_group_cancel() - cancel waiting members, ask running ones to stop, and refuse new ones
 * @group: the group
 *
 * Context: May sleep.
 */
void twq_group_cancel(struct twq_group *group);

/**
 * twq_group_destroy() - cancel a group, and wait until it and its members can be freed
 * @group: the group; not that of the calling task
 *
 * Context: May sleep.
 */
void twq_group_destroy(struct twq_group *group);

/**
 * twq_invoke_all() - run tasks and wait for them all
 * @pool: if it is full the call waits for room, whatever the policy
 * @tasks: new or ended, without done callbacks; none is in use on return
 * @count: the length of @tasks
 * @timeout_ns: for the whole call; then the rest are cancelled or asked to stop
 *
 * Context: May sleep.
 * Return: 0 if all have ended, in whichever way, or an error of twq_submit() or twq_task_wait().
 */
int twq_invoke_all(struct twq_pool *pool, struct twq_task *const *tasks, size_t count,
		   int64_t timeout_ns);

/**
 * twq_invoke_any() - run tasks until one succeeds, and cancel the rest
 * @pool: as for twq_invoke_all()
 * @tasks: likewise
 * @count: at least one
 * @timeout_ns: likewise
 *
 * Context: May sleep.
 * Return: the index of the first to succeed, the last one's error if none did,
 * or an error as from twq_invoke_all().
 */
long twq_invoke_any(struct twq_pool *pool, struct twq_task *const *tasks, size_t count,
		    int64_t timeout_ns);

/**
 * twq_wait_idle() - wait until no task is running or waiting, other than timers not yet due
 * @pool: the pool
 * @timeout_ns: the longest wait, or %TWQ_FOREVER
 *
 * Context: May sleep.
 * Return: as twq_await_termination().
 */
int twq_wait_idle(struct twq_pool *pool, int64_t timeout_ns);

/**
 * twq_shutdown() - refuse new tasks, cancel periodic ones and let the rest run; does not wait
 * @pool: the pool
 *
 * Context: May sleep.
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
 * Context: May sleep.
 * Return: how many tasks it cancelled.
 */
size_t twq_shutdown_now(struct twq_pool *pool, twq_visitor visitor, void *context);

/**
 * twq_await_termination() - wait until a pool is over
 * @pool: the pool
 * @timeout_ns: the longest wait, or %TWQ_FOREVER
 *
 * Context: May sleep.
 * Return: 0, -ETIMEDOUT, -EINTR if the caller is a task that was asked to stop,
 * or -EDEADLK from one of the pool's own tasks or callbacks.
 */
int twq_await_termination(struct twq_pool *pool, int64_t timeout_ns);

/**
 * twq_pools_create() - make an empty set of pools, for twq_pools_load() to fill
 * @base: the settings and hooks that each of its pools starts from
 * @pools: receives the set
 *
 * Context: May sleep.
 * Return: 0 or -ENOMEM.
 */
int twq_pools_create(const struct twq_config *base, struct twq_pools **pools);

/**
 * twq_pools_load() - create or reconfigure a pool for each "[name]" section of a text
 * @pools: the set; a pool that @text no longer names is left as it is
 * @text: settings before the first section apply to every section
 * @error: told the cause of a failure; may be NULL
 *
 * Context: May sleep.
 * Return: 0, or an error of twq_pool_create() with nothing changed.
 */
int twq_pools_load(struct twq_pools *pools, const char *text, struct twq_error *error);

/**
 * twq_pools_find() - look a pool up by name
 * @pools: the set
 * @name: as in its section
 *
 * Context: Any context.
 * Return: the pool, which belongs to the set and lives as long, or NULL.
 */
struct twq_pool *twq_pools_find(struct twq_pools *pools, const char *name);

/**
 * twq_pools_destroy() - destroy each pool, in the order they were made, and free the set
 * @pools: the set, or NULL
 *
 * Context: May sleep.
 * Return: 0, or -EDEADLK from a task or callback of one of them.
 */
int twq_pools_destroy(struct twq_pools *pools);

#ifdef __cplusplus
}
#endif

#endif
