/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Many threads that wait for room in a lane, a window or a bound, or for a member to collect. */
#include "work_rig.h"

enum room {
	IN_LANE = 1,
	IN_WINDOW = 2,
	IN_BOUND = 4,
};

/* What rig->count has in these cases. */
enum {
	THREAD_ID,
	RETURNS,
	LAST_IN, /* or, of collectors, how many got nothing */
	SLEEPS,
};

static int take_room(struct rig *rig, int i, unsigned int where)
{
	if (where == IN_BOUND)
		return twq_queue_work_bounded(queue(rig, 0), item(rig, i), TWQ_FOREVER) ? 0 :
											  -EBUSY;
	return submit_with(rig, i, .lane = where & IN_LANE ? &rig->lane : NULL,
			   .group = where & IN_WINDOW ? &rig->group : NULL,
			   .timeout_ns = TWQ_FOREVER);
}

static void give_up_room(struct rig *rig, int i, unsigned int where)
{
	CHECK(where == IN_BOUND ? twq_cancel_work(item(rig, i)) : !twq_task_cancel(task(rig, i)));
}

static void count_sleeps_since(struct rig *rig, long before)
{
	for (long sleeps = context_switches(own_thread_id()) - before; sleeps; sleeps--)
		atomic_inc(&rig->count[SLEEPS]);
}

/* The probe's @seen says where, and then what the call has returned. */
static long wait_for_room(void *arg)
{
	struct probe *probe = arg;
	struct rig *rig = probe->rig;
	long before = context_switches(own_thread_id());
	int i = (int)(probe - rig->probe);

	atomic_set(&rig->count[THREAD_ID], own_thread_id());
	probe->seen = take_room(rig, i, probe->seen);
	count_sleeps_since(rig, before);
	if (!probe->seen)
		atomic_set(&rig->count[LAST_IN], i);
	atomic_inc(&rig->count[RETURNS]);
	return 0;
}

/* Returns once the thread that calls @fn has gone to sleep. */
static void start_sleeper(struct rig *rig, twq_fn fn, void *arg)
{
	atomic_set(&rig->count[THREAD_ID], 0);
	CHECK_EQ(twq_execute(rig->helper_pool, fn, arg), 0);
	WAIT_FOR(atomic_read(&rig->count[THREAD_ID]));
	WAIT_FOR(sleeps_throughout(atomic_read(&rig->count[THREAD_ID]), 500));
}

static void join_the_wait(struct rig *rig, int i, unsigned int where)
{
	rig->probe[i].seen = (int)where;
	start_sleeper(rig, wait_for_room, &rig->probe[i]);
}

/* Each of the three has one place. Nothing runs, so only a cancel makes room. */
static void make_narrow_places(struct rig *rig)
{
	make_pool(rig, "core=1 max=1");
	hold_worker(rig, PROBES - 1);
	make_lane(rig, 1, 1, 0);
	twq_lane_pause(&rig->lane, true);
	make_group(rig, 0);
	twq_group_set_window(&rig->group, 1);
	make_ordered_queue(rig);
	twq_workqueue_set_bound(queue(rig, 0), 1);
	hold_item(rig, PROBES - 2);
}

static void fill_place(struct rig *rig, unsigned int where)
{
	for (size_t i = 0; i < ARRAY_SIZE(rig->count); i++)
		atomic_set(&rig->count[i], 0);
	CHECK_EQ(take_room(rig, 0, where), 0);
}

static void a_place_wakes_one_of_those_who_wait_for_it(struct rig *rig)
{
	int waiters = rounds(64, 4);

	make_narrow_places(rig);
	for (unsigned int where = IN_LANE; where <= IN_BOUND; where *= 2) {
		fill_place(rig, where);
		for (int i = 1; i <= waiters; i++)
			join_the_wait(rig, i, where);
		for (int i = 1; i <= waiters; i++) {
			give_up_room(rig, atomic_read(&rig->count[LAST_IN]), where);
			WAIT_FOR(atomic_read(&rig->count[RETURNS]) == i);
		}
		give_up_room(rig, atomic_read(&rig->count[LAST_IN]), where);
		/* Waking them all for each place would take half the square of their number. */
		CHECK_BETWEEN(atomic_read(&rig->count[SLEEPS]), 0, 40 + 6 * waiters);
	}
}

static void a_waiter_that_is_refused_leaves_the_place_to_the_next(struct rig *rig)
{
	make_narrow_places(rig);
	CHECK_EQ(submit(rig, 1), 0);
	for (unsigned int where = IN_LANE; where <= IN_BOUND; where *= 2) {
		fill_place(rig, where);
		join_the_wait(rig, 1, where);
		join_the_wait(rig, 2, where);
		if (where == IN_BOUND)
			CHECK(queue_item(rig, 1));
		give_up_room(rig, 0, where);
		WAIT_FOR(atomic_read(&rig->count[LAST_IN]) == 2);
		give_up_room(rig, 2, where);
		WAIT_FOR(atomic_read(&rig->count[RETURNS]) == 2);
		CHECK_EQ(rig->probe[1].seen, -EBUSY);
	}
	/* The task and the work item share a probe, so they must not both run. */
	CHECK_EQ(twq_task_cancel(task(rig, 1)), 0);
}

