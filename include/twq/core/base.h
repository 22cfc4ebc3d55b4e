/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The types that a port needs before it can include <twq/core/port.h>. */
#ifndef TWQ_CORE_BASE_H
#define TWQ_CORE_BASE_H

#include <twq/twq.h>

/* In task->flags, whose other bits belong to layers: no policy may run it ahead of earlier ones. */
#define TWQ_IN_ORDER (1U << 7)

struct twq_thread_defaults;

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
