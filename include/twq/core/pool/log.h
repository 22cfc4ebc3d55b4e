/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A pool's messages. The pool must be unlocked for each, and the caller in one of its frames. */
#ifndef TWQ_CORE_POOL_LOG_H
#define TWQ_CORE_POOL_LOG_H

#include <twq/core/lib/text.h>
#include <twq/core/pool/state.h>

#define TWQ_LINE_SIZE 200

static __printf(2, 3) void twq_say(struct twq_pool *pool, const char *format, ...)
{
	const struct twq_hooks *hooks = &pool->config.hooks;
	char line[TWQ_LINE_SIZE];
	va_list args;

	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	if (hooks->log)
		hooks->log(hooks->context, pool->config.name, line);
	else
		twq_log(pool->config.name, line);
}

static void twq_log_failure(struct twq_pool *pool, twq_fn fn, long error)
{
	unsigned int failures;
	char name[64];

	twq_lock(&pool->out_lock);
	failures = twq_rate_limit(&pool->life.failure_log);
	twq_unlock(&pool->out_lock);
	if (!failures)
		return;
	twq_name_function(name, sizeof(name), fn);
	twq_say(pool, "task %s failed with error %ld; failures since the last message: %u", name,
		error, failures);
}

#endif
