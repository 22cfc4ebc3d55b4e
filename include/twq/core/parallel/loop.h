/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * One thread's share in a loop.
 *
 * The iterations are divided into parts, and each thread starts on the part that has its number, so
 * that in a series of loops it meets the same data again. It takes chunks from the front, and goes
 * on to the other parts when that one is empty. Since it never has more than a chunk, it can leave
 * after any.
 *
 * Chunks are sized by the clock. The first is one iteration, and they grow until one takes a slice
 * of time. The slice itself grows as the loop goes on, to spread any fixed cost of calling the body.
 */
#ifndef TWQ_CORE_PARALLEL_LOOP_H
#define TWQ_CORE_PARALLEL_LOOP_H

#include <twq/core/parallel/scope.h>

#define TWQ_FIRST_SLICE_NS (16 * TWQ_USEC)
#define TWQ_LAST_SLICE_NS TWQ_MSEC
#define TWQ_GRAIN_GROWTH 8U
/* However cheap the first iterations were, others may not be, so a thread leaves most of a part. */
#define TWQ_FEWEST_CHUNKS 8U

/*
 * How long another thread is given to finish its part of a loop, or to share its forks. It is about
 * what it costs to move that part's data, or to force the forks out.
 */
#define TWQ_PATIENCE_NS (2 * TWQ_USEC)

/* Between them, a team's helpers look this often whether the pool has tasks that wait. */
#define TWQ_CHECK_INTERVAL_NS (50 * TWQ_USEC)

struct twq_grain {
	unsigned long size; /* about as many iterations as take a slice */
	unsigned long done; /* since @measured_at */
	int64_t started_at, measured_at;
};

static void twq_measure_grain(struct twq_grain *grain)
{
	int64_t now = twq_now(), elapsed = now - grain->measured_at;
	int64_t slice = max((now - grain->started_at) >> 6, TWQ_FIRST_SLICE_NS);
	uint64_t done = min(grain->done, ~0UL / TWQ_GRAIN_GROWTH / 4);

	slice = min(slice, TWQ_LAST_SLICE_NS);
	if (elapsed * TWQ_GRAIN_GROWTH <= slice)
		grain->size = done * TWQ_GRAIN_GROWTH;
	else if (done > ~0ULL / TWQ_LAST_SLICE_NS)
		grain->size = twq_divide(done, elapsed) * slice ?: 1;
	else
		grain->size = twq_divide(done * slice, elapsed) ?: 1;
	grain->done = 0;
	grain->measured_at = now;
}

/* Returns how many iterations it has taken, which start at @from. */
static inline unsigned long twq_take_chunk(struct twq_part *part, unsigned long grain,
					   unsigned long *from)
{
	unsigned long next = twq_load(&part->next);

	while (next < part->end) {
		/* Chunks shrink towards the end so that threads finish together, but not to nothing. */
		unsigned long left = part->end - next, size = max(left / 2, grain / 16 + 1);

		size = min(size, grain);
		size = min(size, part->largest_chunk);
		size = min(size, left);
		*from = next;
		next = twq_atomic_cas_long(&part->next, *from, *from + size);
		if (next == *from)
			return size;
	}
	return 0;
}

/* What twq_for() was asked to do. */
struct twq_loop_call {
	struct twq_scope *scope; /* NULL if there was no memory for one */
	size_t count;
	long (*body)(void *arg, size_t from, size_t to);
	void *arg;
};

/* @loop is written last and all at once, since idle threads keep taking its cache line away. */
static void twq_open_loop(struct twq_loop *loop, const struct twq_loop_call *call,
			  struct twq_part *parts, unsigned int part_count, unsigned int threads)
{
	unsigned long size = call->count / part_count, longer = call->count % part_count, next = 0;
	unsigned long largest_chunk = (call->count - 1) / threads / TWQ_FEWEST_CHUNKS + 1;

	for (unsigned int i = 0; i < part_count; i++) {
		parts[i].next = next;
		next += size + (i < longer);
		parts[i].end = next;
		parts[i].largest_chunk = largest_chunk;
	}
	twq_store(&loop->parts, parts);
	twq_store(&loop->part_count, part_count);
	twq_store(&loop->arg, call->arg);
	loop->parts_left = part_count;
	loop->body = call->body;
	loop->failure = 0;
	/* A thief that came too late for the last loop may still be counted. */
	twq_atomic_add(&loop->state, TWQ_LOOP_OPEN);
}

