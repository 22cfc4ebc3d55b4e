// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The way of a job from an ioctl, through the pool, to a read. */
#include <linux/moduleparam.h>
#include <linux/sched.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "station.h"

static_assert((int)TWQ_JOB_DONE == TWQ_TASK_DONE && (int)TWQ_JOB_DISCARDED == TWQ_TASK_DISCARDED);

/* Completions are gathered, so that a read copies to userspace seldom. */
#define TWQ_COMPLETIONS_PER_COPY 8

static unsigned int twq_jobs_per_file = TWQ_IOC_MAX_JOBS_PER_FILE;
module_param_named(jobs_per_file, twq_jobs_per_file, uint, 0644);
MODULE_PARM_DESC(jobs_per_file, "The most pending or unread jobs that one file may have");

static atomic_t twq_jobs_overall;
static struct kmem_cache *twq_job_cache;

int twq_clients_init(void)
{
	twq_job_cache = KMEM_CACHE(twq_job, SLAB_ACCOUNT | SLAB_HWCACHE_ALIGN);
	return twq_job_cache ? 0 : -ENOMEM;
}

void twq_clients_exit(void)
{
	kmem_cache_destroy(twq_job_cache);
}

void twq_client_init(struct twq_client *client)
{
	mutex_init(&client->mutex);
	INIT_LIST_HEAD(&client->pending);
	INIT_LIST_HEAD(&client->ended);
	init_waitqueue_head(&client->readers);
}

void twq_job_put(struct twq_job *job)
{
	if (refcount_dec_and_test(&job->references))
		kmem_cache_free(twq_job_cache, job);
}

