// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The life of a job: it is counted against the limits, can be looked up, runs and ends. */
#include <linux/moduleparam.h>
#include <linux/sched.h>
#include <linux/slab.h>

#include "dev/error.h"
#include "dev/job.h"

static_assert((int)TWQ_JOB_DONE == TWQ_TASK_DONE && (int)TWQ_JOB_DISCARDED == TWQ_TASK_DISCARDED);

static unsigned int twq_jobs_per_file = TWQ_IOC_MAX_JOBS_PER_FILE;
module_param_named(jobs_per_file, twq_jobs_per_file, uint, 0644);
MODULE_PARM_DESC(jobs_per_file, "The most pending or unread jobs that one file may have");

static atomic_t twq_jobs_overall;
struct kmem_cache *twq_job_cache;

int twq_job_cache_init(void)
{
	twq_job_cache = KMEM_CACHE(twq_job, SLAB_ACCOUNT | SLAB_HWCACHE_ALIGN);
	return twq_job_cache ? 0 : -ENOMEM;
}

void twq_job_cache_exit(void)
{
	kmem_cache_destroy(twq_job_cache);
}

void twq_job_put(struct twq_job *job)
{
	if (refcount_dec_and_test(&job->references))
		kmem_cache_free(twq_job_cache, job);
}

/* Detached jobs count together, as if they were one more file's. */
static unsigned int *twq_job_count(struct twq_device_pool *dpool, struct twq_client *client)
{
	lockdep_assert_held(&dpool->lock);
	return client ? &client->jobs : &dpool->detached_jobs;
}

/* Needs the device pool's lock, and drops it. A closed client goes with its last job. */
void twq_jobs_uncharge(struct twq_device_pool *dpool, struct twq_client *client, unsigned int count)
	__releases(&dpool->lock)
{
	bool gone;

	*twq_job_count(dpool, client) -= count;
	gone = client && client->closed && !client->jobs;
	spin_unlock(&dpool->lock);
	atomic_sub(count, &twq_jobs_overall);
	if (gone)
		twq_client_free(client);
}

static long twq_job_run(void *arg)
{
	struct twq_job *job = arg;

	if (!(current->flags & PF_KTHREAD))
		job->completion.flags |= TWQ_COMPLETION_RAN_IN_CALLER;
	WRITE_ONCE(job->started, true);
	/* Kept apart from the task's result, which a 32-bit long would cut. */
	job->completion.result = job->ops->run(job);
	if (twq_should_stop())
		job->completion.flags |= TWQ_COMPLETION_SAW_STOP;
	return clamp_t(s64, job->completion.result, -MAX_ERRNO, 0);
}

struct twq_job *twq_job_of_call(twq_fn fn, void *arg)
{
	return fn == twq_job_run ? arg : NULL;
}

void twq_job_finish(struct twq_job *job)
{
	if (job->ops->finish)
		job->ops->finish(job);
}

static void twq_job_unhash(struct twq_job *job)
{
	hash_del(&job->by_id);
	hash_del(&job->by_address);
}

/* The device pool outlives this: it keeps a reference until its pool is destroyed. */
static void twq_job_done(struct twq_task *task)
{
	struct twq_job *job = container_of(task, struct twq_job, task);
	struct twq_client *client = job->client;
	struct twq_device_pool *dpool = job->dpool;

	twq_job_finish(job);
	job->completion.state = twq_task_state(task);
	if (job->completion.state != TWQ_JOB_DONE)
		job->completion.result = twq_task_result(task);

	spin_lock(&dpool->lock);
	twq_job_unhash(job);
	if (!client || client->closed) {
		list_del(&job->in_order);
		twq_jobs_uncharge(dpool, client, 1);
		twq_job_put(job);
		return;
	}
	/* Under the lock, since a close may free the client right after. */
	if (list_empty(&client->ended))
		wake_up_interruptible(&client->readers);
	list_move_tail(&job->in_order, &client->ended);
	spin_unlock(&dpool->lock);
}

