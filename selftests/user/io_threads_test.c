// SPDX-License-Identifier: GPL-2.0 OR MIT
/* I/O tasks and the connector under io=threads. */
#include "io/all.h"

static int choose_backend(struct rig *rig)
{
	rig->config.io = TWQ_IO_THREADS;
	return -EOPNOTSUPP;
}

RUN_CASES(IO_CASES)
