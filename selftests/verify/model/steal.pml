/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The deque of core/parallel/deque.h. An owner forks once, and twice more inside that. One thief
 * steals, and another forces the owner's private forks out and then steals. membarrier() works, is
 * known not to, or fails late. Every fork runs once, no thief touches a record that is gone, and
 * a thief sees what the owner wrote before the push.
 *
 * A fork is named by its depth, and 0 is none.
 */

#define THREADS 3
#define OWNER 0

#define TOP 0
#define SHARED 1
#define ATTENTION 2
#define REQUESTS 3
#define CONTENTS 4
#define LOADED 5
#define LOCK LOADED
#define FENCES (LOADED + 1)
#define LOCATIONS (LOADED + 2)

/* TWQ_SHARE is set at first, so the word holds its opposite. */
#define CALM 1
#define FENCE 2
#define is_requested(attention) (!((attention) & CALM))

#include "memory.pml"

byte oldest, contents, runs[3];
bool exists[3], is_done[3], needs_fences;

/* Forgetting what was seen spares the search many states that differ in nothing else. */
inline release_lock()
{
	atomic { unlock(LOCK); seen = 0 }
}

/* twq_share_private() */
inline share_private()
{
	load(seen, TOP, ACQUIRE);
	/* memory.pml gives no order to a value that the pop has overwritten, but C does. */
	stale(_pid, CONTENTS) = stale(_pid, CONTENTS) & (seen == 2 -> released(TOP, CONTENTS) : ANY_VALUE);
	if
	:: seen == latest[SHARED] || seen + 1 == latest[SHARED]
	:: else ->
		assert(seen > latest[SHARED] && exists[seen]);
		oldest = (oldest -> oldest : latest[SHARED] + 1);
		store(SHARED, seen, RELAXED)
	fi
}

/* twq_request_share() */
inline request_share()
{
	if
	:: is_requested(latest[ATTENTION])
	:: else ->
		seen = latest[ATTENTION] & FENCE;
		store(ATTENTION, seen, RELAXED);
		seen = latest[REQUESTS] + 1;
		assert(seen < 4);
		store(REQUESTS, seen, RELEASE)
	fi
}

/* twq_answer_request() */
inline answer_request()
{
	share_private();
	seen = (needs_fences -> FENCE : 0) | (oldest -> CALM : latest[ATTENTION] & CALM);
	store(ATTENTION, seen, RELAXED);
	if
	:: !oldest -> request_share()
	:: else
	fi
}

/* twq_fork_push() */
inline push(depth)
{
	atomic { exists[depth] = true; is_done[depth] = false; runs[depth] = 0 }
	store(TOP, depth, (flaw == THE_PUSH_IS_RELAXED -> RELAXED : RELEASE));
	load(seen, ATTENTION, RELAXED);
	if
	:: is_requested(seen) -> lock(LOCK); answer_request(); release_lock()
	:: else
	fi
}

inline look(depth)
{
	load(attention, ATTENTION, RELAXED);
	load(seen, SHARED, RELAXED);
	is_shared = seen == depth
}

/*
 * twq_fork_pop() and twq_fork_reclaim(). The store is relaxed, but it follows the push's to the
 * same word, which on any machine keeps what that one released.
 */
inline pop(depth)
{
	if
	:: flaw == THE_POP_LOOKS_BEFORE_IT_STORES ->
		look(depth);
		d_step { write_latest(TOP, depth - 1, RELAXED); skip }
	:: else ->
		d_step { write_latest(TOP, depth - 1, RELAXED); skip }
		look(depth)
	fi;
	if
	:: (attention != CALM || is_shared) && flaw != THE_OWNER_OMITS_ITS_FENCE ->
		fence(FENCES);
		look(depth)
	:: else
	fi;
	is_stolen = false;
	if
	:: is_requested(attention) || is_shared ->
		lock(LOCK);
		if
		:: latest[SHARED] == depth ->
			is_stolen = !oldest;
			store(SHARED, depth - 1, RELAXED);
			oldest = (oldest == depth -> 0 : oldest)
		:: else
		fi;
		answer_request();
		release_lock()
	:: else
	fi;
	atomic {
		!is_stolen || is_done[depth];
		assert(runs[depth] == is_stolen && (!oldest || oldest < depth));
		exists[depth] = false;
		attention = 0; seen = 0; is_shared = false
	}
}

active proctype owner()
{
	byte seen, attention;
	bool is_shared, is_stolen;

	if
	:: needs_fences = true
	:: skip
	fi;
	push(1);
	do
	:: contents < 2 ->
		atomic { contents++; store(CONTENTS, contents, RELAXED) }
		push(2);
		pop(2)
	:: else -> break
	od;
	pop(1)
}

/* twq_try_steal() and twq_run_stolen() */
inline steal()
{
	atomic { oldest; lock(LOCK) }
	depth = oldest;
	if
	:: depth ->
		assert(exists[depth]);
		oldest = (depth == latest[SHARED] -> 0 : depth + 1);
		if
		:: !oldest -> request_share()
		:: else
		fi
	:: else
	fi;
	release_lock();
	load(seen, CONTENTS, RELAXED);
	atomic {
		assert(depth != 2 || (seen == contents && exists[2]));
		runs[depth]++;
		is_done[depth] = true;
		seen = 0
	}
}

active proctype thief()
{
	byte seen, depth;

	steal()
}

/* twq_deque_force() */
active proctype forcer()
{
	byte seen, depth, requests;

	load(requests, REQUESTS, ACQUIRE);
	load(seen, ATTENTION, RELAXED);
	if
	:: seen & FENCE || flaw == THE_THIEF_FENCES_ONLY_ITSELF -> fence(FENCES)
	:: else ->
		if
		:: fence(FENCES);
			d_step { fence_in(OWNER, FENCES); skip }
			fence(FENCES)
		:: needs_fences = true; goto over
		fi
	fi;
	lock(LOCK);
	if
	:: is_requested(latest[ATTENTION]) &&
	   (requests == latest[REQUESTS] || flaw == THE_THIEF_IGNORES_A_NEWER_REQUEST) ->
		share_private();
		if
		:: flaw == THE_THIEF_CLEARS_THE_REQUEST && oldest ->
			seen = latest[ATTENTION] | CALM;
			store(ATTENTION, seen, RELAXED)
		:: else
		fi
	:: else
	fi;
	release_lock();
	steal();
over:
	skip
}
