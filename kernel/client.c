// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The way of a job from an ioctl, through the pool, to a read. */
#include <linux/sched.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "client.h"

static_assert((int)TWQ_JOB_DONE == TWQ_TASK_DONE && (int)TWQ_JOB_DISCARDED == TWQ_TASK_DISCARDED);

static atomic_t twq_jobs_overall;

void twq_job_put(struct twq_job *job)
{
	if (refcount_dec_and_test(&job->references))
		kfree(job);
}

static void twq_job_finish(struct twq_job *job)
{
	if (job->ops->finish)
		job->ops->finish(job);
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
	return min_t(s64, job->completion.result, 0);
}

/* The client outlives this: it is freed only after its pool has terminated. */
static void twq_job_done(struct twq_task *task)
{
	struct twq_job *job = container_of(task, struct twq_job, task);
	struct twq_client *client = job->client;
	bool first;

	twq_job_finish(job);
	job->completion.state = twq_task_state(task);
	if (!job->started)
		job->completion.result = twq_task_result(task);

	spin_lock(&client->lock);
	hash_del(&job->by_id);
	first = list_empty(&client->ended);
	list_add_tail(&job->in_order, &client->ended);
	spin_unlock(&client->lock);
	if (first)
		wake_up_interruptible(&client->readers);
}

static struct twq_job *twq_job_create(struct twq_client *client, const struct twq_ioc_job *request,
				      struct twq_error *error)
{
	const struct twq_job_ops *ops = twq_job_ops_of(request->type);
	struct twq_job *job;
	int ret;

	if (!ops)
		return ERR_PTR(twq_refuse(error, EINVAL, "unknown type %u", request->type));
	if (request->flags || memchr_inv(request->reserved, 0, sizeof(request->reserved)))
		return ERR_PTR(twq_refuse(error, EINVAL, "flags and reserved fields must be zero"));
	job = kzalloc(sizeof(*job), GFP_KERNEL_ACCOUNT);
	if (!job)
		return ERR_PTR(twq_refuse(error, ENOMEM, "out of memory"));
	twq_task_init(&job->task, twq_job_run, job);
	job->task.done = twq_job_done;
	job->client = client;
	job->ops = ops;
	job->arg = request->arg;
	job->completion.id = request->id;
	refcount_set(&job->references, 1);
	ret = ops->prepare ? ops->prepare(job, error) : 0;
	if (ret) {
		kfree(job);
		return ERR_PTR(ret);
	}
	return job;
}

static struct twq_job *twq_client_lookup(struct twq_client *client, u64 id)
{
	struct twq_job *job;

	lockdep_assert_held(&client->lock);
	hash_for_each_possible(client->pending, job, by_id, id) {
		if (job->completion.id == id)
			break;
	}
	return job;
}

/* Returns a pending job with a reference, or NULL. */
struct twq_job *twq_client_find(struct twq_client *client, u64 id)
{
	struct twq_job *job;

	spin_lock(&client->lock);
	job = twq_client_lookup(client, id);
	if (job)
		refcount_inc(&job->references);
	spin_unlock(&client->lock);
	return job;
}

static void twq_client_uncharge(struct twq_client *client, unsigned int count)
{
	lockdep_assert_held(&client->lock);
	client->jobs -= count;
	atomic_sub(count, &twq_jobs_overall);
}

/* Charges @jobs to the client and files them by id. Even on failure, twq_client_unlist() undoes it. */
static int twq_client_list(struct twq_client *client, struct twq_job **jobs, unsigned int count,
			   struct twq_error *error)
{
	int overall, ret = 0;

	spin_lock(&client->lock);
	overall = atomic_add_return(count, &twq_jobs_overall);
	client->jobs += count;
	if (client->jobs > TWQ_IOC_MAX_JOBS_PER_FILE)
		ret = twq_refuse(error, ENOSPC, "over the limit of %d unread jobs for one file",
				 TWQ_IOC_MAX_JOBS_PER_FILE);
	else if (overall > TWQ_IOC_MAX_JOBS)
		ret = twq_refuse(error, ENOSPC, "over the limit of %d unread jobs for all files",
				 TWQ_IOC_MAX_JOBS);
	for (unsigned int i = 0; i < count && !ret; i++) {
		u64 id = jobs[i]->completion.id;

		if (twq_client_lookup(client, id))
			ret = twq_refuse(error, EEXIST, "a pending job has id %llu already", id);
		else
			hash_add(client->pending, &jobs[i]->by_id, id);
	}
	spin_unlock(&client->lock);
	return ret;
}

