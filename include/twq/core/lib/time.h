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

int64_t twq_clock(void)
{
	return twq_now();
}

#endif
