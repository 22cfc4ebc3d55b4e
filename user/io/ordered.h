/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Transfers that use a file's own position go to the back end one at a time, since helper
 * threads would take them in any order. They queue by file and not by descriptor, because
 * duplicates of a descriptor share its position.
 */
#ifndef TWQ_USER_ORDERED_H
#define TWQ_USER_ORDERED_H

#include "io/backend.h"

/* Files that share one wait for each other. */
#define TWQ_FILE_QUEUES 64

struct twq_file_order {
	struct twq_io *running[TWQ_FILE_QUEUES];
	struct twq_list waiting[TWQ_FILE_QUEUES];
};

/* Returns -1 for a request that takes no order. */
static inline int twq_file_queue_of(const struct twq_io *io)
{
	return twq_io_uses_position(io) ? (int)(io->inode_hash % TWQ_FILE_QUEUES) : -1;
}

static inline void twq_ordered_start(struct twq_file_order *order, struct twq_backend *backend,
				     struct twq_io *io)
{
	int queue = twq_file_queue_of(io);

	if (queue >= 0 && order->running[queue]) {
		twq_list_append(&order->waiting[queue], &io->link);
		return;
	}
	if (queue >= 0)
		order->running[queue] = io;
	backend->start(backend, io);
}

static inline void twq_ordered_cancel(struct twq_file_order *order, struct twq_backend *backend,
				      struct twq_io *io)
{
	int queue = twq_file_queue_of(io);

	if (queue < 0 || order->running[queue] == io) {
		backend->cancel(backend, io);
		return;
	}
	twq_list_remove(&order->waiting[queue], &io->link);
	twq_backend_end(backend, io, -ECANCELED);
}

/* Starts the successors of the requests that have ended. */
static inline void twq_ordered_start_next(struct twq_file_order *order, struct twq_backend *backend)
{
	twq_for_each(link, &backend->ended) {
		int queue = twq_file_queue_of(twq_io_of_link(link));

		if (queue < 0 || order->running[queue] != twq_io_of_link(link))
			continue;
		order->running[queue] = NULL;
		if (order->waiting[queue].first)
			twq_ordered_start(order, backend,
					  twq_io_of_link(twq_list_pop(&order->waiting[queue])));
	}
}

#endif
