/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The part of the kernel port that starts kthreads, places them and keeps their contexts. */
#ifndef TWQ_KERNEL_THREADS_H
#define TWQ_KERNEL_THREADS_H

#include <linux/freezer.h>
#include <linux/hash.h>
#include <linux/kthread.h>

static int twq_kthread_main(void *thread)
{
	twq_thread_run(thread);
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

static inline int twq_thread_start(struct twq_thread *thread, const struct twq_config *config,
				   unsigned int stack_kib, const char *suffix)
{
	char name[2 * TWQ_NAME_SIZE];
	struct task_struct *task;

	snprintf(name, sizeof(name), "%s-%s", config->name, suffix);
	if (config->hooks.start_thread)
		return config->hooks.start_thread(config->hooks.context, name, thread);
	task = twq_run_kthread(twq_kthread_main, thread, name);
	if (IS_ERR(task))
		return PTR_ERR(task);
	put_task_struct(task);
	return 0;
}

static inline void twq_thread_attach(struct twq_thread *thread)
{
	thread->task = get_task_struct(current);
}

static inline int twq_thread_id(void)
{
	return task_pid_nr(current);
}

static inline int twq_set_nice(int nice)
{
	set_user_nice(current, nice);
	return 0;
}

static inline int twq_set_cpus(const uint64_t *mask)
{
	cpumask_var_t cpus;
	int ret;

	if (!zalloc_cpumask_var(&cpus, GFP_KERNEL))
		return -ENOMEM;
	bitmap_from_arr64(cpumask_bits(cpus), mask, min_t(unsigned int, nr_cpu_ids, TWQ_MAX_CPUS));
	ret = set_cpus_allowed_ptr(
		current, memchr_inv(mask, 0, TWQ_MAX_CPUS / 8) ? cpus : cpu_possible_mask);
	free_cpumask_var(cpus);
	return ret;
}

static inline int twq_set_freezable(bool freezable)
{
	if (freezable)
		set_freezable();
	else
		current->flags |= PF_NOFREEZE;
	return 0;
}

static inline bool twq_is_freezing(void)
{
	return freezing(current);
}

static inline void twq_freeze_if_wanted(void)
{
	try_to_freeze();
}

static void twq_deferred_work(struct work_struct *work)
{
	twq_run_deferred(container_of(work, struct twq_deferral, work));
}

static inline void twq_defer(struct twq_deferral *deferral)
{
	INIT_WORK(&deferral->work, twq_deferred_work);
	queue_work(twq_starts, &deferral->work);
}

struct twq_errand {
	int (*main)(void *arg);
	void *arg;
	struct completion begun;
};

static int twq_run_errand(void *arg)
{
	struct twq_errand *errand = arg;

	complete(&errand->begun);
	return errand->main(errand->arg);
}

static inline int twq_on_scratch_thread(int (*check)(void *arg), void *arg, unsigned int stack_kib)
{
	struct twq_errand errand = { .main = check, .arg = arg };
	struct task_struct *task;
	int ret;

	init_completion(&errand.begun);
	task = twq_run_kthread(twq_run_errand, &errand, "twq-check");
	if (IS_ERR(task))
		return PTR_ERR(task);
	/* A kthread that is stopped early never calls its function. */
	wait_for_completion(&errand.begun);
	ret = kthread_stop(task);
	put_task_struct(task);
	return ret;
}

static inline void twq_thread_join(struct twq_thread *thread)
{
	kthread_stop(thread->task);
	put_task_struct(thread->task);
}

static inline struct twq_thread *twq_own_thread(void)
{
	return kthread_func(current) == twq_kthread_main ? kthread_data(current) : NULL;
}

/* Any other task_struct has no room for a module's data, so its contexts are hashed. */
#define TWQ_CONTEXT_BITS 8

static struct twq_context_chain {
	struct twq_lock lock;
	struct hlist_head newest_first;
} twq_context_chains[1 << TWQ_CONTEXT_BITS];

static inline struct twq_context_chain *twq_own_context_chain(void)
{
	return &twq_context_chains[hash_ptr(current, TWQ_CONTEXT_BITS)];
}

static inline void twq_context_push(struct twq_context *context)
{
	struct twq_context_chain *chain = twq_own_context_chain();
	struct twq_thread *thread = twq_own_thread();

	if (thread) {
		context->outer = thread->innermost;
		thread->innermost = context;
		return;
	}
	context->task = current;
	twq_lock(&chain->lock);
	hlist_add_head(&context->node, &chain->newest_first);
	twq_unlock(&chain->lock);
}

static inline void twq_context_pop(struct twq_context *context)
{
	struct twq_context_chain *chain = twq_own_context_chain();
	struct twq_thread *thread = twq_own_thread();

	if (thread) {
		thread->innermost = context->outer;
		return;
	}
	twq_lock(&chain->lock);
	hlist_del(&context->node);
	twq_unlock(&chain->lock);
}

static inline struct twq_context *twq_context_top(void)
{
	struct twq_context_chain *chain = twq_own_context_chain();
	struct twq_thread *thread = twq_own_thread();
	struct twq_context *context;

	/* An interrupt is no part of the task that it happens to interrupt. */
	if (!in_task())
		return NULL;
	if (thread)
		return thread->innermost;
	twq_lock(&chain->lock);
	hlist_for_each_entry(context, &chain->newest_first, node) {
		if (context->task == current)
			break;
	}
	twq_unlock(&chain->lock);
	return context;
}

static inline void twq_port_init(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(twq_context_chains); i++)
		twq_lock_init(&twq_context_chains[i].lock);
}

#endif
