/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* struct twq_list: an intrusive list that knows its length. All zeroes is the empty list. */
#ifndef TWQ_CORE_LIB_LIST_H
#define TWQ_CORE_LIB_LIST_H

#include <twq/twq.h>

/* NOLINTBEGIN(bugprone-macro-parentheses): @link is being declared. */
#define twq_for_each(link, list) \
	for (struct twq_link *link = (list)->first; link; link = link->next)
/* NOLINTEND(bugprone-macro-parentheses) */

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

/* Takes out the first link; NULL if there is none. */
static inline struct twq_link *twq_list_pop(struct twq_list *list)
{
	struct twq_link *link = list->first;

	if (link)
		twq_list_remove(list, link);
	return link;
}

/* Moves the first link, which there must be, to the end, and returns it. */
static inline struct twq_link *twq_list_rotate(struct twq_list *list)
{
	struct twq_link *link = twq_list_pop(list);

	twq_list_append(list, link);
	return link;
}

/* Moves all of @from to the end of @list. */
static inline void twq_list_splice(struct twq_list *list, struct twq_list *from)
{
	if (!from->first)
		return;
	from->first->prev = list->last;
	*(list->last ? &list->last->next : &list->first) = from->first;
	list->last = from->last;
	list->length += from->length;
	*from = (struct twq_list){};
}

#endif
