// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Hunts for a task that waits while a worker sleeps, for DURATION seconds.
 *
 * Each round submits as many tasks as there are workers, and none returns until all have
 * started. They come at random moments in the microseconds in which workers search, fall
 * asleep and retire. Nothing else touches the pool, since any call might rescue them.
 */
#include "stress.h"

#define MOST_WORKERS 4
#define HUNTS 4

static struct {
	struct twq_task task[MOST_WORKERS];
	atomic_int missing;
	sem_t everyone;
	int size;
} meeting;

static long attend(void *arg __always_unused)
{
	if (--meeting.missing) {
		while (sem_wait(&meeting.everyone))
			;
		return 0;
	}
	for (int i = 1; i < meeting.size; i++)
		sem_post(&meeting.everyone);
	return 0;
}

/* Each power of two up to @longest is as likely as the next. */
static void dawdle(uint64_t *seed, unsigned int longest)
{
	int64_t until = now_ns() + random_below(seed, (longest >> random_below(seed, 8)) + 1);

	while (now_ns() < until)
		;
}

/* Staying awake lets the next round begin while a worker is still spinning. */
static void watch(struct rig *rig, const struct twq_task *task, long round)
{
	for (int64_t since = now_ns(); twq_task_state(task) != TWQ_TASK_DONE; sched_yield()) {
		if (now_ns() - since > PATIENCE)
			FAIL_CASE("%d stranded in round %ld", meeting.missing, round);
	}
}

static void hunt(struct rig *rig, const char *settings)
{
	int64_t end = now_ns() + (int64_t)(option("DURATION", 2) * TWQ_SEC / HUNTS);
	uint64_t seed = first_seed();
	long round = 0;

	make_pool(rig, settings);
	meeting.size = (int)rig->config.max;
	sem_init(&meeting.everyone, 0, 0);
	do {
		if (++round % 4096 == 0)
			put_off_the_alarm();
		meeting.missing = meeting.size;
		dawdle(&seed, 32 * TWQ_USEC);
		for (int i = 0; i < meeting.size; i++) {
			twq_task_init(&meeting.task[i], attend, NULL);
			CHECK_EQ(twq_submit(rig->pool, &meeting.task[i]), 0);
			dawdle(&seed, 4 * TWQ_USEC);
		}
		for (int i = 0; i < meeting.size; i++)
			watch(rig, &meeting.task[i], round);
	} while (now_ns() < end);
	CHECK_EQ(stats(rig)->completed, round * meeting.size);
	printf("# %ld rounds\n", round);
}

static void nothing_is_stranded_by_two_workers(struct rig *rig)
{
	hunt(rig, "core=2 max=2");
}

static void nothing_is_stranded_by_four_workers(struct rig *rig)
{
	hunt(rig, "core=4 max=4");
}

static void nothing_is_stranded_in_hand_off(struct rig *rig)
{
	hunt(rig, "core=3 max=3 queue=0 policy=block");
}

static void nothing_is_stranded_as_workers_retire(struct rig *rig)
{
	hunt(rig, "core=0 max=2 growth=eager keepalive=10us");
}

/* clang-format off */
#define CASES(CASE) \
	CASE(nothing_is_stranded_by_two_workers) \
	CASE(nothing_is_stranded_by_four_workers) \
	CASE(nothing_is_stranded_in_hand_off) \
	CASE(nothing_is_stranded_as_workers_retire)
/* clang-format on */

RUN_CASES(CASES)
