// SPDX-License-Identifier: GPL-2.0 OR MIT
/* twq_kunit.ko: the kernel's side of the rig, and a suite for each file of shared cases. */
#include <kunit/test.h>
#include <linux/completion.h>
#include <linux/delay.h>
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/pid_namespace.h>
#include <linux/slab.h>

#include <twq/twq.h>

#define IN_KERNEL 1

static inline int64_t now_ns(void)
{
	return ktime_get_ns();
}

static inline int64_t coarse_now_ns(void)
{
	return get_jiffies_64() * TICK_NSEC;
}

static inline void pause_us(unsigned int microseconds)
{
	usleep_range(microseconds, microseconds + 10);
}

static inline void stay_runnable(void)
{
	cond_resched();
}

static inline void log_nothing(void *context, const char *pool, const char *line)
{
}

static inline void *test_alloc(size_t size)
{
	return kvzalloc(size, GFP_KERNEL);
}

static inline void test_free(void *memory)
{
	kvfree(memory);
}

static inline const void *thread_identity(void)
{
	return current;
}

static inline void describe_thread(char *name, size_t size, int *nice, unsigned long *cpus)
{
	strscpy(name, current->comm, size);
	*nice = task_nice(current);
	*cpus = *cpumask_bits(current->cpus_ptr) & *cpumask_bits(cpu_online_mask);
}

static inline long context_switches(int thread_id)
{
	long count;

	rcu_read_lock();
	count = READ_ONCE(pid_task(find_pid_ns(thread_id, &init_pid_ns), PIDTYPE_PID)->nvcsw);
	rcu_read_unlock();
	return count;
}

static inline bool thread_sleeps(int thread_id)
{
	bool sleeps;

	rcu_read_lock();
	sleeps = !task_is_running(pid_task(find_pid_ns(thread_id, &init_pid_ns), PIDTYPE_PID));
	rcu_read_unlock();
	return sleeps;
}

static inline int own_thread_id(void)
{
	return task_pid_nr(current);
}

static int run_twq_thread(void *thread)
{
	twq_thread_run(thread);
	return 0;
}

static inline int start_own_thread(const char *name, struct twq_thread *thread)
{
	return PTR_ERR_OR_ZERO(kthread_run(run_twq_thread, thread, "%s", name));
}

/* Fails this thread's next allocation. It takes failslab, with ignore-gfp-wait off. */
static inline void fail_next_thread_start(bool fail)
{
	WRITE_ONCE(current->fail_nth, fail);
}

#include "cases/all.h"
#include "cases/contexts.h"

static void rig_fail(struct rig *rig, const char *file, int line, const char *format, ...)
{
	struct kunit *test = rig->harness;
	char message[256];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	KUNIT_FAIL_AND_ABORT(test, "%s:%d: %s", file, line, message);
}

static int twq_case_init(struct kunit *test)
{
	test->priv = rig_create(test);
	return test->priv ? 0 : -ENOMEM;
}

static void twq_case_exit(struct kunit *test)
{
	if (test->priv)
		rig_destroy(test->priv);
}

#define DEFINE_CASE(function)                            \
	static void kunit_##function(struct kunit *test) \
	{                                                \
		function(test->priv);                    \
	}

/* clang-format off */
#define LIST_CASE(function) \
	{ .run_case = kunit_##function, .name = #function, .module_name = KBUILD_MODNAME },

#define DEFINE_SUITE(area, list) \
	list(DEFINE_CASE) \
	static struct kunit_case area##_cases[] = { list(LIST_CASE) {} }; \
	static struct kunit_suite area##_suite = { \
		.name = "twq_" #area, \
		.init = twq_case_init, \
		.exit = twq_case_exit, \
		.test_cases = area##_cases, \
	}; \
	kunit_test_suite(area##_suite);
/* clang-format on */

SHARED_SUITES(DEFINE_SUITE)
DEFINE_SUITE(contexts, CONTEXTS_CASES)

MODULE_DESCRIPTION("KUnit tests of twq");
MODULE_LICENSE("Dual MIT/GPL");
