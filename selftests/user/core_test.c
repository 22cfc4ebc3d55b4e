// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The shared cases, against libtwq. */
#include "harness.h"

#include "cases/all.h"

#define DECLARE_SUITE(area, list) list(DECLARE_CASE)
#define CASES(unused) SHARED_SUITES(DECLARE_SUITE)

RUN_CASES(CASES)
