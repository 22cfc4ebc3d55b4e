/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Whether settings are valid, for the centre and for the layers. */
#ifndef TWQ_CORE_SETUP_CHECK_H
#define TWQ_CORE_SETUP_CHECK_H

#include <twq/core/config/rules.h>
#include <twq/core/policy/chain.h>
#include <twq/core/setup/name.h>

static int twq_check_io(const struct twq_config *config, struct twq_error *error)
{
	if (twq_check_count("io-depth", config->io_depth, TWQ_MAX_IO_DEPTH, error) ||
	    twq_check_count("io-rings", config->io_rings, TWQ_MAX_IO_RINGS, error))
		return -EINVAL;
	if ((unsigned int)config->io > TWQ_IO_THREADS)
		return twq_invalid(error, "io: unknown mode %d", config->io);
	return 0;
}

static int twq_check_reclaim(const struct twq_config *config, struct twq_error *error)
{
	if (config->reclaim && config->queue == TWQ_UNBOUNDED)
		return twq_invalid(
			error, "queue: an unbounded queue needs memory, which reclaim rules out");
	if (config->reclaim && (twq_has_policy(config, TWQ_POLICY_SPILL) ||
				twq_has_policy(config, TWQ_POLICY_NEW_THREAD) ||
				twq_has_policy(config, TWQ_POLICY_REPORT)))
		return twq_invalid(
			error,
			"policy: spill, new-thread and report need memory, which reclaim rules out");
	return 0;
}

/* A later release gives these a meaning, which a program must not ask for by accident. */
static bool twq_uses_reserved_fields(const struct twq_config *config)
{
	bool used = false;

	for (size_t i = 0; i < ARRAY_SIZE(config->reserved); i++)
		used |= !!config->reserved[i];
	for (size_t i = 0; i < ARRAY_SIZE(config->hooks.reserved); i++)
		used |= !!config->hooks.reserved[i];
	return used;
}

static int twq_check_config(const struct twq_config *config, struct twq_error *error)
{
	if (!config->io_depth && !config->io_rings)
		return twq_invalid(
			error, "settings must start from a preset, such as twq_config_default()");
	if (twq_uses_reserved_fields(config))
		return twq_invalid(error, "a reserved field is not zero; start from a preset");
	if (twq_check_name(config->name, strnlen(config->name, TWQ_NAME_SIZE), error) ||
	    twq_check_rules(config, error) || twq_check_policies(config, error))
		return -EINVAL;
	if (config->stall_ns < 0)
		return twq_invalid(error, "stall: the duration is negative");
	return twq_check_reclaim(config, error) ?: twq_check_io(config, error);
}

#endif
