/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What makes a task an I/O request. A shell's code that prepares requests needs only this. */
#ifndef TWQ_CORE_IO_TASK_H
#define TWQ_CORE_IO_TASK_H

#include <twq/core/base.h>

/* Each class has an io-depth of its own, so that silent peers hold up nothing else. */
enum twq_io_class {
	TWQ_IO_LOCAL, /* it ends by itself */
	TWQ_IO_FROM_PEER, /* it waits to hear from a peer */
	TWQ_IO_TO_PEER, /* it waits for a peer to take something */
	TWQ_IO_CLASSES,
};

/* In task->flags. */
#define TWQ_IO_CLASS_SHIFT 4
#define TWQ_IO_CLASS_MASK (3U << TWQ_IO_CLASS_SHIFT)
#define TWQ_IO_HAS_TIMEOUT (1U << 6) /* each submit sets its deadline from task->layer.io */

extern const struct twq_task_type twq_io_type;

static inline void twq_io_set_class(struct twq_task *task, enum twq_io_class class)
{
	task->type = &twq_io_type;
	task->flags = (task->flags & ~TWQ_IO_CLASS_MASK) | class << TWQ_IO_CLASS_SHIFT;
}

static inline enum twq_io_class twq_io_class_of(const struct twq_task *task)
{
	return (task->flags & TWQ_IO_CLASS_MASK) >> TWQ_IO_CLASS_SHIFT;
}

#endif