static void a_waiter_that_needs_another_place_leaves_this_one_to_the_next(struct rig *rig)
{
	make_narrow_places(rig);
	for (unsigned int where = IN_LANE; where <= IN_WINDOW; where *= 2) {
		unsigned int other = (IN_LANE | IN_WINDOW) & ~where;

		fill_place(rig, where);
		join_the_wait(rig, 1, where | other);
		join_the_wait(rig, 2, where);
		CHECK_EQ(take_room(rig, 3, other), 0);
		give_up_room(rig, 0, where);
		WAIT_FOR(atomic_read(&rig->count[RETURNS]) == 1);
		give_up_room(rig, 2, where);
		give_up_room(rig, 3, other);
		WAIT_FOR(atomic_read(&rig->count[RETURNS]) == 2);
		give_up_room(rig, 1, where);
	}
}

static long destroy_the_lane(void *arg)
{
	return destroy_lane(((struct probe *)arg)->rig);
}

/* The only worker does it, so that the submitter's going could be taken for a deadlock. */
static void destroy_the_lane_under_a_waiter(struct rig *rig, unsigned int full)
{
	make_lane(rig, 1, 1, 0);
	twq_lane_pause(&rig->lane, true);
	fill_place(rig, full);
	/* With nobody left to hold the pool's locks, the waiter can be asleep only for room. */
	WAIT_FOR(stats(rig)->sleeping == rig->stats.workers);
	join_the_wait(rig, 1, full | IN_LANE);
	CHECK_EQ(submit_as(rig, 2, destroy_the_lane), 0);
	CHECK_EQ(await_result(rig, 2), 0);
	WAIT_FOR(atomic_read(&rig->count[RETURNS]));
	CHECK_EQ(rig->probe[1].seen, -ESHUTDOWN);
}

static void destroying_a_lane_refuses_those_who_wait_for_room_in_it(struct rig *rig)
{
	make_pool(rig, "core=1 max=1");
	for (int i = 0; i < 10; i++)
		destroy_the_lane_under_a_waiter(rig, IN_LANE);
}

static void destroying_a_lane_refuses_those_who_wait_for_a_window_first(struct rig *rig)
{
	make_pool(rig, "core=1 max=1");
	make_group(rig, TWQ_COLLECT);
	twq_group_set_window(&rig->group, 1);
	destroy_the_lane_under_a_waiter(rig, IN_WINDOW);
}

static long collect_one(void *arg)
{
	struct rig *rig = arg;
	long before = context_switches(own_thread_id());
	struct twq_task *member;
	int ret;

	atomic_set(&rig->count[THREAD_ID], own_thread_id());
	ret = twq_group_next(&rig->group, &member, TWQ_FOREVER);
	count_sleeps_since(rig, before);
	atomic_inc(&rig->count[ret ? LAST_IN : RETURNS]);
	return 0;
}

/* The first half come one at a time, and the rest at once. One collector is left without. */
static void a_member_wakes_one_of_those_who_collect(struct rig *rig)
{
	int members = rounds(64, 4);

	make_pool(rig, "core=1 max=1");
	hold_worker(rig, PROBES - 1);
	make_group(rig, TWQ_COLLECT_IN_ORDER);
	for (int i = 0; i <= members; i++)
		CHECK_EQ(twq_group_submit(&rig->group, task(rig, i)), 0);
	for (int i = 0; i < members + 2; i++)
		start_sleeper(rig, collect_one, rig);
	for (int i = 0; i < members / 2; i++) {
		CHECK_EQ(twq_task_cancel(task(rig, i)), 0);
		WAIT_FOR(atomic_read(&rig->count[RETURNS]) == i + 1);
	}
	for (int i = members - 1; i >= members / 2; i--)
		CHECK_EQ(twq_task_cancel(task(rig, i)), 0);
	WAIT_FOR(atomic_read(&rig->count[RETURNS]) == members);
	CHECK_EQ(twq_task_cancel(task(rig, members)), 0);
	WAIT_FOR(atomic_read(&rig->count[RETURNS]) == members + 1 &&
		 atomic_read(&rig->count[LAST_IN]));
	CHECK_BETWEEN(atomic_read(&rig->count[SLEEPS]), 0, 40 + 6 * members);
}

/* clang-format off */
#define ROOM_CASES(CASE) \
	CASE(a_place_wakes_one_of_those_who_wait_for_it) \
	CASE(a_member_wakes_one_of_those_who_collect) \
	CASE(destroying_a_lane_refuses_those_who_wait_for_room_in_it) \
	CASE(destroying_a_lane_refuses_those_who_wait_for_a_window_first) \
	CASE(a_waiter_that_is_refused_leaves_the_place_to_the_next) \
	CASE(a_waiter_that_needs_another_place_leaves_this_one_to_the_next)
/* clang-format on */
