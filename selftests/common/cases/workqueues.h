/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Workqueues. */
#include "work_rig.h"

static TWQ_DECLARE_DELAYED_WORK(static_item, NULL);
static atomic_t static_runs;

static void count_static_run(struct twq_work_struct *work)
{
	if (twq_current_work() == work && !twq_work_pending(work) && !twq_current_pool())
		atomic_inc(&static_runs);
}

static TWQ_DECLARE_WORK(other_static_item, count_static_run);

static void shared_queues_need_no_set_up(struct rig *rig)
{
	struct twq_workqueue_struct *shared[] = {
		twq_system_highpri_wq,	       twq_system_long_wq,
		twq_system_unbound_wq,	       twq_system_freezable_wq,
		twq_system_power_efficient_wq, twq_system_freezable_power_efficient_wq,
	};
	struct twq_work_struct on_stack;

	atomic_set(&static_runs, 0);
	static_item.work.func = count_static_run;
	CHECK(twq_schedule_work(&other_static_item));
	CHECK(twq_schedule_delayed_work(&static_item, 1));
	WAIT_FOR(atomic_read(&static_runs) == 2);
	twq_flush_scheduled_work();
	TWQ_INIT_WORK_ONSTACK(&on_stack, count_static_run);
	for (size_t i = 0; i < ARRAY_SIZE(shared); i++) {
		CHECK(twq_queue_work(shared[i], &on_stack));
		twq_flush_work(&on_stack);
		CHECK_EQ(atomic_read(&static_runs), 3 + i);
	}
	twq_destroy_work_on_stack(&on_stack);
	CHECK(!twq_current_work());
}

static void queueing_and_cancelling_say_whether_it_was_pending(struct rig *rig)
{
	make_ordered_queue(rig);
	CHECK(!twq_cancel_work(item(rig, 1)) && !twq_cancel_work_sync(item(rig, 1)));
	CHECK(!twq_flush_work(item(rig, 1)));
	hold_item(rig, 0);
	CHECK_EQ(twq_work_busy(item(rig, 0)), TWQ_WORK_BUSY_RUNNING);
	CHECK(!twq_work_pending(item(rig, 0)) && !twq_cancel_work(item(rig, 0)));
	for (int i = 0; i < 4; i++) {
		CHECK(queue_item(rig, i));
		CHECK(!queue_item(rig, i) && !delay_item(rig, i, 1));
		CHECK(twq_work_pending(item(rig, i)));
	}
	CHECK_EQ(twq_work_busy(item(rig, 0)), TWQ_WORK_BUSY_RUNNING | TWQ_WORK_BUSY_PENDING);
	CHECK(twq_cancel_work(item(rig, 0)) && twq_cancel_work_sync(item(rig, 2)));
	CHECK_EQ(twq_work_busy(item(rig, 2)), 0);
	CHECK_EQ(queue_counts(rig)->waiting, 2);
	open_gate(rig, 0);
	twq_flush_workqueue(queue(rig, 0));
	CHECK(runs(rig, 0) == 1 && runs(rig, 1) == 1 && !runs(rig, 2) && runs(rig, 3) == 1);
	CHECK_EQ(queue_counts(rig)->completed, 3);
	CHECK_EQ(queue_counts(rig)->cancelled, 2);
}

static void an_ordered_queue_keeps_order(struct rig *rig)
{
	make_ordered_queue(rig);
	hold_item(rig, 0);
	for (int i = 1; i < PROBES; i++)
		CHECK(queue_item(rig, i));
	CHECK_EQ(queue_counts(rig)->active, 1);
	open_gate(rig, 0);
	twq_flush_workqueue(queue(rig, 0));
	for (int i = 0; i < PROBES; i++)
		CHECK_EQ(rig->probe[i].turn, i + 1);
}

