// SPDX-License-Identifier: GPL-2.0 OR MIT
/* twq/<pool>/ in debugfs. */
#include <linux/debugfs.h>
#include <linux/module.h>
#include <linux/seq_file.h>

#include <twq/twq.h>

#include "debugfs.h"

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
DEFINE_SHOW_ATTRIBUTE(twq_config);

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
DEFINE_SHOW_ATTRIBUTE(twq_state);

struct dentry *twq_debugfs_add(struct twq_pool *pool)
{
	struct dentry *directory = debugfs_create_dir(twq_pool_name(pool), twq_debugfs_root);

	debugfs_create_file("config", 0400, directory, pool, &twq_config_fops);
	debugfs_create_file("state", 0400, directory, pool, &twq_state_fops);
	debugfs_create_file("stats", 0400, directory, pool, &twq_stats_fops);
	return directory;
}

void twq_debugfs_remove(struct dentry *directory)
{
	debugfs_remove(directory);
}

void twq_debugfs_init(void)
{
	twq_debugfs_root = debugfs_create_dir("twq", NULL);
}

void twq_debugfs_exit(void)
{
	debugfs_remove(twq_debugfs_root);
}
