/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Making, changing and ending pools. Part of <twq/twq.h>. */
#ifndef TWQ_API_POOL_H
#define TWQ_API_POOL_H

#include <twq/api/config.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * typedef twq_visitor - a callback for each task that twq_shutdown_now() cancels
 * @context: as passed to twq_shutdown_now()
 * @fn: the task's function
 * @arg: its argument
 * @task: the task, or NULL if it came from twq_execute(). It ends only after the callback
 *	returns, so the callback may neither free it nor wait for it.
 */
typedef void (*twq_visitor)(void *context, twq_fn fn, void *arg, struct twq_task *task);

/**
 * twq_pool_create() - make a pool; its workers start as tasks arrive
 * @config: the settings, which are copied
 * @pool: receives the pool; untouched on failure
 * @error: receives the cause of a failure; may be NULL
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
 * Tasks that might wait for ever are cancelled: timers that are not due, promises, tasks in a
 * paused lane or that depend on another pool, and I/O that waits for a peer. Tasks that are
 * left after the time of the grace setting are stopped as by twq_shutdown_now().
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
 * @error: receives the cause of a failure; may be NULL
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
 * @error: receives the cause of a failure; may be NULL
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
 * twq_thread_run() - the body of a thread that a start_thread hook has started
 * @thread: as passed to the hook
 *
 * Context: May sleep.
 */
void twq_thread_run(struct twq_thread *thread);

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
 * @visitor: is called for each waiting task in order, instead of the on_drop hook; may be NULL
 * @context: the first argument of @visitor
 *
 * It does not wait for running tasks.
 *
 * Context: May sleep.
 * Return: how many tasks it cancelled.
 */
size_t twq_shutdown_now(struct twq_pool *pool, twq_visitor visitor, void *context);

/**
 * twq_await_termination() - wait until a pool has terminated, after a shutdown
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
 * @error: receives the cause of a failure; may be NULL
 *
 * Context: May sleep.
 * Return: 0, or an error of twq_pool_create() with nothing changed.
 */
int twq_pools_load(struct twq_pools *pools, const char *text, struct twq_error *error);

/**
 * twq_pools_find() - look a pool up by name
 * @pools: the set
 * @name: the name of the pool's section
 *
 * Context: Any context.
 * Return: the pool, which belongs to the set and lives as long, or NULL.
 */
struct twq_pool *twq_pools_find(struct twq_pools *pools, const char *name);

/**
 * twq_pools_destroy() - destroy all pools of a set together, and free it
 * @pools: the set, or NULL
 *
 * All the pools shut down at once, but their tasks can submit to each other until all are idle.
 *
 * Context: May sleep.
 * Return: 0, or -EDEADLK from a task or callback of one of them.
 */
int twq_pools_destroy(struct twq_pools *pools);

#ifdef __cplusplus
}
#endif

#endif