static void max_active_limits_a_queue_and_can_change(struct rig *rig)
{
	make_queue(rig, TWQ_WQ_UNBOUND, 2);
	for (int i = 0; i < 12; i++) {
		rig->probe[i].gated = true;
		CHECK(queue_item(rig, i));
	}
	WAIT_FOR(atomic_read(&rig->turns) == 2);
	CHECK_EQ(queue_counts(rig)->waiting, 10);
	/* They sleep, so there must be more workers than CPUs. */
	twq_workqueue_set_max_active(queue(rig, 0), 10);
	WAIT_FOR(atomic_read(&rig->turns) == 10);
	twq_workqueue_set_max_active(queue(rig, 0), 1);
	for (int i = 0; i < 9; i++)
		open_gate(rig, i);
	WAIT_FOR(queue_counts(rig)->completed == 9);
	CHECK_EQ(queue_counts(rig)->active, 1);
	CHECK_EQ(queue_counts(rig)->waiting, 2);
}

static long helper_keeps_queueing(struct rig *rig, int index)
{
	long queued = 0;

	for (int i = rounds(50000, 300); i; i--) {
		queued += i % 3 ? queue_item(rig, 0) : !mod_item(rig, 0, i % 2);
		queued -= i % 7 == index && twq_cancel_work(item(rig, 0));
	}
	return queued;
}

static void an_item_never_overlaps_itself_and_runs_as_often_as_queued(struct rig *rig)
{
	long queued = 0;

	make_queue(rig, TWQ_WQ_UNBOUND, 0);
	hold_item(rig, 1);
	CHECK(queue_item(rig, 1));
	CHECK(queue_item(rig, 2));
	WAIT_FOR(ends(rig, 2));
	CHECK_EQ(runs(rig, 1), 1);
	open_gate(rig, 1);
	twq_flush_work(item(rig, 1));
	CHECK_EQ(ends(rig, 1), 2);

	for (int i = 0; i < 3; i++)
		start_helper(rig, i, helper_keeps_queueing);
	for (int i = 0; i < 3; i++)
		queued += join_helper(rig, i);
	twq_flush_delayed_work(delayed_item(rig, 0));
	CHECK_EQ(ends(rig, 0), queued);
	CHECK_EQ(atomic_read(&works(rig)->item[0].overlaps), 0);
}

struct loose_item {
	struct twq_work_struct work;
	struct rig *rig;
};

static void free_own_item(struct twq_work_struct *work)
{
	struct loose_item *self = twq_from_work(self, work, work);

	atomic_inc(&self->rig->count[0]);
	test_free(self);
}

static void reuse_own_item(struct twq_work_struct *work)
{
	struct loose_item *self = twq_from_work(self, work, work);

	TWQ_INIT_WORK(work, free_own_item);
	twq_queue_work(queue(self->rig, 1), work);
}

static void a_function_may_reuse_or_free_its_item(struct rig *rig)
{
	make_queue(rig, 0, 0);
	add_queue(rig, 1, twq_create_singlethread_workqueue("second"));
	for (int i = 0; i < PROBES; i++) {
		struct loose_item *each = test_alloc(sizeof(*each));

		CHECK(each);
		each->rig = rig;
		TWQ_INIT_WORK(&each->work, reuse_own_item);
		CHECK(twq_queue_work(queue(rig, 0), &each->work));
	}
	twq_flush_workqueue(queue(rig, 0));
	twq_flush_workqueue(queue(rig, 1));
	CHECK_EQ(atomic_read(&rig->count[0]), PROBES);
}

static void delay_self(struct work_probe *self)
{
	struct rig *rig = self->probe->rig;

	if (atomic_read(&self->probe->runs) < 5)
		twq_queue_delayed_work(queue(rig, 0), &self->dwork, 1);
}

