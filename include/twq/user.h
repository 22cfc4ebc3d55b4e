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
 * twq_signal_shutdown() - have a pool shut down soon; the one async-signal-safe call
 * @pool: after twq_signal_prepare(), and before twq_pool_destroy()
 * @now: as twq_shutdown_now() would, rather than twq_shutdown()
 *
 * Return: 0, or -EINVAL if the pool is running and was not prepared.
 */
int twq_signal_shutdown(struct twq_pool *pool, bool now);

/**
 * twq_group_fd() - a descriptor that polls as readable while there is a member to collect
 * @group: made with %TWQ_COLLECT; it owns the descriptor, which is only for polling
 *
 * Return: the descriptor, or an error.
 */
int twq_group_fd(struct twq_group *group);

/**
 * twq_pools_load_file() - twq_pools_load() on what a file holds
 * @pools: the set
 * @path: a UTF-8 or ASCII file
 * @error: told the cause of a failure; may be NULL
 *
 * Return: as twq_pools_load(), or the error that reading gave.
 */
int twq_pools_load_file(struct twq_pools *pools, const char *path, struct twq_error *error);

#ifdef __cplusplus
}
#endif

#endif
