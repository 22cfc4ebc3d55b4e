// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * twq_work.ko: what cannot be asked of workqueues under KUnit. Writing the name of a scenario to
 * the parameter "run" runs it, and fails if it does. A shell needs no new process for that.
 */
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/slab.h>

#include <twq/workqueue.h>
#include <uapi/linux/twq.h>

#define ITEMS 64
#define PATIENCE (60 * HZ)

struct item {
	struct twq_delayed_work dwork;
	struct completion done;
	char worker[TASK_COMM_LEN];
};

static struct item items[ITEMS];
static struct twq_workqueue_struct *upper, *lower, *shown;
static struct twq_pool *pool;
static struct twq_task task;
static DECLARE_COMPLETION(gate);

static struct item *item_of(struct twq_work_struct *work)
{
	return container_of(work, struct item, dwork.work);
}

static void note_worker(struct twq_work_struct *work)
{
	strscpy(item_of(work)->worker, current->comm, TASK_COMM_LEN);
	complete(&item_of(work)->done);
}

static struct twq_work_struct *make_item(int i, twq_work_func_t func)
{
	init_completion(&items[i].done);
	TWQ_INIT_DELAYED_WORK(&items[i].dwork, func);
	return &items[i].dwork.work;
}

static void wait_at_gate(struct twq_work_struct *work)
{
	wait_for_completion_interruptible(&gate);
}

static void pass_down(struct twq_work_struct *work)
{
	twq_queue_delayed_work(lower, &items[1].dwork, 2);
	wait_for_completion(&items[1].done);
	note_worker(work);
}

/* The caller has seen to it that no thread can start. Ordinary work takes all that there are. */
static bool reclaim(void)
{
	bool is_rescued;

	reinit_completion(&gate);
	for (int i = 2; i < ITEMS; i++)
		twq_queue_work(twq_system_unbound_wq, make_item(i, wait_at_gate));
	make_item(0, pass_down);
	make_item(1, note_worker);
	twq_queue_delayed_work(upper, &items[0].dwork, HZ / 2);
	is_rescued = wait_for_completion_timeout(&items[0].done, PATIENCE) &&
		     !strcmp(items[0].worker, "twq.R.upper-1") &&
		     !strcmp(items[1].worker, "twq.R.lower-1");
	complete_all(&gate);
	return is_rescued;
}

static long queue_here(void *work)
{
	return twq_schedule_work(work);
}

/* Each CPU's work goes to the pool of its group of four. */
static bool groups(void)
{
	bool is_near = num_online_cpus() > 4;
	char name[TASK_COMM_LEN];

	for (int cpu = 0; cpu < num_online_cpus(); cpu++) {
		work_on_cpu(cpu, queue_here, make_item(0, note_worker));
		twq_flush_work(&items[0].dwork.work);
		snprintf(name, sizeof(name), "twq.%d-", cpu / 4);
		is_near &= !!str_has_prefix(items[0].worker, name);
	}
	return is_near;
}

static DEFINE_MUTEX(taken);

static long take_mutex(void *unused)
{
	mutex_lock(&taken);
	mutex_unlock(&taken);
	return 0;
}

static void take_mutex_in_work(struct twq_work_struct *work)
{
	take_mutex(NULL);
}

static TWQ_DECLARE_WORK(locker, take_mutex_in_work);

static void run_lockers(void)
{
	twq_queue_work(lower, &locker);
	twq_flush_work(&locker);
	twq_task_init(&task, take_mutex, NULL);
	twq_submit(pool, &task);
	twq_wait_idle(pool, TWQ_FOREVER);
}

#define UNDER(name, call)                  \
	({                                 \
		static DEFINE_MUTEX(name); \
		mutex_lock(&(name));       \
		call;                      \
		mutex_unlock(&(name));     \
	})

/* Lockdep makes only one report, so each wait has a mutex of its own and closes no circle. */
static bool waits(void)
{
	run_lockers();
	UNDER(at_flush_work, twq_flush_work(&locker));
	UNDER(at_cancel_work, twq_cancel_work_sync(&locker));
	UNDER(at_disable_work, twq_disable_work_sync(&locker));
	twq_enable_work(&locker);
	UNDER(at_flush_queue, twq_flush_workqueue(lower));
	UNDER(at_drain, twq_drain_workqueue(lower));
	UNDER(at_task_wait, twq_task_wait(&task, TWQ_FOREVER));
	UNDER(at_task_cancel, twq_task_cancel_sync(&task));
	UNDER(at_wait_idle, twq_wait_idle(pool, TWQ_FOREVER));
	return true;
}

