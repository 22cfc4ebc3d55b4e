/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A pool's settings, policies and hooks. Part of <twq/twq.h>. */
#ifndef TWQ_API_CONFIG_H
#define TWQ_API_CONFIG_H

#include <twq/api/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * enum twq_growth - when a pool grows from core to max workers
 * @TWQ_GROWTH_AUTO: eager if the queue is unbounded, else queue-first
 * @TWQ_GROWTH_QUEUE_FIRST: once the queue is full
 * @TWQ_GROWTH_EAGER: before anything is queued
 * @TWQ_GROWTH_BLOCKED: when tasks wait and blocked workers leave fewer than core that can run
 */
enum twq_growth {
	TWQ_GROWTH_AUTO,
	TWQ_GROWTH_QUEUE_FIRST,
	TWQ_GROWTH_EAGER,
	TWQ_GROWTH_BLOCKED,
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
 * @TWQ_POLICY_DISCARD_OLDEST: discard the oldest queued task, and queue this one
 * @TWQ_POLICY_BLOCK: make the submitter wait for room
 * @TWQ_POLICY_NEW_THREAD: run it on a one-off thread
 * @TWQ_POLICY_SPILL: keep it in an overflow list, which refills the queue in order
 * @TWQ_POLICY_REPORT: log what the pool is doing, at most every 5 s, and try the next policy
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
 * @on_drop: is called if a twq_execute() task was accepted but will never run, so that its
 *	argument can be freed
 * @on_error: is called if a twq_execute() task or a periodic run has failed. Without this hook,
 *	the failure is logged.
 * @on_reject: is the custom policy. @task is NULL for twq_execute(), and is not pending during
 *	the call. Return 0 if you have placed the work elsewhere, or %TWQ_RAN_IN_CALLER or
 *	%TWQ_DISCARDED to have the pool run or discard it. With -EAGAIN the pool tries once more
 *	to queue it, and then tries the next policy. The submit returns any other error.
 * @before_task: is called on the thread that is about to run a task
 * @after_task: is called on that thread when the function has returned, before the task ends
 * @start_thread: must start a joinable pthread, or a kthread, that calls twq_thread_run() and
 *	then returns. It returns 0 or an error.
 * @worker_start: is called on a new worker, before its first task
 * @worker_exit: is called on a worker that is about to exit
 * @on_shutdown: is called once, on the thread that first shuts the pool down or stops it
 * @terminated: is called once when the pool has finished, before twq_await_termination()
 *	returns
 * @log: receives each line that would otherwise go to standard error or the kernel's log
 */
struct twq_hooks {
	void *context;
	void (*on_drop)(void *context, twq_fn fn, void *arg, enum twq_task_status why);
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
 * @name: unique among live pools; if empty, the pool is given one. If an operator's pool has
 *	it, a driver's gets a suffix.
 * @core: how many workers the pool keeps; while it has fewer, each new task starts one
 * @max: the most workers there may be
 * @queue: the most tasks that may wait; 0 is direct hand-off; or %TWQ_UNBOUNDED
 * @io_depth: the most I/O tasks in flight. Input from peers, output to peers and other I/O are
 *	counted separately.
 * @io_rings: how many rings serve I/O tasks; each has a thread, which starts when it is needed
 * @io: whether the rings use io_uring
 * @growth: when workers beyond @core start
 * @core_timeout: @keepalive_ns applies to the last @core workers too
 * @ordered: refuse any setting under which tasks could overlap or change order
 * @prestart: start @core workers without waiting for tasks
 * @histograms: time each task, at the price of three clock readings
 * @freezable: in the kernel, workers pause between tasks while the system suspends
 * @tunable: in the kernel, operators may change the settings of a driver's pool
 * @nice: of the workers, from -20 to 19; 0 is that of the pool's creator
 * @stack_kib: the size of each thread's stack, in userspace; 0 is the system's default
 * @cpus: a bit for each CPU that workers may use; with none set, those of the pool's creator
 * @keepalive_ns: how long a spare worker stays idle before it retires
 * @grace_ns: how long twq_pool_destroy() lets tasks finish before it stops them
 * @policy: the reject policies, which are tried in turn on a task that finds the pool full
 * @hooks: the pool's callbacks, which cannot be changed once it is created
 * @stall_ns: if not 0, the pool logs a stall when tasks have waited this long and none has
 *	finished
 * @reclaim: tasks and timers make progress even when no memory or thread can be had. This
 *	cannot be changed once the pool is created.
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
	int64_t stall_ns;
	bool reclaim;
	/* private: */
	uint8_t reserved[87];
};

/**
 * twq_config_default() - settings for one worker per usable CPU, a queue of 4096 and abort
 *
 * Context: Any context.
 * Return: the preset.
 */
struct twq_config twq_config_default(void);

/**
 * twq_config_fixed() - settings for a fixed number of workers, a queue of 4096 and block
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
 * twq_config_single() - settings for one worker, strict order, a queue of 4096 and block
 *
 * Context: Any context.
 * Return: the preset.
 */
struct twq_config twq_config_single(void);

/**
 * twq_config_cached() - settings for 0 to 1024 workers, no queue, and block
 *
 * Context: Any context.
 * Return: the preset.
 */
struct twq_config twq_config_cached(void);

/**
 * twq_config_server() - settings for 25 to 200 workers, eager growth and block for 60 s
 *
 * The queue holds 4096 tasks.
 *
 * Context: Any context.
 * Return: the preset.
 */
struct twq_config twq_config_server(void);

/**
 * twq_config_parse() - apply settings text, such as "core=2 max=8 policy=block:1s"
 * @config: only the keys that @text names change, and none on failure
 * @text: at most %TWQ_SETTINGS_MAX bytes
 * @error: receives the cause of a failure; may be NULL
 *
 * Rules that involve several keys, such as core <= max, are checked later, when a pool is given
 * the settings.
 *
 * Context: Any context.
 * Return: 0 or -EINVAL.
 */
int twq_config_parse(struct twq_config *config, const char *text, struct twq_error *error);

/**
 * twq_config_format() - write settings as text that parses back to them
 * @config: valid settings
 * @buffer: receives a key=value a line, always terminated
 * @size: the size of @buffer
 *
 * Context: Any context.
 * Return: the length of the whole text, as snprintf() does.
 */
size_t twq_config_format(const struct twq_config *config, char *buffer, size_t size);

#ifdef __cplusplus
}
#endif

#endif
