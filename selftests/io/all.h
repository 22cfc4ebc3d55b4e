/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The I/O cases that hold on every back end. */
#include "operations.h"
#include "tasks.h"
#include "connector.h"

#define IO_CASES(CASE) OPERATIONS_CASES(CASE) TASKS_CASES(CASE) CONNECTOR_CASES(CASE)
