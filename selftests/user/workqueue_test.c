// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Workqueues as part of a process: threads, signals and fork(). It uses Linux's spellings. */
#define TWQ_LINUX_NAMES

#include "stranger.h"

#include <twq/workqueue.h>

#include "usage.h"

struct item {
	struct delayed_work dwork;
	struct workqueue_struct *wq;
	struct probe *probe;
};

static struct item items[PROBES];

static struct item *item_of(struct work_struct *work)
{
	return container_of(to_delayed_work(work), struct item, dwork);
}

static void run_probe(struct work_struct *work)
{
	probe_run(item_of(work)->probe);
}

static struct work_struct *make_item(struct rig *rig, int i, work_func_t func)
{
	items[i].probe = &rig->probe[i];
	INIT_DELAYED_WORK(&items[i].dwork, func);
	return &items[i].dwork.work;
}

static void items_are_small(struct rig *rig)
{
	CHECK_BETWEEN(sizeof(struct work_struct), 0, 32);
	CHECK_BETWEEN(sizeof(struct delayed_work), 0, 72);
	CHECK_EQ(msecs_to_jiffies(1000), HZ);
}

static void idle_queues_cost_no_thread_unless_they_ask(struct rig *rig)
{
	struct workqueue_struct *first = create_workqueue("first"), *queues[100];
	int before = count_threads();

	CHECK(first);
	for (int q = 0; q < 100; q++)
		queues[q] = alloc_ordered_workqueue("queue%d", 0, q);
	CHECK_EQ(count_threads(), before);
	for (int q = 0; q < 100; q++) {
		destroy_workqueue(queues[q]);
		queues[q] = q < 5 ? create_singlethread_workqueue("reclaim") : NULL;
	}
	CHECK_EQ(count_threads(), before + 5);
	for (int q = 0; q < 5; q++)
		destroy_workqueue(queues[q]);
	WAIT_FOR(count_threads() == before);
	destroy_workqueue(first);
}

static atomic_bool no_threads;

static bool has_no_threads(void)
{
	return no_threads;
}

/* Like a device that is stacked on another, it waits for delayed work of the next queue. */
static void wait_for_lower_queue(struct work_struct *work)
{
	struct item *lower = item_of(work) + 1;

	queue_delayed_work(lower->wq, &lower->dwork, 2);
	while (work_busy(&lower->dwork.work))
		flush_work(&lower->dwork.work);
	item_of(work)->probe->seen = current_is_workqueue_rescuer();
	run_probe(work);
}

static void reclaim_queues_need_no_new_thread(struct rig *rig)
{
	struct twq_workqueue_counts counts;

	start_must_fail = has_no_threads;
	for (int i = 0; i < 3; i++) {
		items[i].wq = alloc_workqueue("stacked", WQ_MEM_RECLAIM, 0);
		CHECK(items[i].wq);
		make_item(rig, i, i < 2 ? wait_for_lower_queue : run_probe);
	}
	no_threads = true;
	CHECK(!alloc_workqueue("too late", WQ_MEM_RECLAIM, 0));
	CHECK(schedule_work(make_item(rig, 3, run_probe)));
	CHECK(queue_delayed_work(items[0].wq, &items[0].dwork, 2));
	WAIT_FOR(runs(rig, 0));
	CHECK(rig->probe[0].seen && rig->probe[1].seen && runs(rig, 2) && !runs(rig, 3));
	twq_workqueue_stats(items[2].wq, &counts);
	CHECK_EQ(counts.rescued, 1);
	/* Ordinary work was not lost, and needs no further call. */
	no_threads = false;
	WAIT_FOR(runs(rig, 3));
	for (int i = 0; i < 3; i++)
		destroy_workqueue(items[i].wq);
}

static void move_to_shared_queue(struct work_struct *work)
{
	item_of(work)->probe->seen += current_is_workqueue_rescuer();
	run_probe(work);
	if (atomic_read(&item_of(work)->probe->runs) == 1)
		schedule_work(work);
	else
		destroy_workqueue(item_of(work)->wq);
}

static void a_rescuer_runs_only_its_own_queue(struct rig *rig)
{
	start_must_fail = has_no_threads;
	items[0].wq = create_singlethread_workqueue("rescued");
	no_threads = true;
	CHECK(queue_work(items[0].wq, make_item(rig, 0, move_to_shared_queue)));
	WAIT_FOR(runs(rig, 0));
	no_threads = false;
	WAIT_FOR(runs(rig, 0) == 2);
	flush_scheduled_work();
	CHECK_EQ(rig->probe[0].seen, 1);
}

static void the_first_use_waits_for_a_thread(struct rig *rig)
{
	fail_next_thread_start(true);
	CHECK(schedule_delayed_work(to_delayed_work(make_item(rig, 0, run_probe)), 1));
	CHECK(!next_start_fails);
	WAIT_FOR(runs(rig, 0));
}

static sigset_t worker_mask;
static struct twq_attributes worker;

static void describe_worker(struct work_struct *work __always_unused)
{
	pthread_sigmask(SIG_BLOCK, NULL, &worker_mask);
	twq_attributes_read(&worker);
}

static long queue_as_a_stranger(struct rig *rig, int index __always_unused)
{
	estrange();
	return !schedule_work(make_item(rig, 0, describe_worker));
}

