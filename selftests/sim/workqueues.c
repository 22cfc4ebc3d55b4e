// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Random programs on workqueues, with a model of their own. A few lasting items are used by every
 * client at once. Others are on the heap, have one owner, and free themselves.
 */
#include <twq/workqueue.h>

#include "programs.h"

#define QUEUES 3
#define ITEMS 6
#define CLIENTS 3

/* What is done to a lasting item besides queueing it, which decides what can be checked. */
enum treatment {
	ONLY_QUEUED,
	DELAYED,
	MOVED, /* it is cancelled, and given new delays */
	MOVED_ANYWHERE, /* likewise, and on any queue */
	DISABLED, /* it is cancelled and disabled */
	TREATMENTS,
};

struct queue {
	struct twq_workqueue_struct *wq;
	unsigned int flags, most_active, bound;
	bool is_ordered;
	unsigned int running, bounded;
};

struct item {
	struct twq_delayed_work dwork;
	struct queue *queue;
	enum treatment treatment;
	unsigned int taken, cancelled, starts, ends;
	unsigned int silenced; /* by disables that have waited for it */
	uint64_t owed_since; /* a run that starts after this has been promised */
	uint64_t finished_start; /* when the last run that has ended began */
};

/* On the stack of whoever has made some loose items. */
struct batch {
	struct queue *queue;
	unsigned int made, started, ended;
};

struct loose_item {
	struct twq_delayed_work dwork;
	struct batch *batch;
	unsigned int number, hops;
	int64_t not_before;
	bool is_bounded;
};

/* A client's flush of a queue. */
struct flush {
	struct queue *queue;
	struct sim_thread *thread;
	unsigned int count; /* of those that have returned */
};

struct late_item {
	struct twq_work_struct work;
	struct flush *flush;
	unsigned int count;
};

static struct {
	struct queue queues[QUEUES];
	struct item items[ITEMS];
	struct flush flushes[CLIENTS];
	unsigned int queue_count, item_count, acts_left, acting;
	uint64_t clock;
	bool has_no_threads, is_freezing, is_frozen;
} world;

static void pause_for(int64_t duration)
{
	sim_step("a pause");
	sim_block(&sim.self, sim.now + duration);
}

static unsigned long any_delay(void)
{
	static const unsigned long delays[] = { 0, 1, 1, 2, 15, 3000 };

	return any_of(delays);
}

static struct queue *any_queue(void)
{
	return &world.queues[below(world.queue_count)];
}

/* The calls that may be made from any context. */
static void poke(struct item *item)
{
	struct twq_workqueue_struct *wq =
		(item->treatment == MOVED_ANYWHERE ? any_queue() : item->queue)->wq;
	bool was_atomic = sim.self->atomic, is_moved = item->treatment >= MOVED;
	uint64_t since = ++world.clock;
	bool result;

	sim.self->atomic |= sim.traits.kernel;
	if (is_moved && one_in(4)) {
		result = twq_cancel_work(&item->dwork.work);
		item->cancelled += result;
		result = false;
	} else if (is_moved && item->treatment != DISABLED && one_in(2)) {
		result = !twq_mod_delayed_work(wq, &item->dwork, any_delay());
	} else if (item->treatment != ONLY_QUEUED && one_in(2)) {
		result = twq_queue_delayed_work(wq, &item->dwork, any_delay());
	} else {
		result = twq_queue_work(wq, &item->dwork.work);
	}
	sim.self->atomic = was_atomic;
	item->taken += result;
	if (!is_moved)
		item->owed_since = max(item->owed_since, since);
}

static void begin_run(struct queue *queue)
{
	expect(++queue->running <= queue->most_active, "a queue runs more than max_active");
	expect(!world.is_frozen || !(queue->flags & TWQ_WQ_FREEZABLE), "a frozen queue runs");
	sim_step("a work function");
}

