/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef TWQ_KERNEL_DEBUGFS_H
#define TWQ_KERNEL_DEBUGFS_H

struct dentry;
struct twq_pool;

void twq_debugfs_init(void);
void twq_debugfs_exit(void);
struct dentry *twq_debugfs_add(struct twq_pool *pool);

/* Waits for handlers that are running, so the caller may hold no lock of the pool's. */
void twq_debugfs_remove(struct dentry *directory);

#endif
