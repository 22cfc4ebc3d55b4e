/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The queue: a ring with one end for submitters and one for workers.
 *
 * Removing an entry from the middle leaves a blank, which takes a slot until
 * the head passes it. Callers keep live entries to three quarters of the slots,
 * and the sweep keeps blanks below the last quarter, so a push always fits.
 *
 * The sweep starts when an eighth of the slots are blank. It carries a gap of
 * blanks from the tail to the head, TWQ_SWEEP_STEPS slots for each removal, and
 * so is over before another sixteenth have been blanked.
 */
#ifndef TWQ_CORE_RING_H
#define TWQ_CORE_RING_H

#include <twq/core/port.h>

#define TWQ_SWEEP_STEPS 16
#define TWQ_RING_MIN_SIZE 32

/* I, O and B are the pool's locks; see struct twq_pool. */
struct twq_ring {
	twq_cache_aligned struct twq_fifo fifo;
	unsigned int size; /* B */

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

/* Needs both locks. */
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

/* Needs the in-lock. */
static inline void twq_ring_push(struct twq_ring *ring, struct twq_entry entry)
{
	unsigned int tail = ring->tail;

	twq_entry_set_slot(entry, tail);
	twq_fifo_put(&ring->fifo, tail, entry);
	/* Publishes the entry and its task; pairs with the acquire in twq_ring_pop(). */
	twq_store_release(&ring->tail, tail + 1);
}

/* Needs the out-lock. */
static inline struct twq_entry twq_ring_advance(struct twq_ring *ring)
{
	struct twq_entry entry = twq_fifo_get(&ring->fifo, ring->head);

	twq_store(&ring->head, ring->head + 1);
	return entry;
}

/* Needs the out-lock. */
static inline bool twq_ring_pop(struct twq_ring *ring, struct twq_entry *entry)
{
	for (;;) {
		if (ring->head == ring->seen_tail) {
			/* Pairs with the release in twq_ring_push(). */
			ring->seen_tail = twq_load_acquire(&ring->tail);
			if (ring->head == ring->seen_tail)
				return false;
		}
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
	}
}

/* Needs both locks. Other tasks may change slots. */
static void twq_ring_remove(struct twq_ring *ring, unsigned int slot)
{
	/* With no blank left, the head has passed the gap, by any distance. */
	if (!ring->blanks)
		ring->sweeping = false;
	*twq_fifo_slot(&ring->fifo, slot) = (struct twq_entry){};
	ring->blanks++;
	if (!ring->sweeping && ring->blanks >= ring->size / 8) {
		ring->sweeping = true;
		ring->gap_start = ring->tail;
		ring->gap_end = ring->tail;
	}
	if (ring->sweeping)
		twq_ring_sweep(ring);
	twq_ring_trim(ring);
}

/* Needs both locks. Moves into @fifo, which has @size slots, and leaves the old storage there. */
static void twq_ring_move(struct twq_ring *ring, struct twq_fifo *fifo, unsigned int size)
{
	struct twq_fifo old;
	struct twq_entry entry;
	unsigned int count = 0;

	while (twq_ring_pop(ring, &entry)) {
		twq_entry_set_slot(entry, count);
		twq_fifo_put(fifo, count++, entry);
	}
	old = ring->fifo;
	ring->fifo = *fifo;
	*fifo = old;
	ring->size = size;
	ring->seen_tail = count;
	twq_store(&ring->head, 0);
	twq_store(&ring->tail, count);
}

#endif
