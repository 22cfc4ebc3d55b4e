// SPDX-License-Identifier: GPL-2.0 OR MIT
/* /dev/twq as a file: open, read, poll and close. */
#include <linux/capability.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/poll.h>
#include <linux/slab.h>

#include "device.h"
#include "ioctl.h"

/* How long a close lets stopped jobs return before it leaves the rest to the reaper. */
#define TWQ_CLOSE_WAIT_NS TWQ_SEC

static struct workqueue_struct *twq_reaper;

static void twq_client_destroy(struct twq_client *client)
{
	twq_ioctl_destroy_pool(client);
	twq_client_forget_ended(client);
	mutex_destroy(&client->mutex);
	kvfree(client);
}

/* Unloading may begin at the put; it waits for this to return in destroy_workqueue(). */
static void twq_client_reap(struct work_struct *work)
{
	twq_client_destroy(container_of(work, struct twq_client, destroy_work));
	module_put(THIS_MODULE);
}

static int twq_open(struct inode *inode, struct file *file)
{
	struct twq_client *client;

	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	client = kvzalloc(sizeof(*client), GFP_KERNEL_ACCOUNT);
	if (!client)
		return -ENOMEM;
	mutex_init(&client->mutex);
	spin_lock_init(&client->lock);
	hash_init(client->pending);
	INIT_LIST_HEAD(&client->ended);
	init_waitqueue_head(&client->readers);
	init_waitqueue_head(&client->holders);
	INIT_WORK(&client->destroy_work, twq_client_reap);
	file->private_data = client;
	return stream_open(inode, file);
}

/*
 * Jobs nearly always return at once, and then the pool's name and the module
 * are free by the time close() is. But a read from a network or FUSE file can
 * block for ever, and must not take the closing process with it.
 */
static int twq_release(struct inode *inode, struct file *file)
{
	struct twq_client *client = file->private_data;

	if (client->pool) {
		twq_shutdown_now(client->pool, NULL, NULL);
		WRITE_ONCE(client->closed, true);
		wake_up_all(&client->holders);
		if (twq_await_termination(client->pool, TWQ_CLOSE_WAIT_NS)) {
			__module_get(THIS_MODULE);
			queue_work(twq_reaper, &client->destroy_work);
			return 0;
		}
	}
	twq_client_destroy(client);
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
	int ret;

	twq_reaper = alloc_workqueue("twq_reaper", WQ_UNBOUND, TWQ_IOC_MAX_POOLS);
	if (!twq_reaper)
		return -ENOMEM;
	ret = misc_register(&twq_device);
	if (ret)
		destroy_workqueue(twq_reaper);
	return ret;
}

void twq_device_exit(void)
{
	misc_deregister(&twq_device);
	destroy_workqueue(twq_reaper);
}
