/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The presets, and the rules that any settings must meet. */
#ifndef TWQ_CORE_CONFIG_RULES_H
#define TWQ_CORE_CONFIG_RULES_H

#include <twq/core/lib/text.h>

#define TWQ_MIN_STACK_KIB 64U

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

static bool twq_is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static bool twq_is_letter(char c)
{
	return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

static int twq_check_name(const char *name, size_t length, struct twq_error *error)
{
	if (length >= TWQ_NAME_SIZE)
		return twq_invalid(error, "name: longer than the limit of %d characters",
				   TWQ_NAME_SIZE - 1);
	for (size_t i = 0; i < length; i++) {
		if (twq_is_letter(name[i]) || twq_is_digit(name[i]))
			continue;
		if (!i || !strchr("._:-", name[i]))
			return twq_invalid(error, "name: '%.*s' %s", (int)length, name,
					   i ? "may hold only A-Z, a-z, 0-9 and ._:-" :
					       "must begin with a letter or digit");
	}
	return 0;
}

static unsigned int twq_chain_length(const struct twq_policy *chain)
{
	unsigned int length = 0;

	while (length < TWQ_POLICY_CHAIN && chain[length].kind != TWQ_POLICY_END)
		length++;
	return length;
}

static bool twq_has_policy(const struct twq_config *config, enum twq_policy_kind kind)
{
	for (unsigned int i = 0; i < twq_chain_length(config->policy); i++) {
		if (config->policy[i].kind == kind)
			return true;
	}
	return false;
}

static unsigned int twq_policy_ceiling(enum twq_policy_kind kind)
{
	return kind == TWQ_POLICY_SPILL ? TWQ_MAX_QUEUE : TWQ_MAX_WORKERS;
}

static int twq_check_count(const char *key, unsigned int count, unsigned int limit,
			   struct twq_error *error)
{
	if (count >= 1 && count <= limit)
		return 0;
	return twq_invalid(error, "%s: %u is not between 1 and the limit of %u", key, count, limit);
}

static int twq_check_policies(const struct twq_config *config, struct twq_error *error)
{
	unsigned int length = twq_chain_length(config->policy);

	if (!length)
		return twq_invalid(error, "policy: none is set");
	for (unsigned int i = 0; i < length; i++) {
		const struct twq_policy *policy = &config->policy[i];

		if ((unsigned int)policy->kind > TWQ_POLICY_CUSTOM)
			return twq_invalid(error, "policy: unknown kind %d", policy->kind);
		if (policy->timeout_ns < 0)
			return twq_invalid(error, "policy: the timeout is negative");
		if (policy->limit > twq_policy_ceiling(policy->kind))
			return twq_invalid(error, "policy: %u is over the limit of %u",
					   policy->limit, twq_policy_ceiling(policy->kind));
	}
	if (config->ordered && (twq_has_policy(config, TWQ_POLICY_CALLER_RUNS) ||
				twq_has_policy(config, TWQ_POLICY_NEW_THREAD)))
		return twq_invalid(error,
				   "policy: running a task aside would break an ordered pool");
	if (twq_has_policy(config, TWQ_POLICY_CUSTOM) && !config->hooks.on_reject)
		return twq_invalid(error, "policy: custom needs an on_reject hook");
	return 0;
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

static int twq_check_io(const struct twq_config *config, struct twq_error *error)
{
	if (twq_check_count("io-depth", config->io_depth, TWQ_MAX_IO_DEPTH, error) ||
	    twq_check_count("io-rings", config->io_rings, TWQ_MAX_IO_RINGS, error))
		return -EINVAL;
	if ((unsigned int)config->io > TWQ_IO_THREADS)
		return twq_invalid(error, "io: unknown mode %d", config->io);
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
	if (twq_check_name(config->name, strnlen(config->name, TWQ_NAME_SIZE), error))
		return -EINVAL;
	if (twq_check_count("max", config->max, TWQ_MAX_WORKERS, error))
		return -EINVAL;
	if (config->core > config->max)
		return twq_invalid(error, "core: %u is more than max, which is %u", config->core,
				   config->max);
	if (config->queue == TWQ_UNBOUNDED && !TWQ_QUEUE_MAY_GROW)
		return twq_invalid(error,
				   "queue: the kernel has no unbounded queues; the limit is %u",
				   TWQ_MAX_QUEUE);
	if (config->queue > TWQ_MAX_QUEUE && config->queue != TWQ_UNBOUNDED)
		return twq_invalid(error, "queue: %u is over the limit of %u", config->queue,
				   TWQ_MAX_QUEUE);
	if ((unsigned int)config->growth > TWQ_GROWTH_EAGER)
		return twq_invalid(error, "growth: unknown mode %d", config->growth);
	if (config->keepalive_ns < 0)
		return twq_invalid(error, "keepalive: the duration is negative");
	if (config->grace_ns < 0)
		return twq_invalid(error, "grace: the duration is negative");
	if (config->ordered && config->max > 1)
		return twq_invalid(error, "max: %u workers would break an ordered pool",
				   config->max);
	if (twq_check_policies(config, error) || twq_check_threads(config, error))
		return -EINVAL;
	return twq_check_io(config, error);
}

#endif
