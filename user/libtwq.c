// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The userspace shell's one instance of the core. */
#include "port/port.h"

#include <twq/core/core.h>

#include "io/engine.h"
#include "process.h"
