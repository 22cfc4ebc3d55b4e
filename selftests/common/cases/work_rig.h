/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Workqueues, and items for them. Each item runs the probe of the same number. */
#ifndef TWQ_SELFTESTS_WORK_RIG_H
#define TWQ_SELFTESTS_WORK_RIG_H

#include <twq/workqueue.h>

#include "rig.h"

#define QUEUES 100
#define AN_HOUR (3600UL * TWQ_HZ)

struct work_probe {
	struct twq_delayed_work dwork;
	struct probe *probe;
	void (*then)(struct work_probe *self); /* is called after the probe */
	atomic_t inside, overlaps, ends;
};

struct work_rig {
	struct twq_workqueue_struct *queue[QUEUES];
	struct work_probe item[PROBES];
	struct twq_workqueue_counts counts;
};

static struct work_rig *works(struct rig *rig)
{
	return rig->scratch;
}

static struct twq_workqueue_struct *queue(struct rig *rig, int q)
{
	return works(rig)->queue[q];
}

static struct twq_delayed_work *delayed_item(struct rig *rig, int i)
{
	return &works(rig)->item[i].dwork;
}

static struct twq_work_struct *item(struct rig *rig, int i)
{
	return &delayed_item(rig, i)->work;
}

static int ends(struct rig *rig, int i)
{
	return atomic_read(&works(rig)->item[i].ends);
}

static void work_probe_run(struct twq_work_struct *work)
{
	struct work_probe *self = container_of(twq_to_delayed_work(work), typeof(*self), dwork);

	if (atomic_inc_return(&self->inside) > 1)
		atomic_inc(&self->overlaps);
	probe_run(self->probe);
	if (self->then)
		self->then(self);
	atomic_dec(&self->inside);
	atomic_inc(&self->ends);
}

static void wind_up_work(struct rig *rig)
{
	for (int i = 0; i < PROBES; i++)
		twq_cancel_work_sync(item(rig, i));
	for (int q = 0; q < QUEUES; q++)
		twq_destroy_workqueue(queue(rig, q));
}

static void make_items(struct rig *rig)
{
	scratch(rig, sizeof(struct work_rig));
	for (int i = 0; i < PROBES; i++) {
		works(rig)->item[i].probe = &rig->probe[i];
		TWQ_INIT_DELAYED_WORK(delayed_item(rig, i), work_probe_run);
	}
	rig->wind_up = wind_up_work;
}

static void add_queue(struct rig *rig, int q, struct twq_workqueue_struct *wq)
{
	CHECK(wq);
	if (!rig->scratch)
		make_items(rig);
	works(rig)->queue[q] = wq;
}

static void make_queue(struct rig *rig, unsigned int flags, int max_active)
{
	add_queue(rig, 0, twq_alloc_workqueue("test", flags, max_active));
}

static void make_ordered_queue(struct rig *rig)
{
	add_queue(rig, 0, twq_alloc_ordered_workqueue("test", 0));
}

static bool queue_item(struct rig *rig, int i)
{
	return twq_queue_work(queue(rig, 0), item(rig, i));
}

static bool delay_item(struct rig *rig, int i, unsigned long delay)
{
	return twq_queue_delayed_work(queue(rig, 0), delayed_item(rig, i), delay);
}

static bool mod_item(struct rig *rig, int i, unsigned long delay)
{
	return twq_mod_delayed_work(queue(rig, 0), delayed_item(rig, i), delay);
}

/* Returns once item @i is running, which it does until its gate opens. */
static void hold_item(struct rig *rig, int i)
{
	rig->probe[i].gated = true;
	CHECK(queue_item(rig, i));
	WAIT_FOR(runs(rig, i));
}

/* Every snapshot must add up. */
static const struct twq_workqueue_counts *queue_counts(struct rig *rig)
{
	struct twq_workqueue_counts *now = &works(rig)->counts;

	twq_workqueue_stats(queue(rig, 0), now);
	CHECK_EQ(now->delayed + now->waiting + now->active + now->completed + now->cancelled,
		 now->queued);
	return now;
}

static bool helper_has_ended(struct rig *rig, int index)
{
	return twq_task_state(&rig->helper[index].task) >= TWQ_TASK_DONE;
}

#endif
