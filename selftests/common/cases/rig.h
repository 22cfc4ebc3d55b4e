/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * What every case starts from: a pool to make, and probes to submit to it. All
 * of it is on the heap and is wound up afterwards, however the case ends.
 */
#ifndef TWQ_CASES_RIG_H
#define TWQ_CASES_RIG_H

#include "../check.h"

#define PROBES 300
#define HELPERS 8

#define HOUR (3600 * TWQ_SEC)

/* A task that records what happens to it. */
struct probe {
	struct twq_task task;
	struct rig *rig;
	struct completion gate;
	bool gated; /* it holds its thread until the gate opens */
	long result;
	atomic_t runs;
	atomic_t dones;
	atomic_t drops;
	int turn; /* it was the nth probe to start, from 1 */
	int seen; /* whatever else the case wants noted */
	bool saw_stop;
	const void *thread;
};

/* Another thread of the case's. It reports through its result, as it may not assert. */
struct helper {
	struct twq_task task;
	struct rig *rig;
	int index;
	long (*fn)(struct rig *rig, int index);
};

struct rig {
	void *harness;
	struct twq_config config; /* what make_pool() starts from */
	struct twq_error error;
	struct twq_pool *pool, *other_pool, *helper_pool;
	struct probe probe[PROBES];
	struct twq_task *tasks[PROBES];
	struct twq_group group;
	struct twq_lane lane;
	struct twq_pools *pools;
	struct helper helper[HELPERS];
	atomic_t turns, quit, count[4];
	struct twq_stats stats;
	char text[8192];
	void *scratch;
	void (*wind_up)(struct rig *rig); /* if set, it ends whatever still uses @scratch */
};

static long probe_run(void *arg)
{
	struct probe *probe = arg;

	probe->thread = thread_identity();
	probe->turn = atomic_inc_return(&probe->rig->turns);
	atomic_inc(&probe->runs);
	if (probe->gated)
		wait_for_completion(&probe->gate);
	probe->saw_stop = twq_should_stop();
	return probe->result;
}

static inline void probe_done(struct twq_task *task)
{
	atomic_inc(&container_of(task, struct probe, task)->dones);
}

static inline void hold_the_callback(struct twq_task *task)
{
	probe_done(task);
	wait_for_completion(&container_of(task, struct probe, task)->gate);
}

static inline long count_run(void *counter)
{
	atomic_inc((atomic_t *)counter);
	return 0;
}

static struct rig *rig_create(void *harness)
{
	struct rig *rig = test_alloc(sizeof(*rig));
	struct twq_config helpers = twq_config_cached();

	if (!rig || twq_pool_create(&helpers, &rig->helper_pool, NULL)) {
		test_free(rig);
		return NULL;
	}
	rig->harness = harness;
	rig->config = twq_config_default();
	for (int i = 0; i < PROBES; i++) {
		rig->probe[i].rig = rig;
		rig->tasks[i] = &rig->probe[i].task;
		init_completion(&rig->probe[i].gate);
		twq_task_init(&rig->probe[i].task, probe_run, &rig->probe[i]);
	}
	return rig;
}

static void rig_destroy(struct rig *rig)
{
	atomic_set(&rig->quit, 1);
	for (int i = 0; i < PROBES; i++)
		complete_all(&rig->probe[i].gate);
	if (rig->pool)
		twq_shutdown_now(rig->pool, NULL, NULL);
	if (rig->other_pool)
		twq_shutdown_now(rig->other_pool, NULL, NULL);
	twq_shutdown_now(rig->helper_pool, NULL, NULL);
	twq_pool_destroy(rig->helper_pool);
	if (rig->wind_up)
		rig->wind_up(rig);
	if (rig->group.pool)
		twq_group_destroy(&rig->group);
	if (rig->lane.pool)
		twq_lane_destroy(&rig->lane);
	twq_pools_destroy(rig->pools);
	twq_pool_destroy(rig->pool);
	twq_pool_destroy(rig->other_pool);
	test_free(rig->scratch);
	test_free(rig);
}

static inline void *scratch(struct rig *rig, size_t size)
{
	rig->scratch = test_alloc(size);
	CHECK(rig->scratch);
	return rig->scratch;
}

static inline void destroy_pool(struct rig *rig)
{
	CHECK_EQ(twq_pool_destroy(rig->pool), 0);
	rig->pool = NULL;
}

static inline void make_pool(struct rig *rig, const char *settings)
{
	destroy_pool(rig);
	if (twq_config_parse(&rig->config, settings, &rig->error) ||
	    twq_pool_create(&rig->config, &rig->pool, &rig->error))
		FAIL_CASE("'%s': %s", settings, rig->error.message);
}

static inline void make_group(struct rig *rig, unsigned int flags)
{
	if (rig->group.pool)
		twq_group_destroy(&rig->group);
	twq_group_init(&rig->group, rig->pool, flags);
}

static inline int set(struct rig *rig, const char *settings)
{
	return twq_pool_set(rig->pool, settings, &rig->error);
}

