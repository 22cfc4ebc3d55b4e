/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * A ring with one end for submitters and one for workers. queue/queue.h sees to the locking.
 *
 * Removing an entry from the middle leaves a blank, which takes a slot until
 * the head passes it. Callers keep live entries to three quarters of the slots,
 * and the sweep keeps blanks below the last quarter, so a push always fits.
 *
 * The sweep starts when an eighth of the slots are blank. It carries a gap of
 * blanks from the tail to the head, TWQ_SWEEP_STEPS slots for each removal, and
 * so is over before another sixteenth have been blanked.
 */
#ifndef TWQ_CORE_QUEUE_RING_H
#define TWQ_CORE_QUEUE_RING_H

#include <twq/core/port.h>

#define TWQ_SWEEP_STEPS 16
#define TWQ_RING_MIN_SIZE 32
#define TWQ_RING_LOOKAHEAD 48

struct twq_storage {
	struct twq_entry *slots;
	int64_t *stamps; /* when each entry was pushed, if that is wanted */
	unsigned int size;
};

/* I, O and B are the pool's locks; see struct twq_pool. */
struct twq_ring {
	twq_cache_aligned struct twq_fifo fifo;
	struct twq_storage storage; /* B */
	unsigned int origin; /* B: with @tail, how many entries were ever pushed */

	twq_cache_aligned unsigned int tail; /* I; workers read it without */

	twq_cache_aligned unsigned int head; /* O; may be read without, as a hint */
	unsigned int seen_tail; /* O: spares workers a look at the submitters' line */
	unsigned int blanks; /* O */
	unsigned int gap_start, gap_end; /* B: the blanks that the sweep carries */
	bool sweeping; /* B */
};

static unsigned int twq_ring_size_for(unsigned int entries)
{
	unsigned int size = TWQ_RING_MIN_SIZE;

	while (size / 4 * 3 < entries)
		size *= 2;
	return size;
}

static void twq_storage_free(struct twq_storage *storage)
{
	twq_free_array(storage->slots, storage->size, sizeof(*storage->slots));
	twq_free_array(storage->stamps, storage->size, sizeof(*storage->stamps));
	*storage = (struct twq_storage){};
}

static int twq_storage_alloc(struct twq_storage *storage, unsigned int size, bool stamped)
{
	storage->size = size;
	storage->slots = twq_alloc_array(size, sizeof(*storage->slots));
	storage->stamps = stamped ? twq_alloc_array(size, sizeof(*storage->stamps)) : NULL;
	if (storage->slots && (storage->stamps || !stamped))
		return 0;
	twq_storage_free(storage);
	return -ENOMEM;
}

static inline int64_t *twq_stamp(const struct twq_storage *storage, unsigned int slot)
{
	return &storage->stamps[slot & (storage->size - 1)];
}

/* When the entry that is or just was in @slot was pushed; 0 if that is not known. */
static inline int64_t twq_ring_stamp(const struct twq_ring *ring, unsigned int slot)
{
	return ring->storage.stamps ? *twq_stamp(&ring->storage, slot) : 0;
}

static inline unsigned int twq_ring_count(const struct twq_ring *ring)
{
	return ring->tail - ring->head - ring->blanks;
}

static inline void twq_entry_set_slot(struct twq_entry entry, unsigned int slot)
{
	struct twq_task *task = twq_entry_task(entry);

	if (task)
		task->at.slot = slot;
}

static inline void twq_ring_push(struct twq_ring *ring, struct twq_entry entry)
{
	unsigned int tail = ring->tail;

	twq_entry_set_slot(entry, tail);
	twq_fifo_put(&ring->fifo, tail, entry);
	if (unlikely(ring->storage.stamps))
		*twq_stamp(&ring->storage, tail) = twq_now();
	/* Publishes the entry and its task; pairs with the acquire in twq_ring_pop(). */
	twq_store_release(&ring->tail, tail + 1);
}

static inline struct twq_entry twq_ring_advance(struct twq_ring *ring)
{
	struct twq_entry entry = twq_fifo_get(&ring->fifo, ring->head);

	twq_store(&ring->head, ring->head + 1);
	return entry;
}

static inline bool twq_ring_pop(struct twq_ring *ring, struct twq_entry *entry)
{
	for (;;) {
		if (ring->head == ring->seen_tail) {
			/* Pairs with the release in twq_ring_push(). */
			ring->seen_tail = twq_load_acquire(&ring->tail);
			if (ring->head == ring->seen_tail)
				return false;
		}
		if (ring->seen_tail - ring->head > TWQ_RING_LOOKAHEAD)
			__builtin_prefetch(
				twq_fifo_slot(&ring->fifo, ring->head + TWQ_RING_LOOKAHEAD));
		*entry = twq_ring_advance(ring);
		if (likely(!twq_entry_is_blank(*entry)))
			return true;
		ring->blanks--;
	}
}

static void twq_ring_trim(struct twq_ring *ring)
{
	ring->seen_tail = ring->tail;
	while (ring->blanks && twq_entry_is_blank(*twq_fifo_slot(&ring->fifo, ring->head))) {
		twq_ring_advance(ring);
		ring->blanks--;
	}
}

static void twq_ring_sweep(struct twq_ring *ring)
{
	for (int step = 0; step < TWQ_SWEEP_STEPS; step++) {
		struct twq_entry *slot, entry;

		if ((int)(ring->gap_start - ring->head) <= 0) {
			ring->sweeping = false;
			return;
		}
		slot = twq_fifo_slot(&ring->fifo, --ring->gap_start);
		entry = *slot;
		if (twq_entry_is_blank(entry))
			continue;
		*slot = (struct twq_entry){};
		*twq_fifo_slot(&ring->fifo, --ring->gap_end) = entry;
		twq_entry_set_slot(entry, ring->gap_end);
		if (ring->storage.stamps)
			*twq_stamp(&ring->storage, ring->gap_end) =
				twq_ring_stamp(ring, ring->gap_start);
	}
}

/* Other tasks may change slots. */
static void twq_ring_remove(struct twq_ring *ring, unsigned int slot)
{
	/* With no blank left, the head has passed the gap, by any distance. */
	if (!ring->blanks)
		ring->sweeping = false;
	*twq_fifo_slot(&ring->fifo, slot) = (struct twq_entry){};
	ring->blanks++;
	if (!ring->sweeping && ring->blanks >= ring->storage.size / 8) {
		ring->sweeping = true;
		ring->gap_start = ring->tail;
		ring->gap_end = ring->tail;
	}
	if (ring->sweeping)
		twq_ring_sweep(ring);
	twq_ring_trim(ring);
}

/* Moves into @storage, and leaves the old storage there. */
static void twq_ring_move(struct twq_ring *ring, struct twq_storage *storage)
{
	struct twq_storage old = ring->storage;
	struct twq_entry entry;
	struct twq_fifo fifo;
	unsigned int count = 0;

	twq_fifo_init(&fifo, storage->slots, storage->size);
	while (twq_ring_pop(ring, &entry)) {
		if (storage->stamps)
			*twq_stamp(storage, count) = twq_ring_stamp(ring, ring->head - 1);
		twq_entry_set_slot(entry, count);
		twq_fifo_put(&fifo, count++, entry);
	}
	ring->fifo = fifo;
	ring->storage = *storage;
	*storage = old;
	ring->origin += ring->tail - count;
	ring->seen_tail = count;
	twq_store(&ring->head, 0);
	twq_store(&ring->tail, count);
}

#endif