void twq_job_init(struct twq_job *job, struct twq_client *client, const struct twq_job_ops *ops,
		  const struct twq_ioc_job *request)
{
	twq_task_init(&job->task, twq_job_run, job);
	job->task.done = twq_job_done;
	job->dpool = client->dpool;
	job->client = request->flags & TWQ_JOB_DETACHED ? NULL : client;
	job->ops = ops;
	job->request = *request;
	job->data = NULL;
	refcount_set(&job->references, 1);
	job->release = 0;
	job->started = false;
	INIT_HLIST_NODE(&job->by_id);
	INIT_HLIST_NODE(&job->by_address);
	INIT_LIST_HEAD(&job->in_order);
	job->completion = (struct twq_completion){ .id = request->id };
}

static struct twq_job *twq_job_lookup(struct twq_device_pool *dpool, u64 id)
{
	struct twq_job *job;

	lockdep_assert_held(&dpool->lock);
	hash_for_each_possible(dpool->by_id, job, by_id, id) {
		if (job->request.id == id)
			break;
	}
	return job;
}

/* Returns a pending job with a reference, or NULL. */
struct twq_job *twq_job_find(struct twq_device_pool *dpool, u64 id)
{
	struct twq_job *job;

	spin_lock(&dpool->lock);
	job = twq_job_lookup(dpool, id);
	if (job)
		refcount_inc(&job->references);
	spin_unlock(&dpool->lock);
	return job;
}

/* The job may have ended and been freed, so its address is only compared. */
bool twq_job_request_of(struct twq_device_pool *dpool, const struct twq_task_info *task,
			struct twq_ioc_job *request)
{
	struct twq_job *job;

	if (!twq_job_of_call(task->fn, task->arg))
		return false;
	spin_lock(&dpool->lock);
	hash_for_each_possible(dpool->by_address, job, by_address, (unsigned long)task->arg) {
		if (job == task->arg) {
			*request = job->request;
			break;
		}
	}
	spin_unlock(&dpool->lock);
	return job;
}

/* Charges jobs and hashes them by id. Even after a failure, twq_jobs_remove() undoes it. */
int twq_jobs_add(struct twq_device_pool *dpool, struct twq_task **tasks, unsigned int count,
		 struct twq_error *error)
{
	unsigned int limit = READ_ONCE(twq_jobs_per_file);
	int ret = 0;

	if (atomic_add_return(count, &twq_jobs_overall) > TWQ_IOC_MAX_JOBS)
		ret = twq_refuse(error, ENOSPC, "over the limit of %d jobs for all files",
				 TWQ_IOC_MAX_JOBS);
	spin_lock(&dpool->lock);
	for (unsigned int i = 0; i < count; i++) {
		struct twq_job *job = tasks[i]->arg;
		u64 id = job->request.id;

		if (job->client)
			list_add_tail(&job->in_order, &job->client->pending);
		if (++*twq_job_count(dpool, job->client) > limit && !ret)
			ret = twq_refuse(error, ENOSPC,
					 "over the limit of %u pending or unread jobs", limit);
		if (!ret && twq_job_lookup(dpool, id))
			ret = twq_refuse(error, EEXIST, "a pending job has id %llu already", id);
		if (ret)
			continue;
		hash_add(dpool->by_id, &job->by_id, id);
		hash_add(dpool->by_address, &job->by_address, (unsigned long)job);
	}
	spin_unlock(&dpool->lock);
	return ret;
}

void twq_jobs_remove(struct twq_device_pool *dpool, struct twq_task **tasks, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++) {
		struct twq_job *job = tasks[i]->arg;

		spin_lock(&dpool->lock);
		twq_job_unhash(job);
		list_del(&job->in_order);
		twq_jobs_uncharge(dpool, job->client, 1);
	}
}
