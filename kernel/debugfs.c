// SPDX-License-Identifier: GPL-2.0 OR MIT
/* twq/<pool>/ in debugfs. */
#include <linux/debugfs.h>
#include <linux/module.h>
#include <linux/seq_file.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include <twq/twq.h>

#include "debugfs.h"
#include "dev/job.h"
#include "dev/job_types.h"
#include "dev/pool.h"
#include "dev/settings.h"

/* The pool is locked while they are copied. */
#define TWQ_LISTED_TASKS 4096

#define DEFINE_WRITABLE(name)                                            \
	static int name##_open(struct inode *inode, struct file *file)   \
	{                                                                \
		return single_open(file, name##_show, inode->i_private); \
	}                                                                \
	static const struct file_operations name##_fops = {              \
		.owner = THIS_MODULE,                                    \
		.open = name##_open,                                     \
		.read = seq_read,                                        \
		.write = name##_write,                                   \
		.llseek = seq_lseek,                                     \
		.release = single_release,                               \
	}

static struct dentry *twq_debugfs_root;

/* Text that did not fit makes seq_file call again with a larger buffer. */
static int twq_commit_text(struct seq_file *file, size_t length, size_t room)
{
	seq_commit(file, length < room ? length : -1);
	return 0;
}

static int twq_config_show(struct seq_file *file, void *unused)
{
	struct twq_config config;
	char *buffer;
	size_t room = seq_get_buf(file, &buffer);

	twq_pool_config(file->private, &config);
	return twq_commit_text(file, twq_config_format(&config, buffer, room), room);
}

static ssize_t twq_config_write(struct file *file, const char __user *user, size_t size,
				loff_t *offset)
{
	struct twq_pool *pool = file_inode(file)->i_private;
	struct twq_error error = {};
	char *text = twq_copy_settings(user, size, &error);
	int ret = IS_ERR(text) ? PTR_ERR(text) : twq_operator_set(pool, text, &error);

	if (!IS_ERR(text))
		kfree(text);
	/* A write has only an errno to say it with. */
	if (ret)
		pr_info_ratelimited("twq: %s: %s\n", twq_pool_name(pool), error.message);
	return ret ?: size;
}
DEFINE_WRITABLE(twq_config);

static int twq_stats_show(struct seq_file *file, void *unused)
{
	struct twq_stats stats;
	char *buffer;
	size_t room = seq_get_buf(file, &buffer);

	twq_pool_stats(file->private, &stats);
	return twq_commit_text(file, twq_stats_format(&stats, 1, TWQ_FORMAT_TEXT, buffer, room),
			       room);
}
DEFINE_SHOW_ATTRIBUTE(twq_stats);

static int twq_state_show(struct seq_file *file, void *unused)
{
	seq_printf(file, "%s\n", twq_state_name(twq_pool_state(file->private)));
	return 0;
}

static ssize_t twq_state_write(struct file *file, const char __user *user, size_t size,
			       loff_t *offset)
{
	struct twq_pool *pool = file_inode(file)->i_private;
	char word[16] = "";

	if (!twq_is_device_pool(pool))
		return -EPERM;
	if (size >= sizeof(word))
		return -EINVAL;
	if (copy_from_user(word, user, size))
		return -EFAULT;
	if (sysfs_streq(word, "shutdown"))
		twq_shutdown(pool);
	else if (sysfs_streq(word, "stop"))
		twq_shutdown_now(pool, NULL, NULL);
	else
		return -EINVAL;
	return size;
}
DEFINE_WRITABLE(twq_state);

static bool twq_describe_job(struct seq_file *file, struct twq_device_pool *dpool,
			     const struct twq_task_info *task)
{
	struct twq_ioc_job request;
	char name[TWQ_NAME_SIZE];

	if (!dpool || !twq_job_request_of(dpool, task, &request))
		return false;
	twq_name_job_type(request.type, name);
	seq_printf(file, "job=%s id=%llu", name, request.id);
	return true;
}

static int twq_show_tasks(struct seq_file *file, bool running)
{
	struct twq_task_info *tasks = kvmalloc_array(TWQ_LISTED_TASKS, sizeof(*tasks), GFP_KERNEL);
	struct twq_device_pool *dpool;
	size_t count;

	if (!tasks)
		return -ENOMEM;
	dpool = twq_device_pool_of(file->private);
	count = (running ? twq_pool_running : twq_pool_waiting)(file->private, tasks,
								TWQ_LISTED_TASKS);
	for (struct twq_task_info *task = tasks; task < tasks + count; task++) {
		if (running)
			seq_printf(file, "worker=%u pid=%d ", task->worker, task->thread_id);
		if (!twq_describe_job(file, dpool, task))
			seq_printf(file, "function=%ps", task->fn);
		if (task->time_ns >= 0)
			seq_printf(file, " %s=%llums", running ? "for" : "due",
				   div_u64(task->time_ns, NSEC_PER_MSEC));
		seq_putc(file, '\n');
	}
	if (count == TWQ_LISTED_TASKS)
		seq_puts(file, "...\n");
	if (dpool)
		twq_device_pool_put(dpool);
	kvfree(tasks);
	return 0;
}

static int twq_workers_show(struct seq_file *file, void *unused)
{
	struct twq_stats stats;

	twq_pool_stats(file->private, &stats);
	seq_printf(file, "active=%u idle=%u\n", stats.active, stats.idle);
	return twq_show_tasks(file, true);
}
DEFINE_SHOW_ATTRIBUTE(twq_workers);

static int twq_queue_show(struct seq_file *file, void *unused)
{
	return twq_show_tasks(file, false);
}
DEFINE_SHOW_ATTRIBUTE(twq_queue);

static void *twq_debugfs_add(struct twq_pool *pool)
{
	struct dentry *directory = debugfs_create_dir(twq_pool_name(pool), twq_debugfs_root);

	debugfs_create_file("config", 0600, directory, pool, &twq_config_fops);
	debugfs_create_file("state", 0600, directory, pool, &twq_state_fops);
	debugfs_create_file("stats", 0400, directory, pool, &twq_stats_fops);
	debugfs_create_file("workers", 0400, directory, pool, &twq_workers_fops);
	debugfs_create_file("queue", 0400, directory, pool, &twq_queue_fops);
	return directory;
}

/* It waits for handlers that are running. */
static void twq_debugfs_remove(void *directory)
{
	debugfs_remove(directory);
}

const struct twq_publisher twq_debugfs_publisher = {
	.add = twq_debugfs_add,
	.remove = twq_debugfs_remove,
};

void twq_debugfs_init(void)
{
	twq_debugfs_root = debugfs_create_dir("twq", NULL);
}

void twq_debugfs_exit(void)
{
	debugfs_remove(twq_debugfs_root);
}
