/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Between them, these reach every place where the executor asks the system for something. */
#include <twq/user.h>

#include "trial.h"

static void creating(struct rig *rig)
{
	begin_hard_times(rig);
	CHECK(twq_config_default().max);
	if (try_to_make_pool(rig, "core=3 max=3 queue=100000 prestart=on histograms=on stack=1m"))
		CHECK_EQ(stats(rig)->workers, 3);
}

static void overload(struct rig *rig, const char *settings)
{
	begin_hard_times(rig);
	if (!try_to_make_pool(rig, settings))
		return;
	for (int i = 0; i < 5; i++) {
		record(rig, twq_submit(rig->pool, next_task(rig, hold_own_thread)));
		record(rig, twq_execute(rig->pool, hold_own_thread, next_probe(rig)));
		CHECK_BETWEEN(stats(rig)->workers, !!rig->stats.queued, rig->config.max);
	}
}

static void growing(struct rig *rig)
{
	overload(rig, "core=1 max=4 queue=2 keepalive=0 policy=report,block:100us");
}

static void growing_eagerly(struct rig *rig)
{
	overload(rig, "core=0 max=3 queue=2 growth=eager policy=discard-oldest");
}

static void starting_one_off_threads(struct rig *rig)
{
	overload(rig, "core=0 max=2 queue=0 policy=new-thread:3,caller-runs");
}

static void spilling(struct rig *rig)
{
	overload(rig, "core=1 max=1 queue=1 policy=spill:6");
}

static long check_turn(void *arg)
{
	static long expected;

	if ((long)arg && (long)arg != expected)
		abort();
	expected = (long)arg + 1;
	return 0;
}

/* Far enough for the ring to be mapped, and to shrink afterwards. */
static void queueing_without_bound(struct rig *rig)
{
	long taken = 0;

	make_pool(rig, "core=1 max=1 queue=unbounded");
	hold_worker(rig, ledger.count++);
	ledger.entry[0].taken = true;
	begin_hard_times(rig);
	for (int refused = 0; taken < 50000 && refused < 3;) {
		if (WENT_WELL(twq_execute(rig->pool, check_turn, (void *)taken)))
			taken++;
		else
			refused++;
	}
	open_gate(rig, 0);
	WAIT_FOR(stats(rig)->sleeping);
	CHECK_EQ(rig->stats.completed, taken + 1);
}

static void keeping_time(struct rig *rig)
{
	struct twq_task *task;

	rig->config.hooks.log = note_retry;
	begin_hard_times(rig);
	if (!try_to_make_pool(rig, "core=0 max=2 keepalive=0"))
		return;
	task = next_task(rig, probe_run);
	task->deadline_ns = twq_clock() + PATIENCE;
	record(rig, twq_submit(rig->pool, task));
	record(rig, twq_schedule(rig->pool, next_task(rig, probe_run), 0));
	await_ledger(rig);
	record(rig, twq_schedule(rig->pool, next_task(rig, probe_run), 200 * TWQ_USEC));
	await_ledger(rig);
	record(rig, twq_kick(rig->pool, next_task(rig, probe_run)));
	WENT_WELL(twq_signal_prepare(rig->pool));
}

static void describe(struct twq_pool *pool, char *text, size_t size)
{
	struct twq_config config;

	twq_pool_config(pool, &config);
	twq_config_format(&config, text, size);
}

static void reconfiguring(struct rig *rig)
{
	static const char *const changes[] = { "queue=100000", "histograms=on", "stack=1m",
					       "core=3",       "queue=1",	"core=4",
					       "prestart=on" };
	char before[1024];

	make_pool(rig, "core=1 max=4 queue=8");
	for (int i = 0; i < 4; i++)
		record(rig, twq_submit(rig->pool, next_task(rig, hold_own_thread)));
	begin_hard_times(rig);
	for (size_t i = 0; i < ARRAY_SIZE(changes); i++) {
		bool changed;

		describe(rig->pool, before, sizeof(before));
		changed = WENT_WELL(set(rig, changes[i]));
		describe(rig->pool, rig->text, sizeof(rig->text));
		CHECK_EQ(!!strcmp(before, rig->text), changed);
	}
	WENT_WELL(twq_pool_prestart(rig->pool));
}

static void loading_sections(struct rig *rig)
{
	FILE *file = tmpfile();
	struct twq_pool *old;
	char path[32];
	bool loaded;

	fputs("[old] queue=70000 [new] core=1 prestart=on [newer] histograms=on", file);
	fflush(file);
	snprintf(path, sizeof(path), "/dev/fd/%d", fileno(file));
	begin_hard_times(rig);
	if (WENT_WELL(twq_pools_create(&rig->config, &rig->pools)) &&
	    WENT_WELL(twq_pools_load(rig->pools, "[old] queue=5", NULL))) {
		old = twq_pools_find(rig->pools, "old");
		loaded = WENT_WELL(twq_pools_load_file(rig->pools, path, NULL));
		describe(old, rig->text, sizeof(rig->text));
		CHECK_CONTAINS(rig->text, loaded ? "queue=70000\n" : "queue=5\n");
		CHECK_EQ(!!twq_pools_find(rig->pools, "new"), loaded);
		CHECK_EQ(!!twq_pools_find(rig->pools, "newer"), loaded);
	}
	fclose(file);
}

static void invoking(struct rig *rig)
{
	begin_hard_times(rig);
	if (!try_to_make_pool(rig, "core=0 max=3 queue=0 keepalive=0"))
		return;
	make_group(rig, TWQ_COLLECT);
	WENT_WELL(twq_group_fd(&rig->group));
	for (int i = 0; i < 2; i++)
		record(rig, twq_group_submit(&rig->group, next_task(rig, probe_run)));
	CHECK_EQ(twq_group_wait(&rig->group, PATIENCE), 0);
	WENT_WELL(twq_invoke_all(rig->pool, tasks_from(rig, 10), 4, PATIENCE));
	WENT_WELL(twq_invoke_any(rig->pool, tasks_from(rig, 14), 4, PATIENCE));
	for (int i = 10; i < 18; i++) {
		CHECK(twq_task_state(task(rig, i)) >= TWQ_TASK_DONE);
		CHECK_EQ(runs(rig, i), twq_task_state(task(rig, i)) == TWQ_TASK_DONE);
	}
}

static long end_own_thread(void *probe)
{
	hold_own_thread(probe);
	pthread_exit(NULL);
}

static inline void replacing_a_worker(struct rig *rig)
{
	make_pool(rig, "core=1 max=1");
	begin_hard_times(rig);
	record(rig, twq_execute(rig->pool, end_own_thread, next_probe(rig)));
	for (int i = 0; i < 2; i++) {
		record(rig, twq_submit(rig->pool, next_task(rig, probe_run)));
		record(rig, twq_execute(rig->pool, probe_run, next_probe(rig)));
	}
}

/* clang-format off */
#define EXECUTOR_SCENARIOS(SCENARIO) \
	SCENARIO(creating) \
	SCENARIO(growing) \
	SCENARIO(growing_eagerly) \
	SCENARIO(starting_one_off_threads) \
	SCENARIO(spilling) \
	SCENARIO(queueing_without_bound) \
	SCENARIO(keeping_time) \
	SCENARIO(reconfiguring) \
	SCENARIO(loading_sections) \
	SCENARIO(invoking)
/* clang-format on */
