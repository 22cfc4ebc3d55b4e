/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Threads that race each other. However they interleave, the accounts must agree. */
#include "rig.h"

#define RACERS 3
#define PROBES_EACH 16

/* Indices into rig->count. */
enum {
	TAKEN,
	ENDED
};

static void count_drop(void *context, twq_fn fn __always_unused, void *arg __always_unused,
		       enum twq_task_status why __always_unused)
{
	atomic_inc((atomic_t *)context);
}

static void count_end(struct twq_task *task)
{
	atomic_inc(&container_of(task, struct probe, task)->rig->count[ENDED]);
}

static void make_racing_pool(struct rig *rig, const char *settings)
{
	rig->config.hooks.on_drop = count_drop;
	rig->config.hooks.context = &rig->count[ENDED];
	make_pool(rig, settings);
	make_group(rig, 0);
	for (int i = 0; i < RACERS * PROBES_EACH; i++) {
		twq_task_init(task(rig, i), count_run, &rig->probe[i].runs);
		task(rig, i)->done = count_end;
	}
}

/* Submits and cancels at random until it is told to quit or the pool shuts down. */
static long race(struct rig *rig, int index)
{
	uint64_t seed = index + atomic_read(&rig->count[TAKEN]);
	int ret = 0;

	while (ret != -ESHUTDOWN && !atomic_read(&rig->quit)) {
		int i = index * PROBES_EACH + (int)random_below(&seed, PROBES_EACH);

		switch (random_below(&seed, 10)) {
		case 0:
			twq_task_cancel(task(rig, random_below(&seed, RACERS * PROBES_EACH)));
			continue;
		case 1:
			ret = twq_execute(rig->pool, count_run, &rig->count[ENDED]);
			break;
		case 2:
			ret = twq_schedule(rig->pool, task(rig, i),
					   random_below(&seed, 100) * TWQ_USEC);
			break;
		case 3:
			ret = twq_try_submit(rig->pool, task(rig, i));
			break;
		case 4:
			ret = twq_submit_timed(rig->pool, task(rig, i), 20 * TWQ_USEC);
			break;
		case 5:
			ret = twq_submit_batch(rig->pool, tasks_from(rig, i), 1, NULL);
			break;
		case 6:
			ret = twq_group_submit(&rig->group, task(rig, i));
			break;
		case 7:
			twq_task_cancel_sync(task(rig, i));
			task(rig, i)->deadline_ns = i % 2 ? twq_clock() + 50 * TWQ_USEC : 0;
			fallthrough;
		default:
			ret = submit(rig, i);
		}
		if (ret >= 0)
			atomic_inc(&rig->count[TAKEN]);
		else if (ret != -EAGAIN && ret != -EBUSY && ret != -ETIMEDOUT && ret != -ESHUTDOWN)
			return ret;
	}
	return 0;
}

static void start_racers(struct rig *rig)
{
	for (int i = 0; i < RACERS; i++)
		start_helper(rig, i, race);
}

static void await_more_tasks(struct rig *rig, int count)
{
	uint64_t target = stats(rig)->submitted + count;

	WAIT_FOR(stats(rig)->submitted >= target);
}

static void settle_accounts(struct rig *rig)
{
	for (int i = 0; i < RACERS; i++)
		CHECK_EQ(join_helper(rig, i), 0);
	await_termination(rig);
	CHECK_EQ(atomic_read(&rig->count[ENDED]), atomic_read(&rig->count[TAKEN]));
	CHECK_EQ(stats(rig)->submitted, atomic_read(&rig->count[TAKEN]));
	CHECK_EQ(rig->stats.pending + rig->stats.queued + rig->stats.blocked + rig->stats.workers,
		 0);
	atomic_set(&rig->count[TAKEN], 0);
	atomic_set(&rig->count[ENDED], 0);
}

static const char *const racing_settings[] = {
	"core=2 max=4 queue=3 policy=abort keepalive=0",
	"core=8 max=16 queue=100 policy=caller-runs growth=eager",
	"core=1 max=1 queue=1 policy=discard",
	"core=0 max=2 queue=20 policy=discard-oldest growth=queue-first",
	"core=1 max=1 queue=2 policy=spill:8,block histograms=on",
	"core=1 max=2 queue=1 policy=new-thread:2,abort histograms=off",
	"core=1 max=2 queue=0 policy=block keepalive=20us",
	"core=2 max=2 queue=2 policy=block:10us,discard-oldest core-timeout=on",
};

static void submitters_race_a_shutdown_under_every_policy(struct rig *rig)
{
	for (int round = 0; round < rounds(40, 2); round++) {
		for (size_t i = 0; i < ARRAY_SIZE(racing_settings); i++) {
			make_racing_pool(rig, racing_settings[i]);
			start_racers(rig);
			await_more_tasks(rig, 20);
			if (round % 2)
				twq_shutdown_now(rig->pool, NULL, NULL);
			else
				twq_shutdown(rig->pool);
			settle_accounts(rig);
		}
	}
}

static void nothing_is_lost_while_settings_change(struct rig *rig)
{
	make_racing_pool(rig, "");
	start_racers(rig);
	for (int round = 0; round < rounds(300, 24); round++) {
		CHECK_EQ(set(rig, racing_settings[round % ARRAY_SIZE(racing_settings)]), 0);
		await_more_tasks(rig, 20);
	}
	twq_shutdown(rig->pool);
	settle_accounts(rig);
}

static long cancel_all_probes(struct rig *rig, int index __always_unused)
{
	for (int i = 0; i < 8; i++) {
		rig->probe[i].seen = twq_task_cancel(task(rig, i));
		twq_task_request_stop(task(rig, i));
		twq_task_wait(task(rig, i), TWQ_FOREVER);
	}
	return 0;
}

static void cancel_and_wait_race_destroy(struct rig *rig)
{
	for (int round = 0; round < rounds(2000, 30); round++) {
		make_pool(rig, "core=1 max=1");
		submit_range(rig, 0, 7);
		start_helper(rig, 0, cancel_all_probes);
		destroy_pool(rig);
		join_helper(rig, 0);
		for (int i = 0; i < 8; i++) {
			CHECK_EQ(runs(rig, i), rig->probe[i].seen != 0);
			atomic_set(&rig->probe[i].runs, 0);
		}
	}
}

/* clang-format off */
#define RACES_CASES(CASE) \
	CASE(submitters_race_a_shutdown_under_every_policy) \
	CASE(nothing_is_lost_while_settings_change) \
	CASE(cancel_and_wait_race_destroy)
/* clang-format on */