static void shared_workers_block_signals_and_take_after_the_process(struct rig *rig)
{
	struct twq_attributes process;

	twq_attributes_read(&process);
	start_helper(rig, 0, queue_as_a_stranger);
	CHECK_EQ(join_helper(rig, 0), 0);
	flush_scheduled_work();
	CHECK(sigismember(&worker_mask, SIGINT) && sigismember(&worker_mask, SIGUSR1));
	CHECK(!sigismember(&worker_mask, SIGSEGV));
	CHECK(CPU_EQUAL(worker.cpus, process.cpus));
	CHECK_EQ(worker.io_priority, process.io_priority);
	CHECK_EQ(worker.floating_point.control, process.floating_point.control);
}

static void end_thread(struct work_struct *work)
{
	run_probe(work);
	if (atomic_read(&item_of(work)->probe->runs) == 1)
		queue_work(item_of(work)->wq, work);
	pthread_exit(NULL);
}

static void an_item_may_end_its_thread(struct rig *rig)
{
	items[0].wq = alloc_ordered_workqueue("mortal", 0);
	CHECK(queue_work(items[0].wq, make_item(rig, 0, end_thread)));
	CHECK(queue_work(items[0].wq, make_item(rig, 1, run_probe)));
	destroy_workqueue(items[0].wq);
	CHECK(runs(rig, 0) == 2 && runs(rig, 1) == 1);
}

/* Its first run ends the thread at probe 0's gate, and its second waits at probe 3's. */
static void end_thread_once(struct work_struct *work)
{
	struct probe *probe = item_of(work)->probe;

	if (atomic_read(&probe->runs)) {
		probe_run(&probe[3]);
		return;
	}
	probe_run(probe);
	pthread_exit(NULL);
}

static long flush_shared_queue(struct rig *rig __always_unused, int index __always_unused)
{
	flush_scheduled_work();
	return 0;
}

static void a_flush_waits_for_a_run_that_has_lost_its_thread(struct rig *rig)
{
	for (int i = 0; i < 4; i++)
		rig->probe[i].gated = true;
	CHECK(schedule_work(make_item(rig, 0, end_thread_once)));
	CHECK(schedule_work(make_item(rig, 1, run_probe)));
	WAIT_FOR(runs(rig, 0) && runs(rig, 1));
	CHECK(schedule_work(&items[0].dwork.work));
	start_helper(rig, 0, flush_shared_queue);
	CHECK_EQ(twq_task_wait(&rig->helper[0].task, 20 * TWQ_MSEC), -ETIMEDOUT);
	/* This later item becomes active before the second run does. */
	CHECK(schedule_work(make_item(rig, 2, run_probe)));
	WAIT_FOR(runs(rig, 2));
	open_gate(rig, 0);
	WAIT_FOR(runs(rig, 3));
	open_gate(rig, 1);
	CHECK_EQ(twq_task_wait(&rig->helper[0].task, 20 * TWQ_MSEC), -ETIMEDOUT);
	open_gate(rig, 2);
	open_gate(rig, 3);
	CHECK_EQ(join_helper(rig, 0), 0);
	flush_scheduled_work();
}

static void use_queue_in_child(struct rig *rig, struct workqueue_struct *wq)
{
	for (int i = 0; i < 5; i++)
		CHECK_EQ(work_busy(&items[i].dwork.work), 0);
	flush_workqueue(wq);
	rig->probe[0].gated = false;
	CHECK(queue_work(wq, &items[0].dwork.work) && queue_delayed_work(wq, &items[4].dwork, 1));
	WAIT_FOR(runs(rig, 0) == 2 && runs(rig, 4));
	destroy_workqueue(wq);
	CHECK(!runs(rig, 1));
	_exit(EXIT_SUCCESS);
}

static long cancel_first_item(struct rig *rig __always_unused, int index __always_unused)
{
	return cancel_delayed_work_sync(&items[0].dwork);
}

static void a_child_keeps_the_queues_but_not_the_work(struct rig *rig)
{
	struct workqueue_struct *wq = create_singlethread_workqueue("kept");
	pid_t child;
	int status;

	rig->probe[0].gated = true;
	for (int i = 0; i < 4; i++)
		CHECK(queue_work(wq, make_item(rig, i, run_probe)));
	CHECK(queue_delayed_work(wq, to_delayed_work(make_item(rig, 4, run_probe)), 3600 * HZ));
	WAIT_FOR(runs(rig, 0));
	/* That thread keeps the item disabled for now, and is not in the child. */
	CHECK(queue_work(wq, &items[0].dwork.work));
	start_helper(rig, 0, cancel_first_item);
	WAIT_FOR(!delayed_work_pending(&items[0].dwork));
	child = fork();
	if (!child)
		use_queue_in_child(rig, wq);
	CHECK(waitpid(child, &status, 0) == child && !status);
	open_gate(rig, 0);
	CHECK(flush_delayed_work(&items[4].dwork));
	destroy_workqueue(wq);
	CHECK_EQ(atomic_read(&rig->turns), 5);
}

/* clang-format off */
#define CASES(CASE) \
	CASE(items_are_small) \
	CASE(idle_queues_cost_no_thread_unless_they_ask) \
	CASE(reclaim_queues_need_no_new_thread) \
	CASE(a_rescuer_runs_only_its_own_queue) \
	CASE(the_first_use_waits_for_a_thread) \
	CASE(shared_workers_block_signals_and_take_after_the_process) \
	CASE(an_item_may_end_its_thread) \
	CASE(a_flush_waits_for_a_run_that_has_lost_its_thread) \
	CASE(a_child_keeps_the_queues_but_not_the_work)
/* clang-format on */

RUN_CASES(CASES)