static void run_item(struct twq_work_struct *work)
{
	struct item *item = twq_from_work(item, work, dwork.work);
	bool stays = item->treatment != MOVED_ANYWHERE;
	uint64_t start = ++world.clock;

	sim_note("item %td starts", item - world.items);
	expect(item->starts++ == item->ends || !stays, "an item overlaps itself");
	expect(!item->silenced, "a disabled item starts");
	expect(sim.self->atomic || twq_current_work() == work, "the current item is another");
	if (stays)
		begin_run(item->queue);
	if (!sim.self->atomic && one_in(4))
		pause_for(one_in(4) ? 30 * TWQ_MSEC : 50 * TWQ_USEC);
	while (world.acts_left && one_in(2)) {
		world.acts_left--;
		world.acting++;
		poke(one_in(2) ? item : &world.items[below(world.item_count)]);
		world.acting--;
	}
	item->queue->running -= stays;
	item->ends++;
	item->finished_start = start;
	if (!sim.traits.kernel && !world.has_no_threads && one_in(30))
		sim_unwind();
}

static void run_loose_item(struct twq_work_struct *work)
{
	struct loose_item *loose = twq_from_work(loose, work, dwork.work);
	struct batch *batch = loose->batch;
	struct queue *queue = batch->queue;

	expect(sim.now >= loose->not_before, "a delay is cut short");
	expect(!queue->is_ordered || loose->number == batch->started,
	       "an ordered queue changes the order");
	batch->started++;
	queue->bounded -= loose->is_bounded;
	begin_run(queue);
	if (loose->hops--) {
		*loose = (struct loose_item){ .batch = batch,
					      .number = batch->made++,
					      .hops = loose->hops };
		TWQ_INIT_DELAYED_WORK(&loose->dwork, run_loose_item);
		queue->running--;
		expect(twq_queue_work(queue->wq, work), "a new item is pending");
	} else {
		sim_free(loose);
		queue->running--;
	}
	batch->ended++;
}

static struct loose_item *new_loose_item(struct batch *batch)
{
	struct loose_item *loose = sim_alloc(sizeof(*loose), 0);

	loose->batch = batch;
	loose->number = batch->made++;
	TWQ_INIT_DELAYED_WORK(&loose->dwork, run_loose_item);
	return loose;
}

static void flush_queue(struct flush *flush, struct queue *queue)
{
	struct item before[ITEMS];

	memcpy(before, world.items, sizeof(before));
	flush->queue = queue;
	twq_flush_workqueue(queue->wq);
	flush->queue = NULL;
	flush->count++;
	sim_unblock(flush);
	for (unsigned int i = 0; i < world.item_count; i++) {
		const struct item *item = &world.items[i];

		if (item->queue != queue || item->treatment == MOVED_ANYWHERE)
			continue;
		expect(item->ends >= before[i].starts, "a queue's flush passes a running item");
		expect(item->treatment != ONLY_QUEUED ||
			       item->finished_start >= before[i].owed_since,
		       "a queue's flush passes a waiting item");
	}
}

static void flush_item(struct item *item)
{
	struct item before = *item;
	bool ends_delay = one_in(2);

	if (ends_delay)
		twq_flush_delayed_work(&item->dwork);
	else
		twq_flush_work(&item->dwork.work);
	expect(item->treatment == MOVED_ANYWHERE || item->ends >= before.starts,
	       "a flush passes its running item");
	expect((item->treatment == DELAYED && !ends_delay) ||
		       item->finished_start >= before.owed_since,
	       "a flush passes its waiting item");
}

static void stop_item(struct item *item)
{
	struct twq_work_struct *work = &item->dwork.work;
	unsigned int starts = item->starts;
	bool disables = one_in(2), waits = !disables || one_in(2), was_pending;

	was_pending = !disables ? twq_cancel_work_sync(work) :
		      waits	? twq_disable_work_sync(work) :
				  twq_disable_work(work);
	item->cancelled += was_pending;
	expect(!waits || item->ends >= starts, "a synchronous cancel passes its running item");
	if (!disables)
		return;
	expect(!waits || item->ends == item->starts, "a disabled item still runs");
	item->silenced += waits;
	expect(!twq_queue_work(item->queue->wq, work), "a disabled item is queued");
	item->silenced -= waits;
	twq_enable_work(work);
}

