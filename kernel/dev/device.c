// SPDX-License-Identifier: GPL-2.0 OR MIT
/* /dev/twq as a file: open, read, poll and close. */
#include <linux/capability.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/poll.h>
#include <linux/sched.h>

#include "dev/completion.h"
#include "dev/device.h"
#include "dev/ioctl.h"
#include "dev/job.h"
#include "dev/test_jobs.h"
#include "main.h"

static int twq_open(struct inode *inode, struct file *file)
{
	struct twq_client *client;

	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	client = twq_client_create();
	if (!client)
		return -ENOMEM;
	file->private_data = client;
	return stream_open(inode, file);
}

/* Needs the device pool's lock, and drops it meanwhile. */
static void twq_abandon_job(struct twq_device_pool *dpool, struct twq_job *job)
{
	refcount_inc(&job->references);
	spin_unlock(&dpool->lock);
	if (twq_task_cancel(&job->task)) {
		twq_task_request_stop(&job->task);
		twq_job_release(dpool, job, EINTR);
	}
	twq_job_put(job);
	cond_resched();
	spin_lock(&dpool->lock);
}

/* Cancels a client's jobs without waiting, and frees it now or with the last of them. */
static void twq_client_close(struct twq_client *client)
{
	struct twq_device_pool *dpool = client->dpool;
	struct twq_job *job, *next;
	unsigned int count = 0;
	LIST_HEAD(left);

	spin_lock(&dpool->lock);
	/* Newest first, so that none starts in the place of one that was just stopped. */
	list_splice_init(&client->pending, &left);
	while (!list_empty(&left)) {
		job = list_last_entry(&left, struct twq_job, in_order);
		list_move(&job->in_order, &client->pending);
		twq_abandon_job(dpool, job);
	}
	client->closed = true;
	list_splice_init(&client->ended, &left);
	list_for_each_entry(job, &left, in_order)
		count++;
	twq_jobs_uncharge(dpool, client, count);
	list_for_each_entry_safe(job, next, &left, in_order)
		twq_job_put(job);
}

static int twq_release(struct inode *inode, struct file *file)
{
	struct twq_client *client = file->private_data;

	if (client->owns_pool)
		twq_device_pool_abandon(client->dpool);
	if (client->pool)
		twq_pool_unpin(client->pool);
	if (client->dpool)
		twq_client_close(client);
	else
		twq_client_free(client);
	return 0;
}

static ssize_t twq_read(struct file *file, char __user *buffer, size_t size, loff_t *offset)
{
	struct twq_client *client = file->private_data;

	if (size < sizeof(struct twq_completion))
		return -EINVAL;
	for (;;) {
		ssize_t ret;

		if (mutex_lock_interruptible(&client->mutex))
			return -ERESTARTSYS;
		ret = twq_client_read(client, buffer, size);
		mutex_unlock(&client->mutex);
		if (ret)
			return ret;
		if (file->f_flags & O_NONBLOCK)
			return -EAGAIN;
		if (wait_event_interruptible(client->readers, twq_client_has_ended(client)))
			return -ERESTARTSYS;
	}
}

static __poll_t twq_poll(struct file *file, poll_table *table)
{
	struct twq_client *client = file->private_data;

	poll_wait(file, &client->readers, table);
	return twq_client_has_ended(client) ? EPOLLIN | EPOLLRDNORM : 0;
}

static const struct file_operations twq_fops = {
	.owner = THIS_MODULE,
	.open = twq_open,
	.release = twq_release,
	.read = twq_read,
	.poll = twq_poll,
	.unlocked_ioctl = twq_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

static struct miscdevice twq_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "twq",
	.fops = &twq_fops,
	.mode = 0600,
};

int twq_device_init(void)
{
	return misc_register(&twq_device);
}

void twq_device_exit(void)
{
	misc_deregister(&twq_device);
}
