// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The commands of /dev/twq. Each checks all of its argument before it changes anything. */
#include <linux/fs.h>
#include <linux/slab.h>
#include <linux/string.h>
#include <linux/timekeeping.h>
#include <linux/uaccess.h>

#include "dev/error.h"
#include "dev/ioctl.h"
#include "dev/job.h"
#include "dev/job_types.h"
#include "dev/list.h"
#include "dev/settings.h"
#include "dev/submit.h"
#include "dev/test_jobs.h"
#include "main.h"

static_assert(TWQ_IOC_NAME_SIZE == TWQ_NAME_SIZE);
static_assert((int)TWQ_POOL_TERMINATED == TWQ_TERMINATED);

/* Returns @ret, having told the caller its cause. @unit is what error->line counts. */
static int twq_report(int ret, u64 address, const char *unit, const struct twq_error *error)
{
	char text[TWQ_IOC_ERROR_SIZE];
	int length = 0;

	if (!ret || !address)
		return ret;
	if (error->line)
		length = scnprintf(text, sizeof(text), "%s %u: ", unit, error->line);
	length += scnprintf(text + length, sizeof(text) - length, "%s", error->message);
	return copy_to_user(u64_to_user_ptr(address), text, length + 1) ? -EFAULT : ret;
}

/* A pool has its name before it is listed as a device pool, so attaching waits for creating. */
static DEFINE_MUTEX(twq_binding_mutex);

/* Takes over the pin on @pool and the reference to @dpool. Needs the client's mutex. */
static void twq_bind(struct twq_client *client, struct twq_pool *pool,
		     struct twq_device_pool *dpool)
{
	client->dpool = dpool;
	/* Pairs with the acquires of those who look without the mutex. */
	smp_store_release(&client->pool, pool);
}

/* Returns 0 with the client's mutex held. */
static int twq_lock_unbound(struct twq_client *client)
{
	if (mutex_lock_killable(&client->mutex))
		return -EINTR;
	if (!client->pool)
		return 0;
	mutex_unlock(&client->mutex);
	return -EBUSY;
}

static int twq_tell_name(struct twq_pool *pool, char __user *user, struct twq_error *error)
{
	char name[TWQ_IOC_NAME_SIZE];

	strscpy_pad(name, twq_pool_name(pool), sizeof(name));
	if (copy_to_user(user, name, sizeof(name)))
		return twq_refuse(error, EFAULT, "cannot write the pool's name");
	return 0;
}

/* Takes over the reference to @dpool. A caller that is told of a failure is left no pool. */
static int twq_adopt_device_pool(struct twq_client *client, struct twq_device_pool *dpool,
				 bool persistent, char __user *name, struct twq_error *error)
{
	int ret = twq_tell_name(dpool->pool, name, error);

	if (ret) {
		twq_device_pool_abandon(dpool);
		twq_device_pool_put(dpool);
		return ret;
	}
	client->owns_pool = !persistent;
	twq_pool_pin(dpool->pool);
	twq_bind(client, dpool->pool, dpool);
	return 0;
}

static int twq_create_pool(struct twq_client *client, const char *text, bool persistent,
			   char __user *name, struct twq_error *error)
{
	struct twq_device_pool *dpool;
	int ret = twq_lock_unbound(client);

	if (ret)
		return ret == -EINTR ? ret :
				       twq_refuse(error, -ret, "this file has a pool already");
	mutex_lock(&twq_binding_mutex);
	dpool = twq_device_pool_create(text, persistent, error);
	mutex_unlock(&twq_binding_mutex);
	ret = PTR_ERR_OR_ZERO(dpool) ?:
				       twq_adopt_device_pool(client, dpool, persistent, name, error);
	mutex_unlock(&client->mutex);
	return ret;
}

/* Needs the client's mutex. */
static int twq_attach(struct twq_client *client, const char *name)
{
	struct twq_device_pool *dpool;
	struct twq_pool *pool;

	mutex_lock(&twq_binding_mutex);
	pool = twq_pool_lookup(name, false);
	dpool = twq_device_pool_of(pool);
	mutex_unlock(&twq_binding_mutex);
	if (!pool)
		return -ENOENT;
	/* It was destroyed between the two looks, and must not pass for a driver's. */
	if (!dpool && twq_is_device_pool(pool)) {
		twq_pool_unpin(pool);
		return -ENOENT;
	}
	twq_bind(client, pool, dpool);
	return 0;
}