static void send_burst(struct flush *flush, struct queue *queue)
{
	struct batch batch = { queue };

	for (unsigned int left = 1 + below(6); left; left--) {
		struct loose_item *loose = new_loose_item(&batch);

		loose->is_bounded = queue->bound && one_in(2);
		if (!loose->is_bounded) {
			expect(twq_queue_work(queue->wq, &loose->dwork.work),
			       "a new item is pending");
			continue;
		}
		expect(twq_queue_work_bounded(queue->wq, &loose->dwork.work, TWQ_FOREVER) == 1,
		       "a wait for room fails");
		queue->bounded++;
		/* An item gives up its room a moment before its function is called. */
		expect((int)queue->bounded <= (int)(queue->bound + queue->most_active),
		       "a queue takes more than its bound");
	}
	flush_queue(flush, queue);
	expect(batch.ended == batch.made, "a queue's flush passes an item that came before");
}

static void send_delayed(struct queue *queue)
{
	struct batch batch = { queue };
	struct loose_item *loose = new_loose_item(&batch);
	unsigned long delay = any_delay();

	loose->not_before = sim.now + (int64_t)delay * TWQ_MSEC;
	twq_queue_delayed_work(queue->wq, &loose->dwork, delay);
	for (int64_t pause = TWQ_MSEC; !batch.ended; pause = min(2 * pause, 100 * TWQ_MSEC))
		pause_for(pause);
}

/* A flush that waited for this would never return. */
static void run_late_item(struct twq_work_struct *work)
{
	struct late_item *late = twq_from_work(late, work, work);

	while (late->flush->count == late->count)
		sim_block(late->flush, TWQ_FOREVER);
	sim_free(late);
}

static void send_late_item(struct flush *flush)
{
	struct late_item *late;

	if (!flush->queue || !(sim.parked & BIT(flush->thread->id)) || world.has_no_threads ||
	    (flush->queue->flags & (TWQ_WQ_BH | TWQ_WQ_MEM_RECLAIM)))
		return;
	late = sim_alloc(sizeof(*late), 0);
	late->flush = flush;
	late->count = flush->count;
	TWQ_INIT_WORK(&late->work, run_late_item);
	twq_queue_work(flush->queue->wq, &late->work);
}

/* As the freezer does, it gives up on items that will not return. */
static void suspend(void)
{
	if (world.is_freezing)
		return;
	world.is_freezing = true;
	for (int tries = 0; tries < 5 && !world.is_frozen; tries++) {
		world.is_frozen = shell_freeze_workqueues(true);
		pause_for(2 * TWQ_MSEC);
	}
	world.is_frozen = false;
	shell_freeze_workqueues(false);
	world.is_freezing = false;
}

static void use_workqueues(void *flush)
{
	((struct flush *)flush)->thread = sim.self;
	for (unsigned int left = 2 + below(10); left; left--) {
		struct item *item = &world.items[below(world.item_count)];
		unsigned int choice = below(16);

		if (choice < 7)
			poke(item);
		else if (choice == 7)
			flush_item(item);
		else if (choice == 8)
			flush_queue(flush, any_queue());
		else if (choice < 11)
			send_burst(flush, any_queue());
		else if (choice == 11)
			send_delayed(any_queue());
		else if (choice == 12 && sim.traits.kernel)
			suspend();
		else if (item->treatment == DISABLED)
			stop_item(item);
		else
			send_late_item(&world.flushes[below(CLIENTS)]);
	}
}

