// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Seeded choices. Each seed has a temper of its own, since some races need many
 * quick switches and others one thread that is held up for long.
 */
#include <stdlib.h>

#include "machine.h"

static struct {
	unsigned int slice; /* the most steps between preemptions */
	unsigned int hold_odds,
		hold; /* how often a preempted thread is held up, and for how long */
	unsigned int spurious_odds, timeout_odds, fault_odds, fault_streak;
	unsigned int faults_to_come;
	bool holds_outlast_sleeps;
	uint64_t held_until[SIM_THREADS];
} temper;

static struct drand48_data generator;

unsigned int below(unsigned int bound)
{
	long bits;

	lrand48_r(&generator, &bits);
	return (uint64_t)bits * bound >> 31;
}

unsigned int any_bit(uint64_t mask)
{
	for (unsigned int skip = below(__builtin_popcountll(mask)); skip; skip--)
		mask &= mask - 1;
	return __builtin_ctzll(mask);
}

/* Odds of 0 mean never. */
static bool happens(unsigned int odds)
{
	return odds && one_in(odds);
}

static unsigned int successor(void)
{
	uint64_t free = 0;

	for_each_bit(id, sim.runnable) {
		if (temper.held_until[id] <= sim.steps)
			free |= BIT(id);
	}
	if (!free && temper.holds_outlast_sleeps && sim.next_deadline != TWQ_FOREVER) {
		uint64_t held = sim.runnable;

		sim_spend(sim.next_deadline - sim.now);
		free = sim.runnable & ~held;
	}
	return any_bit(free ?: sim.runnable);
}

static unsigned int preempt(void)
{
	sim_fuse = below(temper.slice);
	if (sim.parked && happens(temper.spurious_odds))
		sim_rouse(any_bit(sim.parked));
	if (sim.next_deadline != TWQ_FOREVER && happens(temper.timeout_odds))
		sim_spend(sim.next_deadline - sim.now);
	if (happens(temper.hold_odds))
		temper.held_until[sim.self->id] = sim.steps + below(temper.hold);
	return successor();
}

static bool fails(void)
{
	if (!temper.faults_to_come && happens(temper.fault_odds))
		temper.faults_to_come = 1 + below(temper.fault_streak);
	return temper.faults_to_come && temper.faults_to_come--;
}

void chance_begin(uint64_t seed, bool with_faults)
{
	static const struct sim_chooser chooser = { preempt, successor, fails };

	/* Neighbouring seeds of this generator begin alike, which a square undoes. */
	srand48_r((seed * seed * 0x9e3779b97f4a7c15 >> 32) + seed, &generator);
	memset(&temper, 0, sizeof(temper));
	temper.slice = 4 << below(6);
	temper.hold_odds = one_in(4) ? 0 : 1 + below(8);
	temper.hold = 64 << below(6);
	temper.holds_outlast_sleeps = one_in(4);
	temper.spurious_odds = one_in(3) ? 8 : 0;
	temper.timeout_odds = one_in(2) ? 4 << below(5) : 0;
	temper.fault_odds = with_faults ? 3 << below(4) : 0;
	temper.fault_streak = 1 << below(3);
	sim_fuse = below(temper.slice);
	sim_chooser = &chooser;
}
