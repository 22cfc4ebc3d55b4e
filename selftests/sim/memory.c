// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Stacks, tasks and a heap that reuses nothing within a run. The core is compiled
 * so that each load and store calls sim_touch() first.
 */
#include <sys/mman.h>

#include "machine.h"

#define HEAP_SIZE ((size_t)256 << 20)
#define GRAIN 8
#define ALIGNMENT 64
#define TASK_STRIDE 256

struct arena {
	char stacks[SIM_THREADS * SIM_STACK_SIZE];
	char tasks[SIM_TASKS * TASK_STRIDE];
	char heap[HEAP_SIZE];
};

/* The core hashes addresses, so a replay needs the same ones. */
static struct arena *const arena = (void *)0x200000000;

static const char *lowest_in_use[SIM_THREADS];
static bool is_live[HEAP_SIZE / GRAIN];
static size_t heap_used, blocks;

void sim_memory_init(void)
{
	expect(mmap(arena, sizeof(*arena), PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE, -1,
		    0) == arena,
	       "cannot map the simulated memory: %m");
}

void sim_memory_reset(void)
{
	expect(!blocks, "leak: %zu blocks of memory were never freed", blocks);
	heap_used = 0;
}

char *sim_stack(unsigned int thread)
{
	return arena->stacks + thread * SIM_STACK_SIZE;
}

void sim_stack_in_use(unsigned int thread, const void *lowest)
{
	lowest_in_use[thread] = lowest;
}

struct twq_task *sim_task(unsigned int index)
{
	return memset(arena->tasks + index * TASK_STRIDE, 0xa5, TASK_STRIDE);
}

/* The gap before a block catches overruns, and holds the block's length in grains. */
void *sim_alloc(size_t size, int fill)
{
	size_t start = heap_used + ALIGNMENT, grains = (size + GRAIN - 1) / GRAIN;

	heap_used = start + (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
	expect(heap_used <= HEAP_SIZE, "the simulated heap is used up");
	((size_t *)(arena->heap + start))[-1] = grains;
	memset(is_live + start / GRAIN, true, grains);
	blocks++;
	return memset(arena->heap + start, fill, size);
}

void sim_free(void *memory)
{
	size_t grain = ((uintptr_t)memory - (uintptr_t)arena->heap) / GRAIN;

	if (!memory)
		return;
	expect(grain < ARRAY_SIZE(is_live) && is_live[grain] && !is_live[grain - 1],
	       "a free of what is not a live block, after %s()", sim.where);
	memset(is_live + grain, false, ((size_t *)memory)[-1]);
	blocks--;
}

static __always_inline void touch(const void *address, bool writes)
{
	uintptr_t in_heap = (uintptr_t)address - (uintptr_t)arena->heap;
	uintptr_t in_tasks = (uintptr_t)address - (uintptr_t)arena->tasks;
	uintptr_t in_stacks = (uintptr_t)address - (uintptr_t)arena->stacks;

	if (unlikely(sim.traits.has_caches) && in_stacks < sizeof(*arena))
		caches_access(address, writes);
	if (likely(in_heap < sizeof(arena->heap)))
		expect(is_live[in_heap / GRAIN],
		       "freed or unallocated memory is touched, in or after %s()", sim.where);
	else if (in_stacks < sizeof(arena->stacks))
		expect((const char *)address >= lowest_in_use[in_stacks / SIM_STACK_SIZE],
		       "a stack frame that has returned is touched, in or after %s()", sim.where);
	else if (in_tasks < sizeof(arena->tasks) && !sim.observing)
		model_task_touched(in_tasks / TASK_STRIDE);
}

void sim_touch(const void *address)
{
	touch(address, false);
}

void sim_touch_to_write(const void *address)
{
	touch(address, true);
}

void sim_stored(const void *address)
{
	uintptr_t in_tasks = (uintptr_t)address - (uintptr_t)arena->tasks;

	if (in_tasks < sizeof(arena->tasks))
		model_task_stored(in_tasks / TASK_STRIDE);
}

/* What -fsanitize=thread calls. Unlike the address sanitizer, it tells every store from a load. */
#define ON_ACCESS(size)                                                   \
	void __tsan_read##size(const void *address) __alias("sim_touch"); \
	void __tsan_write##size(const void *address) __alias("sim_touch_to_write")
#define __alias(name) __attribute__((__alias__(name)))

ON_ACCESS(1);
ON_ACCESS(2);
ON_ACCESS(4);
ON_ACCESS(8);
ON_ACCESS(16);
ON_ACCESS(_range);

void __tsan_init(void)
{
}

/* These are for twq_fork_pop(), which is in a public header and so does not use the port. */
uint32_t __tsan_atomic32_load(const uint32_t *word, int order)
{
	sim_touch(word);
	return *word;
}

uint64_t __tsan_atomic64_load(const uint64_t *word, int order)
{
	sim_touch(word);
	return *word;
}

void __tsan_atomic64_store(uint64_t *word, uint64_t value, int order)
{
	sim_touch_to_write(word);
	*word = value;
}
