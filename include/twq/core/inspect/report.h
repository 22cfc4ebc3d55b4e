/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Logging what a pool is doing. */
#ifndef TWQ_CORE_INSPECT_REPORT_H
#define TWQ_CORE_INSPECT_REPORT_H

#include <twq/core/inspect/listing.h>
#include <twq/core/inspect/stats.h>

/* Enough to see a pattern, without flooding the log. */
#define TWQ_REPORTED_TASKS 64

/* Logs a pool's counters, after @what it is, and then what its workers run. */
static void twq_log_activity(struct twq_pool *pool, const char *what)
{
	struct {
		struct twq_stats stats;
		struct twq_task_info tasks[TWQ_REPORTED_TASKS];
	} *report = twq_alloc(sizeof(*report));
	size_t count;

	if (!report)
		return;
	twq_pool_stats(pool, &report->stats);
	count = twq_pool_running(pool, report->tasks, ARRAY_SIZE(report->tasks));
	twq_say(pool,
		"%s: workers=%u active=%u largest=%u queued=%u spilled=%u blocked=%u completed=%llu rejected=%llu",
		what, report->stats.workers, report->stats.active, report->stats.largest,
		report->stats.queued, report->stats.spilled, report->stats.blocked,
		(unsigned long long)report->stats.completed,
		(unsigned long long)report->stats.rejected);
	for (struct twq_task_info *task = report->tasks; count--; task++) {
		char name[64];

		if (!twq_shell_name_job(pool, task, name, sizeof(name)))
			twq_name_function(name, sizeof(name), task->fn);
		twq_say(pool, "worker %u has been running %s for %llu ms", task->worker, name,
			(unsigned long long)twq_divide(task->time_ns, TWQ_MSEC));
		if (task->thread_id)
			twq_log_stack(task->thread_id);
	}
	twq_free(report);
}

#endif
