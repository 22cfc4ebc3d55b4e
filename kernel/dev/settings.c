// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Settings that an operator writes, and which of them a pool takes from one. */
#include <linux/slab.h>
#include <linux/string.h>

#include "dev/error.h"
#include "dev/pool.h"
#include "dev/settings.h"

char *twq_copy_settings(const char __user *user, size_t length, struct twq_error *error)
{
	char *text;

	if (length > TWQ_SETTINGS_MAX)
		return ERR_PTR(twq_refuse(error, E2BIG,
					  "the settings text is over the limit of %d bytes",
					  TWQ_SETTINGS_MAX));
	text = memdup_user_nul(user, length);
	if (IS_ERR(text))
		return ERR_PTR(twq_refuse(error, -PTR_ERR(text), "cannot copy the settings text"));
	if (strlen(text) == length)
		return text;
	kfree(text);
	return ERR_PTR(twq_refuse(error, EINVAL, "the settings text holds a NUL byte"));
}

/* How much work a driver's pool does may be an operator's business; what its tasks rely on is not. */
static noinline int twq_check_tuning(struct twq_pool *pool, const char *settings,
				     struct twq_error *error)
{
	struct twq_config old, new;
	int ret;

	twq_pool_config(pool, &old);
	new = old;
	ret = twq_config_parse(&new, settings, error);
	/* These two only watch. */
	new.histograms = old.histograms;
	new.stall_ns = old.stall_ns;
	if (!old.tunable && (ret || memcmp(&new, &old, sizeof(old))))
		return twq_refuse(
			error, EPERM,
			"the pool is a driver's, and not tunable but for histograms and stall");
	if (!ret && (new.ordered != old.ordered || new.freezable != old.freezable ||
		     new.tunable != old.tunable || new.grace_ns != old.grace_ns ||
		     memcmp(new.policy, old.policy, sizeof(old.policy))))
		return twq_refuse(
			error, EPERM,
			"only its driver may set policy, ordered, freezable, grace or tunable");
	return ret;
}

int twq_operator_set(struct twq_pool *pool, const char *settings, struct twq_error *error)
{
	int ret = twq_is_device_pool(pool) ? 0 : twq_check_tuning(pool, settings, error);

	return ret ?: twq_pool_set(pool, settings, error);
}
