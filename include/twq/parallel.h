/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Fork, join, loops and reductions on a pool's workers. The kernel has the same. */
#ifndef TWQ_PARALLEL_H
#define TWQ_PARALLEL_H

#ifdef __KERNEL__
#include <linux/errno.h>
#else
#include <errno.h>
#endif

#include <twq/twq.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * twq_parallel() - run a function here, with a pool's workers helping in its joins
 * @pool: the pool, in any state
 * @fn: the function
 * @arg: its argument
 *
 * Context: May sleep.
 * Return: what @fn returns, or -EINVAL if @pool or @fn is NULL.
 */
long twq_parallel(struct twq_pool *pool, twq_fn fn, void *arg);

/**
 * twq_for() - run a loop, here and on a pool's idle workers
 * @pool: the pool, in any state
 * @count: the number of iterations
 * @body: does those in [@from, @to), which is never empty; a negative result is a failure
 * @arg: its first argument
 *
 * The ranges cover [0, @count) once, in no particular order. A failure, or a request
 * to stop the calling task, keeps further ones from starting. No @body is running
 * when the call returns.
 *
 * Context: May sleep.
 * Return: 0, the first failure, -EINTR if a stop request has left iterations
 * undone, or -EINVAL if @pool or @body is NULL.
 */
long twq_for(struct twq_pool *pool, size_t count, long (*body)(void *arg, size_t from, size_t to),
	     void *arg);

/**
 * twq_reduce() - run a parallel loop that computes one result
 * @pool: the pool, in any state
 * @count: the number of iterations
 * @result: on entry the identity, such as 0 for a sum. It receives the result, and is unchanged
 *	after a failure.
 * @size: its size in bytes
 * @body: folds [@from, @to) into @partial, which starts as a copy of the identity
 * @combine: folds @next into @into; it must be associative, and need not commute
 * @arg: the first argument of both
 *
 * The ranges depend only on @count and @size, and the caller combines their results
 * from left to right. So even a floating-point sum is the same on every pool.
 *
 * Context: May sleep.
 * Return: as twq_for(); also -ENOMEM, or -EINVAL if @result or @combine is NULL or @size is 0.
 */
long twq_reduce(struct twq_pool *pool, size_t count, void *result, size_t size,
		long (*body)(void *arg, size_t from, size_t to, void *partial),
		void (*combine)(void *arg, void *into, const void *next), void *arg);

/*
 * These are private. A fork is pushed by the library and popped here, since a second call would
 * add half to its cost. So programs depend on these two structs as they are.
 */
struct twq_deque {
	struct twq_fork *top, *shared;
	unsigned int attention;
};

struct twq_fork {
	twq_fn fn;
	void *arg;
	struct twq_fork *older;
	long result;
	struct twq_fork *newer;
	unsigned long is_done;
	struct twq_deque unshared;
	void *reserved;
};

#if defined(__clang__) || defined(__KERNEL__)
#define TWQ_NO_PLT
#else
#define TWQ_NO_PLT __attribute__((__noplt__))
#endif

/* The kernel leaves the attribute out where GCC would misalign the function for ftrace. */
#ifdef __KERNEL__
#define TWQ_COLD __cold
#else
#define TWQ_COLD __attribute__((__cold__))
#endif

/**
 * twq_fork_push() - private; the first step of twq_join(), which is its only caller
 * @record: the fork, with its function and argument
 *
 * Context: May sleep.
 * Return: the deque that it is on.
 */
struct twq_deque *twq_fork_push(struct twq_fork *record) TWQ_NO_PLT;

/**
 * twq_fork_reclaim() - private; the last step of twq_join(), if the fork may have been stolen
 * @deque: as twq_fork_push() has returned it
 * @record: the fork
 *
 * Context: May sleep.
 * Return: true if the caller is to run the fork, or false once another thread has.
 */
bool twq_fork_reclaim(struct twq_deque *deque, struct twq_fork *record) TWQ_COLD;

/* Returns whether the fork is sure to be the caller's still. See <twq/core/parallel/deque.h>. */
static inline bool twq_fork_pop(struct twq_deque *deque, struct twq_fork *record)
{
	__atomic_store_n(&deque->top, record->older, __ATOMIC_RELAXED);
	__asm__ __volatile__("" : : : "memory");
	return __builtin_expect(!__atomic_load_n(&deque->attention, __ATOMIC_RELAXED), 1) &&
	       __builtin_expect(__atomic_load_n(&deque->shared, __ATOMIC_RELAXED) != record, 1);
}

/* An exception would leave another thread with a record that is gone, so it ends the program. */
#ifdef __cplusplus
#define TWQ_NOEXCEPT noexcept
#else
#define TWQ_NOEXCEPT
#endif

/**
 * twq_join() - run two functions, perhaps at once
 * @a: runs on the calling thread
 * @a_arg: its argument
 * @b: runs on an idle thread, or else on the calling thread after @a
 * @b_arg: its argument
 *
 * Both always run, and both have returned when this does. Other threads help only inside
 * twq_parallel(), a loop's body or a pool's task.
 *
 * Context: May sleep.
 * Return: @a's result if it is negative, else @b's if that is, else 0; or
 * -EINVAL, having run neither, if one is NULL.
 */
static inline long twq_join(twq_fn a, void *a_arg, twq_fn b, void *b_arg) TWQ_NOEXCEPT
{
	struct twq_deque *deque;
	struct twq_fork record;
	long first, second;

	if (!a || !b)
		return -EINVAL;
	record.fn = b;
	record.arg = b_arg;
	deque = twq_fork_push(&record);
	first = a(a_arg);
	if (twq_fork_pop(deque, &record) || twq_fork_reclaim(deque, &record))
		second = b(b_arg);
	else
		second = record.result;
	if (first < 0)
		return first;
	return second < 0 ? second : 0;
}

#undef TWQ_NOEXCEPT
#undef TWQ_NO_PLT
#undef TWQ_COLD

#ifdef __cplusplus
}
#endif

#endif
