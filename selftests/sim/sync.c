// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Locks and parkers, which check that they are used as core/port.h allows. */
#include "machine.h"

/* The order in which locks may be taken, by a part of what twq_lock_init() is given. */
static const char *const lock_order[] = {
	"pools->lock", "registry", "shard->lock", "in_lock",
	"out_lock",    "local",	   "wait_table",  "scope->lock",
};

void sim_lock_init(struct twq_lock *lock, const char *name)
{
	unsigned int rank = ARRAY_SIZE(lock_order);

	while (rank && !strstr(name, lock_order[rank - 1]))
		rank--;
	expect(rank, "%s has no place in the order of locks", name);
	*lock = (struct twq_lock){ .rank = rank };
}

void sim_lock(struct twq_lock *lock)
{
	struct sim_thread *self = sim.self;

	if (sim.observing)
		return;
	sim_step("a lock");
	sim_touch_to_write(lock);
	expect(lock->rank, "%s() takes a lock that was not initialised", sim.where);
	expect(!self->lock_count || self->locks[self->lock_count - 1]->rank < lock->rank,
	       "lock order: %s() takes %s under %s", sim.where, lock_order[lock->rank - 1],
	       lock_order[self->locks[self->lock_count - 1]->rank - 1]);
	if (sim.traits.has_caches)
		caches_back_off(lock);
	while (lock->holder) {
		lock->wanted = true;
		sim_block(lock, TWQ_FOREVER);
		sim_touch_to_write(lock);
	}
	lock->holder = self;
	self->locks[self->lock_count++] = lock;
	sim.locks_held++;
}

void sim_unlock(struct twq_lock *lock)
{
	struct sim_thread *self = sim.self;

	if (sim.observing)
		return;
	sim_touch_to_write(lock);
	expect(self->lock_count && self->locks[--self->lock_count] == lock,
	       "lock order: %s() drops a lock that is not the last it took", sim.where);
	lock->holder = NULL;
	if (lock->wanted)
		sim_unblock(lock);
	lock->wanted = false;
	if (!--sim.locks_held && sim.traits.watchful)
		model_look();
	/* Whatever the lock kept alive may be gone before the next plain access. */
	if (!self->lock_count)
		sim_step("going on after an unlock");
}

void sim_park(struct twq_parker *parker, int64_t deadline, bool interruptible)
{
	sim_might_sleep("a park");
	sim_step("a park");
	sim_touch_to_write(parker);
	expect(parker->owner == sim.self, "%s() parks on another thread's parker", sim.where);
	if (!parker->unparked && deadline > sim.now && !(interruptible && sim.self->signalled)) {
		sim_note("sleeps%s", deadline == TWQ_FOREVER ? "" : " for a time");
		parker->asleep = true;
		sim.parked |= BIT(sim.self->id);
		sim_block(parker, deadline);
		sim_touch_to_write(parker);
	}
	parker->asleep = false;
	parker->unparked = false;
}

/* Returns whether the owner sleeps, and needs sim_unblock() too. */
bool sim_unpark(struct twq_parker *parker)
{
	bool asleep;

	sim_step("an unpark");
	sim_touch_to_write(parker);
	asleep = parker->asleep;
	parker->asleep = false;
	parker->unparked = true;
	return asleep;
}

void sim_signal(struct sim_thread *thread)
{
	thread->signalled = true;
	if (sim.parked & BIT(thread->id))
		sim_rouse(thread->id);
}
