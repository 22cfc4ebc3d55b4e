/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The two words that stand for a piece of work inside a pool. */
#ifndef TWQ_CORE_BASE_H
#define TWQ_CORE_BASE_H

#include <twq/twq.h>

/* What a task needs in order to start: the value of task->resource. */
enum twq_resource {
	TWQ_WORKERS, /* a worker, or a place in the ring */
	TWQ_ENGINE, /* a share of io-depth */
	TWQ_PEER, /* of a second io-depth, for what waits to hear from a peer */
	TWQ_PEER_ROOM, /* of a third, for what waits for a peer to take something */
	TWQ_RESOURCES,
};

/* In task->flags, above those of twq_schedule_periodic(). */
#define TWQ_HAS_CALLED_BACK (1U << 28) /* task->incarnation and task->callback_buckets are set */
#define TWQ_IN_ORDER (1U << 29) /* no policy may run it ahead of those before it */
#define TWQ_HAS_TIMEOUT (1U << 30) /* each submit sets its deadline from task->timeout_ns */
#define TWQ_WAS_SCHEDULED (1U << 31) /* task->missed is set */

/* How far the system is into a suspend. */
enum twq_freezing {
	TWQ_THAWED,
	TWQ_FREEZING, /* running tasks have yet to return */
	TWQ_FROZEN,
};

/* A thread for the port to start. */
struct twq_thread_request {
	void (*main)(struct twq_thread *thread); /* it calls twq_thread_attach() first */
	const struct twq_thread_defaults *defaults;
	const struct twq_hooks *hooks; /* if not NULL, @main is twq_thread_run() */
	const char *pool_name, *suffix;
	unsigned int stack_kib;
	bool is_helper; /* it runs no task, and so takes no signal */
};

/* The settings that a worker applies to itself. Zero stands for the pool's default. */
struct twq_placement {
	int nice;
	uint64_t cpus[TWQ_MAX_CPUS / 64];
};

static inline bool twq_has_cpu(const uint64_t *mask, unsigned int cpu)
{
	return cpu < TWQ_MAX_CPUS && mask[cpu / 64] >> cpu % 64 & 1;
}

static inline bool twq_names_cpus(const uint64_t *mask)
{
	for (size_t i = 0; i < TWQ_MAX_CPUS / 64; i++) {
		if (mask[i])
			return true;
	}
	return false;
}

/* With @fn, a twq_execute() call. Without, @arg is a task, or NULL in a blank. */
struct twq_entry {
	twq_fn fn;
	void *arg;
};

static inline struct twq_entry twq_entry_of(struct twq_task *task)
{
	return (struct twq_entry){ .arg = task };
}

static inline struct twq_task *twq_entry_task(struct twq_entry entry)
{
	return entry.fn ? NULL : entry.arg;
}

/* The function and argument that the user gave, for hooks and listings. */
static inline struct twq_entry twq_entry_call(struct twq_entry entry)
{
	struct twq_task *task = twq_entry_task(entry);

	return task ? (struct twq_entry){ task->fn, task->arg } : entry;
}

static inline bool twq_entry_is_blank(struct twq_entry entry)
{
	return !entry.fn && !entry.arg;
}

#endif
