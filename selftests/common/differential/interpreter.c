// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Makes the calls of a workqueue program. It is written in Linux's names and built three ways: as
 * it is, for Linux's own workqueue; through the converter, for twq.ko; and with TWQ_LINUX_NAMES,
 * for libtwq. An item's function holds its worker and makes calls until it is told to finish.
 */
#include "differential/step.h"
#ifdef __KERNEL__
#include "differential/shell_kernel.h"
#else
#include "differential/shell_user.h"
#endif

struct actor {
	struct completion told;
	struct step step;
	atomic_t result;
};

struct item {
	unsigned int index;
	struct work_struct plain;
	struct delayed_work delayed;
};

static struct actor actors[ACTORS];
static struct thread threads[THREADS];
static struct item *items[ITEMS];
static struct workqueue_struct *queues[QUEUES];
static atomic_t running[ITEMS], starts[ITEMS];
static atomic_t under_way; /* a program is; otherwise no actor waits to be told */

static void run_plain(struct work_struct *work);
static void run_delayed(struct work_struct *work);

static struct item *create_item(unsigned int index)
{
	struct item *item = allocate(sizeof(*item));

	item->index = index;
	INIT_WORK(&item->plain, run_plain);
	INIT_DELAYED_WORK(&item->delayed, run_delayed);
	return item;
}

static struct work_struct *work_of(struct item *item)
{
	return item->index < FIRST_DELAYED ? &item->plain : &item->delayed.work;
}

static struct workqueue_struct *create_queue(const struct step *step)
{
	switch (step->call) {
	case CALL_alloc_percpu:
		return alloc_workqueue("percpu%u", 0, step->number, step->queue);
	case CALL_alloc_unbound:
		return alloc_workqueue("unbound", WQ_UNBOUND, step->number);
	case CALL_alloc_highpri:
		return alloc_workqueue("highpri", WQ_HIGHPRI | WQ_FREEZABLE, step->number);
	case CALL_alloc_ordered_workqueue:
		return alloc_ordered_workqueue("ordered", 0);
	default:
		return create_singlethread_workqueue("single");
	}
}

/* Returns the call's result, or a negative number if it has none. */
static int make_call(const struct step *step)
{
	struct workqueue_struct *queue = queues[step->queue];
	struct item *item = items[step->item];
	struct work_struct *work = work_of(item);
	struct delayed_work *delayed = &item->delayed;

	switch (step->call) {
	case CALL_queue_work:
		return queue_work(queue, work);
	case CALL_queue_delayed_work:
		return queue_delayed_work(queue, delayed, msecs_to_jiffies(step->number));
	case CALL_mod_delayed_work:
		return mod_delayed_work(queue, delayed, msecs_to_jiffies(step->number));
	case CALL_cancel_work:
		return cancel_work(work);
	case CALL_cancel_delayed_work:
		return cancel_delayed_work(delayed);
	case CALL_disable_work:
		return disable_work(work);
	case CALL_disable_delayed_work:
		return disable_delayed_work(delayed);
	case CALL_enable_work:
		return enable_work(work);
	case CALL_enable_delayed_work:
		return enable_delayed_work(delayed);
	case CALL_work_busy:
		return work_busy(work);
	case CALL_current_work:
		return current_work() == work;
	case CALL_flush_work:
		return flush_work(work);
	case CALL_flush_delayed_work:
		return flush_delayed_work(delayed);
	case CALL_cancel_work_sync:
		return cancel_work_sync(work);
	case CALL_cancel_delayed_work_sync:
		return cancel_delayed_work_sync(delayed);
	case CALL_disable_work_sync:
		return disable_work_sync(work);
	case CALL_disable_delayed_work_sync:
		return disable_delayed_work_sync(delayed);
	case CALL_flush_workqueue:
		flush_workqueue(queue);
		return -1;
	case CALL_drain_workqueue:
		drain_workqueue(queue);
		return -1;
	case CALL_destroy_workqueue:
		destroy_workqueue(queue);
		queues[step->queue] = NULL;
		return -1;
	case CALL_workqueue_set_max_active:
		workqueue_set_max_active(queue, step->number);
		return -1;
	case CALL_free_and_finish:
		/* The new item comes first, so that it has another address. */
		items[step->item] = create_item(step->item);
		release(item);
		return -1;
	case CALL_finish:
		return -1;
	default:
		queues[step->queue] = create_queue(step);
		return !!queues[step->queue];
	}
}

