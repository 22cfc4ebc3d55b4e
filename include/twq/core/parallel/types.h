/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The state of a pool's parallel calls.
 *
 * A thread works in a scope: one for a call that it has made, and one for each piece of another
 * thread's work that it has taken. A scope offers that thread's forks, and at most one loop.
 *
 *   team --> caller's scope --next--> helper's scope --next--> helper's scope
 *              |    ^                    |      ^                 |
 *       nested |    +------parent--------+      +-----parent------+
 *              v
 *            scope of an inner loop, or of a piece taken while waiting
 *
 * A parent cannot end before its children, so the scopes of one call form a tree. Scopes are reused,
 * and freed only with the pool, so a thief may look at any of them without a lock.
 */
#ifndef TWQ_CORE_PARALLEL_TYPES_H
#define TWQ_CORE_PARALLEL_TYPES_H

#include <twq/core/layers.h>
#include <twq/parallel.h>

/* In deque->attention; see parallel/deque.h. */
#define TWQ_SHARE 1U
#define TWQ_FENCE 2U

/* In loop->state: whether iterations may be left, and above that a count of the thieves inside. */
#define TWQ_LOOP_OPEN 1U
#define TWQ_LOOP_THIEF 2

#define TWQ_SCOPE_HINT_BITS 6

/* The iterations that one thread starts with. Any thread may take some from the front. */
struct twq_part {
	twq_cache_aligned unsigned long next;
	unsigned long end;
	unsigned long largest_chunk;
};

/* Its owner writes it while it is closed, and a thief reads it once it is counted in @state. */
struct twq_loop {
	unsigned int state;
	unsigned int part_count,
		parts_left; /* the second lags behind, and is not kept on failure */
	struct twq_part *parts;
	long (*body)(void *arg, size_t from, size_t to);
	void *arg;
	unsigned long failure; /* the first */
};

struct twq_scope {
	/* The deque, which its owner has to itself until a thief acts. */
	twq_cache_aligned struct twq_deque deque; /* all but its @top are written under the lock */
	unsigned int requests; /* locked: how often TWQ_SHARE has been set */
	bool is_forced; /* locked: a thief has shared all that there is until the owner locks */
	struct twq_lock lock; /* no other is taken under it */

	/* What only its owner looks at. */
	unsigned int in_use; /* if it is on the team's list; callers compete for that */
	bool has_reference; /* to the pool */
	struct twq_frame *frame; /* whose @layer points here */
	struct twq_scope *outer; /* where that pointed before */
	struct twq_scope *inner; /* kept for the next time that it needs a nested one */
	struct twq_fork *first_fork; /* if a task's twq_join() has opened it */
	bool has_loop;
	struct twq_part *parts; /* one for each CPU, once a loop has needed them */

	/* What idle threads keep reading. It fills 64 bytes. */
	twq_cache_aligned struct twq_fork *oldest; /* locked: the next fork to steal */
	struct twq_scope *nested; /* @inner, while that is in use */
	struct twq_loop loop;

	/* These seldom change from one use to the next. */
	twq_cache_aligned struct twq_team *team;
	struct twq_scope *next; /* in the team's list */
	struct twq_scope *parent;
	const struct twq_fork *origin; /* the parent's fork that it runs, if any */
	const struct twq_fork *awaited; /* if @asleep; NULL stands for its loop */
	const struct twq_frame *caller; /* of the outermost call; NULL if that was in no frame */
	unsigned int asleep; /* its owner is, until thieves have finished or have work to offer */
	unsigned int level; /* the number of its ancestors */
	bool is_stale; /* a surplus helper has seen work here, and nothing was offered since */
	unsigned int number; /* its helper's, or 0 on a caller's thread */

	struct twq_part only_part;
	twq_cache_aligned struct twq_frame own_frame; /* for a thread that has none */
};

/* A task that steals until nothing is left. Helpers with lower numbers are recruited first. */
struct twq_helper {
	struct twq_scope scope;
	struct twq_task task;
	struct twq_helper *successor; /* it has the next number */
	bool is_delayed; /* it is a surplus one, and is not yet searching */
	int64_t next_check; /* when it is to look whether the pool needs its worker back */
};

struct twq_team {
	struct twq_pool *pool;
	unsigned int cpus;
	unsigned int width; /* B; read without: the most threads in a call, with its caller */
	bool needs_fences; /* twq_fence_others() does not work */
	bool wants_helper; /* the pool's commits are seeing to that; see parallel/team.h */
	unsigned int sleepers; /* scopes that are asleep */
	struct twq_scope *scopes; /* B; read without. It only grows, at the front. */
	struct twq_helper *first_helper;
	struct twq_helper *latest_recruit, *latest_surplus; /* B */

	twq_cache_aligned unsigned int searching; /* helpers that are looking for work */
	twq_cache_aligned struct twq_scope *hints[1 << TWQ_SCOPE_HINT_BITS]; /* callers' last */
};

#endif
