// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Mixes everything on one long-lived pool while its settings change, for DURATION seconds
 * or, if TASKS is set, until that many tasks have run. After each round the pool is left to
 * go idle: its counters must then match the actors' books, and memory must not have grown.
 */
#include <inttypes.h>

#include "usage.h"
#include "io.h"
#include "tasks.h"

#define SOAKS 3
#define ROUND_NS (250 * TWQ_MSEC)
/* Room for what comes and goes: I/O helpers, which linger, and the C library's caches. */
#define HEAP_SLACK_KIB 256
#define RESIDENT_SLACK_KIB 8192
/* Those of rings and timers, and the I/O helpers. */
#define LASTING_THREADS (8 + 4 * READS)

#if defined(__SANITIZE_THREAD__) || defined(__SANITIZE_ADDRESS__)
#define HAS_PLAIN_ALLOCATOR false
#else
#define HAS_PLAIN_ALLOCATOR true
#endif

static void reconfigure(struct actor *actor)
{
	static const char *const queues[] = {
		"0", "3", "100", "4096", "4096", "70000", "unbounded"
	};
	static const char *const policies[] = {
		"block",      "block",		"caller-runs",	   "abort",
		"discard",    "discard-oldest", "spill:500,block", "new-thread:2,caller-runs",
		"block:20us", "report,block",
	};
	static const char *const keepalives[] = { "0", "100us", "10ms", "forever" };
	static const char *const io_modes[] = { "auto", "threads" };
	unsigned int most = 1 + random_below(&actor->seed, one_in(actor, 4) ? 24 : 4);
	struct rig *rig = actor->rig;
	struct twq_error error;
	char text[300];

	snprintf(
		text, sizeof(text),
		"core=%u max=%u queue=%s policy=%s keepalive=%s growth=%s core-timeout=%s histograms=%s io=%s io-rings=%u io-depth=%u",
		random_below(&actor->seed, most + 1), most, ONE_OF(&actor->seed, queues),
		ONE_OF(&actor->seed, policies), ONE_OF(&actor->seed, keepalives),
		one_in(actor, 3) ? "eager" : "auto", one_in(actor, 3) ? "on" : "off",
		one_in(actor, 5) ? "on" : "off", ONE_OF(&actor->seed, io_modes),
		1 + random_below(&actor->seed, 2), 1 + random_below(&actor->seed, 2 * READS));
	if (twq_pool_set(rig->pool, text, &error))
		FAIL_CASE("'%s': %s", text, error.message);
}

/* Only this actor calls stats(), which checks that a snapshot adds up. */
static void inspect(struct actor *actor)
{
	struct twq_task_info tasks[8];
	struct rig *rig = actor->rig;
	uint64_t before = rig->stats.submitted;

	CHECK(stats(rig)->submitted >= before);
	twq_pool_waiting(rig->pool, tasks, ARRAY_SIZE(tasks));
	twq_pool_running(rig->pool, tasks, ARRAY_SIZE(tasks));
}

static void submit_urgently(struct actor *actor)
{
	execute_some(actor, JOBS);
	use_futures(actor);
}

static const struct part {
	void (*step)(struct actor *actor);
	unsigned int rest_us;
} parts[] = {
	{ submit_urgently, 1000 }, /* the first may be made real-time */
	{ flood, 0 },
	{ flood, 0 },
	{ use_futures, 500 },
	{ use_a_group, 1000 },
	{ fork_and_join, 1000 },
	{ kick, 1000 },
	{ tick, 2000 },
	{ use_a_brief_pool, 5000 },
	{ race_for_bytes, 1000 },
	{ append_to_a_file, 2000 },
	{ reconfigure, 2000 },
	{ inspect, 1000 },
};

static struct actor actors[ARRAY_SIZE(parts)];
static bool has_real_time_actor;

/* Threads that it starts are ordinary ones. The system kills it if it spins for a second. */
static void become_real_time(struct rig *rig)
{
	struct sched_param lowest = { .sched_priority = 1 };

	CHECK_EQ(setrlimit(RLIMIT_RTTIME, &(struct rlimit){ 1000000, 1000000 }), 0);
	if (sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK, &lowest))
		skip_case(rig, "real-time priority needs root, or 'ulimit -r 1'");
}

static void *act(void *arg)
{
	struct actor *actor = arg;
	const struct part *part = &parts[actor - actors];

	if (actor == actors && has_real_time_actor)
		become_real_time(actor->rig);
	do {
		part->step(actor);
		if (part->rest_us)
			pause_us(part->rest_us);
	} while (!actor->rig->quit);
	return NULL;
}

static void play_round(struct rig *rig)
{
	pthread_t threads[ARRAY_SIZE(actors)];

	put_off_the_alarm();
	rig->quit = false;
	for (size_t i = 0; i < ARRAY_SIZE(actors); i++)
		CHECK_EQ(pthread_create(&threads[i], NULL, act, &actors[i]), 0);
	twq_sleep(ROUND_NS);
	rig->quit = true;
	for (size_t i = 0; i < ARRAY_SIZE(actors); i++)
		pthread_join(threads[i], NULL);
	CHECK_EQ(twq_wait_idle(rig->pool, PATIENCE), 0);
}

