/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What only the kernel has. The waits in <twq/twq.h> ignore signals. */
#ifndef TWQ_KERNEL_H
#define TWQ_KERNEL_H

#include <linux/list.h>

#include <twq/twq.h>

struct device;
struct module;
struct twq_work_struct;

/**
 * twq_submit_atomic() - twq_submit() without sleeping, allocating or calling back
 * @pool: the pool; a worker that the task needs is started from process context
 * @task: a task that is not pending
 *
 * Of the reject policies only abort, discard and discard-oldest apply. The last two are skipped
 * if the task that they would drop has a callback.
 *
 * Context: Any context.
 * Return: as twq_submit().
 */
int twq_submit_atomic(struct twq_pool *pool, struct twq_task *task);

/**
 * twq_task_cancel_atomic() - twq_task_cancel() without sleeping or calling back
 * @task: the task
 *
 * Context: Any context.
 * Return: as twq_task_cancel(), but -EINPROGRESS instead of 0 if the task has a done callback.
 * Its function will not run then, but it stays pending until a worker calls the callback.
 */
int twq_task_cancel_atomic(struct twq_task *task);

/**
 * devm_twq_pool_create() - create a pool that is destroyed when a device's driver is unbound
 * @dev: the device
 * @config: the settings, which are copied
 * @pool: receives the pool
 * @error: receives the cause of a failure; may be NULL
 *
 * Resources are released in reverse order, so create it after whatever its tasks
 * use and before requesting the interrupt that feeds it.
 *
 * Context: May sleep.
 * Return: as twq_pool_create().
 */
int devm_twq_pool_create(struct device *dev, const struct twq_config *config,
			 struct twq_pool **pool, struct twq_error *error);

/**
 * twq_devm_cancel_work() - have twq_cancel_work_sync() called when a device's driver is unbound
 * @dev: the device
 * @work: an item of <twq/workqueue.h>
 *
 * Context: May sleep.
 * Return: 0 or -ENOMEM.
 */
int twq_devm_cancel_work(struct device *dev, struct twq_work_struct *work);

/**
 * struct twq_job_class - a module's own type of job for /dev/twq
 * @name: the name by which operators submit it; it has the syntax of a pool's name
 * @owner: THIS_MODULE, which cannot be unloaded while such a job is pending
 * @run: called with the job's argument, which comes from userspace unchecked. It
 *	may sleep and should heed twq_should_stop(). A negative result is a failure.
 */
struct twq_job_class {
	const char *name;
	struct module *owner;
	s64 (*run)(u64 arg);
	/* private: */
	struct list_head link;
	unsigned int type;
	unsigned int jobs;
};

/**
 * twq_job_class_register() - offer a type of job
 * @class: the type, which must stay in place until twq_job_class_unregister()
 *
 * Context: May sleep.
 * Return: 0, -EINVAL, or -EEXIST if the name is taken.
 */
int twq_job_class_register(struct twq_job_class *class);

/**
 * twq_job_class_unregister() - withdraw a type of job, and wait for those that are pending
 * @class: as registered
 *
 * Call this from the module's exit function, when no such job can be pending. Anywhere else it
 * may have to wait until an operator cancels a job.
 *
 * Context: May sleep.
 */
void twq_job_class_unregister(struct twq_job_class *class);

/**
 * twq_submit_interruptible() - twq_submit(), but a signal ends a wait for room
 * @pool: the pool
 * @task: a task that is not pending
 *
 * If the task runs in the caller, a signal is a request to stop.
 *
 * Context: May sleep.
 * Return: as twq_submit(), with -EINTR for a signal.
 */
int twq_submit_interruptible(struct twq_pool *pool, struct twq_task *task);

/**
 * twq_submit_batch_interruptible() - twq_submit_batch(), but a signal ends a wait for room
 * @pool: the pool
 * @tasks: tasks that are not pending
 * @count: the length of @tasks
 * @taken: receives how many the pool accepted
 *
 * Context: May sleep.
 * Return: as twq_submit_batch(), with -EINTR for a signal.
 */
int twq_submit_batch_interruptible(struct twq_pool *pool, struct twq_task *const *tasks,
				   size_t count, size_t *taken);

/**
 * twq_wait_idle_interruptible() - twq_wait_idle(), but a signal ends the wait
 * @pool: the pool
 * @timeout_ns: the longest wait, or %TWQ_FOREVER
 *
 * Context: May sleep.
 * Return: as twq_wait_idle(), with -EINTR for a signal.
 */
int twq_wait_idle_interruptible(struct twq_pool *pool, int64_t timeout_ns);

/**
 * twq_task_wait_interruptible() - twq_task_wait(), but a signal ends the wait
 * @task: the task, which is still in use after -EINTR
 * @timeout_ns: the longest wait, or %TWQ_FOREVER
 *
 * Context: May sleep.
 * Return: as twq_task_wait(), with -EINTR for a signal.
 */
int twq_task_wait_interruptible(struct twq_task *task, int64_t timeout_ns);

/**
 * twq_await_termination_interruptible() - twq_await_termination(), but a signal ends the wait
 * @pool: the pool
 * @timeout_ns: the longest wait, or %TWQ_FOREVER
 *
 * Context: May sleep.
 * Return: as twq_await_termination(), with -EINTR for a signal.
 */
int twq_await_termination_interruptible(struct twq_pool *pool, int64_t timeout_ns);

#endif
