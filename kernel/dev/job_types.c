// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Types of job, by number and by name: the module's own, and those that others register. */
#include <linux/module.h>
#include <linux/nospec.h>

#include "dev/error.h"
#include "dev/file_jobs.h"
#include "dev/job_types.h"
#include "dev/test_jobs.h"
#include "main.h"

#define TWQ_FIRST_CLASS_TYPE 256

static const struct twq_job_ops *const twq_own_types[] = {
	[TWQ_JOB_NOP] = &twq_nop_ops,	[TWQ_JOB_SLEEP] = &twq_sleep_ops,
	[TWQ_JOB_SPIN] = &twq_spin_ops, [TWQ_JOB_FAIL] = &twq_fail_ops,
	[TWQ_JOB_HOLD] = &twq_hold_ops, [TWQ_JOB_SHA256] = &twq_sha256_ops,
	[TWQ_JOB_READ] = &twq_read_ops,
};

/* Covers the list and each class's count of jobs. */
static DEFINE_SPINLOCK(twq_classes_lock);
static LIST_HEAD(twq_classes);
static DECLARE_WAIT_QUEUE_HEAD(twq_class_unused);

static struct twq_job_class *twq_class_of(u32 type)
{
	struct twq_job_class *class;

	list_for_each_entry(class, &twq_classes, link) {
		if (class->type == type)
			return class;
	}
	return NULL;
}

static int twq_find_type(const char *name)
{
	struct twq_job_class *class;

	for (int type = 0; type < ARRAY_SIZE(twq_own_types); type++) {
		if (!strcmp(twq_own_types[type]->name, name))
			return type;
	}
	list_for_each_entry(class, &twq_classes, link) {
		if (!strcmp(class->name, name))
			return class->type;
	}
	return -ENOENT;
}

int twq_job_type_of(const char *name)
{
	int type;

	spin_lock(&twq_classes_lock);
	type = twq_find_type(name);
	spin_unlock(&twq_classes_lock);
	return type;
}

int twq_job_class_register(struct twq_job_class *class)
{
	/* Numbers are not reused, so a client's stale one cannot reach another module. */
	static unsigned int next_type = TWQ_FIRST_CLASS_TYPE;
	int ret = -EEXIST;

	might_sleep();
	if (!twq_name_is_valid(class->name) || !class->run)
		return -EINVAL;
	spin_lock(&twq_classes_lock);
	if (twq_find_type(class->name) < 0) {
		class->type = next_type++;
		class->jobs = 0;
		list_add_tail(&class->link, &twq_classes);
		ret = 0;
	}
	spin_unlock(&twq_classes_lock);
	return ret;
}
EXPORT_SYMBOL_GPL(twq_job_class_register);

void twq_job_class_unregister(struct twq_job_class *class)
{
	spin_lock(&twq_classes_lock);
	list_del(&class->link);
	spin_unlock(&twq_classes_lock);
	/* Pairs with the release in twq_class_finish(). */
	wait_event_idle(twq_class_unused, !smp_load_acquire(&class->jobs));
}
EXPORT_SYMBOL_GPL(twq_job_class_unregister);

static int twq_class_prepare(struct twq_job *job, struct twq_error *error)
{
	struct twq_job_class *class;

	spin_lock(&twq_classes_lock);
	class = twq_class_of(job->request.type);
	if (class && try_module_get(class->owner)) {
		WRITE_ONCE(class->jobs, class->jobs + 1);
		job->data = class;
	}
	spin_unlock(&twq_classes_lock);
	return job->data ? 0 : twq_refuse(error, EINVAL, "unknown type %u", job->request.type);
}

static s64 twq_class_run(struct twq_job *job)
{
	struct twq_job_class *class = job->data;

	return class->run(job->request.arg);
}

static void twq_class_finish(struct twq_job *job)
{
	struct twq_job_class *class = job->data;

	module_put(class->owner);
	spin_lock(&twq_classes_lock);
	/* The last touch of the class; pairs with twq_job_class_unregister(). */
	smp_store_release(&class->jobs, class->jobs - 1);
	spin_unlock(&twq_classes_lock);
	wake_up_all(&twq_class_unused);
}

const struct twq_job_ops *twq_job_ops_of(u32 type)
{
	static const struct twq_job_ops registered = {
		.prepare = twq_class_prepare,
		.run = twq_class_run,
		.finish = twq_class_finish,
	};

	if (type >= ARRAY_SIZE(twq_own_types))
		return &registered;
	return twq_own_types[array_index_nospec(type, ARRAY_SIZE(twq_own_types))];
}

void twq_name_job_type(u32 type, char name[TWQ_NAME_SIZE])
{
	struct twq_job_class *class;

	spin_lock(&twq_classes_lock);
	class = twq_class_of(type);
	strscpy(name, class ? class->name : twq_job_ops_of(type)->name ?: "unknown", TWQ_NAME_SIZE);
	spin_unlock(&twq_classes_lock);
}

const char *twq_identify_job(twq_fn fn, void *arg, u64 *id)
{
	struct twq_job *job = twq_job_of_call(fn, arg);

	if (!job)
		return NULL;
	*id = job->request.id;
	return job->ops->name ?: ((struct twq_job_class *)job->data)->name;
}