/* Every snapshot that any case takes must add up. */
static inline const struct twq_stats *stats(struct rig *rig)
{
	const struct twq_stats *now = &rig->stats;

	twq_pool_stats(rig->pool, &rig->stats);
	CHECK_EQ(now->pending + now->completed + now->failed + now->cancelled + now->discarded +
			 now->expired,
		 now->submitted);
	CHECK_BETWEEN(now->active, 0, now->workers);
	CHECK_BETWEEN(now->sleeping, 0, now->idle);
	CHECK_BETWEEN(now->queued, 0, now->pending);
	return now;
}

static inline struct twq_task *task(struct rig *rig, int i)
{
	return &rig->probe[i].task;
}

static inline struct twq_task *const *tasks_from(struct rig *rig, int i)
{
	return &rig->tasks[i];
}

static inline int runs(struct rig *rig, int i)
{
	return atomic_read(&rig->probe[i].runs);
}

static inline int submit(struct rig *rig, int i)
{
	return twq_submit(rig->pool, task(rig, i));
}

static inline int execute(struct rig *rig, int i)
{
	return twq_execute(rig->pool, probe_run, &rig->probe[i]);
}

static inline int submit_gated(struct rig *rig, int i)
{
	rig->probe[i].gated = true;
	return submit(rig, i);
}

static inline void submit_range(struct rig *rig, int first, int last)
{
	for (int i = first; i <= last; i++)
		CHECK_EQ(submit(rig, i), 0);
}

/* Has probe @i call @fn instead, with the probe as its argument. */
static inline int submit_as(struct rig *rig, int i, twq_fn fn)
{
	twq_task_init(task(rig, i), fn, &rig->probe[i]);
	return submit(rig, i);
}

/* Returns once probe @i has a worker to itself. */
static inline void hold_worker(struct rig *rig, int i)
{
	CHECK_EQ(submit_gated(rig, i), 0);
	WAIT_FOR(runs(rig, i));
}

static inline void open_gate(struct rig *rig, int i)
{
	complete_all(&rig->probe[i].gate);
}

static inline enum twq_task_status await_task(struct rig *rig, int i)
{
	CHECK_EQ(twq_task_wait(task(rig, i), PATIENCE), 0);
	return twq_task_state(task(rig, i));
}

static inline long await_result(struct rig *rig, int i)
{
	await_task(rig, i);
	return twq_task_result(task(rig, i));
}

static inline void finish(struct rig *rig, int i)
{
	open_gate(rig, i);
	await_task(rig, i);
}

static inline void await_termination(struct rig *rig)
{
	CHECK_EQ(twq_await_termination(rig->pool, PATIENCE), 0);
}

static inline long helper_run(void *arg)
{
	struct helper *helper = arg;

	return helper->fn(helper->rig, helper->index);
}

static inline void start_helper(struct rig *rig, int index, long (*fn)(struct rig *rig, int index))
{
	struct helper *helper = &rig->helper[index];

	*helper = (struct helper){ .rig = rig, .index = index, .fn = fn };
	twq_task_init(&helper->task, helper_run, helper);
	CHECK_EQ(twq_submit(rig->helper_pool, &helper->task), 0);
}

static inline long join_helper(struct rig *rig, int index)
{
	CHECK_EQ(twq_task_wait(&rig->helper[index].task, PATIENCE), 0);
	return twq_task_result(&rig->helper[index].task);
}

static inline long helper_submits(struct rig *rig, int index)
{
	return submit(rig, index);
}

static inline long helper_waits(struct rig *rig, int index)
{
	return twq_task_wait(task(rig, index), TWQ_FOREVER);
}

/* Returns once helper @i is asleep in the submit of probe @i. */
static inline void block_submitter(struct rig *rig, int i)
{
	unsigned int before = stats(rig)->blocked;

	start_helper(rig, i, helper_submits);
	WAIT_FOR(stats(rig)->blocked == before + 1);
}

/* A thread that only waits for a CPU makes no switches either, so its state counts too. */
static inline bool sleeps_throughout(int thread_id, unsigned int microseconds)
{
	long switches = context_switches(thread_id);

	if (!thread_sleeps(thread_id))
		return false;
	pause_us(microseconds);
	return thread_sleeps(thread_id) && context_switches(thread_id) == switches;
}

/* The same numbers on every run. */
static inline unsigned int random_below(uint64_t *seed, unsigned int limit)
{
	*seed = *seed * 6364136223846793005ULL + 1442695040888963407ULL;
	return (unsigned int)(*seed >> 33) % limit;
}

/* A harness raises it for a build that is slow in userspace. */
static int rounds_divisor = 1;

/* The debug guest is about a thousand times slower. */
static inline int rounds(int in_userspace, int in_kernel)
{
	if (IN_KERNEL)
		return in_kernel;
	return in_userspace / rounds_divisor > in_kernel ? in_userspace / rounds_divisor :
							   in_userspace;
}

#endif
