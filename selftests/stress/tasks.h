/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The steps of actors that submit functions. */
#include "actor.h"

#define FLOOD_STEP 1024
#define JOBS 12
#define TREE_DEPTH 4

static long clear_mark(void *mark)
{
	struct rig *rig = common.rig;

	if (!atomic_exchange_explicit((atomic_uchar *)mark, 0, memory_order_relaxed))
		FAIL_CASE("a task ran twice, or though it was refused");
	return 0;
}

static void drop_mark(void *context __always_unused, twq_fn fn __always_unused, void *mark,
		      enum twq_task_status why)
{
	struct rig *rig = common.rig;

	CHECK_EQ(why, TWQ_TASK_DISCARDED);
	common.dropped++;
	clear_mark(mark);
}

/* What is dropped is booked as run here, and put right when the books are added up. */
static void execute_some(struct actor *actor, int count)
{
	struct rig *rig = actor->rig;

	while (count--) {
		atomic_uchar *mark = &actor->mark[actor->next_mark++ % WINDOW];

		if (atomic_load_explicit(mark, memory_order_relaxed))
			WAIT_FOR(!*mark);
		atomic_store_explicit(mark, 1, memory_order_relaxed);
		if (is_taken(actor, twq_execute(rig->pool, clear_mark, mark)))
			actor->books.ran++;
		else
			clear_mark(mark);
	}
}

static void flood(struct actor *actor)
{
	execute_some(actor, FLOOD_STEP);
}

/* On the heap, and freed as soon as it may be, so that a sanitizer sees any late touch. */
struct job {
	struct twq_task task;
	int runs, dones; /* not atomic: the pool is to order them */
	int64_t sleep_ns;
	long result;
	bool taken;
	sem_t called_back;
};

static long run_job(void *arg)
{
	struct job *job = arg;

	job->runs++;
	if (job->sleep_ns)
		twq_sleep(job->sleep_ns);
	return job->result;
}

static void call_back(struct twq_task *task)
{
	struct job *job = container_of(task, struct job, task);

	job->dones++;
	sem_post(&job->called_back);
}

static struct job *make_job(struct actor *actor, bool may_call_back)
{
	struct job *job = test_alloc(sizeof(*job));

	twq_task_init(&job->task, run_job, job);
	sem_init(&job->called_back, 0, 0);
	job->result = one_in(actor, 8) ? -EIO : (long)random_below(&actor->seed, 1000);
	job->sleep_ns = one_in(actor, 64) ? moment(actor) : 0;
	if (one_in(actor, 6))
		job->task.deadline_ns = twq_clock() + moment(actor);
	if (may_call_back && one_in(actor, 3))
		job->task.done = call_back;
	return job;
}

static void finish_job(struct actor *actor, struct job *job)
{
	struct rig *rig = actor->rig;

	if (job->taken && job->task.done)
		WAIT_FOR(!sem_trywait(&job->called_back));
	/* The wait comes first: it is what makes the job's fields safe to read. */
	if (job->taken && await_end(actor, &job->task)) {
		CHECK_EQ(twq_task_result(&job->task), job->result);
		job->runs--;
	}
	CHECK_EQ(job->runs, 0);
	CHECK_EQ(job->dones, job->taken && job->task.done);
	test_free(job);
}

static int submit_somehow(struct actor *actor, struct twq_task *task)
{
	struct twq_pool *pool = actor->rig->pool;

	switch (random_below(&actor->seed, 6)) {
	case 0:
		return twq_try_submit(pool, task);
	case 1:
		return twq_submit_timed(pool, task, moment(actor));
	case 2:
		return twq_submit_batch(pool, &task, 1, NULL);
	case 3:
		return twq_schedule(pool, task, moment(actor));
	default:
		return twq_submit(pool, task);
	}
}

static void meddle(struct actor *actor, struct twq_task *task)
{
	struct rig *rig = actor->rig;

	switch (random_below(&actor->seed, 10)) {
	case 0:
		if (!twq_task_cancel(task))
			CHECK_EQ(twq_task_state(task), TWQ_TASK_CANCELLED);
		break;
	case 1:
		CHECK_EQ(twq_task_cancel_sync(task), 0);
		break;
	case 2:
		twq_task_request_stop(task);
		break;
	case 3:
		twq_task_reschedule(task, moment(actor));
		break;
	}
}

static void use_futures(struct actor *actor)
{
	struct job *job[JOBS];

	for (int i = 0; i < JOBS; i++) {
		job[i] = make_job(actor, true);
		job[i]->taken = is_taken(actor, submit_somehow(actor, &job[i]->task));
		meddle(actor, &job[random_below(&actor->seed, i + 1)]->task);
	}
	for (int i = 0; i < JOBS; i++)
		finish_job(actor, job[i]);
}

