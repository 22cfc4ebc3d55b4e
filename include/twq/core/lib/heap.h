/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * A binary heap of times, with ties in order of insertion. Its nodes are in the
 * tasks, so it never allocates, and each operation is O(log n) at worst.
 */
#ifndef TWQ_CORE_LIB_HEAP_H
#define TWQ_CORE_LIB_HEAP_H

#include <twq/core/port.h>

struct twq_heap {
	struct twq_heap_node *root;
	unsigned int count;
	uint64_t insertions;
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

static void twq_heap_insert(struct twq_heap *heap, struct twq_heap_node *node, int64_t time)
{
	unsigned int position = ++heap->count;

	*node = (struct twq_heap_node){ .time = time, .order = heap->insertions++ };
	if (position == 1) {
		heap->root = node;
		return;
	}
	node->parent = twq_heap_at(heap, position / 2);
	node->parent->child[position & 1] = node;
	twq_heap_restore(heap, node);
}

static void twq_heap_remove(struct twq_heap *heap, struct twq_heap_node *node)
{
	struct twq_heap_node *last = twq_heap_at(heap, heap->count);

	*(last->parent ? &last->parent->child[heap->count & 1] : &heap->root) = NULL;
	heap->count--;
	if (last != node) {
		twq_heap_replace(heap, node, last);
		twq_heap_restore(heap, last);
	}
}

static inline int64_t twq_heap_first_time(const struct twq_heap *heap)
{
	return heap->root ? heap->root->time : TWQ_FOREVER;
}

#endif
