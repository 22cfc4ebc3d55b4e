/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A reduction is a loop over blocks of iterations, each with a partial result of its own. */
#ifndef TWQ_CORE_PARALLEL_REDUCE_H
#define TWQ_CORE_PARALLEL_REDUCE_H

#include <twq/core/parallel/for.h>

/* Results depend on these, so they follow nothing of the machine or the pool. */
#define TWQ_USUAL_BLOCKS ((size_t)256)
#define TWQ_MOST_BLOCKS ((size_t)16384)
#define TWQ_FEWEST_BLOCKS ((size_t)16)
#define TWQ_BLOCK_ITERATIONS 4096
#define TWQ_PARTIALS_BYTES (1 << 20)

/* That of any type, vectors too. */
#define TWQ_PARTIAL_ALIGNMENT 64

struct twq_reduction {
	size_t block_size, longer_blocks; /* the first blocks have one iteration more */
	const void *identity;
	size_t size;
	char *partials;
	long (*body)(void *arg, size_t from, size_t to, void *partial);
	void *arg;
};

static size_t twq_count_blocks(size_t count, size_t size)
{
	size_t wanted = max(count / TWQ_BLOCK_ITERATIONS, TWQ_USUAL_BLOCKS);
	size_t allowed = max(TWQ_PARTIALS_BYTES / size, TWQ_FEWEST_BLOCKS);

	allowed = min(allowed, TWQ_MOST_BLOCKS);
	wanted = min(wanted, allowed);
	return min(wanted, count);
}

static size_t twq_block_start(const struct twq_reduction *reduction, size_t block)
{
	return block * reduction->block_size + min(block, reduction->longer_blocks);
}

static long twq_reduce_blocks(void *arg, size_t from, size_t to)
{
	const struct twq_reduction *reduction = arg;
	long ret = 0;

	for (size_t block = from; block < to && ret >= 0; block++) {
		char *partial = reduction->partials + block * reduction->size;

		memcpy(partial, reduction->identity, reduction->size);
		ret = reduction->body(reduction->arg, twq_block_start(reduction, block),
				      twq_block_start(reduction, block + 1), partial);
	}
	return ret;
}

long twq_reduce(struct twq_pool *pool, size_t count, void *result, size_t size,
		long (*body)(void *arg, size_t from, size_t to, void *partial),
		void (*combine)(void *arg, void *into, const void *next), void *arg)
{
	struct twq_reduction reduction = {
		.identity = result, .size = size, .body = body, .arg = arg
	};
	size_t blocks, slots;
	char *memory;
	long ret;

	if (!pool || !result || !size || !body || !combine)
		return -EINVAL;
	if (!count)
		return 0;
	blocks = twq_count_blocks(count, size);
	slots = blocks + TWQ_PARTIAL_ALIGNMENT / size + 1;
	memory = twq_alloc_array(slots, size);
	if (!memory)
		return -ENOMEM;
	reduction.partials = memory + -(unsigned long)memory % TWQ_PARTIAL_ALIGNMENT;
	reduction.block_size = count / blocks;
	reduction.longer_blocks = count % blocks;
	ret = twq_for(pool, blocks, twq_reduce_blocks, &reduction);
	for (size_t block = 0; block < blocks && !ret; block++)
		combine(arg, result, reduction.partials + block * size);
	twq_free_array(memory, slots, size);
	return ret;
}

#endif
