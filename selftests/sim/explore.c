// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Depth-first search of schedules. A path lists the choices that were not the
 * first on offer. Which thread follows one that blocks is free; a preemption, a
 * timeout while others can still run and a fault each count against the bound.
 */
#include "machine.h"

static struct choice {
	unsigned char taken, options;
} path[1 << 14];

static unsigned int depth, decided, spent, budget;
static bool may_fail;

static unsigned int choose(unsigned int options, unsigned int cost)
{
	if (options == 1 || spent + cost > budget)
		return 0;
	expect(depth < ARRAY_SIZE(path), "livelock: too many choices for a small case");
	if (depth >= decided)
		path[depth].taken = 0;
	expect(path[depth].taken < options, "the path does not fit this case");
	path[depth].options = options;
	spent += path[depth].taken ? cost : 0;
	return path[depth++].taken;
}

static unsigned int nth_bit(uint64_t mask, unsigned int n)
{
	while (n--)
		mask &= mask - 1;
	return __builtin_ctzll(mask);
}

static unsigned int successor(void)
{
	return nth_bit(sim.runnable, choose(__builtin_popcountll(sim.runnable), 0));
}

static unsigned int preempt(void)
{
	uint64_t others = sim.runnable & ~BIT(sim.self->id);
	unsigned int count = __builtin_popcountll(others);
	unsigned int taken = choose(1 + count + (sim.next_deadline != TWQ_FOREVER), 1);

	sim_fuse = spent < budget ? 0 : ~0U;
	if (taken <= count)
		return taken ? nth_bit(others, taken - 1) : sim.self->id;
	sim_spend(sim.next_deadline - sim.now);
	return nth_bit(sim.runnable & ~others & ~BIT(sim.self->id), 0);
}

static bool fails(void)
{
	return may_fail && choose(2, 1);
}

static void rewind_to(unsigned int length)
{
	decided = length;
	depth = 0;
	spent = 0;
	sim_fuse = 0;
}

/* @first is the path to begin with, as explore_print_path() writes it. */
void explore_begin(unsigned int bound, bool with_faults, const char *first)
{
	static const struct sim_chooser chooser = { preempt, successor, fails };
	unsigned short at;
	unsigned char taken;
	int length;

	memset(path, 0, sizeof(path));
	for (; sscanf(first, "%hu:%hhu,%n", &at, &taken, &length) == 2; first += length)
		path[at % ARRAY_SIZE(path)].taken = taken;
	rewind_to(ARRAY_SIZE(path));
	budget = bound;
	may_fail = with_faults;
	sim_chooser = &chooser;
}

bool explore_next(void)
{
	while (depth && path[depth - 1].taken + 1 == path[depth - 1].options)
		depth--;
	if (!depth)
		return false;
	path[depth - 1].taken++;
	rewind_to(depth);
	return true;
}

void explore_print_path(FILE *file)
{
	fputs("0:0,", file);
	for (unsigned int i = 0; i < depth; i++) {
		if (path[i].taken)
			fprintf(file, "%u:%u,", i, path[i].taken);
	}
}