static void delayed_work_waits_and_can_be_moved(struct rig *rig)
{
	unsigned long since = twq_jiffies;

	make_queue(rig, 0, 0);
	CHECK(delay_item(rig, 0, twq_msecs_to_jiffies(20)));
	WAIT_FOR(runs(rig, 0));
	CHECK(twq_jiffies - since > twq_msecs_to_jiffies(20));

	CHECK(!mod_item(rig, 1, AN_HOUR));
	CHECK(twq_delayed_work_pending(delayed_item(rig, 1)));
	CHECK(!queue_item(rig, 1) && !delay_item(rig, 1, 0) && !twq_flush_work(item(rig, 1)));
	CHECK(mod_item(rig, 1, ~0UL / 2));
	twq_drain_workqueue(queue(rig, 0));
	CHECK_EQ(queue_counts(rig)->delayed, 1);
	CHECK(mod_item(rig, 1, 1));
	WAIT_FOR(runs(rig, 1));

	CHECK(delay_item(rig, 2, AN_HOUR) && twq_flush_delayed_work(delayed_item(rig, 2)));
	CHECK_EQ(ends(rig, 2), 1);
	CHECK(delay_item(rig, 2, AN_HOUR) && twq_cancel_delayed_work(delayed_item(rig, 2)));
	CHECK(!twq_flush_delayed_work(delayed_item(rig, 2)));
	/* As when a driver subtracts jiffies from a time that has passed. */
	CHECK(delay_item(rig, 2, -5UL));
	WAIT_FOR(runs(rig, 2) == 2);
}

static void delayed_work_can_be_armed_while_it_runs(struct rig *rig)
{
	make_queue(rig, 0, 0);
	works(rig)->item[1].then = delay_self;
	CHECK(delay_item(rig, 1, 0));
	WAIT_FOR(ends(rig, 1) == 5);

	hold_item(rig, 0);
	CHECK(delay_item(rig, 0, AN_HOUR) && mod_item(rig, 0, 1));
	WAIT_FOR(!queue_counts(rig)->delayed);
	CHECK_EQ(runs(rig, 0), 1);
	open_gate(rig, 0);
	WAIT_FOR(ends(rig, 0) == 2);
	CHECK_EQ(atomic_read(&works(rig)->item[0].overlaps), 0);
}

static void a_pending_item_can_move_to_another_kind_of_queue(struct rig *rig)
{
	make_ordered_queue(rig);
	add_queue(rig, 1, twq_alloc_workqueue("other", TWQ_WQ_HIGHPRI, 0));
	hold_item(rig, 0);
	CHECK(queue_item(rig, 1) && delay_item(rig, 2, AN_HOUR));
	CHECK(twq_mod_delayed_work(queue(rig, 1), delayed_item(rig, 1), 0));
	CHECK(twq_mod_delayed_work(queue(rig, 1), delayed_item(rig, 2), 1));
	WAIT_FOR(ends(rig, 1) && ends(rig, 2));
	CHECK_EQ(queue_counts(rig)->cancelled, 2);
	/* The item outlives the queue that it last ran on. */
	twq_destroy_workqueue(queue(rig, 1));
	works(rig)->queue[1] = NULL;
	CHECK(!twq_flush_work(item(rig, 1)) && queue_item(rig, 1));
}

static long helper_keeps_moving(struct rig *rig, int index __always_unused)
{
	for (int i = rounds(200000, 300); i; i--)
		mod_item(rig, 0, AN_HOUR + i);
	return 0;
}

static void a_new_delay_leaves_an_item_pending_throughout(struct rig *rig)
{
	make_queue(rig, 0, 0);
	CHECK(delay_item(rig, 0, twq_msecs_to_jiffies(-1)));
	start_helper(rig, 0, helper_keeps_moving);
	while (!helper_has_ended(rig, 0)) {
		CHECK(twq_work_pending(item(rig, 0)));
		if (IN_KERNEL)
			stay_runnable();
	}
	CHECK(!runs(rig, 0));
}

static void queue_self(struct work_probe *self)
{
	struct rig *rig = self->probe->rig;

	if (!atomic_read(&rig->quit))
		twq_queue_work(queue(rig, 0), &self->dwork.work);
}

