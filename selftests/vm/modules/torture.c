// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * twq_torture.ko: while it is loaded, threads and interrupts use one pool in every
 * way at once. Any fault is a WARN, which ends the guest. Unloading does the accounts.
 */
#include <linux/delay.h>
#include <linux/irq_work.h>
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/prandom.h>
#include <linux/timer.h>

#include <twq/kernel.h>

#include "torture/driver.h"

#define ITEMS 64
#define BATCH 3
#define PATIENCE (60 * TWQ_SEC)

/* A task that anyone may submit, once its last use has been checked. */
struct item {
	struct twq_task task;
	unsigned long lock; /* bit 0 covers @taken, and the right to submit */
	bool taken;
	atomic_t runs, callbacks;
};

struct mailbox {
	struct twq_task task;
	atomic_t posted, read, reading;
};

struct racer {
	struct task_struct *thread;
	struct rnd_state random;
};

static ulong seed;
module_param(seed, ulong, 0444);
MODULE_PARM_DESC(seed, "Of the random choices");

static bool race = true;
module_param(race, bool, 0444);
MODULE_PARM_DESC(race, "Use a pool, besides offering the witness job");

static atomic_t runs, interrupt_submits;
module_param_named(runs, runs.counter, uint, 0444);
MODULE_PARM_DESC(runs, "How many tasks have run");
module_param_named(interrupt_submits, interrupt_submits.counter, uint, 0444);
MODULE_PARM_DESC(interrupt_submits, "How many tasks the pool has taken from interrupts");

static struct twq_pool *pool;
static struct item items[ITEMS];
static struct racer racers[3];
static struct timer_list ticker;
static struct mailbox mailbox;
static atomic_t owed_executes;
static atomic64_t witness_cells[WITNESS_CELLS];

static unsigned int below(struct rnd_state *random, unsigned int limit)
{
	return prandom_u32_state(random) % limit;
}

static long run_item(void *arg)
{
	struct item *item = arg;

	atomic_inc(&runs);
	WARN(atomic_inc_return(&item->runs) != 1, "a task ran twice");
	return (item - items) % 7 ? 0 : -EDOM;
}

static void item_done(struct twq_task *task)
{
	atomic_inc_return(&container_of(task, struct item, task)->callbacks);
}

/* Needs the item's lock. If it is not in use, checks how that use went and returns true. */
static bool settle(struct item *item)
{
	bool ran = false;

	if (item->taken) {
		enum twq_task_status state;

		if (item->task.done && !atomic_read_acquire(&item->callbacks))
			return false;
		state = twq_task_state(&item->task);
		WARN(state == TWQ_TASK_NEW, "a task that was taken is new");
		if (state < TWQ_TASK_DONE)
			return false;
		ran = state == TWQ_TASK_DONE || state == TWQ_TASK_FAILED;
	}
	WARN(atomic_xchg(&item->runs, 0) != ran, "a task's state belies its runs");
	WARN(atomic_xchg(&item->callbacks, 0) != (item->taken && item->task.done),
	     "a task had a callback too many");
	item->taken = false;
	return true;
}

static struct item *claim(struct rnd_state *random)
{
	struct item *item = &items[below(random, ITEMS)];

	if (test_and_set_bit_lock(0, &item->lock))
		return NULL;
	if (settle(item)) {
		item->task.deadline_ns = below(random, 8) ? 0 : twq_clock() + TWQ_MSEC;
		return item;
	}
	clear_bit_unlock(0, &item->lock);
	return NULL;
}

/* -EBUSY comes of another thread's twq_task_cancel_sync(). */
static bool was_taken(int ret)
{
	WARN(ret < 0 && ret != -EAGAIN && ret != -ETIMEDOUT && ret != -EBUSY, "submit: %d", ret);
	return ret >= 0;
}

static void release(struct item *item, bool taken)
{
	item->taken = taken;
	clear_bit_unlock(0, &item->lock);
}

/* It lingers, so that kicks arrive when it has already looked. */
static long read_mailbox(void *arg)
{
	struct mailbox *box = arg;

	atomic_inc(&runs);
	WARN(atomic_xchg(&box->reading, 1), "kicked runs overlap");
	atomic_set(&box->read, atomic_read(&box->posted));
	usleep_range(200, 400);
	atomic_set_release(&box->reading, 0);
	return 0;
}

static void post(struct mailbox *box)
{
	atomic_inc(&box->posted);
	WARN_ON(twq_kick(pool, &box->task));
}

static void check_mailbox(struct mailbox *box)
{
	WARN(atomic_read(&box->read) != atomic_read(&box->posted), "a kick is lost");
}

