/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Spinning, sleeping and waking, as core/worker/count.h and idle.h do them. Any task
 * may hold its worker for ever. When nothing can move, no task may be in the ring
 * unless every worker is held. That twq_park_while() returns once its flag has been
 * cleared is taken from wait.pml.
 *
 * Some steps are joined to keep the search small. That hides nothing: a load that is
 * put off can still return what it would have, a store that is made early can still be
 * missed, and no other thread can tell how long a lock was held around its contents.
 */

#define WORKERS 2
#ifndef TASKS
#define TASKS 2
#endif
#define THREADS (WORKERS + 1)

#define TAIL 0
#define HEAD 1
#define SPINNING 2
#define LOADED 3
#define IN 3
#define OUT 4
#define IS_SLEEPER(worker) (5 + (worker))
#define LOCATIONS (5 + WORKERS)

#include "memory.pml"

/* Under the in-lock. */
byte sleeper[WORKERS], sleepers;
/* Under the out-lock. */
byte seen_tail;

byte held;

/* twq_end_sleep() */
inline end_sleep(worker)
{
	atomic {
		seen = 0;
		do
		:: sleeper[seen] != worker -> seen++
		:: else -> break
		od;
		sleepers--;
		do
		:: seen < sleepers -> sleeper[seen] = sleeper[seen + 1]; seen++
		:: else -> break
		od;
		sleeper[sleepers] = 0;
		swap(seen, SPINNING, seen + 1, ORDERED);
		store(IS_SLEEPER(worker), 0, RELEASE);
		seen = 0
	}
}

/*
 * twq_unlock_and_wake_worker(), which twq_commit() also does if the ring has a task.
 * twq_must_wake_worker() also wakes a sleeper if all who spin were woken and are late.
 * The model has no clock, so it may do that whenever anybody spins, and never has to.
 */
inline unlock_and_wake_worker()
{
	atomic {
		load(seen, SPINNING, RELAXED);
		if
		:: sleepers ->
			other = sleeper[sleepers - 1];
			end_sleep(other)
		:: !sleepers || seen
		fi;
		unlock(IN);
		seen = 0;
		other = 0
	}
}

/* twq_queue_looks_empty(), into `seen`. */
inline look()
{
	atomic {
		load(other, TAIL, RELAXED);
		load(seen, HEAD, RELAXED);
		seen = (seen == other);
		other = 0
	}
}

/* twq_take_task(). Loads of one location keep their order, which memory.pml does not track. */
inline take()
{
	if
	:: latest[HEAD] == seen_tail ->
		load(seen, TAIL, ACQUIRE);
		d_step { seen_tail = (seen > seen_tail -> seen : seen_tail); seen = 0 }
	:: else
	fi;
	if
	:: latest[HEAD] != seen_tail ->
		found = true;
		store(HEAD, latest[HEAD] + 1, RELAXED)
	:: else
	fi
}

inline take_under_the_out_lock()
{
	atomic { lock(OUT); take(); unlock(OUT) }
}

/* What the last spinning worker does once it has a task. */
inline hand_over()
{
	if
	:: flaw == THE_LAST_SPINNER_DOES_NOT_LOOK_AGAIN
	:: flaw == THE_LAST_SPINNER_LOOKS_BEFORE_IT_LOCKS ->
		look();
		if
		:: seen
		:: else -> lock(IN); unlock_and_wake_worker()
		fi
	:: else ->
		lock(IN);
		look();
		if
		:: seen -> unlock(IN)
		:: else -> unlock_and_wake_worker()
		fi
	fi
}

/* twq_spin_for_task(). A spin is a run of looks of which only the last has an effect. */
inline spin_for_task()
{
	look();
	if
	:: seen
	:: else -> take_under_the_out_lock()
	fi;
	if
	:: found ->
		swap(seen, SPINNING, seen - 1, ORDERED);
		if
		:: seen == 1 -> hand_over()
		:: else
		fi
	:: else
	fi
}

/* twq_commit_and_sleep(), which may time out. */
inline sleep()
{
	atomic {
		store(IS_SLEEPER(_pid), 1, RELAXED);
		sleeper[sleepers] = _pid;
		sleepers++;
		unlock(IN)
	}
	if
	:: true -> atomic { !latest[IS_SLEEPER(_pid)] -> read_latest(seen, IS_SLEEPER(_pid), ACQUIRE) }
	:: true ->
		atomic {
			lock(IN);
			if
			:: latest[IS_SLEEPER(_pid)] -> end_sleep(_pid)
			:: else
			fi;
			unlock(IN)
		}
	fi
}

/* The loop of twq_find_task(). */
inline give_up_spinning()
{
	if
	:: flaw == A_WORKER_LOOKS_BEFORE_IT_LOCKS_TO_SLEEP ->
		take_under_the_out_lock();
		lock(IN);
		swap(seen, SPINNING, seen - 1, ORDERED)
	:: else ->
		atomic { lock(IN); swap(seen, SPINNING, seen - 1, ORDERED); seen = 0 }
		take_under_the_out_lock()
	fi;
	if
	:: !found -> sleep()
	:: found && (latest[TAIL] == latest[HEAD] || flaw == UNLOCKING_THE_POOL_WAKES_NOBODY) ->
		unlock(IN)
	:: else -> unlock_and_wake_worker()
	fi
}

active [WORKERS] proctype worker()
{
	byte seen, other;
	bool found;

	do
	:: swap(seen, SPINNING, seen + 1, ORDERED);
		do
		:: found -> break
		:: else ->
			spin_for_task();
			if
			:: found
			:: else -> give_up_spinning()
			fi
		od;
		/* twq_run_tasks() */
		do
		:: !found -> break
		:: found -> d_step { found = false; seen = 0 } take_under_the_out_lock()
		:: found -> found = false /* it stands aside, whatever the ring holds */
		:: found -> goto hold
		od
	od;
hold:
	atomic { held++; seen = 0 }
}

active proctype submitter()
{
	byte seen, other;

	do
	:: latest[TAIL] < TASKS ->
		atomic { lock(IN); store(TAIL, latest[TAIL] + 1, RELEASE) }
		unlock_and_wake_worker()
	:: break
	od
}

active proctype judge()
{
	timeout;
	assert(latest[HEAD] == latest[TAIL] || held == WORKERS);
	assert(held + sleepers == WORKERS && !latest[SPINNING])
}