static void twq_client_unlist(struct twq_client *client, struct twq_job **jobs, unsigned int count)
{
	spin_lock(&client->lock);
	for (unsigned int i = 0; i < count; i++)
		hash_del(&jobs[i]->by_id);
	twq_client_uncharge(client, count);
	spin_unlock(&client->lock);
}

static int twq_explain_refusal(int refusal, struct twq_error *error)
{
	const char *cause = "the pool is full";

	if (refusal == -ESHUTDOWN)
		cause = "the pool is shut down";
	else if (refusal == -ENOMEM)
		cause = "no worker could be started";
	else if (refusal == -EINTR)
		cause = "a signal ended the wait for room";
	return twq_refuse(error, -refusal, "%s", cause);
}

/* On failure, error->line is the position of the job at fault, from 1, if it is one job. */
int twq_client_submit(struct twq_client *client, const struct twq_ioc_job *requests,
		      unsigned int count, unsigned int *taken, struct twq_error *error)
{
	struct twq_job **jobs = kmalloc_array(count, sizeof(*jobs), GFP_KERNEL_ACCOUNT);
	unsigned int made;
	int ret;

	*taken = 0;
	if (!jobs)
		return twq_refuse(error, ENOMEM, "out of memory");
	for (made = 0; made < count; made++) {
		jobs[made] = twq_job_create(client, &requests[made], error);
		if (IS_ERR(jobs[made])) {
			ret = PTR_ERR(jobs[made]);
			error->line = made + 1;
			goto free_jobs;
		}
	}

	ret = twq_client_list(client, jobs, count, error);
	while (!ret && *taken < count) {
		ret = min(twq_submit_interruptible(client->pool, &jobs[*taken]->task), 0);
		if (!ret) {
			++*taken;
		} else {
			twq_explain_refusal(ret, error);
			error->line = *taken + 1;
		}
	}
	if (ret)
		twq_client_unlist(client, jobs + *taken, count - *taken);
free_jobs:
	for (unsigned int i = *taken; i < made; i++) {
		twq_job_finish(jobs[i]);
		twq_job_put(jobs[i]);
	}
	kfree(jobs);
	return ret;
}

bool twq_client_has_ended(struct twq_client *client)
{
	bool any;

	spin_lock(&client->lock);
	any = !list_empty(&client->ended);
	spin_unlock(&client->lock);
	return any;
}

/* Returns the bytes copied, which may be none. A fault loses no completion. */
ssize_t twq_client_read(struct twq_client *client, char __user *buffer, size_t size)
{
	struct twq_job *job, *next;
	unsigned int count = 0;
	bool fault = false;
	LIST_HEAD(ended);
	bool left;

	lockdep_assert_held(&client->mutex);
	spin_lock(&client->lock);
	list_splice_init(&client->ended, &ended);
	spin_unlock(&client->lock);

	list_for_each_entry_safe(job, next, &ended, in_order) {
		if (count == size / sizeof(job->completion))
			break;
		fault = copy_to_user(buffer + count * sizeof(job->completion), &job->completion,
				     sizeof(job->completion));
		if (fault)
			break;
		list_del(&job->in_order);
		twq_job_put(job);
		count++;
	}

	left = !list_empty(&ended);
	spin_lock(&client->lock);
	list_splice(&ended, &client->ended);
	twq_client_uncharge(client, count);
	spin_unlock(&client->lock);
	/* Another reader may have looked while the list was borrowed. */
	if (left)
		wake_up_interruptible(&client->readers);
	return fault && !count ? -EFAULT : count * sizeof(job->completion);
}

/* The pool is gone, so every job has ended and nobody else has the client. */
void twq_client_forget_ended(struct twq_client *client)
{
	struct twq_job *job, *next;

	list_for_each_entry_safe(job, next, &client->ended, in_order)
		twq_job_put(job);
	atomic_sub(client->jobs, &twq_jobs_overall);
}