static void act_in_interrupt(struct rnd_state *random)
{
	struct item *item = claim(random);

	if (item) {
		bool taken = was_taken(twq_submit_atomic(pool, &item->task));

		atomic_add(taken, &interrupt_submits);
		release(item, taken);
	}
	if (!below(random, 4))
		post(&mailbox);
}

static struct rnd_state hard_random, soft_random;

static void hard_interrupt(struct irq_work *work)
{
	act_in_interrupt(&hard_random);
}

static struct irq_work interrupt = IRQ_WORK_INIT_HARD(hard_interrupt);

/* A timer lands anywhere in a thread's code, and the hard interrupt in the midst of the soft one. */
static void tick(struct timer_list *timer)
{
	irq_work_queue(&interrupt);
	act_in_interrupt(&soft_random);
	mod_timer(timer, jiffies + msecs_to_jiffies(20));
}

static void submit_one(struct rnd_state *random)
{
	struct item *item = claim(random);
	int ret;

	if (!item)
		return;
	switch (below(random, 6)) {
	case 0:
		ret = twq_try_submit(pool, &item->task);
		break;
	case 1:
		ret = twq_submit_timed(pool, &item->task, TWQ_MSEC);
		break;
	case 2:
		ret = twq_schedule(pool, &item->task, below(random, 5 * TWQ_MSEC));
		break;
	case 3:
		local_irq_disable();
		ret = twq_submit_atomic(pool, &item->task);
		local_irq_enable();
		break;
	default:
		ret = twq_submit(pool, &item->task);
	}
	if (ret >= 0 && !item->task.done && !below(random, 4))
		WARN(twq_task_wait(&item->task, PATIENCE), "a task is stranded");
	release(item, was_taken(ret));
}

static void submit_batch(struct rnd_state *random)
{
	struct twq_task *tasks[BATCH];
	size_t count = 0, taken;
	struct item *item;

	while (count < BATCH && (item = claim(random)))
		tasks[count++] = &item->task;
	was_taken(twq_submit_batch(pool, tasks, count, &taken));
	for (size_t i = 0; i < count; i++)
		release(tasks[i]->arg, i < taken);
}

static void submit_group(struct rnd_state *random)
{
	struct twq_group group;
	struct item *item;

	twq_group_init(&group, pool, 0);
	for (int i = 0; i < BATCH && (item = claim(random)); i++)
		release(item, was_taken(twq_group_submit(&group, &item->task)));
	if (below(random, 2))
		WARN(twq_group_wait(&group, PATIENCE), "a group is stranded");
	twq_group_destroy(&group);
}

static long run_execute(void *unused)
{
	atomic_inc(&runs);
	atomic_dec(&owed_executes);
	return 0;
}

static void drop_execute(void *context, twq_fn fn, void *arg, enum twq_task_status why)
{
	atomic_dec(&owed_executes);
}

static void execute(struct rnd_state *random)
{
	atomic_add(was_taken(twq_execute(pool, run_execute, NULL)), &owed_executes);
}

static void disturb(struct rnd_state *random)
{
	struct twq_task *task = &items[below(random, ITEMS)].task;

	switch (below(random, 4)) {
	case 0:
		twq_task_cancel_sync(task);
		break;
	case 1:
		twq_task_request_stop(task);
		break;
	case 2:
		twq_task_reschedule(task, below(random, TWQ_MSEC));
		break;
	default:
		twq_task_cancel(task);
	}
}

/* Nobody else kicks this one, which would make up for a lost kick. */
static void kick_and_wait(struct rnd_state *random)
{
	struct mailbox own = {};

	twq_task_init(&own.task, read_mailbox, &own);
	for (int i = 0; i < 2; i++) {
		post(&own);
		usleep_range(below(random, 1000), 1000);
	}
	WARN(twq_task_wait(&own.task, PATIENCE), "a kicked task is stranded");
	check_mailbox(&own);
}

static long run_periodic(void *count)
{
	atomic_inc(&runs);
	atomic_inc(count);
	return 0;
}

static void repeat_briefly(struct rnd_state *random)
{
	atomic_t count = ATOMIC_INIT(0);
	struct twq_task task;
	int before;

	twq_task_init(&task, run_periodic, &count);
	WARN_ON(twq_schedule_periodic(pool, &task, 0, TWQ_MSEC, below(random, 2)));
	usleep_range(3000, 4000);
	twq_task_cancel_sync(&task);
	before = atomic_read(&count);
	usleep_range(1500, 2000);
	WARN(atomic_read(&count) != before, "a cancelled timer ran");
}

