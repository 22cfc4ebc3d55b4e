/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Trying out, on a scratch thread, whether the system allows what settings ask for. */
#ifndef TWQ_CORE_SETUP_TRIAL_H
#define TWQ_CORE_SETUP_TRIAL_H

#include <twq/core/lib/text.h>
#include <twq/core/task/sleep.h>
#include <twq/core/worker/placement.h>

/* A function that runs on a thread of its own, which ends with it. */
struct twq_trial {
	struct twq_thread thread;
	int (*fn)(struct twq_thread *thread, void *arg);
	void *arg;
	int result;
	unsigned int is_over;
};

static void twq_trial_main(struct twq_thread *thread)
{
	struct twq_trial *trial = container_of(thread, struct twq_trial, thread);

	twq_thread_attach(thread);
	trial->result = trial->fn(thread, trial->arg);
	twq_atomic_swap(&trial->is_over, true);
	twq_wake_waiters_now(trial);
}

static bool twq_trial_goes_on(void *trial)
{
	/* Pairs with the swap in twq_trial_main(). */
	return !twq_load_acquire(&((struct twq_trial *)trial)->is_over);
}

/* Returns what @fn does on a thread like those of @pool, or -ENOMEM if there can be none. */
static int twq_run_trial(struct twq_pool *pool, int (*fn)(struct twq_thread *thread, void *arg),
			 void *arg, unsigned int stack_kib)
{
	struct twq_trial *trial = twq_alloc(sizeof(*trial));
	struct twq_thread_request request = {
		.main = twq_trial_main,
		.defaults = &pool->threads.defaults,
		.pool_name = "twq",
		.suffix = "check",
		.stack_kib = stack_kib,
		.is_helper = true,
	};
	int ret = -ENOMEM;

	if (!trial)
		return ret;
	trial->fn = fn;
	trial->arg = arg;
	if (!twq_thread_start(&trial->thread, &request)) {
		twq_wait_on(trial, twq_trial_goes_on,
			    &(struct twq_wait){ .deadline = TWQ_FOREVER });
		twq_thread_join(&trial->thread);
		ret = trial->result;
	}
	twq_free(trial);
	return ret;
}

struct twq_move {
	const struct twq_config *from, *to;
	const char *failed_key;
};

/* An unprivileged thread may not go back to a higher priority, so it matters where it starts. */
static int twq_try_move(struct twq_thread *thread, void *arg)
{
	struct twq_move *move = arg;
	struct twq_placement placement = { .nice = move->from->nice };

	twq_thread_place(thread, &placement, &move->failed_key);
	twq_read_placement(&placement, move->to);
	return twq_thread_place(thread, &placement, &move->failed_key);
}

/* Finds out now, while there is a caller to tell, whether workers could follow @config. */
static int twq_try_placement(struct twq_pool *pool, const struct twq_config *config,
			     struct twq_error *error)
{
	struct twq_move move = { &pool->config, config, NULL };
	int ret;

	if (!twq_placement_differs(config, &pool->config) &&
	    config->stack_kib == pool->config.stack_kib)
		return 0;
	ret = twq_run_trial(pool, twq_try_move, &move, config->stack_kib);
	if (ret && !move.failed_key)
		twq_explain(error, "%scannot start a thread", config->stack_kib ? "stack: " : "");
	else if (ret == -ENOMEM)
		twq_out_of_memory(error);
	else if (ret == -EINVAL)
		twq_explain(error, "%s: none of them is online and allowed here", move.failed_key);
	else if (ret)
		twq_explain(error, "%s: the system does not allow it", move.failed_key);
	return ret;
}

#endif
