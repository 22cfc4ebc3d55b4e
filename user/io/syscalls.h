/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* I/O requests as plain system calls. */
#ifndef TWQ_USER_SYSCALLS_H
#define TWQ_USER_SYSCALLS_H

#include "io/request.h"

/* One step. It never waits for a peer, but gives what twq_io_advance() takes to mean so. */
long twq_io_step(const struct twq_io *io);

/* Whether the next step may take long all the same, as one that goes to a disk does. */
bool twq_io_step_may_block(const struct twq_io *io);

/* Every step, on this thread. Returns the result, which is -ECANCELED once @must_stop says so. */
long twq_io_run(struct twq_io *io, bool (*must_stop)(const struct twq_io *io));

#endif
