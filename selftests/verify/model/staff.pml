/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Searching, sleeping and summoning, as core/staff.h and core/idle.h do them. Any task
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
#define SEARCHERS 2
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

/* twq_recall() */
inline recall(worker)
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
		swap(seen, SEARCHERS, seen + 1, ORDERED);
		store(IS_SLEEPER(worker), 0, RELEASE);
		seen = 0
	}
}

/* twq_unlock_and_summon(), which twq_settle() also does if the ring has a task. */
inline unlock_and_summon()
{
	atomic {
		load(seen, SEARCHERS, RELAXED);
		if
		:: sleepers && !seen ->
			other = sleeper[sleepers - 1];
			recall(other)
		:: else
		fi;
		unlock(IN);
		seen = 0;
		other = 0
	}
}

/* twq_ring_looks_empty(), into `seen`. */
inline look()
{
	atomic {
		load(other, TAIL, RELAXED);
		load(seen, HEAD, RELAXED);
		seen = (seen == other);
		other = 0
	}
}

/* twq_worker_take(). Loads of one location keep their order, which memory.pml does not track. */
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

/* What the last searcher does once it has a task. */
inline hand_over()
{
	if
	:: flaw == THE_LAST_SEARCHER_DOES_NOT_LOOK_AGAIN
	:: flaw == THE_LAST_SEARCHER_LOOKS_BEFORE_IT_LOCKS ->
		look();
		if
		:: seen
		:: else -> lock(IN); unlock_and_summon()
		fi
	:: else ->
		lock(IN);
		look();
		if
		:: seen -> unlock(IN)
		:: else -> unlock_and_summon()
		fi
	fi
}

/* twq_search(). A spin is a run of looks of which only the last has an effect. */
inline search()
{
	look();
	if
	:: seen
	:: else -> take_under_the_out_lock()
	fi;
	if
	:: found ->
		swap(seen, SEARCHERS, seen - 1, ORDERED);
		if
		:: seen == 1 -> hand_over()
		:: else
		fi
	:: else
	fi
}

/* twq_worker_sleep(), which may time out. */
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
			:: latest[IS_SLEEPER(_pid)] -> recall(_pid)
			:: else
			fi;
			unlock(IN)
		}
	fi
}

/* The loop of twq_worker_find_task(). */
inline give_up_searching()
{
	if
	:: flaw == A_WORKER_LOOKS_BEFORE_IT_LOCKS_TO_SLEEP ->
		take_under_the_out_lock();
		lock(IN);
		swap(seen, SEARCHERS, seen - 1, ORDERED)
	:: else ->
		atomic { lock(IN); swap(seen, SEARCHERS, seen - 1, ORDERED); seen = 0 }
		take_under_the_out_lock()
	fi;
	if
	:: !found -> sleep()
	:: found && (latest[TAIL] == latest[HEAD] || flaw == UNLOCKING_THE_POOL_SUMMONS_NOBODY) ->
		unlock(IN)
	:: else -> unlock_and_summon()
	fi
}

active [WORKERS] proctype worker()
{
	byte seen, other;
	bool found;

	do
	:: swap(seen, SEARCHERS, seen + 1, ORDERED);
		do
		:: found -> break
		:: else ->
			search();
			if
			:: found
			:: else -> give_up_searching()
			fi
		od;
		/* twq_worker_run_tasks() */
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
		unlock_and_summon()
	:: break
	od
}

active proctype judge()
{
	timeout;
	assert(latest[HEAD] == latest[TAIL] || held == WORKERS);
	assert(held + sleepers == WORKERS && !latest[SEARCHERS])
}