static void reconfigure(struct rnd_state *random)
{
	const char *settings = varied_settings[below(random, ARRAY_SIZE(varied_settings))];
	struct twq_error error;
	int ret = twq_pool_set(pool, settings, &error);

	/* An operator may have bound the pool to a CPU that is offline by now. */
	WARN(ret && !str_has_prefix(error.message, "cpus:"), "set: %s", error.message);
}

static int create_pool(const char *settings, struct twq_pool **made)
{
	struct twq_config config = twq_config_default();

	config.hooks.on_drop = drop_execute;
	return twq_config_parse(&config, settings, NULL) ?: twq_pool_create(&config, made, NULL);
}

static long count_run(void *count)
{
	return ++*(int *)count;
}

/* It is destroyed while its worker has yet to be started, and operators may be looking. */
static void use_brief_pool(struct rnd_state *random)
{
	struct twq_pool *brief;
	struct twq_task task;
	int count = 0, ret = create_pool("core=0 max=1 name=" DRIVER_BRIEF_POOL, &brief);

	if (ret == -EEXIST || WARN_ON(ret))
		return;
	twq_task_init(&task, count_run, &count);
	WARN_ON(twq_kick(brief, &task));
	twq_pool_destroy(brief);
	WARN(count != 1, "a brief pool ran its task %d times", count);
}

static const struct {
	void (*make)(struct rnd_state *random);
	unsigned int one_in;
} moves[] = {
	{ submit_one, 1 },   { disturb, 2 },	     { execute, 3 },
	{ submit_batch, 4 }, { submit_group, 8 },    { kick_and_wait, 16 },
	{ reconfigure, 64 }, { repeat_briefly, 64 }, { use_brief_pool, 512 },
};

static int run_racer(void *random)
{
	while (!kthread_should_stop()) {
		for (size_t i = 0; i < ARRAY_SIZE(moves); i++) {
			if (!below(random, moves[i].one_in))
				moves[i].make(random);
		}
		cond_resched();
	}
	return 0;
}

static void start_racing(void)
{
	for (int i = 0; i < ITEMS; i++) {
		twq_task_init(&items[i].task, run_item, &items[i]);
		items[i].task.done = i % 2 ? item_done : NULL;
	}
	twq_task_init(&mailbox.task, read_mailbox, &mailbox);
	prandom_seed_state(&hard_random, seed++);
	prandom_seed_state(&soft_random, seed++);
	timer_setup(&ticker, tick, 0);
	mod_timer(&ticker, jiffies);
	for (struct racer *racer = racers; racer < racers + ARRAY_SIZE(racers); racer++) {
		prandom_seed_state(&racer->random, seed++);
		racer->thread = kthread_run(run_racer, &racer->random, "racer");
		WARN_ON(IS_ERR(racer->thread));
	}
}

static void stop_racing(void)
{
	struct twq_stats stats;

	for (size_t i = 0; i < ARRAY_SIZE(racers); i++)
		kthread_stop(racers[i].thread);
	timer_shutdown_sync(&ticker);
	irq_work_sync(&interrupt);
	twq_shutdown(pool);
	WARN(twq_await_termination(pool, PATIENCE), "the pool does not terminate");
	twq_pool_stats(pool, &stats);
	twq_pool_destroy(pool);

	for (int i = 0; i < ITEMS; i++)
		WARN(!settle(&items[i]), "a task is lost");
	WARN(atomic_read(&owed_executes), "%d executes are lost", atomic_read(&owed_executes));
	check_mailbox(&mailbox);
	WARN((u32)(stats.completed + stats.failed) != atomic_read(&runs) ||
		     stats.submitted != stats.completed + stats.failed + stats.cancelled +
						stats.discarded + stats.expired,
	     "the accounts do not add up");
}

static s64 run_witness(u64 arg)
{
	return atomic64_xchg(&witness_cells[arg % WITNESS_CELLS], arg);
}

static struct twq_job_class witness = { .name = WITNESS_JOB,
					.owner = THIS_MODULE,
					.run = run_witness };

static int __init torture_init(void)
{
	int ret = race ? create_pool("tunable=on name=" DRIVER_POOL, &pool) : 0;

	ret = ret ?: twq_job_class_register(&witness);
	if (ret)
		twq_pool_destroy(pool);
	else if (race)
		start_racing();
	return ret;
}
module_init(torture_init);

static void __exit torture_exit(void)
{
	twq_job_class_unregister(&witness);
	if (race)
		stop_racing();
}
module_exit(torture_exit);

MODULE_DESCRIPTION("A driver that uses twq in every way at once");
MODULE_LICENSE("Dual MIT/GPL");
