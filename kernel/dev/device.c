// SPDX-License-Identifier: GPL-2.0 OR MIT
/* /dev/twq as a file: open, read, poll and close. */
#include <linux/capability.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/poll.h>
#include <linux/slab.h>

#include "device.h"
#include "station.h"

static int twq_open(struct inode *inode, struct file *file)
{
	struct twq_client *client;

	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	client = kzalloc(sizeof(*client), GFP_KERNEL_ACCOUNT);
	if (!client)
		return -ENOMEM;
	twq_client_init(client);
	file->private_data = client;
	return stream_open(inode, file);
}

static int twq_release(struct inode *inode, struct file *file)
{
	struct twq_client *client = file->private_data;

	if (client->owns_station)
		twq_station_abandon(client->station);
	if (client->pool)
		twq_pool_unpin(client->pool);
	if (client->station)
		twq_client_close(client);
	else
		kfree(client);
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
