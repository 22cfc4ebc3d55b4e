/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What only userspace has, besides I/O tasks: signals, descriptors and files. */
#ifndef TWQ_USER_H
#define TWQ_USER_H

#include <twq/twq.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * twq_signal_prepare() - start the thread that acts on twq_signal_shutdown()
 * @pool: the pool
 *
 * Return: 0 or -ENOMEM.
 */
int twq_signal_prepare(struct twq_pool *pool);

/**
 * twq_signal_shutdown() - have a pool shut down soon; this is the only async-signal-safe call
 * @pool: a pool that twq_signal_prepare() was called for, and that has not been destroyed
 * @now: true to act as twq_shutdown_now(), or false as twq_shutdown()
 *
 * Return: 0, or -EINVAL if the pool is running and was not prepared.
 */
int twq_signal_shutdown(struct twq_pool *pool, bool now);

/**
 * twq_group_fd() - a descriptor that polls as readable while there is a member to collect
 * @group: a group that has %TWQ_COLLECT
 *
 * Only poll the descriptor. Do not read or close it; the group owns it.
 *
 * Return: the descriptor, or an error.
 */
int twq_group_fd(struct twq_group *group);

/**
 * twq_pools_load_file() - twq_pools_load() on what a file holds
 * @pools: the set
 * @path: a UTF-8 or ASCII file
 * @error: receives the cause of a failure; may be NULL
 *
 * Return: as twq_pools_load(), or the error that reading gave.
 */
int twq_pools_load_file(struct twq_pools *pools, const char *path, struct twq_error *error);

#ifdef __cplusplus
}
#endif

#endif