static void act(void *arg)
{
	struct actor *actor = arg;
	int result = make_call(&actor->step);

	atomic_set(&actor->result, result < 0 ? NO_RESULT : '0' + result);
}

static void serve(void *arg)
{
	struct actor *actor = arg;

	while (atomic_read(&under_way)) {
		wait_for_completion(&actor->told);
		if (!atomic_read(&under_way))
			return;
		act(actor);
		if (actor->step.call == CALL_finish || actor->step.call == CALL_free_and_finish)
			return;
	}
}

static void run_item(unsigned int index)
{
	atomic_inc(&starts[index]);
	atomic_inc(&running[index]);
	serve(&actors[FIRST_ITEM + index]);
	atomic_dec(&running[index]);
}

static void run_plain(struct work_struct *work)
{
	run_item(container_of(work, struct item, plain)->index);
}

static void run_delayed(struct work_struct *work)
{
	run_item(container_of(to_delayed_work(work), struct item, delayed)->index);
}

static struct completion delay_passed;

static void note_delay_passed(struct work_struct *work __always_unused)
{
	complete(&delay_passed);
}

static DECLARE_DELAYED_WORK(later, note_delay_passed);

/* An item that has joined a full queue looks like one that is still delayed, so a later one tells. */
static void let_short_delay_pass(void)
{
	init_completion(&delay_passed);
	schedule_delayed_work(&later, msecs_to_jiffies(SHORT_DELAY) + 1);
	wait_for_completion(&delay_passed);
	flush_delayed_work(&later);
}

static void begin_program(void)
{
	queues[SYSTEM_QUEUE] = system_long_wq;
	for (int i = 0; i < ITEMS; i++) {
		items[i] = create_item(i);
		atomic_set(&starts[i], 0);
	}
	for (int i = 0; i < ACTORS; i++) {
		init_completion(&actors[i].told);
		atomic_set(&actors[i].result, NO_RESULT);
	}
	atomic_set(&under_way, true);
	for (int i = 0; i < THREADS; i++)
		create_thread(&threads[i], serve, &actors[i]);
}

static void end_program(void)
{
	atomic_set(&under_way, false);
	for (int i = 0; i < ACTORS; i++)
		complete(&actors[i].told);
	for (int i = 0; i < THREADS; i++)
		join_thread(&threads[i]);
	for (int i = 0; i < ITEMS; i++) {
		cancel_work_sync(&items[i]->plain);
		cancel_delayed_work_sync(&items[i]->delayed);
		release(items[i]);
	}
	for (int i = SYSTEM_QUEUE + 1; i < QUEUES; i++) {
		if (queues[i])
			destroy_workqueue(queues[i]);
		queues[i] = NULL;
	}
}

static void tell(const struct step *step)
{
	struct actor *actor = &actors[step->actor];

	actor->step = *step;
	atomic_set(&actor->result, BLOCKED);
	if (step->actor == INTERRUPT)
		call_in_interrupt(act, actor);
	else
		complete(&actor->told);
}

static void observe(struct state *state)
{
	memset(state, 0, sizeof(*state));
	for (int i = 0; i < ACTORS; i++)
		state->results[i] = atomic_read(&actors[i].result);
	for (int i = 0; i < ITEMS; i++) {
		state->pending[i] = '0' + !!work_pending(work_of(items[i]));
		state->running[i] = '0' + atomic_read(&running[i]);
		state->starts[i] = '0' + atomic_read(&starts[i]) % 10;
	}
}

/* If nobody is awake at two looks and nobody ran in between, then all were asleep at once. */
static void wait_until_all_sleep(void)
{
	for (;;) {
		long long before = switches_if_all_sleep();

		if (before >= 0 && before == switches_if_all_sleep())
			return;
		pause_briefly();
	}
}

int take_step(struct step *step)
{
	if (step->actor >= ACTORS || step->call >= CALL_COUNT || step->item >= ITEMS ||
	    step->queue >= QUEUES || atomic_read(&under_way) == (step->call == CALL_begin_program))
		return -EINVAL;
	if (step->call == CALL_end_program) {
		end_program();
		return 0;
	}
	if (step->call == CALL_begin_program)
		begin_program();
	else if (step->call != CALL_look)
		tell(step);
	wait_until_all_sleep();
	if ((step->call == CALL_queue_delayed_work || step->call == CALL_mod_delayed_work) &&
	    step->number == SHORT_DELAY) {
		let_short_delay_pass();
		wait_until_all_sleep();
	}
	observe(&step->state);
	return 0;
}