static long helper_flushes_queue(struct rig *rig, int index __always_unused)
{
	twq_flush_workqueue(queue(rig, 0));
	return ends(rig, 0);
}

static void a_flush_waits_only_for_what_came_before(struct rig *rig)
{
	make_queue(rig, TWQ_WQ_UNBOUND, 0);
	works(rig)->item[1].then = queue_self;
	CHECK(queue_item(rig, 1));
	for (int i = 0; i < 20; i++) {
		int before = runs(rig, 1);

		twq_flush_work(item(rig, 1));
		CHECK(ends(rig, 1) >= before);
		before = runs(rig, 1);
		twq_flush_workqueue(queue(rig, 0));
		CHECK(ends(rig, 1) >= before);
	}
	hold_item(rig, 0);
	start_helper(rig, 0, helper_flushes_queue);
	for (int later = ends(rig, 1) + 100; ends(rig, 1) < later; pause_us(50))
		CHECK(!helper_has_ended(rig, 0));
	open_gate(rig, 0);
	CHECK_EQ(join_helper(rig, 0), 1);
}

static long helper_cancels_item(struct rig *rig, int index)
{
	twq_cancel_work_sync(item(rig, index));
	return ends(rig, index);
}

static void a_sync_cancel_waits_and_stops_an_item_that_queues_itself(struct rig *rig)
{
	make_queue(rig, 0, 0);
	works(rig)->item[0].then = queue_self;
	hold_item(rig, 0);
	CHECK(queue_item(rig, 0));
	start_helper(rig, 0, helper_cancels_item);
	WAIT_FOR(!twq_work_pending(item(rig, 0)));
	CHECK(!queue_item(rig, 0) && !helper_has_ended(rig, 0));
	open_gate(rig, 0);
	CHECK_EQ(join_helper(rig, 0), 1);
	CHECK_EQ(twq_work_busy(item(rig, 0)), 0);
	CHECK(queue_item(rig, 0));
}

static void cancel_first_task(struct work_probe *self)
{
	self->probe->seen = twq_task_cancel_sync(task(self->probe->rig, 0));
}

static void an_item_can_wait_for_a_tasks_callback(struct rig *rig)
{
	make_pool(rig, "");
	make_queue(rig, 0, 0);
	task(rig, 0)->done = hold_the_callback;
	CHECK_EQ(submit(rig, 0), 0);
	WAIT_FOR(atomic_read(&rig->probe[0].dones));
	works(rig)->item[1].then = cancel_first_task;
	CHECK(queue_item(rig, 1));
	twq_shutdown(rig->pool);
	/* It is -ESHUTDOWN until the cancel has begun. */
	WAIT_FOR(submit(rig, 0) == -EBUSY);
	CHECK(!ends(rig, 1));
	open_gate(rig, 0);
	WAIT_FOR(ends(rig, 1));
	CHECK_EQ(rig->probe[1].seen, 0);
}

static void a_disabled_item_cannot_be_queued(struct rig *rig)
{
	make_queue(rig, 0, 0);
	CHECK(!twq_disable_work(item(rig, 1)) && !queue_item(rig, 1));
	CHECK(delay_item(rig, 0, AN_HOUR));
	CHECK(twq_disable_delayed_work(delayed_item(rig, 0)));
	CHECK(!twq_disable_delayed_work_sync(delayed_item(rig, 0)));
	CHECK(!queue_item(rig, 0) && !delay_item(rig, 0, 1) && !mod_item(rig, 0, 0));
	CHECK(!twq_work_pending(item(rig, 0)) && !twq_cancel_work_sync(item(rig, 0)));
	CHECK(!twq_enable_and_queue_work(queue(rig, 0), item(rig, 0)));
	CHECK_EQ(queue_counts(rig)->queued, 1);
	CHECK(twq_enable_and_queue_work(queue(rig, 0), item(rig, 0)));
	WAIT_FOR(ends(rig, 0));
}

