/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Chains of reject policies, and which are valid. */
#ifndef TWQ_CORE_POLICY_CHAIN_H
#define TWQ_CORE_POLICY_CHAIN_H

#include <twq/core/lib/text.h>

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

#endif
