/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Histograms, listings, and snapshots as text. */
#include "rig.h"

static uint64_t count_from(const struct twq_histogram *histogram, int bucket)
{
	uint64_t count = 0;

	for (; bucket < TWQ_HISTOGRAM_BUCKETS; bucket++)
		count += histogram->bucket[bucket];
	return count;
}

static void histograms_time_the_queue_and_the_run(struct rig *rig)
{
	make_pool(rig, "core=1 max=1");
	CHECK_EQ(submit(rig, 5), 0);
	await_task(rig, 5);
	CHECK_EQ(count_from(&stats(rig)->time_running, 0), 0);
	CHECK_EQ(set(rig, "histograms=on"), 0);
	hold_worker(rig, 0);
	CHECK_EQ(execute(rig, 1), 0);
	submit_range(rig, 2, 3);
	CHECK_EQ(twq_task_cancel(task(rig, 2)), 0);
	CHECK_EQ(set(rig, "queue=10"), 0);
	twq_sleep(20 * TWQ_MSEC);
	open_gate(rig, 0);
	await_task(rig, 3);
	/* Bucket 15 starts at 16.4 ms. */
	CHECK_EQ(count_from(&stats(rig)->time_queued, 0), 3);
	CHECK_EQ(count_from(&rig->stats.time_running, 0), 3);
	CHECK(count_from(&rig->stats.time_queued, 15) >= 2 &&
	      count_from(&rig->stats.time_running, 15));
	CHECK_BETWEEN(rig->stats.time_queued.sum_ns, 40 * TWQ_MSEC, PATIENCE);
	CHECK_BETWEEN(rig->stats.time_running.sum_ns, 20 * TWQ_MSEC, PATIENCE);
}

static void tasks_can_be_listed(struct rig *rig)
{
	struct twq_task_info *list = scratch(rig, 8 * sizeof(*list));

	make_pool(rig, "core=1 max=1 queue=2 policy=spill histograms=on");
	hold_worker(rig, 10);
	CHECK_EQ(twq_schedule(rig->pool, task(rig, 3), HOUR), 0);
	CHECK_EQ(submit(rig, 0), 0);
	CHECK_EQ(execute(rig, 1), 0);
	CHECK_EQ(submit(rig, 2), 0);
	CHECK_EQ(twq_pool_waiting(rig->pool, list, 3), 3);
	CHECK(!list[3].fn);
	CHECK_EQ(twq_pool_waiting(rig->pool, list, 8), 4);
	for (int i = 0; i < 4; i++) {
		CHECK(list[i].fn == probe_run && list[i].arg == &rig->probe[i]);
		CHECK(list[i].task == (i == 1 ? NULL : task(rig, i)));
	}
	CHECK_BETWEEN(list[3].time_ns, HOUR - PATIENCE, HOUR);
	CHECK_EQ(twq_pool_running(rig->pool, list, 8), 1);
	CHECK(list->task == task(rig, 10) && list->worker == 1 && list->thread_id > 0);
	CHECK_BETWEEN(list->time_ns, 0, PATIENCE);
}

static void snapshots_render_in_three_formats(struct rig *rig)
{
	struct twq_stats *two = scratch(rig, 2 * sizeof(*two));
	size_t length;

	two[0].name[0] = 'a';
	two[1].name[0] = 'b';
	two[0].workers = 3;
	two[1].state = TWQ_STOP;
	two[1].completed = 1ULL << 40;
	two[1].time_running = (struct twq_histogram){ 1500000000, { 2, 0, 5 } };

	twq_stats_format(two, 2, TWQ_FORMAT_TEXT, rig->text, sizeof(rig->text));
	CHECK_CONTAINS(rig->text, "name=a\nstate=running\nworkers=3\n");
	CHECK_CONTAINS(rig->text, "\ntime_running_sum_ns=1500000000\ntime_running=2,0,5,0,");

	twq_stats_format(two, 2, TWQ_FORMAT_JSON, rig->text, sizeof(rig->text));
	CHECK_CONTAINS(rig->text,
		       "\"missed_ticks\":0}\n{\"name\":\"b\",\"state\":\"stop\",\"workers\":0,");
	CHECK_CONTAINS(rig->text, ",\"completed\":1099511627776,");
	CHECK_CONTAINS(rig->text, ",0]}\n");

	length = twq_stats_format(two, 2, TWQ_FORMAT_PROMETHEUS, rig->text, sizeof(rig->text));
	CHECK_EQ(strlen(rig->text), length);
	CHECK_EQ(twq_stats_format(two, 2, TWQ_FORMAT_PROMETHEUS, NULL, 0), length);
	CHECK_CONTAINS(
		rig->text,
		"# TYPE twq_workers gauge\ntwq_workers{pool=\"a\"} 3\ntwq_workers{pool=\"b\"} 0\n");
	CHECK_CONTAINS(rig->text, "twq_completed_total{pool=\"b\"} 1099511627776\n");
	CHECK_CONTAINS(rig->text,
		       "twq_time_running_seconds_bucket{pool=\"b\",le=\"0.000004000\"} 7\n");
	CHECK_CONTAINS(rig->text,
		       "le=\"+Inf\"} 7\ntwq_time_running_seconds_sum{pool=\"b\"} 1.500000000\n");
}

