/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A loop as its owner sees it. */
#ifndef TWQ_CORE_PARALLEL_FOR_H
#define TWQ_CORE_PARALLEL_FOR_H

#include <twq/core/parallel/join.h>

/* Each thread may look at every part, so further threads share theirs. */
#define TWQ_MOST_PARTS 64U

/* Whether no other loop or fork of its call is under way, so that all threads may come. */
static bool twq_has_call_to_itself(const struct twq_scope *scope)
{
	for (; scope->parent; scope = scope->parent) {
		if (scope->parent != scope->outer || scope->parent->deque.top ||
		    scope->parent->has_loop)
			return false;
	}
	return true;
}

/* If this is more than one, the scope has that many. */
static unsigned int twq_count_parts(struct twq_scope *scope, size_t count, unsigned int width)
{
	unsigned int most = min(scope->team->cpus, TWQ_MOST_PARTS);
	unsigned int wanted = twq_has_call_to_itself(scope) ? min(width, most) : 1;

	if (count < wanted)
		wanted = count;
	if (wanted > 1 && !scope->parts)
		scope->parts = twq_alloc(most * sizeof(*scope->parts));
	return scope->parts ? wanted : 1;
}

static long twq_run_shared_loop(void *arg)
{
	const struct twq_loop_call *call = arg;
	struct twq_scope *scope = call->scope;
	unsigned int width = twq_load(&scope->team->width);
	unsigned int parts = twq_count_parts(scope, call->count, width);
	struct twq_loop *loop = &scope->loop;

	scope->has_loop = true;
	twq_open_loop(loop, call, parts > 1 ? scope->parts : &scope->only_part, parts, width);
	twq_announce(scope);
	twq_run_loop(loop, scope->number, scope->caller, NULL);
	twq_close_loop(loop);
	twq_wait_for_thieves(scope, NULL);
	scope->has_loop = false;
	return (long)loop->failure;
}

static noinline long twq_run_serial_loop(void *call)
{
	struct twq_frame *frame = twq_current_frame();
	struct twq_scope *outer = frame ? frame->layer : NULL;
	struct twq_loop loop = {};
	struct twq_part part;

	twq_open_loop(&loop, call, &part, 1, 1);
	twq_run_loop(&loop, 0, outer ? outer->caller : frame, NULL);
	return (long)loop.failure;
}

long twq_for(struct twq_pool *pool, size_t count, long (*body)(void *arg, size_t from, size_t to),
	     void *arg)
{
	struct twq_loop_call call = { .count = count, .body = body, .arg = arg };
	struct twq_frame *frame = twq_current_frame();
	struct twq_scope *outer = twq_scope_in(frame, pool);
	long result;

	twq_might_sleep();
	if (!pool || !body)
		return -EINVAL;
	if (!count)
		return 0;
	call.scope = outer ? twq_inner_scope(outer) : twq_begin_call(pool, frame);
	if (!call.scope)
		return twq_call_guarded(twq_run_serial_loop, &call);
	if (outer) {
		twq_set_parent(call.scope, outer, NULL);
		twq_open_nested(outer);
	}
	result = twq_call_guarded(twq_run_shared_loop, &call);
	if (outer)
		twq_close_nested(outer);
	else
		twq_end_call(call.scope);
	return result;
}

#endif
