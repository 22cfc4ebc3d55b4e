// SPDX-License-Identifier: GPL-2.0 OR MIT
/* twq_bench.ko: twq beside workqueues and kthread_worker. Reading /proc/twq_bench runs it. */
#include <linux/delay.h>
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/proc_fs.h>
#include <linux/seq_file.h>
#include <linux/slab.h>
#include <linux/sort.h>

#include <twq/workqueue.h>

#define TASKS 200000
#define RUNS 7
#define LATENCY_SAMPLES 301
#define DELAYED_ITEMS 10000
#define SLEEPERS 15
#define BUSY_CALLER_US 500

/* Peers need an item for each task. They are made beforehand, off the clock. */
union item {
	struct work_struct work;
	struct twq_work_struct twq_work;
	struct kthread_work kthread_work;
};

union delayed_item {
	struct delayed_work work;
	struct twq_delayed_work twq_work;
};

enum timed_call {
	QUEUE,
	MOD,
	CANCEL,
	DELAYED_CALLS
};

struct contestant {
	const char *name;
	void (*prepare)(union item *item);
	void (*submit)(struct contestant *self, union item *item);
	void (*drain)(struct contestant *self);
	/* Optional. Returns what the call did. */
	bool (*delayed)(struct contestant *self, union delayed_item *item, enum timed_call call,
			unsigned long delay);
	void *queue;
	u64 behind_sleepers_ns[SLEEPERS];
	u64 task_ns[RUNS], delayed_ns[DELAYED_CALLS][RUNS];
	u64 latency_ns[2][LATENCY_SAMPLES]; /* the second is with a busy caller */
};

static DEFINE_PER_CPU(unsigned long, tasks_run);
static bool stamping, sleeping, caller_is_busy;
static u64 started_at;
static DECLARE_COMPLETION(has_started);
static DECLARE_COMPLETION(may_return);

static void count_task(void)
{
	if (stamping)
		started_at = ktime_get_ns();
	this_cpu_inc(tasks_run);
	if (sleeping) {
		complete(&has_started);
		wait_for_completion(&may_return);
	}
}

static long run_in_twq(void *unused)
{
	count_task();
	return 0;
}

static void run_in_kthread(struct kthread_work *work)
{
	count_task();
}

static void prepare_nothing(union item *item)
{
}

static void prepare_kthread_work(union item *item)
{
	kthread_init_work(&item->kthread_work, run_in_kthread);
}

static void submit_to_twq(struct contestant *self, union item *item)
{
	twq_execute(self->queue, run_in_twq, NULL);
}

static void submit_kthread_work(struct contestant *self, union item *item)
{
	kthread_queue_work(self->queue, &item->kthread_work);
}

static void drain_twq(struct contestant *self)
{
	twq_wait_idle(self->queue, TWQ_FOREVER);
}

static void drain_kthread(struct contestant *self)
{
	kthread_flush_worker(self->queue);
}

/* The same source for Linux's workqueues and for twq's. */
/* clang-format off */
#define DEFINE_WORKQUEUE_CALLS(p, P) \
	static void p##run_item(struct p##work_struct *item) \
	{ \
		count_task(); \
	} \
	static void p##prepare_item(union item *item) \
	{ \
		P##INIT_WORK(&item->p##work, p##run_item); \
	} \
	static void p##submit_item(struct contestant *self, union item *item) \
	{ \
		p##queue_work(self->queue, &item->p##work); \
	} \
	static void p##drain_items(struct contestant *self) \
	{ \
		p##flush_workqueue(self->queue); \
	} \
	static bool p##call_delayed(struct contestant *self, union delayed_item *item, \
				    enum timed_call call, unsigned long delay) \
	{ \
		if (call == QUEUE) \
			P##INIT_DELAYED_WORK(&item->p##work, p##run_item); \
		return call == QUEUE ? p##queue_delayed_work(self->queue, &item->p##work, delay) : \
		       call == MOD ? p##mod_delayed_work(self->queue, &item->p##work, delay) : \
				     p##cancel_delayed_work(&item->p##work); \
	}

