/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Spinning before a sleep. Workers, submitters and waiters all do it this way. */
#ifndef TWQ_CORE_LIB_SPIN_H
#define TWQ_CORE_LIB_SPIN_H

#include <twq/core/lib/time.h>

/* About what it costs to sleep and be woken, so that spinning at worst doubles a wait's cost. */
#define TWQ_SPIN_NS (20 * TWQ_USEC)

/* Returns whether @must_wait turned false within the budget, and before @deadline, which may be 0. */
static inline bool twq_spin_while(bool (*must_wait)(void *arg), void *arg, int64_t deadline)
{
	if (!must_wait(arg))
		return true;
	if (!deadline || !twq_has_other_cpus())
		return false;
	deadline = min(deadline, twq_deadline(TWQ_SPIN_NS));
	do {
		twq_cpu_relax();
		if (!must_wait(arg))
			return true;
	} while (!twq_has_passed(deadline));
	return false;
}

/* Spins without looking at anything that other threads write. */
static inline void twq_spin_for(int64_t duration)
{
	int64_t deadline = twq_deadline(duration);

	while (twq_has_other_cpus() && !twq_has_passed(deadline))
		twq_cpu_relax();
}

#endif