static void queue_next(struct work_probe *self)
{
	twq_queue_work(queue(self->probe->rig, 0), &self[1].dwork.work);
}

static void drain_and_destroy_let_chains_finish(struct rig *rig)
{
	make_queue(rig, TWQ_WQ_MEM_RECLAIM, 0);
	for (int i = 0; i < PROBES - 1; i++)
		works(rig)->item[i].then = queue_next;
	CHECK(queue_item(rig, 0));
	twq_drain_workqueue(queue(rig, 0));
	CHECK_EQ(ends(rig, PROBES - 1), 1);
	CHECK(queue_item(rig, 0));
	twq_destroy_workqueue(queue(rig, 0));
	works(rig)->queue[0] = NULL;
	CHECK_EQ(ends(rig, PROBES - 1), 2);
}

static long helper_drains(struct rig *rig, int index __always_unused)
{
	twq_drain_workqueue(queue(rig, 0));
	return ends(rig, 1);
}

static void a_drain_waits_for_an_item_that_falls_due_meanwhile(struct rig *rig)
{
	make_queue(rig, 0, 0);
	hold_item(rig, 0);
	rig->probe[1].gated = true;
	CHECK(delay_item(rig, 1, twq_msecs_to_jiffies(20)));
	start_helper(rig, 0, helper_drains);
	WAIT_FOR(runs(rig, 1));
	open_gate(rig, 0);
	CHECK_EQ(twq_task_wait(&rig->helper[0].task, 20 * TWQ_MSEC), -ETIMEDOUT);
	open_gate(rig, 1);
	CHECK_EQ(join_helper(rig, 0), 1);
}

static void flush_self(struct work_probe *self)
{
	struct rig *rig = self->probe->rig;

	self->probe->seen = twq_flush_work(&self->dwork.work) + 1;
	twq_cancel_work_sync(&self->dwork.work);
	queue_item(rig, 2);
	self->probe->seen += twq_flush_work(item(rig, 2));
	twq_flush_workqueue(queue(rig, 0));
	twq_destroy_workqueue(queue(rig, 0));
}

static void mistakes_are_refused_and_change_nothing(struct rig *rig)
{
	struct twq_work_struct zeroed = {};

	CHECK(!twq_alloc_workqueue("bad", 1U << 20, 0));
	CHECK(!twq_alloc_workqueue("bad", TWQ_WQ_BH | TWQ_WQ_MEM_RECLAIM, 0));
	CHECK(!twq_alloc_ordered_workqueue("bad", TWQ_WQ_BH));
	make_ordered_queue(rig);
	twq_workqueue_set_max_active(queue(rig, 0), 5);
	CHECK_EQ(queue_counts(rig)->max_active, 1);
	CHECK(!twq_cancel_work_sync(&zeroed) && !twq_queue_work(queue(rig, 0), &zeroed));
	CHECK(!twq_queue_work(NULL, item(rig, 0)));
	twq_destroy_workqueue(twq_system_wq);
	CHECK(twq_schedule_delayed_work(delayed_item(rig, 0), AN_HOUR));
	CHECK(twq_enable_work(item(rig, 0)) && twq_cancel_work(item(rig, 0)));
	/* In the kernel these are lockdep's to report. */
	if (!IN_KERNEL) {
		works(rig)->item[0].then = flush_self;
		CHECK(queue_item(rig, 0));
		twq_drain_workqueue(queue(rig, 0));
		CHECK_EQ(rig->probe[0].seen, 1);
	}
	CHECK(delay_item(rig, 1, AN_HOUR));
	twq_destroy_workqueue(queue(rig, 0));
	works(rig)->queue[0] = NULL;
	CHECK(!twq_work_pending(item(rig, 1)));
}

