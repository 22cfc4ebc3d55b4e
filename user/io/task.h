/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The task in an I/O request. It is a header because it uses the core's own functions. */
#ifndef TWQ_USER_IO_TASK_H
#define TWQ_USER_IO_TASK_H

#include <twq/core/core.h>
#include <twq/core/io/io.h>

#include "io/syscalls.h"

void twq_io_set_timeout(struct twq_io *io, int64_t timeout_ns)
{
	io->task.flags &= ~TWQ_IO_HAS_TIMEOUT;
	io->task.deadline_ns = 0;
	if (timeout_ns == TWQ_FOREVER)
		return;
	io->task.flags |= TWQ_IO_HAS_TIMEOUT;
	io->task.layer.io.timeout_ns = timeout_ns;
	twq_io_start_timeout(&io->task, 0);
}

static bool twq_io_must_stop(const struct twq_io *io)
{
	return twq_io_must_give_up(twq_current_pool(), &io->task);
}

/* Every request's task->fn, for the policies that run a task aside. */
static long twq_io_run_aside(void *arg)
{
	struct twq_io *io = arg;

	twq_io_rewind(io);
	return twq_io_run(io, twq_io_must_stop);
}

/*
 * A request that its own continuation prepares stays the same task, so that another thread can
 * cancel it meanwhile. The continuation may also have freed it, and made another at its address.
 */
void twq_io_init_task(struct twq_io *io)
{
	const struct twq_frame *frame = twq_current_frame();
	struct twq_task *task = &io->task;

	if (!frame || !twq_is_callback_of(frame->callback, task) || task->type != &twq_io_type ||
	    twq_owner_of(task) || twq_load(&task->observers)) {
		twq_task_init(task, twq_io_run_aside, io);
		return;
	}
	task->fn = twq_io_run_aside;
	task->arg = io;
	task->done = NULL;
	task->deadline_ns = 0;
	task->flags = 0;
	task->result = -ECANCELED;
	twq_change_word(task, ~TWQ_BARRED, TWQ_TASK_NEW);
}

#endif
