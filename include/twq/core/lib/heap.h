/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * A binary heap of times, with ties in order of insertion. Its nodes are in the
 * tasks, so it never allocates, and each operation is O(log n) at worst.
 *
 * Most distant timers are timeouts that will be cancelled, and in a large heap each costs a chain
 * of cache misses. So a node that is long after the root waits in an unsorted list, where it is its
 * own parent, until the heap's user calls twq_heap_sort_one().
 */
#ifndef TWQ_CORE_LIB_HEAP_H
#define TWQ_CORE_LIB_HEAP_H

#include <twq/core/lib/list.h>
#include <twq/core/lib/time.h>

/* How long before the first unsorted node's time the sorting begins. */
#define TWQ_SORT_AHEAD_NS TWQ_SEC

struct twq_heap {
	struct twq_heap_node *root;
	unsigned int count;
	uint64_t insertions;
	struct twq_list unsorted;
	int64_t unsorted_from; /* none of those is earlier */
	bool is_sorting; /* and so the list takes no more */
};

static inline bool twq_heap_precedes(const struct twq_heap_node *a, const struct twq_heap_node *b)
{
	return a->time != b->time ? a->time < b->time : a->order < b->order;
}

/* The node at @position, from 1 in level order: its bits below the highest spell the path. */
static struct twq_heap_node *twq_heap_at(const struct twq_heap *heap, unsigned int position)
{
	struct twq_heap_node *node = heap->root;

	for (int bit = 30 - __builtin_clz(position); bit >= 0; bit--)
		node = node->child[(position >> bit) & 1];
	return node;
}

/* Gives @node the parent and children that @old has. */
static void twq_heap_replace(struct twq_heap *heap, struct twq_heap_node *old,
			     struct twq_heap_node *node)
{
	struct twq_heap_node *parent = old->parent;

	*(parent ? &parent->child[parent->child[1] == old] : &heap->root) = node;
	node->parent = parent;
	for (int side = 0; side < 2; side++) {
		node->child[side] = old->child[side];
		if (node->child[side])
			node->child[side]->parent = node;
	}
}

/* Exchanges @node with its parent. */
static void twq_heap_raise(struct twq_heap *heap, struct twq_heap_node *node)
{
	struct twq_heap_node *parent = node->parent, *below[2] = { node->child[0], node->child[1] };
	int place = parent->child[1] == node;

	parent->child[place] = NULL;
	twq_heap_replace(heap, parent, node);
	node->child[place] = parent;
	parent->parent = node;
	for (int side = 0; side < 2; side++) {
		parent->child[side] = below[side];
		if (below[side])
			below[side]->parent = parent;
	}
}

static void twq_heap_restore(struct twq_heap *heap, struct twq_heap_node *node)
{
	while (node->parent && twq_heap_precedes(node, node->parent))
		twq_heap_raise(heap, node);
	while (node->child[0]) {
		struct twq_heap_node *least = node->child[0];

		if (node->child[1] && twq_heap_precedes(node->child[1], least))
			least = node->child[1];
		if (!twq_heap_precedes(least, node))
			break;
		twq_heap_raise(heap, least);
	}
}

static void twq_heap_attach(struct twq_heap *heap, struct twq_heap_node *node)
{
	unsigned int position = ++heap->count;

	*node = (struct twq_heap_node){ .time = node->time, .order = node->order };
	if (position == 1) {
		heap->root = node;
		return;
	}
	node->parent = twq_heap_at(heap, position / 2);
	node->parent->child[position & 1] = node;
	twq_heap_restore(heap, node);
}

static void twq_heap_insert(struct twq_heap *heap, struct twq_heap_node *node, int64_t time)
{
	node->time = time;
	node->order = heap->insertions++;
	if (!heap->unsorted.length) {
		heap->unsorted_from = TWQ_FOREVER;
		heap->is_sorting = false;
	}
	if (!heap->root || heap->is_sorting ||
	    time <= twq_time_add(heap->root->time, 2 * TWQ_SORT_AHEAD_NS)) {
		twq_heap_attach(heap, node);
		return;
	}
	node->parent = node;
	heap->unsorted_from = min(heap->unsorted_from, time);
	twq_list_append(&heap->unsorted, &node->link);
}

static void twq_heap_remove(struct twq_heap *heap, struct twq_heap_node *node)
{
	struct twq_heap_node *last;

	if (node->parent == node) {
		twq_list_remove(&heap->unsorted, &node->link);
		return;
	}
	last = twq_heap_at(heap, heap->count);
	*(last->parent ? &last->parent->child[heap->count & 1] : &heap->root) = NULL;
	heap->count--;
	if (last != node) {
		twq_heap_replace(heap, node, last);
		twq_heap_restore(heap, last);
	}
}

static inline int64_t twq_heap_sort_time(const struct twq_heap *heap)
{
	return heap->unsorted.length ? heap->unsorted_from - TWQ_SORT_AHEAD_NS : TWQ_FOREVER;
}

static void twq_heap_sort_one(struct twq_heap *heap)
{
	heap->is_sorting = true;
	twq_heap_attach(heap,
			container_of(twq_list_pop(&heap->unsorted), struct twq_heap_node, link));
}

/* The earliest node. It is NULL if there is none, or if an unsorted one may be that. */
static inline struct twq_heap_node *twq_heap_first(const struct twq_heap *heap)
{
	if (heap->root && heap->unsorted.length && heap->unsorted_from <= heap->root->time)
		return NULL;
	return heap->root;
}

/* When the first node is due, or sorting is. */
static inline int64_t twq_heap_first_time(const struct twq_heap *heap)
{
	return min(heap->root ? heap->root->time : TWQ_FOREVER, twq_heap_sort_time(heap));
}

/* twq_heap_first_time() has come. Returns the node that is due, or else sorts one and returns NULL. */
static struct twq_heap_node *twq_heap_step(struct twq_heap *heap, int64_t now)
{
	struct twq_heap_node *first = twq_heap_first(heap);

	if (first && first->time <= now)
		return first;
	twq_heap_sort_one(heap);
	return NULL;
}

#endif