static long helper_queues_bounded(struct rig *rig, int index)
{
	return twq_queue_work_bounded(queue(rig, 0), item(rig, index), TWQ_FOREVER);
}

static void overfill_own_bound(struct work_probe *self)
{
	struct rig *rig = self->probe->rig;

	rig->probe[1].seen = helper_queues_bounded(rig, 1);
	rig->probe[2].seen = helper_queues_bounded(rig, 2);
}

static void an_item_cannot_wait_for_ever_for_room_in_its_own_queue(struct rig *rig)
{
	make_ordered_queue(rig);
	twq_workqueue_set_bound(queue(rig, 0), 1);
	works(rig)->item[0].then = overfill_own_bound;
	CHECK(queue_item(rig, 0));
	WAIT_FOR(ends(rig, 1));
	CHECK_EQ(rig->probe[1].seen, 1);
	CHECK_EQ(rig->probe[2].seen, -EDEADLK);
	CHECK_EQ(queue_counts(rig)->rejected, 1);
}

static void a_bound_pushes_back(struct rig *rig)
{
	make_ordered_queue(rig);
	twq_workqueue_set_bound(queue(rig, 0), 2);
	hold_item(rig, 0);
	CHECK(helper_queues_bounded(rig, 1) == 1 && helper_queues_bounded(rig, 2) == 1);
	CHECK_EQ(helper_queues_bounded(rig, 2), 0);
	CHECK_EQ(twq_queue_work_bounded(queue(rig, 0), item(rig, 3), 0), -EAGAIN);
	CHECK_EQ(twq_queue_work_bounded(queue(rig, 0), item(rig, 3), TWQ_MSEC), -EAGAIN);
	CHECK(!twq_work_pending(item(rig, 3)) && queue_item(rig, 10));
	CHECK_EQ(queue_counts(rig)->rejected, 2);
	start_helper(rig, 3, helper_queues_bounded);
	CHECK(twq_cancel_work(item(rig, 1)));
	CHECK_EQ(join_helper(rig, 3), 1);
	start_helper(rig, 4, helper_queues_bounded);
	twq_workqueue_set_bound(queue(rig, 0), 3);
	CHECK_EQ(join_helper(rig, 4), 1);
	open_gate(rig, 0);
	for (int i = 11; i < PROBES; i++) {
		CHECK_EQ(helper_queues_bounded(rig, i), 1);
		CHECK_BETWEEN(queue_counts(rig)->waiting, 0, 4);
	}
}

/* A queue that is made takes the id of one that has gone, and an item knows its queue by that. */
static void a_delayed_item_finds_its_queue_among_many(struct rig *rig)
{
	for (int round = 0; round < 2; round++) {
		for (int q = 0; q < QUEUES; q += 1 + round)
			add_queue(rig, q, twq_alloc_ordered_workqueue("many", 0));
		for (int q = 0; !round && q < QUEUES; q += 2) {
			twq_destroy_workqueue(queue(rig, q));
			works(rig)->queue[q] = NULL;
		}
	}
	for (int q = 0; q < QUEUES; q++)
		CHECK(twq_queue_delayed_work(queue(rig, q), delayed_item(rig, q), AN_HOUR));
	for (int q = 0; q < QUEUES; q++) {
		CHECK(twq_cancel_work(item(rig, q)));
		twq_workqueue_stats(queue(rig, q), &works(rig)->counts);
		CHECK(works(rig)->counts.cancelled == 1 && !works(rig)->counts.delayed);
	}
}

static void count_twins(const struct twq_workqueue_counts *counts, void *count)
{
	if (!strcmp(counts->name, "twin 7/?: long enough to be cut"))
		atomic_inc((atomic_t *)count);
}

