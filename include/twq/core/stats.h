/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Snapshots of a pool, and their text. */
#ifndef TWQ_CORE_STATS_H
#define TWQ_CORE_STATS_H

#include <twq/core/pool.h>
#include <twq/core/text.h>

void twq_pool_stats(struct twq_pool *pool, struct twq_stats *stats)
{
	twq_lock_pool(pool);
	*stats = (struct twq_stats){
		.state = twq_pool_state(pool),
		.workers = twq_workers(pool),
		.active = pool->out.busy,
		.idle = twq_workers(pool) - pool->out.busy,
		.sleeping = pool->in.sleepers.length,
		.largest = pool->largest,
		.queued = twq_queued(pool),
		.blocked = pool->line[TWQ_WORKERS].blocked.length +
			   pool->line[TWQ_ENGINE].blocked.length,
		.io = pool->external.count,
		.pending =
			twq_backlog(pool) + pool->out.busy - pool->out.notifying + pool->in_caller,
		.submitted = pool->in.submitted,
		.completed = pool->out.ended[TWQ_TASK_DONE],
		.failed = pool->out.ended[TWQ_TASK_FAILED],
		.cancelled = pool->out.ended[TWQ_TASK_CANCELLED],
		.discarded = pool->out.ended[TWQ_TASK_DISCARDED],
		.rejected = pool->rejected,
		.ran_in_caller = pool->ran_in_caller,
		.threads_started = pool->threads_started,
	};
	twq_unlock_unchanged(pool);
}

const char *twq_state_name(enum twq_state state)
{
	static const char *const names[] = {
		[TWQ_RUNNING] = "running", [TWQ_SHUTDOWN] = "shutdown",	    [TWQ_STOP] = "stop",
		[TWQ_TIDYING] = "tidying", [TWQ_TERMINATED] = "terminated",
	};

	return (unsigned int)state < ARRAY_SIZE(names) ? names[state] : "unknown";
}

static void twq_print_number(struct twq_text *text, const char *key, unsigned long long value)
{
	twq_print(text, "%s=%llu\n", key, value);
}

size_t twq_stats_format(const struct twq_stats *stats, char *buffer, size_t size)
{
	struct twq_text text = { buffer, size, 0 };

	twq_print(&text, "state=%s\n", twq_state_name(stats->state));
	twq_print_number(&text, "workers", stats->workers);
	twq_print_number(&text, "active", stats->active);
	twq_print_number(&text, "idle", stats->idle);
	twq_print_number(&text, "sleeping", stats->sleeping);
	twq_print_number(&text, "largest", stats->largest);
	twq_print_number(&text, "queued", stats->queued);
	twq_print_number(&text, "blocked", stats->blocked);
	twq_print_number(&text, "io", stats->io);
	twq_print_number(&text, "pending", stats->pending);
	twq_print_number(&text, "submitted", stats->submitted);
	twq_print_number(&text, "completed", stats->completed);
	twq_print_number(&text, "failed", stats->failed);
	twq_print_number(&text, "cancelled", stats->cancelled);
	twq_print_number(&text, "discarded", stats->discarded);
	twq_print_number(&text, "rejected", stats->rejected);
	twq_print_number(&text, "ran_in_caller", stats->ran_in_caller);
	twq_print_number(&text, "threads_started", stats->threads_started);
	return text.length;
}

#endif
