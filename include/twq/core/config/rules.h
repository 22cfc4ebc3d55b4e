/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The rules that a pool relies on its settings to meet. */
#ifndef TWQ_CORE_CONFIG_RULES_H
#define TWQ_CORE_CONFIG_RULES_H

#include <twq/core/lib/text.h>

#define TWQ_MIN_STACK_KIB 64U

static int twq_check_count(const char *key, unsigned int count, unsigned int limit,
			   struct twq_error *error)
{
	if (count >= 1 && count <= limit)
		return 0;
	return twq_invalid(error, "%s: %u is not between 1 and the limit of %u", key, count, limit);
}

static int twq_check_threads(const struct twq_config *config, struct twq_error *error)
{
	if (config->nice < -20 || config->nice > 19)
		return twq_invalid(error, "nice: %d is not between -20 and 19", config->nice);
	if (config->stack_kib && TWQ_MAX_STACK_KIB < TWQ_MIN_STACK_KIB)
		return twq_invalid(error, "stack: kernel threads have one size of stack");
	if (config->stack_kib &&
	    (config->stack_kib < TWQ_MIN_STACK_KIB || config->stack_kib > TWQ_MAX_STACK_KIB))
		return twq_invalid(error, "stack: %uk is not between %uk and the limit of %uk",
				   config->stack_kib, TWQ_MIN_STACK_KIB, TWQ_MAX_STACK_KIB);
	return 0;
}

static int twq_check_rules(const struct twq_config *config, struct twq_error *error)
{
	if (twq_check_count("max", config->max, TWQ_MAX_WORKERS, error))
		return -EINVAL;
	if (config->core > config->max)
		return twq_invalid(error, "core: %u is more than max; set core=%u or raise max",
				   config->core, config->max);
	if (config->queue == TWQ_UNBOUNDED && !TWQ_QUEUE_MAY_GROW)
		return twq_invalid(error,
				   "queue: the kernel has no unbounded queues; the limit is %u",
				   TWQ_MAX_QUEUE);
	if (config->queue > TWQ_MAX_QUEUE && config->queue != TWQ_UNBOUNDED)
		return twq_invalid(error, "queue: %u is over the limit of %u", config->queue,
				   TWQ_MAX_QUEUE);
	if ((unsigned int)config->growth > TWQ_GROWTH_BLOCKED)
		return twq_invalid(error, "growth: unknown mode %d", config->growth);
	if (config->keepalive_ns < 0)
		return twq_invalid(error, "keepalive: the duration is negative");
	if (config->grace_ns < 0)
		return twq_invalid(error, "grace: the duration is negative");
	if (config->ordered && config->max > 1)
		return twq_invalid(error, "max: %u workers would break an ordered pool",
				   config->max);
	return twq_check_threads(config, error);
}

#endif
