/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The part of the kernel port that starts kthreads and places them. */
#ifndef TWQ_KERNEL_THREADS_H
#define TWQ_KERNEL_THREADS_H

#include <linux/kthread.h>
#include <linux/sched/isolation.h>
#include <linux/sched/task_stack.h>

/* Starts threads for callers that cannot wait for that. */
static struct workqueue_struct *twq_starts;

/* The CPUs that the administrator has not isolated. */
static int twq_use_housekeeping_cpus(void)
{
	cpumask_var_t cpus;
	int ret;

	if (!alloc_cpumask_var(&cpus, GFP_KERNEL))
		return -ENOMEM;
	if (!cpumask_and(cpus, housekeeping_cpumask(HK_TYPE_DOMAIN),
			 housekeeping_cpumask(HK_TYPE_KTHREAD)))
		cpumask_copy(cpus, housekeeping_cpumask(HK_TYPE_DOMAIN));
	ret = set_cpus_allowed_ptr(current, cpus);
	free_cpumask_var(cpus);
	return ret;
}

static int twq_kthread_main(void *arg)
{
	struct twq_thread *thread = arg;

	if (housekeeping_enabled(HK_TYPE_DOMAIN))
		twq_use_housekeeping_cpus();
	thread->main(thread);
	return 0;
}

struct twq_birth {
	struct work_struct work;
	int (*main)(void *arg);
	void *arg;
	const char *name;
	struct task_struct *task;
};

static void twq_create_kthread(struct work_struct *work)
{
	struct twq_birth *birth = container_of(work, struct twq_birth, work);

	birth->task = kthread_create(birth->main, birth->arg, "%s", birth->name);
}

/* Returns it woken and referenced, as it may be gone before the wake-up returns. */
static struct task_struct *twq_run_kthread(int (*main)(void *arg), void *arg, const char *name)
{
	struct twq_birth birth = { .main = main, .arg = arg, .name = name };
	struct task_struct *task;

	twq_create_kthread(&birth.work);
	/* The caller is being killed, but other callers' tasks may depend on this worker. */
	if (birth.task == ERR_PTR(-EINTR)) {
		INIT_WORK_ONSTACK(&birth.work, twq_create_kthread);
		queue_work(twq_starts, &birth.work);
		flush_work(&birth.work);
		destroy_work_on_stack(&birth.work);
	}
	task = birth.task;
	if (!IS_ERR(task))
		wake_up_process(get_task_struct(task));
	return task;
}

/* Every kthread descends from kthreadd, whoever asked for it. */
void twq_thread_defaults_init(struct twq_thread_defaults *defaults)
{
}

void twq_thread_defaults_destroy(struct twq_thread_defaults *defaults)
{
}

int twq_thread_start(struct twq_thread *thread, const struct twq_thread_request *request)
{
	const struct twq_hooks *hooks = request->hooks;
	char name[2 * TWQ_NAME_SIZE];
	struct task_struct *task;

	snprintf(name, sizeof(name), "%s-%s", request->pool_name, request->suffix);
	if (hooks && hooks->start_thread)
		return hooks->start_thread(hooks->context, name, thread);
	thread->main = request->main;
	task = twq_run_kthread(twq_kthread_main, thread, name);
	if (IS_ERR(task))
		return PTR_ERR(task);
	put_task_struct(task);
	return 0;
}

void twq_thread_attach(struct twq_thread *thread)
{
	thread->task = get_task_struct(current);
}

static inline int twq_thread_id(void)
{
	return task_pid_nr(current);
}

/* The caller is in an RCU read-side section. */
static struct task_struct *twq_find_thread(int thread_id)
{
	return pid_task(find_pid_ns(thread_id, &init_pid_ns), PIDTYPE_PID);
}

bool twq_thread_is_runnable(int thread_id)
{
	struct task_struct *task;
	bool is_runnable;

	rcu_read_lock();
	task = twq_find_thread(thread_id);
	is_runnable = task && task_is_running(task);
	rcu_read_unlock();
	return is_runnable;
}

static int twq_set_cpus(struct twq_thread *thread, const uint64_t *mask)
{
	if (!twq_names_cpus(mask)) {
		thread->has_cpus = false;
		return twq_use_housekeeping_cpus();
	}
	cpumask_clear(&thread->cpus);
	bitmap_from_arr64(cpumask_bits(&thread->cpus), mask,
			  min_t(unsigned int, nr_cpu_ids, TWQ_MAX_CPUS));
	thread->has_cpus = true;
	return set_cpus_allowed_ptr(current, &thread->cpus);
}

int twq_thread_place(struct twq_thread *thread, const struct twq_placement *placement,
		     const char **failed_key)
{
	if (placement->nice || thread->has_nice)
		set_user_nice(current, placement->nice);
	thread->has_nice = placement->nice;
	*failed_key = "cpus";
	if (twq_names_cpus(placement->cpus) || thread->has_cpus)
		return twq_set_cpus(thread, placement->cpus);
	return 0;
}

/*
 * A kthread's CPUs are replaced for good when the last of them goes offline, and whenever a cpuset
 * isolates any CPU. A module is told of neither.
 */
static inline void twq_thread_check_cpus(struct twq_thread *thread)
{
	if (unlikely(thread->has_cpus) && !cpumask_subset(current->cpus_ptr, &thread->cpus) &&
	    cpumask_intersects(&thread->cpus, cpu_active_mask))
		set_cpus_allowed_ptr(current, &thread->cpus);
}

bool twq_stack_is_low(void)
{
	return (unsigned long)__builtin_frame_address(0) - (unsigned long)task_stack_page(current) <
	       THREAD_SIZE / 2;
}

long twq_call_guarded(twq_fn fn, void *arg)
{
	return fn(arg);
}

void twq_thread_join(struct twq_thread *thread)
{
	kthread_stop(thread->task);
	put_task_struct(thread->task);
}

#endif
