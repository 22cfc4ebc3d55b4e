// SPDX-License-Identifier: GPL-2.0 OR MIT
/* twq/<pool>/ in debugfs. */
#include <linux/debugfs.h>
#include <linux/module.h>
#include <linux/seq_file.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include <twq/twq.h>

#include "debugfs.h"
#include "dev/job_types.h"
#include "dev/list.h"
#include "dev/pool.h"
#include "dev/settings.h"

/* If the text outgrows @size, seq_file has all of it made again for each doubling. */
#define DEFINE_FILE(name, size, writer)                                             \
	static int name##_open(struct inode *inode, struct file *file)              \
	{                                                                           \
		return single_open_size(file, name##_show, inode->i_private, size); \
	}                                                                           \
	static const struct file_operations name##_fops = {                         \
		.owner = THIS_MODULE,                                               \
		.open = name##_open,                                                \
		.read = seq_read,                                                   \
		.write = (writer),                                                  \
		.llseek = seq_lseek,                                                \
		.release = single_release,                                          \
	}

#define DEFINE_WRITABLE(name) DEFINE_FILE(name, PAGE_SIZE, name##_write)
#define DEFINE_LISTING(name) DEFINE_FILE(name, TWQ_IOC_MAX_LISTED * 64, NULL)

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

	if (!twq_is_device_pool(pool)) {
		pr_info_ratelimited("twq: %s: only its driver may shut it down\n",
				    twq_pool_name(pool));
		return -EPERM;
	}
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

static int twq_show_tasks(struct seq_file *file, bool running)
{
	struct twq_ioc_task *tasks = kvcalloc(TWQ_IOC_MAX_LISTED, sizeof(*tasks), GFP_KERNEL);
	int count =
		tasks ? twq_list_tasks(file->private, running, tasks, TWQ_IOC_MAX_LISTED) : -ENOMEM;

	for (int i = 0; i < count; i++) {
		const struct twq_ioc_task *task = &tasks[i];

		if (running)
			seq_printf(file, "worker=%u pid=%u ", task->worker, task->pid);
		if (task->flags & TWQ_TASK_IS_JOB)
			seq_printf(file, "job=%s id=%llu", task->name, task->id);
		else
			seq_printf(file, "function=%s", task->name);
		seq_printf(file, " %s=%llums\n", task->due_ns < 0 ? "for" : "due",
			   div_u64(task->due_ns < 0 ? task->age_ns : task->due_ns, NSEC_PER_MSEC));
	}
	if (count == TWQ_IOC_MAX_LISTED)
		seq_puts(file, "...\n");
	kvfree(tasks);
	return min(count, 0);
}

static int twq_workers_show(struct seq_file *file, void *unused)
{
	struct twq_stats stats;

	twq_pool_stats(file->private, &stats);
	seq_printf(file, "active=%u idle=%u\n", stats.active, stats.idle);
	return twq_show_tasks(file, true);
}
DEFINE_LISTING(twq_workers);

static int twq_queue_show(struct seq_file *file, void *unused)
{
	return twq_show_tasks(file, false);
}
DEFINE_LISTING(twq_queue);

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
	.name_job = twq_name_job,
	.identify_job = twq_identify_job,
};

void twq_debugfs_init(void)
{
	twq_debugfs_root = debugfs_create_dir("twq", NULL);
}

void twq_debugfs_exit(void)
{
	debugfs_remove(twq_debugfs_root);
}
