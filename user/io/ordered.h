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
#define TWQ_TURN_QUEUES 64

struct twq_turns {
	struct twq_io *running[TWQ_TURN_QUEUES];
	struct twq_list waiting[TWQ_TURN_QUEUES];
};

/* Returns -1 for a request that takes no turns. */
static inline int twq_turn_queue_of(const struct twq_io *io)
{
	return twq_io_uses_position(io) ? (int)(io->inode_hash % TWQ_TURN_QUEUES) : -1;
}

static inline void twq_turns_start(struct twq_turns *turns, struct twq_backend *backend,
				   struct twq_io *io)
{
	int queue = twq_turn_queue_of(io);

	if (queue >= 0 && turns->running[queue]) {
		twq_list_append(&turns->waiting[queue], &io->link);
		return;
	}
	if (queue >= 0)
		turns->running[queue] = io;
	backend->start(backend, io);
}

static inline void twq_turns_cancel(struct twq_turns *turns, struct twq_backend *backend,
				    struct twq_io *io)
{
	int queue = twq_turn_queue_of(io);

	if (queue < 0 || turns->running[queue] == io) {
		backend->cancel(backend, io);
		return;
	}
	twq_list_remove(&turns->waiting[queue], &io->link);
	twq_backend_end(backend, io, -ECANCELED);
}

/* Starts the successors of the requests that have ended. */
static inline void twq_turns_pass_on(struct twq_turns *turns, struct twq_backend *backend)
{
	twq_for_each(link, &backend->ended) {
		int queue = twq_turn_queue_of(twq_io_of_link(link));

		if (queue < 0 || turns->running[queue] != twq_io_of_link(link))
			continue;
		turns->running[queue] = NULL;
		if (turns->waiting[queue].first)
			twq_turns_start(turns, backend,
					twq_io_of_link(twq_list_pop(&turns->waiting[queue])));
	}
}

#endif
