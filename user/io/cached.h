/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Reading from the page cache on the submitter's thread. */
#ifndef TWQ_USER_CACHED_H
#define TWQ_USER_CACHED_H

#include <twq/twq.h>

/* Whether a request is a small read at an offset. */
bool twq_io_is_small_read(const struct twq_task *task);

/* Does such a read if the page cache holds it all. Otherwise it gives -EAGAIN. */
long twq_io_try_cache(struct twq_task *task);

#endif
