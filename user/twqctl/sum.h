/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef TWQCTL_SUM_H
#define TWQCTL_SUM_H

#include "hasher.h"

/* Prints the sums of all that lies under @paths, up to a NULL. Returns an exit status. */
int sum_paths(const struct hasher *hasher, const struct twq_config *config, char **paths);

#endif
