/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Shared memory in which only release and acquire give order.
 *
 * For each location a thread has a set of overwritten values that it may still
 * load. A release leaves the thread's sets with the value that it stores, and an
 * acquire of that value narrows the reader's sets to them. So stores can be seen
 * late, out of order, and in a different order by each thread. Sequentially
 * consistent operations get no more than release and acquire. One thing that C
 * allows is missing: a load never sees a store that has yet to be executed.
 *
 * A model defines THREADS, whose processes come first, and LOCATIONS, of which the
 * first LOADED are those that it loads. Those hold values up to 3.
 */

#define RELAXED 0
#define ACQUIRE 1
#define RELEASE 2
#define ORDERED (ACQUIRE | RELEASE)

#include "flaws.pml"

#define ANY_VALUE 255

byte latest[LOCATIONS];
byte stale_sets[THREADS * LOADED];
byte released_sets[LOCATIONS * LOADED] = ANY_VALUE;
hidden byte each;

#define stale(thread, location) stale_sets[(thread) * LOADED + (location)]
#define released(with, location) released_sets[(with) * LOADED + (location)]

inline read_latest(result, location, order)
{
	result = latest[location];
	if
	:: location < LOADED -> stale(_pid, location) = 0
	:: else
	fi;
	if
	:: (order) & ACQUIRE ->
		for (each : 0 .. LOADED - 1) {
			stale(_pid, each) = stale(_pid, each) & released(location, each)
		}
	:: else
	fi
}

/* What earlier releases left stays, as it does through a read-modify-write. */
inline write_latest(location, value, order)
{
	if
	:: location < LOADED && reorders ->
		for (each : 0 .. THREADS - 1) {
			stale(each, location) = stale(each, location) | 1 << latest[location]
		}
		for (each : 0 .. LOCATIONS - 1) {
			released(each, location) = released(each, location) | 1 << latest[location]
		}
		stale(_pid, location) = 0
	:: else
	fi;
	latest[location] = value;
	if
	:: (order) & RELEASE ->
		for (each : 0 .. LOADED - 1) {
			released(location, each) = released(location, each) & stale(_pid, each)
		}
	:: else
	fi
}

inline load(result, location, order)
{
	atomic {
		if
		:: d_step { read_latest(result, location, order); skip }
		:: stale(_pid, location) & 1 -> result = 0
		:: stale(_pid, location) & 2 -> result = 1
		:: stale(_pid, location) & 4 -> result = 2
		:: stale(_pid, location) & 8 -> result = 3
		fi
	}
}

inline store(location, value, order)
{
	d_step {
		for (each : 0 .. LOADED - 1) {
			released(location, each) = ANY_VALUE
		}
		write_latest(location, value, order);
		skip
	}
}

/* @value may be worked out from @result, which makes it any read-modify-write. */
inline swap(result, location, value, order)
{
	d_step {
		read_latest(result, location, order);
		write_latest(location, value, order);
		skip
	}
}

/* One that fails is only a load, and so may be stale. */
inline cas(result, location, expected, value, order)
{
	atomic {
		if
		:: location < LOADED -> load(result, location, RELAXED)
		:: else -> result = expected
		fi;
		if
		:: result != expected
		:: result == expected && latest[location] == expected ->
			swap(result, location, value, order)
		:: else -> result = latest[location]
		fi
	}
}

/* A full fence in @thread: an ordered read-modify-write of a @location that only fences use. */
inline fence_in(thread, location)
{
	for (each : 0 .. LOADED - 1) {
		stale(thread, each) = stale(thread, each) & released(location, each);
		released(location, each) = stale(thread, each)
	}
}

inline fence(location)
{
	d_step { fence_in(_pid, location); skip }
}

/* What lock.pml shows the real lock to be. */
inline lock(location)
{
	atomic {
		!latest[location];
		swap(latest[location], location, 1, ACQUIRE)
	}
}

inline unlock(location)
{
	store(location, 0, RELEASE)
}