static void make_queue(struct queue *queue)
{
	static const unsigned int kinds[] = {
		0, TWQ_WQ_UNBOUND, TWQ_WQ_UNBOUND, TWQ_WQ_HIGHPRI, TWQ_WQ_FREEZABLE, TWQ_WQ_BH,
	};
	static const int limits[] = { 1, 2, 3, 16 };
	int limit = any_of(limits);

	queue->flags = kinds[below(ARRAY_SIZE(kinds) - world.has_no_threads)];
	if (queue->flags == TWQ_WQ_BH) {
		limit = 0;
	} else {
		queue->flags |= world.has_no_threads || one_in(4) ? TWQ_WQ_MEM_RECLAIM : 0;
		queue->is_ordered = one_in(3);
	}
	queue->most_active = queue->is_ordered ? 1 : max(limit, 1);
	if (!queue->is_ordered && !(queue->flags & TWQ_WQ_UNBOUND))
		queue->most_active *= (sim.traits.cpus + 3) / 4;
	while (!queue->wq)
		queue->wq = queue->is_ordered ? twq_alloc_ordered_workqueue("q", queue->flags) :
						twq_alloc_workqueue("q", queue->flags, limit);
	queue->bound = below(3);
	twq_workqueue_set_bound(queue->wq, queue->bound);
}

static void destroy_queue(struct queue *queue)
{
	struct batch batch = { queue };
	struct loose_item *chain = new_loose_item(&batch);

	chain->hops = below(4);
	twq_queue_work(queue->wq, &chain->dwork.work);
	if (one_in(2)) {
		struct twq_workqueue_counts counts;

		twq_drain_workqueue(queue->wq);
		twq_workqueue_stats(queue->wq, &counts);
		expect(counts.queued == counts.completed + counts.cancelled && !counts.active &&
			       !counts.waiting && !counts.delayed,
		       "a drained queue's counters do not add up");
	}
	twq_destroy_workqueue(queue->wq);
	expect(batch.ended == batch.made, "a destroy cuts a chain");
}

static bool always(void)
{
	return true;
}

static void workqueue_main(void *arg)
{
	const struct sim_chooser *chooser = sim_chooser;
	struct sim_chooser starved = { chooser->preempt, chooser->successor, always };
	struct sim_thread *clients[CLIENTS] = {};

	while (sim.traits.kernel && shell_start_workqueues())
		;
	for (unsigned int i = 0; i < world.queue_count; i++)
		make_queue(&world.queues[i]);
	for (unsigned int i = 0; i < world.item_count; i++) {
		world.items[i].queue = any_queue();
		world.items[i].treatment = below(TREATMENTS);
		TWQ_INIT_DELAYED_WORK(&world.items[i].dwork, run_item);
	}
	if (world.has_no_threads)
		sim_chooser = &starved;
	for (unsigned int i = 1 + below(CLIENTS); i < CLIENTS; i++)
		clients[i] = sim_spawn("client", use_workqueues, &world.flushes[i]);
	use_workqueues(&world.flushes[0]);
	for (unsigned int i = 0; i < CLIENTS; i++) {
		if (clients[i])
			sim_join(clients[i]);
	}
	world.acts_left = 0;
	while (world.acting)
		pause_for(TWQ_MSEC);
	for (unsigned int i = 0; i < world.item_count; i++)
		twq_flush_delayed_work(&world.items[i].dwork);
	for (unsigned int i = 0; i < world.queue_count; i++)
		destroy_queue(&world.queues[i]);
	for (struct item *item = world.items; item < world.items + world.item_count; item++)
		expect(item->taken == item->ends + item->cancelled,
		       "item %td was taken %u times, ran %u and was cancelled %u",
		       item - world.items, item->taken, item->ends, item->cancelled);
	sim_chooser = chooser;
	shell_end_workqueues();
}

void run_workqueue_program(uint64_t seed)
{
	static const unsigned int cpus[] = { 1, 2, 5, 5, 9 };
	struct sim_traits traits = { .inline_depth = 4 };

	chance_begin(seed, seed % 4 == 3);
	traits.kernel = one_in(2);
	traits.cpus = any_of(cpus);
	traits.other_cpus = traits.cpus > 1;
	traits.tick = one_in(2) ? 20 : 500;
	memset(&world, 0, sizeof(world));
	world.queue_count = 1 + below(QUEUES);
	world.item_count = 1 + below(ITEMS);
	world.acts_left = below(12);
	world.has_no_threads = one_in(8);
	jobs_reset();
	sim_run(&traits, workqueue_main, NULL);
	shell_reset();
}
