// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The userspace shell's one instance of the core. */
#include "port/port.h"

#include <twq/core/core.h>

#include "fork.h"
#include "internal.h"
#include "io/engine.h"
#include "io/task.h"
#include "net/overload.h"
#include "net/text.h"
#include "net/waker.h"
#include "process.h"

#include "port/workqueue.h"

int twq_fail(struct twq_error *error, int ret, const char *format, ...)
{
	char message[sizeof(error->message)];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	twq_explain(error, "%s", message);
	return ret;
}

void twq_pool_abandon(struct twq_pool *pool)
{
	twq_pool_discard(pool);
}

static int twq_shell_check(struct twq_pool *pool, const struct twq_config *config,
			   struct twq_error *error)
{
	int ret = 0;

	if (config->freezable)
		return twq_fail(error, -EOPNOTSUPP, "freezable: only kernel pools can be frozen");
	if (config->io == TWQ_IO_URING && pool->config.io != TWQ_IO_URING)
		ret = twq_io_probe(pool);
	return ret ? twq_fail(error, ret, "io: io_uring cannot be used here (error %d)", ret) : 0;
}

static void twq_shell_add(struct twq_pool *pool __always_unused)
{
}

static bool twq_shell_name_job(struct twq_pool *pool __always_unused,
			       const struct twq_task_info *task __always_unused,
			       char *name __always_unused, size_t size __always_unused)
{
	return false;
}

static void twq_shell_remove(struct twq_pool *pool)
{
	twq_io_destroy(pool);
}
