/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * An unprivileged thread that has lowered its priority can never raise it again, and nor can the
 * threads that it starts. So in an unprivileged process a pool's creator leaves a sleeping thread
 * at its own priority, which starts threads for such callers. Pools share it where they can.
 */
#ifndef TWQ_USER_STARTER_H
#define TWQ_USER_STARTER_H

#include <stdbool.h>

#include "port/attributes.h"

struct twq_starter;

/* Takes the calling thread's attributes. Returns NULL if no starter is needed, or can be had. */
struct twq_starter *twq_starter_get(const struct twq_attributes *own);
void twq_starter_put(struct twq_starter *starter);

/* Whether a thread with @attributes has a lower priority than @starter, which may be NULL. */
bool twq_starter_outranks(const struct twq_starter *starter,
			  const struct twq_attributes *attributes);

/* Returns what @fn does on the starter's thread. */
int twq_starter_call(struct twq_starter *starter, int (*fn)(void *arg), void *arg);

/* For a child process, which has no starter's thread. */
void twq_starters_forked(void);

#endif
