/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Deadlines: arithmetic saturates, and "for ever" never reads the clock. */
#ifndef TWQ_CORE_LIB_TIME_H
#define TWQ_CORE_LIB_TIME_H

#include <twq/core/port.h>

static inline int64_t twq_time_add(int64_t time, int64_t duration)
{
	if (duration <= 0)
		return time;
	return time > TWQ_FOREVER - duration ? TWQ_FOREVER : time + duration;
}

static inline int64_t twq_deadline(int64_t timeout)
{
	return timeout == TWQ_FOREVER ? TWQ_FOREVER : twq_time_add(twq_now(), timeout);
}

static inline bool twq_has_passed(int64_t deadline)
{
	return deadline != TWQ_FOREVER && twq_now() >= deadline;
}

#define TWQ_LOG_INTERVAL_NS (5 * TWQ_SEC)

/* Lets one message through now and then. */
struct twq_rate_limit {
	int64_t next_time;
	unsigned int held_back;
};

/* Returns 0 to hold a message back, or else how many it stands for. */
static unsigned int twq_rate_limit(struct twq_rate_limit *limit)
{
	int64_t now = twq_coarse_now();
	unsigned int count = ++limit->held_back;

	if (now < limit->next_time)
		return 0;
	*limit = (struct twq_rate_limit){ .next_time = twq_time_add(now, TWQ_LOG_INTERVAL_NS) };
	return count;
}

int64_t twq_clock(void)
{
	return twq_now();
}

#endif