/* The caller is the owner, or is counted as a thief, and knows that every part is empty. */
static inline void twq_close_loop(struct twq_loop *loop)
{
	unsigned int state = twq_load(&loop->state), seen;

	while ((state & TWQ_LOOP_OPEN) &&
	       (seen = twq_atomic_cas(&loop->state, state, state & ~TWQ_LOOP_OPEN)) != state)
		state = seen;
}

static __cold void twq_fail_loop(struct twq_loop *loop, long failure)
{
	twq_atomic_cas_long(&loop->failure, 0, failure);
	for (unsigned int i = 0; i < loop->part_count; i++)
		twq_store(&loop->parts[i].next, loop->parts[i].end);
}

static noinline bool twq_pool_needs_worker(struct twq_helper *helper, int64_t now)
{
	struct twq_team *team = helper->scope.team;
	struct twq_pool *pool = team->pool;
	bool is_needed;

	twq_lock_pool(pool);
	is_needed = twq_queued(pool) || twq_queue_overflows(pool) || twq_is_stopped(pool) ||
		    twq_is_paused(pool) || twq_has_too_many_workers(pool) ||
		    helper->scope.number >= team->width;
	/* The answer stands until the helper has left. */
	helper->next_check = is_needed ? 0 : now + TWQ_CHECK_INTERVAL_NS * (team->width - 1);
	twq_unlock_pool(pool);
	return is_needed;
}

static inline bool twq_helper_must_leave(struct twq_helper *helper, int64_t now)
{
	return unlikely(now >= helper->next_check) && twq_pool_needs_worker(helper, now);
}

/* Whether iterations may be left, and there are threads enough for every part. */
static bool twq_loop_is_attended(void *arg)
{
	const struct twq_loop *loop = arg;
	unsigned int state = twq_load(&loop->state);

	return (state & TWQ_LOOP_OPEN) && state / TWQ_LOOP_THIEF + 1 >= loop->part_count;
}

/*
 * Runs chunks until none is left, and returns true. If @helper is set, it may instead return false
 * to give its worker back to the pool. A request to stop @caller fails the loop.
 */
static bool twq_run_loop(struct twq_loop *loop, unsigned int number, const struct twq_frame *caller,
			 struct twq_helper *helper)
{
	long (*body)(void *arg, size_t from, size_t to) = loop->body;
	struct twq_part *first = loop->parts, *end = first + loop->part_count;
	struct twq_part *home = first + number % loop->part_count, *part = home;
	struct twq_grain grain = { .size = 1 };
	void *arg = loop->arg;
	unsigned long from, size;

	grain.started_at = twq_now();
	grain.measured_at = grain.started_at;
	do {
		while ((size = twq_take_chunk(part, grain.size, &from))) {
			long ret;

			/* This spares the others a look at every part. */
			if (from + size == part->end && twq_atomic_add(&loop->parts_left, -1) == 1)
				twq_close_loop(loop);
			ret = caller && twq_frame_must_stop(caller) ? -EINTR :
								      body(arg, from, from + size);
			if (unlikely(ret < 0))
				twq_fail_loop(loop, ret);
			grain.done += size;
			if (grain.done < grain.size)
				continue;
			twq_between_tasks();
			twq_measure_grain(&grain);
			if (helper && twq_helper_must_leave(helper, grain.measured_at))
				return false;
		}
		if (part == home && end - first > 1 && twq_loop_is_attended(loop))
			twq_spin_while(twq_loop_is_attended, loop, twq_deadline(TWQ_PATIENCE_NS));
		part = part + 1 == end ? first : part + 1;
	} while (part != home && (twq_load(&loop->state) & TWQ_LOOP_OPEN));
	return true;
}

static inline void twq_leave_loop(struct twq_scope *scope)
{
	if (twq_atomic_add(&scope->loop.state, -TWQ_LOOP_THIEF) == TWQ_LOOP_THIEF) {
		twq_fence();
		twq_wake_owner(scope);
	}
}

/* Returns whether the caller is now counted in an open loop, which keeps @scope from ending. */
static inline bool twq_enter_loop(struct twq_scope *scope, unsigned int number)
{
	unsigned int part_count = twq_load(&scope->loop.part_count) ?: 1;

	/* The owner has just written these too, and they can all be on their way together. */
	twq_prefetch_write(twq_load(&scope->loop.parts) + number % part_count);
	__builtin_prefetch(twq_load(&scope->loop.arg));
	if (twq_atomic_add(&scope->loop.state, TWQ_LOOP_THIEF) & TWQ_LOOP_OPEN)
		return true;
	twq_leave_loop(scope);
	return false;
}

#endif