#define WORKQUEUE_CONTESTANT(name, p) \
	{ name, p##prepare_item, p##submit_item, p##drain_items, p##call_delayed }

DEFINE_WORKQUEUE_CALLS(/* none */, /* none */)
DEFINE_WORKQUEUE_CALLS(twq_, TWQ_)
/* clang-format on */

enum {
	POOL,
	TWQ_PER_CPU,
	TWQ_UNBOUND,
	PER_CPU,
	UNBOUND,
	KTHREAD,
	CONTESTANTS
};

static struct contestant contestants[CONTESTANTS] = {
	{ "twq pool", prepare_nothing, submit_to_twq, drain_twq },
	WORKQUEUE_CONTESTANT("twq per-CPU queue", twq_),
	WORKQUEUE_CONTESTANT("twq unbound queue", twq_),
	WORKQUEUE_CONTESTANT("per-CPU workqueue", /* none */),
	WORKQUEUE_CONTESTANT("unbound workqueue", /* none */),
	{ "kthread_worker", prepare_kthread_work, submit_kthread_work, drain_kthread },
};

#define for_each_contestant(each) \
	for (struct contestant *each = contestants; each < contestants + CONTESTANTS; each++)

/* Returns when the first task was submitted, or 0 if not all of them ran. */
static u64 run_tasks(struct contestant *self, union item *items, int count)
{
	unsigned long ran = 0;
	u64 start;
	int cpu;

	for_each_possible_cpu(cpu)
		per_cpu(tasks_run, cpu) = 0;
	for (int i = 0; i < count; i++)
		self->prepare(&items[i]);
	start = ktime_get_ns();
	for (int i = 0; i < count; i++) {
		self->submit(self, &items[i]);
		if (i % 1024 == 1023)
			cond_resched();
	}
	if (caller_is_busy)
		udelay(BUSY_CALLER_US);
	/* A sparse submitter goes to sleep, and does not hurry the task along by flushing. */
	if (stamping)
		usleep_range(2000, 2100);
	self->drain(self);
	for_each_possible_cpu(cpu)
		ran += per_cpu(tasks_run, cpu);
	return ran == count ? start : 0;
}

/* Timeouts of 10 to 70 s, in no order. Returns false if some call did not find what it should. */
static bool time_delayed_calls(struct contestant *self, union delayed_item *items, int round)
{
	bool is_right = true;
	u32 random = round;

	for (enum timed_call call = QUEUE; call < DELAYED_CALLS; call++) {
		u64 start = ktime_get_ns();

		for (int i = 0; i < DELAYED_ITEMS; i++) {
			random = random * 1664525 + 1013904223;
			is_right &= self->delayed(self, &items[i], call,
						  10 * HZ + reciprocal_scale(random, 60 * HZ));
		}
		self->delayed_ns[call][round] = div_u64(ktime_get_ns() - start, DELAYED_ITEMS);
	}
	return is_right;
}

/* Each item keeps its worker, so once those that were idle are taken, each needs a new one. */
static void time_sleepers(struct contestant *self, union item *items)
{
	sleeping = true;
	reinit_completion(&may_return);
	for (int i = -SLEEPERS; i < SLEEPERS; i++, items++) {
		u64 start = ktime_get_ns();

		self->prepare(items);
		self->submit(self, items);
		wait_for_completion(&has_started);
		self->behind_sleepers_ns[max(i, 0)] = started_at - start;
	}
	complete_all(&may_return);
	self->drain(self);
	sleeping = false;
}

/*
 * A contestant starts sooner after one that shares its code and workers. Since CONTESTANTS + 1 is
 * prime, each stride visits them all, and over the strides each follows every other once.
 */
static struct contestant *whose_turn(int round, int turn)
{
	int stride = round / 2 % CONTESTANTS + 1;

	BUILD_BUG_ON(CONTESTANTS + 1 != 7);
	return &contestants[(turn + 1) * stride % (CONTESTANTS + 1) - 1];
}

static int measure(void *items)
{
	for (int round = 0; round < RUNS + 2 * LATENCY_SAMPLES; round++) {
		int sample = (round - RUNS) / 2;

		stamping = round >= RUNS;
		caller_is_busy = stamping && (round - RUNS) % 2;
		for (int turn = 0; turn < CONTESTANTS; turn++) {
			struct contestant *each = whose_turn(round, turn);
			u64 start = run_tasks(each, items, stamping ? 1 : TASKS);

			if (!start)
				return -EIO;
			if (stamping)
				each->latency_ns[caller_is_busy][sample] = started_at - start;
			else
				each->task_ns[round] = div_u64(ktime_get_ns() - start, TASKS);
			if (!stamping && each->delayed && !time_delayed_calls(each, items, round))
				return -EIO;
		}
	}
	/* Last, since it leaves more workers behind. twq's two queues would share them. */
	time_sleepers(&contestants[TWQ_UNBOUND], items);
	time_sleepers(&contestants[UNBOUND], items);
	return 0;
}

static int compare(const void *a, const void *b)
{
	return *(const u64 *)a < *(const u64 *)b ? -1 : *(const u64 *)a > *(const u64 *)b;
}

static u64 median(u64 *samples, int count)
{
	sort(samples, count, sizeof(*samples), compare, NULL);
	return samples[count / 2];
}

static void report(struct seq_file *out)
{
	seq_printf(out, "Empty tasks from one thread; medians of %d and %d interleaved runs.\n",
		   RUNS, LATENCY_SAMPLES);
	for_each_contestant(each) {
		u64 task_ns = median(each->task_ns, RUNS);

		seq_printf(out, "  %-18s %5llu ns a task (%llu to %llu); starts after %llu us",
			   each->name, task_ns, each->task_ns[0], each->task_ns[RUNS - 1],
			   div_u64(median(each->latency_ns[0], LATENCY_SAMPLES), NSEC_PER_USEC));
		seq_printf(out, ", or %llu us if the caller computes for %d",
			   div_u64(median(each->latency_ns[1], LATENCY_SAMPLES), NSEC_PER_USEC),
			   BUSY_CALLER_US);
		if (each->delayed)
			seq_printf(out, "; delayed queue %llu, mod %llu, cancel %llu ns",
				   median(each->delayed_ns[QUEUE], RUNS),
				   median(each->delayed_ns[MOD], RUNS),
				   median(each->delayed_ns[CANCEL], RUNS));
		if (each->behind_sleepers_ns[0])
			seq_printf(
				out, "; behind sleepers %llu us",
				div_u64(median(each->behind_sleepers_ns, SLEEPERS), NSEC_PER_USEC));
		seq_putc(out, '\n');
	}
}

static int twq_bench_show(struct seq_file *out, void *unused)
{
	struct twq_config config = twq_config_fixed(num_online_cpus());
	union item *items = kvcalloc(TASKS, sizeof(*items), GFP_KERNEL);
	struct kthread_worker *worker = kthread_create_worker(0, "twq_bench");
	struct twq_pool *pool = NULL;
	int ret = twq_pool_create(&config, &pool, NULL);

	BUILD_BUG_ON(DELAYED_ITEMS * sizeof(union delayed_item) > TASKS * sizeof(*items));
	contestants[POOL].queue = pool;
	contestants[TWQ_PER_CPU].queue = twq_alloc_workqueue("bench", 0, 0);
	contestants[TWQ_UNBOUND].queue = twq_alloc_workqueue("bench", TWQ_WQ_UNBOUND, 0);
	contestants[PER_CPU].queue = alloc_workqueue("twq_bench", 0, 0);
	contestants[UNBOUND].queue = alloc_workqueue("twq_bench_unbound", WQ_UNBOUND, 0);
	contestants[KTHREAD].queue = IS_ERR(worker) ? NULL : worker;
	for_each_contestant(each) {
		if (!each->queue || !items)
			ret = -ENOMEM;
	}
	ret = ret ?: measure(items);
	if (!ret)
		report(out);
	twq_pool_destroy(pool);
	twq_destroy_workqueue(contestants[TWQ_PER_CPU].queue);
	twq_destroy_workqueue(contestants[TWQ_UNBOUND].queue);
	for (int i = PER_CPU; i <= UNBOUND; i++) {
		if (contestants[i].queue)
			destroy_workqueue(contestants[i].queue);
	}
	if (!IS_ERR(worker))
		kthread_destroy_worker(worker);
	kvfree(items);
	return ret;
}

static int __init twq_bench_init(void)
{
	return proc_create_single("twq_bench", 0400, NULL, twq_bench_show) ? 0 : -ENOMEM;
}
module_init(twq_bench_init);

static void __exit twq_bench_exit(void)
{
	remove_proc_entry("twq_bench", NULL);
}
module_exit(twq_bench_exit);

MODULE_DESCRIPTION("Benchmark of twq against workqueues");
MODULE_LICENSE("Dual MIT/GPL");