/* Returns how many tasks have run so far. */
static uint64_t audit(struct rig *rig)
{
	struct books all = { .ran = -common.dropped, .discarded = common.dropped };
	const struct twq_stats *pool = stats(rig);
	int lost = 0;

	for (size_t i = 0; i < ARRAY_SIZE(actors); i++) {
		all.ran += actors[i].books.ran;
		all.refused += actors[i].books.refused;
		all.discarded += actors[i].books.discarded;
		all.expired += actors[i].books.expired;
		for (size_t j = 0; j < WINDOW && j < actors[i].next_mark; j++)
			lost += atomic_load_explicit(&actors[i].mark[j], memory_order_relaxed);
	}
	CHECK_EQ(lost, 0);
	CHECK_EQ(pool->pending + pool->io + pool->blocked + pool->spilled + pool->delayed, 0);
	CHECK_EQ(pool->completed + pool->failed, all.ran);
	CHECK_EQ(pool->rejected, all.refused);
	CHECK_EQ(pool->discarded, all.discarded);
	CHECK_EQ(pool->expired, all.expired);
	return all.ran;
}

struct footprint {
	long heap_kib, resident_kib;
	int descriptors;
};

static void bring_to_rest(struct rig *rig)
{
	/* In two steps, since the change that ends histograms never shrinks the ring. */
	CHECK_EQ(set(rig, "histograms=off"), 0);
	CHECK_EQ(set(rig, "core=0 max=1 queue=1 keepalive=0"), 0);
	WAIT_FOR(!stats(rig)->workers && !rig->stats.one_off);
	/* Retired workers take a moment to exit. */
	WAIT_FOR(count_threads() <= LASTING_THREADS);
}

static struct footprint measure(void)
{
	malloc_trim(0);
	return (struct footprint){ (long)(heap_in_use() / 1024), resident_kib(),
				   count_descriptors() };
}

static void set_the_stage(struct rig *rig)
{
	uint64_t seed = first_seed();

	/* malloc_trim() leaves slack in every other arena. */
	mallopt(M_ARENA_MAX, 1);
	common.rig = rig;
	for (size_t i = 0; i < ARRAY_SIZE(actors); i++) {
		actors[i].rig = rig;
		actors[i].seed = seed * ARRAY_SIZE(actors) + i;
	}
	rig->config.hooks.on_drop = drop_mark;
	rig->config.hooks.log = log_nothing;
	/* Rings stay once they have started, so all start before memory is first measured. */
	make_pool(rig, "io-rings=2");
	printf("# io_uring: %s\n", strerror(-twq_io_status(rig->pool)));
	CHECK_EQ(set(rig, "io=threads"), 0);
	CHECK_EQ(twq_io_status(rig->pool), -EOPNOTSUPP);
}

static void soak(struct rig *rig)
{
	double seconds = option("DURATION", 3) / SOAKS, tasks = option("TASKS", 0) / SOAKS, elapsed;
	struct footprint first = {}, last;
	int64_t start = now_ns();
	int round = 0;
	uint64_t ran;

	set_the_stage(rig);
	do {
		play_round(rig);
		ran = audit(rig);
		bring_to_rest(rig);
		last = measure();
		if (!round++)
			first = last;
		CHECK_EQ(last.descriptors, first.descriptors);
		if (HAS_PLAIN_ALLOCATOR) {
			CHECK_BETWEEN(last.heap_kib, 1, first.heap_kib + HEAP_SLACK_KIB);
			CHECK_BETWEEN(last.resident_kib, 1,
				      first.resident_kib + RESIDENT_SLACK_KIB);
		}
		elapsed = (double)(now_ns() - start) / TWQ_SEC;
	} while (round < 2 || (tasks ? (double)ran < tasks : elapsed < seconds));

	printf("# %" PRIu64 " tasks ran in %.1f s, on %" PRIu64 " workers\n", ran, elapsed,
	       rig->stats.threads_started);
	printf("# %" PRIu64 " refused, %" PRIu64 " discarded, %" PRIu64 " cancelled, %" PRIu64
	       " expired\n",
	       rig->stats.rejected, rig->stats.discarded, rig->stats.cancelled, rig->stats.expired);
	printf("# from the first round to the last: heap %ld to %ld KiB, resident %ld to %ld KiB\n",
	       first.heap_kib, last.heap_kib, first.resident_kib, last.resident_kib);
}

static void keep_to_cpus(struct rig *rig, int most)
{
	cpu_set_t cpus;

	CHECK_EQ(sched_getaffinity(0, sizeof(cpus), &cpus), 0);
	for (int cpu = 0; CPU_COUNT(&cpus) > most; cpu++)
		CPU_CLR(cpu, &cpus);
	CHECK_EQ(sched_setaffinity(0, sizeof(cpus), &cpus), 0);
}

static void soak_with_more_threads_than_cores(struct rig *rig)
{
	keep_to_cpus(rig, 4);
	soak(rig);
}

static void soak_on_one_cpu(struct rig *rig)
{
	keep_to_cpus(rig, 1);
	soak(rig);
}

/* On one CPU, it can preempt the holder of any lock that it needs. */
static void soak_with_a_real_time_submitter(struct rig *rig)
{
	has_real_time_actor = true;
	keep_to_cpus(rig, 1);
	soak(rig);
}

/* clang-format off */
#define CASES(CASE) \
	CASE(soak_with_more_threads_than_cores) \
	CASE(soak_on_one_cpu) \
	CASE(soak_with_a_real_time_submitter)
/* clang-format on */

RUN_CASES(CASES)
