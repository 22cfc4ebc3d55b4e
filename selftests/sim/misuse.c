// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Calls with bad arguments, at any moment of a program. Each must be refused, and change nothing. */
#include "programs.h"

static long never_runs(void *arg)
{
	sim_fail("a task runs that was refused");
}

static void never_ends(struct twq_task *task)
{
	sim_fail("a task ends that was refused");
}

static long bad_submit(struct twq_pool *twq)
{
	struct twq_task task, *list = &task;

	twq_task_init(&task, NULL, NULL);
	switch (below(9)) {
	case 0:
		return twq_execute(twq, NULL, NULL);
	case 1:
		return twq_submit_timed(twq, one_in(2) ? &task : NULL, 0);
	case 2:
		return twq_submit_batch(twq, &list, 1, NULL);
	case 3:
		return twq_kick(twq, &task);
	case 4:
		return twq_schedule(twq, &task, 0);
	case 5:
		return twq_invoke_any(twq, &list, below(2), 0);
	case 6:
		task.fn = never_runs;
		task.done = never_ends;
		return twq_invoke_all(twq, &list, 1, 0);
	case 7:
		task.fn = never_runs;
		return one_in(2) ? twq_schedule_periodic(twq, &task, 0, 0, 0) :
				   twq_schedule_periodic(twq, &task, 0, 1, ~0U);
	default:
		task.fn = never_runs;
		shell_make_io(&task, LOCAL_IO);
		return twq_schedule_periodic(twq, &task, 0, 1, 0);
	}
}

static long bad_composition(struct twq_pool *twq)
{
	struct twq_task task, other, *input = one_in(2) ? &task : &other;
	const struct twq_submit_options options[] = {
		{ .inputs = &input, .input_count = 1 },
		{ .input_count = 1 },
		{ .flags = TWQ_FIRST_INPUT },
		{ .flags = TWQ_KEEP_GOING },
		{ .period_ns = -1 },
		{ .priority = 1 },
	};
	struct twq_lane lane;

	twq_task_init(&task, never_runs, NULL);
	twq_task_init(&other, never_runs, NULL);
	switch (below(5)) {
	case 0:
		return twq_lane_init(&lane, twq, below(2), 0, 0);
	case 1:
		return twq_lane_init(&lane, twq, 1, TWQ_UNBOUNDED, TWQ_BY_PRIORITY);
	default:
		return twq_submit_with(twq, &task, &any_of(options));
	}
}

#define SPOILED(field, value)                             \
	{                                                 \
		offsetof(struct twq_config, field), value \
	}

/* Settings that no text could give. Each field in the table is as wide as an int. */
static long bad_config(struct twq_pool *twq)
{
	static const struct {
		size_t offset;
		int value;
	} spoilers[] = {
		SPOILED(max, 0),
		SPOILED(max, 1 << 30),
		SPOILED(queue, 1 << 30),
		SPOILED(growth, 9),
		SPOILED(nice, -21),
		SPOILED(nice, 20),
		SPOILED(stack_kib, 1),
		SPOILED(stack_kib, 1 << 30),
		SPOILED(io, 9),
		SPOILED(io_depth, 0),
		SPOILED(io_depth, 1 << 30),
		SPOILED(io_rings, 0),
		SPOILED(io_rings, 1 << 30),
		SPOILED(policy[0].kind, TWQ_POLICY_END),
		SPOILED(policy[0].kind, 99),
		SPOILED(policy[0].limit, 1 << 30),
	};
	unsigned int chosen = below(ARRAY_SIZE(spoilers));
	struct twq_config config;
	int64_t *durations[] = { &config.keepalive_ns, &config.grace_ns,
				 &config.policy[0].timeout_ns };
	struct twq_pool *made;

	twq_pool_config(twq, &config);
	if (one_in(6))
		*any_of(durations) = -1;
	else
		memcpy((char *)&config + spoilers[chosen].offset, &spoilers[chosen].value,
		       sizeof(int));
	if (one_in(8))
		return one_in(2) ? twq_pool_create(NULL, &made, NULL) :
				   twq_pool_create(&config, NULL, NULL);
	return one_in(2) ? twq_pool_configure(twq, &config, NULL) :
			   twq_pool_create(&config, &made, NULL);
}

/* The good setting before each must not take effect, which the checks of capacity would see. */
static long bad_text(struct twq_pool *twq)
{
	static const char *const texts[] = {
		"colour=red",	  "queue=1",	    "max",
		"max=",		  "max=1.5",	    "max=1.1.1",
		"max=99999999",	  "io-depth=2x",    "growth=fast",
		"policy=abort:1", "policy=block:0", "policy=spill:0",
		"keepalive=soon", "keepalive=5",    "nice=20",
		"stack=big",	  "stack=64",	    "cpus=3-1",
		"cpus=x",	  "cpus=0-x",	    "name=other",
	};
	char text[SETTINGS_SIZE];
	struct twq_error error;

	snprintf(text, sizeof(text), "queue=99 %s", any_of(texts));
	return twq_pool_set(twq, one_in(16) ? NULL : text, &error);
}

void misuse(struct pool *pool)
{
	static long (*const misuses[])(struct twq_pool *) = { bad_submit, bad_composition,
							      bad_config, bad_text };
	struct activity call = { .name = "a call with a bad argument" };
	long ret = calling(&call, any_of(misuses)(pool->twq));

	expect(ret == -EINVAL || (ret == -ENOMEM && sim.faults), "a bad argument gives %s",
	       answer_name(ret));
}