static int twq_ioctl_name(struct twq_client *client, unsigned int command, const void __user *user)
{
	struct twq_ioc_name name;
	int ret;

	if (copy_from_user(&name, user, sizeof(name)))
		return -EFAULT;
	if (name.flags || name.reserved || !memchr(name.name, 0, sizeof(name.name)))
		return -EINVAL;
	if (command == TWQ_IOC_JOB_TYPE)
		return twq_job_type_of(name.name);
	ret = twq_lock_unbound(client);
	if (ret)
		return ret;
	ret = twq_attach(client, name.name);
	mutex_unlock(&client->mutex);
	return ret;
}

static int twq_apply_settings(struct twq_client *client, const struct twq_ioc_settings *settings,
			      bool create, char __user *name, struct twq_error *error)
{
	char *text;
	int ret;

	if (settings->flags & ~(create ? TWQ_CREATE_PERSISTENT : 0))
		return twq_refuse(error, EINVAL, "unknown flags %#x", settings->flags);
	text = twq_copy_settings(u64_to_user_ptr(settings->text), settings->length, error);
	if (IS_ERR(text))
		return PTR_ERR(text);
	if (create)
		ret = twq_create_pool(client, text, settings->flags, name, error);
	else
		ret = twq_tell_name(client->pool, name, error) ?:
			      twq_operator_set(client->pool, text, error);
	kfree(text);
	return ret;
}

static int twq_ioctl_settings(struct twq_client *client, struct twq_ioc_settings __user *user,
			      bool create)
{
	struct twq_ioc_settings settings;
	struct twq_error error = {};
	int ret;

	if (copy_from_user(&settings, user, sizeof(settings)))
		return -EFAULT;
	ret = twq_apply_settings(client, &settings, create, user->name, &error);
	return twq_report(ret, settings.error, "line", &error);
}

static int twq_submit_batch_of(struct twq_client *client, struct twq_ioc_submit *batch,
			       struct twq_error *error)
{
	struct twq_ioc_job *requests;
	int ret;

	if (batch->flags || batch->reserved)
		return twq_refuse(error, EINVAL, "flags and reserved fields must be zero");
	if (batch->count > TWQ_IOC_MAX_BATCH)
		return twq_refuse(error, E2BIG, "over the limit of %d jobs in a batch",
				  TWQ_IOC_MAX_BATCH);
	requests = vmemdup_user(u64_to_user_ptr(batch->jobs), batch->count * sizeof(*requests));
	if (IS_ERR(requests))
		return twq_refuse(error, -PTR_ERR(requests), "cannot copy the jobs");
	ret = twq_client_submit(client, requests, batch->count, &batch->taken, error);
	kvfree(requests);
	return ret;
}

static int twq_ioctl_submit(struct twq_client *client, struct twq_ioc_submit __user *user)
{
	struct twq_ioc_submit batch;
	struct twq_error error = {};
	int ret;

	if (put_user(0, &user->taken) || copy_from_user(&batch, user, sizeof(batch)))
		return -EFAULT;
	ret = twq_submit_batch_of(client, &batch, &error);
	if (put_user(batch.taken, &user->taken))
		return -EFAULT;
	return twq_report(ret, batch.error, "job", &error);
}

static int twq_ioctl_job(struct twq_client *client, unsigned int command, const void __user *user)
{
	struct twq_ioc_target target;
	struct twq_job *job;
	int ret;

	if (copy_from_user(&target, user, sizeof(target)))
		return -EFAULT;
	if (target.flags || (target.value && command != TWQ_IOC_RELEASE))
		return -EINVAL;
	job = twq_job_find(client->dpool, target.id);
	if (!job)
		return -ENOENT;
	if (command == TWQ_IOC_QUERY)
		ret = READ_ONCE(job->started) ? TWQ_JOB_RUNNING : TWQ_JOB_QUEUED;
	else if (command != TWQ_IOC_RELEASE && twq_task_state(&job->task) == TWQ_TASK_NEW)
		ret = -EAGAIN; /* its batch is still going in */
	else if (command == TWQ_IOC_CANCEL)
		ret = twq_task_cancel(&job->task);
	else if (command == TWQ_IOC_REQUEST_STOP)
		ret = twq_task_request_stop(&job->task);
	else
		ret = twq_job_release(client->dpool, job, target.value);
	twq_job_put(job);
	return ret;
}

