/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Submitting: the usual path under the in-lock alone, and the way to the rest. */
#ifndef TWQ_CORE_SUBMIT_H
#define TWQ_CORE_SUBMIT_H

#include <twq/core/policy.h>

/* A policy could wait, or run a task whose callback submits again, without end. */
static bool twq_in_callback(void)
{
	struct twq_frame *frame = twq_current_frame();

	return frame && frame->in_callback;
}

/* Needs the pool locked, and unlocks it. */
static int twq_submit_locked(struct twq_pool *pool, struct twq_request *request)
{
	struct twq_task *task = twq_entry_task(request->entry);
	int ret = twq_offer(pool, request);

	if (ret == -EAGAIN && !twq_in_callback())
		ret = twq_apply_policies(pool, request);
	if (ret < 0) {
		pool->rejected++;
		if (task)
			twq_hand_back(pool, task, TWQ_TASK_NEW, -ECANCELED);
	}
	twq_unlock_pool(pool);
	return ret;
}

/* Needs the in-lock, and drops it. Out of line, to keep the usual path small. */
static noinline int twq_submit_without_credit(struct twq_pool *pool, struct twq_entry entry,
					      enum twq_signals signals)
{
	struct twq_request request = { .entry = entry, .signals = signals };

	twq_lock(&pool->out.lock);
	return twq_submit_locked(pool, &request);
}

static __always_inline int twq_submit_entry(struct twq_pool *pool, struct twq_entry entry,
					    enum twq_signals signals)
{
	struct twq_task *task = twq_entry_task(entry);

	twq_lock(&pool->in.lock);
	if (task && !twq_task_claim(task, pool)) {
		twq_unlock(&pool->in.lock);
		return -EBUSY;
	}
	if (unlikely(!twq_has_credit(pool)))
		return twq_submit_without_credit(pool, entry, signals);
	pool->in.credit--;
	pool->in.submitted++;
	twq_enqueue(pool, entry);
	twq_unlock_and_summon(pool);
	return 0;
}

int twq_execute(struct twq_pool *pool, twq_fn fn, void *arg)
{
	if (unlikely(!fn))
		return -EINVAL;
	return twq_submit_entry(pool, (struct twq_entry){ fn, arg }, TWQ_UNINTERRUPTIBLE);
}

static inline int twq_submit_as(struct twq_pool *pool, struct twq_task *task,
				enum twq_signals signals)
{
	if (unlikely(!task || !task->fn))
		return -EINVAL;
	return twq_submit_entry(pool, twq_entry_of(task), signals);
}

int twq_submit(struct twq_pool *pool, struct twq_task *task)
{
	return twq_submit_as(pool, task, TWQ_UNINTERRUPTIBLE);
}

#endif