static void task_states_have_names(struct rig *rig)
{
	CHECK_CONTAINS(twq_task_state_name(twq_task_state(task(rig, 0))), "new");
	CHECK_CONTAINS(twq_task_state_name(TWQ_TASK_EXPIRED), "expired");
	CHECK_CONTAINS(twq_task_state_name(TWQ_TASK_EXPIRED + 1), "unknown");
}

static void a_snapshot_has_the_age_of_the_oldest_tasks(struct rig *rig)
{
	struct twq_task_info *list = scratch(rig, 4 * sizeof(*list));
	int64_t start = coarse_now_ns(), second;

	make_pool(rig, "core=1 max=1 queue=40");
	CHECK_EQ(stats(rig)->oldest_running_ns + rig->stats.oldest_queued_ns, 0);
	hold_worker(rig, 0);
	CHECK_EQ(submit_gated(rig, 1), 0);
	WAIT_FOR(stats(rig)->oldest_queued_ns >= 100 * TWQ_MSEC);
	CHECK_BETWEEN(rig->stats.oldest_running_ns, rig->stats.oldest_queued_ns,
		      coarse_now_ns() - start);

	/* A later task does not take on that age, even when the ring has moved. */
	second = coarse_now_ns();
	CHECK_EQ(submit(rig, 2), 0);
	CHECK_EQ(set(rig, "queue=400"), 0);
	CHECK_EQ(twq_pool_waiting(rig->pool, list, 4), 2);
	CHECK(list[0].waited_ns >= 100 * TWQ_MSEC);
	CHECK_BETWEEN(list[1].waited_ns, 0, coarse_now_ns() - second);
	open_gate(rig, 0);
	WAIT_FOR(runs(rig, 1));
	stats(rig);
	CHECK_BETWEEN(rig->stats.oldest_queued_ns, 0, coarse_now_ns() - second);
	CHECK_BETWEEN(rig->stats.oldest_running_ns, 0, coarse_now_ns() - second);
	WAIT_FOR(stats(rig)->oldest_running_ns);
}

static void count_stall_lines(void *context, const char *pool __always_unused, const char *line)
{
	struct rig *rig = context;

	if (strstr(line, "stalled: workers=1 active=1"))
		atomic_inc(&rig->count[0]);
	else if (strstr(line, "worker 1 has been running"))
		atomic_inc(&rig->count[1]);
}

static void a_stall_is_logged_once_an_episode(struct rig *rig)
{
	rig->config.hooks = (struct twq_hooks){ .context = rig, .log = count_stall_lines };
	make_pool(rig, "core=1 max=1 stall=20ms");
	hold_worker(rig, 0);
	/* A long task is no stall while nothing waits. */
	WAIT_FOR(stats(rig)->oldest_running_ns > 40 * TWQ_MSEC);
	CHECK_EQ(rig->stats.stalled + atomic_read(&rig->count[0]), 0);

	CHECK_EQ(submit_gated(rig, 1), 0);
	CHECK_EQ(submit(rig, 2), 0);
	WAIT_FOR(atomic_read(&rig->count[1]));
	WAIT_FOR(stats(rig)->oldest_queued_ns > 100 * TWQ_MSEC);
	CHECK_EQ(rig->stats.stalled, 1);
	CHECK_EQ(atomic_read(&rig->count[0]), 1);

	open_gate(rig, 0);
	WAIT_FOR(atomic_read(&rig->count[0]) == 2);
	open_gate(rig, 1);
	await_task(rig, 2);
	CHECK_EQ(stats(rig)->stalled, 0);
}

static void a_device_name_stays_text_in_every_format(struct rig *rig)
{
	make_pool(rig, "name=soc@0:qcom,codec+1!a");
	twq_stats_format(stats(rig), 1, TWQ_FORMAT_JSON, rig->text, sizeof(rig->text));
	CHECK_CONTAINS(rig->text, "{\"name\":\"soc@0:qcom,codec+1!a\",");
	rig->stats.oldest_queued_ns = 1500000000;
	twq_stats_format(&rig->stats, 1, TWQ_FORMAT_PROMETHEUS, rig->text, sizeof(rig->text));
	CHECK_CONTAINS(rig->text,
		       "\ntwq_oldest_queued_seconds{pool=\"soc@0:qcom,codec+1!a\"} 1.500000000\n");
	CHECK_EQ(set(rig, settings_of(rig, rig->pool)), 0);
}

/* clang-format off */
#define STATISTICS_CASES(CASE) \
	CASE(task_states_have_names) \
	CASE(histograms_time_the_queue_and_the_run) \
	CASE(tasks_can_be_listed) \
	CASE(snapshots_render_in_three_formats) \
	CASE(a_snapshot_has_the_age_of_the_oldest_tasks) \
	CASE(a_stall_is_logged_once_an_episode) \
	CASE(a_device_name_stays_text_in_every_format)
/* clang-format on */
