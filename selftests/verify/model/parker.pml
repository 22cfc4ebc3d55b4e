/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The parker, as a stop request or a deadlock report uses it: two threads each
 * make a relaxed store and unpark a third, which must come to see both.
 */

#define THREADS 3

#define FLAG(waker) (waker)
#define PARKER 2
#define LOADED 3
#define LOCATIONS 3

#include "futex.pml"

bool finished;

active [2] proctype waker()
{
	byte seen;

	store(FLAG(_pid), 1, RELAXED);
	unpark(PARKER);
	wake(PARKER)
}

active proctype sleeper()
{
	byte seen, first, second;

	do
	:: load(first, FLAG(0), RELAXED);
		load(second, FLAG(1), RELAXED);
		if
		:: first && second -> break
		:: else -> park(PARKER)
		fi
	od;
	finished = true
}

active proctype judge()
{
	timeout -> assert(finished)
}
