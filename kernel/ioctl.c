// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The commands of /dev/twq. Each checks all of its argument before it changes anything. */
#include <linux/slab.h>
#include <linux/string.h>
#include <linux/timekeeping.h>
#include <linux/uaccess.h>

#include "ioctl.h"

static_assert(TWQ_IOC_NAME_SIZE == TWQ_NAME_SIZE);
static_assert((int)TWQ_POOL_TERMINATED == TWQ_TERMINATED);

static atomic_t twq_pools_overall;

static struct twq_pool *twq_client_pool(struct twq_client *client)
{
	/* Pairs with the release in twq_create_pool(). */
	return smp_load_acquire(&client->pool);
}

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

static int twq_create_pool(struct twq_client *client, const char *text, struct twq_error *error)
{
	struct twq_config config = twq_config_default();
	struct twq_pool *pool;
	int ret = twq_config_parse(&config, text, error);

	if (ret)
		return ret;
	if (mutex_lock_killable(&client->mutex))
		return twq_refuse(error, EINTR, "killed");
	if (client->pool) {
		ret = twq_refuse(error, EBUSY, "this file has a pool already");
	} else if (!atomic_add_unless(&twq_pools_overall, 1, TWQ_IOC_MAX_POOLS)) {
		ret = twq_refuse(error, ENOSPC, "over the limit of %d pools", TWQ_IOC_MAX_POOLS);
	} else {
		ret = twq_pool_create(&config, &pool, error);
		if (ret)
			atomic_dec(&twq_pools_overall);
		else /* Pairs with twq_client_pool(). */
			smp_store_release(&client->pool, pool);
	}
	mutex_unlock(&client->mutex);
	return ret;
}

void twq_ioctl_destroy_pool(struct twq_client *client)
{
	if (client->pool) {
		twq_pool_destroy(client->pool);
		atomic_dec(&twq_pools_overall);
	}
}

static int twq_apply_settings(struct twq_client *client, const struct twq_ioc_settings *settings,
			      bool create, struct twq_error *error)
{
	char *text;
	int ret;

	if (settings->flags)
		return twq_refuse(error, EINVAL, "unknown flags %#x", settings->flags);
	if (settings->length > TWQ_SETTINGS_MAX)
		return twq_refuse(error, E2BIG, "the settings text is over the limit of %d bytes",
				  TWQ_SETTINGS_MAX);
	text = memdup_user_nul(u64_to_user_ptr(settings->text), settings->length);
	if (IS_ERR(text))
		return twq_refuse(error, -PTR_ERR(text), "cannot copy the settings text");
	if (strlen(text) != settings->length)
		ret = twq_refuse(error, EINVAL, "the settings text holds a NUL byte");
	else if (create)
		ret = twq_create_pool(client, text, error);
	else
		ret = twq_pool_set(client->pool, text, error);
	kfree(text);
	return ret;
}

static int twq_ioctl_settings(struct twq_client *client, struct twq_ioc_settings __user *user,
			      bool create)
{
	struct twq_ioc_settings settings;
	struct twq_error error = {};
	int ret;

	/* Writing first finds a read-only argument while nothing has changed. */
	if (copy_from_user(&settings, user, sizeof(settings)) ||
	    clear_user(user->name, sizeof(user->name)))
		return -EFAULT;
	ret = twq_apply_settings(client, &settings, create, &error);
	if (ret)
		return twq_report(ret, settings.error, "line", &error);
	strscpy_pad(settings.name, twq_pool_name(client->pool), sizeof(settings.name));
	return copy_to_user(user->name, settings.name, sizeof(settings.name)) ? -EFAULT : 0;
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
	job = twq_client_find(client, target.id);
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
		ret = twq_job_release(job, target.value);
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

static int twq_ioctl_shutdown(struct twq_pool *pool, const void __user *user)
{
	struct twq_ioc_shutdown shutdown;

	if (copy_from_user(&shutdown, user, sizeof(shutdown)))
		return -EFAULT;
	if ((shutdown.flags & ~TWQ_SHUTDOWN_NOW) || shutdown.reserved)
		return -EINVAL;
	if (shutdown.flags & TWQ_SHUTDOWN_NOW)
		return twq_shutdown_now(pool, NULL, NULL);
	twq_shutdown(pool);
	return 0;
}

static int twq_ioctl_await(struct twq_pool *pool, const void __user *user)
{
	struct twq_ioc_await await;
	s64 timeout = TWQ_FOREVER;
	int ret;

	if (copy_from_user(&await, user, sizeof(await)))
		return -EFAULT;
	if (await.deadline < 0 || await.flags || await.reserved)
		return -EINVAL;
	if (await.deadline != S64_MAX)
		timeout = await.deadline - ktime_get_ns();
	ret = twq_await_termination_interruptible(pool, timeout);
	/* The deadline is absolute, so the call can simply be made again. */
	return ret == -EINTR ? -ERESTARTSYS : ret;
}

long twq_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	struct twq_client *client = file->private_data;
	struct twq_pool *pool = twq_client_pool(client);
	void __user *user = (void __user *)argument;

	switch (command) {
	case TWQ_IOC_CREATE:
		return twq_ioctl_settings(client, user, true);
	case TWQ_IOC_CONFIGURE:
		return pool ? twq_ioctl_settings(client, user, false) : -ENXIO;
	case TWQ_IOC_PRESTART:
		if (argument)
			return -EINVAL;
		return pool ? twq_pool_prestart(pool) : -ENXIO;
	case TWQ_IOC_STATS:
		return pool ? twq_ioctl_stats(pool, user) : -ENXIO;
	case TWQ_IOC_SHUTDOWN:
		return pool ? twq_ioctl_shutdown(pool, user) : -ENXIO;
	case TWQ_IOC_AWAIT:
		return pool ? twq_ioctl_await(pool, user) : -ENXIO;
	case TWQ_IOC_SUBMIT:
		return pool ? twq_ioctl_submit(client, user) : -ENXIO;
	case TWQ_IOC_QUERY:
	case TWQ_IOC_CANCEL:
	case TWQ_IOC_REQUEST_STOP:
	case TWQ_IOC_RELEASE:
		return pool ? twq_ioctl_job(client, command, user) : -ENXIO;
	default:
		return -ENOTTY;
	}
}