static void queues_share_names_and_workers(struct rig *rig)
{
	int threads = 0;

	for (int q = 0; q < QUEUES; q++)
		add_queue(rig, q,
			  twq_alloc_ordered_workqueue("twin %d/\n: %s", q < 3 ? TWQ_WQ_SYSFS : 0, 7,
						      "long enough to be cut short"));
	twq_workqueues_visit(count_twins, &rig->count[0]);
	CHECK_EQ(atomic_read(&rig->count[0]), QUEUES);
	for (int q = 0; q < QUEUES; q++) {
		int other = 0;

		CHECK(twq_queue_work(queue(rig, q), item(rig, q)));
		twq_flush_workqueue(queue(rig, q));
		while (rig->probe[other].thread != rig->probe[q].thread)
			other++;
		threads += other == q;
	}
	CHECK_BETWEEN(threads, 1, QUEUES / 2);
}

static void spin_until_quit(struct work_probe *self)
{
	while (!atomic_read(&self->probe->rig->quit))
		stay_runnable();
}

static void items_that_compute_keep_nobody_waiting_for_good(struct rig *rig)
{
	make_queue(rig, TWQ_WQ_CPU_INTENSIVE, 0);
	for (int i = 0; i < 5; i++) {
		works(rig)->item[i].then = spin_until_quit;
		CHECK(queue_item(rig, i));
	}
	CHECK(twq_schedule_work(item(rig, 5)));
	WAIT_FOR(atomic_read(&rig->turns) == 6);
	for (int i = 0; i < 5; i++)
		CHECK(rig->probe[i].thread != rig->probe[5].thread);
}

static void count_bh_run(struct twq_work_struct *work)
{
	struct work_probe *self = twq_from_work(self, work, dwork.work);

	if (atomic_inc_return(&self->ends) < 200)
		twq_queue_work(twq_system_bh_wq, work);
}

static void bh_queues_run_delay_and_flush(struct rig *rig)
{
	make_queue(rig, TWQ_WQ_BH | TWQ_WQ_HIGHPRI, 0);
	TWQ_INIT_WORK(item(rig, 0), count_bh_run);
	CHECK(twq_queue_delayed_work(twq_system_bh_wq, delayed_item(rig, 0), 1));
	for (int i = 1; i < PROBES; i++)
		CHECK(queue_item(rig, i));
	twq_flush_workqueue(queue(rig, 0));
	CHECK_EQ(queue_counts(rig)->completed, PROBES - 1);
	WAIT_FOR(ends(rig, 0) == 200);
}

/* clang-format off */
#define WORKQUEUES_CASES(CASE) \
	CASE(shared_queues_need_no_set_up) \
	CASE(queueing_and_cancelling_say_whether_it_was_pending) \
	CASE(an_ordered_queue_keeps_order) \
	CASE(max_active_limits_a_queue_and_can_change) \
	CASE(an_item_never_overlaps_itself_and_runs_as_often_as_queued) \
	CASE(a_function_may_reuse_or_free_its_item) \
	CASE(delayed_work_waits_and_can_be_moved) \
	CASE(delayed_work_can_be_armed_while_it_runs) \
	CASE(a_pending_item_can_move_to_another_kind_of_queue) \
	CASE(a_new_delay_leaves_an_item_pending_throughout) \
	CASE(a_flush_waits_only_for_what_came_before) \
	CASE(a_sync_cancel_waits_and_stops_an_item_that_queues_itself) \
	CASE(an_item_can_wait_for_a_tasks_callback) \
	CASE(a_disabled_item_cannot_be_queued) \
	CASE(drain_and_destroy_let_chains_finish) \
	CASE(a_drain_waits_for_an_item_that_falls_due_meanwhile) \
	CASE(mistakes_are_refused_and_change_nothing) \
	CASE(an_item_cannot_wait_for_ever_for_room_in_its_own_queue) \
	CASE(a_bound_pushes_back) \
	CASE(a_delayed_item_finds_its_queue_among_many) \
	CASE(queues_share_names_and_workers) \
	CASE(items_that_compute_keep_nobody_waiting_for_good) \
	CASE(bh_queues_run_delay_and_flush)
/* clang-format on */
