// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * A machine on which every thread has a CPU, and a cache without limit. A line moves when a thread
 * touches it and other caches have it, but not its own. A store removes it from the others.
 *
 * Threads advance side by side in simulated time, and none gets far ahead of the rest. The costs
 * below decide only who meets whom. Sleeping and waking take no time.
 */
#include "machine.h"

#define LINE_SIZE 64
#define TABLE_BITS 18
#define STEP_NS 1
#define MOVE_NS 50
#define LARGEST_LEAD_NS 200

static struct line {
	uintptr_t number;
	uint64_t holders;
} lines[1 << TABLE_BITS];

static unsigned int lines_used;
static int64_t lead[SIM_THREADS];
static bool has_missed[SIM_THREADS];
static uint64_t moves;

static struct line *line_of(const void *address)
{
	uintptr_t number = (uintptr_t)address / LINE_SIZE;
	size_t at = number * 0x9e3779b97f4a7c15 >> (64 - TABLE_BITS);

	while (lines[at].number && lines[at].number != number)
		at = (at + 1) % ARRAY_SIZE(lines);
	if (!lines[at].number)
		expect(++lines_used < ARRAY_SIZE(lines) / 2, "too many cache lines are in use");
	lines[at].number = number;
	return &lines[at];
}

void caches_access(const void *address, bool writes)
{
	struct line *line = line_of(address);
	unsigned int id = sim.self->id;

	if (line->holders && !(line->holders & BIT(id))) {
		moves++;
		lead[id] += MOVE_NS;
		has_missed[id] = true;
	}
	line->holders = (writes ? 0 : line->holders) | BIT(id);
}

/* A thread that is sharing data waits for the others at once. */
void caches_work(int64_t duration)
{
	unsigned int id = sim.self->id;

	lead[id] += duration;
	if (lead[id] < LARGEST_LEAD_NS && !has_missed[id])
		return;
	duration = lead[id];
	lead[id] = 0;
	has_missed[id] = false;
	sim_block(&lead[id], sim.now + duration);
}

/* Returns once @lock is free. The pauses are those of userspace's lock, which would then sleep. */
void caches_back_off(const struct twq_lock *lock)
{
	for (int64_t pauses = 4; lock->holder; pauses = min(2 * pauses, 512L)) {
		caches_work(pauses * SIM_PAUSE_NS);
		sim_touch(lock);
	}
	sim_touch_to_write(lock);
}

uint64_t caches_moves(void)
{
	return moves;
}

static unsigned int preempt(void)
{
	sim.steps = 0;
	caches_work(STEP_NS);
	sim_fuse = 0;
	return sim.self->id;
}

static unsigned int successor(void)
{
	sim_fuse = 0;
	return any_bit(sim.runnable);
}

static bool fails(void)
{
	return false;
}

void caches_begin(void)
{
	static const struct sim_chooser chooser = { preempt, successor, fails };

	chance_begin(0, false);
	memset(lines, 0, sizeof(lines));
	memset(lead, 0, sizeof(lead));
	lines_used = 0;
	sim_fuse = 0;
	sim_chooser = &chooser;
}