static int twq_ioctl_stats(struct twq_pool *pool, void __user *user)
{
	struct twq_stats stats;

	/* Neither has padding, and the selftests compare them field by field. */
	static_assert(sizeof(stats) == sizeof(struct twq_ioc_stats));
	twq_pool_stats(pool, &stats);
	return copy_to_user(user, &stats, sizeof(stats)) ? -EFAULT : 0;
}

static int twq_ioctl_next_pool(void __user *user)
{
	char name[TWQ_IOC_NAME_SIZE];
	struct twq_pool *pool;
	int ret;

	if (copy_from_user(name, user, sizeof(name)))
		return -EFAULT;
	if (!memchr(name, 0, sizeof(name)))
		return -EINVAL;
	pool = twq_pool_lookup(name, true);
	if (!pool)
		return -ENOENT;
	ret = twq_ioctl_stats(pool, user);
	twq_pool_unpin(pool);
	return ret;
}

static int twq_ioctl_shutdown(struct twq_device_pool *dpool, bool destroy, const void __user *user)
{
	struct twq_ioc_shutdown shutdown;

	if (copy_from_user(&shutdown, user, sizeof(shutdown)))
		return -EFAULT;
	if ((shutdown.flags & ~TWQ_SHUTDOWN_NOW) || shutdown.reserved)
		return -EINVAL;
	if (destroy) {
		twq_device_pool_destroy(dpool, shutdown.flags);
		return wait_for_completion_interruptible(&dpool->destroyed);
	}
	if (shutdown.flags)
		return twq_shutdown_now(dpool->pool, NULL, NULL);
	twq_shutdown(dpool->pool);
	return 0;
}

static int twq_ioctl_await(struct twq_pool *pool, const void __user *user)
{
	struct twq_ioc_await await;
	s64 timeout = TWQ_FOREVER;
	int ret;

	if (copy_from_user(&await, user, sizeof(await)))
		return -EFAULT;
	if (await.deadline < 0 || (await.flags & ~TWQ_AWAIT_IDLE) || await.reserved)
		return -EINVAL;
	if (await.deadline != S64_MAX)
		timeout = await.deadline - ktime_get_ns();
	if (await.flags)
		ret = twq_wait_idle_interruptible(pool, timeout);
	else
		ret = twq_await_termination_interruptible(pool, timeout);
	/* The deadline is absolute, so the call can simply be made again. */
	return ret == -EINTR ? -ERESTARTSYS : ret;
}

long twq_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	struct twq_client *client = file->private_data;
	/* Pairs with the release in twq_bind(). */
	struct twq_pool *pool = smp_load_acquire(&client->pool);
	int unbound = pool ? 0 : -ENXIO, not_ours = unbound ?: client->dpool ? 0 : -EPERM;
	void __user *user = (void __user *)argument;

	switch (command) {
	case TWQ_IOC_CREATE:
		return twq_ioctl_settings(client, user, true);
	case TWQ_IOC_ATTACH:
	case TWQ_IOC_JOB_TYPE:
		return twq_ioctl_name(client, command, user);
	case TWQ_IOC_NEXT_POOL:
		return twq_ioctl_next_pool(user);
	case TWQ_IOC_LIST:
		return twq_ioctl_list(pool, user);
	case TWQ_IOC_CONFIGURE:
		return unbound ?: twq_ioctl_settings(client, user, false);
	case TWQ_IOC_STATS:
		return unbound ?: twq_ioctl_stats(pool, user);
	case TWQ_IOC_AWAIT:
		return unbound ?: twq_ioctl_await(pool, user);
	case TWQ_IOC_PRESTART:
		return not_ours ?: argument ? -EINVAL : twq_pool_prestart(pool);
	case TWQ_IOC_SHUTDOWN:
	case TWQ_IOC_DESTROY:
		return not_ours ?:
				  twq_ioctl_shutdown(client->dpool, command == TWQ_IOC_DESTROY, user);
	case TWQ_IOC_SUBMIT:
		return not_ours ?: twq_ioctl_submit(client, user);
	case TWQ_IOC_QUERY:
	case TWQ_IOC_CANCEL:
	case TWQ_IOC_REQUEST_STOP:
	case TWQ_IOC_RELEASE:
		return not_ours ?: twq_ioctl_job(client, command, user);
	default:
		return -ENOTTY;
	}
}
