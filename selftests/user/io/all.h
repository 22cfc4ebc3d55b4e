/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The I/O cases that hold on every back end. */
#include "operations.h"
#include "differential.h"
#include "waiting.h"
#include "sharing.h"
#include "tasks.h"
#include "cached.h"
#include "connector.h"
#include "waking.h"
#include "operating.h"

/* clang-format off */
#define IO_CASES(CASE) \
	OPERATIONS_CASES(CASE) \
	DIFFERENTIAL_CASES(CASE) \
	WAITING_CASES(CASE) \
	SHARING_CASES(CASE) \
	TASKS_CASES(CASE) \
	CACHED_CASES(CASE) \
	CONNECTOR_CASES(CASE) \
	WAKING_CASES(CASE) \
	OPERATING_CASES(CASE)
/* clang-format on */