/* Needs the station's lock, and drops it. A closed client goes with its last job. */
static void twq_client_uncharge(struct twq_client *client, unsigned int count)
	__releases(&client->station->lock)
{
	struct twq_station *station = client->station;
	bool gone;

	client->jobs -= count;
	gone = client->closed && !client->jobs && client != &station->nobody;
	spin_unlock(&station->lock);
	atomic_sub(count, &twq_jobs_overall);
	if (gone) {
		kfree(client);
		twq_station_put(station);
	}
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

static void twq_job_finish(struct twq_job *job)
{
	if (job->ops->finish)
		job->ops->finish(job);
}

static void twq_job_unfile(struct twq_job *job)
{
	hash_del(&job->by_id);
	hash_del(&job->by_address);
}

/* The station outlives this: it keeps a reference until its pool is destroyed. */
static void twq_job_done(struct twq_task *task)
{
	struct twq_job *job = container_of(task, struct twq_job, task);
	struct twq_client *client = job->client;
	struct twq_station *station = client->station;

	twq_job_finish(job);
	job->completion.state = twq_task_state(task);
	if (job->completion.state != TWQ_JOB_DONE)
		job->completion.result = twq_task_result(task);

	spin_lock(&station->lock);
	twq_job_unfile(job);
	if (client->closed) {
		list_del(&job->in_order);
		twq_client_uncharge(client, 1);
		twq_job_put(job);
		return;
	}
	/* Under the lock, since a close may free the client right after. */
	if (list_empty(&client->ended))
		wake_up_interruptible(&client->readers);
	list_move_tail(&job->in_order, &client->ended);
	spin_unlock(&station->lock);
}

static int twq_check_request(const struct twq_ioc_job *request, struct twq_error *error)
{
	if ((request->flags & ~TWQ_JOB_DETACHED) || request->reserved)
		return twq_refuse(error, EINVAL, "unknown flags, or a reserved field is not zero");
	if (request->delay_ns > S64_MAX || request->period_ns > S64_MAX)
		return twq_refuse(error, EINVAL, "the delay or the period is negative");
	if (request->type != TWQ_JOB_READ && (request->offset || request->length))
		return twq_refuse(error, EINVAL, "this type takes no range");
	if (request->offset > S64_MAX || request->length > S64_MAX - request->offset)
		return twq_refuse(error, EINVAL, "the range is past the largest offset");
	return 0;
}

static int twq_job_init(struct twq_job *job, struct twq_client *client,
			const struct twq_ioc_job *request, struct twq_error *error)
{
	twq_task_init(&job->task, twq_job_run, job);
	job->task.done = twq_job_done;
	job->client = request->flags & TWQ_JOB_DETACHED ? &client->station->nobody : client;
	job->ops = twq_job_ops_of(request->type);
	job->request = *request;
	job->data = NULL;
	refcount_set(&job->references, 1);
	job->release = 0;
	job->started = false;
	INIT_HLIST_NODE(&job->by_id);
	INIT_HLIST_NODE(&job->by_address);
	job->completion = (struct twq_completion){ .id = request->id };
	return twq_check_request(request, error) ?: job->ops->prepare(job, error);
}

static struct twq_job *twq_station_lookup(struct twq_station *station, u64 id)
{
	struct twq_job *job;

	lockdep_assert_held(&station->lock);
	hash_for_each_possible(station->by_id, job, by_id, id) {
		if (job->request.id == id)
			break;
	}
	return job;
}

/* Returns a pending job with a reference, or NULL. */
struct twq_job *twq_station_find_job(struct twq_station *station, u64 id)
{
	struct twq_job *job;

	spin_lock(&station->lock);
	job = twq_station_lookup(station, id);
	if (job)
		refcount_inc(&job->references);
	spin_unlock(&station->lock);
	return job;
}

/* The job may have ended and been freed, so its address is only compared. */
bool twq_describe_job(struct seq_file *file, struct twq_station *station,
		      const struct twq_task_info *task)
{
	struct twq_ioc_job request;
	char name[TWQ_NAME_SIZE];
	struct twq_job *job;

	if (!station || task->fn != twq_job_run)
		return false;
	spin_lock(&station->lock);
	hash_for_each_possible(station->by_address, job, by_address, (unsigned long)task->arg) {
		if (job == task->arg) {
			request = job->request;
			break;
		}
	}
	spin_unlock(&station->lock);
	if (!job)
		return false;
	twq_name_job_type(request.type, name);
	seq_printf(file, "job=%s id=%llu", name, request.id);
	return true;
}

/* Charges jobs and files them by id. Even after a failure, twq_unlist_jobs() undoes it. */
static int twq_list_jobs(struct twq_client *client, struct twq_task **tasks, unsigned int count,
			 struct twq_error *error)
{
	unsigned int limit = READ_ONCE(twq_jobs_per_file);
	struct twq_station *station = client->station;
	int ret = 0;

	if (atomic_add_return(count, &twq_jobs_overall) > TWQ_IOC_MAX_JOBS)
		ret = twq_refuse(error, ENOSPC, "over the limit of %d jobs for all files",
				 TWQ_IOC_MAX_JOBS);
	spin_lock(&station->lock);
	for (unsigned int i = 0; i < count; i++) {
		struct twq_job *job = tasks[i]->arg;
		u64 id = job->request.id;

		list_add_tail(&job->in_order, &job->client->pending);
		if (++job->client->jobs > limit && !ret)
			ret = twq_refuse(error, ENOSPC,
					 "over the limit of %u pending or unread jobs", limit);
		if (!ret && twq_station_lookup(station, id))
			ret = twq_refuse(error, EEXIST, "a pending job has id %llu already", id);
		if (ret)
			continue;
		hash_add(station->by_id, &job->by_id, id);
		hash_add(station->by_address, &job->by_address, (unsigned long)job);
	}
	spin_unlock(&station->lock);
	return ret;
}

static void twq_unlist_jobs(struct twq_station *station, struct twq_task **tasks,
			    unsigned int count)
{
	for (unsigned int i = 0; i < count; i++) {
		struct twq_job *job = tasks[i]->arg;

		spin_lock(&station->lock);
		twq_job_unfile(job);
		list_del(&job->in_order);
		twq_client_uncharge(job->client, 1);
	}
}

static bool twq_is_timer(const struct twq_ioc_job *request)
{
	return request->delay_ns || request->period_ns;
}

/* Submits the first job if it is a timer, and else all up to the next timer. */
static int twq_submit_some(struct twq_pool *pool, const struct twq_ioc_job *requests,
			   struct twq_task **tasks, size_t count, size_t *taken)
{
	size_t run = 0;
	int ret;

	while (run < count && !twq_is_timer(&requests[run]))
		run++;
	if (run)
		return twq_submit_batch_interruptible(pool, tasks, run, taken);
	if (requests->period_ns)
		ret = twq_schedule_periodic(pool, *tasks, requests->delay_ns, requests->period_ns,
					    0);
	else
		ret = twq_schedule(pool, *tasks, requests->delay_ns);
	*taken = !ret;
	return ret;
}

static const char *twq_cause_of(int refusal)
{
	if (refusal == -ESHUTDOWN)
		return "the pool is shut down";
	if (refusal == -ENOMEM)
		return "no thread could be started";
	return refusal == -EINTR ? "a signal ended the wait for room" : "the pool is full";
}

/* On failure, error->line is the position of the job at fault, from 1, if it is one job. */
int twq_client_submit(struct twq_client *client, const struct twq_ioc_job *requests,
		      unsigned int count, unsigned int *taken, struct twq_error *error)
{
	struct twq_task **tasks = kmalloc_array(count, sizeof(*tasks), TWQ_GFP);
	unsigned int made;
	int ret = 0;

	*taken = 0;
	/* A job starts with its task, so one array serves for both. */
	static_assert(!offsetof(struct twq_job, task));
	if (!tasks || !twq_memory_suffices(count * sizeof(struct twq_job)) ||
	    (count && !kmem_cache_alloc_bulk(twq_job_cache, TWQ_GFP, count, (void **)tasks))) {
		kfree(tasks);
		return twq_refuse(error, ENOMEM, "out of memory");
	}
	for (made = 0; made < count; made++) {
		ret = twq_job_init((struct twq_job *)tasks[made], client, &requests[made], error);
		if (ret) {
			error->line = made + 1;
			kmem_cache_free_bulk(twq_job_cache, count - made, (void **)tasks + made);
			goto free_jobs;
		}
	}

	ret = twq_list_jobs(client, tasks, count, error);
	while (!ret && *taken < count) {
		size_t more;

		ret = twq_submit_some(client->pool, requests + *taken, tasks + *taken,
				      count - *taken, &more);
		*taken += more;
		if (ret) {
			strscpy(error->message, twq_cause_of(ret), sizeof(error->message));
			error->line = *taken + 1;
		}
	}
	twq_unlist_jobs(client->station, tasks + *taken, count - *taken);
free_jobs:
	for (unsigned int i = *taken; i < made; i++) {
		twq_job_finish(tasks[i]->arg);
		twq_job_put(tasks[i]->arg);
	}
	kfree(tasks);
	return ret;
}

bool twq_client_has_ended(struct twq_client *client)
{
	/* Pairs with the release in twq_bind(). */
	struct twq_station *station = smp_load_acquire(&client->pool) ? client->station : NULL;
	bool any;

	if (!station)
		return false;
	spin_lock(&station->lock);
	any = !list_empty(&client->ended);
	spin_unlock(&station->lock);
	return any;
}

/* Copies up to @room completions from the head of @ended, and frees their jobs. */
static int twq_deliver(struct list_head *ended, char __user *buffer, size_t room)
{
	struct twq_completion completions[TWQ_COMPLETIONS_PER_COPY];
	void *unused[TWQ_COMPLETIONS_PER_COPY];
	int count = 0, freeing = 0;
	struct twq_job *job;

	list_for_each_entry(job, ended, in_order) {
		if (count == min(room, ARRAY_SIZE(completions)))
			break;
		completions[count++] = job->completion;
	}
	if (!count)
		return 0;
	if (copy_to_user(buffer, completions, count * sizeof(*completions)))
		return -EFAULT;
	for (int i = 0; i < count; i++) {
		job = list_first_entry(ended, struct twq_job, in_order);
		list_del(&job->in_order);
		if (refcount_dec_and_test(&job->references))
			unused[freeing++] = job;
	}
	if (freeing)
		kmem_cache_free_bulk(twq_job_cache, freeing, unused);
	return count;
}

/* Returns the bytes copied, which may be none. A fault loses no completion. */
ssize_t twq_client_read(struct twq_client *client, char __user *buffer, size_t size)
{
	const size_t each = sizeof(struct twq_completion);
	size_t count = 0;
	LIST_HEAD(ended);
	int ret;

	lockdep_assert_held(&client->mutex);
	if (!client->station)
		return 0;
	spin_lock(&client->station->lock);
	list_splice_init(&client->ended, &ended);
	spin_unlock(&client->station->lock);
	while ((ret = twq_deliver(&ended, buffer + count * each, size / each - count)) > 0)
		count += ret;

	spin_lock(&client->station->lock);
	/* Another reader may have looked while the list was borrowed. */
	if (!list_empty(&ended))
		wake_up_interruptible(&client->readers);
	list_splice(&ended, &client->ended);
	twq_client_uncharge(client, count);
	return count ? count * each : ret;
}

/* Needs the station's lock, and drops it meanwhile. */
static void twq_abandon_job(struct twq_station *station, struct twq_job *job)
{
	refcount_inc(&job->references);
	spin_unlock(&station->lock);
	if (twq_task_cancel(&job->task)) {
		twq_task_request_stop(&job->task);
		twq_job_release(station, job, EINTR);
	}
	twq_job_put(job);
	cond_resched();
	spin_lock(&station->lock);
}

/* Cancels a station's client's jobs without waiting, and frees it now or with the last of them. */
void twq_client_close(struct twq_client *client)
{
	struct twq_station *station = client->station;
	struct twq_job *job, *next;
	unsigned int count = 0;
	LIST_HEAD(left);

	spin_lock(&station->lock);
	/* Newest first, so that none starts in the place of one that was just stopped. */
	list_splice_init(&client->pending, &left);
	while (!list_empty(&left)) {
		job = list_last_entry(&left, struct twq_job, in_order);
		list_move(&job->in_order, &client->pending);
		twq_abandon_job(station, job);
	}
	client->closed = true;
	list_splice_init(&client->ended, &left);
	list_for_each_entry(job, &left, in_order)
		count++;
	twq_client_uncharge(client, count);
	list_for_each_entry_safe(job, next, &left, in_order)
		twq_job_put(job);
}
