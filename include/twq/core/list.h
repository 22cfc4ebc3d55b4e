/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* An intrusive list that knows its length. All zeroes is the empty list. */
#ifndef TWQ_CORE_LIST_H
#define TWQ_CORE_LIST_H

#include <twq/twq.h>

struct twq_list {
	struct twq_link *first, *last;
	unsigned int length;
};

static inline void twq_list_append(struct twq_list *list, struct twq_link *link)
{
	link->next = NULL;
	link->prev = list->last;
	*(list->last ? &list->last->next : &list->first) = link;
	list->last = link;
	list->length++;
}

static inline void twq_list_remove(struct twq_list *list, struct twq_link *link)
{
	*(link->prev ? &link->prev->next : &list->first) = link->next;
	*(link->next ? &link->next->prev : &list->last) = link->prev;
	list->length--;
}

#endif
