/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the stress programs share. */
#ifndef TWQ_STRESS_H
#define TWQ_STRESS_H

#include "harness.h"

/* An option from the environment, where make puts those of its command line. */
static inline double option(const char *name, double usual)
{
	const char *text = getenv(name);

	return text && *text ? strtod(text, NULL) : usual;
}

static inline uint64_t first_seed(void)
{
	uint64_t seed = (uint64_t)option("SEED", 1);

	snprintf(circumstances, sizeof(circumstances), "with SEED=%llu", (unsigned long long)seed);
	return seed;
}

/* The harness's limit on a case becomes one on each of its rounds. */
static inline void put_off_the_alarm(void)
{
	alarm(CASE_SECONDS);
}

#define ONE_OF(seed, choices) ((choices)[random_below(seed, ARRAY_SIZE(choices))])

#endif
