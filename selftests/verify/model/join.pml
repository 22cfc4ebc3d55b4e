/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Waiting for a thief, as core/parallel/wait.h does it. The thief may first offer a fork that it
 * cannot finish without, and that only the waiter can take. The waiter is never left asleep, and
 * it sees the result.
 */

#define THREADS 2

#define DONE 0
#define RESULT 1
#define ASLEEP 2
#define SLEEPERS 3
#define OFFER 4
#define LOADED 5
#define FENCES LOADED
#define LOCATIONS (LOADED + 1)

#include "memory.pml"

bool is_taken, finished;

/* twq_search_goes_on() */
inline search()
{
	load(done, DONE, ACQUIRE);
	load(offer, OFFER, RELAXED);
	offer = offer && !is_taken
}

/* twq_wait_for_thieves() and twq_sleep_for_thieves(). wait.pml covers the sleep itself. */
active proctype waiter()
{
	byte seen, done, offer;

	do
	:: search();
		if
		:: done -> break
		:: !done && offer -> is_taken = true
		:: else ->
			store(ASLEEP, 1, RELAXED);
			swap(seen, SLEEPERS, 1, ORDERED);
			if
			:: flaw != THE_SLEEPER_OMITS_ITS_FENCE -> fence(FENCES)
			:: else
			fi;
			search();
			done || offer || !latest[ASLEEP];
			store(ASLEEP, 0, RELAXED);
			swap(seen, SLEEPERS, 0, ORDERED)
		fi
	od;
	load(seen, RESULT, RELAXED);
	assert(seen);
	finished = true
}

/* twq_wake_owner() */
inline wake_owner()
{
	load(seen, ASLEEP, RELAXED);
	if
	:: seen -> swap(seen, ASLEEP, 0, ORDERED)
	:: else
	fi
}

/* twq_announce(), and the end of twq_run_stolen() */
active proctype thief()
{
	byte seen;

	if
	:: store(OFFER, 1, RELAXED);
		if
		:: flaw != AN_OFFER_OMITS_ITS_FENCE -> fence(FENCES)
		:: else
		fi;
		load(seen, SLEEPERS, RELAXED);
		if
		:: seen -> wake_owner()
		:: else
		fi;
		is_taken
	:: skip
	fi;
	store(RESULT, 1, RELAXED);
	store(DONE, 1, (flaw == A_FORK_IS_DONE_RELAXED -> RELAXED : RELEASE));
	if
	:: flaw != A_FINISHED_THIEF_OMITS_ITS_FENCE -> fence(FENCES)
	:: else
	fi;
	wake_owner()
}

active proctype judge()
{
	timeout -> assert(finished)
}
