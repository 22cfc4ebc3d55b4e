/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * An actor is a thread that uses the pool in one way, step after step. It checks each of its
 * tasks, and keeps books that are added up and compared with the pool's after every round.
 */
#ifndef TWQ_STRESS_ACTOR_H
#define TWQ_STRESS_ACTOR_H

#include "stress.h"

#define WINDOW (1 << 16)

struct books {
	uint64_t ran, refused, discarded, expired;
};

struct actor {
	struct rig *rig;
	uint64_t seed;
	struct books books;
	uint64_t next_mark;
	/* One for each twq_execute(): set by the actor, and cleared by the run or the drop. */
	atomic_uchar mark[WINDOW];
};

/* For hooks and tasks, which have no actor. */
static struct {
	struct rig *rig;
	atomic_ullong dropped;
} common;

static bool one_in(struct actor *actor, unsigned int count)
{
	return !random_below(&actor->seed, count);
}

static int64_t moment(struct actor *actor)
{
	return random_below(&actor->seed, 300) * TWQ_USEC;
}

/* Books a submit's result, and says whether the pool took the task. */
static bool is_taken(struct actor *actor, int ret)
{
	struct rig *rig = actor->rig;

	if (ret < 0 && ret != -EAGAIN && ret != -ETIMEDOUT)
		FAIL_CASE("a submit gave %d", ret);
	actor->books.refused += ret < 0;
	return ret >= 0;
}

/* Waits for a task, books its end, and says whether it should have run. */
static bool await_end(struct actor *actor, struct twq_task *task)
{
	struct rig *rig = actor->rig;
	enum twq_task_status state;
	bool ran;

	if (!task->done)
		CHECK_EQ(twq_task_wait(task, PATIENCE), 0);
	state = twq_task_state(task);
	ran = state == TWQ_TASK_DONE || state == TWQ_TASK_FAILED;
	CHECK_BETWEEN(state, TWQ_TASK_DONE, TWQ_TASK_EXPIRED);
	actor->books.ran += ran;
	actor->books.discarded += state == TWQ_TASK_DISCARDED;
	actor->books.expired += state == TWQ_TASK_EXPIRED;
	return ran;
}

#endif
