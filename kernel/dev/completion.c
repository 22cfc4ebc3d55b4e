// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Gives a reader the completions of the jobs that have ended. */
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "dev/completion.h"
#include "dev/job.h"

/* Completions are gathered, so that a read copies to userspace seldom. */
#define TWQ_COMPLETIONS_PER_COPY 8

bool twq_client_has_ended(struct twq_client *client)
{
	/* Pairs with the release in twq_bind(). */
	struct twq_device_pool *dpool = smp_load_acquire(&client->pool) ? client->dpool : NULL;
	bool any;

	if (!dpool)
		return false;
	spin_lock(&dpool->lock);
	any = !list_empty(&client->ended);
	spin_unlock(&dpool->lock);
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
	if (!client->dpool)
		return 0;
	spin_lock(&client->dpool->lock);
	list_splice_init(&client->ended, &ended);
	spin_unlock(&client->dpool->lock);
	while ((ret = twq_deliver(&ended, buffer + count * each, size / each - count)) > 0)
		count += ret;

	spin_lock(&client->dpool->lock);
	/* Another reader may have looked while the list was borrowed. */
	if (!list_empty(&ended))
		wake_up_interruptible(&client->readers);
	list_splice(&ended, &client->ended);
	twq_jobs_uncharge(client->dpool, client, count);
	return count ? count * each : ret;
}
