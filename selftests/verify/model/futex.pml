/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The futex calls, which order nothing for their callers, and the parker of user/port/futex.h. */

#include "memory.pml"

/* One more than the location on which each thread sleeps, or 0. */
byte sleeps_on[THREADS];

#define is_asleep(thread) (sleeps_on[thread] != 0)

/* Whether it returns for no reason is chosen first, or no thread could ever be stuck. */
inline futex_wait(location, value)
{
	atomic {
		if
		:: latest[location] == value ->
			sleeps_on[_pid] = location + 1;
			!is_asleep(_pid)
		:: true
		fi
	}
}

/* Wakes any one sleeper. Only the first three threads may sleep. */
inline futex_wake(location)
{
	atomic {
		if
		:: sleeps_on[0] == location + 1 -> sleeps_on[0] = 0
		:: sleeps_on[1] == location + 1 -> sleeps_on[1] = 0
		:: sleeps_on[2] == location + 1 -> sleeps_on[2] = 0
		:: else
		fi
	}
}

#define AWAKE 0
#define UNPARKED 1
#define ASLEEP 2

/* These use the caller's `seen`. */
inline park(parker)
{
	cas(seen, parker, AWAKE, ASLEEP, ORDERED);
	if
	:: seen == AWAKE -> futex_wait(parker, ASLEEP)
	:: else
	fi;
	if
	:: flaw == PARK_ENDS_WITH_A_STORE -> store(parker, AWAKE, RELEASE)
	:: else -> swap(seen, parker, AWAKE, (flaw == PARK_IS_RELAXED -> RELAXED : ORDERED))
	fi
}

/* Leaves what wake() needs in `seen`. */
inline unpark(parker)
{
	swap(seen, parker, UNPARKED, (flaw == UNPARK_IS_RELAXED -> RELAXED : ORDERED))
}

inline wake(parker)
{
	if
	:: seen == ASLEEP -> futex_wake(parker)
	:: else
	fi
}
