/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * A trial is one run of a scenario in hard times. A call may then fail for want of
 * a resource, but a task that was taken must still end exactly once, the pool must
 * work again afterwards, and nothing may be left behind.
 */
#ifndef TWQ_FAULTS_TRIAL_H
#define TWQ_FAULTS_TRIAL_H

#include "harness.h"
#include "usage.h"

/* The program's side. A scenario calls the first two, once it has what it needs itself. */
static void begin_hard_times(struct rig *rig);
static void end_hard_times(struct rig *rig);
static bool may_lack_resources(void);

typedef void (*scenario_fn)(struct rig *rig);

/* How many calls have failed for want of something, in all trials. */
static int shortages;

static bool is_shortage(long ret)
{
	bool excused = (ret == -ENOMEM || ret == -EMFILE) && may_lack_resources();

	shortages += excused;
	return excused;
}

static bool check_went_well(struct rig *rig, const char *file, int line, const char *text, long ret)
{
	if (ret < 0 && !is_shortage(ret))
		rig_fail(rig, file, line, "%s is %ld", text, ret);
	return ret >= 0;
}

/* Whether a call succeeded. Any failure but a shortage ends the case. */
#define WENT_WELL(call) check_went_well(rig, __FILE__, __LINE__, #call, call)

/* The last probe is for check_recovery(). */
#define ENTRIES (PROBES - 1)

/* Probes that have been offered to a pool, and what came of it. */
static struct {
	int count;
	struct {
		bool taken, has_future, is_late;
	} entry[ENTRIES];
	atomic_bool is_retrying; /* the pool has said so, and its tasks may wait for better times */
} ledger;

/* The log hook of a scenario whose pool has a timer thread, and may be left without a worker. */
static void note_retry(void *context __always_unused, const char *pool __always_unused,
		       const char *line)
{
	if (strstr(line, "trying again") && may_lack_resources())
		ledger.is_retrying = true;
}

static void note_drop(void *context __always_unused, twq_fn fn __always_unused, void *probe,
		      enum twq_task_status why __always_unused)
{
	atomic_inc(&((struct probe *)probe)->drops);
}

static bool try_to_make_pool(struct rig *rig, const char *settings)
{
	CHECK_EQ(twq_config_parse(&rig->config, settings, NULL), 0);
	if (WENT_WELL(twq_pool_create(&rig->config, &rig->pool, &rig->error)))
		return true;
	CHECK(!rig->pool && rig->error.message[0]);
	return false;
}

/* It holds any thread but the submitter's until the accounts are settled. */
static long hold_own_thread(void *arg)
{
	struct probe *probe = arg;

	probe->gated = probe->thread != thread_identity();
	return probe_run(probe);
}

static struct probe *next_probe(struct rig *rig)
{
	struct probe *probe = &rig->probe[ledger.count++];

	probe->thread = thread_identity();
	return probe;
}

static struct twq_task *next_task(struct rig *rig, twq_fn fn)
{
	struct probe *probe = next_probe(rig);

	ledger.entry[ledger.count - 1].has_future = true;
	twq_task_init(&probe->task, fn, probe);
	probe->task.done = probe_done;
	return &probe->task;
}

/* Enters what the pool answered to the latest probe. A full pool may refuse at any time. */
static void record(struct rig *rig, int ret)
{
	ledger.entry[ledger.count - 1].taken =
		ret != -EAGAIN && ret != -ETIMEDOUT && WENT_WELL(ret);
}

static bool is_pending(struct rig *rig, int i)
{
	const struct probe *probe = &rig->probe[i];

	return ledger.entry[i].taken &&
	       !(ledger.entry[i].has_future ? probe->dones : probe->runs || probe->drops);
}

static void await_ledger(struct rig *rig)
{
	for (int i = 0; i < ledger.count; i++)
		open_gate(rig, i);
	for (int i = 0; i < ledger.count; i++) {
		WAIT_FOR(!is_pending(rig, i) || ledger.is_retrying);
		ledger.entry[i].is_late = is_pending(rig, i);
		if (twq_task_state(task(rig, i)) == TWQ_TASK_FAILED)
			CHECK(is_shortage(twq_task_result(task(rig, i))));
	}
}

/* What waited for a worker must run once one can be started, without another submit. */
static void await_late_tasks(struct rig *rig)
{
	for (int i = 0; i < ledger.count; i++) {
		WAIT_FOR(!is_pending(rig, i));
		if (ledger.entry[i].is_late)
			CHECK_EQ(rig->probe[i].runs, 1);
	}
}

static void check_ledger(struct rig *rig)
{
	for (int i = 0; i < ledger.count; i++) {
		const struct probe *probe = &rig->probe[i];
		enum twq_task_status state = twq_task_state(&probe->task);

		if (!ledger.entry[i].has_future) {
			CHECK_EQ(probe->runs + probe->drops, ledger.entry[i].taken);
			continue;
		}
		CHECK_EQ(probe->dones, ledger.entry[i].taken);
		CHECK_EQ(probe->runs, state == TWQ_TASK_DONE);
	}
}

static void check_recovery(struct rig *rig)
{
	CHECK_EQ(twq_wait_idle(rig->pool, PATIENCE), 0);
	CHECK_EQ(twq_submit_timed(rig->pool, task(rig, ENTRIES), PATIENCE), 0);
	CHECK_EQ(await_task(rig, ENTRIES), TWQ_TASK_DONE);
	twq_shutdown(rig->pool);
	await_termination(rig);
	CHECK_EQ(stats(rig)->pending + rig->stats.workers + rig->stats.one_off, 0);
}

static void run_trial(struct rig *outer, scenario_fn scenario)
{
	int descriptors = count_descriptors(), threads = count_threads();
	struct rig *rig = rig_create(outer->harness);

	memset(&ledger, 0, sizeof(ledger));
	rig->config.hooks.on_drop = note_drop;
	rig->config.hooks.log = log_nothing;
	scenario(rig);
	/* What was taken must end without waiting for better times, unless the pool is retrying. */
	await_ledger(rig);
	end_hard_times(rig);
	await_late_tasks(rig);
	if (rig->pool)
		check_recovery(rig);
	check_ledger(rig);
	rig_destroy(rig);

	rig = outer;
	CHECK_EQ(count_descriptors(), descriptors);
	WAIT_FOR(count_threads() <= threads);
}

#endif
