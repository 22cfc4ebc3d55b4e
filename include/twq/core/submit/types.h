/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A submit on its way, and a pool's account of submits. The letters are its locks. */
#ifndef TWQ_CORE_SUBMIT_TYPES_H
#define TWQ_CORE_SUBMIT_TYPES_H

#include <twq/core/lib/time.h>
#include <twq/core/task/types.h>

/* A part of a submit returns this if it has had the pool unlocked, so that admission starts again. */
#define TWQ_AGAIN 100

struct twq_wait;

/* What a caller asks of a submit. */
struct twq_options {
	enum twq_signals signals;
	bool atomic; /* the caller cannot sleep */
	bool may_not_wait; /* nor may it run the task */
	bool is_urgent; /* the task is taken however full the pool is */
	bool continues; /* it is part of work under way, and so is taken after a shutdown */
	bool is_one_of_many; /* the caller has more to submit, and must not be kept from that for ever */
	bool needs_timer; /* the timer thread must be running */
	bool is_resolved; /* its work is done already, with @result */
	long result;
	size_t following; /* how many tasks come after this one in its batch */
	int64_t delay_ns; /* how long @hold will keep it */
	struct twq_wait *wait; /* if set, it waits for room in place of the policies */
	/* If set, is called when the task has been claimed, to give it an observer or refuse it. */
	int (*claimed)(const struct twq_options *options, struct twq_task *task);
	/* If set, takes the place of admission, and has a holder take the task. */
	void (*hold)(struct twq_pool *pool, const struct twq_options *options,
		     struct twq_task *task, struct twq_deferred *later);
	void *context; /* for those two */
};

struct twq_request {
	struct twq_entry entry;
	struct twq_entry call; /* its function and argument; a task that is taken may be gone */
	struct twq_options options;
	struct twq_capacity *capacity; /* what it needs room in */
	int refusal; /* by options.claimed, which no policy overrules */
	bool has_claim;
	bool is_prepared; /* its type has seen it */
	bool start_failed;
};

struct twq_admission {
	int credit; /* I: how many tasks may be queued under the in-lock alone, if @has_credit */
	bool has_credit; /* I */
	unsigned int seen_finished; /* I: how often workers had come free when that was so */
	uint64_t submitted, rejected; /* I */
	int64_t task_ns; /* I: how often a worker has come free of late, while the pool was full */
	int64_t sample_time; /* I: when that was worked out */
	unsigned int sample_count; /* I: how often they had by then */
};

#endif
