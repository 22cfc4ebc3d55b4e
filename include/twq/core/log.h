/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A pool's messages. */
#ifndef TWQ_CORE_LOG_H
#define TWQ_CORE_LOG_H

#include <twq/core/frame.h>
#include <twq/core/lib/text.h>

#define TWQ_LOG_INTERVAL_NS (5 * TWQ_SEC)
#define TWQ_LINE_SIZE 200

/* Needs the out-lock. Returns 0 to hold a message back, or else how many it stands for. */
static unsigned int twq_rate_limit(struct twq_rate_limit *limit)
{
	int64_t now = twq_coarse_now();
	unsigned int count = ++limit->held_back;

	if (now < limit->next_time)
		return 0;
	*limit = (struct twq_rate_limit){ .next_time = twq_time_add(now, TWQ_LOG_INTERVAL_NS) };
	return count;
}

/* Needs the pool unlocked. */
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

/* Needs the pool unlocked. */
static void twq_log_failure(struct twq_pool *pool, twq_fn fn, long error)
{
	unsigned int failures;
	char name[64];

	twq_lock(&pool->out.lock);
	failures = twq_rate_limit(&pool->failure_log);
	twq_unlock(&pool->out.lock);
	if (!failures)
		return;
	twq_name_function(name, sizeof(name), fn);
	twq_say(pool, "task %s failed with error %ld; failures since the last message: %u", name,
		error, failures);
}

#endif