static void use_a_group(struct actor *actor)
{
	struct rig *rig = actor->rig;
	struct twq_task *ended;
	struct twq_group group;
	int left = 0;

	twq_group_init(&group, rig->pool, TWQ_COLLECT);
	for (int i = 0; i < JOBS; i++) {
		struct job *job = make_job(actor, false);

		job->taken = is_taken(actor, twq_group_submit(&group, &job->task));
		left += job->taken;
		if (!job->taken)
			finish_job(actor, job);
	}
	if (one_in(actor, 4))
		twq_group_cancel(&group);
	while (left--) {
		CHECK_EQ(twq_group_next(&group, &ended, PATIENCE), 0);
		finish_job(actor, container_of(ended, struct job, task));
	}
	CHECK_EQ(twq_group_next(&group, &ended, PATIENCE), -ENOENT);
	twq_group_destroy(&group);
}

/* Returns the number of nodes in a tree of tasks, each of which waits for its two children. */
static long count_nodes(void *depth)
{
	struct twq_task left, right, *both[] = { &left, &right };
	struct rig *rig = common.rig;

	if (!depth)
		return 1;
	twq_task_init(&left, count_nodes, (void *)((long)depth - 1));
	twq_task_init(&right, count_nodes, (void *)((long)depth - 1));
	CHECK_EQ(twq_invoke_all(rig->pool, both, 2, TWQ_FOREVER), 0);
	return 1 + twq_task_result(&left) + twq_task_result(&right);
}

static void fork_and_join(struct actor *actor)
{
	struct rig *rig = actor->rig;
	struct twq_task root;
	struct twq_group group;
	long nodes = (2 << TREE_DEPTH) - 1;

	/* As a member of a group, its descendants are never refused or evicted. */
	twq_task_init(&root, count_nodes, (void *)TREE_DEPTH);
	twq_group_init(&group, rig->pool, 0);
	if (is_taken(actor, twq_group_submit(&group, &root)) && await_end(actor, &root)) {
		CHECK_EQ(twq_task_result(&root), nodes);
		actor->books.ran += nodes - 1;
	}
	twq_group_destroy(&group);
}

struct recurring {
	struct twq_task task;
	atomic_int inside, requested, served, runs;
};

static long recur(void *arg)
{
	struct recurring *work = arg;
	struct rig *rig = common.rig;

	CHECK_EQ(++work->inside, 1);
	work->served = work->requested;
	work->runs++;
	work->inside--;
	return 0;
}

static void kick(struct actor *actor)
{
	struct recurring work = {};
	struct rig *rig = actor->rig;

	twq_task_init(&work.task, recur, &work);
	while (work.requested < JOBS) {
		work.requested++;
		CHECK_EQ(twq_kick(rig->pool, &work.task), 0);
		if (one_in(actor, 3))
			sched_yield();
	}
	CHECK_EQ(twq_task_wait(&work.task, PATIENCE), 0);
	CHECK_EQ(work.served, JOBS);
	CHECK_BETWEEN(work.runs, 1, JOBS);
	actor->books.ran += work.runs;
}

static void tick(struct actor *actor)
{
	unsigned int flags = random_below(&actor->seed, 3);
	struct recurring work = {};
	struct rig *rig = actor->rig;

	twq_task_init(&work.task, recur, &work);
	CHECK_EQ(twq_schedule_periodic(rig->pool, &work.task, 0, moment(actor) + TWQ_USEC, flags),
		 0);
	WAIT_FOR(work.runs >= 3);
	CHECK_EQ(twq_task_cancel_sync(&work.task), 0);
	actor->books.ran += work.runs;
}

/* Has a pool of its own, which it ends while that is busy. */
static void use_a_brief_pool(struct actor *actor)
{
	struct twq_config config = twq_config_fixed(1 + random_below(&actor->seed, 3));
	struct books books = actor->books;
	struct rig *rig = actor->rig;
	struct job *job[JOBS];
	struct twq_pool *pool;

	config.queue = random_below(&actor->seed, JOBS);
	config.grace_ns = one_in(actor, 2) ? moment(actor) : TWQ_FOREVER;
	CHECK_EQ(twq_pool_create(&config, &pool, NULL), 0);
	for (int i = 0; i < JOBS; i++) {
		job[i] = make_job(actor, true);
		job[i]->taken = is_taken(actor, twq_submit(pool, &job[i]->task));
	}
	if (one_in(actor, 2))
		twq_shutdown_now(pool, NULL, NULL);
	CHECK_EQ(twq_pool_destroy(pool), 0);
	for (int i = 0; i < JOBS; i++)
		finish_job(actor, job[i]);
	actor->books = books;
}
