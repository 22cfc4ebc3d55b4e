// SPDX-License-Identifier: GPL-2.0 OR MIT
/* What operators can list: a pool's settings, tasks and lanes, and the workqueues. */
#include <linux/nospec.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include <twq/workqueue.h>

#include "dev/job.h"
#include "dev/job_types.h"
#include "dev/list.h"
#include "port/memory.h"

/* With these sizes none has padding, so 32-bit callers see the same. */
static_assert(sizeof(struct twq_ioc_list) == 24 && sizeof(struct twq_ioc_task) == 112);
static_assert(sizeof(struct twq_ioc_lane) == 64 && sizeof(struct twq_ioc_workqueue) == 128);

/* @dpool is NULL for a driver's pool. */
static bool twq_describe_job(struct twq_device_pool *dpool, const struct twq_task_info *task,
			     struct twq_ioc_task *item)
{
	struct twq_ioc_job request;

	if (!dpool || !twq_job_request_of(dpool, task, &request))
		return false;
	twq_name_job_type(request.type, item->name);
	item->id = request.id;
	item->flags = TWQ_TASK_IS_JOB;
	return true;
}

bool twq_name_job(struct twq_pool *pool, const struct twq_task_info *task, char *name, size_t size)
{
	struct twq_device_pool *dpool = twq_device_pool_of(pool);
	struct twq_ioc_task item;
	bool is_job = twq_describe_job(dpool, task, &item);

	if (is_job)
		snprintf(name, size, "job %llu (%s)", item.id, item.name);
	if (dpool)
		twq_device_pool_put(dpool);
	return is_job;
}

int twq_list_tasks(struct twq_pool *pool, bool running, struct twq_ioc_task *items, u32 capacity)
{
	struct twq_task_info *tasks = kvmalloc_array(capacity, sizeof(*tasks), TWQ_GFP);
	struct twq_device_pool *dpool;
	size_t count;

	if (!tasks)
		return -ENOMEM;
	dpool = twq_device_pool_of(pool);
	count = (running ? twq_pool_running : twq_pool_waiting)(pool, tasks, capacity);
	for (size_t i = 0; i < count; i++) {
		items[i].age_ns = running ? tasks[i].time_ns : tasks[i].waited_ns;
		items[i].due_ns = running ? -1 : tasks[i].time_ns;
		items[i].worker = tasks[i].worker;
		items[i].pid = tasks[i].thread_id;
		if (!twq_describe_job(dpool, &tasks[i], &items[i]))
			snprintf(items[i].name, sizeof(items[i].name), "%ps", tasks[i].fn);
	}
	if (dpool)
		twq_device_pool_put(dpool);
	kvfree(tasks);
	return count;
}

static int twq_list_running(struct twq_pool *pool, void *items, u32 capacity)
{
	return twq_list_tasks(pool, true, items, capacity);
}

static int twq_list_waiting(struct twq_pool *pool, void *items, u32 capacity)
{
	return twq_list_tasks(pool, false, items, capacity);
}

/* There is room for one item more than @capacity, which takes the terminator. */
static int twq_list_settings(struct twq_pool *pool, void *text, u32 capacity)
{
	struct twq_config config;

	twq_pool_config(pool, &config);
	return min_t(size_t, twq_config_format(&config, text, capacity + 1), capacity);
}

static int twq_list_lanes(struct twq_pool *pool, void *items, u32 capacity)
{
	struct twq_lane_counts *lanes = kvmalloc_array(capacity, sizeof(*lanes), TWQ_GFP);
	size_t count;

	if (!lanes)
		return -ENOMEM;
	count = twq_pool_lanes(pool, lanes, capacity);
	for (size_t i = 0; i < count; i++) {
		((struct twq_ioc_lane *)items)[i] = (struct twq_ioc_lane){
			.number = lanes[i].number,
			.limit = lanes[i].limit,
			.capacity = lanes[i].capacity,
			.active = lanes[i].active,
			.waiting = lanes[i].waiting,
			.paused = lanes[i].paused,
			.submitted = lanes[i].submitted,
			.ended = lanes[i].ended,
			.rejected = lanes[i].rejected,
		};
	}
	kvfree(lanes);
	return count;
}

struct twq_workqueue_list {
	struct twq_ioc_workqueue *items;
	u32 count, capacity;
};

static void twq_list_workqueue(const struct twq_workqueue_counts *counts, void *arg)
{
	struct twq_workqueue_list *list = arg;

	if (list->count == list->capacity)
		return;
	list->items[list->count] = (struct twq_ioc_workqueue){
		.flags = counts->flags,
		.ordered = counts->ordered,
		.max_active = counts->max_active,
		.bound = counts->bound,
		.delayed = counts->delayed,
		.waiting = counts->waiting,
		.active = counts->active,
		.queued = counts->queued,
		.completed = counts->completed,
		.cancelled = counts->cancelled,
		.rejected = counts->rejected,
		.rescued = counts->rescued,
	};
	strscpy(list->items[list->count++].name, counts->name, TWQ_IOC_NAME_SIZE);
}

static int twq_list_workqueues(struct twq_pool *pool, void *items, u32 capacity)
{
	struct twq_workqueue_list list = { .items = items, .capacity = capacity };

	twq_workqueues_visit(twq_list_workqueue, &list);
	return list.count;
}

static const struct twq_lister {
	size_t item_size;
	int (*list)(struct twq_pool *pool, void *items, u32 capacity);
} twq_listers[] = {
	[TWQ_LIST_SETTINGS] = { 1, twq_list_settings },
	[TWQ_LIST_RUNNING] = { sizeof(struct twq_ioc_task), twq_list_running },
	[TWQ_LIST_WAITING] = { sizeof(struct twq_ioc_task), twq_list_waiting },
	[TWQ_LIST_LANES] = { sizeof(struct twq_ioc_lane), twq_list_lanes },
	[TWQ_LIST_WORKQUEUES] = { sizeof(struct twq_ioc_workqueue), twq_list_workqueues },
};

int twq_ioctl_list(struct twq_pool *pool, const void __user *user)
{
	const struct twq_lister *lister;
	struct twq_ioc_list list;
	void *items;
	int count;

	if (copy_from_user(&list, user, sizeof(list)))
		return -EFAULT;
	if (list.kind >= ARRAY_SIZE(twq_listers) || list.flags || list.reserved)
		return -EINVAL;
	if (list.capacity > TWQ_IOC_MAX_LISTED)
		return -E2BIG;
	if (!pool && list.kind != TWQ_LIST_WORKQUEUES)
		return -ENXIO;
	lister = &twq_listers[array_index_nospec(list.kind, ARRAY_SIZE(twq_listers))];
	items = kvcalloc(list.capacity + 1, lister->item_size, TWQ_GFP);
	if (!items)
		return -ENOMEM;
	count = lister->list(pool, items, list.capacity);
	if (count > 0 &&
	    copy_to_user(u64_to_user_ptr(list.items), items, count * lister->item_size))
		count = -EFAULT;
	kvfree(items);
	return count;
}
