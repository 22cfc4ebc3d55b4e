/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The part of the kernel port that keeps each thread's stack of contexts. */
#ifndef TWQ_KERNEL_CONTEXTS_H
#define TWQ_KERNEL_CONTEXTS_H

#include <linux/hash.h>

#include "port/threads.h"

static inline struct twq_thread *twq_own_thread(void)
{
	return kthread_func(current) == twq_kthread_main ? kthread_data(current) : NULL;
}

/* Any other task_struct has no room for a module's data, so its contexts are hashed. */
#define TWQ_CONTEXT_BITS 8

static struct twq_context_chain {
	struct twq_lock lock;
	struct hlist_head newest_first;
} twq_context_chains[1 << TWQ_CONTEXT_BITS];

static inline struct twq_context_chain *twq_own_context_chain(void)
{
	return &twq_context_chains[hash_ptr(current, TWQ_CONTEXT_BITS)];
}

static inline void twq_context_push(struct twq_context *context)
{
	struct twq_context_chain *chain = twq_own_context_chain();
	struct twq_thread *thread = twq_own_thread();

	if (thread) {
		context->outer = thread->innermost;
		thread->innermost = context;
		return;
	}
	context->task = current;
	twq_lock(&chain->lock);
	hlist_add_head(&context->node, &chain->newest_first);
	twq_unlock(&chain->lock);
}

static inline void twq_context_pop(struct twq_context *context)
{
	struct twq_context_chain *chain = twq_own_context_chain();
	struct twq_thread *thread = twq_own_thread();

	if (thread) {
		thread->innermost = context->outer;
		return;
	}
	twq_lock(&chain->lock);
	hlist_del(&context->node);
	twq_unlock(&chain->lock);
}

static inline struct twq_context *twq_context_top(void)
{
	struct twq_context_chain *chain = twq_own_context_chain();
	struct twq_thread *thread = twq_own_thread();
	struct twq_context *context;

	/* An interrupt is no part of the task that it happens to interrupt. */
	if (!in_task())
		return NULL;
	if (thread)
		return thread->innermost;
	twq_lock(&chain->lock);
	hlist_for_each_entry(context, &chain->newest_first, node) {
		if (context->task == current)
			break;
	}
	twq_unlock(&chain->lock);
	return context;
}

static inline void twq_port_init(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(twq_context_chains); i++)
		twq_lock_init(&twq_context_chains[i].lock);
}

#endif
