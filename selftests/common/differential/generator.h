/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef TWQ_DIFFERENTIAL_GENERATOR_H
#define TWQ_DIFFERENTIAL_GENERATOR_H

#include <stdbool.h>

#include "step.h"

/* It starts as zeroes, but for the seed. */
struct generator {
	unsigned int seed;
	struct state state;
	struct step latest[THREADS];
	struct {
		unsigned int queue; /* where it is pending or running */
		unsigned int disabled; /* how many times */
		bool timer; /* it may be waiting for a long delay */
	} items[ITEMS];
	unsigned int created_by[QUEUES]; /* the call, or 0 if there is no such queue */
};

struct step choose_step(struct generator *generator);

/* Learns of a step that has been taken, with the state after it. */
void note_step(struct generator *generator, const struct step *step);

#endif
