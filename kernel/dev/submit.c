// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Turns a batch of requests into jobs, and submits them. */
#include <linux/slab.h>

#include "dev/error.h"
#include "dev/job.h"
#include "dev/job_types.h"
#include "dev/submit.h"
#include "port/memory.h"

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

static int twq_prepare_job(struct twq_job *job, struct twq_client *client,
			   const struct twq_ioc_job *request, struct twq_error *error)
{
	twq_job_init(job, client, twq_job_ops_of(request->type), request);
	return twq_check_request(request, error) ?: job->ops->prepare(job, error);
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
		ret = twq_prepare_job((struct twq_job *)tasks[made], client, &requests[made],
				      error);
		if (ret) {
			error->line = made + 1;
			kmem_cache_free_bulk(twq_job_cache, count - made, (void **)tasks + made);
			goto free_jobs;
		}
	}

	ret = twq_jobs_add(client->dpool, tasks, count, error);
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
	twq_jobs_remove(client->dpool, tasks + *taken, count - *taken);
free_jobs:
	for (unsigned int i = *taken; i < made; i++) {
		twq_job_finish(tasks[i]->arg);
		twq_job_put(tasks[i]->arg);
	}
	kfree(tasks);
	return ret;
}
