/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The userspace port's lock and parker. */
#ifndef TWQ_USER_FUTEX_H
#define TWQ_USER_FUTEX_H

#include <linux/futex.h>
#include <linux/time_types.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
	TWQ_LOCK_FREE,
	TWQ_LOCK_HELD,
	TWQ_LOCK_WANTED
};
enum {
	TWQ_PARKER_AWAKE,
	TWQ_PARKER_UNPARKED,
	TWQ_PARKER_ASLEEP
};

/* A pause is 10 to 50 ns, so a locker waits some tens of microseconds before it sleeps. */
#define TWQ_FIRST_BACKOFF 4
#define TWQ_LAST_BACKOFF 512

/* How long a locker sleeps when an unlock may have missed it. The time doubles at each try. */
#define TWQ_FIRST_RECHECK_NS (100 * TWQ_USEC)
#define TWQ_LAST_RECHECK_NS (64 * TWQ_MSEC)

static inline void twq_futex_wait(unsigned int *word, unsigned int value, int64_t deadline)
{
	/* On 32 bits the call takes this, whatever the size of the C library's time_t. */
	struct __kernel_old_timespec time = { min(deadline / TWQ_SEC, (int64_t)INT_MAX),
					      deadline % TWQ_SEC };

	syscall(SYS_futex, word, FUTEX_WAIT_BITSET_PRIVATE, value,
		deadline == TWQ_FOREVER ? NULL : &time, NULL, FUTEX_BITSET_MATCH_ANY);
}

/* @word may have been freed: the worst that follows is a wake-up that every futex user expects. */
static inline void twq_futex_wake(unsigned int *word)
{
	syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, 1);
}

static inline bool twq_try_lock(struct twq_lock *lock)
{
	unsigned int free = TWQ_LOCK_FREE;

	return __atomic_compare_exchange_n(&lock->word, &free, TWQ_LOCK_HELD, false,
					   __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);
}

/*
 * Long pauses let the holder do many tasks while the lock is in its cache. The
 * sleep at the end lets a holder that this thread has preempted run at all.
 *
 * An unlock is a load and a store, since an exchange would double the cost of the lock. It wipes
 * out a WANTED that is set between the two, as when the holder is preempted just there. So the
 * thread that changes HELD to WANTED sleeps only with a timeout, and sets it again for the others.
 */
static noinline void twq_lock_contended(struct twq_lock *lock)
{
	int64_t recheck_ns = 0;
	unsigned int seen;

	for (int pauses = TWQ_FIRST_BACKOFF; pauses <= TWQ_LAST_BACKOFF && twq_has_other_cpus();
	     pauses *= 2) {
		for (int i = 0; i < pauses; i++)
			twq_cpu_relax();
		if (twq_load(&lock->word) == TWQ_LOCK_FREE && twq_try_lock(lock))
			return;
	}
	while ((seen = __atomic_exchange_n(&lock->word, TWQ_LOCK_WANTED, __ATOMIC_ACQUIRE)) !=
	       TWQ_LOCK_FREE) {
		recheck_ns = seen == TWQ_LOCK_HELD ? TWQ_FIRST_RECHECK_NS :
						     min(2 * recheck_ns, TWQ_LAST_RECHECK_NS);
		twq_futex_wait(&lock->word, TWQ_LOCK_WANTED,
			       recheck_ns ? twq_now() + recheck_ns : TWQ_FOREVER);
	}
}

static inline void twq_lock(struct twq_lock *lock)
{
	if (unlikely(!twq_try_lock(lock)))
		twq_lock_contended(lock);
	twq_note_acquire(lock);
}

static inline void twq_unlock(struct twq_lock *lock)
{
	unsigned int seen;

	twq_note_release(lock);
	seen = twq_load(&lock->word);
	__atomic_store_n(&lock->word, TWQ_LOCK_FREE, __ATOMIC_RELEASE);
	if (unlikely(seen == TWQ_LOCK_WANTED))
		twq_futex_wake(&lock->word);
}

static inline void twq_parker_init(struct twq_parker *parker)
{
	twq_store(&parker->word, TWQ_PARKER_AWAKE);
}

/*
 * Every change to the word is a read-modify-write, so a park that consumes an unpark
 * sees what preceded it. A plain store at the end could wipe out a second unpark
 * without that. selftests/verify/model/ checks the parker and the lock.
 */
static inline void twq_park(struct twq_parker *parker, int64_t deadline,
			    enum twq_signals signals __always_unused)
{
	if (twq_atomic_cas(&parker->word, TWQ_PARKER_AWAKE, TWQ_PARKER_ASLEEP) == TWQ_PARKER_AWAKE)
		twq_futex_wait(&parker->word, TWQ_PARKER_ASLEEP, deadline);
	twq_atomic_swap(&parker->word, TWQ_PARKER_AWAKE);
}

static inline struct twq_wakeup twq_unpark(struct twq_parker *parker)
{
	bool asleep = twq_atomic_swap(&parker->word, TWQ_PARKER_UNPARKED) == TWQ_PARKER_ASLEEP;

	return (struct twq_wakeup){ asleep ? &parker->word : NULL };
}

static inline void twq_wake(struct twq_wakeup wakeup)
{
	if (wakeup.word)
		twq_futex_wake(wakeup.word);
}

#endif
