// SPDX-License-Identifier: GPL-2.0 OR MIT
/* twq_bench.ko: twq beside workqueues and kthread_worker. Reading /proc/twq_bench runs it. */
#include <linux/delay.h>
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/proc_fs.h>
#include <linux/seq_file.h>
#include <linux/slab.h>
#include <linux/sort.h>

#include <twq/twq.h>

#define TASKS 200000
#define RUNS 7
#define LATENCY_SAMPLES 301

/* Peers need an item for each task. They are made beforehand, off the clock. */
union item {
	struct work_struct work;
	struct kthread_work kthread_work;
};

struct contestant {
	const char *name;
	void (*prepare)(union item *item);
	void (*submit)(struct contestant *self, union item *item);
	void (*drain)(struct contestant *self);
	void *queue;
	u64 task_ns[RUNS], latency_ns[LATENCY_SAMPLES];
};

static DEFINE_PER_CPU(unsigned long, tasks_run);
static bool stamping;
static u64 started_at;

static void count_task(void)
{
	if (stamping)
		started_at = ktime_get_ns();
	this_cpu_inc(tasks_run);
}

static long run_in_twq(void *unused)
{
	count_task();
	return 0;
}

static void run_in_workqueue(struct work_struct *work)
{
	count_task();
}

static void run_in_kthread(struct kthread_work *work)
{
	count_task();
}

static void prepare_nothing(union item *item)
{
}

static void prepare_work(union item *item)
{
	INIT_WORK(&item->work, run_in_workqueue);
}

static void prepare_kthread_work(union item *item)
{
	kthread_init_work(&item->kthread_work, run_in_kthread);
}

static void submit_to_twq(struct contestant *self, union item *item)
{
	twq_execute(self->queue, run_in_twq, NULL);
}

static void submit_work(struct contestant *self, union item *item)
{
	queue_work(self->queue, &item->work);
}

static void submit_kthread_work(struct contestant *self, union item *item)
{
	kthread_queue_work(self->queue, &item->kthread_work);
}

static void drain_twq(struct contestant *self)
{
	twq_wait_idle(self->queue, TWQ_FOREVER);
}

static void drain_work_items(struct contestant *self)
{
	flush_workqueue(self->queue);
}

static void drain_kthread(struct contestant *self)
{
	kthread_flush_worker(self->queue);
}

enum {
	TWQ,
	PER_CPU,
	UNBOUND,
	KTHREAD,
	CONTESTANTS
};

static struct contestant contestants[CONTESTANTS] = {
	{ "twq", prepare_nothing, submit_to_twq, drain_twq },
	{ "per-CPU workqueue", prepare_work, submit_work, drain_work_items },
	{ "unbound workqueue", prepare_work, submit_work, drain_work_items },
	{ "kthread_worker", prepare_kthread_work, submit_kthread_work, drain_kthread },
};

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
	/* A sparse submitter goes to sleep, and does not hurry the task along by flushing. */
	if (stamping)
		usleep_range(2000, 2100);
	self->drain(self);
	for_each_possible_cpu(cpu)
		ran += per_cpu(tasks_run, cpu);
	return ran == count ? start : 0;
}

static int compare(const void *a, const void *b)
{
	return *(const u64 *)a < *(const u64 *)b ? -1 : *(const u64 *)a > *(const u64 *)b;
}

static int measure(struct seq_file *out, union item *items)
{
	for (int round = 0; round < RUNS + LATENCY_SAMPLES; round++) {
		stamping = round >= RUNS;
		for (struct contestant *each = contestants; each < contestants + CONTESTANTS;
		     each++) {
			u64 start = run_tasks(each, items, stamping ? 1 : TASKS);

			if (!start)
				return -EIO;
			if (stamping)
				each->latency_ns[round - RUNS] = started_at - start;
			else
				each->task_ns[round] = div_u64(ktime_get_ns() - start, TASKS);
		}
	}
	seq_printf(out, "Empty tasks from one thread; medians of %d and %d interleaved runs.\n",
		   RUNS, LATENCY_SAMPLES);
	for (struct contestant *each = contestants; each < contestants + CONTESTANTS; each++) {
		u32 hundredths;

		sort(each->task_ns, RUNS, sizeof(u64), compare, NULL);
		sort(each->latency_ns, LATENCY_SAMPLES, sizeof(u64), compare, NULL);
		hundredths = div64_u64(100 * each->task_ns[RUNS / 2],
				       contestants[TWQ].task_ns[RUNS / 2]);
		seq_printf(
			out,
			"  %-18s %5llu ns a task (%llu to %llu), twq is %u.%02ux; starts after %llu us\n",
			each->name, each->task_ns[RUNS / 2], each->task_ns[0],
			each->task_ns[RUNS - 1], hundredths / 100, hundredths % 100,
			div_u64(each->latency_ns[LATENCY_SAMPLES / 2], NSEC_PER_USEC));
	}
	return 0;
}

static int twq_bench_show(struct seq_file *out, void *unused)
{
	struct twq_config config = twq_config_fixed(num_online_cpus());
	union item *items = kvcalloc(TASKS, sizeof(*items), GFP_KERNEL);
	struct workqueue_struct *per_cpu = alloc_workqueue("twq_bench", 0, 0);
	struct workqueue_struct *unbound = alloc_workqueue("twq_bench_unbound", WQ_UNBOUND, 0);
	struct kthread_worker *worker = kthread_create_worker(0, "twq_bench");
	struct twq_pool *pool = NULL;
	int ret = -ENOMEM;

	if (items && per_cpu && unbound && !IS_ERR(worker) &&
	    !twq_pool_create(&config, &pool, NULL)) {
		contestants[TWQ].queue = pool;
		contestants[PER_CPU].queue = per_cpu;
		contestants[UNBOUND].queue = unbound;
		contestants[KTHREAD].queue = worker;
		ret = measure(out, items);
	}
	twq_pool_destroy(pool);
	if (!IS_ERR(worker))
		kthread_destroy_worker(worker);
	if (unbound)
		destroy_workqueue(unbound);
	if (per_cpu)
		destroy_workqueue(per_cpu);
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
