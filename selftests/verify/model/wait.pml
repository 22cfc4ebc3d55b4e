/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Waiting for a task, as core/task/sleep.h and core/lib/wait_table.h do it. Two threads
 * wait, with or without a timeout, while a third ends the task. None is left asleep, one that
 * finds the task ended sees its result, and no parker is touched once it is gone.
 */

#define WAITERS 2
#define THREADS (WAITERS + 1)

#define WORD 0
#define RESULT 1
#define WAITING(waiter) (2 + (waiter))
#define LOADED (2 + WAITERS)
#define BUCKET LOADED
#define PARKER(waiter) (LOADED + 1 + (waiter))
#define LOCATIONS (LOADED + 1 + WAITERS)

/* The task's word. */
#define PENDING 0
#define HAS_WAITERS 1
#define ENDED 2

#include "futex.pml"

bool listed[WAITERS], finished[WAITERS];

/* twq_task_flag_waiter() */
inline flag_waiter()
{
	do
	:: load(word, WORD, (flaw == THE_WORD_IS_LOADED_RELAXED -> RELAXED : ACQUIRE));
		if
		:: word == ENDED -> break
		:: else -> cas(seen, WORD, word, HAS_WAITERS, ORDERED)
		fi;
		if
		:: seen == word -> break
		:: else
		fi
	od
}

/* twq_wait_on() */
active [WAITERS] proctype waiter()
{
	byte seen, word;
	bool timed_out;

	do
	:: if
		:: flaw == THE_WAITER_ASKS_BEFORE_IT_JOINS -> flag_waiter()
		:: else
		fi;
		lock(BUCKET);
		store(WAITING(_pid), 1, RELAXED);
		listed[_pid] = true;
		unlock(BUCKET);
		if
		:: flaw == THE_WAITER_ASKS_BEFORE_IT_JOINS
		:: else -> flag_waiter()
		fi;
		do
		:: word == ENDED -> break
		:: else ->
			load(seen, WAITING(_pid), ACQUIRE);
			if
			:: !seen -> break
			:: seen -> timed_out = true; break
			:: seen -> park(PARKER(_pid))
			fi
		od;
		lock(BUCKET);
		load(seen, WAITING(_pid), RELAXED);
		assert(seen == listed[_pid]);
		listed[_pid] = false;
		unlock(BUCKET);
		if
		:: word != ENDED -> flag_waiter()
		:: else
		fi;
		if
		:: word == ENDED || timed_out -> break
		:: else
		fi
	od;
	load(seen, RESULT, RELAXED);
	assert(word != ENDED || seen);
	finished[_pid] = true
}

/* twq_task_release(), then twq_wake_waiters() */
active proctype ender()
{
	byte seen, which, wakeup[WAITERS];

	store(RESULT, 1, RELAXED);
	if
	:: flaw == THE_END_IS_A_LOAD_AND_A_STORE ->
		load(seen, WORD, ACQUIRE);
		store(WORD, ENDED, RELEASE)
	:: else -> swap(seen, WORD, ENDED, (flaw == THE_END_IS_RELAXED -> RELAXED : ORDERED))
	fi;
	if
	:: seen == HAS_WAITERS ->
		lock(BUCKET);
		for (which : 0 .. WAITERS - 1) {
			if
			:: listed[which] ->
				listed[which] = false;
				store(WAITING(which), 0, RELEASE);
				assert(!finished[which]);
				unpark(PARKER(which));
				wakeup[which] = seen
			:: else
			fi
		}
		unlock(BUCKET);
		for (which : 0 .. WAITERS - 1) {
			seen = wakeup[which];
			wake(PARKER(which))
		}
	:: else
	fi
}

active proctype judge()
{
	timeout -> assert(finished[0] && finished[1])
}
