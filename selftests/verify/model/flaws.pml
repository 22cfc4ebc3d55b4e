/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Mistakes that run.sh plants one at a time, each with the model that must catch it.
 * One marked "reordering" must also go unnoticed when memory is sequential.
 */

#define TRY_LOCK_IS_RELAXED 1 /* lock reordering */
#define A_WOKEN_LOCKER_FORGETS_THE_REST 2 /* lock logic */
#define UNLOCK_IS_RELAXED 3 /* lock reordering */
#define PARK_ENDS_WITH_A_STORE 4 /* parker reordering */
#define PARK_IS_RELAXED 5 /* parker reordering */
#define UNPARK_IS_RELAXED 6 /* parker reordering */
#define THE_WORD_IS_LOADED_RELAXED 7 /* wait reordering */
#define THE_WAITER_ASKS_BEFORE_IT_JOINS 8 /* wait logic */
#define THE_END_IS_A_LOAD_AND_A_STORE 9 /* wait logic */
#define THE_END_IS_RELAXED 10 /* wait reordering */
#define THE_LAST_SPINNER_DOES_NOT_LOOK_AGAIN 11 /* idle logic */
#define THE_LAST_SPINNER_LOOKS_BEFORE_IT_LOCKS 12 /* idle reordering */
#define A_WORKER_LOOKS_BEFORE_IT_LOCKS_TO_SLEEP 13 /* idle logic */
#define UNLOCKING_THE_POOL_WAKES_NOBODY 14 /* idle logic */
#define THE_THIEF_FENCES_ONLY_ITSELF 15 /* steal reordering */
#define THE_THIEF_IGNORES_A_NEWER_REQUEST 16 /* steal reordering */
#define THE_POP_LOOKS_BEFORE_IT_STORES 17 /* steal logic */
#define THE_OWNER_OMITS_ITS_FENCE 18 /* steal reordering */
#define THE_PUSH_IS_RELAXED 19 /* steal reordering */
#define THE_THIEF_CLEARS_THE_REQUEST 20 /* steal reordering */
#define THE_SLEEPER_OMITS_ITS_FENCE 21 /* join reordering */
#define A_FINISHED_THIEF_OMITS_ITS_FENCE 22 /* join reordering */
#define AN_OFFER_OMITS_ITS_FENCE 23 /* join reordering */
#define A_FORK_IS_DONE_RELAXED 24 /* join reordering */
#define NO_LOCKER_HAS_A_TIMEOUT 25 /* lock logic */
#define ONLY_THE_FIRST_SLEEP_HAS_A_TIMEOUT 26 /* lock logic */

/* They come from the environment, so that a model is compiled once. */
hidden byte flaw, reorders;

c_decl {
	extern unsigned char flaw, reorders;

	static int read_environment(void)
	{
		flaw = atoi(getenv("FLAW"));
		reorders = atoi(getenv("REORDERS"));
		return 0;
	}
}

/* Spin runs this initialiser after it has zeroed them. */
c_state "int has_read_environment" "Global" "read_environment()"
