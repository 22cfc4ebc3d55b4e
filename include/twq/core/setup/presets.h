/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The presets. */
#ifndef TWQ_CORE_SETUP_PRESETS_H
#define TWQ_CORE_SETUP_PRESETS_H

#include <twq/core/lib/time.h>

static struct twq_config twq_preset(unsigned int core, unsigned int most, unsigned int queue,
				    enum twq_policy_kind policy)
{
	return (struct twq_config){
		.core = core,
		.max = most,
		.queue = queue,
		.io_depth = 256,
		.io_rings = 1,
		.keepalive_ns = 60 * TWQ_SEC,
		.grace_ns = TWQ_FOREVER,
		.stall_ns = TWQ_DEFAULT_STALL_NS,
		.policy = { { .kind = policy } },
	};
}

struct twq_config twq_config_default(void)
{
	unsigned int cpus = min(twq_usable_cpus(), TWQ_MAX_WORKERS);

	return twq_preset(cpus, cpus, 4096, TWQ_POLICY_ABORT);
}

struct twq_config twq_config_fixed(unsigned int workers)
{
	return twq_preset(workers, workers, 4096, TWQ_POLICY_BLOCK);
}

struct twq_config twq_config_scheduled(unsigned int workers)
{
	return twq_config_fixed(workers);
}

struct twq_config twq_config_single(void)
{
	struct twq_config config = twq_config_fixed(1);

	config.ordered = true;
	return config;
}

struct twq_config twq_config_cached(void)
{
	return twq_preset(0, 1024, 0, TWQ_POLICY_BLOCK);
}

struct twq_config twq_config_server(void)
{
	struct twq_config config = twq_preset(25, 200, 4096, TWQ_POLICY_BLOCK);

	config.growth = TWQ_GROWTH_EAGER;
	config.policy[0].timeout_ns = 60 * TWQ_SEC;
	return config;
}

#endif