static bool circle(void)
{
	run_lockers();
	mutex_lock(&taken);
	twq_task_cancel_sync(&task);
	mutex_unlock(&taken);
	return true;
}

static DEFINE_MUTEX(leaked_by_task);
static DEFINE_MUTEX(leaked_by_work);

static long leak_in_task(void *unused)
{
	mutex_lock(&leaked_by_task);
	return 0;
}

static void leak_in_work(struct twq_work_struct *work)
{
	mutex_lock(&leaked_by_work);
}

static bool leaks(void)
{
	twq_queue_work(twq_system_highpri_wq, make_item(0, leak_in_work));
	twq_flush_work(&items[0].dwork.work);
	return !twq_execute(pool, leak_in_task, NULL) && !twq_wait_idle(pool, TWQ_FOREVER);
}

static void sleep_long(struct twq_work_struct *work)
{
	msleep_interruptible(3500);
}

static bool hang(void)
{
	twq_schedule_work(make_item(0, sleep_long));
	return twq_flush_work(&items[0].dwork.work);
}

static struct twq_lane *lanes;
static struct twq_task lane_tasks[6];
static int lane_count;

static long hold_turn(void *unused)
{
	return twq_sleep(TWQ_FOREVER);
}

static int submit_in_lane(int lane, int i, twq_fn fn)
{
	twq_task_init(&lane_tasks[i], fn, NULL);
	return twq_submit_with(pool, &lane_tasks[i],
			       &(struct twq_submit_options){ .lane = &lanes[lane] });
}

/* Leaves more lanes than can be listed. The first is paused, and full. */
static bool make_lanes(void)
{
	if (lanes)
		return false;
	lanes = kvcalloc(TWQ_IOC_MAX_LISTED + 1, sizeof(*lanes), GFP_KERNEL);
	for (; lanes && lane_count <= TWQ_IOC_MAX_LISTED; lane_count++) {
		if (twq_lane_init(&lanes[lane_count], pool, 7, lane_count + 3, 0))
			return false;
	}
	if (!lanes || submit_in_lane(0, 0, take_mutex) || twq_wait_idle(pool, TWQ_FOREVER) ||
	    submit_in_lane(0, 0, hold_turn) || submit_in_lane(0, 1, hold_turn))
		return false;
	twq_lane_pause(&lanes[0], true);
	for (int i = 2; i < 5; i++)
		submit_in_lane(0, i, hold_turn);
	for (int i = 0; i < 4; i++)
		submit_in_lane(0, 5, hold_turn);
	return true;
}

static int run_scenario(const char *name, const struct kernel_param *unused)
{
	static const struct {
		const char *name;
		bool (*run)(void);
	} scenarios[] = {
		{ "reclaim", reclaim },	 { "groups", groups }, { "waits", waits },
		{ "circle", circle },	 { "leaks", leaks },   { "hang", hang },
		{ "lanes", make_lanes },
	};

	for (size_t i = 0; i < ARRAY_SIZE(scenarios); i++) {
		if (pool && sysfs_streq(name, scenarios[i].name))
			return scenarios[i].run() ? 0 : -EIO;
	}
	return -EINVAL;
}

static const struct kernel_param_ops run_ops = { .set = run_scenario };
module_param_cb(run, &run_ops, NULL, 0200);

static void twq_work_exit(void)
{
	twq_flush_workqueue(twq_system_unbound_wq);
	if (lanes)
		twq_shutdown_now(pool, NULL, NULL);
	while (lane_count)
		twq_lane_destroy(&lanes[--lane_count]);
	kvfree(lanes);
	twq_pool_destroy(pool);
	twq_destroy_workqueue(shown);
	twq_destroy_workqueue(upper);
	twq_destroy_workqueue(lower);
}
module_exit(twq_work_exit);

static int __init twq_work_init(void)
{
	struct twq_config config = twq_config_fixed(1);

	strscpy(config.name, "native", sizeof(config.name));
	upper = twq_create_workqueue("upper");
	lower = twq_alloc_ordered_workqueue("lower", TWQ_WQ_MEM_RECLAIM | TWQ_WQ_SYSFS);
	shown = twq_alloc_workqueue("lower", TWQ_WQ_UNBOUND | TWQ_WQ_SYSFS, 3);
	if (upper && lower && shown && !twq_pool_create(&config, &pool, NULL))
		return 0;
	twq_work_exit();
	return -ENOMEM;
}
module_init(twq_work_init);

MODULE_DESCRIPTION("Tests of twq's workqueues");
MODULE_LICENSE("Dual MIT/GPL");
