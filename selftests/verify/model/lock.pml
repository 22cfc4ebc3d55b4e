/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The lock of user/port/futex.h. Three threads take it up to twice each: no two hold it
 * at once, each sees what the last holder wrote, and none is left asleep.
 */

#define THREADS 3

#define WORD 0
#define DATA 1
#define LOADED 2
#define LOCATIONS 2

#define FREE 0
#define HELD 1
#define WANTED 2

#include "futex.pml"

byte holders, finished;

/* A locker that fails may try again any number of times before it sleeps. */
inline take()
{
	do
	:: cas(seen, WORD, FREE, HELD, (flaw == TRY_LOCK_IS_RELAXED -> RELAXED : ACQUIRE));
		if
		:: seen == FREE -> break
		:: seen != FREE
		:: seen != FREE ->
			is_timed = false;
			swap(seen, WORD, WANTED, ACQUIRE);
			do
			:: seen == FREE -> break
			:: else ->
				is_timed = seen == HELD && flaw != NO_LOCKER_HAS_A_TIMEOUT ||
					   is_timed && flaw != ONLY_THE_FIRST_SLEEP_HAS_A_TIMEOUT;
				/* A sleep with a timeout ends by itself, but may use up a wake-up. */
				if
				:: is_timed ->
					sleeps_on[_pid] = WORD + 1;
					sleeps_on[_pid] = 0
				:: else -> futex_wait(WORD, WANTED)
				fi;
				swap(seen, WORD, (flaw == A_WOKEN_LOCKER_FORGETS_THE_REST &&
						  seen == FREE -> HELD : WANTED), ACQUIRE)
			od;
			break
		fi
	od
}

active [THREADS] proctype locker()
{
	byte seen, round;
	bool is_timed;

	do
	:: round < 2 ->
		round++;
		take();
		holders++;
		load(seen, DATA, RELAXED);
		assert(holders == 1 && seen == latest[DATA]);
		store(DATA, 1 - seen, RELAXED);
		holders--;
		load(seen, WORD, RELAXED);
		store(WORD, FREE, (flaw == UNLOCK_IS_RELAXED -> RELAXED : RELEASE));
		if
		:: seen == WANTED -> futex_wake(WORD)
		:: else
		fi
	:: break
	od;
	finished++
}

active proctype judge()
{
	timeout -> assert(finished == THREADS)
}
